"""Locate and parse Codex transcripts.

Event records are parsed, because the model messages include injected text.
"""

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


def find_codex_transcripts(root: Path) -> Iterator[Path]:
    """Yield the Codex transcripts of all projects, since their paths do not depend on `root`."""
    config_directory = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    return (config_directory / "sessions").glob("*/*/*/rollout-*.jsonl")


def get_codex_working_directory(record: TranscriptRecord) -> str | None:
    """Return the session's working directory; None if `record` has none or is a subagent's."""
    match record:
        case {"type": "session_meta", "payload": {"cwd": str(directory), **payload}}:
            return None if payload.get("thread_source") == "subagent" else directory
    return None


def parse_codex_transcript(records: Iterable[TranscriptRecord]) -> Chat:
    turns, session_id = TurnBuffer(), ""
    for record in records:
        match record:
            case {"type": "session_meta", "payload": {"id": str(thread_id)}}:
                session_id = session_id or extract_message_text(thread_id)
            case {"type": "event_msg", "payload": event}:
                for turn in _iter_event_turns(event):
                    turns.add_turn(
                        turn._replace(timestamp=parse_timestamp(record.get("timestamp")))
                    )
    return Chat(
        "Codex transcript",
        tuple(turns.retained),
        id=session_id,
        omission_note=turns.format_omission_note(),
    )


def _iter_event_turns(event: object) -> Iterator[ChatTurn]:
    match event:
        case {"type": "item_completed", "item": item}:
            yield from _iter_event_turns(item)
        case {"type": "UserMessage", "content": content} | {
            "type": "user_message",
            "message": content,
        }:
            yield ChatTurn("user", "User", extract_message_text(content))
        case {"type": "Plan", "text": plan}:
            yield ChatTurn("assistant", "Codex", extract_message_text(plan), is_plan=True)
        case {"type": "AgentMessage", "content": content} | {
            "type": "agent_message",
            "message": content,
        }:
            before, _, rest = extract_message_text(content).partition("<proposed_plan>\n")
            plan, _, after = rest.partition("</proposed_plan>")
            yield ChatTurn("assistant", "Codex", before.strip())
            yield ChatTurn("assistant", "Codex", plan.strip(), is_plan=True)
            yield ChatTurn("assistant", "Codex", after.strip())


def _is_codex_record(record: TranscriptRecord) -> bool:
    match record:
        case {"type": str(), "payload": dict()}:
            return True
    return False


TRANSCRIPT_FORMAT = TranscriptFormat(
    find_files=find_codex_transcripts,
    is_own_record=_is_codex_record,
    read_working_directory=partial(find_header_value, get_codex_working_directory, 1),
    parse_records=parse_codex_transcript,
)
