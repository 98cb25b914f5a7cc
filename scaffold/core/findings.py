"""The findings that audit and verify rules report."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, NewType

# Declare each id as a constant beside its rule. A test compares them with docs/rules/.
RuleId = NewType("RuleId", str)
Severity = Literal["error", "warning"]


class Finding(NamedTuple):
    """A rule violation: an error if certain, a warning if inferred. `path` is the file to fix."""

    rule: RuleId
    severity: Severity
    message: str
    path: str
    line: int | None
    fix: str


def make_error(
    rule: RuleId, message: str, path: str, line: int | None = None, *, fix: str
) -> Finding:
    return Finding(rule, "error", message, path, line, fix)


def make_warning(
    rule: RuleId, message: str, path: str, line: int | None = None, *, fix: str
) -> Finding:
    return Finding(rule, "warning", message, path, line, fix)


def has_errors(findings: Iterable[Finding]) -> bool:
    return any(finding.severity == "error" for finding in findings)


def sort_findings(findings: Iterable[Finding]) -> list[Finding]:
    """Return `findings` without duplicates, errors first, then by path and line."""
    return sorted(
        dict.fromkeys(findings),
        key=lambda finding: (finding.severity, finding.path, finding.line or 0),
    )
