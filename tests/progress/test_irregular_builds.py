"""Builds that deviate from the plan, work, verify sequence."""

import pytest

from scaffold.audit.auditor import audit_build
from scaffold.audit.autofix import fix_build
from scaffold.core.errors import ScaffoldError
from scaffold.progress.resume_point import find_current_step
from scaffold.verify.verifier import verify_build
from tests.builds import make_phase


def list_rule_ids(result, severity="error"):
    return [finding.rule for finding in result.findings if finding.severity == severity]


def test_replanning_overwrites_nothing_and_suggests_amend(billing):
    before = billing.complete_phases(1).read_all_files()
    assert "scaffold amend" in billing.run_scaffold("plan", "plan.md", expected_status=2).stderr
    assert (
        "scaffold amend"
        in billing.run_scaffold("plan", "plan.md", "--name", "demo", expected_status=2).stderr
    )
    assert billing.read_all_files() == before


@pytest.mark.parametrize("detect", [True, False])
def test_the_projects_own_commands_become_final_gates_in_their_workspace(planned, detect):
    planned.write_file(
        "web/package.json", '{"scripts": {"test": "vitest run", "typecheck": "tsc"}}'
    )
    planned.create_build(
        {"phases": [make_phase("create web/a.ts", gates=["test -s web/a.ts"])]}, detect=detect
    )
    final = {(gate.kind, gate.spec.directory) for gate in planned.build.gates if gate.phase == "F"}
    assert final == ({("guard", "web"), ("typecheck", "web")} if detect else set())


def test_phase_without_gate_gets_one_from_its_test_files(planned):
    planned.write_file("pyproject.toml", "[tool.pytest.ini_options]\n")
    planned.create_build({"phases": [make_phase("create a.py", "create tests/test_a.py")]})
    assert "tests/test_a.py" in planned.build.get_gate("1.1").spec.command


def test_phase_without_gate_is_proven_by_next_gate(planned):
    result = planned.create_build(
        {"phases": [make_phase("create a"), make_phase("create b", gates=["test -f a"])]}
    )
    assert result.ok
    assert "phase-proven-later" in list_rule_ids(result, "warning")
    planned.write_file("a", "1")
    assert planned.complete_steps().pointer.startswith("Phase 2")
    assert planned.get_statuses()["1.1"] == "[~]"
    planned.write_file("b", "1")
    assert [step.id for step in planned.complete_steps().proven] == ["1.1", "2.1"]


def test_plan_without_commands_gets_manual_gate_valid_until_file_changes(planned):
    result = planned.create_build({"phases": [make_phase("create a")]})
    assert result.ok
    assert {"manual-only", "no-e2e-gate", "no-typecheck-gate"} <= set(
        list_rule_ids(result, "warning")
    )
    planned.write_file("a", "1")
    assert not planned.complete_steps().ok
    assert (
        "person at a terminal" in planned.run_scaffold("signoff", "F.1", expected_status=2).stderr
    )
    assert planned.run_in_terminal("signoff", "F.1", answer="n")[0] == 1
    assert planned.get_statuses() == {"1.1": "[~]"}

    assert planned.run_in_terminal("signoff", "F.1", answer="y")[0] == 0
    assert planned.get_statuses() == {"1.1": "[x]"}
    assert verify_build(planned.location).ok
    planned.write_file("a", "2")
    assert list_rule_ids(verify_build(planned.location)) == ["gate-not-passed"]


def test_gates_of_empty_phase_move_to_previous_or_final_phase(planned):
    phases = [
        make_phase("create a"),
        make_phase(gates=["make a"]),
        make_phase("create b"),
        make_phase(gates=["make b"]),
    ]
    planned.create_build({"phases": phases})
    gates = [(gate.id, gate.spec.command, gate.covers) for gate in planned.build.gates]
    assert gates == [("1.1", "make a", ()), ("F.1", "make b", ("phase 3",))]


def test_corrections_are_resealed_until_a_planned_file_changes(billing):
    billing.edit_document(
        "CHECKLIST", "unittest tests.test_money\n", "unittest -v tests.test_money\n"
    )
    assert list_rule_ids(audit_build(billing.build)) == ["gate-changed"]
    assert fix_build(billing.build).ok
    for document in (billing.build.spec, billing.build.playbook):
        assert "unittest -v tests.test_money" in document.text

    billing.implement_phase(1)
    billing.edit_document(
        "CHECKLIST", "unittest -v tests.test_money\n", "unittest tests.test_money\n"
    )
    assert list_rule_ids(fix_build(billing.build)) == ["gate-changed"]


def test_audit_uses_sealed_plan_when_source_plan_is_deleted(billing):
    (billing.root / "plan.md").unlink()
    billing.remove_lines("BUILD", "README.md")
    assert "plan-action-missing" in list_rule_ids(audit_build(billing.build))
    billing.remove_lines("PROGRESS", "README.md")
    assert fix_build(billing.build).ok
    assert "README.md" not in billing.build.playbook.text
    assert audit_build(billing.build).ok


