"""Complete one phase: alternate agent sessions and evaluations until the phase passes."""

from collections.abc import Callable, Mapping, Sequence

from scaffold.agents.base import ExitReason, SessionResult
from scaffold.core.findings import Finding
from scaffold.core.text import pluralize
from scaffold.runner.context import RunContext
from scaffold.runner.evaluation import (
    AttemptHistory,
    PhaseEvaluation,
    PhaseFailure,
    evaluate_phase,
    format_findings_report,
    has_due_gates,
    stop_if_blocked,
)
from scaffold.runner.models import PhaseResult, RunStopped, StopReason
from scaffold.runner.reporter import WorkerReporter
from scaffold.runner.sessions import PhaseSessions
from scaffold.runner.tamper_guard import TamperGuard

_MAX_REPORTED_FILE_ERRORS = 3


class PhaseWorker:
    """Works in the checkout of `guard`. `WorktreeWorker` extends it for parallel runs."""

    def __init__(
        self,
        context: RunContext,
        guard: TamperGuard,
        phase: str,
        index: int = 0,
        on_session: Callable[[], None] | None = None,
    ) -> None:
        """`index` is the worker's number. `on_session` is called before each agent session."""
        self._on_session = on_session
        self._context = context
        self._guard = guard
        self._phase = phase
        self._reporter = WorkerReporter(context, phase, index)
        self._sessions = PhaseSessions(context, self._reporter, phase)
        self._environment: Mapping[str, str] = {}

    def complete_phase(self) -> None:
        """Add the phase's result to the context, or raise `RunStopped`."""
        try:
            attempt_count = self._attempt_until_passed()
        except RunStopped as stop:
            stop.last_session = self._sessions.last_session
            raise
        build, phase = self._guard.build, self._phase
        is_proven = all(step.is_closed for step in build.phases[phase])
        result = PhaseResult(phase, build.get_phase_title(phase), is_proven, attempt_count)
        self._context.phase_results.append(result)
        outcome = "is proven" if is_proven else "is written, and waits for a later gate"
        self._reporter.report_message(f"Phase {phase} {outcome}.")

    def _attempt_until_passed(self) -> int:
        """Run agent sessions until the phase passes, and return their number."""
        phase, max_attempts = self._phase, self._context.request.settings.attempts
        stop_if_blocked(self._guard.build, phase)
        self._reporter.publish_attempt(0)
        failure = self._find_initial_failure()
        history, attempt = AttemptHistory(), 0
        while failure:
            if (attempt := attempt + 1) > max_attempts:
                message = f"Phase {phase} still fails after {pluralize(max_attempts, 'attempt')}."
                raise RunStopped(StopReason.OUT_OF_ATTEMPTS, message, failure.report)
            self._context.budget.require_remaining()
            self._reporter.publish_attempt(attempt)
            title = self._guard.build.get_phase_title(phase)
            self._reporter.report_message(
                f"Phase {phase}, attempt {attempt} of {max_attempts}: {title}"
            )
            session = self._run_agent(failure.report)
            stop_if_blocked(self._guard.build, phase)
            if failure := self._evaluate_session(session, can_retry=attempt < max_attempts):
                self._stop_if_retry_is_futile(session, failure, history)
                for line in failure.file_errors[:_MAX_REPORTED_FILE_ERRORS]:
                    self._reporter.report_message(f"  {line}")
        return attempt

    def _find_initial_failure(self) -> PhaseFailure | None:
        """Return what the first session must fix, or None if the phase needs no session."""
        if all(step.is_recorded for step in self._guard.build.phases[self._phase]):
            return self._find_failure(can_retry=True)
        return PhaseFailure([], "")

    def _run_agent(self, failure_report: str) -> SessionResult:
        if self._on_session:
            self._on_session()
        return self._sessions.run_attempt(self._guard, failure_report, self._environment)

    def _evaluate_session(self, session: SessionResult, *, can_retry: bool) -> PhaseFailure | None:
        if session.exit_reason is not ExitReason.FINISHED:
            self._reporter.report_message(f"The agent {session.exit_reason}.")
            if not has_due_gates(self._guard.build, self._phase):
                error = "The session ended early, and no gate can prove that the phase is complete."
                return PhaseFailure([error], "")
        return self._find_failure(can_retry=can_retry)

    def _find_failure(self, *, can_retry: bool) -> PhaseFailure | None:
        """Evaluate the phase. With `can_retry`, new static findings count as a failure once."""
        self._reporter.publish_activity("checking the files")
        failure, findings = self._evaluate_phase()
        self._context.stop_if_cancelled()
        return failure or (self._report_new_findings(findings) if can_retry else None)

    def _evaluate_phase(self) -> PhaseEvaluation:
        return evaluate_phase(
            self._guard,
            self._phase,
            self._reporter,
            self._context.format_gate_failures,
            self._environment,
        )

    def _report_new_findings(self, findings: Sequence[Finding]) -> PhaseFailure | None:
        reported = self._context.reported_findings
        new_findings = [item for item in findings if item._replace(line=None) not in reported]
        if not new_findings:
            return None
        reported.update(finding._replace(line=None) for finding in new_findings)
        count_text = pluralize(len(new_findings), "finding")
        self._reporter.report_message(f"Phase {self._phase} has {count_text}.")
        return PhaseFailure([], format_findings_report(new_findings))

    def _stop_if_retry_is_futile(
        self, session: SessionResult, failure: PhaseFailure, history: AttemptHistory
    ) -> None:
        if session.exit_reason is ExitReason.NOT_STARTED:
            message = f"The agent `{self._sessions.agent_name}` could not run."
            raise RunStopped(StopReason.AGENT_NOT_STARTED, message)
        if reason := history.record_failure(self._guard.build, failure):
            message = f"Phase {self._phase} makes no progress: {reason}."
            raise RunStopped(StopReason.NO_PROGRESS, message, failure.report)
