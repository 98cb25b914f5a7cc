"""Read and append turns, rejecting duplicates and replies to unread messages."""

from pathlib import Path
from typing import NamedTuple

from scaffold.core.errors import ScaffoldError
from scaffold.core.secrets import redact_secrets
from scaffold.markdown.fences import close_open_fences, scan_fences
from scaffold.markdown.inline import collapse_whitespace
from scaffold.markdown.lines import apply_line_edits, splice_lines, split_lines
from scaffold.memory.layout import MemoryLayout, require_memory_layout
from scaffold.memory.naming import make_short_id
from scaffold.memory.recall.lessons import find_relevant_lessons
from scaffold.memory.recall.models import Passage
from scaffold.memory.sessions.document import SessionDoc, parse_session_doc, read_session_doc
from scaffold.memory.sessions.inline_edits import find_inline_messages, save_reply_baseline
from scaffold.memory.sessions.ownership import SessionClaim, lock_claims, require_claim, save_claim
from scaffold.storage.files import read_text_file, update_file
from scaffold.transcripts.session_turns import (
    TURN_SEPARATOR,
    DocTurn,
    format_turn_lines,
    parse_speaker,
)


class PendingTurns(NamedTuple):
    path: str
    unanswered: list[DocTurn]
    edited: list[DocTurn]  # Earlier messages that are new or changed since the last reading.
    inline: list[DocTurn]  # Text typed inside the agent's turns since its last reply.
    stray_line: int | None  # A line that appears to be typed outside any turn.
    lessons: list[Passage]  # The lessons that match the messages.


class ReplyResult(NamedTuple):
    path: str
    line: int
    speaker: str
    added: bool  # False if the doc already ended with this reply.


def read_pending_turns(
    root: Path, user_message: str = "", doc_path: Path | None = None
) -> PendingTurns:
    """Return the unanswered turns from disk, after appending `user_message` if given."""
    layout = require_memory_layout(root)
    with lock_claims(layout):
        claim = require_claim(layout, doc_path)
        path = root / claim.doc
        if user_message.strip():
            update_file(path, lambda text: _append_user_message(layout, path, text, user_message))
        doc = read_session_doc(layout, path)
        inline = find_inline_messages(layout, doc)
        save_reply_baseline(layout, doc, overwrite=False)
        save_claim(layout, claim._replace(seen=(*hash_user_turns(doc), *map(_hash_turn, inline))))
    unanswered = doc.unanswered
    edited = [
        turn for turn in _find_unread_turns(doc, claim) if turn not in unanswered and claim.seen
    ]
    text = "\n".join(turn.text for turn in (*unanswered, *edited, *inline))
    return PendingTurns(
        claim.doc,
        unanswered,
        edited,
        inline,
        None if unanswered else _find_stray_line(doc),
        find_relevant_lessons(root, text) if text else [],
    )


def append_reply(root: Path, message: str, doc_path: Path | None = None) -> ReplyResult:
    """Append `message` as the agent's turn, followed by an empty prompt for the user."""
    if not message.strip():
        raise ScaffoldError(
            "The message is empty.", fix="Pass the message as an argument or on stdin."
        )
    layout = require_memory_layout(root)
    with lock_claims(layout):
        claim = require_claim(layout, doc_path)
        path = root / claim.doc
        old_text = read_text_file(path)
        new_text = update_file(path, lambda text: _append_agent_turn(layout, claim, text, message))
        doc = parse_session_doc(layout, path, new_text)
        save_reply_baseline(layout, doc)
        save_claim(layout, claim._replace(seen=hash_user_turns(doc), flushed=False))
    reply = next(turn for turn in reversed(doc.messages) if doc.is_agent_turn(turn))
    return ReplyResult(claim.doc, reply.line, doc.agent_name, new_text != old_text)


def hash_user_turns(doc: SessionDoc) -> tuple[str, ...]:
    return tuple(_hash_turn(turn) for turn in doc.messages if not doc.is_agent_turn(turn))


