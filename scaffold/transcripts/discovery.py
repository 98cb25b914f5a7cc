"""Find a project's transcripts in the agent programs' directories."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from scaffold.agents.chat import Chat, ChatTurn, parse_timestamp
from scaffold.agents.registry import TRANSCRIPT_AGENTS_TEXT
from scaffold.agents.transcript import iter_transcript_records, load_transcript_formats
from scaffold.core.errors import ScaffoldError
from scaffold.storage.files import read_text_file
from scaffold.storage.project import find_project_root, is_inside_project


class ChatFile(NamedTuple):
    path: Path
    chat: Chat


def iter_project_chats(root: Path) -> Iterator[ChatFile]:
    """Lazily yield the chats of the project at `root`, newest first."""
    root = root.resolve()
    candidates = [
        (path, transcript_format)
        for transcript_format in load_transcript_formats()
        for path in transcript_format.find_files(root)
    ]
    candidates.sort(key=lambda pair: _get_mtime(pair[0]), reverse=True)
    for path, transcript_format in candidates:
        # An agent may remove a transcript at any time.
        with suppress(FileNotFoundError):
            if _belongs_to_project(transcript_format.read_working_directory(path), root):
                with path.open("rb") as stream:
                    chat = transcript_format.parse_records(iter_transcript_records(stream))
                if chat.turns:
                    yield ChatFile(path, _insert_plan_file(chat))


def make_no_chat_error(root: Path) -> ScaffoldError:
    return ScaffoldError(
        f"No chat with {TRANSCRIPT_AGENTS_TEXT} was found for {root}.",
        fix="Name the plan, transcript or pasted chat as a file.",
    )


def _get_mtime(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except FileNotFoundError:
        return 0


def _belongs_to_project(directory: str, root: Path) -> bool:
    """Return whether `directory` is under `root` and not in a nested repository."""
    working_directory = Path(directory)
    if not working_directory.is_absolute() or not is_inside_project(root, directory):
        return False
    return working_directory.is_dir() and find_project_root(working_directory) == root


def _insert_plan_file(chat: Chat) -> Chat:
    """Add the plan file as a turn if `chat` lacks its text (never proposed, or edited later)."""
    path = Path(chat.plan_file)
    if not path.is_file():
        return chat
    text, modified_time = read_text_file(path).strip(), parse_timestamp(_get_mtime(path))
    if not text or any(turn.is_plan and turn.text == text for turn in chat.turns):
        return chat
    index = sum(
        1
        for turn in chat.turns
        if not (turn.timestamp and modified_time and turn.timestamp > modified_time)
    )
    speaker = next((turn.speaker for turn in chat.turns if turn.role == "assistant"), "Assistant")
    plan_turn = ChatTurn("assistant", speaker, text, modified_time, is_plan=True)
    return chat._replace(turns=(*chat.turns[:index], plan_turn, *chat.turns[index:]))
