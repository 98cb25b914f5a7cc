"""The real Gemini CLI, with a scripted model behind it."""

from tests.agents import real_programs
from tests.scripted_model import make_tool_call

TOOLS = real_programs.AgentTools(
    "gemini",
    lambda command: make_tool_call(
        "run_shell_command", command=command, description="scaffold status"
    ),
    lambda path, text: make_tool_call("write_file", file_path=path, content=text),
    lambda path: make_tool_call("read_file", file_path=path),
)


def test_builds_the_example_and_is_refused_another_command(billing, gemini, model):
    result = real_programs.assert_builds_the_example(TOOLS, billing, model)
    assert result["spend"]["dollars"] is None


def test_critic_only_reads(project, gemini, model):
    real_programs.assert_critic_only_reads(TOOLS, project, model)


def test_hooks_and_transcript(billing, gemini, model):
    billing.run_scaffold("init", "--agent", "gemini")

    def mark_step_done(_):
        billing.run_command("sh", "-c", real_programs.MARK_DONE_COMMAND)
        return "All done."

    model.set_script(mark_step_done, real_programs.PLAN_TEXT)
    # In the default mode, a headless session hides the tools that need approval.
    gemini.run_headless(billing.root, "Plan a greeting.", "--approval-mode=yolo")
    real_programs.assert_receives_context(model)
    assert "scaffold_recall" in str(model.requests[-1]["tools"])
    assert "now ticks 1.1, but no passing gate run" in str(model.requests[1])
    assert real_programs.list_fired_hooks(billing, "gemini") == ["session-start", "stop"]
    real_programs.assert_transcript_is_read(billing)
