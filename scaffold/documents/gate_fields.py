"""The table of a gate's `Label: value` fields, with the parser and formatter of each.

The CHECKLIST parser and writer, the seal, `--json` and `amend` all read `GATE_FIELDS`. To add a
field, add it to `GateSpec`, to this table, and to `PlanGate` and its conversion in `compose`.

`next` imports this module, so it must not import the markdown block parser or compile patterns.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from gates.models import GateSpec
from scaffold.core.kinds import GateKind
from scaffold.documents.models import Gate, normalize_id
from scaffold.markdown.inline import (
    extract_code_spans,
    format_code_span,
    strip_code_spans,
    unescape_markdown,
)

NO_OUTPUT_PATTERN = (
    r"(?i)\(?(none|nothing|empty|no output|no matches|empty output|prints nothing)\)?\.?"
)
_UNCOUNTED_TESTS = "not counted"
_SECONDS_PER_UNIT = {
    "ms": 0.001,
    **dict.fromkeys(("", "s", "sec", "second"), 1),
    **dict.fromkeys(("m", "min", "minute"), 60),
    **dict.fromkeys(("h", "hour"), 3600),
}


class GateFieldError(Exception):
    """A field's value is malformed. The message, if any, describes the correct form."""


class GateField(NamedTuple):
    attribute: str  # Of `GateSpec`, or else of `Gate`.
    key: str  # In the seal, in `--json` and in templates. Public: never change one.
    labels: tuple[str, ...]  # The first is written; all are accepted, in any case.
    example: str  # A valid value, for error messages.
    parse_value: Callable[[str], Any]  # Raises GateFieldError.
    format_values: Callable[[Any], Iterable[str]]  # The text after the label, for each line.
    repeats: bool = False  # The value is a tuple, which each further line extends.
    is_expectation: bool = False  # It checks the result, instead of configuring the gate.
    writes_default: bool = False


def parse_literals(text: str) -> tuple[str, ...]:
    """Return the code spans in `text`, or all of `text` if it has none."""
    spans = extract_code_spans(text)
    surrounding_text = re.sub(r"\([^()]*\)|\band\b|[,.\s]", "", strip_code_spans(text))
    if not text or (spans and surrounding_text):
        raise GateFieldError
    return tuple(spans) or (unescape_markdown(text),)


def _parse_literal(text: str) -> str:
    literal, *extra_literals = parse_literals(text)
    if extra_literals:
        raise GateFieldError
    return literal


def _parse_literal_pair(text: str, separator: str) -> tuple[str, str]:
    spans, separator_words = extract_code_spans(text), strip_code_spans(text).split()
    if separator_words == [separator, "nothing"] and len(spans) == 1:
        return spans[0], ""
    if separator_words != [separator] or len(spans) != 2:
        raise GateFieldError
    return spans[0], spans[1]


def _require_match(pattern: str, text: str) -> re.Match[str]:
    match = re.fullmatch(pattern, text.replace("`", "").strip("*. "), re.I)
    if not match:
        raise GateFieldError
    return match


def _parse_patterns(text: str) -> tuple[str, ...]:
    patterns = parse_literals(text)
    for pattern in patterns:
        try:
            re.compile(pattern)
        except (re.error, OverflowError, RecursionError) as error:
            raise GateFieldError(f"a valid regular expression ({error})") from None
    return patterns


def _parse_output(text: str) -> str:
    if re.fullmatch(NO_OUTPUT_PATTERN, text):
        return ""
    if "`" not in text:
        raise GateFieldError("- Output: none, or Output: and then a fence")
    return _parse_literal(text)


def _parse_test_count(text: str) -> int:
    if text.lower() == _UNCOUNTED_TESTS:
        return 0
    return int(_require_match(r"(?:at least |\\?>= ?|≥ ?)?(\d{1,9})\+?", text)[1])


def _parse_duration(text: str) -> float:
    amount, unit = _require_match(r"(\d{1,9}(?:\.\d+)?) ?([a-z]*)", text.lower()).groups()
    scale = _SECONDS_PER_UNIT.get(unit) or _SECONDS_PER_UNIT.get(unit.removesuffix("s"))
    if not scale or not float(amount):
        raise GateFieldError
    return float(amount) * scale


def _parse_kind(text: str) -> str:
    word = _require_match("|".join((*GateKind, "endtoend")), re.sub(r"[ -]", "", text))[0].lower()
    return GateKind.END_TO_END.value if word == "endtoend" else word


def _parse_covers(text: str) -> tuple[str, ...]:
    parts = re.split(r",? and |,", text)
    matches = (_require_match(r"(?:(phase )|step )?(\w+(?:\.\w+)*)", part) for part in parts)
    return tuple(("phase " if match[1] else "") + normalize_id(match[2]) for match in matches)


def _format_literals(literals: Iterable[str]) -> list[str]:
    return [format_code_span(literal) for literal in literals]


def _format_literal_pair(pair: tuple[str, str], separator: str) -> str:
    first, second = pair
    second_text = format_code_span(second) if second else "nothing"
    return f"{format_code_span(first)} {separator} {second_text}"


