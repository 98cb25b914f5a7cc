"""Flatten the content under a CHECKLIST heading into labelled statements."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from typing import NamedTuple

from scaffold.documents.parser.expectations import EXPECTED_LABELS, FIELD_LABELS
from scaffold.markdown.blocks import Block
from scaffold.markdown.inline import format_code_span, iter_code_spans

_CHECKBOX = r"(?:\\?\[.?\\?\]|[✅⬜])\s*"
_LABEL = re.compile(
    rf"(?:{_CHECKBOX})?[*_]*([A-Za-z][A-Za-z ]{{0,20}}?)[*_]* ?:(?:[*_]+(?=\s|$))?\s*(.*)"
)
_COMMAND_LABELS = ("command", "run")
OUTPUT_LABELS = ("output", *EXPECTED_LABELS)
_REMARK_LABELS = ("note", "notes", "why", "description", "result", "status")


class Statement(NamedTuple):
    """A line or block under a gate. `label` is `command`, `fence`, `remark`, a key, or empty."""

    line: int
    label: str
    value: str
    language: str = ""
    is_item: bool = False

    @property
    def expects_fence(self) -> bool:
        return self.label in ("command", *OUTPUT_LABELS) and not self.value


def parse_statements(content: list[Block], *, in_item: bool = False) -> Iterator[Statement]:
    for block in content:
        if block.kind == "item":
            yield from parse_statements(list(block.children), in_item=True)
        elif block.kind in ("fence", "indented"):
            yield Statement(block.line, "fence", block.text, block.label.lower())
        elif block.kind == "quote":
            text = "\n\n".join(child.text for child in block.children)
            yield Statement(block.line, "remark", text)
        elif block.kind in ("paragraph", "table", "heading"):
            yield from _parse_block_statements(block, in_item)


def _parse_block_statements(block: Block, in_item: bool) -> Iterator[Statement]:
    """Yield the statements in `block`. A labelled line starts one; any other line continues one."""
    groups: list[tuple[int, str]] = []
    for line_number, line in enumerate(block.text.split("\n"), block.line):
        if groups and not _LABEL.fullmatch(line):
            groups[-1] = (groups[-1][0], f"{groups[-1][1]} {line}")
        else:
            groups.append((line_number, line.removesuffix("\\")))
    for line_number, text in groups:
        match = _LABEL.fullmatch(text)
        label = match[1].lower() if match else ""
        if match and label in (*FIELD_LABELS, *_COMMAND_LABELS):
            label = "command" if label in _COMMAND_LABELS else label
            yield Statement(line_number, label, match[2].strip(), is_item=in_item)
        elif label in _REMARK_LABELS:
            yield Statement(line_number, "remark", text)
        else:
            looks_like_expectation = in_item or block.kind == "table" or _is_misspelled_label(label)
            yield Statement(line_number, "", text, is_item=looks_like_expectation)


def _is_misspelled_label(label: str) -> bool:
    return bool(label and get_close_matches(label, FIELD_LABELS, 1, 0.75))


def group_statements_by_gate(statements: list[Statement]) -> list[list[Statement]]:
    """Group `statements` that have no gate headings: each command or checkbox starts a gate."""
    groups: list[list[Statement]] = []
    previous = Statement(0, "remark", "")
    for statement in statements:
        is_command = statement.label == "command" or (
            statement.label == "fence" and not previous.expects_fence
        )
        if not statement.label and re.match(_CHECKBOX, statement.value):
            groups.append(_parse_checkbox(statement))
        elif is_command and groups and groups[-1][-1].label == "claim":
            groups[-1].append(statement)
        elif is_command:
            groups.append([statement])
        elif groups:
            groups[-1].append(statement)
        previous = statement
    return groups


def _parse_checkbox(item: Statement) -> list[Statement]:
    """Parse a checkbox `item` as a command ("`make test` prints `ok`") or a manual claim."""
    text = re.sub(f"^{_CHECKBOX}", "", item.value)
    first_span = next(iter_code_spans(text), None)
    if not first_span or not (
        first_span[0] == 0 or re.search(r"(?i)(:|\brun) $", text[: first_span[0]])
    ):
        return [item._replace(label="claim", value=text)]
    command = item._replace(label="command", value=format_code_span(first_span[2]))
    expected = re.sub(r"(?i)^[\s→>=:—–,-]*(expected:|expect )?\s*", "", text[first_span[1] :])
    return [command, item._replace(label="expected", value=expected)] if expected else [command]
