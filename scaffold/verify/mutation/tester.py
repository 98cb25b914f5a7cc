"""Find the first gate that notices each mutant, within a time budget."""

import os
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import cache

from scaffold.documents.models import FINAL_PHASE
from scaffold.isolation.sandbox import Sandbox, create_sandbox
from scaffold.languages.early_returns import Insertion
from scaffold.languages.file_types import is_python_path
from scaffold.languages.registry import get_language
from scaffold.languages.runner_output import has_compile_error, has_failed_test
from scaffold.storage.git import GitError
from scaffold.verify.mutation.gate_pool import GatePool, PooledGate, StoppedError
from scaffold.verify.mutation.leaks import LeakDetector
from scaffold.verify.mutation.models import MutationOutcome, MutationResult
from scaffold.verify.mutation.mutants import Mutant, apply_mutants, insert_code
from scaffold.verify.sandbox_gates import GateInputs

_MAX_WORKERS = 8
_SECONDS_PER_WORKER = 10  # Less estimated work than this does not repay another copy.


def run_mutants(
    inputs: GateInputs, mutants: Sequence[Mutant], budget_seconds: float
) -> list[MutationResult]:
    deadline = time.monotonic() + budget_seconds
    gate_seconds = sum(run.result.seconds for run in inputs.list_distinct_runs())
    useful_count = min(len(mutants), int(len(mutants) * gate_seconds / _SECONDS_PER_WORKER))
    worker_count = max(1, min(os.cpu_count() or 1, _MAX_WORKERS, useful_count))
    inputs.observer.on_progress("Copying the project, and running the gates as a control")
    with ExitStack() as stack:
        sandboxes = [
            stack.enter_context(create_sandbox(inputs.build.root)) for _ in range(worker_count)
        ]
        tester = _MutationTester(inputs, mutants, sandboxes, deadline)
        with suppress(StoppedError):
            tester.test_mutants()
    reason = f"it was not tried within the budget of {budget_seconds:,g} s"
    reason = "the run was cancelled" if inputs.observer.cancel.is_set() else reason
    return [
        tester.results.get(mutant) or _make_result(mutant, "inconclusive", (), reason)
        for mutant in mutants
    ]


def _group_file_mutants(mutants: Sequence[Mutant]) -> list[list[Mutant]]:
    """Group the edits to source files that changed no function, which gates rarely notice.

    They are mostly imports and annotations, and undoing one alone may only break an import.
    """
    source_edits: list[Mutant] = []
    groups = [source_edits]
    for mutant in (mutant for mutant in mutants if not mutant.function):
        change = mutant.change
        is_edit = change.before and change.after and not change.source
        if is_edit and get_language(change.path).build_early_return:
            source_edits.append(mutant)
        else:
            groups.append([mutant])
    return groups


def _make_result(
    mutant: Mutant, outcome: MutationOutcome, gates: Sequence[PooledGate], reason: str = ""
) -> MutationResult:
    gate_ids = tuple(pooled.gate.id for pooled in gates)
    return MutationResult(
        mutant.change.path, outcome, gate_ids, reason, mutant.function, mutant.line
    )


