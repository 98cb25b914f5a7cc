"""The `block`, `drop`, `reopen` and `note` operations. None of them runs a gate."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from scaffold.core.errors import ScaffoldError, require_reason
from scaffold.core.secrets import redact_secrets
from scaffold.documents.build import Build
from scaffold.documents.editor.patch import set_step_notes, set_step_statuses, supports_notes
from scaffold.documents.models import Document, Step, StepStatus, normalize_id
from scaffold.progress.build_updates import (
    append_dated_note,
    update_progress,
)
from scaffold.progress.resume_point import find_current_step, format_resume_pointer
from scaffold.progress.run_history import read_run_history, update_run_history
from scaffold.progress.step_selection import resolve_step, resolve_steps

_GATE_LABEL_PATTERN = r"[Gg]ate (\w+(?:\.\w+)+)"
_REASON_PREFIXES = {StepStatus.BLOCKED: "Blocked", StepStatus.DROPPED: "Dropped"}


class StepEditResult(NamedTuple):
    operation: str  # blocked, dropped, reopened, noted or added
    steps: list[Step]
    pointer: str


def block_step(build: Build, name: str | None, reason: str) -> StepEditResult:
    """Block the step `name`. The default is the current step, or else the last one.

    A `name` that is only a gate's id blocks that gate.
    """
    if name and normalize_id(name) in build.gates_by_id.keys() - build.steps_by_id.keys():
        return block_gate(build, name, reason)
    step = resolve_step(build, name) if name else find_current_step(build) or build.steps[-1]
    return _block_or_drop_step(build, step, StepStatus.BLOCKED, reason)


def block_gate(build: Build, gate_id: str, reason: str) -> StepEditResult:
    """Block the last step that the gate covers, or the build's last step if it covers none."""
    require_reason(reason)
    gate = build.get_gate(gate_id)
    steps = (*build.steps, *build.steps_by_gate_id.get(gate.id, ()))
    step = next((step for step in reversed(steps) if step.status != StepStatus.DROPPED), steps[-1])
    return _block_or_drop_step(build, step, StepStatus.BLOCKED, f"gate {gate.id}: {reason}")


def release_gate_blocks(build: Build, gate_ids: Collection[str]) -> Document:
    """Return PROGRESS without the blocks whose reason names one of `gate_ids`.

    Each released step gets the status that this checkout's run history supports.
    """
    steps = [
        step
        for step in build.steps
        if step.status == StepStatus.BLOCKED
        and any(label in gate_ids for label in re.findall(_GATE_LABEL_PATTERN, step.reason))
    ]
    history, statuses = read_run_history(build), {}
    for step in (step for step in steps if step.id in history.step_digests):
        runs = list(map(history.get_last_run, build.gates_by_step_id[step.id]))
        is_proven = runs and all(run and run.passed for run in runs)
        statuses[step.id] = StepStatus.DONE if is_proven else StepStatus.WRITTEN
    return set_step_statuses(reset_step_statuses(build, [step.id for step in steps]), statuses)


def drop_step(build: Build, name: str, reason: str) -> StepEditResult:
    step = resolve_step(build, name)
    reason = reason or ("not needed" if step.optional else "")
    return _block_or_drop_step(build, step, StepStatus.DROPPED, reason)


def reopen_steps(build: Build, names: Sequence[str], phase: str | None = None) -> StepEditResult:
    if not names and phase is None:
        raise ScaffoldError("No step was specified.", fix="Pass a step id, a path or --phase.")
    step_ids = [step.id for step in resolve_steps(build, names, phase)]
    build = update_progress(build, lambda reloaded: reset_step_statuses(reloaded, step_ids))
    # A recorded digest is the baseline of the next step for the same file.
    with update_run_history(build) as history:
        for step_id in step_ids:
            history.step_digests.pop(step_id, None)
    return build_edit_result("reopened", build, step_ids)


def add_note(build: Build, text: str, name: str | None = None) -> StepEditResult:
    if not text.strip():
        raise ScaffoldError("The note is empty.", fix="Pass the decision or discovery to record.")
    step = resolve_step(build, name) if name else find_current_step(build)
    build = update_progress(
        build, lambda reloaded: append_dated_note(reloaded, text, step and step.id)
    )
    return build_edit_result("noted", build, [step.id] if step else [])


def set_status_with_reason(
    build: Build, step_ids: Sequence[str], status: StepStatus, reason: str
) -> Document:
    """Return PROGRESS with `step_ids` blocked or dropped, and `reason` noted."""
    steps = list(map(build.get_step, step_ids))
    reason_note = f"{_REASON_PREFIXES[status]}: {redact_secrets(reason)}"
    notes = {
        step: "; ".join(filter(None, (_strip_reason(step.text), reason_note)))
        for step in filter(supports_notes, steps)
    }
    progress = set_step_notes(
        set_step_statuses(build.progress, dict.fromkeys(step_ids, status)), notes
    )
    for step in (step for step in steps if step not in notes):
        progress = append_dated_note(build.replace_documents(progress), reason_note, step.id)
    return progress


def reset_step_statuses(build: Build, step_ids: Sequence[str]) -> Document:
    progress = set_step_statuses(build.progress, dict.fromkeys(step_ids, StepStatus.TODO))
    notes = {step: _strip_reason(step.text) for step in map(build.get_step, step_ids)}
    return set_step_notes(
        progress, {step: text for step, text in notes.items() if text != step.text}
    )


def _block_or_drop_step(
    build: Build, step: Step, status: StepStatus, reason: str
) -> StepEditResult:
    require_reason(reason)
    build = update_progress(
        build, lambda reloaded: set_status_with_reason(reloaded, [step.id], status, reason)
    )
    return build_edit_result(_REASON_PREFIXES[status].lower(), build, [step.id])


def _strip_reason(notes: str) -> str:
    """Remove the block or drop reason from `notes`, keeping the text before it."""
    for label in _REASON_PREFIXES.values():
        notes = f"; {notes}".partition(f"; {label}: ")[0].removeprefix("; ")
    return notes


def build_edit_result(operation: str, build: Build, step_ids: list[str]) -> StepEditResult:
    return StepEditResult(
        operation, [build.get_step(id) for id in step_ids], format_resume_pointer(build)
    )
