"""Serializers for `verify` and `close`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scaffold.render.serializers.common import serialize_finding, serialize_gate_run

if TYPE_CHECKING:
    from scaffold.progress.seal.model import Amendment
    from scaffold.verify.close import CloseResult
    from scaffold.verify.mutation.models import MutationResult
    from scaffold.verify.result import CheckSummary, Verdict


def serialize_verdict(result: Verdict) -> dict[str, object]:
    return {
        "ok": result.ok,
        "verdict": result.verdict,
        "name": result.name,
        "title": result.title,
        "checks": list(map(_serialize_check_summary, result.checks)),
        "findings": list(map(serialize_finding, result.findings)),
        "missing": result.missing_requirements,
        "amendments": list(map(_serialize_amendment, result.amendments)),
        "runs": list(map(serialize_gate_run, result.runs)),
        "expired": result.expired_gate_ids,
        "notes": result.notes,
        "not_checked": result.not_checked,
        "undone": list(map(_serialize_mutation_result, result.mutation_results)),
    }


def serialize_close_result(result: CloseResult) -> dict[str, object]:
    return {
        "ok": result.ok,
        "name": result.name,
        "verdict": serialize_verdict(result.verdict) if result.verdict else None,
    }


def _serialize_check_summary(check: CheckSummary) -> dict[str, object]:
    return {"name": check.name, "state": check.state, "summary": check.summary}


def _serialize_amendment(amendment: Amendment) -> dict[str, object]:
    return {
        "at": amendment.timestamp,
        "reason": amendment.reason,
        "changes": amendment.changes,
        "after_work": amendment.after_work,
        "unattended": amendment.unattended,
        "only_adds": amendment.is_additive,
    }


def _serialize_mutation_result(result: MutationResult) -> dict[str, object]:
    return {
        "path": result.path,
        "outcome": result.outcome,
        "gates": result.gate_ids,
        "reason": result.reason,
        "function": result.function,
        "line": result.line,
    }
