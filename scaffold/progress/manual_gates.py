"""The `signoff` operation: record a person's confirmation of a manual gate."""

from scaffold.core.errors import ScaffoldError
from scaffold.core.kinds import GateKind
from scaffold.core.secrets import redact_secrets
from scaffold.documents.build import Build
from scaffold.documents.models import Gate
from scaffold.progress.complete import CompletionResult, complete_steps
from scaffold.progress.gate_runner import GateObserver, run_gates
from scaffold.progress.resume_point import (
    find_current_step,
    format_resume_pointer,
    is_awaiting_gates,
)
from scaffold.progress.signoffs import record_signoff


def require_manual_gate(build: Build, gate_id: str) -> Gate:
    gate = build.get_gate(gate_id)
    if gate.kind != GateKind.MANUAL:
        fix = f"Run it with `scaffold gate {gate.id}`."
        raise ScaffoldError(f"Gate {gate.id} is not a manual gate.", fix=fix)
    return gate


def sign_off_gate(
    build: Build, gate: Gate, note: str = "", observer: GateObserver | None = None
) -> CompletionResult:
    """Record the sign-off and complete the steps that waited for `gate`.

    Call this only after a person has confirmed.
    """
    record_signoff(build, gate, redact_secrets(note))
    covered_steps = build.steps_by_gate_id.get(gate.id, ())
    if pending_ids := [step.id for step in covered_steps if is_awaiting_gates(build, step)]:
        return complete_steps(build, pending_ids, observer=observer)
    runs = run_gates(build, [gate], observer=observer)
    pointer, finished = format_resume_pointer(build), find_current_step(build) is None
    return CompletionResult(runs[0].passed, [], [], [], runs, [], pointer, finished)
