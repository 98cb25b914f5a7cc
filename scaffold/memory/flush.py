"""The `flush` operation: write a session summary to the domain files, doc and daily log.

Every write is idempotent and the log is written last, so a rerun completes an interrupted flush.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from scaffold.core.clock import get_local_date
from scaffold.core.errors import ScaffoldError
from scaffold.core.text import pluralize
from scaffold.memory.assistant import connect_assistant
from scaffold.memory.boot_context import load_active_lessons
from scaffold.memory.corrections import Correction, extract_corrections
from scaffold.memory.daily_log_writer import (
    LogSession,
    find_previous_block,
    write_log_block,
)
from scaffold.memory.entry_changes import (
    AppliedChange,
)
from scaffold.memory.filing import FilingResult, UnfiledItem, file_summary_items
from scaffold.memory.health import HealthWarning, check_thread_health, read_open_threads
from scaffold.memory.layout import MemoryLayout, require_memory_layout
from scaffold.memory.merge_attributes import ensure_merge_attributes
from scaffold.memory.reflect.proposals import Proposal
from scaffold.memory.reflect.scan import propose_from_builds
from scaffold.memory.sections import format_bullet_lines
from scaffold.memory.sessions.document import (
    SessionDoc,
    insert_doc_summary,
    parse_session_doc,
    read_session_doc,
)
from scaffold.memory.sessions.ownership import (
    SessionClaim,
    find_claim,
    lock_claims,
    require_claim,
    save_claim,
)
from scaffold.memory.similarity import is_similar_text, normalize_entry_text
from scaffold.memory.summary import SessionSummary, parse_session_summary
from scaffold.memory.worktree import describe_changed_files, find_commit_before
from scaffold.storage.files import update_file
from scaffold.templates import render_template

SummaryAuthor = Literal["agent", "model", "nobody"]


class FlushResult(NamedTuple):
    ok: bool
    log_path: str
    line: int
    doc_path: str
    summary_author: SummaryAuthor
    is_rerun: bool
    applied_changes: list[AppliedChange]
    unfiled_items: list[UnfiledItem]
    correction_candidates: list[Correction]  # Found in the doc, and not filed.
    build_proposals: list[Proposal]
    health_warnings: list[HealthWarning]
    closing_steps: str = ""


def flush_session(
    root: Path,
    summary: SessionSummary | None,
    doc_path: Path | None = None,
    *,
    offline: bool = False,
    on_progress: Callable[[str], None] = lambda _: None,
) -> FlushResult:
    """Record `summary`. If it is None, a model writes one from the doc, when one is available."""
    layout = require_memory_layout(root)
    closing_steps = render_template(root, "memory/closing.md").strip()
    claim = find_claim(layout, doc_path) if summary else require_claim(layout, doc_path)
    if summary and claim and not doc_path and _is_stale_claim(layout, claim, summary):
        claim = None
    author: SummaryAuthor = "agent"
    if summary is None:
        assert claim
        summary, author = _generate_summary(layout, claim, offline, on_progress)
    with lock_claims(layout):
        # Reload the claim: another session may have taken the doc before the lock was held.
        claim = claim and require_claim(layout, root / claim.doc)
        return _record_summary(layout, summary, claim, author)._replace(closing_steps=closing_steps)


def _record_summary(
    layout: MemoryLayout, summary: SessionSummary, claim: SessionClaim | None, author: SummaryAuthor
) -> FlushResult:
    doc = read_session_doc(layout, layout.root / claim.doc) if claim else None
    base_commit = (claim and claim.base) or find_commit_before(
        layout, (doc and doc.day) or get_local_date()
    )
    changed_files = describe_changed_files(layout, base_commit) or summary.files
    session = LogSession(
        summary.summary, claim.doc if claim else "", doc.title if doc else "Session"
    )
    previous_block = find_previous_block(layout, session)
    corrections = _detect_corrections(summary, doc, claim)
    rules = [correction.text for correction in corrections if correction.is_standing_rule]
    ensure_merge_attributes(layout)
    filing = file_summary_items(
        layout,
        summary.model_copy(update={"corrections": summary.corrections or rules}),
        previous_block,
    )
    load_active_lessons(layout)  # Fills the cache for the next session's hook.
    if claim and author != "nobody":
        _extend_doc_summary(layout, claim, "" if previous_block else summary.summary, filing)
    log_summary = summary.model_copy(update={"files": changed_files, "queue": filing.log_lines})
    block = write_log_block(layout, session, log_summary, previous_block)
    if claim and doc:
        if author != "nobody":
            claim = claim._replace(flushed_message_count=len(doc.messages))
        save_claim(layout, claim._replace(flushed=author != "nobody"))
    return FlushResult(
        ok=not filing.unfiled_items,
        log_path=layout.format_path(block.path),
        line=block.line,
        doc_path=session.doc,
        summary_author=author,
        is_rerun=bool(previous_block),
        applied_changes=filing.applied_changes,
        unfiled_items=filing.unfiled_items,
        correction_candidates=[item for item in corrections if not item.is_standing_rule],
        build_proposals=propose_from_builds(layout),
        health_warnings=check_thread_health(layout, get_local_date()),
    )


def _is_stale_claim(layout: MemoryLayout, claim: SessionClaim, summary: SessionSummary) -> bool:
    """Return whether `claim` is a terminal's flushed doc and `summary` is not a rerun."""
    if claim.owner or not claim.flushed:
        return False
    return not find_previous_block(layout, LogSession(summary.summary, claim.doc, ""))


