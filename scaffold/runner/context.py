"""The state that every worker of one run shares."""

import threading
from dataclasses import dataclass, field

from scaffold.core.findings import Finding
from scaffold.runner.budget import RunBudget
from scaffold.runner.evaluation import GateFailureFormatter
from scaffold.runner.fallback import AgentPool
from scaffold.runner.lock import RunLock
from scaffold.runner.models import (
    PhaseResult,
    RunObserver,
    RunRequest,
    RunStopped,
    StopReason,
    UnmergedPhase,
)


@dataclass
class RunContext:
    agents: AgentPool
    request: RunRequest
    lock: RunLock
    observer: RunObserver
    format_gate_failures: GateFailureFormatter
    budget: RunBudget
    cancel: threading.Event = field(default_factory=threading.Event)  # Stops agents and gates.
    phase_results: list[PhaseResult] = field(default_factory=list)
    commit_hashes: list[str] = field(default_factory=list)
    unmerged_phases: list[UnmergedPhase] = field(default_factory=list)
    reported_findings: set[Finding] = field(default_factory=set)  # Without line numbers.

    def stop_if_cancelled(self) -> None:
        if self.cancel.is_set():
            raise RunStopped(StopReason.INTERRUPTED, "The run was interrupted.")
