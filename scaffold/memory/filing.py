"""File the items of a session summary in the domain files."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from scaffold.core.clock import get_local_date
from scaffold.memory.daily_log import LogBlock
from scaffold.memory.daily_log_writer import (
    collect_logged_texts,
    format_resolved_item,
    list_pending_items,
    resolve_queue_item,
)
from scaffold.memory.entry_changes import (
    AppliedChange,
    EntryChange,
    InvalidEntryChangeError,
    parse_queue_line,
    resolve_destination,
)
from scaffold.memory.entry_editor import ChangeResult, apply_entry_changes
from scaffold.memory.layout import MemoryLayout
from scaffold.memory.similarity import contains_all_stems, normalize_entry_text
from scaffold.memory.summary import SessionSummary


class UnfiledItem(NamedTuple):
    """A queue item that could not be filed and stays pending in the log."""

    item: str
    reason: str


class FilingResult(NamedTuple):
    filed_changes: list[EntryChange]
    applied_changes: list[AppliedChange]  # The outcome of each of `filed_changes`.
    unfiled_items: list[UnfiledItem]
    log_lines: list[str]  # For the log's Extract Queue.


def file_summary_items(
    layout: MemoryLayout, summary: SessionSummary, previous_block: LogBlock | None
) -> FilingResult:
    """File the queue, decisions, threads and corrections, except those in `previous_block`."""
    section_items = list(_iter_section_items(summary, previous_block))
    corrections = _exclude_queued(summary.corrections, summary.queue, "lesson")
    items = [
        *summary.queue,
        *section_items,
        *(f"→ lessons: {text}" for text in corrections),
    ]
    changes, results = _apply_queue_items(
        layout, items, collect_logged_texts(previous_block, "queue")
    )
    pending_items = list_pending_items(previous_block) if previous_block else []
    filing = FilingResult([], [], [], [])
    for item in dict.fromkeys(items):
        result = results.get(item)
        if isinstance(result, InvalidEntryChangeError):
            filing.unfiled_items.append(UnfiledItem(item, str(result)))
            filing.log_lines.append(item)
        elif result:
            filing.filed_changes.append(change := changes[item])
            filing.applied_changes.append(result)
            line = _format_filed_line(change)
            if item not in section_items:  # Otherwise the log has it in its own section.
                was_suffix = f"\n- Was: {result.previous_status}" if result.previous_status else ""
                filing.log_lines.append(line + was_suffix)
            for pending_item in pending_items:
                if previous_block and _is_corrected_by(pending_item.text, change):
                    resolve_queue_item(
                        previous_block.path, previous_block.day, pending_item.text, line
                    )
    return filing


def _iter_section_items(summary: SessionSummary, previous_block: LogBlock | None) -> Iterator[str]:
    """Yield the decisions and open threads as queue items, except those that are already filed."""
    threads = _exclude_queued(summary.threads, summary.queue, "thread")
    queue_texts = collect_logged_texts(previous_block, "queue")
    for key, texts in (("decisions", summary.decisions), ("threads", threads)):
        logged_texts = collect_logged_texts(previous_block, key)
        for text in texts:
            item = f"→ {key}: {text}"
            is_pending = normalize_entry_text(item) in queue_texts
            if is_pending or normalize_entry_text(text) not in logged_texts:
                yield item


def _exclude_queued(texts: list[str], queue: list[str], destination: str) -> list[str]:
    """Drop each of `texts` whose words are all in one `queue` item for `destination`."""
    items = [item for item in queue if destination in item.partition(":")[0].lower()]
    return [text for text in texts if not any(contains_all_stems(item, text) for item in items)]


def _apply_queue_items(
    layout: MemoryLayout, items: list[str], logged_texts: set[str]
) -> tuple[dict[str, EntryChange], dict[str, ChangeResult]]:
    """Apply `items` with one write per file. An item filed in `logged_texts` has no result."""
    changes: dict[str, EntryChange] = {}
    results: dict[str, ChangeResult] = {}
    items_by_destination: defaultdict[str, list[str]] = defaultdict(list)
    for item in dict.fromkeys(items):
        try:
            change = parse_queue_line(item)
            changes[item] = change._replace(destination=resolve_destination(change.destination))
        except InvalidEntryChangeError as error:
            results[item] = error
            continue
        if normalize_entry_text(_format_filed_line(changes[item])) not in logged_texts:
            items_by_destination[changes[item].destination].append(item)
    for destination, batch in items_by_destination.items():
        batch_results = apply_entry_changes(
            layout, destination, [changes[item] for item in batch], get_local_date()
        )
        results.update(zip(batch, batch_results, strict=True))
    return changes, results


def _format_filed_line(change: EntryChange) -> str:
    """Format `change` for the log, without a decision's details."""
    text = change.text.partition("\n")[0] if change.destination == "decisions" else change.text
    return format_resolved_item(change.destination, f"[CLOSE] {text}" if change.close else text)


def _is_corrected_by(pending_item: str, change: EntryChange) -> bool:
    """Return whether `change` is `pending_item` with a corrected destination, tag or reference."""
    pending_title, title = (text.partition("\n")[0] for text in (pending_item, change.text))
    close_tag, description = pending_title.upper().partition("[CLOSE]")[1:]
    if change.close and close_tag:
        return contains_all_stems(title, description)
    return normalize_entry_text(pending_title).endswith(normalize_entry_text(title))
