"""Parse the session summary that feeds the doc header, the daily log and the vault note."""

import json
import re
from collections.abc import Iterator

from pydantic import BaseModel

from scaffold.core.errors import ScaffoldError
from scaffold.core.secrets import redact_secrets
from scaffold.markdown.fences import scan_fences
from scaffold.markdown.lines import split_lines
from scaffold.memory.sections import (
    QUEUE_ARROW_PATTERN,
    TitledSection,
    is_placeholder_text,
    resolve_section_key,
    split_titled_sections,
)

_CONTROL_CODE_PATTERN = r"\x1b\[[\d;]*m|\x00"  # Git and grep treat a file with a NUL as binary.
# Word processors and chat windows write these in place of spaces and bullets.
_INVISIBLE_PATTERN = r"[\u200b\u2060\ufeff]"
_UNICODE_SPACE_PATTERN = r"[\u00a0\u1680\u2000-\u200a\u202f\u205f\u3000]"
_UNICODE_BULLET_PATTERN = r"^([ \t]*)(?:[•◦▪▫‣⁃∙●○■・\uf0b7][ \t]*|[·–—−‐‑][ \t]+)"
_DESTINATION_KEYS = ("destination", "dest", "to", "target", "domain", "file")
_TITLE_KEYS = ("title", "decision", "text", "item", "content", "choice")


class SessionSummary(BaseModel):
    """A session summary. Lists hold markdown items; `notes` collects unknown sections."""

    summary: str
    shipped: list[str] = []
    decisions: list[str] = []
    files: list[str] = []
    discoveries: list[str] = []
    corrections: list[str] = []
    threads: list[str] = []
    stuck: list[str] = []
    rules: list[str] = []
    queue: list[str] = []
    notes: list[str] = []


def parse_session_summary(text: str, source_name: str = "") -> SessionSummary:
    """Parse JSON or markdown with `##` sections, and redact secrets."""
    text = "\n".join(split_lines(text)).strip()
    if fence_match := re.fullmatch(r"(?s)(`{3,})(?:markdown|md|json)?\n(.*)\n\1", text):
        text = fence_match[2].strip()
    keyed_items = (
        _iter_json_items(text, source_name)
        if re.match(r'\{|\[\s*["{\]]', text)
        else _iter_markdown_items(text)
    )
    items_by_key: dict[str, list[str]] = {}
    for key, item in keyed_items:
        if not is_placeholder_text(clean_text := re.sub(_CONTROL_CODE_PATTERN, "", item).strip()):
            items_by_key.setdefault(key, []).append(redact_secrets(clean_text))
    if "summary" not in items_by_key:
        fix = 'Describe the work under `## Summary`, or in the JSON field "summary".'
        raise ScaffoldError("The summary is empty.", fix=fix, path=source_name or None)
    return SessionSummary(summary="\n\n".join(items_by_key.pop("summary")), **items_by_key)


def _iter_markdown_items(text: str) -> Iterator[tuple[str, str]]:
    text = re.sub(r"(?s)\A---\n\w+:.*?\n---\n", "", text)
    text = re.sub(r"(?m)^([^\s#>*+-].*)\n(?:-{3,}|={3,}) *$", _convert_setext_heading, text)
    for section in split_titled_sections(_normalize_list_markup(text.split("\n"))):
        if section.key == "summary":
            yield "summary", re.sub(r"\n[ \t]*+-{3,}+\Z", "", section.text).rstrip()
        elif section.key or any(_is_queue_line(item.text) for item in section.items):
            for item in section.items:  # A queue line is filed from any section.
                yield "queue" if _is_queue_line(item.text) else section.key or "notes", item.text
        elif not is_placeholder_text(section.text):
            yield "notes", _prepend_title(section.title, section.text)


def _is_queue_line(text: str) -> bool:
    return bool(re.match(rf"{QUEUE_ARROW_PATTERN}\s*\S+:", text))


def _normalize_list_markup(lines: list[str]) -> list[str]:
    """Replace Unicode spaces and bullets with their ASCII forms, outside fenced code."""
    fenced_indexes, _ = scan_fences(lines)

    def normalize_line(line: str) -> str:
        line = re.sub(_UNICODE_SPACE_PATTERN, " ", re.sub(_INVISIBLE_PATTERN, "", line))
        return re.sub(_UNICODE_BULLET_PATTERN, r"\1- ", line)

    return [
        line if index in fenced_indexes else normalize_line(line)
        for index, line in enumerate(lines)
    ]


def _convert_setext_heading(match: re.Match[str]) -> str:
    return f"## {match[1]}" if resolve_section_key(match[1]) else match[0]


def _iter_json_items(text: str, source_name: str) -> Iterator[tuple[str, str]]:
    for title, value in parse_json_object(text, source_name).items():
        key = resolve_section_key(title)
        items = _format_queue_lines(value) if key == "queue" else _format_items(value)
        for item in items:
            lines = _normalize_list_markup(item.split("\n"))
            if not key:
                yield "notes", item and _prepend_title(title, item)
            elif key != "summary" and lines[0].startswith("- "):
                list_items = TitledSection(key, title, 1, lines).items
                yield from ((key, list_item.text) for list_item in list_items)
            else:
                yield key, item


def parse_json_object(text: str, source_name: str) -> dict[str, object]:
    try:
        fields = json.loads(text.removeprefix("\ufeff"))
        json.dumps(fields, ensure_ascii=False).encode()
    except (ValueError, RecursionError) as error:
        raise ScaffoldError(
            f"Invalid JSON: {error}.", fix="Correct the JSON syntax.", path=source_name or None
        ) from None
    if not isinstance(fields, dict):
        raise ScaffoldError(
            "The top-level JSON value is not an object.",
            fix="Wrap the value in an object.",
            path=source_name or None,
        )
    return fields


def _format_queue_lines(value: object) -> list[str]:
    """Accept lines, objects with a destination and text, or a map of destination to items."""
    if isinstance(value, list):
        return [line for element in value for line in _format_queue_lines(element)]
    if not isinstance(value, dict):
        return [_format_item(value)]
    fields = {key.lower(): element for key, element in value.items()}
    if fields.keys().isdisjoint((*_DESTINATION_KEYS, "text")):
        return [
            f"→ {destination}: {text}"
            for destination, items in value.items()
            for text in _format_items(items)
            if text
        ]
    destination = next((fields.pop(key) for key in _DESTINATION_KEYS if key in fields), "")
    action = str(fields.pop("action", "")).lower()
    is_close = fields.pop("close", False) is True or action == "close"
    return [f"→ {destination}: {'[CLOSE] ' * is_close}{_format_item(fields)}"]


def _format_items(value: object) -> list[str]:
    """Format each element of `value`, or `value` itself if it is not a list."""
    return list(map(_format_item, value if isinstance(value, list) else [value]))


def _format_item(value: object) -> str:
    """Format a JSON value as text; an object becomes its title and a list of its other fields."""
    if isinstance(value, list):
        return "; ".join(map(_format_item, value))
    if not isinstance(value, dict):
        return "" if value is None else "\n".join(split_lines(str(value))).strip()
    fields = {key: text for key, element in value.items() if (text := _format_item(element))}
    title = next((key for key in (*_TITLE_KEYS, *fields) if key in fields), "")
    field_lines = (
        f"- {key.replace('_', '-').capitalize()}: {fields[key]}" for key in fields if key != title
    )
    return "\n".join([fields.get(title, ""), *field_lines])


def _prepend_title(title: str, text: str) -> str:
    return f"{title}:\n{text}" if title else text
