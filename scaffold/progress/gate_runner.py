"""Run a build's gates and record the run history. No step status is changed."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from gates.models import GateOutcome, GateResult
from gates.output import OutputBuffer
from scaffold.core.errors import ScaffoldError
from scaffold.core.kinds import GateKind
from scaffold.documents.build import Build
from scaffold.documents.models import FINAL_PHASE, Gate
from scaffold.progress.digest_cache import DigestCache, Digests
from scaffold.progress.gate_logs import get_gate_log_name, prepare_gate_log_directory
from scaffold.progress.resume_point import find_current_step
from scaffold.progress.run_history import read_run_history, update_run_history
from scaffold.progress.typecheck_baseline import (
    TypecheckBaselines,
    apply_typecheck_baseline,
    read_typecheck_baselines,
)

_RETRYABLE_OUTCOMES = (GateOutcome.FAILED, GateOutcome.TIMED_OUT)


class GateRun(NamedTuple):
    gate: Gate
    result: GateResult
    flaky: bool = False  # It passed after a failure, with no change to any project file.

    @property
    def passed(self) -> bool:
        return self.result.passed


class GateReport(NamedTuple):
    ok: bool
    runs: list[GateRun]
    expired: list[Gate]


class GateObserver:
    """Receives gate events on the threads that run the gates. Set `cancel` to stop them."""

    streams_output = False

    def __init__(self) -> None:
        self.cancel = threading.Event()

    def on_gate_start(self, gate: Gate, *, has_run_before: bool) -> None:
        """`has_run_before` is true if this checkout has already run the same gate."""

    def on_gate_output(self, gate: Gate, text: str) -> None:
        """Called only if `streams_output` is true."""

    def on_gate_finish(self, run: GateRun) -> None:
        pass

    def on_progress(self, message: str) -> None:
        """Called while `verify` reruns gates in a sandbox, which raises no other event."""


def run_selected_gates(
    build: Build,
    gate_ids: Sequence[str] = (),
    *,
    phase: str | None = None,
    run_all: bool = False,
    jobs: int = 1,
    observer: GateObserver | None = None,
) -> GateReport:
    """Run the selected gates, by default the current phase's. `gate_ids` run even if expired."""
    candidates: Sequence[Gate] = build.gates if run_all else ()
    if not run_all and (phase or not gate_ids):
        candidates = _select_phase_gates(build, phase)
    active_gates = [gate for gate in candidates if not build.is_gate_expired(gate)]
    selected_gates = list(dict.fromkeys([*map(build.get_gate, gate_ids), *active_gates]))
    if not selected_gates and not candidates:
        fix = "Run `scaffold audit` to see which phases lack one."
        raise ScaffoldError("There is no gate to run.", fix=fix, path=build.checklist.path)
    if run_all and not selected_gates:
        fix = "Name a gate to run it anyway, or add one that does not expire."
        raise ScaffoldError("Every gate has expired.", fix=fix, path=build.checklist.path)
    runs = run_gates(build, selected_gates, jobs=jobs, observer=observer)
    expired = [
        gate for gate in candidates if build.is_gate_expired(gate) and gate not in selected_gates
    ]
    return GateReport(all(gate_run.passed for gate_run in runs), runs, expired)


def run_gates(
    build: Build,
    gates: Sequence[Gate],
    *,
    jobs: int = 1,
    observer: GateObserver | None = None,
    baselines: TypecheckBaselines | None = None,
    record_history: bool = True,
    environment: Mapping[str, str] | None = None,
) -> list[GateRun]:
    """Run `gates` in order, or `jobs` at a time. A gate repeated across phases runs once.

    If given, `baselines` replaces the stored typecheck baselines. `environment` overrides
    variables of this process.
    """
    baselines = read_typecheck_baselines(build) if baselines is None else baselines
    runner = _GateRunner(build, gates, observer or GateObserver(), baselines, environment)
    groups = _group_identical_gates(gates)
    try:
        if jobs > 1:
            runner.run_concurrently(groups, jobs)
        else:
            for group in groups:
                runner.run_group(group)
    finally:
        if record_history:
            runner.save_history()
    return [runner.runs[gate] for gate in gates]


