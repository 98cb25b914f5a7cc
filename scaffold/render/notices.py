"""Notices about steps, shared by `status` and `next`."""

from collections.abc import Mapping, Sequence

from scaffold.core.text import format_list, truncate_text
from scaffold.documents.models import Gate, Step
from scaffold.render.style import red, yellow

_MAX_STEPS = 5


def format_blocked_steps(steps: Sequence[Step]) -> str:
    lines = [f"- {step.id} {step.summary}: {truncate_text(step.reason, 200)}" for step in steps]
    overflow_lines = [f"- and {len(steps) - _MAX_STEPS} more"] if len(steps) > _MAX_STEPS else []
    return "\n".join((red("Blocked:"), *lines[:_MAX_STEPS], *overflow_lines)) if steps else ""


def format_failing_gates(gates: Sequence[Gate]) -> str:
    if not gates:
        return ""
    gate_list = format_list([f"{gate.id} ({truncate_text(gate.title, 60)})" for gate in gates], 3)
    return f"{red('Failing:')} gate {gate_list}. `scaffold gate {gates[0].id}` shows why."


def format_prerequisites(prerequisites: Mapping[str, str]) -> str:
    """Format the phases that a phase waits for, each with its reason if it has one."""
    labels = [f"{phase} ({reason})" if reason else phase for phase, reason in prerequisites.items()]
    return f"waits for phase {format_list(labels, _MAX_STEPS)}"


def format_ready_phases(phases: Sequence[str]) -> str:
    return f"Ready: phase {format_list(phases, 12)}." if phases else ""


def format_unrecorded_steps(steps: Sequence[Step]) -> str:
    if not steps:
        return ""
    step_list = format_list([f"{step.id} ({step.path})" for step in steps], _MAX_STEPS)
    command = " ".join(("scaffold done", *(step.id for step in steps[:_MAX_STEPS])))
    return f"{yellow('Worked on but not recorded:')} {step_list}. If finished, run `{command}`."
