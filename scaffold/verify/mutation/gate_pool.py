"""A pool of sandboxes in which gates run against mutants, once a control has shown they pass."""

import os
import re
import threading
import time
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from queue import SimpleQueue

from gates.models import GateOutcome, GateResult
from scaffold.core.kinds import GateKind
from scaffold.core.text import format_list
from scaffold.documents.models import Gate
from scaffold.isolation.sandbox import Sandbox
from scaffold.languages.tools import ToolCategory
from scaffold.progress.gate_runner import GateRun
from scaffold.verify.mutation.mutants import Mutant
from scaffold.verify.mutation.pytest_selection import (
    CallingFiles,
    build_pytest_options,
    insert_call_tracing,
    read_calling_files,
)
from scaffold.verify.sandbox_gates import GateInputs, drop_output_expectations, join_gate_commands

_SHARED_RESOURCE = re.compile(
    r"docker|podman|kubectl|localhost|127\.0\.0\.1|\b(port|psql|mysql|redis|playwright|cypress)\b"
    r"|DATABASE|manage\.py|\brails\b|prisma",
    re.IGNORECASE,
)
_STATIC_CATEGORIES = {ToolCategory.LINT, ToolCategory.FORMAT, ToolCategory.TYPECHECK}
_MIN_TIMEOUT_SECONDS = 15.0
_TIMEOUT_MULTIPLIER = 5


class StoppedError(Exception):
    """The budget ran out, or the user cancelled."""


@dataclass(eq=False)
class PooledGate:
    gate: Gate
    seconds: float  # Its duration in the real tree.
    checks_form: bool  # Whether it lints or checks types, and so may object to inserted code.
    runs_code: bool
    runs_pytest: bool
    is_exclusive: bool  # Whether two runs at once would disturb each other.
    skip_reason: str | None
    prerequisites: Sequence["PooledGate"] = ()  # Earlier gates that build what it needs.
    calling_files: CallingFiles = field(default_factory=dict)


class GatePool:
    def __init__(self, inputs: GateInputs, sandboxes: Sequence[Sandbox], deadline: float) -> None:
        self._inputs, self._sandboxes, self._deadline = inputs, sandboxes, deadline
        self._idle_sandboxes: SimpleQueue[Sandbox] = SimpleQueue()
        for sandbox in sandboxes:
            self._idle_sandboxes.put(sandbox)
        self._exclusive_lock = threading.Lock()
        self.gates = [self._classify_gate(run) for run in inputs.list_distinct_runs()]

    @contextmanager
    def acquire_sandbox(self) -> Iterator[Sandbox]:
        sandbox = self._idle_sandboxes.get()
        try:
            sandbox.reset()
            yield sandbox
        finally:
            self._idle_sandboxes.put(sandbox)

    def run_gate(
        self, sandbox: Sandbox, pooled: PooledGate, test_files: Collection[str] = ()
    ) -> tuple[GateResult, str]:
        """Run `pooled`, on `test_files` only if given. Raise StoppedError past the deadline."""
        for prerequisite in pooled.prerequisites:
            self._run_once(sandbox, prerequisite, ())
        return self._run_once(sandbox, pooled, test_files)

    def run_control(self, pooled: PooledGate, mutants: Sequence[Mutant]) -> None:
        """Run `pooled` with no mutant, and record what it needs in order to pass, or that it can't.

        Running it twice at once shows whether it can share the machine.
        """
        traced = mutants if pooled.runs_pytest and not pooled.checks_form else ()
        run_count = 1 if pooled.is_exclusive else min(2, len(self._sandboxes))
        with ThreadPoolExecutor(run_count) as executor:
            if all(list(executor.map(self._passes_gate, [pooled] * run_count, [traced, ()]))):
                return
        pooled.is_exclusive, pooled.calling_files = True, {}
        if (run_count > 1 or traced) and self._passes_gate(pooled, ()):
            return
        earlier_gates = self.gates[: self.gates.index(pooled)]
        pooled.prerequisites = [gate for gate in earlier_gates if not gate.skip_reason]
        if not pooled.prerequisites or not self._passes_gate(pooled, ()):
            reason = f"the control failed: gate {pooled.gate.id} fails in the unmodified sandbox"
            omitted_list = format_list(self._sandboxes[0].omitted_paths, 4)
            pooled.skip_reason = reason + (f" (it omits {omitted_list})" if omitted_list else "")

    def _passes_gate(self, pooled: PooledGate, traced: Sequence[Mutant]) -> bool:
        with self.acquire_sandbox() as sandbox:
            if traced:
                insert_call_tracing(sandbox, traced)
            # A first run may have to compile everything, so it gets the gate's whole timeout.
            for prerequisite in pooled.prerequisites:
                self._run_once(sandbox, prerequisite, (), is_control=True)
            result, _ = self._run_once(sandbox, pooled, (), is_control=True)
            pooled.seconds = max(pooled.seconds, result.seconds)
            if traced:
                pooled.calling_files = read_calling_files(sandbox, traced)
            return result.passed

    def _run_once(
        self,
        sandbox: Sandbox,
        pooled: PooledGate,
        test_files: Collection[str],
        *,
        is_control: bool = False,
    ) -> tuple[GateResult, str]:
        gate = drop_output_expectations(pooled.gate) if test_files else pooled.gate
        timeout = gate.spec.timeout
        if not is_control:  # A mutant may loop forever.
            timeout = min(timeout, max(_MIN_TIMEOUT_SECONDS, _TIMEOUT_MULTIPLIER * pooled.seconds))
        options = sandbox.environment.get("PYTEST_ADDOPTS", os.environ.get("PYTEST_ADDOPTS", ""))
        options = f"{options} {build_pytest_options(sandbox, test_files)}"
        environment = {"PYTEST_ADDOPTS": options} if pooled.runs_pytest else {}
        with self._exclusive_lock if pooled.is_exclusive else nullcontext():
            if (seconds_left := self._deadline - time.monotonic()) <= 0:
                raise StoppedError
            gate = gate._replace(spec=gate.spec._replace(timeout=min(timeout, seconds_left)))
            result, output = self._inputs.run_gate(sandbox, gate, environment)
        is_cut_short = result.outcome is GateOutcome.TIMED_OUT and seconds_left < timeout
        if is_cut_short or result.outcome is GateOutcome.CANCELLED:
            raise StoppedError
        return result, output

    def _classify_gate(self, run: GateRun) -> PooledGate:
        gate, categories = run.gate, self._inputs.find_tool_categories(run.gate)
        commands = " ".join(word for argv in self._inputs.list_commands(gate) for word in argv)
        is_typecheck = gate.kind == GateKind.TYPECHECK
        checks_form = is_typecheck or not categories.isdisjoint(_STATIC_CATEGORIES)
        runs_tests = ToolCategory.TEST in categories or bool(run.result.test_count)
        return PooledGate(
            gate,
            run.result.seconds,
            checks_form,
            runs_code=runs_tests or not checks_form or gate.kind == GateKind.END_TO_END,
            runs_pytest=re.search(r"\bpytest\b", commands) is not None,
            is_exclusive=bool(
                gate.spec.serve or _SHARED_RESOURCE.search(f"{join_gate_commands(gate)} {commands}")
            ),
            skip_reason=self._inputs.find_skip_reason(run),
        )
