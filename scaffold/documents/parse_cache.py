"""Cache parsed documents by their text. Parsing is twenty times slower than reading the cache."""

from collections.abc import Iterable
from itertools import repeat
from pathlib import Path
from typing import Any

from gates.models import GateSpec
from scaffold.documents.models import Document, Gate, ResumeMarker, Section, Step
from scaffold.storage.cache import read_cache, write_cache
from scaffold.storage.schema import matches_schema

_SPEC_COLUMN = 3  # The index of the one field of `Gate` that is itself a NamedTuple.
_DOCUMENT_SCHEMA = (str, str, str, str, list, list, list, list, tuple, tuple)


def load_cached_document(root: Path, kind: str, path: str) -> Document | None:
    """Return the last parse of `path`, or None. Its text may differ from the file's."""
    packed = read_cache(root, _get_cache_key(path))
    if not matches_schema(packed, _DOCUMENT_SCHEMA) or packed[:2] != (kind, path):
        return None
    try:
        return _deserialize_document(packed)
    except (IndexError, TypeError, ValueError):
        return None


def store_cached_document(root: Path, document: Document) -> None:
    write_cache(root, _get_cache_key(document.path), _serialize_document(document))


def _get_cache_key(path: str) -> str:
    return f"parsed/{path.rpartition('/')[2]}.snapshot"


def _serialize_document(document: Document) -> tuple[Any, ...]:
    """Convert `document` to plain tuples for marshal. Gates are stored by column to load faster."""
    gate_columns = [list(column) for column in zip(*document.gates, strict=True)]
    if gate_columns:
        gate_columns[_SPEC_COLUMN] = [tuple(gate.spec) for gate in document.gates]
    return (
        document.kind,
        document.path,
        document.text,
        document.title,
        list(map(tuple, document.sections)),
        list(map(tuple, document.steps)),
        gate_columns,
        list(map(tuple, document.markers)),
        document.notes,
        document.parse_errors,
    )


def _deserialize_document(packed: tuple[Any, ...]) -> Document:
    kind, path, text, title, sections, steps, gate_columns, markers, notes, parse_errors = packed
    if gate_columns:
        gate_columns[_SPEC_COLUMN] = _make_records(GateSpec, gate_columns[_SPEC_COLUMN])
    return Document(
        kind=kind,
        path=path,
        text=text,
        title=title,
        sections=_make_records(Section, sections),
        steps=_make_records(Step, steps),
        gates=_make_records(Gate, zip(*gate_columns, strict=True)),
        markers=_make_records(ResumeMarker, markers),
        notes=notes,
        parse_errors=parse_errors,
    )


def _make_records(record_type: Any, values: Iterable[tuple[Any, ...]]) -> tuple[Any, ...]:
    """Equivalent to `record_type._make` on each of `values`, at twice the speed."""
    records: tuple[Any, ...] = tuple(map(tuple.__new__, repeat(record_type), values))
    if records and len(records[0]) != len(record_type._fields):
        raise TypeError(f"The cached fields do not match {record_type.__name__}.")
    return records
