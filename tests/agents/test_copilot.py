"""The real Copilot CLI, with a scripted model behind it."""

from tests.agents import real_programs
from tests.scripted_model import ScriptedFailure, make_tool_call

TOOLS = real_programs.AgentTools(
    "copilot",
    lambda command: make_tool_call("bash", command=command, description="scaffold status"),
    lambda path, text: make_tool_call("create", path=path, file_text=text),
    lambda path: make_tool_call("view", path=path),
)


def test_builds_the_example_and_is_refused_another_command(billing, copilot, model):
    result = real_programs.assert_builds_the_example(TOOLS, billing, model)
    assert result["spend"]["dollars"] is None


def test_critic_only_reads(project, copilot, model):
    real_programs.assert_critic_only_reads(TOOLS, project, model)


def test_hooks_and_transcript(billing, copilot, model):
    billing.run_scaffold("init", "--agent", "copilot", "--agent", "claude")

    def mark_step_done(_):
        billing.run_command("sh", "-c", real_programs.MARK_DONE_COMMAND)
        return "All done."

    model.set_script(mark_step_done, real_programs.PLAN_TEXT)
    copilot.run_headless(billing.root, "Plan a greeting.")
    real_programs.assert_receives_context(model)
    assert "now ticks 1.1, but no passing gate run" in str(model.requests[1])
    assert real_programs.list_fired_hooks(billing, "copilot") == ["session-start", "stop"]
    assert "now ticks" not in real_programs.assert_transcript_is_read(billing)


def test_claude_hooks_answer_copilot_in_its_own_form(billing, copilot, model):
    billing.run_scaffold("init", "--agent", "claude")
    copilot.run_headless(billing.root, "Continue.")
    real_programs.assert_receives_context(model)
    assert real_programs.list_fired_hooks(billing, "claude") == []
    assert "never fired; Copilot CLI fired it" in billing.run_scaffold("doctor").stdout


def test_rejected_key_after_a_tool_call_stops_the_run(billing, copilot, model):
    failures = [ScriptedFailure(401, "authentication_error")] * 5
    model.set_script(TOOLS.make_shell_call("scaffold status"), *failures)
    result = billing.run_json("run", "--agent", "copilot", expected_status=1)
    assert (result["status"], result["sessions"]) == ("logged-out", 1)
