"""Derive activity events from the difference between two build snapshots."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from scaffold.core.text import format_list
from scaffold.status.checkout_state import GateState
from scaffold.status.snapshot import BuildSnapshot
from scaffold.status.summary import StepState

UNPLANNED_CHANGE = "stray"
_TRANSITION_LABELS = {
    StepState.CLAIMED: "ticked without proof",
    StepState.STALE: "went stale",
    StepState.TODO: "reopened",
}


class BuildEvent(NamedTuple):
    kind: str  # A StepState, an Outcome, UNPLANNED_CHANGE, `edited` or `plan`.
    text: str
    timestamp: float | None = None  # Set only for gate runs.


def list_past_events(snapshot: BuildSnapshot) -> list[BuildEvent]:
    """Return an event for the last run of each gate, oldest first."""
    return _build_gate_events(snapshot.summary.gates.values())


def diff_snapshots(
    before: BuildSnapshot, after: BuildSnapshot, changed_paths: Iterable[str] = ()
) -> list[BuildEvent]:
    """Return the events between `before` and `after`. Only planned `changed_paths` are reported."""
    planned_paths = sorted(after.build.steps_by_path.keys() & set(changed_paths))
    previous_states = before.summary.gates
    rerun_gates = [
        g
        for g in after.summary.gates.values()
        if g.id not in previous_states or previous_states[g.id].timestamp != g.timestamp
    ]
    return [
        *build_file_events("edited", "Changed", planned_paths),
        *_iter_amendment_events(before, after),
        *_build_gate_events(rerun_gates),
        *_iter_step_events(before, after),
    ]


def build_file_events(kind: str, label: str, paths: list[str]) -> list[BuildEvent]:
    return [BuildEvent(kind, f"{label} {format_list(paths, 4)}")] if paths else []


def _build_gate_events(gates: Iterable[GateState]) -> list[BuildEvent]:
    events = (
        BuildEvent(gate.outcome, f"Gate {gate.id} {gate.outcome}", gate.timestamp)
        for gate in gates
        if gate.timestamp
    )
    return sorted(events, key=lambda event: event.timestamp or 0)


def _iter_step_events(before: BuildSnapshot, after: BuildSnapshot) -> Iterator[BuildEvent]:
    ids_by_transition: dict[tuple[str, str], list[str]] = {}
    for id, state in after.summary.steps.items():
        if id not in before.summary.steps:
            ids_by_transition.setdefault(("plan", "added"), []).append(id)
        elif state != before.summary.steps[id]:
            was_ticked = before.build.steps_by_id[id].status == "[x]"
            lost_proof = was_ticked and state is StepState.CLAIMED
            label = "no longer proven" if lost_proof else _TRANSITION_LABELS.get(state, state)
            ids_by_transition.setdefault((state, label), []).append(id)
    for (kind, label), ids in ids_by_transition.items():
        step = after.build.steps_by_id[ids[0]]
        single_step_text = f"Step {step.id} {label}: {step.path or step.task}"
        yield BuildEvent(
            kind, single_step_text if len(ids) == 1 else f"Steps {format_list(ids, 4)} {label}"
        )


def _iter_amendment_events(before: BuildSnapshot, after: BuildSnapshot) -> Iterator[BuildEvent]:
    if new_changes := [
        change for change in after.pending_approvals if change not in before.pending_approvals
    ]:
        yield BuildEvent("plan", format_list(new_changes, 3))
    if before.seal and after.seal:
        for amendment in after.seal.amendments[len(before.seal.amendments) :]:
            yield BuildEvent(
                "plan",
                f"Approved{' unattended' if amendment.unattended else ''}: {amendment.reason}",
            )
