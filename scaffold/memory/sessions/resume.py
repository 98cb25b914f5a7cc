"""Write checkpoints to a session doc, and resume a session from its doc."""

import re
from datetime import date
from pathlib import Path
from typing import NamedTuple

from scaffold.core.clock import get_local_time
from scaffold.core.text import format_list
from scaffold.markdown.inline import format_code_span
from scaffold.memory.daily_log import LogBlock, iter_log_blocks
from scaffold.memory.entries import find_iso_dates, read_entries
from scaffold.memory.layout import DOMAIN_NAMES, MemoryLayout, require_memory_layout
from scaffold.memory.open_builds import list_resume_points
from scaffold.memory.sessions.conversation import append_doc_turn, hash_user_turns, is_same_message
from scaffold.memory.sessions.document import (
    CHECKPOINT_SPEAKER,
    SessionDoc,
    find_doc_date,
    iter_session_docs,
    parse_session_doc,
    read_doc_summary,
    read_session_doc,
)
from scaffold.memory.sessions.inline_edits import save_reply_baseline
from scaffold.memory.sessions.ownership import (
    load_claims,
    lock_claims,
    make_claim,
    require_claim,
    resolve_doc_path,
    save_claim,
)
from scaffold.memory.similarity import normalize_entry_text
from scaffold.memory.worktree import describe_changed_files
from scaffold.storage.files import update_file
from scaffold.storage.git import query_git, resolve_commit
from scaffold.transcripts.session_turns import DocTurn

_RECENT_TURN_COUNT = 6
_MAX_LATER_EVENTS = 20


class CheckpointResult(NamedTuple):
    path: str
    line: int
    has_state: bool  # False if only git and build state was recorded.


class LaterEvent(NamedTuple):
    date: str
    path: str
    line: int
    text: str


class ReanimateResult(NamedTuple):
    path: str
    title: str
    last_active_date: str
    purpose: str
    summary: str
    checkpoint: DocTurn | None
    turns: list[DocTurn]  # The latest.
    earlier_turn_count: int
    has_unanswered: bool
    later_events: list[LaterEvent]  # The latest, oldest first.
    omitted_event_count: int


def write_checkpoint(root: Path, state: str = "", doc_path: Path | None = None) -> CheckpointResult:
    layout = require_memory_layout(root)
    body = "\n\n".join(filter(None, (state.strip(), _describe_project_state(layout))))
    with lock_claims(layout):
        claim = require_claim(layout, doc_path)
        path = root / claim.doc
        new_text = update_file(
            path, lambda text: _append_checkpoint(parse_session_doc(layout, path, text), body)
        )
        save_claim(layout, claim._replace(flushed=False))
    checkpoint_turn = parse_session_doc(layout, path, new_text).checkpoint
    return CheckpointResult(
        claim.doc, checkpoint_turn.line if checkpoint_turn else 1, bool(state.strip())
    )


def reanimate_session(root: Path, doc_path: Path) -> ReanimateResult:
    """Claim `doc_path` for this session, taking it over from any other owner."""
    layout = require_memory_layout(root)
    with lock_claims(layout):
        doc = read_session_doc(layout, resolve_doc_path(layout, doc_path))
        claim = make_claim(layout, doc.path)
        unflushed_bases = (
            other.base
            for other in load_claims(layout)
            if other.doc == claim.doc and not other.flushed
        )
        base = next(unflushed_bases, "") or resolve_commit(root) or ""
        save_claim(layout, claim._replace(base=base, seen=hash_user_turns(doc)))
        save_reply_baseline(layout, doc, overwrite=False)
    last_active_date, later_events = _collect_later_events(layout, doc)
    recent_turns = doc.messages[-max(_RECENT_TURN_COUNT, len(doc.unanswered)) :]
    return ReanimateResult(
        path=claim.doc,
        title=doc.title,
        last_active_date=str(last_active_date),
        purpose=doc.get_field("Purpose"),
        summary=doc.summary,
        checkpoint=doc.checkpoint,
        turns=recent_turns,
        earlier_turn_count=len(doc.messages) - len(recent_turns),
        has_unanswered=bool(doc.unanswered),
        later_events=later_events[-_MAX_LATER_EVENTS:],
        omitted_event_count=len(later_events[:-_MAX_LATER_EVENTS]),
    )


