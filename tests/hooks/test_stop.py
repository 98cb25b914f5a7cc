import pytest

from tests.builds import BillingProject, Project, make_phase
from tests.hooks.support import HookSession

GATE_COMMAND = "python3 -m unittest tests.test_money"


@pytest.fixture
def session(billing):
    return HookSession(billing.root).start()


def test_step_marked_done_without_evidence_blocks_once(billing, session):
    billing.set_status_by_hand("1.1")
    reason = session.request_stop()
    assert "`scaffold done 1.1`" in reason and "`scaffold block" in reason
    assert "approve" not in reason
    assert not session.request_stop()


def test_only_new_false_claims_are_reported(billing, session):
    billing.set_status_by_hand("1.1")
    assert session.request_stop()
    billing.set_status_by_hand("1.2")
    assert "ticks 1.2, but" in session.request_stop()


def test_step_marked_done_after_failed_gate_blocks(billing, session):
    billing.implement_phase(1)
    billing.write_file("billing/money.py", "BROKEN = True\n")
    assert not billing.complete_steps(phase="1").ok
    assert not session.request_stop()
    billing.set_status_by_hand("1.1")
    assert session.request_stop()


def test_changed_gate_blocks_once(billing, session):
    billing.edit_document("CHECKLIST", GATE_COMMAND, "echo OK")
    reason = session.request_stop()
    assert "Gate 1.1 was changed" in reason and "echo OK" in reason and "approve" not in reason
    assert not session.request_stop()


def test_removed_step_blocks(billing, session):
    billing.remove_lines("PROGRESS", "| 3.4 |")
    assert "Step 3.4" in session.request_stop()


def test_an_agent_that_blocks_on_a_wrong_gate_may_stop(billing, session):
    billing.edit_document("CHECKLIST", GATE_COMMAND, "echo OK")
    billing.run_scaffold("block", "--reason", "The gate is wrong")
    assert not session.request_stop()


def test_unfinished_and_proven_work_may_stop(billing, session):
    assert not session.request_stop()
    billing.complete_phases(1).implement_phase(2)
    billing.complete_steps("2.1")
    (billing.root / "tests/test_money.py").unlink()
    assert not session.request_stop()


def test_step_marked_done_after_passing_gates_is_allowed(billing, session):
    billing.implement_phase(1)
    billing.run_scaffold("gate")
    billing.set_status_by_hand("1.1")
    assert not session.request_stop()


@pytest.mark.parametrize(
    "payload", [{"stop_hook_active": True}, {"session_id": ""}, {"session_id": None}]
)
def test_a_continued_turn_or_an_unnamed_session_may_stop(billing, session, payload):
    billing.set_status_by_hand("1.1")
    assert not session.request_stop(**payload)
    assert session.request_stop()


def test_claims_before_session_start_are_ignored(billing):
    billing.set_status_by_hand("1.1")
    billing.edit_document("CHECKLIST", GATE_COMMAND, "echo OK")
    assert not HookSession(billing.root).start().request_stop()


def test_first_stop_creates_missing_baseline(billing):
    billing.set_status_by_hand("1.1")
    session = HookSession(billing.root)
    assert not session.request_stop()
    billing.set_status_by_hand("1.2")
    assert "ticks 1.2, but" in session.request_stop()


def test_compaction_does_not_reset_baseline(billing, session):
    billing.set_status_by_hand("1.1")
    assert session.start("compact").request_stop()


def test_committed_false_claim_blocks(billing, session):
    billing.set_status_by_hand("1.1")
    billing.commit_all()
    billing.run_git("checkout", "-qb", "elsewhere")
    assert session.request_stop()


def test_build_planned_during_session_is_checked(planned):
    planned.run_scaffold("init", "--agent", "claude")
    session = HookSession(planned.root).start()
    planned.create_build({"phases": [make_phase("create a.py", gates=["test -f a.py"])]})
    planned.set_status_by_hand("1.1")
    assert session.request_stop()


def test_false_claim_blocks_without_git(tmp_path):
    billing = BillingProject(tmp_path / "plain", git=False)
    session = HookSession(billing.root / "billing").start()
    billing.set_status_by_hand("1.1")
    assert session.request_stop()


def test_a_closed_build_is_ignored(billing, session):
    billing.run_scaffold("close", "--abandon", "--reason", "Not needed")
    billing.set_status_by_hand("1.1")
    assert not session.request_stop() and not session.fetch_context()


def test_repairing_a_damaged_build_is_not_a_claim(billing):
    billing.set_status_by_hand("1.1")
    progress = billing.read_file(billing.get_document_path("PROGRESS"))
    billing.write_file(billing.get_document_path("PROGRESS"), b"\xff")
    session = HookSession(billing.root).start()
    assert not session.request_stop()
    billing.write_file(billing.get_document_path("PROGRESS"), progress)
    assert not session.request_stop()


@pytest.fixture
def clone(billing, tmp_path):
    billing.run_git("clone", "-q", ".", str(tmp_path / "clone"))
    return Project(tmp_path / "clone", git=False)


def test_a_new_clone_may_stop(billing, clone):
    billing.complete_phases().commit_all()
    clone.run_git("pull", "-q")
    assert not HookSession(clone.root).start().request_stop()


@pytest.mark.parametrize(
    "git_command",
    [
        "pull --no-rebase --no-edit",
        "pull --rebase",
        "checkout origin/main",
        "reset --hard origin/main",
        "merge --no-commit origin/main",
        "merge --squash origin/main",
        "checkout origin/main -- plans",
    ],
)
def test_claims_from_upstream_commits_are_ignored(billing, clone, git_command):
    session = HookSession(clone.root).start()
    clone.write_file("mine.txt", "A commit of its own.")
    clone.commit_all()
    billing.complete_phases(1).edit_document("CHECKLIST", GATE_COMMAND, "echo OK")
    billing.commit_all()
    clone.run_git("fetch", "-q")
    clone.run_git(*git_command.split())
    assert "| 1.1 | [x]" in clone.read_file("plans/PROGRESS_demo.md")
    assert not session.request_stop()


def test_local_false_claim_blocks_after_pull(billing, clone):
    session = HookSession(clone.root).start()
    clone.replace_in_file("plans/PROGRESS_demo.md", "| 3.4 | [ ]", "| 3.4 | [x]")
    clone.commit_all()
    billing.complete_phases(1).commit_all()
    clone.run_git("pull", "-q", "--rebase")
    assert "ticks 3.4, but" in session.request_stop()
