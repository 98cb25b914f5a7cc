"""Track the remaining run time, spending limit and wait time, across all workers of a run."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from scaffold.agents.base import ExitReason, SessionResult
from scaffold.agents.settings import RunSettings, TotalCost
from scaffold.runner.models import RunStopped, StopReason

_BACKOFF_SECONDS = (5, 30, 120, 300, 900)  # Used if the service reports no reset time.
_MAX_CONSECUTIVE_OUTAGES = len(_BACKOFF_SECONDS)
_MIN_USEFUL_BUDGET_FRACTION = 0.05  # A remainder below this is not divided among workers again.


class SessionLimits(NamedTuple):
    seconds: float
    dollars: float


class RunBudget:
    def __init__(self, settings: RunSettings, worker_count: int = 1) -> None:
        self._settings = settings
        self._worker_count = worker_count
        self._lock = threading.Lock()
        self._deadline = time.monotonic() + settings.minutes * 60
        self._remaining_wait_seconds = settings.wait_minutes * 60
        self._consecutive_service_errors = 0  # Rate limits and outages.
        self._reservations: list[float] = []  # The dollars that each running session may spend.
        self.is_exhausted = False
        self.resume_at = 0.0  # Unix time before which no session may start.
        self.spend = TotalCost()
        self.session_count = 0

    def require_remaining(self) -> SessionLimits:
        """Return the time and money that the run has left, or raise `RunStopped`."""
        settings, seconds = self._settings, self._deadline - time.monotonic()
        dollars = self.spend.compute_remaining(settings.budget)
        if seconds <= 0:
            message = f"The limit of {settings.minutes:g} minutes is reached."
            raise RunStopped(StopReason.OUT_OF_TIME, message)
        if dollars <= sum(self._reservations) or self.is_exhausted:
            message = f"The spending limit of ${settings.budget:g} is reached."
            raise RunStopped(StopReason.OUT_OF_BUDGET, message)
        return SessionLimits(seconds, dollars)

    def reserve_session(self) -> SessionLimits:
        """Return a new session's limits. Concurrent sessions together cannot exceed the budget."""
        with self._lock:
            seconds, dollars = self.require_remaining()
            free_worker_count = max(1, self._worker_count - len(self._reservations))
            share = (dollars - sum(self._reservations)) / free_worker_count
            self._reservations.append(share)
        return SessionLimits(min(seconds, self._settings.turn_minutes * 60), share)

    def record_session(self, result: SessionResult, reserved_dollars: float) -> None:
        with self._lock:
            self._reservations.remove(reserved_dollars)
            self.session_count += 1
            self.spend = self.spend.add_session(result)
            if result.exit_reason is ExitReason.OVER_BUDGET:
                budget = self._settings.budget
                is_spent = (
                    self.spend.compute_remaining(budget) < budget * _MIN_USEFUL_BUDGET_FRACTION
                )
                self.is_exhausted |= is_spent or self._worker_count == 1 or not result.cost
            if result.exit_reason not in (ExitReason.RATE_LIMITED, ExitReason.OUTAGE):
                self._consecutive_service_errors = 0

    def schedule_retry(self, result: SessionResult) -> float:
        """Delay all sessions after a rate limit or outage, and return the time of the next.

        Workers that meet the same error share one wait, which does not count as working time. Raise
        `RunStopped` if it would exceed `wait_minutes`.
        """
        with self._lock:
            now = time.time()
            wait_start = max(now, self.resume_at)
            if wait_start == now or (result.resets_at or 0) > wait_start:
                delay = self._compute_retry_delay(result, wait_start)
                self._remaining_wait_seconds -= delay
                self._deadline += delay
                self.resume_at = wait_start + delay
            return self.resume_at

    @contextmanager
    def pause_clock(self) -> Iterator[None]:
        """Exclude the time spent in the `with` block from the run's time limit."""
        paused_at = time.monotonic()
        yield
        self._deadline += time.monotonic() - paused_at

    def _compute_retry_delay(self, result: SessionResult, wait_start: float) -> float:
        self._consecutive_service_errors += 1
        remaining_seconds = self._remaining_wait_seconds
        if result.exit_reason is ExitReason.OUTAGE and (
            self._consecutive_service_errors > _MAX_CONSECUTIVE_OUTAGES or not remaining_seconds
        ):
            raise RunStopped(StopReason.OUTAGE, "The agent's service is down or unreachable.")
        seconds_until_reset = (result.resets_at or 0) - wait_start
        if seconds_until_reset > remaining_seconds or not remaining_seconds:
            reset_text = time.strftime(" until %a %H:%M", time.localtime(result.resets_at))
            limit_text = f"past the {self._settings.wait_minutes:g} minutes allowed for waiting"
            status = f"rate-limited{reset_text}" if seconds_until_reset > 0 else "rate-limited"
            raise RunStopped(StopReason.RATE_LIMITED, f"The agent is {status}, {limit_text}.")
        if seconds_until_reset > 0:
            return min(seconds_until_reset + 1, remaining_seconds)
        return min(_BACKOFF_SECONDS[: self._consecutive_service_errors][-1], remaining_seconds)
