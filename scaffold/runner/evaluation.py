"""Evaluate a phase from its files and from gates that the runner executes itself."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from gates.models import GateOutcome
from scaffold.core.findings import Finding
from scaffold.core.secrets import redact_secrets
from scaffold.core.text import format_list
from scaffold.documents.build import Build
from scaffold.documents.models import Step, StepStatus
from scaffold.progress.complete import CompletionResult
from scaffold.progress.digest_cache import Digests
from scaffold.progress.gate_runner import GateObserver, GateRun
from scaffold.progress.resume_point import is_awaiting_gates
from scaffold.progress.run_history import read_run_history
from scaffold.progress.workspace import hash_workspace_files
from scaffold.runner.models import RunStopped, StopReason
from scaffold.runner.tamper_guard import TamperGuard
from scaffold.verify.record import record_steps

# Timings, memory addresses and temporary paths.
_VOLATILE_OUTPUT_PATTERN = re.compile(r"\d+\.\d+|\d+ ?m?s\b|0x[0-9a-f]+|\d+:\d\d|/tmp\S+")
_MAX_IDENTICAL_FAILURES = 3
_MAX_LISTED_FILE_ERRORS = 30
_FINDINGS_INTRODUCTION = (
    "The phase's steps are recorded, but the final verification would report the following. "
    "Fix each error. Fix each warning too, or explain it with `scaffold note`."
)

GateFailureFormatter = Callable[[list[GateRun]], str]  # Reports the runs that did not pass.


class PhaseFailure(NamedTuple):
    file_errors: list[str]  # One message per deviation from the plan.
    gate_report: str  # Full output of the gates that did not pass.

    @property
    def report(self) -> str:
        """The failure text for the agent's next session, or for the user after the last attempt."""
        return "\n".join(
            filter(None, (*self.file_errors[:_MAX_LISTED_FILE_ERRORS], self.gate_report))
        )

    @property
    def fingerprint(self) -> str:
        """Text that is equal for two failures that differ only in timings and addresses."""
        return "\n".join((*self.file_errors, _VOLATILE_OUTPUT_PATTERN.sub("", self.gate_report)))


class PhaseEvaluation(NamedTuple):
    failure: PhaseFailure | None
    findings: Sequence[Finding] = ()  # Static findings, which do not fail the phase.


class AttemptHistory:
    """Tracks the failed attempts at one phase, to detect a lack of progress."""

    def __init__(self) -> None:
        self._fingerprints: list[str] = []
        self._workspace_digests: Digests | None = None

    def record_failure(self, build: Build, failure: PhaseFailure) -> str:
        """Record a failed attempt. Return the reason not to retry, or "" if a retry may help."""
        previous_digests, self._workspace_digests = self._workspace_digests, _hash_work_files(build)
        self._fingerprints.append(failure.fingerprint)
        if self._has_identical_failures(2) and previous_digests == self._workspace_digests:
            return "it failed in the same way again, and the agent changed no file"
        if self._has_identical_failures(_MAX_IDENTICAL_FAILURES):
            return f"it failed in the same way {_MAX_IDENTICAL_FAILURES} consecutive times"
        return ""

    def _has_identical_failures(self, count: int) -> bool:
        """Return whether the last `count` failures have the same fingerprint."""
        return self._fingerprints[-count:] == [self._fingerprints[-1]] * count


def list_open_phases(build: Build) -> list[str]:
    """Return the phases with unfinished steps, or gates that have not passed in this checkout."""
    history = read_run_history(build)
    passed_gate_ids = {
        gate.id for gate in build.gates if (run := history.get_last_run(gate)) and run.passed
    }

    def is_phase_open(steps: Sequence[Step]) -> bool:
        if any(not step.is_recorded or is_awaiting_gates(build, step) for step in steps):
            return True
        done_steps = (step for step in steps if step.status == StepStatus.DONE)
        return any(gate.id not in passed_gate_ids for gate in build.get_covering_gates(done_steps))

    return [phase for phase, steps in build.phases.items() if is_phase_open(steps)]


def has_due_gates(build: Build, phase: str) -> bool:
    """Return whether completing `phase` makes any gate due."""
    return any(
        all(step.phase == phase or step.is_recorded for step in build.steps_by_gate_id[gate.id])
        for gate in build.get_covering_gates(build.phases[phase])
    )


