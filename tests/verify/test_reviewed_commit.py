import shutil

import pytest

from scaffold.progress.edit_steps import drop_step
from scaffold.progress.manual_gates import sign_off_gate
from scaffold.progress.seal.approval import approve_proposal, propose_approval
from scaffold.verify.close import abandon_build
from scaffold.verify.verifier import verify_build
from tests.builds import PlannedProject, make_phase
from tests.verify.rules.test_completion import get_error_rule_ids

CI_ARGS = ("verify", "--seal-from", "main")


@pytest.fixture
def branched_project(billing):
    billing.run_git("switch", "-qc", "work")
    return billing


def approve_changes(project):
    approve_proposal(project.build, propose_approval(project.build), "fine", attended=True)


def test_complete_build_verifies_without_local_seal(branched_project):
    branched_project.complete_phases().commit_all()
    shutil.rmtree(branched_project.root / ".scaffold")
    assert "those of main" in branched_project.run_scaffold(*CI_ARGS).stdout


def test_a_forged_approval_does_not_count(branched_project):
    branched_project.complete_phases().edit_document("CHECKLIST", "Due: 2027-01-31", "...")
    approve_changes(branched_project)
    assert "gate-changed" not in get_error_rule_ids(verify_build(branched_project.location))
    assert "gate-changed" in get_error_rule_ids(
        verify_build(branched_project.location, seal_ref="main")
    )


def test_a_drop_counts_once_it_is_reviewed(branched_project):
    drop_step(branched_project.build, "3.4", "not needed")
    approve_changes(branched_project)
    assert "row-dropped" in get_error_rule_ids(
        verify_build(branched_project.location, seal_ref="main")
    )
    assert "row-dropped" not in get_error_rule_ids(
        verify_build(branched_project.location, seal_ref=branched_project.commit_all())
    )


def test_closing_or_deleting_the_build_does_not_pass(branched_project):
    abandon_build(branched_project.location, "all done")
    branched_project.run_scaffold("verify")
    assert "row-open" in branched_project.run_scaffold(*CI_ARGS, expected_status=1).stdout
    shutil.rmtree(branched_project.root / "plans")
    shutil.rmtree(branched_project.root / ".scaffold")
    assert "file is missing" in branched_project.run_scaffold(*CI_ARGS, expected_status=1).stdout


def test_a_build_closed_at_the_ref_is_ignored_but_hides_no_new_one(billing):
    abandon_build(billing.location, "over")
    billing.commit_all()
    assert "No build is open at main" in billing.run_scaffold(*CI_ARGS, "--format", "junit").stdout
    billing.run_scaffold("plan", "plan.md", "--name", "next", "--offline", expected_status=None)
    billing.run_scaffold("close", "--abandon", "--reason", "x")
    assert (
        "no seal for the build 'next'" in billing.run_scaffold(*CI_ARGS, expected_status=2).stderr
    )


@pytest.mark.parametrize(
    ("ref", "expected_error"), [("main~1", "has no seal"), ("nope", "no commit"), ("", "no commit")]
)
def test_a_ref_with_no_seal_cannot_be_checked(branched_project, ref, expected_error):
    assert (
        expected_error
        in branched_project.run_scaffold("verify", "--seal-from", ref, expected_status=2).stderr
    )


def test_a_sign_off_counts_once_it_is_reviewed(project):
    package = PlannedProject(project.root / "packages/a", git=False)
    manual_gate = {"title": "It looks right", "kind": "manual"}
    package.create_build({"phases": [make_phase("create a", gates=[manual_gate])]})
    planned = package.commit_all()
    package.write_file("a", "1")
    package.complete_steps()
    sign_off_gate(package.build, package.build.get_gate("1.1"))
    assert verify_build(package.location).ok
    assert get_error_rule_ids(verify_build(package.location, seal_ref=planned)) == {
        "gate-not-passed"
    }
    assert verify_build(package.location, seal_ref=package.commit_all()).ok


def test_base_resolves_to_merge_base(billing):
    shutil.rmtree(billing.root / ".scaffold")
    billing.run_git("commit", "-qa", "--amend", "--no-edit")
    billing.run_git("branch", "work")
    billing.write_file("tests/test_later.py", "def test_later():\n    assert int('1')\n")
    billing.commit_all()
    billing.run_git("switch", "-q", "work")
    verdict = verify_build(billing.complete_phases().location, base_ref="main")
    assert verdict.ok
    assert "test_later" not in str(verdict.findings)


def test_base_does_not_override_sealed_commit(branched_project):
    branched_project.complete_phases().commit_all()
    verdict = verify_build(branched_project.location, base_ref="HEAD")
    assert verdict.ok
    assert "was not used" in verdict.notes[0]


def test_memory_and_other_builds_are_not_outside_the_plan(billing):
    billing.complete_phases()
    memory_paths = ("memory/lessons.md", "memory/daily-logs/2027-01-01.md", "sessions/2027/a.md")
    for path in (*memory_paths, "plans/BUILD_next.md", "plans/PROGRESS_next.md", "sessions/a.sql"):
        billing.write_file(
            path, "We removed billing/legacy.py\n" if path.endswith(".md") else "x\n"
        )
    paths = {finding.path for finding in verify_build(billing.location).findings}
    assert paths - {billing.get_document_path("CHECKLIST")} == {"sessions/a.sql"}
