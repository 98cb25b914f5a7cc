"""Derive proposals without a model, from log items that the domain files lack."""

from collections.abc import Iterator
from datetime import date, timedelta

from scaffold.core.clock import get_local_date
from scaffold.core.secrets import redact_secrets
from scaffold.memory.daily_log import LogBlock, iter_log_blocks
from scaffold.memory.daily_log_writer import list_pending_items
from scaffold.memory.entries import MemoryEntry, read_entries
from scaffold.memory.entry_changes import (
    MEMORY_DESTINATIONS,
    EntryChange,
    InvalidEntryChangeError,
    find_matching_entry,
    parse_entry_change,
    parse_queue_line,
    resolve_destination,
)
from scaffold.memory.layout import MemoryLayout
from scaffold.memory.open_builds import collect_build_facts
from scaffold.memory.reflect.proposals import Proposal, load_proposal_store, make_proposal
from scaffold.memory.similarity import (
    contains_all_stems,
    extract_entry_subject,
    extract_word_stems,
    is_similar_text,
)

DEFAULT_REFLECT_DAYS = 7
_DESTINATION_BY_SECTION = {
    "discoveries": "lessons",
    "rules": "lessons",
    "decisions": "decisions",
    "threads": "threads",
}

EntriesByDestination = dict[str, list[MemoryEntry]]


def get_reflect_start_date(days: int) -> date:
    """Return the date `days` ago. It is inclusive, so a weekly run covers the last run's day."""
    return get_local_date() - timedelta(min(days, 36_500))


def read_destination_entries(layout: MemoryLayout) -> EntriesByDestination:
    return {name: read_entries(layout.resolve_file(name)) for name in MEMORY_DESTINATIONS}


def propose_from_logs(layout: MemoryLayout, days: int) -> list[Proposal]:
    entries_by_destination, proposals = read_destination_entries(layout), list[Proposal]()
    blocks = list(iter_log_blocks(layout))[::-1]
    for block in blocks:  # A pending queue item is proposed at any age.
        proposals += _iter_queue_proposals(layout, block, entries_by_destination)
    for block in (block for block in blocks if block.day >= get_reflect_start_date(days)):
        for candidate in _iter_unfiled_proposals(layout, block, entries_by_destination):
            if not any(is_similar_text(candidate.text, other.text) for other in proposals):
                proposals.append(candidate)
        proposals += _iter_close_proposals(layout, block, entries_by_destination["threads"])
    return [
        *proposals,
        *_iter_merge_proposals(layout, entries_by_destination, get_reflect_start_date(days)),
    ]


def propose_from_builds(layout: MemoryLayout) -> list[Proposal]:
    """Return proposals from the open builds, except those already filed or rejected."""
    facts = collect_build_facts(layout.root)
    if not facts:
        return []
    entries_by_destination = read_destination_entries(layout)
    resolved_ids = load_proposal_store(layout).resolved_ids
    proposals = []
    for fact in facts:
        text = redact_secrets(fact.text)
        if not _has_similar_entry(text, entries_by_destination[fact.destination]):
            day = fact.date or str(get_local_date())
            proposals.append(make_proposal(EntryChange(fact.destination, text), day, fact.source))
    return [proposal for proposal in proposals if proposal.id not in resolved_ids]


def _iter_queue_proposals(
    layout: MemoryLayout, block: LogBlock, entries_by_destination: EntriesByDestination
) -> Iterator[Proposal]:
    for item in list_pending_items(block):
        text, note = redact_secrets(item.text), ""
        change = EntryChange("", text)
        try:
            change = parse_queue_line(text)
            change = change._replace(destination=resolve_destination(change.destination))
            for description in (change.text,) if change.close else change.replaces:
                find_matching_entry(entries_by_destination[change.destination], description)
        except InvalidEntryChangeError as error:
            note = str(error)
        source = _format_source_location(layout, block, item.line)
        yield make_proposal(change, str(block.day), source, queue_item=item.text, note=note)


def _iter_unfiled_proposals(
    layout: MemoryLayout, block: LogBlock, entries_by_destination: EntriesByDestination
) -> Iterator[Proposal]:
    for key, destination in _DESTINATION_BY_SECTION.items():
        existing_entries = [
            *entries_by_destination[destination],
            *(entries_by_destination["infra"] if destination == "lessons" else ()),
        ]
        for item in block.get_items(key):
            change = parse_entry_change(destination, redact_secrets(item.text))
            if not _has_similar_entry(change.text, existing_entries):
                source = _format_source_location(layout, block, item.line)
                yield make_proposal(change, str(block.day), source)


def _iter_close_proposals(
    layout: MemoryLayout, block: LogBlock, threads: list[MemoryEntry]
) -> Iterator[Proposal]:
    for thread in (entry for entry in threads if entry.is_active and entry.date <= str(block.day)):
        subject = extract_entry_subject(thread.text)
        is_specific = len(extract_word_stems(subject)) > 1
        if any(contains_all_stems(item.text, subject) for item in block.get_items("threads")):
            continue
        for item in block.get_items("shipped"):
            if is_similar_text(item.text, subject) or (
                is_specific and contains_all_stems(item.text, subject)
            ):
                change = EntryChange("threads", thread.title, close=True)
                source = _format_source_location(layout, block, item.line)
                yield make_proposal(change, str(block.day), source, note=f"Shipped: {item.text}")


def _iter_merge_proposals(
    layout: MemoryLayout, entries_by_destination: EntriesByDestination, since: date
) -> Iterator[Proposal]:
    """Propose merging each entry dated `since` or later with its duplicates, in the newest text."""
    for name in ("lessons", "infra", "people", "threads"):
        active_entries = sorted(
            (entry for entry in entries_by_destination[name] if entry.is_active),
            key=lambda entry: entry.date,
        )
        while active_entries and (newest := active_entries.pop()).date >= str(since):
            duplicates = [
                entry for entry in active_entries if is_similar_text(entry.text, newest.text)
            ]
            active_entries = [entry for entry in active_entries if entry not in duplicates]
            if duplicates:
                change = EntryChange(
                    name, newest.text, replaces=tuple(entry.text for entry in (*duplicates, newest))
                )
                source = f"{layout.format_path(layout.resolve_file(name))}:{newest.line}"
                yield make_proposal(change, newest.date, source)


def _has_similar_entry(text: str, existing_entries: list[MemoryEntry]) -> bool:
    return any(
        is_similar_text(entry.text, text) or contains_all_stems(entry.text, text)
        for entry in existing_entries
    )


def _format_source_location(layout: MemoryLayout, block: LogBlock, line: int) -> str:
    return f"{layout.format_path(block.path)}:{line}"