def stop_if_blocked(build: Build, phase: str) -> None:
    for step in build.phases[phase]:
        if step.status == StepStatus.BLOCKED:
            message = f"Step {step.id} ({step.summary}) is blocked."
            raise RunStopped(StopReason.BLOCKED, message, step.reason, step.id)


def evaluate_phase(
    guard: TamperGuard,
    phase: str,
    observer: GateObserver,
    format_gate_failures: GateFailureFormatter,
    environment: Mapping[str, str],
) -> PhaseEvaluation:
    """Complete the steps of `phase` and those added to earlier phases."""
    build = guard.build
    earlier_phases = list(build.phases)[: list(build.phases).index(phase)]
    steps = (step for earlier_phase in earlier_phases for step in build.phases[earlier_phase])
    added_step_ids = [
        step.id
        for step in steps
        if step.id in guard.added_step_ids and step.status == StepStatus.TODO
    ]
    result = record_steps(
        build,
        added_step_ids,
        phase=phase,
        seal=guard.seal,
        observer=observer,
        environment=environment,
    )
    guard.apply_completion_result(result)
    stop_if_user_action_required(
        build, result.runs, format_gate_failures, has_other_failures=bool(result.rejected)
    )
    failure = None if result.ok else _build_phase_failure(result, format_gate_failures)
    return PhaseEvaluation(failure, result.findings)


def format_findings_report(findings: Sequence[Finding]) -> str:
    """Return the text that gives `findings` to the agent after its phase has passed."""
    lines = [
        f"{finding.severity}: {finding.path}{f':{finding.line}' if finding.line else ''}: "
        f"{finding.message} {finding.fix}"
        for finding in findings[:_MAX_LISTED_FILE_ERRORS]
    ]
    return redact_secrets("\n".join((_FINDINGS_INTRODUCTION, *lines)))


def stop_if_user_action_required(
    build: Build,
    runs: list[GateRun],
    format_gate_failures: GateFailureFormatter,
    *,
    has_other_failures: bool,
) -> None:
    """Raise `RunStopped` if a gate is broken, or if only manual sign-offs remain."""
    failed_runs = [run for run in runs if not run.passed]
    if broken_runs := [run for run in failed_runs if _is_broken_outside_plan(build, run)]:
        message = (
            f"{_format_gate_subject(broken_runs)} broken, and another attempt "
            "would not change that."
        )
        raise RunStopped(
            StopReason.BROKEN_GATE,
            message,
            format_gate_failures(broken_runs),
            broken_runs[0].gate.id,
        )
    if (
        failed_runs
        and not has_other_failures
        and all(run.result.outcome is GateOutcome.AWAITING for run in failed_runs)
    ):
        message = f"{_format_gate_subject(failed_runs)} manual: only a person can sign off."
        raise RunStopped(
            StopReason.MANUAL_GATE,
            message,
            format_gate_failures(failed_runs),
            failed_runs[0].gate.id,
        )


def _build_phase_failure(
    result: CompletionResult, format_gate_failures: GateFailureFormatter
) -> PhaseFailure:
    lines = [
        f"Step {refusal.step_id} is not done: {refusal.reason}." for refusal in result.rejected
    ]
    lines += [f"{violation.summary}." for violation in result.violations]
    return PhaseFailure(lines, format_gate_failures(result.runs))


def _is_broken_outside_plan(build: Build, run: GateRun) -> bool:
    """Return whether the gate is broken by an error that names none of its planned files."""
    last_output_line = run.result.excerpt.strip().rpartition("\n")[2]
    directory = run.gate.spec.directory
    mentioned_paths = {
        os.path.normpath(os.path.join(directory, part)) for part in last_output_line.split(": ")
    }
    return run.result.outcome is GateOutcome.BROKEN and mentioned_paths.isdisjoint(
        build.get_gate_paths(run.gate)
    )


def _format_gate_subject(runs: list[GateRun]) -> str:
    gate_ids = format_list([run.gate.id for run in runs])
    return f"Gate {gate_ids} is" if len(runs) == 1 else f"Gates {gate_ids} are"


def _hash_work_files(build: Build) -> Digests:
    document_paths = {document.path for document in build.documents.values()}
    file_digests = hash_workspace_files(build.root)
    return {path: digest for path, digest in file_digests.items() if path not in document_paths}
