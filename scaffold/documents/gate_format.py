"""Format a gate as CHECKLIST field lines, and as the one-line summary in BUILD and PLAYBOOK."""

from collections.abc import Iterable, Iterator

from gates.models import GateSpec
from scaffold.core.kinds import GateKind
from scaffold.documents.gate_fields import METADATA_FIELDS, SPEC_FIELDS, format_field_lines
from scaffold.documents.models import Gate
from scaffold.markdown.inline import format_code_span

_MAX_SUMMARY_COMMANDS = 4


def format_gate_expectations(spec: GateSpec) -> Iterator[str]:
    """Yield the expectation lines of `spec`, except a non-empty `Output:`, which needs a fence."""
    return format_field_lines(spec, (field for field in SPEC_FIELDS if field.is_expectation))


def format_gate_settings(gate: Gate) -> Iterator[str]:
    """Yield the field lines of `gate` that are not expectations."""
    setting_fields = (field for field in SPEC_FIELDS if not field.is_expectation)
    yield from format_field_lines(gate.spec, setting_fields)
    yield from format_field_lines(gate, METADATA_FIELDS)


def format_gate_summary(gate: Gate) -> str:
    if gate.kind == GateKind.MANUAL:
        return f"Gate {gate.id}: a person checks it. {gate.title}"
    commands = [line.strip() for line in gate.spec.command.replace("\\\n", "").split("\n")]
    commands = [command for command in commands if command and not command.startswith("#")]
    if len(commands) > _MAX_SUMMARY_COMMANDS or gate.spec.pipe_to:
        return f"Gate {gate.id}: the script in CHECKLIST. {gate.title}"
    directory_suffix = (
        "" if gate.spec.directory == "." else f" in {format_code_span(gate.spec.directory)}"
    )
    return f"Gate {gate.id}: {', then '.join(map(format_code_span, commands))}{directory_suffix}"


def group_gates_by_phase(gates: Iterable[Gate]) -> dict[str, list[Gate]]:
    """Map each phase id to its own gates and to later gates that cover the whole phase."""
    gates_by_phase: dict[str, list[Gate]] = {}
    for gate in gates:
        covered_phases = (label[6:] for label in gate.covers if label.lower().startswith("phase "))
        for phase in dict.fromkeys((gate.phase, *covered_phases)):
            gates_by_phase.setdefault(phase, []).append(gate)
    return gates_by_phase
