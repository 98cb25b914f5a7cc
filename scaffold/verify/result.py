"""The result types of `verify`."""

from dataclasses import dataclass, field
from typing import Literal

from scaffold.core.findings import Finding, RuleId
from scaffold.progress.gate_runner import GateRun
from scaffold.progress.seal.model import Amendment
from scaffold.verify.mutation.models import MutationResult

GATE_NOT_PASSED = RuleId("gate-not-passed")

CheckState = Literal["passed", "warned", "failed", "not checked"]

_LABEL_BY_CHECK_NAME = {
    "Rows": "Steps",
    "Left behind": "Dead code",
    "Checks": "Test strength",
    "Substance": "Implementation",
    "Undoing": "Mutation tests",
}


@dataclass(frozen=True)
class CheckSummary:
    """The outcome of one group of checks; one line of the report."""

    name: str  # The stable identifier in JSON and JUnit output.
    state: CheckState
    summary: str

    @property
    def label(self) -> str:
        """The name that text output shows."""
        return _LABEL_BY_CHECK_NAME.get(self.name, self.name)


@dataclass(frozen=True)
class Verdict:
    ok: bool
    verdict: Literal["verified", "verified in part", "not verified"]
    name: str
    title: str
    checks: list[CheckSummary]
    findings: list[Finding]
    missing_requirements: list[str]  # Why the build is only verified in part.
    amendments: list[Amendment]  # Amendments made after work began.
    runs: list[GateRun]
    expired_gate_ids: list[str]
    notes: list[str] = field(default_factory=list)  # Unusual assumptions behind the verdict.
    not_checked: list[str] = field(default_factory=list)
    # One per changed function or file, if `deep`.
    mutation_results: list[MutationResult] = field(default_factory=list)
