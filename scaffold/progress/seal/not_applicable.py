"""Statements, each with a reason, that a build has no end-to-end check or typecheck to run.

A plan or scaffold.toml makes the statement. It counts only once it is in the seal, so one that is
added after planning needs approval.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from scaffold.core.kinds import GateKind
from scaffold.progress.seal.model import Seal
from scaffold.storage.config import SettingsTable, load_settings

REQUIRED_GATE_LABELS: dict[str, str] = {
    GateKind.END_TO_END: "end-to-end",
    GateKind.TYPECHECK: "typecheck",
}


class NotApplicableSettings(NamedTuple):
    e2e_reason: str = ""
    typecheck_reason: str = ""

    def merge_table(self, table: SettingsTable) -> "NotApplicableSettings":
        """Return a copy with the values of the `[not_applicable]` table applied."""
        return NotApplicableSettings(
            e2e_reason=table.get("e2e", self.e2e_reason),
            typecheck_reason=table.get("typecheck", self.typecheck_reason),
        )


def load_configured_reasons(root: Path) -> dict[str, str]:
    """Return the reasons in scaffold.toml, by gate kind."""
    settings = load_settings(root, "not_applicable", NotApplicableSettings())
    reasons = {
        GateKind.END_TO_END.value: settings.e2e_reason,
        GateKind.TYPECHECK.value: settings.typecheck_reason,
    }
    return {kind: reason.strip() for kind, reason in reasons.items() if reason.strip()}


def get_sealed_reasons(seal: Seal | None) -> dict[str, str]:
    return dict(seal.plan.get("not_applicable", {})) if seal else {}


def add_reasons_to_seal(seal: Seal, reasons: Mapping[str, str]) -> Seal:
    if not reasons:
        return seal
    merged_reasons = {**reasons, **get_sealed_reasons(seal)}
    return seal._replace(plan=seal.plan | {"not_applicable": merged_reasons})


def format_statement(kind: str, reason: str) -> str:
    return f"No {REQUIRED_GATE_LABELS[kind]} gate applies: {reason.rstrip('.')}"


def describe_new_statements(old_seal: Seal, new_seal: Seal) -> list[str]:
    old_reasons, new_reasons = get_sealed_reasons(old_seal), get_sealed_reasons(new_seal)
    return [
        format_statement(kind, new_reasons[kind])
        for kind in REQUIRED_GATE_LABELS
        if kind in new_reasons and kind not in old_reasons
    ]
