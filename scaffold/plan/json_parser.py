"""Parse a JSON plan, reporting each error with its location."""

import json
from difflib import get_close_matches

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from scaffold.core.errors import ScaffoldError
from scaffold.core.text import truncate_text
from scaffold.plan.models import Plan

_MAX_REPORTED_ERRORS = 5
_TYPE_DESCRIPTIONS = {
    "string": "a string",
    "list": "a list",
    "int": "an integer",
    "float": "a number",
    "bool": "true or false",
    "model": "an object",
}


def parse_json_plan(text: str, name: object) -> Plan:
    try:
        return Plan.model_validate(json.loads(text, object_pairs_hook=_reject_duplicate_keys))
    except json.JSONDecodeError as decode_error:
        raise ScaffoldError(
            f"Invalid JSON at column {decode_error.colno}: {decode_error.msg.removesuffix(' at')}.",
            fix="Correct the syntax. JSON allows no comments, single quotes or trailing commas.",
            path=name,
            line=decode_error.lineno,
        ) from None
    except ValidationError as validation_error:
        messages = format_validation_errors(validation_error)
    except ValueError as duplicate_error:
        messages = [str(duplicate_error)]
    except RecursionError:
        messages = ["the JSON is nested too deeply"]
    if len(messages) > _MAX_REPORTED_ERRORS:
        messages[_MAX_REPORTED_ERRORS:] = [f"and {len(messages) - _MAX_REPORTED_ERRORS} more"]
    raise ScaffoldError(
        f"The JSON is not a valid plan: {'; '.join(messages)}.",
        fix="`scaffold schema` prints every field.",
        path=name,
    )


def format_validation_errors(validation_error: ValidationError) -> list[str]:
    """Return one message per error, naming its location and the expected value."""
    return [_format_error(error) for error in validation_error.errors()]


def _reject_duplicate_keys(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """Raise ValueError on a duplicate key, of which `json` would silently keep only the last."""
    fields: dict[str, object] = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f'one object has "{key}" twice, so merge the two values')
        fields[key] = value
    return fields


def _format_error(error: ErrorDetails) -> str:
    location, kind = error["loc"], error["type"]
    actual = truncate_text(json.dumps(error["input"], ensure_ascii=False, default=str), 40)
    if kind == "missing":
        return f'{_format_location(location[:-1])} needs "{location[-1]}"'
    if kind == "extra_forbidden":
        return (
            f"{_format_location(location[:-1])} has no field "
            f'"{location[-1]}"{_suggest_field(str(location[-1]))}'
        )
    if kind == "value_error":
        return f"in {_format_location(location)}, {error['ctx']['error']}"
    constraint = error["msg"].removeprefix("Input should be ")
    expected = _TYPE_DESCRIPTIONS.get(kind.partition("_")[0], constraint)
    return f"{_format_location(location)} is {actual} but must be {expected}"


def _format_location(location: tuple[int | str, ...]) -> str:
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in location)
    return "".join(parts).lstrip(".") or "the top level"


def _suggest_field(field: str) -> str:
    schema = Plan.model_json_schema()
    definitions = (schema, *schema["$defs"].values())
    # An enum's definition has no properties.
    field_names = {name for definition in definitions for name in definition.get("properties", ())}
    if field in field_names:
        return ""
    close_matches = get_close_matches(field.lower(), field_names, n=1, cutoff=0.7)
    return f' (did you mean "{close_matches[0]}"?)' if close_matches else ""
