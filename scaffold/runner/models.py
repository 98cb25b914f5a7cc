"""The request, observer, stop reasons and result of `scaffold run`."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from scaffold.agents.base import SessionResult
from scaffold.agents.settings import RunSettings, TotalCost
from scaffold.core.findings import Finding
from scaffold.progress.gate_runner import GateRun
from scaffold.verify.result import Verdict


class RunRequest(NamedTuple):
    settings: RunSettings = RunSettings()
    phase: str | None = None
    until: str | None = None
    step: bool = False
    commit: bool = False
    allow: Sequence[str] = ()  # Additional commands that the agent may run with any arguments.
    jobs: int = 1  # The number of agent sessions at a time.
    setup_command: str = ""  # Runs in each new worktree of a parallel run.

    @property
    def is_parallel(self) -> bool:
        return self.jobs > 1


class StopReason(StrEnum):
    VERIFIED = "verified"
    REACHED = "reached"  # The requested phases are complete, and others remain.
    NOT_VERIFIED = "not-verified"
    REGRESSED = "regressed"
    OUT_OF_ATTEMPTS = "out-of-attempts"
    OUT_OF_TIME = "out-of-time"
    OUT_OF_BUDGET = "out-of-budget"
    NO_PROGRESS = "no-progress"
    BLOCKED = "blocked"
    MANUAL_GATE = "manual-gate"
    BROKEN_GATE = "broken-gate"
    SEAL_BROKEN = "seal-broken"
    RATE_LIMITED = "rate-limited"
    OUTAGE = "outage"
    LOGGED_OUT = "logged-out"
    AGENT_NOT_STARTED = "agent-not-started"
    COMMIT_FAILED = "commit-failed"
    SETUP_FAILED = "setup-failed"
    PAUSED = "paused"
    INTERRUPTED = "interrupted"


class RunStopped(Exception):
    """Raised to end a run.

    `subject` is the id of the step or gate that needs the user's attention.
    """

    def __init__(
        self, reason: StopReason, message: str, details: str = "", subject: str = ""
    ) -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message
        self.details = details
        self.subject = subject
        self.last_session: SessionResult | None = None


class RunPreview(NamedTuple):
    """The phases, permissions and limits of a run, shown before it starts."""

    title: str
    phases: list[str]
    agent: str
    permissions: str
    commands: list[str]
    settings: RunSettings
    reports_cost: bool
    warnings: list[str]
    jobs: int
    fallbacks: dict[str, str]  # The permissions of each fallback agent, keyed by name.


class PhaseResult(NamedTuple):
    phase: str
    title: str
    proven: bool  # False if its steps await a later gate.
    attempts: int


class UnmergedPhase(NamedTuple):
    """A phase of a parallel run whose work is kept in its worktree for the next run."""

    phase: str
    reason: str
    directory: str


class RunResult(NamedTuple):
    ok: bool
    status: StopReason
    message: str
    details: str
    subject: str
    phases: list[PhaseResult]
    commits: list[str]
    last_turn: SessionResult | None  # The last session of the phase in which the run stopped.
    findings: list[Finding]
    verdict: Verdict | None
    sessions: int
    spend: TotalCost
    seconds: float
    unmerged: list[UnmergedPhase]


class RunObserver:
    """Receives progress events during a run. The default methods do nothing.

    `phase` is given only in a parallel run, whose workers call these methods from their threads.
    """

    def on_start(self, preview: RunPreview) -> None:
        pass

    def on_message(self, message: str, phase: str = "") -> None:
        """Receive a message about an action or decision of the runner."""

    def on_activity(self, activity: str, phase: str = "") -> None:
        """Receive a one-line description of the agent's current action."""

    def on_gate_finished(self, run: GateRun, phase: str = "") -> None:
        pass

    def on_phase_stopped(self, phase: str, stop: RunStopped) -> None:
        """Receive a phase that needs a person, while the run continues with other phases."""

    def confirm_next_phase(self, phase: str) -> bool:
        """Return whether to start `phase`. Called between phases if `RunRequest.step` is set."""
        return True
