"""Merge scaffold's entries into an agent's JSON settings, and remove exactly those entries."""

import json
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from scaffold.agents.registry import AGENTS
from scaffold.core.errors import ScaffoldError
from scaffold.install.json_editor import (
    JsonKey,
    append_json_item,
    delete_json_item,
    find_json_span,
    mask_json_comments,
)

_MISSING = object()
_STRICT_JSON_PATHS = {
    path
    for spec in AGENTS.values()
    if not spec.allows_json_comments
    for path in spec.list_json_settings_paths()
}


class SettingsEntry(BaseModel):
    """An item of the array at `path` or, if `name` is set, a member of the object at `path`."""

    path: tuple[str, ...]
    name: str | None = None
    value: Any


class MergeRecord(BaseModel):
    """The information needed to undo a merge."""

    added: list[SettingsEntry] = []
    were_empty: dict[str, str] = {}  # Original text of each container that was empty.


def merge_json_settings(
    text: str, entries: Sequence[SettingsEntry], previous: MergeRecord, display_path: str
) -> tuple[str, MergeRecord]:
    """Add the missing `entries` to `text`, and remove the obsolete entries of `previous`."""
    record = MergeRecord(were_empty=previous.were_empty)
    parse_json_settings(text, display_path)
    for entry in reversed(previous.added):
        if entry not in entries:
            text = _remove_entry(text, entry, record)
    for entry in entries:
        is_missing = _find_entry_path(text, entry) is None
        if is_missing:
            text = _add_entry(text, entry, record, display_path)
        if is_missing or entry in previous.added:
            record.added.append(entry)
    return text, record


def parse_json_settings(text: str, display_path: str = "") -> dict[str, Any]:
    """Parse `text` as a JSON object. Empty text is an empty object."""
    text = text.removeprefix("\ufeff").rstrip() or "{}"
    try:
        settings = json.loads(
            text if display_path in _STRICT_JSON_PATHS else mask_json_comments(text)
        )
    except json.JSONDecodeError as error:
        message, fix = f"Invalid JSON: {error.msg}.", "Correct the file. Nothing was written."
        raise ScaffoldError(message, fix=fix, path=display_path, line=error.lineno) from None
    if not isinstance(settings, dict):
        raise _make_type_error("The whole file", dict, display_path)
    return settings


def _add_entry(text: str, entry: SettingsEntry, record: MergeRecord, display_path: str) -> str:
    if not text.removeprefix("\ufeff").strip():
        record.were_empty["file"] = text
        text = "{}\n"
    elif not _get_value_at(text, existing_path := _find_existing_prefix(text, entry.path)):
        record.were_empty[_format_json_pointer(existing_path)] = mask_json_comments(text)[
            slice(*find_json_span(text, existing_path))
        ]
    path = _find_existing_prefix(text, entry.path)
    name, value = entry.name, entry.value
    for key in reversed(entry.path[len(path) :]):
        name, value = key, [value] if name is None else {name: value}
    if not isinstance(_get_value_at(text, path), expected_type := list if name is None else dict):
        raise _make_type_error(f'"{".".join(path)}"', expected_type, display_path)
    return append_json_item(text, path, name, value)


def _remove_entry(text: str, entry: SettingsEntry, record: MergeRecord) -> str:
    """Remove `entry`, and any container that was created only for scaffold's entries."""
    entry_path = _find_entry_path(text, entry)
    if entry_path is None or (entry.name and _get_value_at(text, entry_path) != entry.value):
        return text
    while entry_path:
        text, entry_path = delete_json_item(text, entry_path), entry_path[:-1]
        start, end = find_json_span(text, entry_path)
        if text[start + 1 : end - 1].strip():  # Other entries or comments remain.
            return text
        if (original := record.were_empty.pop(_format_json_pointer(entry_path), None)) is not None:
            return text[:start] + _keep_allowed_characters(original, "[]{}") + text[end:]
    return _keep_allowed_characters(record.were_empty.pop("file", ""), "\ufeff")


def _keep_allowed_characters(recorded: str, allowed: str) -> str:
    """Return only the whitespace and `allowed` characters of `recorded`.

    The manifest may come from a cloned repository, and must not inject settings.
    """
    return "".join(character for character in recorded if character in f"{allowed} \t\r\n")


def _find_entry_path(text: str, entry: SettingsEntry) -> tuple[JsonKey, ...] | None:
    """Return the key path of `entry`, or None.

    Hooks are matched by command, so the user may change a hook's timeout.
    """
    container = _get_value_at(text, entry.path)
    if entry.name is not None:
        exists = isinstance(container, dict) and entry.name in container
        return (*entry.path, entry.name) if exists else None
    entry_commands = _list_hook_commands(entry.value)
    for index, item in enumerate(container if isinstance(container, list) else ()):
        item_commands = _list_hook_commands(item)
        if item == entry.value or (entry_commands and entry_commands == item_commands):
            return (*entry.path, index)
        if entry_commands and entry_commands[0] in item_commands:
            return (*entry.path, index, "hooks", item_commands.index(entry_commands[0]))
    return None


def _list_hook_commands(group: Any) -> list[Any]:
    match group:
        case {"hooks": list(handlers)}:
            return [
                handler.get("command") if isinstance(handler, dict) else None
                for handler in handlers
            ]
    return []


def _get_value_at(text: str, path: Sequence[JsonKey]) -> Any:
    value: Any = parse_json_settings(text)
    try:
        for key in path:
            value = value[key]
    except (LookupError, TypeError):
        return _MISSING
    return value


def _find_existing_prefix(text: str, path: tuple[str, ...]) -> tuple[str, ...]:
    """Return the longest prefix of `path` that exists in `text`."""
    return (
        path
        if _get_value_at(text, path) is not _MISSING
        else _find_existing_prefix(text, path[:-1])
    )


def _format_json_pointer(path: Sequence[JsonKey]) -> str:
    return "/" + "/".join(map(str, path))


def _make_type_error(description: str, expected_type: type, display_path: str) -> ScaffoldError:
    message = f"{description} must be a JSON {'array' if expected_type is list else 'object'}."
    return ScaffoldError(message, fix="Correct the file. Nothing was written.", path=display_path)
