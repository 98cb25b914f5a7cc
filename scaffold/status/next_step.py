"""The `next` operation: the context that a new session needs to continue the build."""

from typing import NamedTuple

from scaffold.core.findings import Finding
from scaffold.documents.build import Build
from scaffold.documents.models import FINAL_PHASE, Gate, Section, Step
from scaffold.progress.phase_selection import select_phase
from scaffold.progress.resume_point import find_current_step, find_phase_step, format_resume_pointer
from scaffold.status.checkout_state import CheckoutState, GateState
from scaffold.status.constraints import ConstraintSection, select_constraints
from scaffold.status.phase_readiness import PhaseReadiness, compute_phase_readiness

_MAX_SPEC_LENGTH = 800
_MAX_DECISION_COUNT = 5


class NextStep(NamedTuple):
    name: str
    title: str
    pointer: str
    closed_step_count: int
    total_step_count: int
    step: Step | None  # None when only the final verification is left.
    change: str  # The step's description in BUILD.
    phase_title: str
    later_steps: list[Step]  # The other pending steps of its phase.
    spec: list[str]  # The passages of the phase that fit in `_MAX_SPEC_LENGTH`.
    spec_location: str  # The path and line range of the full phase specification.
    is_spec_complete: bool
    gates: list[Gate]
    gate_states: dict[str, GateState]
    blocked_steps: list[Step]
    decisions: list[str]
    lessons: list[str]
    unticked_steps: list[Step]
    findings: list[Finding]
    progress_path: str
    constraints: list[ConstraintSection]
    failing_gates: list[Gate]
    readiness: PhaseReadiness
    is_phase_finished: bool  # The checkout selected the phase of `step`, and it needs no more work.


def build_next_step(build: Build, phase_label: str | None = None) -> NextStep:
    """Brief the current step. If given, `phase_label` is first selected for this checkout."""
    select_phase(build, phase_label)
    checkout, step = CheckoutState(build), find_current_step(build)
    phase = step.phase if step else FINAL_PHASE
    section = build.spec.find_section(phase) if step else None
    planned_step = build.find_planned_step(step) if step else None
    gates = (
        build.gates_by_step_id[step.id]
        if step
        else [g for g in build.gates if g.phase == FINAL_PHASE]
    )
    spec = _select_passages(section, step) if section and step else []
    return NextStep(
        name=build.name,
        title=build.title,
        pointer=format_resume_pointer(build),
        closed_step_count=sum(other_step.is_closed for other_step in build.steps),
        total_step_count=len(build.steps),
        step=step,
        change=planned_step.text if planned_step and planned_step.path else "",
        phase_title=build.get_phase_title(phase),
        later_steps=[
            peer for peer in build.phases.get(phase, ()) if peer.status == "[ ]" and peer != step
        ],
        spec=spec,
        spec_location=build.spec.path + (f":{section.line}-{section.end}" if section else ""),
        is_spec_complete=not section or len(spec) == len(section.passages),
        gates=gates,
        gate_states={gate.id: checkout.get_gate_state(gate) for gate in gates},
        blocked_steps=checkout.blocked_steps,
        decisions=list(build.progress.notes[-_MAX_DECISION_COUNT:]),
        lessons=find_phase_lessons(build, phase),
        unticked_steps=checkout.unticked_steps,
        findings=checkout.collect_findings(),
        progress_path=build.progress.path,
        constraints=select_constraints(build),
        failing_gates=checkout.list_failing_gates(),
        readiness=compute_phase_readiness(build),
        is_phase_finished=bool(step and not find_phase_step(build, phase)),
    )


def find_phase_lessons(build: Build, phase: str) -> list[str]:
    """Return the lessons in memory that are relevant to the title and paths of `phase`."""
    from scaffold.memory.recall.lessons import find_relevant_lessons

    paths = [path for step in build.phases.get(phase, ()) for path in step.paths]
    query = " ".join((build.get_phase_title(phase), *paths))
    return [passage.text for passage in find_relevant_lessons(build.root, query)] if paths else []


def _select_passages(section: Section, step: Step) -> list[str]:
    """Select the opening passages, which hold the gotchas, then those naming the step's file."""
    passages, file_name = section.passages, step.path.rpartition("/")[2]
    details_index = passages.index("### Details") if "### Details" in passages else len(passages)
    relevant_indexes = [
        index
        for index in range(details_index, len(passages))
        if file_name and file_name in passages[index]
    ]
    fits_entirely = sum(map(len, passages)) <= _MAX_SPEC_LENGTH
    selected, remaining_length = [], _MAX_SPEC_LENGTH
    for index in (
        range(len(passages)) if fits_entirely else (*range(details_index), *relevant_indexes)
    ):
        if len(passages[index]) <= remaining_length:
            selected.append(passages[index])
            remaining_length -= len(passages[index])
    while selected and selected[-1].startswith("#") and not fits_entirely:
        selected.pop()
    return selected
