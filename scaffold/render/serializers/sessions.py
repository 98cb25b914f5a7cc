"""Serializers for the `session` commands."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from scaffold.memory.sessions.backfill import SummarizeResult
    from scaffold.memory.sessions.chat_import import ChatImportResult
    from scaffold.memory.sessions.conversation import PendingTurns, ReplyResult
    from scaffold.memory.sessions.create import NewSessionResult
    from scaffold.memory.sessions.current import CurrentSession
    from scaffold.memory.sessions.digest import Citation
    from scaffold.memory.sessions.resume import CheckpointResult, LaterEvent, ReanimateResult
    from scaffold.transcripts.session_turns import DocTurn


def serialize_new_session(result: NewSessionResult) -> dict[str, object]:
    return {"path": result.path, "digest": list(map(_serialize_citation, result.digest))}


def serialize_current_session(result: CurrentSession | None) -> dict[str, object] | None:
    if result is None:
        return None
    return {
        "path": result.path,
        "title": result.title,
        "checkpoint": result.checkpoint,
        "unanswered_line": result.unanswered_line,
    }


def serialize_checkpoint(result: CheckpointResult) -> dict[str, object]:
    return {"path": result.path, "line": result.line, "has_state": result.has_state}


def serialize_resumed_session(result: ReanimateResult) -> dict[str, object]:
    return {
        "path": result.path,
        "title": result.title,
        "era": result.last_active_date,
        "purpose": result.purpose,
        "summary": result.summary,
        "checkpoint": _serialize_session_turn(result.checkpoint) if result.checkpoint else None,
        "turns": list(map(_serialize_session_turn, result.turns)),
        "earlier_turns": result.earlier_turn_count,
        "unanswered": result.has_unanswered,
        "later": list(map(_serialize_later_entry, result.later_events)),
        "more_later": result.omitted_event_count,
    }


def serialize_session_summaries(result: SummarizeResult) -> dict[str, object]:
    return {
        "written": result.written_paths,
        "lacking": result.unsummarized_paths,
        "unreadable": result.read_errors,
    }


def serialize_imported_session(result: ChatImportResult) -> dict[str, object]:
    """The top-level keys describe the first chat."""
    chats = [
        {
            "path": chat.path,
            "source": chat.source,
            "turns": chat.turn_count,
            "added": chat.added_count,
            "note": chat.note,
        }
        for chat in result.chats
    ]
    return {**chats[0], "chats": chats, "skipped": list(map(str, result.errors))}


def serialize_pending_messages(result: PendingTurns) -> dict[str, object]:
    return {
        "path": result.path,
        "unanswered": list(map(_serialize_session_turn, result.unanswered)),
        "edited": list(map(_serialize_session_turn, result.edited)),
        "inline": list(map(_serialize_session_turn, result.inline)),
        "stray_line": result.stray_line,
        "lessons": [
            {"path": lesson.path, "line": lesson.line, "text": lesson.text, "date": lesson.date}
            for lesson in result.lessons
        ],
    }


def serialize_reply(result: ReplyResult) -> dict[str, object]:
    return {
        "path": result.path,
        "line": result.line,
        "speaker": result.speaker,
        "added": result.added,
    }


def _serialize_citation(citation: Citation) -> dict[str, object]:
    return {
        "kind": citation.kind,
        "path": citation.path,
        "line": citation.line,
        "text": citation.text,
        "date": citation.date,
        "superseded": citation.superseded,
        "reason": citation.reason,
    }


def _serialize_session_turn(turn: DocTurn) -> dict[str, object]:
    return {"speaker": turn.speaker, "text": turn.text, "line": turn.line}


def _serialize_later_entry(entry: LaterEvent) -> dict[str, object]:
    return {"date": entry.date, "path": entry.path, "line": entry.line, "text": entry.text}
