import pytest

from scaffold.core.errors import ScaffoldError
from scaffold.progress.seal.diff import has_work_started
from scaffold.progress.seal.model import read_seal
from scaffold.verify.verifier import verify_build
from tests.builds import make_phase
from tests.runner.support import run_scripted_agent

PLACEHOLDER_PATH = "db/[v1]/<timestamp>_note.sql"


def plan_phases(project, *phase_steps):
    project.write_file("db/[v1]/001_note.sql", "old\n")
    project.commit_all("start")
    phases = [make_phase(*steps, gates=["test -d .git"]) for steps in phase_steps]
    assert project.create_build({"phases": phases}).ok
    project.commit_all("plan")


def list_rules(verdict):
    rules = [finding.rule for finding in verdict.findings]
    return [rule for rule in rules if not rule.startswith("no-")]


def test_another_name_applies_to_later_steps_and_is_listed_in_the_verdict(planned):
    plan_phases(planned, ["create a.txt"], ["modify a.txt"])
    planned.write_file("b.txt", "1\n")
    assert "scaffold done 1.1 --as PATH" in planned.complete_steps().rejected[0].fix
    planned.run_scaffold("done", "1.1", "--as", "b.txt")
    assert has_work_started(planned.build, read_seal(planned.build))
    assert not planned.complete_steps().ok
    planned.write_file("b.txt", "2\n")
    assert planned.complete_steps("b.txt").finished

    for seal_ref in (None, "HEAD"):
        verdict = verify_build(planned.location, seal_ref=seal_ref)
        assert list_rules(verdict) == []
        assert "Step 1.1 created `b.txt`, which was planned as `a.txt`." in verdict.notes


@pytest.mark.parametrize(
    ("step_id", "path", "message"),
    [
        ("1.1", "b.txt", "file of step 1.2"),
        ("1.1", "kept.txt", "existed before the build"),
        ("1.1", "absent.txt", "does not exist"),
        ("1.3", "new.txt", "needs a step that creates"),
    ],
)
def test_only_a_new_unplanned_file_can_replace_a_file_to_create(planned, step_id, path, message):
    planned.write_file("kept.txt", "1\n")
    plan_phases(planned, ["create a.txt", "create b.txt", "modify db/[v1]/001_note.sql"])
    planned.write_file("b.txt", "1\n")
    planned.write_file("new.txt", "1\n")
    with pytest.raises(ScaffoldError, match=message):
        planned.complete_steps(step_id, actual_path=path)
    assert not any(step.planned_path for step in planned.build.steps)


def test_substitution_written_by_hand_is_validated(planned):
    plan_phases(planned, ["modify db/[v1]/001_note.sql"])
    planned.write_file("new.txt", "1\n")
    old_cell = "| `db/[v1]/001_note.sql` |"
    planned.edit_document("PROGRESS", old_cell, "| `new.txt` (planned as `db/[v1]/001_note.sql`) |")
    assert not planned.complete_steps().ok
    planned.set_status_by_hand("1.1")
    assert "invalid-substitution" in list_rules(verify_build(planned.location))


def test_placeholder_binds_only_to_a_single_new_file(planned):
    plan_phases(planned, [f"create {PLACEHOLDER_PATH}"])
    assert not planned.complete_steps().ok
    planned.write_file("db/[v1]/002_note.sql", "new\n")
    duplicate = planned.write_file("db/[v1]/003_note.sql", "new\n")
    assert "several files match" in planned.complete_steps().rejected[0].reason
    duplicate.unlink()
    assert planned.complete_steps("db/[v1]/002_note.sql").proven[0].planned_path == PLACEHOLDER_PATH
    assert list_rules(verify_build(planned.location)) == []


def test_verify_binds_a_placeholder_that_was_ticked_by_hand(planned):
    plan_phases(planned, [f"create {PLACEHOLDER_PATH}"])
    planned.set_status_by_hand("1.1")
    planned.run_scaffold("audit", "--fix")
    assert list_rules(verify_build(planned.location)) == ["file-missing"]
    planned.write_file("db/[v1]/002_note.sql", "new\n")
    assert list_rules(verify_build(planned.location)) == []


def test_amend_keeps_a_substituted_step(planned):
    plan_phases(planned, ["create a.txt"])
    planned.write_file("b.txt", "1\n")
    planned.complete_steps(actual_path="b.txt")
    step = {"action": "create", "path": "a.txt", "change": "Reworded"}
    source = planned.prepare_plan_source({"phases": [make_phase(step, gates=["test -d .git"])]})
    planned.run_scaffold("amend", source, "--reason", "Wording", "--yes")
    assert [(step.path, step.status) for step in planned.build.steps] == [("b.txt", "[x]")]
    assert planned.build.spec.steps[0].path == "a.txt"


def test_run_keeps_another_name_and_an_optional_drop(planned):
    optional_step = {"action": "create", "path": "extra.txt", "optional": True}
    plan_phases(planned, ["create a.txt", optional_step])
    script = "echo 1 >b.txt; scaffold drop 1.2; scaffold done 1.1 --as b.txt"
    assert run_scripted_agent(planned, script).ok
    assert [(step.path, step.status) for step in planned.build.steps] == [
        ("b.txt", "[x]"),
        ("extra.txt", "[-]"),
    ]
