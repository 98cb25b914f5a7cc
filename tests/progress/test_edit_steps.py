import pytest

from scaffold.audit.auditor import audit_build
from scaffold.progress.edit_steps import block_gate, block_step, reopen_steps
from scaffold.progress.run_history import read_run_history
from scaffold.progress.seal.approval import approve_proposal, propose_approval
from scaffold.verify.verifier import verify_build
from tests.builds import make_phase


def approve_changes(project):
    approve_proposal(project.build, propose_approval(project.build), "Corrected", attended=True)


def test_add_takes_several_paths_and_refreshes_the_next_prompt(billing):
    result = billing.run_json("add", "a.txt", "README.md", "a.txt")
    assert [(row["id"], row["action"]) for row in result["rows"]] == [
        ("1.3", "create"),
        ("1.4", "modify"),
    ]
    playbook_lines = billing.read_file(billing.get_document_path("PLAYBOOK")).splitlines()
    assert "create `a.txt`" in next(line for line in playbook_lines if "came before" in line)

    billing.run_scaffold("add", "b.txt", "a.txt", expected_status=2)
    assert "b.txt" not in billing.build.steps_by_path


def test_add_changed_takes_each_unplanned_change_with_its_action(planned):
    for name in ("edited", "removed", "moved"):
        planned.write_file(f"{name}.txt", f"{name}\n")
    planned.commit_all("start")
    planned.create_build({"phases": [make_phase("create a.txt", gates=["test -f a.txt"])]})
    for name in ("a", "edited", "created"):
        planned.write_file(f"{name}.txt", f"new {name}\n")
    (planned.root / "removed.txt").unlink()
    planned.run_git("mv", "moved.txt", "target.txt")

    rows = planned.run_json("add", "--changed")["rows"]
    assert [(row["action"], row["source"], row["path"]) for row in rows] == [
        ("create", "", "created.txt"),
        ("modify", "", "edited.txt"),
        ("delete", "", "removed.txt"),
        ("rename", "moved.txt", "target.txt"),
    ]
    assert planned.complete_steps(phase="1").ok
    assert planned.run_json("add", "--changed")["rows"] == []


def test_wrong_gate_takes_one_edit_and_one_approval(planned):
    planned.create_build({"phases": [make_phase("create a", "create b", gates=["test -f typo"])]})
    planned.write_file("a", "1")
    planned.write_file("b", "2")
    assert not planned.complete_steps(phase="1").ok
    block_step(planned.build, "1.1", "needs a key")
    assert block_gate(planned.build, "1.1", "wrong file").steps[0].id == "1.2"

    planned.edit_document("CHECKLIST", "test -f typo", "test -f b")
    approve_changes(planned)
    assert planned.get_statuses() == {"1.1": "[!]", "1.2": "[~]"}
    assert "outdated-copy" not in {finding.rule for finding in audit_build(planned.build).findings}
    assert planned.complete_steps("1.1").finished


@pytest.mark.parametrize("arguments", [("F.1",), ("--gate", "f.1")])
def test_correcting_a_blocked_final_gate_keeps_proven_steps(planned, arguments):
    phases = [make_phase("create a", gates=["test -f a"])]
    planned.create_build({"phases": phases, "final_gates": [{"command": "test -f typo"}]})
    planned.write_file("a", "1")
    planned.complete_steps()
    planned.run_scaffold("block", *arguments, "wrong file")
    assert planned.build.steps[0].reason == "gate F.1: wrong file"

    planned.edit_document("CHECKLIST", "test -f typo", "test -s a")
    approve_changes(planned)
    assert verify_build(planned.location).ok


def test_reopen_clears_the_baseline_of_the_step(billing):
    billing.complete_phases(1)
    reopen_steps(billing.build, ["1.1"])
    assert list(read_run_history(billing.build).step_digests) == ["1.2"]
