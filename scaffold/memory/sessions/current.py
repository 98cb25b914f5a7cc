"""Identify this agent session's doc. Hooks import this: keep imports light."""

from pathlib import Path
from typing import NamedTuple

from scaffold.core.text import truncate_text
from scaffold.memory.layout import load_memory_layout
from scaffold.memory.sessions.document import read_session_doc
from scaffold.memory.sessions.ownership import find_own_claim

_MAX_CHECKPOINT_LENGTH = 1500


class CurrentSession(NamedTuple):
    path: str
    title: str
    checkpoint: str
    unanswered_line: int | None


def find_current_session(root: Path, session_id: str = "") -> CurrentSession | None:
    """Return this session's doc, or None. Hooks pass their `session_id`."""
    layout = load_memory_layout(root)
    claim = find_own_claim(layout, session_id)
    if not claim or (claim.flushed and not claim.owner):
        return None
    doc = read_session_doc(layout, root / claim.doc)
    checkpoint, unanswered = doc.checkpoint, doc.unanswered
    return CurrentSession(
        claim.doc,
        doc.title,
        checkpoint.text if checkpoint else "",
        unanswered[0].line if unanswered else None,
    )


def format_current_session(session: CurrentSession) -> str:
    output_lines = [
        f"This conversation is stored in {session.path}. Read from it with `scaffold session go`, "
        "and reply with `scaffold session say`."
    ]
    if session.unanswered_line:
        output_lines.append(f"The message on line {session.unanswered_line} awaits an answer.")
    if session.checkpoint:
        output_lines.append(
            f"Last checkpoint: {truncate_text(session.checkpoint, _MAX_CHECKPOINT_LENGTH)}"
        )
    return "\n".join(output_lines)