class _MutationTester:
    def __init__(
        self,
        inputs: GateInputs,
        mutants: Sequence[Mutant],
        sandboxes: Sequence[Sandbox],
        deadline: float,
    ) -> None:
        self._inputs, self._mutants, self._deadline = inputs, mutants, deadline
        self._worker_count = len(sandboxes)
        self._pool = GatePool(inputs, sandboxes, deadline)
        self._leak_detector = LeakDetector(sandboxes[0], [item.gate for item in self._pool.gates])
        self._find_leak = cache(self._find_leak_uncached)
        self._selection_controls: dict[tuple[PooledGate, tuple[str, ...]], bool] = {}
        # Mutants that the tests which call them did not notice, pending a run of the whole gate.
        self._likely_survivors: list[Mutant] = []
        self._rejecting_gate_ids: dict[Mutant, str] = {}  # Linters and compilers that objected.
        self._progress_lock = threading.Lock()
        self._start_time = time.monotonic()
        self.results: dict[Mutant, MutationResult] = {}

    def test_mutants(self) -> None:
        for pooled in self._pool.gates:
            if any(pooled in self._list_gates(mutant) for mutant in self._mutants):
                self._pool.run_control(pooled, self._mutants)
        self._start_time = time.monotonic()
        with ThreadPoolExecutor(self._worker_count) as executor:
            try:
                # Functions go first, since undoing a file usually takes a whole run of each gate.
                functions = [mutant for mutant in self._mutants if mutant.function]
                list(executor.map(self._test_with_callers, functions))
                groups = _group_file_mutants(self._mutants)
                list(
                    executor.map(self._test_group, filter(None, [self._likely_survivors, *groups]))
                )
            except KeyboardInterrupt:
                self._inputs.observer.cancel.set()
                raise

    def _list_gates(self, mutant: Mutant) -> list[PooledGate]:
        """Return the gates that can notice `mutant`, cheapest first."""
        own_ids = self._get_own_gate_ids(mutant)
        gates = (
            pooled
            for pooled in self._pool.gates
            if not pooled.skip_reason and (pooled.runs_code or not mutant.function)
        )
        return sorted(gates, key=lambda item: (int(item.seconds), item.gate.id not in own_ids))

    def _get_own_gate_ids(self, mutant: Mutant) -> set[str]:
        """Return the ids of the gates that cover the file of `mutant`, and of their duplicates."""
        build = self._inputs.build
        covering_gates = build.get_covering_gates(build.steps_by_path.get(mutant.change.path, ()))
        specs = {gate.spec for gate in covering_gates}
        specs.update(gate.spec for gate in build.gates if gate.phase == FINAL_PHASE)
        return {gate.id for gate in build.gates if gate.spec in specs}

    def _test_with_callers(self, mutant: Mutant) -> None:
        """Test `mutant`, running only the test files that call it where those are known."""
        is_conclusive = True
        for pooled in self._list_gates(mutant):
            callers = pooled.calling_files.get(mutant)
            test_files = list(filter(None, callers or ()))
            for selection in filter(None, (tuple(test_files[:1]), tuple(test_files[1:]))):
                if not self._fails_gate([mutant], pooled, selection):
                    continue
                if self._passes_selection(pooled, selection):
                    return self._record_outcome(mutant, "noticed", [pooled])
                callers = None
                break
            if callers is not None and "" not in callers:
                is_conclusive = False
            elif self._fails_gate([mutant], pooled):
                return self._record_outcome(mutant, "noticed", [pooled])
        if is_conclusive:
            return self._record_survivor(mutant)
        self._likely_survivors.append(mutant)
        return self._report_progress()

    def _test_group(self, mutants: Sequence[Mutant]) -> None:
        """Apply `mutants` together, and bisect them if a gate fails."""
        gates = (
            pooled
            for pooled in self._list_gates(mutants[0])
            if not mutants[0].function or any(item in pooled.calling_files for item in mutants)
        )
        try:
            failed_gate = next(
                (pooled for pooled in gates if self._fails_gate(mutants, pooled)), None
            )
        except (OSError, GitError) as error:
            for mutant in mutants:
                self._record_outcome(
                    mutant, "inconclusive", (), f"it could not be reverted: {error}"
                )
            return
        if failed_gate is None:
            for mutant in mutants:
                self._record_survivor(mutant)
        elif len(mutants) == 1:
            self._record_outcome(mutants[0], "noticed", [failed_gate])
        else:
            self._test_group(mutants[: len(mutants) // 2])
            self._test_group(mutants[len(mutants) // 2 :])

    def _fails_gate(
        self, mutants: Sequence[Mutant], pooled: PooledGate, test_files: Sequence[str] = ()
    ) -> bool:
        with self._pool.acquire_sandbox() as sandbox:
            apply_mutants(sandbox, mutants)
            result, output = self._pool.run_gate(sandbox, pooled, test_files)
        has_inserted_code = any(mutant.function for mutant in mutants)
        may_reject_form = has_inserted_code and (pooled.checks_form or has_compile_error(output))
        if not result.passed and may_reject_form and not has_failed_test(output):
            self._rejecting_gate_ids.update(dict.fromkeys(mutants, pooled.gate.id))
            return False
        return not result.passed

    def _passes_selection(self, pooled: PooledGate, test_files: tuple[str, ...]) -> bool:
        """The control for `test_files`, which may depend on tests that they now run without."""
        key = (pooled, test_files)
        if key not in self._selection_controls:
            self._selection_controls[key] = not self._fails_gate((), pooled, test_files)
        return self._selection_controls[key]

    def _record_survivor(self, mutant: Mutant) -> None:
        own_ids, gates = self._get_own_gate_ids(mutant), self._list_gates(mutant)
        own_gates = (pooled for pooled in self._pool.gates if pooled.gate.id in own_ids)
        reason = next(filter(None, (pooled.skip_reason for pooled in own_gates)), None)
        if not reason and (gate_id := self._rejecting_gate_ids.get(mutant)):
            reason = f"gate {gate_id} failed on the inserted code before it ran a test"
        reason = reason or self._find_leak(mutant.change.path, tuple(gates))
        self._record_outcome(
            mutant, "inconclusive" if reason else "not noticed", gates, reason or ""
        )

    def _find_leak_uncached(self, path: str, gates: tuple[PooledGate, ...]) -> str | None:
        """Return why `gates` may not see the sandbox's `path`, unless one demonstrably does."""
        reason = self._leak_detector.find_leak_reason(path, [pooled.gate for pooled in gates])
        if not reason or not is_python_path(path) or path not in self._inputs.context.files:
            return reason
        with self._pool.acquire_sandbox() as sandbox:
            insert_code(sandbox, path, [Insertion(0, "raise SystemExit(97)\n")])
            results = (self._pool.run_gate(sandbox, item)[0] for item in gates if item.runs_code)
            return reason if all(result.passed for result in results) else None

    def _record_outcome(
        self,
        mutant: Mutant,
        outcome: MutationOutcome,
        gates: Sequence[PooledGate],
        reason: str = "",
    ) -> None:
        self.results[mutant] = _make_result(mutant, outcome, gates, reason)
        self._report_progress()

    def _report_progress(self) -> None:
        with self._progress_lock:
            tried_count = len({*list(self.results), *self._likely_survivors})
            total_count, now = len(self._mutants), time.monotonic()
            estimate = (now - self._start_time) / tried_count * (total_count - tried_count)
            seconds_left = max(0.0, min(estimate, self._deadline - now))
            if tried_count < total_count:
                self._inputs.observer.on_progress(
                    f"Tried {tried_count:,} of {total_count:,} changes; "
                    f"about {seconds_left:,.0f} s left"
                )
