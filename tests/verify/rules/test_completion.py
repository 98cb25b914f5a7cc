import shutil

import pytest

from scaffold.verify.verifier import verify_build
from tests.builds import BillingProject, PlannedProject, make_phase

FAULTS_BY_RULE = {
    "file-missing": lambda b: (b.root / "README.md").unlink(),
    "file-unchanged": lambda b: b.restore_file("README.md"),
    "file-still-there": lambda b: b.restore_file("billing/utils.py"),
    "row-open": lambda b: b.set_status_by_hand("3.4", "[~]"),
    "gate-not-passed": lambda b: b.replace_in_file("billing/dates.py", "days=30", "days=3"),
    "gate-changed": lambda b: b.edit_document("CHECKLIST", "Due: 2027-01-31", "..."),
}


def get_error_rule_ids(verdict):
    return {finding.rule for finding in verdict.findings if finding.severity == "error"}


def test_complete_build_verifies_without_modifying_files(billing):
    before = billing.complete_phases().read_all_files()
    report = billing.run_json("verify")
    assert (report["verdict"], report["missing"]) == ("verified in part", ["no typecheck gate"])
    assert billing.read_all_files() == before
    billing.run_scaffold("verify", "--strict", expected_status=1)


@pytest.mark.parametrize("rule", FAULTS_BY_RULE)
def test_each_injected_fault_fails_verification(billing, rule):
    FAULTS_BY_RULE[rule](billing.complete_phases())
    verdict = verify_build(billing.location)
    assert not verdict.ok
    assert rule in get_error_rule_ids(verdict)


def test_build_with_all_gate_kinds_is_fully_verified(planned):
    final_gates = [
        {"command": "grep -q 1 a", "kind": "e2e"},
        {"command": "test -s a", "kind": "typecheck"},
    ]
    planned.create_build(
        {"phases": [make_phase("create a", gates=["test -f a"])], "final_gates": final_gates}
    )
    planned.write_file("a", "1")
    planned.complete_steps()
    assert verify_build(planned.location, strict=True).verdict == "verified"


def test_reformatting_is_not_tampering(billing):
    billing.complete_phases().edit_document("CHECKLIST", "\n- ", "\n* ")
    for kind in ("BUILD", "PROGRESS", "CHECKLIST", "PLAYBOOK"):
        text = billing.read_file(billing.get_document_path(kind))
        billing.write_file(
            billing.get_document_path(kind),
            "\ufeff" + text.replace("\n", "\r\n").replace(" | ", "  |  "),
        )
    assert verify_build(billing.location).ok


def test_directory_without_git_reports_skipped_checks(tmp_path):
    billing = BillingProject(tmp_path / "plain", git=False).complete_phases()
    output = billing.run_scaffold("verify").stdout
    assert "Verified in part (no git repository and no typecheck gate)" in output
    assert "needs git" in output
    billing.restore_file("README.md")
    assert get_error_rule_ids(verify_build(billing.location)) == {"file-unchanged"}


def test_files_with_no_seal_work_and_can_be_adopted(billing):
    shutil.rmtree(billing.root / ".scaffold")
    billing.run_git("commit", "-qa", "--amend", "--no-edit")
    billing.complete_phases().restore_file("README.md")
    assert verify_build(billing.location).missing_requirements[0] == "no seal"
    assert get_error_rule_ids(verify_build(billing.location, base_ref="HEAD")) == {"file-unchanged"}

    assert billing.run_in_terminal("approve", "--base", "HEAD", answer="y")[0] == 0
    assert get_error_rule_ids(verify_build(billing.location)) == {"file-unchanged"}


def test_a_fresh_clone_verifies_and_a_shallow_one_says_how_to_deepen_it(billing):
    billing.complete_phases().commit_all()
    billing.run_git("clone", "-q", billing.root.as_uri(), "../whole")
    billing.run_git("clone", "-q", "--depth=1", billing.root.as_uri(), "../shallow")
    assert verify_build(PlannedProject(billing.root.parent / "whole", git=False).location).ok
    assert (
        "--unshallow" in billing.run_scaffold("verify", cwd="../shallow", expected_status=2).stderr
    )


def test_step_checked_in_plan_passes_with_uncertain_warning(planned):
    planned.write_file("a.py", "A = 1\n")
    planned.commit_all()
    step = {"action": "create", "path": "a.py", "started": True}
    planned.create_build({"phases": [make_phase(step, gates=["test -s a.py"])]})
    assert planned.get_statuses() == {"1.1": "[~]"}
    assert planned.complete_steps().ok
    verdict = verify_build(planned.location)
    assert verdict.ok
    assert "change-uncertain" in {finding.rule for finding in verdict.findings}


def test_change_reverted_by_later_step_is_a_warning(planned):
    planned.write_file("a", "old\n")
    planned.commit_all()
    first_phase = make_phase("modify a", gates=[{"command": "grep -q new a", "until": "2"}])
    planned.create_build({"phases": [first_phase, make_phase("modify a", gates=["grep -q old a"])]})
    for text in ("new\n", "old\n"):
        planned.write_file("a", text)
        assert planned.complete_steps().ok
        planned.commit_all()
    verdict = verify_build(planned.location)
    assert verdict.ok
    assert "change-undone" in {finding.rule for finding in verdict.findings}
    assert "Gate 1.1: expired, and not run." in verdict.not_checked


def test_an_unattended_amendment_is_listed_and_fails(billing):
    billing.complete_phases().edit_document("CHECKLIST", "Due: 2027-01-31", "...")
    billing.run_scaffold("approve", "--yes", "--reason", "dates vary", expected_status=None)
    output = billing.run_scaffold("verify", expected_status=1).stdout
    assert "unattended-change" in output
    assert "dates vary (unattended): Gate F.1 was changed" in output


def test_verify_omits_planning_only_findings(billing):
    billing.complete_phases()
    billing.edit_document("BUILD", "tests.test_money", "tests.test_other")
    assert "outdated-copy" not in {
        finding.rule for finding in verify_build(billing.location).findings
    }


@pytest.mark.parametrize(("seal_was_committed", "ok"), [(False, True), (True, False)])
def test_unattended_adoption_fails_only_if_it_replaces_a_seal(billing, seal_was_committed, ok):
    billing.complete_phases()
    shutil.rmtree(billing.root / ".scaffold")
    if not seal_was_committed:
        billing.run_git("rm", "-rq", "--cached", ".scaffold")
        billing.run_git("commit", "-q", "--amend", "--no-edit")
    billing.run_scaffold("approve", "--base", "HEAD", "--yes")
    assert verify_build(billing.location).ok == ok
