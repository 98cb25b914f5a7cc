"""Select among the agents that the user named, skipping those that are rate-limited."""

import threading
import time
from collections.abc import Sequence
from typing import NamedTuple

from scaffold.agents.base import AgentAdapter

_UNKNOWN_RESET_SECONDS = 900  # How long an agent is skipped if it reports no reset time.


class _RateLimit(NamedTuple):
    resets_at: float | None  # The Unix time that the agent reported.
    skip_until: float


class AgentPool:
    """The agents of one run, in order of preference. Shared by all workers."""

    def __init__(self, adapters: Sequence[AgentAdapter]) -> None:
        self.adapters = adapters
        self._lock = threading.Lock()
        self._rate_limits: dict[str, _RateLimit] = {}  # Keyed by agent name.

    def select_agent(self) -> tuple[AgentAdapter, bool]:
        """Return the first available agent and True, or else the next one to retry and False.

        An agent without a reset time is retried before one whose limit is known to continue.
        """
        with self._lock:
            now = time.time()
            for adapter in self.adapters:
                rate_limit = self._rate_limits.get(adapter.name)
                if not rate_limit or rate_limit.skip_until <= now:
                    return adapter, True
            return min(self.adapters, key=self._get_retry_order), False

    def record_rate_limit(self, adapter: AgentAdapter, resets_at: float | None) -> None:
        now = time.time()
        resets_at = resets_at if resets_at and resets_at > now else None
        with self._lock:
            skip_until = resets_at or now + _UNKNOWN_RESET_SECONDS
            self._rate_limits[adapter.name] = _RateLimit(resets_at, skip_until)

    def get_reset_time(self, adapter: AgentAdapter) -> float | None:
        return self._rate_limits[adapter.name].resets_at

    def _get_retry_order(self, adapter: AgentAdapter) -> tuple[bool, float]:
        rate_limit = self._rate_limits[adapter.name]
        return rate_limit.resets_at is not None, rate_limit.skip_until