def test_a_file_in_several_phases_must_change_in_each(planned):
    steps = ("create a", "modify a", "rename a b")
    gates = ("test -s a", "grep -q 2 a", "grep -q 2 b")
    planned.create_build(
        {"phases": [make_phase(s, gates=[gate]) for s, gate in zip(steps, gates, strict=True)]}
    )
    assert [gate.until for gate in planned.build.gates] == ["3", "3", ""]
    planned.write_file("a", "1")
    planned.complete_steps("a")
    assert planned.complete_steps("a").rejected[0].reason == "`a` has not changed since step 1.1"
    planned.write_file("a", "2")
    assert [step.id for step in planned.complete_steps("a").proven] == ["2.1"]
    (planned.root / "a").rename(planned.root / "b")
    planned.complete_steps()
    verdict = verify_build(planned.location)
    assert (verdict.ok, verdict.expired_gate_ids) == (True, ["1.1", "2.1"])


def test_an_unplanned_file_is_added_with_no_approval(billing):
    billing.complete_phases().write_file(
        "billing/customers.py", "def greeting(n):\n    return f'Dear {n.strip()},'\n"
    )
    billing.write_file("uv.lock", "version = 1\n")
    assert list_rule_ids(verify_build(billing.location), "warning").count("outside-plan") == 1

    (step,) = billing.add_step("billing/customers.py", change="shorten").steps
    assert (step.id, step.action) == ("3.5", "modify")
    assert billing.complete_steps().ok
    verdict = verify_build(billing.location)
    assert (verdict.ok, list_rule_ids(verdict, "warning")) == (True, [])
    with pytest.raises(ScaffoldError, match="outside the project"):
        billing.add_step("../elsewhere.py")


def test_dropped_step_fails_verify_until_approved_interactively(billing):
    billing.complete_phases(2).implement_phase(3)
    billing.restore_file("README.md")
    billing.run_scaffold("drop", "3.4", "--reason", "docs move later")
    assert billing.complete_steps(phase="3").finished
    assert list_rule_ids(verify_build(billing.location)) == ["row-dropped"]

    billing.run_scaffold("approve", "--reason", "agreed", expected_status=2)
    billing.run_scaffold("approve", "--reason", "agreed", "--yes")
    assert list_rule_ids(verify_build(billing.location)) == ["unattended-change"]

    exit_code, output = billing.run_in_terminal("approve", answer="y")
    assert (exit_code, "docs move later" in output) == (0, True)
    verdict = verify_build(billing.location)
    assert (verdict.ok, [amendment.reason for amendment in verdict.amendments]) == (
        True,
        ["agreed"],
    )


def test_change_uncommitted_at_planning_does_not_complete_step(planned):
    planned.write_file("a.py", "A = 1\n")
    planned.commit_all()
    planned.write_file("a.py", "A = 2\n")
    planned.create_build({"phases": [make_phase("modify a.py", gates=["test -f a.py"])]})
    assert not planned.complete_steps().ok
    planned.set_status_by_hand("1.1")
    assert "file-unchanged" in list_rule_ids(verify_build(planned.location))


def test_changes_merged_from_main_are_not_attributed_to_build(billing):
    billing.run_git("checkout", "-qb", "feature")
    billing.complete_phases().restore_file("README.md")
    billing.commit_all()
    billing.run_git("checkout", "-q", "main")
    billing.write_file("README.md", "Rewritten on main.\n")
    (billing.root / "tests/test_customers.py").unlink()
    billing.commit_all()
    billing.run_git("checkout", "-q", "feature")
    billing.run_git("merge", "-q", "--no-edit", "main")
    errors = [
        finding
        for finding in verify_build(billing.location).findings
        if finding.severity == "error"
    ]
    assert [(finding.rule, finding.path) for finding in errors] == [("file-unchanged", "README.md")]


def test_manual_tick_advances_current_step_and_reverts_when_gate_fails(billing):
    billing.implement_phase(1)
    billing.write_file("billing/money.py", "")
    billing.set_status_by_hand("1.1")
    billing.set_status_by_hand("1.2")
    assert find_current_step(billing.build).id == "2.1"
    assert not billing.complete_steps("1.1").ok
    assert [billing.get_statuses()[id] for id in ("1.1", "1.2")] == ["[~]", "[~]"]


def test_a_build_closes_only_when_verified_and_is_then_ignored(billing):
    billing.run_scaffold("close", expected_status=1)
    billing.complete_phases().run_scaffold("close")
    assert "No build is open" in billing.run_scaffold("verify").stdout
    assert billing.run_json("status", "--plan", "demo")["current"] is None


def test_abandoning_needs_a_reason_and_no_verification(billing):
    billing.run_scaffold("close", "--abandon", expected_status=2)
    billing.run_scaffold("close", "--abandon", "--reason", "Bought instead")
    assert "Bought instead" in billing.read_file(".scaffold/demo/closed.json")


def test_unignored_virtualenv_is_excluded_from_seal(planned):
    planned.write_file(".venv/lib/installed.py", "X = 1\n")
    planned.create_build({"phases": [make_phase("create a", gates=["test -f a"])]})
    assert ".venv" not in planned.read_file(".scaffold/demo/seal.json")


def test_running_all_gates_is_an_error_if_all_have_expired(planned):
    phases = [make_phase("create a", gates=["test -f a"]), make_phase("rename a b")]
    planned.create_build({"phases": phases})
    path = planned.get_document_path("CHECKLIST")
    planned.write_file(path, planned.read_file(path).partition("## Final verification")[0])
    planned.set_status_by_hand("2.1")
    completed = planned.run_scaffold("gate", "--all", expected_status=2)
    assert "Every gate has expired" in completed.stderr
