"""Text output of `next`. An agent reads it, so it is kept to about 2,000 characters."""

from collections.abc import Sequence

from scaffold.core.text import format_list, truncate_text
from scaffold.documents.gate_format import format_gate_expectations, format_gate_summary
from scaffold.documents.models import Gate, StepStatus
from scaffold.render.findings import format_findings
from scaffold.render.notices import (
    format_blocked_steps,
    format_failing_gates,
    format_prerequisites,
    format_ready_phases,
    format_unrecorded_steps,
)
from scaffold.render.style import bold, dim, format_next_command, join_paragraphs
from scaffold.status.constraints import ConstraintSection
from scaffold.status.next_step import NextStep

_MAX_GATES = 3
_MAX_FINDINGS = 3


def format_next_step(result: NextStep) -> str:
    progress = f"{result.closed_step_count:,} of {result.total_step_count:,} steps closed"
    if result.is_phase_finished:
        return _format_finished_phase(result)
    return join_paragraphs(
        f"{bold(truncate_text(result.title, 100))} ({progress}; state in {result.progress_path})",
        format_findings(result.findings[:_MAX_FINDINGS]),
        format_failing_gates(result.failing_gates),
        _format_step(result),
        _format_unmet_prerequisites(result),
        _format_spec(result),
        *map(_format_constraints, result.constraints),
        _format_gates(result),
        format_blocked_steps(result.blocked_steps),
        format_unrecorded_steps(result.unticked_steps),
        _format_bullet_list("Recent decisions:", result.decisions),
        _format_bullet_list("Lessons:", result.lessons),
        _format_next_action(result),
    )


def _format_finished_phase(result: NextStep) -> str:
    ready_phases = result.readiness.ready
    hint = "unless another agent has it" if ready_phases else ""
    return join_paragraphs(
        format_findings(result.findings[:_MAX_FINDINGS]),
        f"{bold(result.pointer)}. If this is a separate branch, commit it for merging and stop.",
        format_failing_gates(result.failing_gates),
        format_ready_phases(ready_phases),
        format_blocked_steps(result.blocked_steps),
        format_next_command(
            f"scaffold next --phase {ready_phases[0]}" if ready_phases else "scaffold status", hint
        ),
    )


def _format_unmet_prerequisites(result: NextStep) -> str:
    if not result.step or not (prerequisites := result.readiness.waiting.get(result.step.phase)):
        return ""
    return f"Not ready in this checkout: this phase {format_prerequisites(prerequisites)}."


def _format_step(result: NextStep) -> str:
    if result.step is None:
        return bold(result.pointer)
    lines = [bold(result.pointer), truncate_text(result.change, 400)]
    if result.step.text and result.step.status != StepStatus.BLOCKED:
        lines.append(f"Notes: {truncate_text(result.step.text, 200)}")
    if later_labels := [
        f"{step.id} {truncate_text(step.summary, 80)}" for step in result.later_steps
    ]:
        lines.append(f"Then: {format_list(later_labels, 4)}")
    return "\n".join(filter(None, lines))


def _format_spec(result: NextStep) -> str:
    if result.step is None:
        return ""
    source = result.spec_location + ("" if result.is_spec_complete else "; read the rest there")
    heading = (
        f"Phase {result.step.phase}: {truncate_text(result.phase_title, 100)} {dim(f'({source})')}"
    )
    passages = (f"{text.lstrip('# ')}:" if text.startswith("#") else text for text in result.spec)
    return "\n".join((heading, *passages))


def _format_constraints(section: ConstraintSection) -> str:
    source = section.location + ("" if section.is_complete else "; read them all there first")
    heading = f"{truncate_text(section.title, 60)} {dim(f'({source})')}"
    return "\n".join((heading, *section.passages))


def _format_gates(result: NextStep) -> str:
    lines = [_format_gate(gate, result) for gate in result.gates[:_MAX_GATES]]
    if omitted_ids := [gate.id for gate in result.gates[_MAX_GATES:]]:
        lines.append(f"and {format_list(omitted_ids, 4)}")
    return _format_bullet_list("Proof:", lines, max_length=400)


def _format_gate(gate: Gate, result: NextStep) -> str:
    expectation_lines = [line for line in format_gate_expectations(gate.spec) if line != "Exit: 0"]
    if gate.spec.output:
        expectation_lines.append(f"Output: {gate.spec.output!r}")
    outcome = result.gate_states[gate.id].outcome
    outcome_suffix = "" if outcome in ("passed", "not run") else f" [{outcome}]"
    return (
        format_gate_summary(gate)
        + outcome_suffix
        + (f" ({'; '.join(expectation_lines)})" if expectation_lines else "")
    )


def _format_bullet_list(heading: str, items: Sequence[str], max_length: int = 200) -> str:
    bullets = (f"- {truncate_text(item.removeprefix('- '), max_length)}" for item in items)
    return "\n".join((heading, *bullets)) if items else ""


def get_unblock_action(step_id: str, reason: str) -> tuple[str, str]:
    """Return the command that clears a block with this `reason`, and when to run it."""
    if reason.startswith("gate "):
        return 'scaffold approve --reason "WHY"', (
            f"a person corrects the gate in CHECKLIST first; if the gate is right,"
            f" `scaffold reopen {step_id}`"
        )
    return f"scaffold reopen {step_id}", "once a person has cleared the block"


def _format_next_action(result: NextStep) -> str:
    step = result.step
    if step is None:
        return format_next_command("scaffold verify")
    if step.status == StepStatus.BLOCKED:
        return format_next_command(*get_unblock_action(step.id, step.reason))
    block_hint = 'if stuck, `scaffold block --reason "WHY"`; never edit a gate'
    if step.status != StepStatus.WRITTEN:
        condition = "when it is written" + (", or now if it is not needed" if step.optional else "")
        return format_next_command(f"scaffold done {step.id}", f"{condition}; {block_hint}")
    unsigned_gates = [
        gate for gate in result.gates if result.gate_states[gate.id].outcome == "awaiting sign-off"
    ]
    if len(unsigned_gates) == len(result.gates):
        return format_next_command(
            f"scaffold signoff {unsigned_gates[0].id}", "for a person; stop and ask"
        )
    return format_next_command("scaffold done", f"to run the gates; {block_hint}")
