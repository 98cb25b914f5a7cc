"""Check the types of stored data. Unlike pydantic, this module is cheap to import.

A schema looks like the data that it describes:

    str, int, float, bool, str | None   a value of that type; `float` also accepts an integer
    [item]                              a list of any length
    (first, second)                     a list or tuple of exactly that length
    {str: value}                        a mapping with any keys
    {"key": value, "other?": value}     an object; `?` marks an optional key; other keys are ignored
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, NamedTuple

from scaffold.storage.files import read_regular_file

Schema = type | UnionType | list[Any] | tuple[Any, ...] | dict[Any, Any]

_TYPE_NAMES = {
    str: "a string",
    int: "an integer",
    float: "a number",
    bool: "a boolean",
    list: "a list",
    dict: "an object",
    NoneType: "null",
}


class SchemaViolation(NamedTuple):
    location: tuple[str | int, ...]  # The keys and indexes that lead to the value.
    reason: str  # Completes a sentence whose subject is the field.


def read_local_record(path: Path, schema: Schema) -> Any:
    """Return the disposable JSON data in `path`, or None if it is unreadable or fails `schema`."""
    try:
        content = read_regular_file(path)
        import json

        record = json.loads(content)
    except (OSError, RecursionError, ValueError):
        return None
    return record if matches_schema(record, schema) else None


def matches_schema(value: object, schema: Schema) -> bool:
    return _matches_column([value], schema)


def find_schema_violation(value: Any, schema: Schema) -> SchemaViolation | None:
    """Return the first part of `value` that does not match `schema`, or None."""
    if matches_schema(value, schema):
        return None
    if type(value) not in _get_accepted_types(schema):
        names = (_TYPE_NAMES.get(kind, kind.__name__) for kind in _get_declared_types(schema))
        actual = _TYPE_NAMES.get(type(value), type(value).__name__)
        return SchemaViolation((), f"must be {' or '.join(names)}, not {actual}")
    if isinstance(schema, tuple) and len(value) != len(schema):
        return SchemaViolation((), f"must have {len(schema)} items, not {len(value)}")
    for key, item_schema in _iter_item_schemas(value, schema):
        if violation := find_schema_violation(value[key], item_schema):
            return SchemaViolation((key, *violation.location), violation.reason)
    assert isinstance(schema, dict)
    missing_keys = (key for key in schema if key is not str and key[-1] != "?" and key not in value)
    return SchemaViolation((next(missing_keys),), "is missing")


def _matches_column(values: Sequence[Any], schema: Schema) -> bool:
    """Return whether all `values` match `schema`.

    Checking a field of all records at once takes one call for each field instead of each value.
    """
    if not set(map(type, values)) <= _get_accepted_types(schema):
        return False
    if isinstance(schema, list):
        return _matches_column(list(chain.from_iterable(values)), schema[0])
    if isinstance(schema, tuple):
        return set(map(len, values)) <= {len(schema)} and all(
            map(_matches_column, zip(*values, strict=True), schema)
        )
    if isinstance(schema, dict):
        return all(_matches_field(values, *field) for field in schema.items())
    return True


def _matches_field(records: Sequence[dict[str, Any]], key: Any, schema: Schema) -> bool:
    if key is str:
        return _matches_column(list(chain.from_iterable(map(dict.values, records))), schema)
    name = key.removesuffix("?")
    column = [record[name] for record in records if name in record]
    return (name != key or len(column) == len(records)) and _matches_column(column, schema)


def _iter_item_schemas(value: Any, schema: Schema) -> Iterator[tuple[str | int, Schema]]:
    """Yield each key or index of the container `value` that `schema` describes."""
    if isinstance(schema, dict):
        for key in value:
            if item_schema := schema.get(str) or schema.get(key) or schema.get(f"{key}?"):
                yield key, item_schema
    elif isinstance(schema, list | tuple):
        yield from enumerate(schema if isinstance(schema, tuple) else schema * len(value))


def _get_declared_types(schema: Schema) -> tuple[type, ...]:
    if isinstance(schema, type):
        return (schema,)
    if isinstance(schema, UnionType):
        return schema.__args__
    return (dict,) if isinstance(schema, dict) else (list,)


def _get_accepted_types(schema: Schema) -> set[type]:
    if isinstance(schema, list | tuple):
        return {list, tuple}
    declared_types = set(_get_declared_types(schema))
    return declared_types | {int} if float in declared_types else declared_types
