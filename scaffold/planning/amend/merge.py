"""Three-way merge of steps and gates: apply a plan revision to the build's current files."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from gates.models import GateSpec
from scaffold.core.kinds import GateKind, StepAction
from scaffold.documents.build import Build
from scaffold.documents.editor.steps import generate_step_id
from scaffold.documents.gate_fields import METADATA_FIELDS
from scaffold.documents.models import FINAL_PHASE, Gate, Step, StepStatus
from scaffold.documents.writer import PhaseContent
from scaffold.plan.models import Plan
from scaffold.planning.amend.matching import get_step_match_key, match_gates, match_phase_ids
from scaffold.planning.compose import convert_final_gates, convert_phases

FieldValue = TypeVar("FieldValue")
# Mid-build, a plan may use either action for a file that now exists.
_WRITE_ACTIONS = {StepAction.CREATE, StepAction.MODIFY}


@dataclass(frozen=True)
class BuildContents:
    """The data from which the four files are rendered. A step's `text` is its change in BUILD."""

    plan: Plan
    phases: list[PhaseContent]
    final_gates: list[Gate]

    @classmethod
    def from_plan(cls, plan: Plan) -> "BuildContents":
        return cls(plan, convert_phases(plan), convert_final_gates(plan))

    def get_gates(self, phase_id: str) -> Sequence[Gate]:
        return self.final_gates if phase_id == FINAL_PHASE else self.get_phase(phase_id).gates

    def get_phase(self, phase_id: str) -> PhaseContent:
        return self._phases_by_id.get(phase_id) or PhaseContent(phase_id, "", (), ())

    @cached_property
    def _phases_by_id(self) -> dict[str, PhaseContent]:
        return {phase.id: phase for phase in reversed(self.phases)}


def extract_build_contents(build: Build, sealed_plan: Plan | None) -> BuildContents:
    """Return the steps and gates of `build`, combined with the prose of `sealed_plan`."""
    plan = sealed_plan or Plan(title=build.title, phases=[])
    planned = BuildContents.from_plan(plan)
    gates_by_phase: dict[str, list[Gate]] = {}
    for gate in build.gates:
        gates_by_phase.setdefault(gate.phase, []).append(gate)
    dependencies = {phase: list(ids) for phase, ids in build.declared_dependencies.items()}
    phases = [
        planned.get_phase(phase_id)._replace(
            title=planned.get_phase(phase_id).title or build.get_phase_title(phase_id),
            steps=[
                step._replace(text=(build.find_planned_step(step) or step).text) for step in steps
            ],
            gates=gates_by_phase.get(phase_id, []),
            depends_on=dependencies.get(phase_id),
        )
        for phase_id, steps in build.phases.items()
    ]
    return BuildContents(plan, phases, gates_by_phase.get(FINAL_PHASE, []))


@dataclass
class PlanMerger:
    """Merges `theirs` (the revision) into `ours` (the files), given `base` (the sealed plan)."""

    base: BuildContents
    ours: BuildContents
    theirs: BuildContents
    used_step_ids: set[str]
    used_gate_ids: set[str]
    # Maps the revision's step and phase labels to the build's.
    label_map: dict[str, str] = field(default_factory=dict)

    def merge_contents(self) -> BuildContents:
        """Return the merged contents.

        Also rewrites the revised plan's ids to the build's, so that it can be the next merge base.
        """
        phase_id_map = match_phase_ids(self.theirs.phases, self.ours.phases)
        revised = {phase_id_map[phase.id]: phase for phase in self.theirs.phases}
        self.label_map = {f"phase {old}": f"phase {new}" for old, new in phase_id_map.items()}
        phase_order = _merge_phase_order([phase.id for phase in self.ours.phases], list(revised))
        revised_steps = {phase_id: phase.steps for phase_id, phase in revised.items()}
        steps = {
            phase_id: list(self._merge_steps(phase_id, revised_steps.get(phase_id, ())))
            for phase_id in phase_order
        }
        self._relabel_plan(self.theirs.plan, phase_id_map)
        relabelled = BuildContents.from_plan(self.theirs.plan)
        phases = [
            (revised.get(phase_id) or self.ours.get_phase(phase_id))._replace(
                id=phase_id,
                depends_on=self._merge_dependencies(phase_id, relabelled),
                steps=steps[phase_id],
                gates=list(self._merge_gates(phase_id, relabelled.get_gates(phase_id))),
            )
            for phase_id in phase_order
        ]
        final_gates = list(self._merge_gates(FINAL_PHASE, relabelled.final_gates))
        return BuildContents(self.theirs.plan, phases, final_gates)

    def _merge_dependencies(self, phase_id: str, revised: BuildContents) -> Sequence[str] | None:
        base, ours, theirs = (
            contents.get_phase(phase_id) for contents in (self.base, self.ours, revised)
        )
        if not theirs.steps:  # The revision removed the phase.
            return ours.depends_on
        return _merge_field(base.depends_on, ours.depends_on, theirs.depends_on)

    def _merge_steps(self, phase_id: str, revised: Sequence[Step]) -> Iterator[Step]:
        base, theirs = _index_steps(self.base.get_phase(phase_id).steps), _index_steps(revised)
        ours = _index_steps(self.ours.get_phase(phase_id).steps)
        for key, step in ours.items():
            if key in theirs:
                self.label_map[theirs[key].id] = step.id
                yield _merge_step(base.get(key), step, theirs[key])
            else:
                yield step._replace(status=StepStatus.DROPPED) if key in base else step
        for key, step in theirs.items():
            # A step in `base` but not in `ours` was removed by hand.
            if key not in ours and key not in base:
                self.label_map[step.id] = _allocate_id(phase_id, self.used_step_ids)
                yield step._replace(id=self.label_map[step.id], phase=phase_id)

    def _merge_gates(self, phase_id: str, revised: Sequence[Gate]) -> Iterator[Gate]:
        base, ours = self.base.get_gates(phase_id), self.ours.get_gates(phase_id)
        base_by_current = {current: old for old, current in match_gates(base, ours).items()}
        revised_by_base = {old: new for new, old in match_gates(revised, base).items()}
        for gate in ours:
            base_gate = base_by_current.get(gate)
            if base_gate is None:
                yield gate
            elif base_gate in revised_by_base:
                yield _merge_gate(base_gate, gate, revised_by_base[base_gate])
        existing_keys = {(gate.spec, gate.kind) for gate in ours if gate.spec.command}
        matched_gates = set(revised_by_base.values())
        for gate in revised:
            if gate not in matched_gates and (gate.spec, gate.kind) not in existing_keys:
                yield gate._replace(id=_allocate_id(phase_id, self.used_gate_ids))

    def _relabel_plan(self, plan: Plan, phase_id_map: dict[str, str]) -> None:
        for phase in plan.phases:
            phase.id = phase_id_map[phase.id or ""]
            if phase.depends_on:
                phase.depends_on = [phase_id_map[other] for other in phase.depends_on]
        for gate in (*plan.final_gates, *(gate for phase in plan.phases for gate in phase.gates)):
            gate.covers = [self.label_map.get(label.lower(), label) for label in gate.covers]
            if gate.until:
                until = re.sub(r"(?i)^(phase )?", "phase ", gate.until, count=1)
                gate.until = self.label_map.get(until, until)


