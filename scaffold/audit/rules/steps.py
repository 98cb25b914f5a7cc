"""Audit rules that compare the source plan with BUILD, and BUILD with PROGRESS."""

from collections.abc import Iterable, Iterator

from scaffold.audit.context import AUTOFIX_HINT, AuditContext
from scaffold.core.findings import Finding, RuleId, make_error, make_warning
from scaffold.core.kinds import StepAction
from scaffold.documents.build import get_step_key
from scaffold.documents.models import STEP_ACTIONS, Document, Gate, Step, StepStatus
from scaffold.markdown.inline import format_code_span
from scaffold.progress.source_plan import list_source_actions

DUPLICATE_ID = RuleId("duplicate-id")
EMPTY_PHASE = RuleId("empty-phase")
MISSING_REASON = RuleId("missing-reason")
PLAN_ACTION_MISSING = RuleId("plan-action-missing")
ROW_MISMATCH = RuleId("row-mismatch")
ROW_MISSING = RuleId("row-missing")
ROW_UNPLANNED = RuleId("row-unplanned")
UNREADABLE_ACTION = RuleId("unreadable-action")


def check_missing_plan_actions(context: AuditContext) -> Iterator[Finding]:
    build, seal = context
    if not seal:
        return
    removed_paths = seal.files.keys() - {path for step in build.steps for path in step.paths}
    accounted_paths = {*seal.waived, *removed_paths, *(step.path for step in build.spec.steps)}
    for action in list_source_actions(build, seal):
        if action.path not in accounted_paths:
            location = f" ({seal.source}:{action.line})" if seal.source and action.line else ""
            message = (
                f"The plan says to {action.action} "
                f"{format_code_span(action.path)}{location}; BUILD does not."
            )
            amend_hint = f"`scaffold amend {seal.source}` or " if seal.source else ""
            fix = f"Add its row, by hand or with {amend_hint}`scaffold add`."
            yield make_error(PLAN_ACTION_MISSING, message, build.spec.path, fix=fix)


def check_missing_steps(context: AuditContext) -> Iterator[Finding]:
    build = context.build
    for step in find_unmatched_steps(build.spec.steps, build.progress.steps):
        message = f"BUILD's step {step.id}, {step.summary}, has no row in PROGRESS."
        section = build.progress.find_section(step.phase)
        line = section.line if section else None
        yield make_error(ROW_MISSING, message, build.progress.path, line, fix=AUTOFIX_HINT)


def check_unplanned_steps(context: AuditContext) -> Iterator[Finding]:
    build = context.build
    for step in find_unmatched_steps(build.steps, build.spec.steps):
        if step.path and step.status != StepStatus.DROPPED:
            message = f"Step {step.id}, {step.summary}, is not in phase {step.phase} of BUILD."
            fix = "Add it to BUILD, or remove the row."
            yield make_error(ROW_UNPLANNED, message, build.progress.path, step.line, fix=fix)


def check_step_mismatches(context: AuditContext) -> Iterator[Finding]:
    build = context.build
    for step in build.steps:
        planned_step = build.find_planned_step(step)
        if not planned_step or not planned_step.action or not step.path:
            continue
        if (planned_step.action, planned_step.source) != (step.action, step.source):
            message = (
                f"Step {step.id} is {step.summary} in PROGRESS, "
                f"but {planned_step.summary} in BUILD."
            )
            fix = "Use the same action and paths in both files."
            yield make_error(ROW_MISMATCH, message, build.progress.path, step.line, fix=fix)


def check_step_actions(context: AuditContext) -> Iterator[Finding]:
    build = context.build
    for step in build.steps:
        if step.action not in STEP_ACTIONS:
            reason = f"has the action {step.action!r}"
            fix = f"Write one of {', '.join(STEP_ACTIONS)}."
        elif step.action == StepAction.RENAME and not step.source:
            reason, fix = "is a rename with no source path", "Write `old` → `new`."
        elif step.action != StepAction.TASK and not step.path:
            reason, fix = "names no file", "Name the file, or make it a task."
        else:
            continue
        message = f"Step {step.id} {reason}."
        yield make_error(UNREADABLE_ACTION, message, build.progress.path, step.line, fix=fix)


def check_missing_reasons(context: AuditContext) -> Iterator[Finding]:
    build = context.build
    for step in build.steps:
        if (
            step.status in (StepStatus.BLOCKED, StepStatus.DROPPED)
            and step.notes_cell is not None
            and not step.text
        ):
            message = f"Step {step.id} is marked {step.status} with no reason."
            fix = "Give the reason in its Notes."
            yield make_warning(MISSING_REASON, message, build.progress.path, step.line, fix=fix)


def check_duplicate_ids(context: AuditContext) -> Iterator[Finding]:
    build = context.build
    yield from _report_duplicates("step", build.progress, _list_id_lines(build.steps))
    yield from _report_duplicates("gate", build.checklist, _list_id_lines(build.gates))
    for document in build.documents.values():
        yield from _report_duplicates(
            "phase", document, [(section.phase, section.line) for section in document.phases]
        )


def check_empty_phases(context: AuditContext) -> Iterator[Finding]:
    build = context.build
    if not build.phases:
        fix = "Give each phase a `## Phase N` heading and a table of rows."
        yield make_error(EMPTY_PHASE, "PROGRESS has no phases.", build.progress.path, fix=fix)
    for section in build.progress.phases:
        if not build.phases[section.phase]:
            message, fix = f"Phase {section.phase} has no rows.", "Add its rows, or remove it."
            yield make_error(EMPTY_PHASE, message, build.progress.path, section.line, fix=fix)


def find_unmatched_steps(steps: Iterable[Step], other_steps: Iterable[Step]) -> list[Step]:
    """Return the `steps` that have no counterpart in `other_steps`."""
    other_identities = set(map(get_step_key, other_steps))
    return [step for step in steps if get_step_key(step) not in other_identities]


def _list_id_lines(records: Iterable[Step | Gate]) -> list[tuple[str, int]]:
    return [(record.id, record.line) for record in records]


def _report_duplicates(
    noun: str, document: Document, id_lines: list[tuple[str, int]]
) -> Iterator[Finding]:
    first_line_by_id: dict[str, int] = {}
    for id, line in id_lines:
        if first_line_by_id.setdefault(id, line) != line:
            message = f"The {noun} id {id} is already used on line {first_line_by_id[id]}."
            yield make_error(DUPLICATE_ID, message, document.path, line, fix="Use a unique id.")
