"""Parse the `Label: value` lines under a gate."""

import re
from typing import Any

from scaffold.documents.gate_fields import (
    GATE_FIELDS,
    NO_OUTPUT_PATTERN,
    GateFieldError,
    parse_literals,
)

FieldValues = dict[str, Any]  # Values for a Gate and its GateSpec, by attribute.

# A free-form line, which may set several fields.
EXPECTED_LABELS = ("expected", "expect", "expected output", "expected result")
_FIELD_BY_LABEL = {label.lower(): field for field in GATE_FIELDS for label in field.labels}
FIELD_LABELS = (*_FIELD_BY_LABEL, *EXPECTED_LABELS)
_SUCCESS_PATTERN = (
    r"(?i)((all )?(the )?(\w+ )?tests? )?(all )?(pass(es)?|succe(ss|eds)|no errors)\.?"
)


def parse_field_line(label: str, text: str) -> FieldValues:
    """Parse the `text` after one of `FIELD_LABELS`. A GateFieldError shows the correct form."""
    field = _FIELD_BY_LABEL.get(label)
    try:
        return {field.attribute: field.parse_value(text)} if field else _parse_expected(text)
    except GateFieldError as error:
        example = f"- {field.labels[0]}: {field.example}" if field else "Expected: `text`"
        raise GateFieldError(str(error) or example) from None


def _parse_expected(text: str) -> FieldValues:
    """Parse a free-form `Expected:` value: an exit code, no output, or text that must appear."""
    status_match = re.match(
        r"(?i)exits?(?: with)?(?: code| status)?:? `?(\d{1,3})`?(?:[,;.]| and)?", text
    )
    if status_match:
        remainder = text[status_match.end() :].strip()
        return {"exit": int(status_match[1]), **(_parse_expected(remainder) if remainder else {})}
    if re.fullmatch(NO_OUTPUT_PATTERN, text):
        return {"output": ""}
    if re.fullmatch(_SUCCESS_PATTERN, text):
        return {}
    text = re.sub(r"(?i)^(the )?(output )?(contains|includes|prints|shows|ends with) ", "", text)
    return {"contains": parse_literals(text)}
