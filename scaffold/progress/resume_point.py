"""Compute where to resume from the step statuses. The resume marker is derived from them."""

from collections.abc import Iterator

from scaffold.core.findings import Finding, RuleId, make_error
from scaffold.core.text import format_list
from scaffold.documents.build import Build
from scaffold.documents.models import FINAL_PHASE, ResumeMarker, Step, StepStatus
from scaffold.documents.resume_pointer import FINAL_POINTER, format_step_pointer, points_to_step
from scaffold.progress.phase_selection import read_selected_phase

MARKER_COUNT = RuleId("marker-count")
MARKER_POSITION = RuleId("marker-position")


def find_current_step(build: Build) -> Step | None:
    """Return the step that commands default to, or None if only the final verification is left.

    It is the marker's step, unless this checkout has selected a phase. A finished selection gives
    its last step, so that a command never moves on to a phase that another agent may hold.
    """
    marker_step = find_marker_step(build)
    if marker_step and (phase := read_selected_phase(build)) and build.phases[phase]:
        return find_phase_step(build, phase) or build.phases[phase][-1]
    return marker_step


def find_marker_step(build: Build) -> Step | None:
    """Return the first step that needs work, which is the same in every checkout.

    A blocked phase is skipped for a ready phase that does not depend on it.
    """
    if not build.declared_dependencies:
        return next(filter(None, (find_phase_step(build, phase) for phase in build.phases)), None)
    from scaffold.documents.phase_graph import PhaseGraph

    finished = find_finished_phases(build)
    ready_phases = PhaseGraph(build).list_ready_phases(finished)
    steps = list(
        filter(None, (find_phase_step(build, phase) for phase in ready_phases or build.phases))
    )
    return min(steps, key=lambda step: step.status == StepStatus.BLOCKED, default=None)


def find_phase_step(build: Build, phase: str) -> Step | None:
    """Return the first step of `phase` that needs work. A blocked step follows the pending ones."""
    if not (steps := [step for step in build.phases[phase] if step.status != "[x]"]):
        return None
    pending = (step for step in steps if not step.is_recorded and step.status != StepStatus.BLOCKED)
    blocked = (step for step in steps if step.status == StepStatus.BLOCKED)
    unproven = (step for step in steps if is_awaiting_gates(build, step))
    return next(pending, None) or next(blocked, None) or next(unproven, None)


def find_finished_phases(build: Build) -> set[str]:
    """Return the phases that need no work, including those that only await a later gate."""
    return {phase for phase in build.phases if not find_phase_step(build, phase)}


def is_awaiting_gates(build: Build, step: Step) -> bool:
    """Return whether `step` is written and all of its gates are due."""
    if step.status != StepStatus.WRITTEN or not (gates := build.gates_by_step_id[step.id]):
        return False
    return all(map(build.is_gate_due, gates))


def format_resume_pointer(build: Build) -> str:
    """Describe the current step of this checkout."""
    step = find_current_step(build)
    if step and not find_phase_step(build, step.phase):
        return f"Phase {step.phase} (selected here): finished"
    return _format_pointer(build, step)


def format_marker_pointer(build: Build) -> str:
    """Return the line that belongs under the resume marker."""
    return _format_pointer(build, find_marker_step(build))


def _format_pointer(build: Build, step: Step | None) -> str:
    if step is None:
        return FINAL_POINTER
    if step.status == StepStatus.WRITTEN:
        gate_labels = [f"gate {gate.id}" for gate in build.gates_by_step_id[step.id]]
        return format_step_pointer(step, f"pass {format_list(gate_labels, 3)}")
    blocked_suffix = " (blocked)" if step.status == StepStatus.BLOCKED else ""
    return format_step_pointer(step, step.summary + blocked_suffix)


def format_build_position(build: Build) -> str:
    return f"{build.title}, {format_resume_pointer(build)}"


def check_resume_marker(build: Build) -> Iterator[Finding]:
    path, markers = build.progress.path, build.progress.markers
    fix = "Run `scaffold audit --fix`."
    if not markers:
        message = (
            f"There is no resume marker. By the rows it belongs at: {format_marker_pointer(build)}."
        )
        yield make_error(MARKER_COUNT, message, path, fix=fix)
    for extra_marker in markers[1:]:
        message = f"A second resume marker (the first is on line {markers[0].line})."
        yield make_error(MARKER_COUNT, message, path, extra_marker.line, fix=fix)
    if len(markers) == 1 and not _is_marker_current(build, markers[0]):
        marker_text = markers[0].pointer or "nothing"
        message = (
            f'The marker says "{marker_text}", but the rows say "{format_marker_pointer(build)}".'
        )
        yield make_error(MARKER_POSITION, message, path, markers[0].line, fix=fix)


def _is_marker_current(build: Build, marker: ResumeMarker) -> bool:
    """Return whether `marker` is valid. A manual edit may leave it on an earlier open step."""
    step = find_marker_step(build)
    if step is None:
        return marker.phase == FINAL_PHASE or not marker.phase
    peers = build.phases[step.phase]
    reached_steps = peers if step.is_recorded else peers[: peers.index(step) + 1]
    return any(not peer.is_closed and points_to_step(marker, peer) for peer in reached_steps)