def _generate_summary(
    layout: MemoryLayout, claim: SessionClaim, offline: bool, on_progress: Callable[[str], None]
) -> tuple[SessionSummary, SummaryAuthor]:
    if claim.flushed:  # A model would duplicate the summary in different words.
        fix = "To add to its log entry, pass a summary: `scaffold flush FILE`."
        raise ScaffoldError("The session doc is already flushed.", fix=fix, path=claim.doc)
    doc = read_session_doc(layout, layout.root / claim.doc)
    if doc.messages and (assistant := connect_assistant(layout.root, on_progress, offline=offline)):
        reply = assistant.request_reply("flush", _build_model_input(layout, doc), SessionSummary)
        return parse_session_summary(reply.model_dump_json(), "The model's reply"), "model"
    turn_count_text = pluralize(len(doc.messages), "turn")
    fallback_text = f"{doc.title}: {turn_count_text}, closed with no summary."
    return SessionSummary(summary=fallback_text), "nobody"


def _build_model_input(layout: MemoryLayout, doc: SessionDoc) -> str:
    threads = "".join(f"- {thread.title}\n" for thread in read_open_threads(layout))
    return f"<open-threads>\n{threads}</open-threads>\n\n<doc>\n{doc.text}\n</doc>"


def _detect_corrections(
    summary: SessionSummary, doc: SessionDoc | None, claim: SessionClaim | None
) -> list[Correction]:
    """Return the corrections since the last flush of `doc`, unless `summary` states them."""
    if summary.corrections or not (doc and claim):
        return []
    return [
        correction
        for correction in extract_corrections(doc, claim.flushed_message_count)
        if not any(is_similar_text(item, correction.text) for item in summary.queue)
    ]


def _extend_doc_summary(
    layout: MemoryLayout, claim: SessionClaim, summary: str, filing: FilingResult
) -> None:
    """Append `summary`, the decisions and the threads to the doc's summary, skipping repeats."""
    path = layout.root / claim.doc
    labels = {
        ("decisions", False): "Decided",
        ("threads", False): "Open",
        ("threads", True): "Closed",
    }
    items = [
        f"{label}: {change.text.splitlines()[0]}"
        for change in filing.filed_changes
        if (label := labels.get((change.destination, change.close)))
    ]

    def edit_text(text: str) -> str:
        doc = parse_session_doc(layout, path, text)
        old_text = f" {normalize_entry_text(doc.summary)}. "

        def is_new(addition: str) -> bool:
            return not re.search(rf" {re.escape(normalize_entry_text(addition))}[.! ]", old_text)

        bullet_lines = [
            line for item in filter(is_new, items) for line in format_bullet_lines(item)
        ]
        additions = [summary if is_new(summary) else "", "\n".join(bullet_lines)]
        if not any(additions):
            return text
        return insert_doc_summary(doc, "\n\n".join(filter(None, (doc.summary, *additions))))

    update_file(path, edit_text)
