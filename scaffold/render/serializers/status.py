"""Serializers for `status`, `next` and `prompt`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scaffold.render.serializers.common import (
    serialize_finding,
    serialize_gate,
    serialize_gate_state,
    serialize_step,
)

if TYPE_CHECKING:
    from scaffold.status.constraints import ConstraintSection
    from scaffold.status.next_step import NextStep
    from scaffold.status.phase_readiness import PhaseReadiness
    from scaffold.status.prompts import PlaybookPrompt
    from scaffold.status.summary import PhaseState, StatusSummary


def serialize_status(result: StatusSummary) -> dict[str, object]:
    return {
        "name": result.name,
        "title": result.title,
        "pointer": result.pointer,
        "current": serialize_step(result.current_step) if result.current_step else None,
        "counts": result.counts,
        "phases": list(map(_serialize_phase_status, result.phases)),
        "steps": result.steps,
        "gates": {gate_id: serialize_gate_state(state) for gate_id, state in result.gates.items()},
        "blocked": list(map(serialize_step, result.blocked_steps)),
        "unticked": list(map(serialize_step, result.unticked_steps)),
        "problems": list(map(serialize_finding, result.findings)),
        "failing_gates": [gate.id for gate in result.failing_gates],
        "sealed": result.is_sealed,
        **_serialize_readiness(result.readiness),
    }


def serialize_next_step(result: NextStep) -> dict[str, object]:
    return {
        "name": result.name,
        "title": result.title,
        "pointer": result.pointer,
        "closed_steps": result.closed_step_count,
        "total_steps": result.total_step_count,
        "step": serialize_step(result.step) if result.step else None,
        "change": result.change,
        "phase_title": result.phase_title,
        "later_steps": list(map(serialize_step, result.later_steps)),
        "spec": result.spec,
        "spec_place": result.spec_location,
        "spec_is_whole": result.is_spec_complete,
        "gates": list(map(serialize_gate, result.gates)),
        "gate_states": {
            gate_id: serialize_gate_state(state) for gate_id, state in result.gate_states.items()
        },
        "blocked": list(map(serialize_step, result.blocked_steps)),
        "decisions": result.decisions,
        "constraints": list(map(_serialize_constraint_section, result.constraints)),
        "failing_gates": [gate.id for gate in result.failing_gates],
        "lessons": result.lessons,
        "unticked": list(map(serialize_step, result.unticked_steps)),
        "problems": list(map(serialize_finding, result.findings)),
        "progress_path": result.progress_path,
        "phase_finished": result.is_phase_finished,
        **_serialize_readiness(result.readiness),
    }


def serialize_prompt(result: PlaybookPrompt) -> dict[str, object]:
    return {"title": result.title, "text": result.text}


def _serialize_readiness(readiness: PhaseReadiness) -> dict[str, object]:
    return {
        "ready_phases": readiness.ready,
        "waiting_phases": [
            {"id": phase, "waits_for": list(others)} for phase, others in readiness.waiting.items()
        ],
        "selected_phase": readiness.selected,
    }


def _serialize_phase_status(phase: PhaseState) -> dict[str, object]:
    return {"id": phase.id, "title": phase.title, "counts": phase.counts}


def _serialize_constraint_section(section: ConstraintSection) -> dict[str, object]:
    return {
        "title": section.title,
        "location": section.location,
        "passages": section.passages,
        "is_complete": section.is_complete,
    }
