"""Write a session's block to the daily log. A repeated flush adds only missing items."""

import re
from collections.abc import Callable
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from scaffold.core.clock import get_local_date, get_local_time
from scaffold.markdown.fences import close_open_fences
from scaffold.markdown.inline import format_code_span
from scaffold.markdown.lines import splice_lines, split_lines
from scaffold.memory.daily_log import (
    LogBlock,
    format_block_marker,
    iter_log_blocks,
    parse_daily_log,
    resolve_log_path,
)
from scaffold.memory.layout import MemoryLayout
from scaffold.memory.naming import make_short_id
from scaffold.memory.sections import (
    SectionItem,
    TitledSection,
    escape_section_text,
    format_bullet_lines,
)
from scaffold.memory.similarity import normalize_entry_text
from scaffold.memory.summary import SessionSummary
from scaffold.storage.files import update_file

_SECTION_TITLES = {
    "shipped": "Shipped",
    "decisions": "Decisions",
    "discoveries": "Discoveries",
    "threads": "Open threads",
    "stuck": "Stuck points",
    "rules": "Rule candidates",
    "notes": "Notes",
    "queue": "Extract Queue",
    "files": "Files changed",  # Last, because a union merge splits blocks at their common lines.
}
_RESOLVED_ITEM_PATTERN = r"(?s)(?:Filed in|Declined for) (\S+): (.*)"
_RERUN_WINDOW = timedelta(31)
_RERUN_WINDOW_WITHOUT_DOC = timedelta(hours=12)


class LogSession(NamedTuple):
    """The identity of a log block: a flush with the same `summary` and `doc` is a rerun."""

    summary: str
    doc: str
    title: str

    @property
    def id(self) -> str:
        identity = f"{self.doc}\n{normalize_entry_text(self.summary)}"
        return make_short_id(identity, 10)


def find_previous_block(layout: MemoryLayout, session: LogSession) -> LogBlock | None:
    """Return the block of an earlier flush of `session`. Without a doc, the window is shorter."""
    now = get_local_time()
    midnight = now.replace(hour=0, minute=0)
    since = now - _RERUN_WINDOW if session.doc else min(midnight, now - _RERUN_WINDOW_WITHOUT_DOC)
    for block in iter_log_blocks(layout, since.date()):
        if block.id == session.id and (block.day > since.date() or _is_at_or_after(block, since)):
            return block
    return None


def _is_at_or_after(block: LogBlock, start_time: datetime) -> bool:
    return (block.time or "00:00") >= f"{start_time:%H:%M}"


def list_pending_items(block: LogBlock) -> list[SectionItem]:
    """Return the queue items of `block` that are neither filed nor declined."""
    return [
        item
        for item in block.get_items("queue")
        if not re.match(rf"{_RESOLVED_ITEM_PATTERN}|\[[xX]\]", item.text)
    ]


def format_resolved_item(destination: str, text: str, *, filed: bool = True) -> str:
    """Format the log line that replaces a filed or declined queue item, preserving `text`."""
    return f"{'Filed in' if filed else 'Declined for'} {destination}: {text}"


def collect_logged_texts(block: LogBlock | None, key: str) -> set[str]:
    """Return the normalized items of section `key`, without the overwritten project statuses."""
    items = block.get_items(key) if block else []
    return {normalize_entry_text(item.text.split("\n- Was: ")[0]) for item in items}


def resolve_queue_item(path: Path, day: date, item: str, replacement: str) -> None:
    """Replace the pending queue `item` in the log at `path` with `replacement`."""

    def edit_text(text: str) -> str:
        pending_items = [
            pending_item
            for block in parse_daily_log(text, path, day)
            for pending_item in list_pending_items(block)
        ]
        for pending_item in reversed(pending_items):
            if pending_item.text == item:
                text = splice_lines(
                    text, pending_item.line, pending_item.end + 1, format_bullet_lines(replacement)
                )
        return text

    update_file(path, edit_text)


def write_log_block(
    layout: MemoryLayout,
    session: LogSession,
    summary: SessionSummary,
    previous_block: LogBlock | None,
) -> LogBlock:
    """Create or extend the block of `session`. `summary.queue` has resolved and pending lines."""
    day = previous_block.day if previous_block else get_local_date()
    path = previous_block.path if previous_block else resolve_log_path(layout, day)

    def find_block(text: str) -> LogBlock | None:
        blocks = parse_daily_log(text, path, day)
        return next((block for block in blocks if block.id == session.id), None)

    def edit_text(text: str) -> str:
        text = text if find_block(text) else _append_block(text or f"# {day}\n", session)
        items_by_key = summary.model_dump()
        for key in _SECTION_TITLES:
            text = _add_missing_items(text, find_block, key, items_by_key[key])
        return text

    block = find_block(update_file(path, edit_text))
    assert block
    return block


def _append_block(text: str, session: LogSession) -> str:
    source_lines = split_lines(text)
    header_lines = [
        *close_open_fences(source_lines)[len(source_lines) :],
        *([""] if source_lines and source_lines[-1].strip() else []),
        f"## {get_local_time():%H:%M} {session.title}",
        format_block_marker(session.id, session.doc),
        *(["", f"Doc: {format_code_span(session.doc)}"] if session.doc else []),
        *("", "### Summary", "", *escape_section_text(session.summary)),
    ]
    return splice_lines(text, len(source_lines) + 1, len(source_lines) + 1, header_lines)


def _round_trip_item(item: str) -> set[str]:
    """Return the normalized texts that `item` parses to after it is written to the log."""
    section = TitledSection("", "", 1, format_bullet_lines(item))
    return {normalize_entry_text(parsed_item.text) for parsed_item in section.items}


def _add_missing_items(
    text: str, find_block: Callable[[str], LogBlock | None], key: str, items: list[str]
) -> str:
    block = find_block(text) if items else None
    if not block:
        return text
    section = next((candidate for candidate in block.sections if candidate.key == key), None)
    existing_texts = {normalize_entry_text(item.text) for item in block.get_items(key)}
    missing = {
        normalize_entry_text(item): item
        for item in items
        if not _round_trip_item(item) <= existing_texts
    }
    new_lines = [line for item in missing.values() for line in format_bullet_lines(item)]
    if not section and new_lines:
        new_lines = ["", f"### {_SECTION_TITLES[key]}", "", *new_lines]
    insertion_line = (section or block.sections[-1]).end + 1
    return splice_lines(text, insertion_line, insertion_line, new_lines)