def _describe_project_state(layout: MemoryLayout) -> str:
    facts = [f"Build: {resume_point}" for resume_point in list_resume_points(layout.root)]
    if commit := resolve_commit(layout.root):
        branch = query_git(layout.root, "branch", "--show-current") or "HEAD"
        facts.append(f"Git: {format_code_span(branch)} at {commit[:10]}")
    if changed_files := describe_changed_files(layout, "HEAD"):
        facts.append(f"Uncommitted: {format_list(changed_files, 12)}")
    return "\n".join(f"- {fact}" for fact in facts)


def _append_checkpoint(doc: SessionDoc, body: str) -> str:
    last_turn = next((turn for turn in reversed(doc.turns) if turn.text), None)
    without_timestamp = last_turn and last_turn._replace(text=last_turn.text.partition("\n")[2])
    if (
        without_timestamp
        and without_timestamp.speaker == CHECKPOINT_SPEAKER
        and is_same_message(without_timestamp, body)
    ):
        return doc.text
    return append_doc_turn(doc, CHECKPOINT_SPEAKER, f"{get_local_time():%Y-%m-%d %H:%M}\n\n{body}")


def _collect_later_events(layout: MemoryLayout, doc: SessionDoc) -> tuple[date, list[LaterEvent]]:
    """Return the last date on which `doc` was active, and the memory added after it."""
    start_date = doc.day or date.fromtimestamp(doc.path.stat().st_mtime)
    blocks = list(iter_log_blocks(layout, start_date))[::-1]
    own_blocks = [block for block in blocks if block.doc == layout.format_path(doc.path)]
    checkpoint_dates = find_iso_dates(doc.checkpoint.text[:10]) if doc.checkpoint else []
    last_active_date = max([start_date, *checkpoint_dates, *(block.day for block in own_blocks)])
    last_own_index = blocks.index(own_blocks[-1]) if own_blocks else -1
    newer_blocks = [
        block
        for block in blocks[last_own_index + 1 :]
        if _is_later_block(block, doc, last_active_date)
    ]
    later_events = [
        LaterEvent(str(block.day), layout.format_path(block.path), block.line, block.summary)
        for block in newer_blocks
        if block.summary
    ]
    later_events += _find_later_docs(layout, last_active_date, newer_blocks)
    later_events += _find_later_entries(layout, last_active_date, newer_blocks)
    return last_active_date, sorted(later_events)


def _is_later_block(block: LogBlock, doc: SessionDoc, last_active_date: date) -> bool:
    doc_timestamps = (doc.get_field("Started"), doc.checkpoint.text[:16] if doc.checkpoint else "")
    last_active_time = max(f"{last_active_date} 00:00", *doc_timestamps)
    return block.day > last_active_date or f"{block.day} {block.time}" >= last_active_time


def _find_later_docs(
    layout: MemoryLayout, last_active_date: date, log_blocks: list[LogBlock]
) -> list[LaterEvent]:
    """Return the docs after `last_active_date` that are not in `log_blocks`."""
    events, flushed_docs = list[LaterEvent](), {block.doc for block in log_blocks}
    for path in iter_session_docs(layout.sessions_directory):
        day = find_doc_date(path)
        if day and day > last_active_date and layout.format_path(path) not in flushed_docs:
            summary = read_doc_summary(layout, path) if len(events) < _MAX_LATER_EVENTS else ""
            text = summary or "A session with no summary."
            events.append(LaterEvent(str(day), layout.format_path(path), 1, text))
    return events


def _find_later_entries(
    layout: MemoryLayout, last_active_date: date, log_blocks: list[LogBlock]
) -> list[LaterEvent]:
    """Return later entries. Entries have no time, so `log_blocks` decides same-day order."""
    queue_texts = [
        normalize_entry_text(item.text)
        for block in log_blocks
        if block.day == last_active_date
        for key in ("queue", "decisions", "threads")
        for item in block.get_items(key)
    ]
    events = []
    for path in map(layout.resolve_file, DOMAIN_NAMES):
        for entry in read_entries(path):
            day = max(
                [entry.date, *re.findall(r"\[(?:CLOSED|SUPERSEDED) ([\d-]{10})\]", entry.title)]
            )
            is_later_same_day = day == str(last_active_date) and any(
                normalize_entry_text(entry.title) in item for item in queue_texts
            )
            if day > str(last_active_date) or is_later_same_day:
                events.append(LaterEvent(day, layout.format_path(path), entry.line, entry.title))
    return events
