"""The agent-independent model of a conversation."""

from datetime import datetime
from typing import Literal, NamedTuple

ChatRole = Literal["user", "assistant"]


class ChatTurn(NamedTuple):
    """One message, without tool calls, tool results or thinking."""

    role: ChatRole
    speaker: str
    text: str
    timestamp: datetime | None = None
    is_plan: bool = False  # Proposed by the agent in plan mode.
    line: int = 1  # First line of `text` in a text file.
    is_revision: bool = False  # The whole text of an earlier document, after an edit.


class Chat(NamedTuple):
    kind: str  # Display name, such as "pasted chat".
    turns: tuple[ChatTurn, ...]
    title: str = ""
    id: str = ""
    omission_note: str = ""  # Describes omitted conversations or truncated turns.
    plan_file: str = ""  # Path of the plan mode's file.
    is_rendered: bool = False  # Markdown is stripped and lines, commands too, are wrapped.


def parse_timestamp(value: object) -> datetime | None:
    """Convert an ISO 8601 or Unix timestamp to local time; return None for any other value."""
    try:
        if isinstance(value, int | float):
            return datetime.fromtimestamp(value).astimezone()
        return datetime.fromisoformat(str(value)).astimezone()
    except (ValueError, OverflowError, OSError):
        return None


def extract_message_text(content: object) -> str:
    """Return the text of `content`, a string or a list of strings and blocks.

    A lone surrogate is valid in JSON but not in UTF-8, so it becomes `?`.
    """
    match content:
        case str():
            return content.encode(errors="replace").decode().strip()
        case list():
            return "\n\n".join(filter(None, map(extract_message_text, content)))
        case {"type": "text" | "Text" | "audio_transcription", "text": str(text)}:
            return extract_message_text(text)
    return ""
