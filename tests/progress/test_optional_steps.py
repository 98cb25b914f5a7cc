import pytest

from scaffold.documents.editor.steps import insert_steps
from scaffold.documents.loader import parse_document_text
from scaffold.documents.models import Step
from scaffold.progress.edit_steps import drop_step
from scaffold.status.summary import summarize_status
from scaffold.verify.verifier import verify_build
from tests.builds import make_phase

OPTIONAL_STEPS = [
    {"action": "modify", "path": "old.txt"},
    {"action": "modify", "path": "absent.txt"},
    {"action": "create", "path": "new.txt"},
    {"action": "delete", "path": "old.txt"},
    {"action": "rename", "from": "old.txt", "path": "new.txt"},
]


def make_plan(step):
    return {"phases": [make_phase("create a.txt", step, gates=["test -f a.txt"])]}


def plan_optional_step(project, step, *, optional=True):
    project.write_file("old.txt", "old\n")
    project.commit_all("start")
    assert project.create_build(make_plan(step | {"optional": optional})).ok
    project.write_file("a.txt", "a\n")


def list_errors(project):
    findings = verify_build(project.location).findings
    return [finding.rule for finding in findings if finding.severity == "error"]


@pytest.mark.parametrize("step", OPTIONAL_STEPS, ids=lambda step: "-".join(step.values()))
def test_untouched_optional_step_is_no_error_and_is_listed(planned, step):
    plan_optional_step(planned, step)
    result = planned.complete_steps(phase="1")
    assert result.finished and [step.id for step in result.skipped] == ["1.2"]
    summary = summarize_status(planned.build)
    assert (summary.findings, summary.steps) == ([], {"1.1": "proven", "1.2": "dropped"})
    verdict = verify_build(planned.location)
    assert verdict.ok
    assert any("(optional), was not done" in note for note in verdict.notes)


def test_optional_step_is_dropped_without_a_reason_or_an_approval(planned):
    plan_optional_step(planned, {"action": "task", "change": "Tell the team"})
    drop_step(planned.build, "1.2", "")
    assert planned.complete_steps().finished
    assert list_errors(planned) == []


@pytest.mark.parametrize(
    ("step", "rule"),
    [(OPTIONAL_STEPS[0], "file-missing"), (OPTIONAL_STEPS[4], "file-missing")],
)
def test_optional_step_does_not_excuse_a_deleted_file(planned, step, rule):
    plan_optional_step(planned, step)
    assert planned.complete_steps(phase="1").ok
    (planned.root / "old.txt").unlink()
    assert rule in list_errors(planned)
    assert not planned.complete_steps(phase="1").ok


def test_later_optional_step_does_not_excuse_a_required_one(planned):
    planned.write_file("old.txt", "old\n")
    steps = ("modify old.txt", OPTIONAL_STEPS[0] | {"optional": True})
    planned.create_build({"phases": [make_phase(step, gates=["test -d .git"]) for step in steps]})
    assert planned.complete_steps("2.1").ok
    assert not planned.complete_steps("1.1").ok


def test_making_a_step_optional_needs_an_amendment(planned):
    plan_optional_step(planned, OPTIONAL_STEPS[0], optional=False)
    summarize_status(planned.build)
    planned.edit_document("PROGRESS", "| modify |", "| modify (optional) |")
    assert [finding.rule for finding in summarize_status(planned.build).findings] == ["row-changed"]
    assert not planned.complete_steps(phase="1").ok

    planned.edit_document("PROGRESS", "| modify (optional) |", "| modify |")
    source = planned.prepare_plan_source(make_plan(OPTIONAL_STEPS[0] | {"optional": True}))
    planned.run_scaffold("amend", source, "--reason", "Conditional", "--yes")
    assert planned.build.steps[1].optional and planned.build.spec.steps[1].optional
    assert "unattended-change" in list_errors(planned)


def test_list_items_keep_the_optional_label_and_the_planned_path():
    progress = parse_document_text("PROGRESS", "P.md", "# P\n\n## Phase 1: A\n\n- [ ] Create `a`\n")
    steps = [
        Step("1.2", "1", "create", "b c.py", optional=True, planned_path="<id>.py"),
        Step("1.3", "1", "task", "", task="Tell the team", optional=True),
    ]
    parsed_steps = insert_steps(progress, *steps).steps[1:]
    assert [(step.path, step.optional, step.planned_path) for step in parsed_steps] == [
        ("b c.py", True, "<id>.py"),
        ("", True, ""),
    ]