def append_doc_turn(doc: SessionDoc, speaker: str, message: str) -> str:
    """Return the text of `doc` with a turn appended, replacing a trailing empty prompt."""
    new_lines = format_turn_lines(speaker, redact_secrets(message))
    if speaker != doc.user_name:
        new_lines += ["", TURN_SEPARATOR, "", *format_turn_lines(doc.user_name, "")]
    source_lines = split_lines(doc.text)
    if doc.turns and not doc.turns[-1].text:
        start = doc.turns[-1].line
        if len(doc.turns) == 1 and doc.header.rstrip().split("\n")[-1] != TURN_SEPARATOR:
            new_lines = [TURN_SEPARATOR, "", *new_lines]
    else:
        start = doc.turns[-1].end + 1 if doc.turns else len(source_lines) + 1
        new_lines = ["", TURN_SEPARATOR, "", *new_lines]
    text = splice_lines(doc.text, start, len(source_lines) + 1, new_lines)
    return _close_open_fences(text, doc, source_lines[: start - 1])


def is_same_message(turn: DocTurn, message: str) -> bool:
    """Return whether `turn` equals `message`, ignoring line wrapping."""
    stored_text = "\n".join(close_open_fences(split_lines(message)))
    return _normalize_message(turn.text) in (
        _normalize_message(message),
        _normalize_message(stored_text),
    )


def _close_open_fences(text: str, doc: SessionDoc, existing_lines: list[str]) -> str:
    """Close unterminated fences, which would pair with a later one and hide the turns between."""
    if not scan_fences(existing_lines)[1]:
        return text
    header = doc.header.rstrip().removesuffix(TURN_SEPARATOR).rstrip()
    spans = [
        (1, header.count("\n") + 1 if header else 0),
        *((turn.line, turn.end) for turn in doc.turns),
    ]
    segments = ((end + 1, existing_lines[line - 1 : end]) for line, end in spans)
    edits = [
        (line_number, line_number, close_open_fences(segment)[len(segment) :])
        for line_number, segment in segments
    ]
    return apply_line_edits(text, edits)


def _append_user_message(layout: MemoryLayout, path: Path, text: str, user_message: str) -> str:
    doc = parse_session_doc(layout, path, text)
    if any(is_same_message(turn, user_message) for turn in doc.unanswered):
        return doc.text
    return append_doc_turn(doc, doc.user_name, user_message)


def _append_agent_turn(layout: MemoryLayout, claim: SessionClaim, text: str, message: str) -> str:
    doc = parse_session_doc(layout, layout.root / claim.doc, text)
    unanswered = doc.unanswered
    inline = find_inline_messages(layout, doc)
    if doc.messages and not (unanswered or inline) and is_same_message(doc.messages[-1], message):
        return text
    if unread_turns := [
        *(turn for turn in _find_unread_turns(doc, claim) if claim.seen or turn in unanswered),
        *(turn for turn in inline if _hash_turn(turn) not in claim.seen),
    ]:
        raise ScaffoldError(
            f"{unread_turns[0].speaker} wrote on this line after you last read the doc, "
            "so the reply was not added.",
            fix="Run `scaffold session go`, then send the reply again.",
            path=claim.doc,
            line=unread_turns[0].line,
        )
    return append_doc_turn(doc, doc.agent_name, message)


def _find_unread_turns(doc: SessionDoc, claim: SessionClaim) -> list[DocTurn]:
    """Return the user turns not in `claim.seen`, counting duplicates such as a second "yes"."""
    remaining_digests, unread = list(claim.seen), []
    for turn in (turn for turn in doc.messages if not doc.is_agent_turn(turn)):
        if (digest := _hash_turn(turn)) in remaining_digests:
            remaining_digests.remove(digest)
        else:
            unread.append(turn)
    return unread


def _find_stray_line(doc: SessionDoc) -> int | None:
    """Find a user label inside the last turn, which indicates a missing or misplaced `===`."""
    if not doc.turns:
        return None
    source_lines = split_lines(doc.text)
    fenced, _ = scan_fences(source_lines)
    for index in range(doc.turns[-1].line, len(source_lines)):
        if index not in fenced and parse_speaker(source_lines[index]) == doc.user_name:
            return index + 1
    return None


def _normalize_message(text: str) -> str:
    return collapse_whitespace(redact_secrets(text))


def _hash_turn(turn: DocTurn) -> str:
    text = collapse_whitespace(turn.text).rstrip("`~ ")  # Closing a fence is not an edit.
    return make_short_id(text, 12)
