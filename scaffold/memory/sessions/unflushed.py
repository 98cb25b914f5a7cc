"""Find session docs whose work never reached the log. Hooks import this: keep imports light."""

import re
from contextlib import suppress
from datetime import date
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from scaffold.core.errors import ScaffoldError
from scaffold.markdown.inline import collapse_whitespace
from scaffold.memory.daily_log import iter_log_blocks
from scaffold.memory.entries import find_iso_dates
from scaffold.memory.layout import MemoryLayout
from scaffold.memory.sessions.document import (
    CHECKPOINT_SPEAKER,
    SessionDoc,
    iter_session_docs,
    parse_session_doc,
)
from scaffold.memory.sessions.ownership import SessionClaim, load_claims
from scaffold.storage.files import read_text_file

_MAX_DOCS_SCANNED = 20
_MAX_DOCS_REPORTED = 3


class UnflushedDoc(NamedTuple):
    date: str  # The day of the last activity.
    path: str
    title: str
    next_step: str  # From the last checkpoint; empty if there is none.


def find_unflushed_docs(
    layout: MemoryLayout, current_doc: str, last_flush_date: str
) -> list[UnflushedDoc]:
    """Return the latest unflushed docs other than `current_doc`, newest first.

    A doc without a checkpoint is reported only until a session is flushed on a later day.
    """
    open_claims = {claim.doc: claim for claim in load_claims(layout) if not claim.flushed}
    recent_paths = islice(iter_session_docs(layout.sessions_directory), _MAX_DOCS_SCANNED)
    names = {*map(layout.format_path, recent_paths), *list(open_claims)[-_MAX_DOCS_SCANNED:]}
    docs = []
    for name in names - {current_doc}:
        with suppress(OSError, ScaffoldError):  # An unreadable doc must not block the greeting.
            docs.append(
                _inspect_doc(layout, layout.root / name, open_claims.get(name), last_flush_date)
            )
    return sorted(filter(None, docs), reverse=True)[:_MAX_DOCS_REPORTED]


def _inspect_doc(
    layout: MemoryLayout, path: Path, open_claim: SessionClaim | None, last_flush_date: str
) -> UnflushedDoc | None:
    text = read_text_file(path)
    is_recent = open_claim and open_claim.day >= last_flush_date
    if not is_recent and f"**{CHECKPOINT_SPEAKER}:**" not in text:
        return None
    doc = parse_session_doc(layout, path, text)
    checkpoint = doc.checkpoint.text if doc.checkpoint else ""
    days = find_iso_dates(f"{checkpoint[:10]} {open_claim.day if open_claim else ''} {doc.day}")
    if not (days and (checkpoint or (is_recent and doc.messages))):
        return None
    if doc.summary and not (open_claim and _has_checkpoint_after_flush(layout, doc, checkpoint)):
        return None
    return UnflushedDoc(
        str(max(days)), layout.format_path(path), doc.title, _extract_next_step(checkpoint)
    )


def _has_checkpoint_after_flush(layout: MemoryLayout, doc: SessionDoc, checkpoint: str) -> bool:
    checkpoint_date = min(find_iso_dates(checkpoint[:10]), default=date.max)
    return checkpoint_date != date.max and not any(
        block.doc == layout.format_path(doc.path) and f"{block.day} {block.time}" > checkpoint[:16]
        for block in iter_log_blocks(layout, checkpoint_date)
    )


def _extract_next_step(checkpoint: str) -> str:
    """Return the `Next:` clause of `checkpoint`, or else the first line of its state."""
    match = re.search(r"\bNext:.+", checkpoint.replace("**", "")) or re.search(
        r"(?<=\n\n)(?!- (?:Build|Git|Uncommitted): ).+", checkpoint
    )
    return collapse_whitespace(match[0].removeprefix("- ")) if match else ""
