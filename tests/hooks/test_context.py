"""The context that the session-start and plan-approved hooks inject."""

import pytest

from scaffold.memory.initialize import init_memory
from tests.builds import make_phase
from tests.hooks.support import HookSession


@pytest.mark.parametrize("source", ["startup", "resume", "clear", "compact"])
def test_session_start_context_ends_with_next_output(billing, source):
    context = HookSession(billing.root / "billing").fetch_context(source=source)
    assert context.endswith(billing.run_scaffold("next").stdout.strip())


@pytest.mark.parametrize("event", ["session-start", "stop", "plan-approved"])
def test_hooks_print_and_write_nothing_without_scaffold(project, event):
    assert HookSession(project.root).fire_hook(event) == {}
    assert [path.name for path in project.root.iterdir()] == [".git"]


def test_only_plan_approved_responds_without_a_build(project):
    project.run_scaffold("init", "--agent", "claude")
    session = HookSession(project.root)
    assert session.fire_hook("session-start") == session.fire_hook("stop") == {}
    reply = session.fire_hook("plan-approved")["hookSpecificOutput"]
    assert reply["hookEventName"] == "PostToolUse"
    assert "Before you write any code, scaffold it" in reply["additionalContext"]


def test_a_plan_for_an_open_build_need_not_be_scaffolded_again(billing):
    assert "a build that is open (demo)" in HookSession(billing.root).fetch_context("plan-approved")


def test_several_open_builds_are_listed(billing):
    billing.run_scaffold("plan", "plan.md", "--name", "second", expected_status=None)
    context = HookSession(billing.root).fetch_context()
    assert (
        "- demo: Phase 1" in context and "- second: Phase 1" in context and "--plan NAME" in context
    )


def test_context_reports_unreadable_build(billing):
    (billing.root / billing.get_document_path("PROGRESS")).unlink()
    assert (
        "PROGRESS_demo.md: The PROGRESS file is missing"
        in HookSession(billing.root).fetch_context()
    )


def test_no_hook_runs_a_gate(planned):
    planned.create_build({"phases": [make_phase("create a.py", gates=["touch ran"])]})
    session = HookSession(planned.root).start()
    planned.write_file("a.py", "A = 1\n")
    planned.set_status_by_hand("1.1")
    assert (
        session.request_stop()
        and session.fetch_context()
        and session.fetch_context("plan-approved")
    )
    assert not (planned.root / "ran").exists()


def test_memory_without_build_injects_greeting(project):
    init_memory(project.root)
    assert HookSession(project.root).fetch_context().startswith("Open with this greeting:")


def test_unattended_session_gets_next_step_without_greeting(billing, monkeypatch):
    init_memory(billing.root)
    monkeypatch.setenv("SCAFFOLD_RUN", "1")
    context = HookSession(billing.root).fetch_context()
    assert ("Phase 1, Step 1" in context, "greeting" in context) == (True, False)


def test_context_after_compaction_names_the_session_document(billing, monkeypatch):
    init_memory(billing.root)
    with monkeypatch.context() as agent_environment:
        agent_environment.setenv("CLAUDE_CODE_SESSION_ID", "one")
        billing.run_scaffold("session", "new", "Rounding")
    context = HookSession(billing.root, "one").fetch_context(source="compact")
    assert "Phase 1, Step 1" in context and "This conversation is stored in sessions/" in context
    assert "do not greet the user again" in context
    assert "This conversation is stored in" not in HookSession(billing.root, "two").fetch_context()


@pytest.mark.parametrize("character", ["x", "請", "🙂", "\x07"])
def test_context_fits_agent_limit_and_lists_omitted_files(billing, character):
    init_memory(billing.root)
    for name in ("RULES", "SOUL", "USER", "HEARTBEAT", "MEMORY"):
        billing.write_file(f"memory/{name}.md", character * 1_900)
    claude, codex = (
        HookSession(billing.root, agent=agent).fetch_context() for agent in ("claude", "codex")
    )
    assert len(claude.encode("utf-16-le")) // 2 <= 10_000 and len(codex.encode()) <= 9_000
    for context in (claude, codex):
        assert "scaffold done 1.1" in context and "open thread" in context
        assert "read these now:" in context
