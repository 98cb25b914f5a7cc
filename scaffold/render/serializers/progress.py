"""Serializers for the commands that run gates or update steps."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scaffold.render.serializers.common import (
    serialize_finding,
    serialize_gate,
    serialize_gate_run,
    serialize_step,
)

if TYPE_CHECKING:
    from scaffold.progress.complete import CompletionResult, RejectedStep
    from scaffold.progress.edit_steps import StepEditResult
    from scaffold.progress.gate_runner import GateReport
    from scaffold.progress.seal.approval import ApprovalResult
    from scaffold.progress.seal.diff import SealViolation


def serialize_completion(result: CompletionResult) -> dict[str, object]:
    return {
        "ok": result.ok,
        "proven": list(map(serialize_step, result.proven)),
        "written": list(map(serialize_step, result.written)),
        "skipped": list(map(serialize_step, result.skipped)),
        "refused": list(map(_serialize_rejected_step, result.rejected)),
        "runs": list(map(serialize_gate_run, result.runs)),
        "departures": list(map(_serialize_seal_violation, result.violations)),
        "pointer": result.pointer,
        "finished": result.finished,
        "findings": list(map(serialize_finding, result.findings)),
    }


def serialize_gate_report(result: GateReport) -> dict[str, object]:
    return {
        "ok": result.ok,
        "runs": list(map(serialize_gate_run, result.runs)),
        "expired": list(map(serialize_gate, result.expired)),
    }


def serialize_step_edit(result: StepEditResult) -> dict[str, object]:
    return {
        "did": result.operation,
        "rows": list(map(serialize_step, result.steps)),
        "pointer": result.pointer,
    }


def serialize_approval(result: ApprovalResult) -> dict[str, object]:
    return {"changes": result.changes, "needs_a_person": result.needs_confirmation}


def _serialize_rejected_step(rejection: RejectedStep) -> dict[str, object]:
    return {"step": rejection.step_id, "reason": rejection.reason, "fix": rejection.fix}


def _serialize_seal_violation(violation: SealViolation) -> dict[str, object]:
    return {
        "subject": violation.subject,
        "id": violation.id,
        "change": violation.change,
        "before": violation.before,
        "after": violation.after,
        "path": violation.path,
        "line": violation.line,
        "reason": violation.reason,
    }
