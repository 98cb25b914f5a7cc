"""The canonical form of a step or gate, as JSON data. Equal forms have the same meaning."""

from operator import attrgetter
from typing import Any

from gates.models import GateSpec
from scaffold.core.kinds import GateKind
from scaffold.documents.gate_fields import (
    METADATA_FIELDS,
    serialize_gate_metadata,
    serialize_gate_spec,
)
from scaffold.documents.models import Gate, Step

CanonicalFields = dict[str, Any]
_EMPTY_GATE = Gate("", "", "", GateSpec(""))
_DEFAULT_GATE_FIELDS = serialize_gate_spec(_EMPTY_GATE.spec) | serialize_gate_metadata(_EMPTY_GATE)
_get_metadata_values = attrgetter(*(field.attribute for field in METADATA_FIELDS))


def canonicalize_step(step: Step) -> CanonicalFields:
    fields: CanonicalFields = {"phase": step.phase, "action": step.action}
    if step.optional:
        fields["optional"] = True
    if not step.path:
        return fields | {"task": _normalize_prose(step.task)}
    return (
        fields
        | {"path": step.planned_path or step.path}
        | ({"from": step.source} if step.source else {})
    )


def canonicalize_gate(gate: Gate) -> CanonicalFields:
    fields: CanonicalFields = {"phase": gate.phase}
    values = gate.spec + _get_metadata_values(gate)
    for (key, default), value in zip(_DEFAULT_GATE_FIELDS.items(), values, strict=True):
        if value != default:
            fields[key] = _normalize_value(value)
    if gate.kind == GateKind.MANUAL:
        fields["claim"] = _normalize_prose(f"{gate.title} {gate.description}")
    return fields


def _normalize_value(value: object) -> object:
    """Convert `value` to its JSON form, without the trailing spaces that an editor may trim."""
    if isinstance(value, tuple):
        return [list(item) if isinstance(item, tuple) else item for item in value]
    return "\n".join(map(str.rstrip, value.split("\n"))) if isinstance(value, str) else value


def _normalize_prose(prose: str) -> str:
    """Remove the punctuation and spacing that a formatter may change."""
    return " ".join(
        "".join(character if character.isalnum() else " " for character in prose).split()
    )
