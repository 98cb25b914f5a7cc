"""Read and write the versioned JSON records under .scaffold/."""

import json
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scaffold.core.errors import ScaffoldError
from scaffold.storage.files import read_text_file
from scaffold.storage.schema import Schema, find_schema_violation

if TYPE_CHECKING:
    from pydantic import ValidationError

RECORD_VERSION = 1


def read_record(root: Path, path: str) -> dict[str, Any] | None:
    try:
        return parse_record(read_text_file(root / path), path)
    except FileNotFoundError:
        return None


def parse_record(text: str, path: str) -> dict[str, Any]:
    """Return the record in `text` without its version. `path` is the file named in errors."""
    try:
        record = json.loads(text.removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        has_conflict = "\n<<<<<<< " in f"\n{text}"
        reason = "has an unresolved merge conflict" if has_conflict else "is not valid JSON"
        raise _make_record_error(path, f"The record {reason}.", error.lineno) from None
    except (RecursionError, ValueError):
        message = "The record is nested too deeply, or contains a number that is too long."
        raise _make_record_error(path, message) from None
    validate_record(record, {"version": int}, path)
    if (version := record.pop("version")) > RECORD_VERSION:
        message = f"The record has format version {version}; the limit is {RECORD_VERSION}."
        raise ScaffoldError(message, fix="Upgrade scaffold.", path=path)
    return dict(record)


def validate_record(record: object, schema: Schema, path: str) -> None:
    """Raise a ScaffoldError that names `path` and the first field that fails `schema`."""
    if violation := find_schema_violation(record, schema):
        raise make_field_error(path, *violation)


def serialize_record(record: dict[str, Any]) -> str:
    text = json.dumps({"version": RECORD_VERSION, **record}, indent=2, ensure_ascii=False) + "\n"
    # Escapes file names that are not valid UTF-8.
    return text.encode(errors="backslashreplace").decode()


def make_field_error(path: str, location: Sequence[str | int], reason: str) -> ScaffoldError:
    """Return the error for the field at `location`, written like `gates["1.1"].covers[0]`."""
    field = "".join(
        f".{key}" if str(key).isidentifier() else f"[{json.dumps(key)}]" for key in location
    )
    subject = f"Field `{field.removeprefix('.')}`" if location else "The record"
    return _make_record_error(path, f"{subject} {reason}.")


def convert_validation_error(path: str, error: "ValidationError", *parents: str) -> ScaffoldError:
    """Return the error for a record, or its field `parents`, that a pydantic model rejected."""
    details = error.errors()[0]
    location = [*parents, *(key for key in details["loc"] if key != "[key]")]
    return make_field_error(path, location, f"is invalid: {details['msg']}")


def _make_record_error(path: str, message: str, line: int | None = None) -> ScaffoldError:
    return ScaffoldError(message, fix="Restore the file from git.", path=path, line=line)


def format_current_timestamp() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S%z")
