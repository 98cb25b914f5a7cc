"""Write merged steps into BUILD and PROGRESS, cell by cell."""

from scaffold.core.kinds import GateKind
from scaffold.documents.build import Build
from scaffold.documents.editor.steps import insert_steps, rewrite_steps
from scaffold.documents.models import Gate, Step, StepStatus
from scaffold.planning.amend.merge import BuildContents
from scaffold.progress.edit_steps import reset_step_statuses, set_status_with_reason


def apply_step_updates(
    build: Build, ours: BuildContents, merged: BuildContents, reason: str
) -> Build:
    """Return `build` with the steps of `merged`.

    Changes are batched by kind, because each edit reparses the file.
    """
    current_steps = {step.id: step for phase in ours.phases for step in phase.steps}
    merged_steps = [step for phase in merged.phases for step in phase.steps]
    new_steps = [step for step in merged_steps if step.id not in build.steps_by_id]
    changed = [
        (step, current_steps[step.id])
        for step in merged_steps
        if step.id in build.steps_by_id and current_steps.get(step.id, step) != step
    ]
    spec_steps = filter(
        None, (_build_spec_step(build, step, old_step, reason) for step, old_step in changed)
    )
    spec = insert_steps(rewrite_steps(build.spec, *spec_steps), *new_steps)
    progress = _update_progress_steps(build, changed, reason).progress
    return build.replace_documents(
        spec, insert_steps(progress, *(step._replace(text="") for step in new_steps))
    )


def _build_spec_step(build: Build, step: Step, old_step: Step, reason: str) -> Step | None:
    """Return the BUILD entry for the changed `step`, or None if it needs no rewrite."""
    spec_step, text = build.find_planned_step(build.get_step(step.id)), step.text
    if step.status == StepStatus.DROPPED != old_step.status:
        if not step.path:
            return None
        text = f"Dropped: {reason}. It was: {text}".removesuffix(" It was: ")
    return spec_step and step._replace(id=spec_step.id, line=spec_step.line, text=text)


def _update_progress_steps(build: Build, changed: list[tuple[Step, Step]], reason: str) -> Build:
    dropped_ids, reopened_ids, steps_with_new_action = [], [], []
    for step, old_step in changed:
        if step.status == StepStatus.DROPPED != old_step.status:
            dropped_ids.append(step.id)
            continue
        if (step.action_label, step.source) != (old_step.action_label, old_step.source):
            steps_with_new_action.append(
                build.get_step(step.id)._replace(
                    action=step.action, source=step.source, optional=step.optional
                )
            )
        if step.status != old_step.status:
            reopened_ids.append(step.id)
    build = build.replace_documents(rewrite_steps(build.progress, *steps_with_new_action))
    build = build.replace_documents(reset_step_statuses(build, reopened_ids))
    return build.replace_documents(
        set_status_with_reason(build, dropped_ids, StepStatus.DROPPED, reason)
    )


def find_steps_with_changed_gates(before: Build, after: Build) -> list[Step]:
    """Return the done steps that a new or changed gate covers, and so must be verified again."""

    def is_gate_changed(gate: Gate) -> bool:
        old_gate = before.gates_by_id.get(gate.id)
        return (
            old_gate is None
            or old_gate.spec != gate.spec
            or (old_gate.kind == GateKind.MANUAL and old_gate.title != gate.title)
        )

    done_steps = (step for step in after.steps if step.status == StepStatus.DONE)
    return [
        step for step in done_steps if any(map(is_gate_changed, after.gates_by_step_id[step.id]))
    ]
