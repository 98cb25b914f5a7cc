"""The `Build` aggregate: its four documents and the relations between steps and gates."""

from collections.abc import Iterable
from functools import cached_property
from itertools import groupby
from pathlib import Path

from scaffold.core.errors import ScaffoldError
from scaffold.core.kinds import StepAction
from scaffold.documents.models import FINAL_PHASE, Document, Gate, Step, StepStatus, normalize_id
from scaffold.storage.project import STATE_DIRECTORY

SEAL_FILE_NAME = "seal.json"
SIGNOFFS_FILE_NAME = "signoffs.json"


class Build:
    """The parsed BUILD (`spec`), PROGRESS, CHECKLIST and PLAYBOOK documents of one build."""

    def __init__(self, root: Path, name: str, documents: Iterable[Document]) -> None:
        self.root = root
        self.name = name
        self.documents = {document.kind: document for document in documents}
        self.spec = self.documents["BUILD"]
        self.progress = self.documents["PROGRESS"]
        self.checklist = self.documents["CHECKLIST"]
        self.playbook = self.documents["PLAYBOOK"]
        self.gates = self.checklist.gates
        self.title = self.spec.title or name
        self._is_due_cache: dict[str, bool] = {}

    def replace_documents(self, *documents: Document) -> "Build":
        """Return a copy in which `documents` replace those of the same kind."""
        return Build(self.root, self.name, (*self.documents.values(), *documents))

    def get_state_path(self, file_name: str) -> str:
        """Return the project-relative path of this build's committed record `file_name`."""
        return get_build_state_path(self.name, file_name)

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        """The steps in PROGRESS. A step with no action takes it from BUILD."""
        return tuple(
            step if step.action else self._fill_missing_action(step) for step in self.progress.steps
        )

    @cached_property
    def phases(self) -> dict[str, list[Step]]:
        """The steps of each phase, in document order."""
        phases: dict[str, list[Step]] = {section.phase: [] for section in self.progress.phases}
        for step in self.steps:
            phases[step.phase].append(step)
        return phases

    @cached_property
    def declared_dependencies(self) -> dict[str, tuple[str, ...]]:
        """The ids in the `Depends on:` line of each phase that has one. See `PhaseGraph`."""
        return {
            section.phase: section.depends_on
            for section in self.spec.phases
            if section.depends_on is not None
        }

    @cached_property
    def steps_by_id(self) -> dict[str, Step]:
        return {step.id: step for step in self.steps}

    @cached_property
    def gates_by_id(self) -> dict[str, Gate]:
        return {gate.id: gate for gate in self.gates}

    @cached_property
    def steps_by_path(self) -> dict[str, list[Step]]:
        """The steps that touch each path, in order, excluding dropped steps."""
        by_path: dict[str, list[Step]] = {}
        for step in self.steps:
            for path in step.paths if step.status != "[-]" else ():
                by_path.setdefault(path, []).append(step)
        return by_path

    def is_path_replaced(self, path: str) -> bool:
        """Return whether the plan turns `path` into a directory, or its parent into a link."""
        file_paths, directories = self._surviving_paths
        return path in directories or not file_paths.isdisjoint(_list_parent_directories(path))

    def find_planned_step(self, step: Step) -> Step | None:
        """Return the BUILD step that corresponds to the PROGRESS `step`, or None."""
        return self._planned_steps_by_key.get(get_step_key(step))

    def get_step(self, label: str) -> Step:
        return self.steps_by_id[self._resolve_id("step", label, self.steps_by_id)]

    def get_gate(self, label: str) -> Gate:
        return self.gates_by_id[self._resolve_id("gate", label, self.gates_by_id)]

    def resolve_phase_id(self, label: str) -> str:
        return self._resolve_id("phase", label, self.phases)

    def get_phase_title(self, phase: str) -> str:
        section = self.progress.find_section(phase) or self.spec.find_section(phase)
        return section.title if section else ""

    def get_declared_steps(self, gate: Gate) -> list[Step]:
        """Return the steps in the `Covers:` of `gate`, or else those of its phase."""
        if not gate.covers:
            return self.phases.get(gate.phase, [])
        steps: list[Step] = []
        for label in gate.covers:
            if label in self.steps_by_id:
                steps.append(self.steps_by_id[label])
            else:
                steps += self.phases.get(label.removeprefix("phase "), [])
        return steps

    def get_gate_paths(self, gate: Gate) -> list[str]:
        """Return the paths whose change makes `gate` stale; all paths for a final gate."""
        steps = self.steps if gate.phase == FINAL_PHASE else self.steps_by_gate_id.get(gate.id, ())
        return [path for step in steps for path in step.paths]

    @cached_property
    def steps_by_gate_id(self) -> dict[str, list[Step]]:
        """The steps that each unexpired gate currently covers.

        Steps still open when their last gate expires move to the gates of its `until` phase.
        """
        active_gates = [gate for gate in self.gates if not self.is_gate_expired(gate)]
        covered = {gate.id: self.get_declared_steps(gate) for gate in active_gates}
        expired_gates = [gate for gate in self.gates if gate.id not in covered]
        covered_ids = (
            {step.id for steps in covered.values() for step in steps} if expired_gates else set()
        )
        for gate in expired_gates:
            uncovered_steps = [
                step
                for step in self.get_declared_steps(gate)
                if not step.is_closed and step.id not in covered_ids
            ]
            successors = [successor for successor in active_gates if successor.phase == gate.until]
            for successor in successors or [
                successor for successor in active_gates if successor.phase == FINAL_PHASE
            ]:
                covered[successor.id] = list(dict.fromkeys(covered[successor.id] + uncovered_steps))
        return covered

    @cached_property
    def gates_by_step_id(self) -> dict[str, list[Gate]]:
        """The gates that currently cover each step."""
        covering: dict[str, list[Gate]] = {step.id: [] for step in self.steps}
        for steps, group in groupby(
            self.gates, lambda gate: self.steps_by_gate_id.get(gate.id, ())
        ):
            gates = list(group)
            for step in steps:
                covering[step.id] += gates
        return covering

    def get_covering_gates(self, steps: Iterable[Step]) -> list[Gate]:
        gate_ids = {gate.id for step in steps for gate in self.gates_by_step_id[step.id]}
        return [gate for gate in self.gates if gate.id in gate_ids]

    def is_gate_due(self, gate: Gate) -> bool:
        """Return whether every step that `gate` covers has been recorded."""
        if gate.id not in self._is_due_cache:
            self._is_due_cache[gate.id] = all(
                step.is_recorded for step in self.steps_by_gate_id.get(gate.id, ())
            )
        return self._is_due_cache[gate.id]

    def is_gate_expired(self, gate: Gate) -> bool:
        """Return whether a step of the gate's `until` phase is written or done."""
        return bool(gate.until) and any(
            step.status in (StepStatus.WRITTEN, StepStatus.DONE)
            for step in self.phases.get(gate.until, ())
        )

    @cached_property
    def _planned_steps_by_key(self) -> dict[tuple[str, str], Step]:
        return {get_step_key(step): step for step in self.spec.steps}

    @cached_property
    def _surviving_paths(self) -> tuple[set[str], set[str]]:
        """The file paths that exist once the plan is complete, and their parent directories."""
        file_paths = {
            step.path for step in self.steps if step.path and step.action != StepAction.DELETE
        }
        return file_paths, {
            directory for path in file_paths for directory in _list_parent_directories(path)
        }

    def _fill_missing_action(self, step: Step) -> Step:
        planned_step = self.find_planned_step(step)
        if not planned_step or not planned_step.action:
            return step._replace(action=StepAction.MODIFY.value)
        return step._replace(
            action=planned_step.action, source=planned_step.source, optional=planned_step.optional
        )

    def _resolve_id(self, noun: str, label: str, valid_ids: Iterable[str]) -> str:
        if (normalized_id := normalize_id(label)) in valid_ids:
            return normalized_id
        from scaffold.core.text import format_list

        document = self.checklist if noun == "gate" else self.progress
        fix = f"The {noun}s are {format_list(list(valid_ids), 12) or 'missing'}."
        raise ScaffoldError(f"There is no {noun} {label!r}.", fix=fix, path=document.path)


def get_step_key(step: Step) -> tuple[str, str]:
    """Return the key that matches a step in BUILD with the same step in PROGRESS."""
    return step.phase, step.planned_path or step.path or step.id


def _list_parent_directories(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts))]


def get_build_state_path(build_name: str, file_name: str) -> str:
    return f"{STATE_DIRECTORY}/{build_name}/{file_name}"
