"""Serializers for `plan`, `amend` and `audit`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scaffold.render.serializers.common import serialize_finding, serialize_gate_run

if TYPE_CHECKING:
    from scaffold.audit.auditor import AuditResult
    from scaffold.audit.preflight import PreflightResult
    from scaffold.plan.models import Unplaced
    from scaffold.planning.amend.revision import AmendResult
    from scaffold.planning.create import PlanResult


def serialize_plan_result(result: PlanResult) -> dict[str, object]:
    return {
        "ok": result.ok,
        "name": result.name,
        "title": result.title,
        "source": result.source,
        "files": result.files,
        "written": result.written,
        "phases": result.phase_count,
        "steps": result.step_count,
        "gates": result.gate_count,
        "findings": list(map(serialize_finding, result.findings)),
        "unplaced": list(map(_serialize_unplaced_text, result.unplaced)),
        "gaps": result.gaps,
        "prompt": result.prompt,
        "has_git": result.has_git,
        "input_tokens": result.input_tokens,
        "output_tokens": result.output_tokens,
    }


def serialize_amend_result(result: AmendResult) -> dict[str, object]:
    return {
        "ok": result.ok,
        "written": result.written,
        "changes": result.changes,
        "reopened": result.reopened,
        "diff": result.diff,
        "unplaced": list(map(_serialize_unplaced_text, result.unplaced)),
        "gaps": result.gaps,
        "findings": list(map(serialize_finding, result.findings)),
        "needs_a_person": result.needs_confirmation,
        "pointer": result.pointer,
    }


def serialize_audit(result: AuditResult) -> dict[str, object]:
    return {
        "ok": result.ok,
        "findings": list(map(serialize_finding, result.findings)),
        "name": result.name,
        "sealed": result.is_sealed,
        "repairs": result.repair_diff,
        "merge_resolutions": result.merge_resolutions,
        "critical_path": result.critical_path,
        "accepted": result.accepted_changes,
        "backup": result.backup_directory,
    }


def serialize_preflight(result: PreflightResult) -> dict[str, object]:
    return {
        "ok": result.ok,
        "findings": list(map(serialize_finding, result.findings)),
        "audit": serialize_audit(result.audit),
        "runs": list(map(serialize_gate_run, result.runs)),
        "work_begun": result.work_begun,
        "recorded": result.baseline_path,
    }


def _serialize_unplaced_text(unplaced: Unplaced) -> dict[str, object]:
    return {"text": unplaced.text, "reason": unplaced.reason, "line": unplaced.line}
