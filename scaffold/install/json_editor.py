"""Insert and delete values in JSON text while preserving every other byte."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from scaffold.markdown.lines import detect_line_ending

JsonKey = str | int
_WHITESPACE_PATTERN = re.compile(r"[ \t\r\n\ufeff]*")
_STRING_OR_COMMENT_PATTERN = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\r\n]*|/\*.*?\*/', re.DOTALL)
_DECODER = json.JSONDecoder()


class _ItemSpan(NamedTuple):
    key: JsonKey
    start: int  # In an object, the offset of the member's name.
    value_start: int
    end: int


def mask_json_comments(text: str) -> str:
    """Replace the comments in `text` with spaces, keeping all offsets and line numbers."""
    return _STRING_OR_COMMENT_PATTERN.sub(
        lambda match: match[1] or re.sub(r"[^\r\n]", " ", match[0]), text
    )


def append_json_item(text: str, path: Sequence[JsonKey], name: str | None, value: Any) -> str:
    """Append `value` to the array at `path`, or as member `name` to the object at `path`."""
    start, end = find_json_span(text, path)
    newline, indent_unit = detect_line_ending(text), _detect_indent(text)
    if items := _scan_items(mask_json_comments(text), start):
        last_item = items[-1]
        gap = text[len(text[: last_item.start].rstrip()) : last_item.start]
        margin = newline + gap.rpartition("\n")[2] if "\n" in gap else None
        insertion = f",{margin or ' '}{_format_item(name, value, margin, indent_unit)}"
        return text[: last_item.end] + insertion + text[last_item.end :]
    line = text[text.rfind("\n", 0, start) + 1 : start]
    outer_margin = newline + line[: len(line) - len(line.lstrip(" \t"))]
    margin = outer_margin + indent_unit
    comments = text[start + 1 : end - 1]
    suffix = comments if comments.strip() else outer_margin
    body = f"{margin}{_format_item(name, value, margin, indent_unit)}{suffix}"
    return text[: start + 1] + body + text[end - 1 :]


def delete_json_item(text: str, path: Sequence[JsonKey]) -> str:
    """Delete the item or member at `path`, with its comma and whitespace but no comment."""
    start, end = find_json_span(text, path[:-1])
    masked_text = mask_json_comments(text)
    items = _scan_items(masked_text, start)
    item = _find_item(items, path[-1])
    if index := items.index(item):
        cut_start, cut_end = items[index - 1].end, item.end
    else:
        cut_start, cut_end = (item.start, items[1].start) if items[1:] else (start + 1, end - 1)
    before, after = (
        "".join(text[offset] for offset in offsets if masked_text[offset] != ",")
        for offsets in (range(cut_start, item.start), range(item.end, cut_end))
    )
    comments = "".join(filter(str.strip, (before, after)))
    return text[:cut_start] + comments + text[cut_end:]


def find_json_span(text: str, path: Sequence[JsonKey]) -> tuple[int, int]:
    """Return the start and end offsets of the value at `path`."""
    text = mask_json_comments(text)
    start = _skip_whitespace(text, 0)
    for key in path:
        start = _find_item(_scan_items(text, start), key).value_start
    return start, _DECODER.raw_decode(text, start)[1]


def _find_item(items: list[_ItemSpan], key: JsonKey) -> _ItemSpan:
    """Return the last item with `key`, since JSON parsers keep the last duplicate."""
    return next(item for item in reversed(items) if item.key == key)


def _scan_items(text: str, bracket_offset: int) -> list[_ItemSpan]:
    items: list[_ItemSpan] = []
    offset = _skip_whitespace(text, bracket_offset + 1)
    while text[offset] not in "]}":
        key: JsonKey = len(items)
        value_start = offset
        if text[bracket_offset] == "{":
            key, key_end = _DECODER.raw_decode(text, offset)
            value_start = _skip_whitespace(text, text.index(":", key_end) + 1)
        end = _DECODER.raw_decode(text, value_start)[1]
        items.append(_ItemSpan(key, offset, value_start, end))
        offset = _skip_whitespace(text, end)
        offset = _skip_whitespace(text, offset + 1) if text[offset] == "," else offset
    return items


def _skip_whitespace(text: str, offset: int) -> int:
    match = _WHITESPACE_PATTERN.match(text, offset)
    return match.end() if match else offset


def _detect_indent(text: str) -> str:
    match = re.search(r'\n([ \t]+)"', text)
    return match[1] if match else "  "


def _format_item(name: str | None, value: Any, margin: str | None, indent_unit: str) -> str:
    """Serialize an item; on one line if `margin` is None, to match single-line siblings."""
    body = (
        json.dumps(value, indent=indent_unit).replace("\n", margin) if margin else json.dumps(value)
    )
    return body if name is None else f"{json.dumps(name)}: {body}"
