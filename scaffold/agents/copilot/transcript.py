"""Locate and parse Copilot CLI transcripts."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from scaffold.agents.chat import Chat, ChatTurn, extract_message_text, parse_timestamp
from scaffold.agents.transcript import (
    TranscriptFormat,
    TranscriptRecord,
    TurnBuffer,
    find_header_value,
)


def _find_transcripts(root: Path) -> Iterator[Path]:
    """Yield the transcripts of all projects, since their paths do not depend on `root`."""
    config_directory = Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot")
    return (config_directory / "session-state").glob("*/events.jsonl")


def _get_working_directory(record: TranscriptRecord) -> str | None:
    match record:
        case {"type": "session.start", "data": {"context": {"cwd": str(directory)}}}:
            return directory
    return None


def _is_copilot_record(record: TranscriptRecord) -> bool:
    match record:
        case {"type": "session.start" | "user.message" | "assistant.message", "data": dict()}:
            return True
    return False


def _parse_transcript(records: Iterable[TranscriptRecord]) -> Chat:
    turns, session_id, block_reason = TurnBuffer(), "", ""
    for record in records:
        timestamp = parse_timestamp(record.get("timestamp"))
        match record:
            case {"agentId": str()} | {"data": {"parentToolCallId": str()}}:
                pass  # A subagent's message.
            case {"type": "session.start", "data": {"sessionId": value}}:
                session_id = session_id or extract_message_text(value)
            case {"type": "hook.end", "data": {"output": {"reason": str(reason)}}}:
                block_reason = reason
            # A skill's text has a `source`, and a stop hook's reason is repeated as a prompt.
            case {"type": "user.message", "data": {"content": content, **data}}:
                if data.get("source") in (None, "user") and content != block_reason:
                    turns.add_turn(
                        ChatTurn("user", "User", extract_message_text(content), timestamp)
                    )
            case {"type": "assistant.message", "data": {"content": content}}:
                text = extract_message_text(content)
                turns.add_turn(ChatTurn("assistant", "Copilot", text, timestamp))
    return Chat(
        "Copilot CLI transcript",
        tuple(turns.retained),
        id=session_id,
        omission_note=turns.format_omission_note(),
    )


TRANSCRIPT_FORMAT = TranscriptFormat(
    find_files=_find_transcripts,
    is_own_record=_is_copilot_record,
    read_working_directory=partial(find_header_value, _get_working_directory, 1),
    parse_records=_parse_transcript,
)
