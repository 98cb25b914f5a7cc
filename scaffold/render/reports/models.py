"""The `Report` that every report format renders, and redaction of results."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from enum import Enum
from functools import cache
from typing import Any, NamedTuple, TypeVar, cast

from scaffold.core.findings import Finding, RuleId
from scaffold.core.kinds import GateKind
from scaffold.core.secrets import redact_secrets
from scaffold.core.text import truncate_text
from scaffold.progress.gate_runner import GateRun
from scaffold.render.gates import format_gate_failure
from scaffold.render.style import finalize_text
from scaffold.verify.result import CheckSummary

ValueT = TypeVar("ValueT")
CHECK_STATE_SYMBOLS = {"passed": "✓", "warned": "!", "failed": "✗", "not checked": "-"}


class Report(NamedTuple):
    """The result of `verify` or `audit`, independent of the output format."""

    command: str
    ok: bool
    headline: str
    checks: Sequence[CheckSummary] = ()
    findings: Sequence[Finding] = ()
    runs: Sequence[GateRun] = ()
    sections: Mapping[str, Sequence[str]] = {}  # Lines of text, by heading.
    gate_failure_rules: Sequence[RuleId] = ()  # Rules whose findings refer to one of `runs`.

    def find_gate_run(self, finding: Finding) -> GateRun | None:
        """Return the run of the gate command that `finding` reports, if any."""
        if finding.rule not in self.gate_failure_rules:
            return None
        command_runs = (run for run in self.runs if run.gate.kind != GateKind.MANUAL)
        return next((run for run in command_runs if run.gate.line == finding.line), None)

    def format_failure_details(self, finding: Finding) -> str:
        """Return the mismatches, output excerpt and log path for `finding`, without color."""
        run = self.find_gate_run(finding)
        return truncate_text(finalize_text(format_gate_failure(run)), 6_000) if run else ""


def redact_result(result: ValueT) -> ValueT:
    """Return a copy of `result` with secrets redacted from every string."""
    return cast(ValueT, _map_strings(result, cache(redact_secrets)))


def sanitize_result(result: ValueT) -> ValueT:
    """Return a copy of `result` with control characters escaped and secrets redacted.

    Call this before format-specific escaping, which must be the last transformation.
    """
    return cast(
        ValueT, _map_strings(result, cache(lambda text: redact_secrets(finalize_text(text))))
    )


def _map_strings(value: Any, transform: Callable[[str], str]) -> Any:
    """Apply `transform` recursively to each string in `value`, except enum members."""
    if isinstance(value, str):
        return value if isinstance(value, Enum) else transform(value)
    if is_dataclass(value) and not isinstance(value, type):
        field_values = {
            field.name: _map_strings(getattr(value, field.name), transform)
            for field in fields(value)
        }
        return replace(value, **field_values)
    if isinstance(value, dict):
        return {key: _map_strings(item, transform) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [_map_strings(item, transform) for item in value]
        return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
    return value
