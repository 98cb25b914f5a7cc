"""Serializers for findings, steps and gates, which many results contain."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gates.models import GateResult, Mismatch
    from scaffold.core.findings import Finding
    from scaffold.documents.models import Gate, Step
    from scaffold.progress.gate_runner import GateRun
    from scaffold.status.checkout_state import GateState


def serialize_finding(finding: Finding) -> dict[str, object]:
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "message": finding.message,
        "path": finding.path,
        "line": finding.line,
        "fix": finding.fix,
    }


def serialize_step(step: Step) -> dict[str, object]:
    return {
        "id": step.id,
        "phase": step.phase,
        "action": step.action,
        "path": step.path,
        "source": step.source,
        "text": step.text,
        "status": step.status,
        "line": step.line,
        "task": step.task,
        "optional": step.optional,
        "planned_path": step.planned_path,
    }


def serialize_gate(gate: Gate) -> dict[str, object]:
    from scaffold.documents.gate_fields import serialize_gate_metadata, serialize_gate_spec

    return {
        "id": gate.id,
        "phase": gate.phase,
        "title": gate.title,
        "check": serialize_gate_spec(gate.spec),
        **serialize_gate_metadata(gate),
        "description": gate.description,
        "line": gate.line,
        "unreadable": gate.parse_errors,
    }


def serialize_gate_state(state: GateState) -> dict[str, object]:
    return {"id": state.id, "outcome": state.outcome, "stale": state.stale, "at": state.timestamp}


def serialize_gate_run(run: GateRun) -> dict[str, object]:
    return {
        "gate": serialize_gate(run.gate),
        "result": _serialize_gate_result(run.result),
        "flaky": run.flaky,
    }


def _serialize_gate_result(result: GateResult) -> dict[str, object]:
    return {
        "outcome": result.outcome,
        "seconds": result.seconds,
        "exit": result.exit,
        "mismatches": list(map(_serialize_mismatch, result.mismatches)),
        "hint": result.hint,
        "excerpt": result.excerpt,
        "log": result.log,
        "tests": result.test_count,
    }


def _serialize_mismatch(mismatch: Mismatch) -> dict[str, object]:
    return {"expected": mismatch.expected, "actual": mismatch.actual}