# In the order in which the lines are written. The command is a fence, not a labelled field.
GATE_FIELDS = (
    GateField(
        attribute="exit",
        key="exit",
        labels=("Exit", "Exit code", "Exit status"),
        example="0",
        parse_value=lambda text: int(_require_match(r"\d{1,3}", text)[0]),
        format_values=lambda exit_status: [str(exit_status)],
        is_expectation=True,
        writes_default=True,
    ),
    GateField(
        attribute="contains",
        key="contains",
        labels=("Contains",),
        example="`text`",
        parse_value=parse_literals,
        format_values=_format_literals,
        repeats=True,
        is_expectation=True,
    ),
    GateField(
        attribute="lacks",
        key="lacks",
        labels=("Lacks",),
        example="`text`",
        parse_value=parse_literals,
        format_values=_format_literals,
        repeats=True,
        is_expectation=True,
    ),
    GateField(
        attribute="matches",
        key="matches",
        labels=("Matches",),
        example="`^3 passed$`",
        parse_value=_parse_patterns,
        format_values=_format_literals,
        repeats=True,
        is_expectation=True,
    ),
    GateField(
        attribute="output",
        key="output",
        labels=("Output",),
        example="`text`",
        parse_value=_parse_output,
        format_values=lambda output: [] if output else ["none"],  # Other output needs a fence.
        is_expectation=True,
    ),
    GateField(
        attribute="min_tests",
        key="min_tests",
        labels=("Tests",),
        example="at least 12",
        parse_value=_parse_test_count,
        format_values=lambda test_count: [
            f"at least {test_count}" if test_count else _UNCOUNTED_TESTS
        ],
        is_expectation=True,
    ),
    GateField(
        attribute="directory",
        key="directory",
        labels=("Directory",),
        example="`web`",
        parse_value=_parse_literal,
        format_values=lambda directory: [format_code_span(directory)],
    ),
    GateField(
        attribute="timeout",
        key="timeout",
        labels=("Timeout",),
        example="90s",
        parse_value=_parse_duration,
        format_values=lambda seconds: [f"{seconds:f}".rstrip("0").rstrip(".") + "s"],
    ),
    GateField(
        attribute="pipe_to",
        key="pipe_to",
        labels=("With",),
        example="`psql -At`",
        parse_value=_parse_literal,
        format_values=lambda program: [format_code_span(program)],
    ),
    GateField(
        attribute="terminal",
        key="terminal",
        labels=("Terminal",),
        example="yes",
        parse_value=lambda text: bool(_require_match("(yes|true)|no|false", text)[1]),
        format_values=lambda _: ["yes"],
    ),
    GateField(
        attribute="answers",
        key="answers",
        labels=("Answer",),
        example="`Name?` with `Ada`",
        parse_value=lambda text: (_parse_literal_pair(text, "with"),),
        format_values=lambda answers: [_format_literal_pair(pair, "with") for pair in answers],
        repeats=True,
    ),
    GateField(
        attribute="serve",
        key="serve",
        labels=("Serve",),
        example="`npm start` until `ready`",
        parse_value=lambda text: _parse_literal_pair(text, "until"),
        format_values=lambda server: [_format_literal_pair(server, "until")],
    ),
    GateField(
        attribute="kind",
        key="kind",
        labels=("Kind",),
        example="e2e",
        parse_value=_parse_kind,
        format_values=lambda kind: [kind],
    ),
    GateField(
        attribute="covers",
        key="covers",
        labels=("Covers",),
        example="2.1, phase 1",
        parse_value=_parse_covers,
        format_values=lambda labels: [", ".join(labels)],
        repeats=True,
    ),
    GateField(
        attribute="until",
        key="until",
        labels=("Until",),
        example="phase 3",
        parse_value=lambda text: normalize_id(_require_match(r"(?:phase )?([\w.]+)", text)[1]),
        format_values=lambda phase: [f"phase {phase}"],
    ),
)
SPEC_FIELDS = tuple(field for field in GATE_FIELDS if field.attribute in GateSpec._fields)
# The fields of `Gate` itself, which say what the gate proves and do not affect how it runs.
METADATA_FIELDS = tuple(field for field in GATE_FIELDS if field not in SPEC_FIELDS)

_KEY_BY_ATTRIBUTE = {"command": "command"} | {field.attribute: field.key for field in SPEC_FIELDS}
_SPEC_KEYS = tuple(_KEY_BY_ATTRIBUTE[attribute] for attribute in GateSpec._fields)
_DEFAULT_BY_ATTRIBUTE = GateSpec._field_defaults | Gate._field_defaults


def serialize_gate_spec(spec: GateSpec) -> dict[str, object]:
    """Return the command and fields of `spec` under their public keys."""
    return dict(zip(_SPEC_KEYS, spec, strict=True))


def serialize_gate_metadata(gate: Gate) -> dict[str, object]:
    """Return the `METADATA_FIELDS` of `gate` under their public keys."""
    return {field.key: getattr(gate, field.attribute) for field in METADATA_FIELDS}


def format_field_lines(record: Gate | GateSpec, fields: Iterable[GateField]) -> Iterator[str]:
    """Yield the `Label: value` lines for `fields` of `record`, omitting default values."""
    for field in fields:
        value = getattr(record, field.attribute)
        if field.writes_default or value != _DEFAULT_BY_ATTRIBUTE[field.attribute]:
            yield from (f"{field.labels[0]}: {text}" for text in field.format_values(value))
