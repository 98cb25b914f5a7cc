"""Merge two versions of a JSON record key by key, whatever keys it has."""

from collections.abc import Mapping
from difflib import SequenceMatcher
from typing import Any

from scaffold.audit.merge.conflicts import Hunk, Versions, merge_key_order, merge_remarks
from scaffold.markdown.lines import split_lines_with_endings
from scaffold.storage.records import parse_record, serialize_record

_ABSENT = object()
# Gate ids look like step ids, and the plan's steps are numbered by position.
_KEYS_WITHOUT_STEP_IDS = ("gates", "plan", "depends_on")


def merge_record(path: str, versions: Versions, id_map: Mapping[str, str]) -> str:
    """Return the merged record, with conflict markers around each value that is in dispute.

    `id_map` renumbers the steps of `versions.theirs`. Raise ScaffoldError if a side is invalid.
    """
    base = parse_record(versions.base, path) if versions.base else _ABSENT
    ours = parse_record(versions.ours, path)
    theirs = _renumber_steps(parse_record(versions.theirs, path), id_map)
    our_lines, their_lines = (
        split_lines_with_endings(serialize_record(_merge_value(base, ours, theirs, (), winner)))
        for winner in (0, 1)
    )
    if our_lines == their_lines:
        return "".join(our_lines)
    parts = []
    opcodes = SequenceMatcher(None, our_lines, their_lines).get_opcodes()
    for tag, our_start, our_stop, their_start, their_stop in opcodes:
        sides = our_lines[our_start:our_stop], their_lines[their_start:their_stop]
        hunk = Hunk(*sides, opening="<<<<<<< ours\n", closing=">>>>>>> theirs\n")
        parts += hunk.ours if tag == "equal" else [hunk.format_conflict()]
    return "".join(parts)


def _renumber_steps(value: Any, id_map: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {
            id_map.get(key, key): item
            if key in _KEYS_WITHOUT_STEP_IDS
            else _renumber_steps(item, id_map)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [
            id_map.get(item, item) if isinstance(item, str) else _renumber_steps(item, id_map)
            for item in value
        ]
    return value


def _merge_value(base: Any, ours: Any, theirs: Any, keys: tuple[str, ...], winner: int) -> Any:
    """Merge the values at `keys`. In a dispute, `winner` 0 selects `ours` and 1 `theirs`."""
    if theirs in (base, ours):
        return ours
    if ours == base:
        return theirs
    if isinstance(ours, dict) and isinstance(theirs, dict):
        # An entry with a timestamp, such as a sign-off, describes one event, so it stays whole.
        if keys and "at" in ours and "at" in theirs:
            return max(ours, theirs, key=lambda entry: str(entry["at"]))
        return _merge_mapping(base if isinstance(base, dict) else {}, ours, theirs, keys, winner)
    if isinstance(ours, list) and isinstance(theirs, list):
        indexed = map(_index_items, (base if isinstance(base, list) else [], ours, theirs))
        return list(
            _merge_mapping(next(indexed), next(indexed), next(indexed), keys, winner).values()
        )
    if keys[:1] == ("intents",) and isinstance(ours, str) and isinstance(theirs, str):
        return merge_remarks(base if isinstance(base, str) else "", ours, theirs)
    if keys == ("source_digest",):  # The merged source matches neither, so it is read again.
        return ours
    return (ours, theirs)[winner]


def _merge_mapping(
    base: dict[str, Any],
    ours: dict[str, Any],
    theirs: dict[str, Any],
    keys: tuple[str, ...],
    winner: int,
) -> dict[str, Any]:
    merged = {}
    for key in merge_key_order(ours, theirs):
        base_value, our_value, their_value = (
            side.get(key, _ABSENT) for side in (base, ours, theirs)
        )
        if (
            value := _merge_value(base_value, our_value, their_value, (*keys, key), winner)
        ) is not _ABSENT:
            merged[key] = value
    return merged


def _index_items(items: list[Any]) -> dict[str, Any]:
    """Key each item by its `id` or `path`, or else by its value, and by its occurrence."""
    indexed: dict[str, Any] = {}
    for item in items:
        key = repr((item.get("id") or item.get("path") or item) if isinstance(item, dict) else item)
        while key in indexed:
            key += "+"
        indexed[key] = item
    return indexed
