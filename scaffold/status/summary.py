"""The `status` operation: summarize progress and the evidence for it. No gate is run."""

from collections import Counter
from enum import StrEnum
from typing import NamedTuple

from gates.models import GateOutcome
from scaffold.core.findings import Finding
from scaffold.documents.build import Build
from scaffold.documents.models import Gate, Step
from scaffold.progress.resume_point import find_current_step, format_resume_pointer
from scaffold.status.checkout_state import CheckoutState, GateState
from scaffold.status.phase_readiness import PhaseReadiness, compute_phase_readiness


class StepState(StrEnum):
    PROVEN = "proven"  # Its gates passed in this checkout, on the current files.
    STALE = "stale"  # Its gates passed, but a gate or a covered file has changed since.
    CLAIMED = "claimed"  # Ticked, with no passing run in this checkout.
    WRITTEN = "written"
    BLOCKED = "blocked"
    DROPPED = "dropped"  # Or optional, and recorded with its file untouched.
    TODO = "to do"


_STATE_BY_STATUS = {"[~]": StepState.WRITTEN, "[!]": StepState.BLOCKED, "[-]": StepState.DROPPED}


class PhaseState(NamedTuple):
    id: str
    title: str
    counts: dict[StepState, int]


class StatusSummary(NamedTuple):
    name: str
    title: str
    pointer: str
    current_step: Step | None
    counts: dict[StepState, int]
    phases: list[PhaseState]
    steps: dict[str, StepState]  # By id.
    gates: dict[str, GateState]
    blocked_steps: list[Step]
    unticked_steps: list[Step]  # Pending steps whose files already match the plan.
    findings: list[Finding]
    is_sealed: bool
    readiness: PhaseReadiness
    failing_gates: list[Gate]


def summarize_status(build: Build) -> StatusSummary:
    checkout = CheckoutState(build)
    gate_states = {gate.id: checkout.get_gate_state(gate) for gate in build.gates}
    step_states = {
        step.id: _compute_step_state(build, step, gate_states, checkout) for step in build.steps
    }
    titles = {section.phase: section.title for section in build.progress.phases}
    return StatusSummary(
        name=build.name,
        title=build.title,
        pointer=format_resume_pointer(build),
        current_step=find_current_step(build),
        counts=Counter(step_states.values()),
        phases=[
            PhaseState(
                phase, titles[phase], Counter([step_states[step.id] for step in phase_steps])
            )
            for phase, phase_steps in build.phases.items()
        ],
        steps=step_states,
        gates=gate_states,
        blocked_steps=checkout.blocked_steps,
        unticked_steps=checkout.unticked_steps,
        findings=checkout.collect_findings(),
        is_sealed=checkout.seal_summary is not None,
        readiness=compute_phase_readiness(build),
        failing_gates=checkout.list_failing_gates(),
    )


def _compute_step_state(
    build: Build, step: Step, gate_states: dict[str, GateState], checkout: CheckoutState
) -> StepState:
    if step.status != "[x]":
        return _STATE_BY_STATUS.get(step.status, StepState.TODO)
    if step.id in checkout.false_tick_reasons:
        return StepState.CLAIMED
    covering_gates = build.gates_by_step_id[step.id]
    unproven_outcomes = {
        state.outcome
        for gate in covering_gates
        if (state := gate_states[gate.id]).stale or state.outcome != "passed"
    }
    if covering_gates and unproven_outcomes <= {"passed"}:
        if step.id in checkout.skipped_step_ids:
            return StepState.DROPPED
        return StepState.STALE if unproven_outcomes else StepState.PROVEN
    # Its sign-off or its gates expired after it was recorded in this checkout.
    has_expired = (
        unproven_outcomes <= {"passed", GateOutcome.AWAITING}
        and step.id in checkout.history.step_digests
    )
    return StepState.STALE if has_expired else StepState.CLAIMED
