"""The `done` operation: complete the steps whose files match the plan and whose gates pass."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from scaffold.core.errors import ScaffoldError
from scaffold.core.findings import Finding
from scaffold.core.kinds import StepAction
from scaffold.core.text import format_list
from scaffold.documents.build import Build
from scaffold.documents.editor.patch import set_step_statuses
from scaffold.documents.models import STEP_ACTIONS, Document, Gate, Step, StepStatus
from scaffold.markdown.inline import format_code_span
from scaffold.progress.build_updates import update_progress
from scaffold.progress.digest_cache import DigestCache
from scaffold.progress.file_checker import StepFileChecker
from scaffold.progress.gate_runner import GateObserver, GateRun, run_gates
from scaffold.progress.resume_point import find_current_step, format_resume_pointer
from scaffold.progress.run_history import RunHistory, update_run_history
from scaffold.progress.seal.diff import SealViolation, find_seal_violations
from scaffold.progress.seal.model import Seal, read_seal
from scaffold.progress.step_selection import resolve_project_file, resolve_step, resolve_steps
from scaffold.storage.project import is_inside_project


class RejectedStep(NamedTuple):
    step_id: str
    reason: str
    fix: str


class CompletionResult(NamedTuple):
    ok: bool
    proven: list[Step]
    written: list[Step]  # Steps whose gates are pending or have failed.
    rejected: list[RejectedStep]
    runs: list[GateRun]
    violations: list[SealViolation]  # No gate runs while the seal is violated for these steps.
    pointer: str
    finished: bool
    recorded_phases: Sequence[str] = ()  # The selected steps' phases that have no open step left.
    skipped: Sequence[Step] = ()  # The optional steps above whose files are untouched.
    findings: Sequence[Finding] = ()  # The static findings of `recorded_phases`.


def complete_steps(
    build: Build,
    step_names: Sequence[str] = (),
    *,
    phase: str | None = None,
    jobs: int = 1,
    observer: GateObserver | None = None,
    environment: Mapping[str, str] | None = None,
    seal: Seal | None = None,
    actual_path: str | None = None,
    upstream_paths: Collection[str] = (),
) -> CompletionResult:
    """Record `step_names` (ids or paths) or `phase` as done; with neither, the current step.

    If given, `seal` is used instead of the seal file. The changes to `upstream_paths` came from
    outside the build, so their steps are rejected. `actual_path`, relative to the working
    directory, replaces the planned path of the one selected step.
    """
    named_steps = [resolve_step(build, name) for name in step_names]
    for step in named_steps:
        if step.status == StepStatus.DROPPED:
            fix = f"To do it after all, run `scaffold reopen {step.id}`."
            raise ScaffoldError(f"Step {step.id} was dropped.", fix=fix)
    selected_steps = resolve_steps(build, step_names, phase)
    completion = _StepCompletion(
        seal or read_seal(build), selected_steps, named_steps, upstream_paths
    )
    if actual_path is not None:
        if len(selected_steps) != 1:
            fix = "Name one step, as in `scaffold done 1.2 --as PATH`."
            raise ScaffoldError(f"--as needs one step, not {len(selected_steps)}.", fix=fix)
        completion.actual_path = resolve_project_file(build.root, actual_path)
    build = update_progress(build, completion.mark_written)
    gates = completion.find_due_gates(build)
    if gates and completion.seal is None:
        from scaffold.progress.seal.deletion import reject_deleted_seal

        reject_deleted_seal(build)
    violations = find_seal_violations(
        build, completion.seal and _restrict_seal(completion.seal, selected_steps, gates)
    )
    runs = (
        run_gates(build, gates, jobs=jobs, observer=observer, environment=environment)
        if gates and not violations
        else []
    )
    if runs:
        build = update_progress(
            build, lambda reloaded: completion.apply_gate_results(reloaded, runs)
        )
    affected_steps = [step for step in build.steps if step.id in completion.affected_ids]
    return CompletionResult(
        ok=not completion.rejections and not violations and all(run.passed for run in runs),
        proven=[step for step in affected_steps if step.status == StepStatus.DONE and runs],
        written=[step for step in affected_steps if step.status == StepStatus.WRITTEN],
        rejected=list(completion.rejections.values()),
        runs=runs,
        violations=violations,
        pointer=format_resume_pointer(build),
        finished=find_current_step(build) is None,
        skipped=[step for step in affected_steps if step.id in completion.skipped_ids],
        recorded_phases=[
            phase_id
            for phase_id in dict.fromkeys(step.phase for step in selected_steps)
            if all(step.is_recorded for step in build.phases.get(phase_id, ()))
        ],
    )


class _StepCompletion:
    """The PROGRESS edits of one `done`, before and after its gates. Each gets a reloaded build."""

    def __init__(
        self,
        seal: Seal | None,
        selected_steps: list[Step],
        named_steps: list[Step],
        upstream_paths: Collection[str],
    ) -> None:
        self.seal = seal
        self._selected_ids = {step.id for step in selected_steps}
        self._named_ids = {step.id for step in named_steps}
        self._upstream_paths = upstream_paths
        self.rejections: dict[str, RejectedStep] = {}
        self.affected_ids: set[str] = set()
        self.skipped_ids: set[str] = set()
        self.actual_path: str | None = None
        self._substitution_errors: dict[str, str] = {}

    def mark_written(self, build: Build) -> Document:
        """Mark the selected steps `[~]`, and reset any whose file does not match the plan."""
        self.rejections = {}
        if self.actual_path or any(
            step.planned_path or step.has_placeholder for step in build.steps
        ):
            build = self._substitute_paths(build)
        digest_cache = DigestCache(build.root)
        with update_run_history(build) as history:
            file_checker = StepFileChecker(build, self.seal, history, digest_cache)
            selected_steps = [step for step in build.steps if step.id in self._selected_ids]
            statuses = {}
            for step in (step for step in selected_steps if step.status != StepStatus.DROPPED):
                statuses[step.id] = self._resolve_status(step, build, file_checker)
                if step.id not in self.rejections and not self._should_keep_digest(
                    step, build, history
                ):
                    history.step_digests[step.id] = (
                        digest_cache.get_digest(step.path) if step.path else None
                    )
            progress = set_step_statuses(build.progress, statuses)
            updated_build = build.replace_documents(progress)
            exact_digests = DigestCache(build.root, apply_filters=True)
            file_checker = StepFileChecker(updated_build, self.seal, history, exact_digests)
            peers = self._find_covered_steps(updated_build, self.find_due_gates(updated_build))
            statuses = {
                step.id: self._resolve_status(step, updated_build, file_checker) for step in peers
            }
        self.affected_ids = (self._selected_ids | statuses.keys()) - self.rejections.keys()
        return set_step_statuses(progress, statuses)

    def find_due_gates(self, build: Build) -> list[Gate]:
        """Return the gates that the selected steps make due, and those of the steps they cover."""
        steps = [
            step
            for step in build.steps
            if step.id in self._selected_ids and step.id not in self.rejections
        ]
        ticked_gate_ids = {
            gate.id
            for step in steps
            if step.status == StepStatus.DONE
            for gate in build.gates_by_step_id[step.id]
        }
        direct_gates = [
            gate
            for gate in build.get_covering_gates(steps)
            if build.is_gate_due(gate) or gate.id in ticked_gate_ids
        ]
        related_gates = build.get_covering_gates(self._find_covered_steps(build, direct_gates))
        return [
            gate for gate in related_gates if gate.id in ticked_gate_ids or build.is_gate_due(gate)
        ]

    def apply_gate_results(self, build: Build, runs: list[GateRun]) -> Document:
        passed_gate_ids = {
            run.gate.id for run in runs if run.passed and _is_gate_unchanged(build, run.gate)
        }
        failed_gate_ids = {run.gate.id for run in runs} - passed_gate_ids
        statuses = {}
        for step in self._find_covered_steps(build, [run.gate for run in runs]):
            gates = build.gates_by_step_id[step.id]
            if any(gate.id in failed_gate_ids for gate in gates):
                statuses[step.id] = StepStatus.WRITTEN
            elif step.id in self.affected_ids and all(
                gate.id in passed_gate_ids and build.is_gate_due(gate) for gate in gates
            ):
                statuses[step.id] = StepStatus.DONE
        return set_step_statuses(build.progress, statuses)

    def _substitute_paths(self, build: Build) -> Build:
        from scaffold.progress import substitution

        steps = [step for step in build.steps if step.id in self._selected_ids]
        if self.actual_path:
            build = substitution.substitute_path(build, self.seal, steps[0], self.actual_path)
        else:
            build = substitution.bind_placeholders(build, self.seal, steps)
        self._substitution_errors = substitution.find_substitution_errors(build, self.seal)
        for step in (build.get_step(step.id) for step in steps):
            if step.has_placeholder and (
                paths := substitution.list_placeholder_matches(build, self.seal, step)
            ):
                self._substitution_errors[step.id] = f"several files match it: {format_list(paths)}"
        return build

    def _resolve_status(
        self, step: Step, build: Build, file_checker: StepFileChecker
    ) -> StepStatus:
        if step.status == StepStatus.BLOCKED and step.id not in self._named_ids:
            blocked_reason = f"it is blocked: {step.reason or 'no reason was given'}"
            fix = f"Once a person has cleared the block, run `scaffold reopen {step.id}`."
            self.rejections[step.id] = RejectedStep(step.id, blocked_reason, fix)
            return StepStatus.BLOCKED
        if rejection := self._find_rejection(step, build, file_checker):
            self.rejections[step.id] = rejection
            return StepStatus.BLOCKED if step.status == StepStatus.BLOCKED else StepStatus.TODO
        if file_checker.is_skipped(step):
            self.skipped_ids.add(step.id)
        return StepStatus.DONE if step.status == StepStatus.DONE else StepStatus.WRITTEN

    def _find_rejection(
        self, step: Step, build: Build, file_checker: StepFileChecker
    ) -> RejectedStep | None:
        if reason := _find_step_error(build, step):
            return RejectedStep(step.id, reason, "Correct the row; `scaffold audit` checks it.")
        reason = self._substitution_errors.get(step.id) or file_checker.find_mismatch(step)
        if not reason and not step.optional and step.path in self._upstream_paths:
            reason = f"{format_code_span(step.path)} was changed only outside the build"
        return RejectedStep(step.id, reason, _suggest_fix(step)) if reason else None

    @staticmethod
    def _should_keep_digest(step: Step, build: Build, history: RunHistory) -> bool:
        """Return whether re-recording the proven `step` would move the baseline of a later step."""
        has_later_step = build.steps_by_path.get(step.path, [step])[-1] != step
        return has_later_step and step.status == StepStatus.DONE and step.id in history.step_digests

    @staticmethod
    def _find_covered_steps(build: Build, gates: list[Gate]) -> list[Step]:
        covered = (step for gate in gates for step in build.steps_by_gate_id.get(gate.id, ()))
        return [
            step
            for step in dict.fromkeys(covered)
            if step.status in (StepStatus.WRITTEN, StepStatus.DONE)
        ]


def _find_step_error(build: Build, step: Step) -> str | None:
    if step.action not in STEP_ACTIONS:
        return f"its action, {step.action!r}, is unknown"
    if not all(is_inside_project(build.root, path) for path in step.paths):
        return "its file is outside the project"
    return None


def _suggest_fix(step: Step) -> str:
    drop_fix = f'If the step is not needed, run `scaffold drop {step.id} --reason "WHY"`.'
    if step.action != StepAction.CREATE:
        return drop_fix
    return f"If the file got another name, run `scaffold done {step.id} --as PATH`. {drop_fix}"


def _is_gate_unchanged(build: Build, gate: Gate) -> bool:
    current_gate = build.gates_by_id.get(gate.id)
    return current_gate is not None and current_gate.spec == gate.spec


def _restrict_seal(seal: Seal, steps: list[Step], gates: list[Gate]) -> Seal:
    """Return the part of `seal` that is in the phases of `steps` and `gates`, or covers them."""
    phases = {step.phase for step in steps} | {gate.phase for gate in gates}
    labels = {step.id for step in steps} | {f"phase {phase}" for phase in phases}
    return seal._replace(
        steps={id: fields for id, fields in seal.steps.items() if fields["phase"] in phases},
        gates={
            id: fields
            for id, fields in seal.gates.items()
            if fields["phase"] in phases or not labels.isdisjoint(fields.get("covers", ()))
        },
    )
