"""The agent adapter protocol, and the request and result of an agent session."""

import re
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from scaffold.agents.host import SessionHost


class SessionRequest(NamedTuple):
    """The input of one new session. With `schema`, the session is read-only and replies in JSON."""

    prompt: str
    timeout_seconds: float
    idle_timeout_seconds: float
    budget: float
    allowed_commands: Sequence[str] = ()  # Allowed only with these exact arguments.
    allowed_prefixes: Sequence[str] = ()  # Allowed with any further arguments.
    schema: Mapping[str, Any] | None = None

    @property
    def is_read_only(self) -> bool:
        return self.schema is not None


class ExitReason(StrEnum):
    FINISHED = "finished"
    FAILED = "failed"
    TIMED_OUT = "timed out"
    IDLE_TIMEOUT = "went silent"
    OVER_BUDGET = "reached the spending limit"
    RATE_LIMITED = "was rate-limited"
    OUTAGE = "could not reach its service"
    LOGGED_OUT = "was refused by its service"
    NOT_STARTED = "could not start"


class SessionResult(NamedTuple):
    exit_reason: ExitReason
    message: str = ""  # The final message, structured reply or error text.
    cost: float | None = None
    denied_actions: tuple[str, ...] = ()  # Tool calls for which permission was denied.
    resets_at: float | None = None  # Unix time at which the rate limit resets, if known.


class AgentAdapter(Protocol):
    """Runs the sessions of one agent program."""

    name: str
    reports_cost: bool
    has_command_allowlist: bool  # Whether it enforces the commands of a request.
    api_key_env_var: str  # If set, this key is billed instead of a subscription.
    permissions: str  # Human-readable description of what it may do in a run.

    def run_session(self, request: SessionRequest, host: "SessionHost") -> SessionResult:
        """Run one session, and terminate every process that it started. Must be thread-safe."""


_HTTP_STATUS_PATTERN = r"(?i)\b(?:status:?|HTTP|error:?) ([45]\d\d)\b"
_ERROR_MESSAGE_PATTERNS = {
    ExitReason.LOGGED_OUT: (
        r"quota exceeded|billing|credit balance|\b(log|sign)(ged|ed)? ?in\b|api.?key|unauthorized"
        r"|authenticat|authorization|missing environment variable"
    ),
    ExitReason.RATE_LIMITED: r"(rate|usage).?limit|too many requests|resource.exhausted",
    ExitReason.OUTAGE: (
        r"high demand|overloaded|at capacity|disconnected|error sending request|fetch failed"
        r"|(unable to|cannot) connect|connection (error|refused)|service unavailable"
    ),
}


def classify_http_status(http_status: int) -> ExitReason:
    """Return the exit reason for an HTTP error status from the model's API."""
    if http_status == 429:
        return ExitReason.RATE_LIMITED
    if http_status in (401, 402, 403):
        return ExitReason.LOGGED_OUT
    return ExitReason.OUTAGE if http_status >= 500 or http_status == 408 else ExitReason.FAILED


def classify_error_message(message: str) -> ExitReason:
    """Return the exit reason for the error `message` of a program that reports no error code."""
    status_match = re.search(_HTTP_STATUS_PATTERN, message)
    reasons = [classify_http_status(int(status_match[1]))] if status_match else []
    reasons += (
        reason
        for reason, pattern in _ERROR_MESSAGE_PATTERNS.items()
        if re.search(pattern, message, re.IGNORECASE)
    )
    return next(
        (reason for reason in reasons if reason is not ExitReason.FAILED), ExitReason.FAILED
    )
