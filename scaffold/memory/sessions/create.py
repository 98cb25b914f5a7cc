"""Create a session doc that starts with a digest of the memory relevant to its purpose."""

from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from scaffold.core.clock import get_local_time
from scaffold.core.secrets import redact_secrets
from scaffold.markdown.inline import collapse_whitespace
from scaffold.memory.layout import MemoryLayout, require_memory_layout
from scaffold.memory.naming import create_numbered_file, make_slug
from scaffold.memory.sessions.digest import Citation, collect_citations, group_citations
from scaffold.memory.sessions.document import NO_SUMMARY_TEXT
from scaffold.memory.sessions.ownership import make_claim, save_claim
from scaffold.storage.git import resolve_commit
from scaffold.templates import render_template
from scaffold.transcripts.session_turns import TURN_SEPARATOR, format_turn_lines


class NewSessionResult(NamedTuple):
    path: str
    digest: list[Citation]


def create_session(root: Path, title: str, purpose: str = "") -> NewSessionResult:
    layout = require_memory_layout(root)
    title, purpose = (collapse_whitespace(redact_secrets(text)) for text in (title, purpose))
    now, query = get_local_time(), f"{title} {purpose}"
    directory, stem = build_doc_location(layout, title, now)
    citations = collect_citations(layout, query)
    citations_by_heading = {
        heading: list(map(_build_citation_variables, citations))
        for heading, citations in group_citations(citations).items()
    }
    header_text = render_doc_header(
        layout, title, now, purpose=purpose, digest=citations_by_heading
    )
    prompt = format_turn_lines(layout.settings.user, "")
    path = create_numbered_file(
        directory, stem, "\n".join([header_text, "", TURN_SEPARATOR, "", *prompt, ""])
    )
    save_claim(layout, make_claim(layout, path)._replace(base=resolve_commit(root) or ""))
    return NewSessionResult(layout.format_path(path), citations)


def build_doc_location(layout: MemoryLayout, title: str, start_time: datetime) -> tuple[Path, str]:
    """Return the directory and file stem for a new session doc."""
    return (
        layout.sessions_directory / f"{start_time:%Y/%m-%B}",
        f"{start_time:%d-%a}_{make_slug(title, 'title')}",
    )


def render_doc_header(
    layout: MemoryLayout, title: str, start_time: datetime, **variables: object
) -> str:
    defaults = {
        "purpose": "",
        "source": "",
        "digest": {},
        "agent": layout.settings.agent,
    }
    return render_template(
        layout.root,
        "memory/session.md",
        title=title,
        started=f"{start_time:%Y-%m-%d %H:%M}",
        no_summary=NO_SUMMARY_TEXT,
        **defaults | variables,
    ).rstrip()


def _build_citation_variables(citation: Citation) -> dict[str, object]:
    return {
        "kind": citation.kind,
        "path": citation.path,
        "line": citation.line,
        "text": citation.text,
        "date": citation.date,
        "superseded": citation.superseded,
        "reason": citation.reason,
    }
