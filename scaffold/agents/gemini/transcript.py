"""Locate and parse Gemini CLI transcripts."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from scaffold.agents.chat import Chat, ChatTurn, extract_message_text, parse_timestamp
from scaffold.agents.transcript import TranscriptFormat, TranscriptRecord, TurnBuffer

_INJECTED_TAG_PATTERN = r"(?s)<(session_context|hook_context|state_snapshot)>.*?(?:</\1>|\Z)"


def _find_transcripts(root: Path) -> Iterator[Path]:
    """Yield the transcripts of all projects. Those of subagents are one directory deeper."""
    home_directory = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home())
    return (home_directory / ".gemini/tmp").glob("*/chats/session-*.jsonl")


def _read_working_directory(path: Path) -> str:
    return os.fsdecode((path.parents[1] / ".project_root").read_bytes().strip())


def _is_gemini_record(record: TranscriptRecord) -> bool:
    return "sessionId" in record and "projectHash" in record


def _parse_transcript(records: Iterable[TranscriptRecord]) -> Chat:
    """Parse a log in which a message is repeated each time that its tool calls change."""
    turns, session_id = TurnBuffer(), ""
    turn_count_before: dict[str, int] = {}  # Keyed by message id.
    seen_texts: set[tuple[str, int]] = set()
    for record in records:
        match record:
            case {"sessionId": value}:
                session_id = session_id or extract_message_text(value)
            case {"$rewindTo": str(message_id)}:
                turns.truncate_to(turn_count_before.get(message_id, len(turns)))
            case {"id": str(message_id), "type": "user" | "gemini" as author, "content": content}:
                turn_count_before.setdefault(message_id, len(turns))
                text, timestamp = _extract_text(content), parse_timestamp(record.get("timestamp"))
                if (message_id, hash(text)) not in seen_texts:
                    seen_texts.add((message_id, hash(text)))
                    turns.add_turn(
                        ChatTurn("user", "User", text, timestamp)
                        if author == "user"
                        else ChatTurn("assistant", "Gemini", text, timestamp)
                    )
    return Chat(
        "Gemini CLI transcript",
        tuple(turns.retained),
        id=session_id,
        omission_note=turns.format_omission_note(),
    )


def _extract_text(content: object) -> str:
    """Return the text of `content`, a string or a list of parts, without injected context."""
    match content:
        case list():
            return "\n\n".join(filter(None, map(_extract_text, content)))
        case {"text": str(text), **part} if not part.get("thought"):
            return _extract_text(text)
        case str():
            return extract_message_text(re.sub(_INJECTED_TAG_PATTERN, "", content))
    return ""


TRANSCRIPT_FORMAT = TranscriptFormat(
    find_files=_find_transcripts,
    is_own_record=_is_gemini_record,
    read_working_directory=_read_working_directory,
    parse_records=_parse_transcript,
)
