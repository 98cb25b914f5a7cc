"""Add summaries to session docs that lack one."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from scaffold.core.clock import get_local_date
from scaffold.core.errors import ScaffoldError
from scaffold.core.secrets import redact_secrets
from scaffold.memory.assistant import connect_assistant
from scaffold.memory.layout import MemoryLayout, require_memory_layout
from scaffold.memory.sections import is_placeholder_text
from scaffold.memory.sessions.document import (
    insert_doc_summary,
    iter_session_docs,
    parse_session_doc,
    read_session_doc,
)
from scaffold.memory.sessions.ownership import load_claims, resolve_doc_path
from scaffold.storage.files import read_text_file, update_file


class SummarizeResult(NamedTuple):
    written_paths: list[str]
    unsummarized_paths: list[str]
    read_errors: list[str]


class _SummaryReply(BaseModel):
    summary: str


def summarize_sessions(
    root: Path,
    doc_path: Path | None = None,
    summary: str = "",
    *,
    offline: bool = False,
    on_progress: Callable[[str], None] = lambda _: None,
) -> SummarizeResult:
    """Write `summary` to `doc_path`, or have a model summarize each doc that has no summary."""
    layout = require_memory_layout(root)
    if summary and not doc_path:
        raise ScaffoldError(
            "A summary was given without a session doc.", fix="Name the doc to write it to."
        )
    paths = [resolve_doc_path(layout, doc_path)] if doc_path else _list_inactive_docs(layout)
    if summary:
        _write_summary(layout, paths[0], summary)
        return SummarizeResult([layout.format_path(paths[0])], [], [])
    unsummarized_paths, read_errors = _find_unsummarized_docs(layout, paths)
    assistant = connect_assistant(root, on_progress, offline=offline or not unsummarized_paths)
    if not assistant:
        return SummarizeResult(
            [], [layout.format_path(path) for path in unsummarized_paths], read_errors
        )
    for number, path in enumerate(unsummarized_paths, 1):
        on_progress(f"{number}/{len(unsummarized_paths)} {layout.format_path(path)}")
        _write_summary(
            layout,
            path,
            assistant.request_reply("summarize", read_text_file(path), _SummaryReply).summary,
        )
    return SummarizeResult(
        [layout.format_path(path) for path in unsummarized_paths], [], read_errors
    )


def _list_inactive_docs(layout: MemoryLayout) -> list[Path]:
    today = str(get_local_date())
    active_docs = {
        claim.doc for claim in load_claims(layout) if claim.day == today and not claim.flushed
    }
    return [
        path
        for path in iter_session_docs(layout.sessions_directory)
        if layout.format_path(path) not in active_docs
    ]


def _find_unsummarized_docs(
    layout: MemoryLayout, paths: list[Path]
) -> tuple[list[Path], list[str]]:
    unsummarized_paths, read_errors = [], []
    for path in paths:
        try:
            doc = read_session_doc(layout, path)
            if doc.messages and not doc.summary:
                unsummarized_paths.append(path)
        except ScaffoldError as error:
            read_errors.append(f"{layout.format_path(path)}: {error.message}")
    return unsummarized_paths, read_errors


def _write_summary(layout: MemoryLayout, path: Path, summary: str) -> None:
    if is_placeholder_text(summary):
        raise ScaffoldError(
            "The summary is empty.", fix="Describe the session's work in the summary.", path=path
        )
    redacted_summary = redact_secrets(summary.strip())
    update_file(
        path,
        lambda text: insert_doc_summary(parse_session_doc(layout, path, text), redacted_summary),
    )
