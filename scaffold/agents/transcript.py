"""The interface of an agent's JSON Lines transcripts, and reading them in bounded memory."""

import json
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from pkgutil import resolve_name
from typing import IO, Any, NamedTuple

from scaffold.agents.chat import Chat, ChatTurn
from scaffold.agents.registry import AGENTS
from scaffold.core.errors import ScaffoldError
from scaffold.core.text import pluralize

TranscriptRecord = dict[str, Any]

MAX_TRANSCRIPT_CHARACTERS = 20_000_000
MAX_RECORD_BYTES = 256_000_000  # A record embeds its images.


class TranscriptFormat(NamedTuple):
    """The functions that locate and parse one agent's transcripts."""

    find_files: Callable[[Path], Iterable[Path]]  # Candidates for the project at the given root.
    is_own_record: Callable[[TranscriptRecord], bool]
    read_working_directory: Callable[[Path], str]  # "" for a subagent's or an unknown session.
    parse_records: Callable[[Iterable[TranscriptRecord]], Chat]


def load_transcript_formats() -> list[TranscriptFormat]:
    names = (spec.transcript_format for spec in AGENTS.values())
    return [resolve_name(name) for name in names if name]


def iter_transcript_records(stream: IO[bytes]) -> Iterator[TranscriptRecord]:
    """Yield each JSON object. Skip invalid lines: a running agent's last line is incomplete."""
    while line := stream.readline(MAX_RECORD_BYTES + 1):
        if len(line) > MAX_RECORD_BYTES:
            raise ScaffoldError(
                f"A record is over the limit of {MAX_RECORD_BYTES // 1_000_000} MB.",
                fix="Paste the chat into a text file.",
                path=getattr(stream, "name", None),
            )
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            continue
        if isinstance(record, dict):
            yield record


def find_header_value(
    get_value: Callable[[TranscriptRecord], str | None], max_records: int, path: Path
) -> str:
    """Return the first value that `get_value` finds in the first `max_records` of `path`, or ""."""
    with path.open("rb") as stream:
        header = islice(iter_transcript_records(stream), max_records)
        return next(filter(None, map(get_value, header)), "")


class TurnBuffer:
    """A buffer that drops its oldest turns beyond `MAX_TRANSCRIPT_CHARACTERS`."""

    def __init__(self) -> None:
        self.retained: deque[ChatTurn] = deque()
        self._character_count = 0
        self._dropped_count = 0

    def __len__(self) -> int:
        return self._dropped_count + len(self.retained)

    def add_turn(self, turn: ChatTurn) -> None:
        if not turn.text:
            return
        self.retained.append(turn)
        self._character_count += len(turn.text)
        while self._character_count > MAX_TRANSCRIPT_CHARACTERS:
            self._character_count -= len(self.retained.popleft().text)
            self._dropped_count += 1

    def truncate_to(self, length: int) -> None:
        while self.retained and len(self) > length:
            self._character_count -= len(self.retained.pop().text)

    def format_omission_note(self) -> str:
        dropped_text = pluralize(self._dropped_count, "message")
        return (
            f"too long to hold, so without its first {dropped_text}" if self._dropped_count else ""
        )
