"""Run the agent sessions of one phase, retrying after rate limits and outages."""

import time
from collections.abc import Mapping

from scaffold.agents.base import AgentAdapter, ExitReason, SessionRequest, SessionResult
from scaffold.agents.session import format_final_message, run_agent_session
from scaffold.documents.build import Build
from scaffold.documents.writer import render_kickoff_prompt
from scaffold.progress.phase_selection import PHASE_VARIABLE
from scaffold.runner.context import RunContext
from scaffold.runner.models import RunStopped, StopReason
from scaffold.runner.permissions import ALLOWED_COMMAND_PREFIXES, list_allowed_commands
from scaffold.runner.reporter import WorkerReporter
from scaffold.runner.tamper_guard import TamperGuard
from scaffold.status.prompts import select_prompt
from scaffold.templates import render_template

_MAX_PROMPT_NOTES = 10
_MAX_SLEEP_SECONDS = 10


class PhaseSessions:
    def __init__(self, context: RunContext, reporter: WorkerReporter, phase: str) -> None:
        self._context = context
        self._reporter = reporter
        self._phase = phase
        self.agent_name = ""  # The agent of the latest session.
        self.last_session: SessionResult | None = None

    def run_attempt(
        self, guard: TamperGuard, failure_report: str, environment: Mapping[str, str]
    ) -> SessionResult:
        """Run one attempt in the checkout of `guard`, with the extra variables `environment`.

        A session that a rate limit, an outage or its share of the budget ended is repeated within
        the same attempt.
        """
        budget = self._context.budget
        while True:
            self._wait_for_service()
            adapter, _ = self._context.agents.select_agent()
            self.agent_name = adapter.name
            result = self._run_session(adapter, guard, failure_report, environment)
            self._context.stop_if_cancelled()
            if result.exit_reason is ExitReason.RATE_LIMITED:
                self._handle_rate_limit(adapter, result)
            elif result.exit_reason is ExitReason.OUTAGE:
                self._schedule_retry(result)
            elif result.exit_reason is ExitReason.LOGGED_OUT:
                message = "The agent's service rejected its login, key or payment."
                if len(self._context.agents.adapters) > 1:
                    message = f"`{adapter.name}`: {message}"
                raise RunStopped(StopReason.LOGGED_OUT, message)
            elif result.exit_reason is not ExitReason.OVER_BUDGET or budget.is_exhausted:
                return result

    def _handle_rate_limit(self, adapter: AgentAdapter, result: SessionResult) -> None:
        """Switch all workers to the next agent, or wait if every agent is rate-limited."""
        agents = self._context.agents
        agents.record_rate_limit(adapter, result.resets_at)
        next_adapter, is_available = agents.select_agent()
        if is_available and next_adapter is not adapter:
            self._reporter.report_message(
                f"`{adapter.name}` {result.exit_reason}. Continuing with `{next_adapter.name}`; "
                "this uses no attempt."
            )
        else:
            self._schedule_retry(result._replace(resets_at=agents.get_reset_time(next_adapter)))

    def _schedule_retry(self, result: SessionResult) -> None:
        until_text = _format_resume_time(self._context.budget.schedule_retry(result))
        self._reporter.report_message(
            f"The agent {result.exit_reason}. Waiting {until_text}; this uses no attempt."
        )

    def _run_session(
        self,
        adapter: AgentAdapter,
        guard: TamperGuard,
        failure_report: str,
        environment: Mapping[str, str],
    ) -> SessionResult:
        context, reporter = self._context, self._reporter
        prompt = self._render_prompt(guard, failure_report)
        reporter.publish_activity("starting the agent")
        limits = context.budget.reserve_session()
        # Recorded, with unknown cost, if the session is interrupted.
        result = SessionResult(ExitReason.FAILED)
        try:
            guard.begin_session()
            request = SessionRequest(
                prompt,
                limits.seconds,
                context.request.settings.idle_minutes * 60,
                limits.dollars,
                list_allowed_commands(guard.build.gates),
                (*ALLOWED_COMMAND_PREFIXES, *context.request.allow),
            )
            result = run_agent_session(
                adapter,
                request,
                guard.build.root,
                on_activity=reporter.report_agent_activity,
                pid_file=reporter.pid_file,
                cancel=context.cancel,
                environment={**environment, PHASE_VARIABLE: self._phase},
            )
            self.last_session = result._replace(message=format_final_message(result))
        finally:
            context.budget.record_session(result, limits.dollars)
            reporter.publish_session_cost(result.cost)
            reporter.pid_file.unlink(missing_ok=True)
            guard.end_session()
        return result

    def _render_prompt(self, guard: TamperGuard, failure_report: str) -> str:
        return render_template(
            guard.build.root,
            "run/turn.md",
            kickoff=_build_kickoff_prompt(guard.build, self._phase),
            notes=guard.build.progress.notes[-_MAX_PROMPT_NOTES:],
            failure=failure_report,
            undone=guard.revert_messages,
            earlier=_build_turn_variables(self.last_session) if self.last_session else None,
            parallel=self._context.request.is_parallel,
        )

    def _wait_for_service(self) -> None:
        """Wait until a rate limit or outage that any worker met is expected to be over."""
        budget = self._context.budget
        # Use wall-clock time, which advances during system sleep.
        while (remaining_seconds := budget.resume_at - time.time()) > 0:
            until_text = _format_resume_time(budget.resume_at)
            self._reporter.publish_activity(f"waiting for the agent's service {until_text}")
            if self._context.cancel.wait(min(remaining_seconds, _MAX_SLEEP_SECONDS)):
                break
        self._context.stop_if_cancelled()


def _format_resume_time(timestamp: float) -> str:
    return time.strftime("until %H:%M:%S", time.localtime(timestamp))


def _build_turn_variables(session_result: SessionResult) -> dict[str, object]:
    return {
        "ending": session_result.exit_reason.value,
        "said": session_result.message,
        "cost": session_result.cost,
        "denied": session_result.denied_actions,
    }


def _build_kickoff_prompt(build: Build, phase: str) -> str:
    """Return PLAYBOOK's prompt for `phase`, or generate one if a handwritten PLAYBOOK has none."""
    section = build.playbook.find_section(phase)
    has_prompt = section and section.passages
    return select_prompt(build, phase).text if has_prompt else render_kickoff_prompt(build, phase)
