"""Parse requested changes to domain files, and find the entries that they refer to."""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple

from scaffold.core.errors import ScaffoldError
from scaffold.core.text import format_list
from scaffold.memory.entries import MemoryEntry
from scaffold.memory.layout import DOMAIN_NAMES
from scaffold.memory.sections import (
    QUEUE_ARROW_PATTERN,
    is_placeholder_text,
)
from scaffold.memory.similarity import (
    contains_all_stems,
    extract_entry_subject,
    extract_word_stems,
    normalize_entry_text,
)

MEMORY_DESTINATIONS = (*DOMAIN_NAMES, "HEARTBEAT", "USER")
_DESTINATION_ALIASES = {name.lower().removesuffix("s"): name for name in MEMORY_DESTINATIONS} | {
    "infrastructure": "infra"
}

_QUEUE_LINE_PATTERN = (
    rf"(?s)(?:{QUEUE_ARROW_PATTERN})?\s*[*`]*([^\s:：*`]+)[*`]*\s*[:：](?:\*\*|`(?= ))?\s*(.*)"
)
_TAG_PATTERN = r"(?is)\\?\[(close|closed|new|open|add|update|supersedes\b:? *([^\]]*?))\\?\] *(.*)"
_SUPERSEDES_FIELD_PATTERN = r"(?im)^[^\w\n]*supersedes\**:\** *(.+)"


EntryOutcome = Literal["added", "closed", "replaced", "updated", "unchanged"]


class EntryChange(NamedTuple):
    """Add `text`, superseding the entries that `replaces` matches; or `close` its entry."""

    destination: str
    text: str
    close: bool = False
    replaces: tuple[str, ...] = ()


class AppliedChange(NamedTuple):
    outcome: EntryOutcome
    path: str
    line: int
    text: str
    previous_status: str = ""  # The project status that was overwritten.


class InvalidEntryChangeError(ScaffoldError):
    """An item has no valid destination or target entry. The handler must preserve the item."""


def parse_queue_line(item: str) -> EntryChange:
    """Parse an Extract Queue line such as `→ threads: [CLOSE] text`."""
    match = re.fullmatch(_QUEUE_LINE_PATTERN, item)
    if not match or is_placeholder_text(match[2]):
        raise InvalidEntryChangeError(
            "The queue item does not have the form `→ destination: text`.",
            fix="Write `→ lessons: text`.",
        )
    return parse_entry_change(match[1], match[2])


def parse_entry_change(destination: str, text: str) -> EntryChange:
    """Build a change from `text`, interpreting its `[TAG]` prefix or `Supersedes:` fields."""
    tag = re.fullmatch(_TAG_PATTERN, text)
    if tag and tag[3]:
        replaces = (tag[2],) if tag[2] else ()
        return EntryChange(destination, tag[3], tag[1].lower().startswith("close"), replaces)
    superseded_titles = re.findall(_SUPERSEDES_FIELD_PATTERN, text)
    return EntryChange(
        destination,
        text,
        False,
        tuple(title for title in superseded_titles if not is_placeholder_text(title)),
    )


def resolve_destination(name: str) -> str:
    destination = _DESTINATION_ALIASES.get(
        name.lower().rpartition("/")[2].removesuffix(".md").removesuffix("s")
    )
    if not destination:
        fix = f"Use one of: {', '.join(MEMORY_DESTINATIONS)}."
        raise InvalidEntryChangeError(f"There is no destination {name!r}.", fix=fix)
    return destination


def find_matching_entry(existing_entries: list[MemoryEntry], description: str) -> MemoryEntry:
    """Return the entry that `description` matches; raise if none or several active ones do."""
    normalized_description = normalize_entry_text(description)
    predicates: tuple[Callable[[MemoryEntry], bool], ...] = (
        lambda entry: normalize_entry_text(entry.text) == normalized_description,
        lambda entry: normalize_entry_text(entry.title) == normalized_description,
        lambda entry: contains_all_stems(entry.text, description),
        lambda entry: contains_all_stems(description, entry.title),
        lambda entry: _has_same_subject(entry, description),
    )
    for predicate in predicates:
        matches = list(filter(predicate, existing_entries))
        active_matches = [entry for entry in matches if entry.is_active]
        if len(active_matches) > 1:
            line_numbers = format_list([str(entry.line) for entry in active_matches])
            message = f"{description!r} matches the entries on lines {line_numbers}."
            raise InvalidEntryChangeError(message, fix="Quote more of the intended entry's text.")
        if matches:
            return (active_matches or matches)[-1]
    raise InvalidEntryChangeError(
        f"No entry matches {description!r}.", fix="Quote the text of an existing entry."
    )


def _has_same_subject(entry: MemoryEntry, description: str) -> bool:
    """Match `Rate limits: done` to `Rate limits: waiting`. One-word subjects never match."""
    subject = extract_entry_subject(description)
    return len(extract_word_stems(subject)) > 1 and contains_all_stems(entry.title, subject)
