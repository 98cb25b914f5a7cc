"""The real opencode, with a scripted model behind it."""

from tests.agents import real_programs
from tests.scripted_model import make_tool_call

TOOLS = real_programs.AgentTools(
    "opencode",
    lambda command: make_tool_call("bash", command=command, description="scaffold status"),
    lambda path, text: make_tool_call("write", filePath=path, content=text),
    lambda path: make_tool_call("read", filePath=path),
)


def test_builds_the_example_and_is_refused_another_command(billing, opencode, model):
    result = real_programs.assert_builds_the_example(TOOLS, billing, model)
    assert result["spend"]["dollars"] > 0


def test_critic_only_reads(project, opencode, model):
    real_programs.assert_critic_only_reads(TOOLS, project, model)


def test_plugin_adds_the_next_step(billing, opencode, model):
    billing.run_scaffold("init", "--agent", "opencode")
    opencode.run_headless(billing.root, "Continue.", "--dir", str(billing.root))
    real_programs.assert_receives_context(model)
    assert "scaffold_recall" in str(model.requests[-1]["tools"])
    assert real_programs.list_fired_hooks(billing, "opencode") == ["session-start"]