def _merge_step(base: Step | None, ours: Step, theirs: Step) -> Step:
    reference = base or ours
    step = ours._replace(
        text=_merge_text(base.text if base else "", ours.text, theirs.text),
        optional=_merge_field(reference.optional, ours.optional, theirs.optional),
    )
    action_differs = (theirs.action, theirs.source) != (reference.action, reference.source)
    if action_differs and not {theirs.action, reference.action} <= _WRITE_ACTIONS:
        return step._replace(action=theirs.action, source=theirs.source, status=StepStatus.TODO)
    if base is None and step.status == StepStatus.DROPPED:
        return step._replace(status=StepStatus.TODO, text=theirs.text)
    return step


def _merge_text(base: str, ours: str, theirs: str) -> str:
    if theirs in (base, ours) or not theirs:
        return ours
    return theirs if ours in (base, "") else f"{ours} (revised: {theirs})"


def _merge_gate(base: Gate, ours: Gate, theirs: Gate) -> Gate:
    """Merge field by field, so that a manual edit survives a revision of another field."""
    spec = GateSpec._make(map(_merge_field, base.spec, ours.spec, theirs.spec))
    metadata = {
        name: _merge_field(getattr(base, name), getattr(ours, name), getattr(theirs, name))
        for name in (gate_field.attribute for gate_field in METADATA_FIELDS)
    }
    # The title of an adopted gate was written by a person.
    keeps_title = base is ours and spec == ours.spec and ours.kind != GateKind.MANUAL
    return ours._replace(
        spec=spec,
        title=ours.title if keeps_title else _merge_field(base.title, ours.title, theirs.title),
        description=_merge_field(base.description, ours.description, theirs.description),
        **metadata,
    )


def _merge_field(base: FieldValue, ours: FieldValue, theirs: FieldValue) -> FieldValue:
    return ours if theirs == base else theirs


def _index_steps(steps: Sequence[Step]) -> dict[tuple[str, int], Step]:
    """Index `steps` by key and occurrence number, since a phase may list a file twice."""
    steps_by_key: dict[tuple[str, int], Step] = {}
    occurrences: Counter[str] = Counter()
    for step in steps:
        key = get_step_match_key(step)
        steps_by_key[key, occurrences[key]] = step
        occurrences[key] += 1
    return steps_by_key


def _merge_phase_order(existing: list[str], revised: list[str]) -> list[str]:
    """Keep the `existing` order, and insert each new phase after its predecessor in `revised`."""
    order, existing_ids = list(existing), set(existing)
    for previous, phase_id in zip([None, *revised], revised, strict=False):
        if phase_id not in existing_ids:
            order.insert(order.index(previous) + 1 if previous else 0, phase_id)
    return order


def _allocate_id(phase_id: str, used_ids: set[str]) -> str:
    used_ids.add(new_id := generate_step_id(phase_id, used_ids))
    return new_id