class _GateRunner:
    def __init__(
        self,
        build: Build,
        gates: Sequence[Gate],
        observer: GateObserver,
        baselines: TypecheckBaselines,
        environment: Mapping[str, str] | None,
    ) -> None:
        self._environment = environment
        self._build = build
        self._baselines = baselines
        self._observer = observer
        self._history = read_run_history(build)
        # Hash before running, so that a file edited during a run does not count as proven.
        self._digest_cache = DigestCache(build.root)
        self._covered_digests: dict[Gate, Digests] = {
            gate: self._digest_cache.get_digests(build.get_gate_paths(gate)) for gate in gates
        }
        self._log_directory = prepare_gate_log_directory(build)
        self._retried_gate_ids = self._find_retried_gate_ids(gates)
        self.runs: dict[Gate, GateRun] = {}

    def run_group(self, group: list[Gate]) -> None:
        output = OutputBuffer()
        has_baseline = any(gate.id in self._baselines for gate in group)
        raw_result = self._execute_gate(group[0], output if has_baseline else None)
        for gate in group:
            typecheck_baseline = self._baselines.get(gate.id)
            result = (
                apply_typecheck_baseline(self._build, gate, typecheck_baseline, raw_result, output)
                if typecheck_baseline
                else raw_result
            )
            self.runs[gate] = GateRun(
                gate, result, result.passed and gate.id in self._retried_gate_ids
            )
            self._observer.on_gate_finish(self.runs[gate])

    def run_concurrently(self, groups: list[list[Gate]], jobs: int) -> None:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(jobs) as pool:
            try:
                list(pool.map(self.run_group, groups))
            except BaseException:
                self._observer.cancel.set()
                raise

    def save_history(self) -> None:
        with update_run_history(self._build) as history:
            for gate, covered_digests in self._covered_digests.items():
                if (run := self.runs.get(gate)) and run.result.outcome is not GateOutcome.CANCELLED:
                    history.add_run(gate, run.result, time.time(), covered_digests)
        if failed_ids := [
            gate.id for gate, run in self.runs.items() if run.result.outcome in _RETRYABLE_OUTCOMES
        ]:
            from scaffold.progress.flakiness import record_failed_workspace

            record_failed_workspace(self._build, failed_ids)

    def _execute_gate(self, gate: Gate, output: OutputBuffer | None) -> GateResult:
        observer = self._observer
        if observer.cancel.is_set():
            return GateResult(GateOutcome.CANCELLED)
        for line, reason in gate.parse_errors:
            return GateResult(
                GateOutcome.BROKEN, hint=f"{self._build.checklist.path}:{line}: {reason}"
            )
        if gate.kind == GateKind.MANUAL:
            from scaffold.progress.signoffs import has_valid_signoff

            is_signed_off = has_valid_signoff(self._build, gate, self._digest_cache)
            return GateResult(GateOutcome.PASSED if is_signed_off else GateOutcome.AWAITING)
        if not gate.spec.command.strip():
            return GateResult(GateOutcome.BROKEN, hint=f"Gate {gate.id} has no command.")
        from scaffold.progress.gate_execution import execute_gate

        observer.on_gate_start(gate, has_run_before=self._history.get_last_run(gate) is not None)
        return execute_gate(
            gate,
            self._build.root,
            log_path=self._log_directory and self._log_directory / get_gate_log_name(gate),
            on_output=self._build_output_callback(gate, output),
            cancel=observer.cancel,
            environment=self._environment,
        )

    def _build_output_callback(
        self, gate: Gate, output: OutputBuffer | None
    ) -> Callable[[str], None]:
        def forward_output(text: str) -> None:
            if output:
                output.feed(text)
            if self._observer.streams_output:
                self._observer.on_gate_output(gate, text)

        return forward_output

    def _find_retried_gate_ids(self, gates: Sequence[Gate]) -> set[str]:
        """Return the `gates` that failed last time, if no project file has changed since."""
        if not (gate_ids := [gate.id for gate in gates if self._has_failed_on_same_files(gate)]):
            return set()
        from scaffold.progress.flakiness import filter_unchanged_since_failure

        return filter_unchanged_since_failure(self._build, gate_ids)

    def _has_failed_on_same_files(self, gate: Gate) -> bool:
        last_run = self._history.get_last_run(gate)
        failed = last_run is not None and last_run.outcome in _RETRYABLE_OUTCOMES
        return bool(
            last_run
            and failed
            and self._history.digest_sets[last_run.digests_index] == self._covered_digests[gate]
        )


def _select_phase_gates(build: Build, label: str | None) -> list[Gate]:
    step = find_current_step(build)
    if label is None:
        phase = step.phase if step else FINAL_PHASE
    else:
        phase = FINAL_PHASE if label.lower() in ("f", "final") else build.resolve_phase_id(label)
    phase_gates = [gate for gate in build.gates if gate.phase == phase]
    return phase_gates or build.get_covering_gates(build.phases.get(phase, ()))


def _group_identical_gates(gates: Sequence[Gate]) -> list[list[Gate]]:
    """Group the gates that can share a run. A gate listed twice in one phase runs twice."""
    occurrences: Counter[object] = Counter()
    groups: dict[object, list[Gate]] = {}
    for gate in gates:
        occurrences[gate.phase, gate.spec] += 1
        runs_alone = gate.kind == GateKind.MANUAL or gate.parse_errors
        key = gate if runs_alone else (gate.spec, occurrences[gate.phase, gate.spec])
        groups.setdefault(key, []).append(gate)
    return list(groups.values())
