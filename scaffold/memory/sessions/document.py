"""Parse session docs. Hooks import this: keep imports light."""

import os
import re
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import NamedTuple

from scaffold.agents.registry import AGENTS
from scaffold.core.errors import ScaffoldError
from scaffold.markdown.lines import split_lines, split_lines_with_endings
from scaffold.markdown.managed_block import (
    find_managed_block,
    get_managed_block_body,
    set_managed_block,
)
from scaffold.memory.layout import MemoryLayout
from scaffold.memory.recall.dates import find_file_date
from scaffold.storage.files import read_text_file
from scaffold.transcripts.session_turns import DocTurn, parse_doc_turns

CHECKPOINT_SPEAKER = "Checkpoint"
NO_SUMMARY_TEXT = "No summary yet."
_AGENT_NAMES = ("agent", "assistant", *AGENTS, "chatgpt")
_SUMMARY_MARKER_PATTERN = r"(?i)<!--(?=[^<>]*?summary)[^<>]*+(?<=--)>"


class SessionDoc(NamedTuple):
    path: Path
    text: str
    header: str  # The text before the first turn.
    turns: list[DocTurn]
    agent_name: str
    user_name: str

    @property
    def title(self) -> str:
        heading = re.search(r"(?m)^# +(.+)", self.header)
        return heading[1].strip() if heading else self.path.stem.split("_", 1)[-1]

    @property
    def day(self) -> date | None:
        return find_doc_date(self.path, self.header)

    @property
    def summary(self) -> str:
        """The summary; empty until the session is flushed."""
        if find_managed_block(self.header, "summary", self.path):
            body = get_managed_block_body(self.header, "summary")
            return body.removeprefix(NO_SUMMARY_TEXT).strip()
        segments = re.split(_SUMMARY_MARKER_PATTERN, self.header, maxsplit=2)
        return segments[1].strip() if len(segments) == 3 else ""

    @property
    def messages(self) -> list[DocTurn]:
        return [turn for turn in self.turns if turn.text and turn.speaker != CHECKPOINT_SPEAKER]

    @property
    def checkpoint(self) -> DocTurn | None:
        return next(
            (turn for turn in reversed(self.turns) if turn.speaker == CHECKPOINT_SPEAKER), None
        )

    @property
    def unanswered(self) -> list[DocTurn]:
        """The messages after the agent's last turn."""
        messages = self.messages
        last_reply_line = max(
            (turn.line for turn in messages if self.is_agent_turn(turn)), default=0
        )
        return [turn for turn in messages if turn.line > last_reply_line]

    def is_agent_turn(self, turn: DocTurn) -> bool:
        return turn.speaker.lower() == self.agent_name.lower()

    def get_field(self, name: str) -> str:
        return _find_header_field(self.header, name)


def read_session_doc(layout: MemoryLayout, path: Path) -> SessionDoc:
    return parse_session_doc(layout, path, read_text_file(path))


def parse_session_doc(layout: MemoryLayout, path: Path, text: str) -> SessionDoc:
    turns = parse_doc_turns(text)
    header = "\n".join(split_lines(text)[: turns[0].line - 1 if turns else None])
    speakers = list(
        dict.fromkeys(turn.speaker for turn in turns if turn.speaker != CHECKPOINT_SPEAKER)
    )
    agent = _find_header_field(header, "Agent") or _infer_agent_name(
        speakers, layout.settings.agent
    )
    # An empty prompt may have been ignored.
    active_speakers = {turn.speaker for turn in turns if turn.text}
    user_names = (
        name
        for name in sorted(speakers, key=lambda name: name not in active_speakers)
        if name.lower() != agent.lower()
    )
    return SessionDoc(path, text, header, turns, agent, next(user_names, layout.settings.user))


def read_doc_summary(layout: MemoryLayout, path: Path) -> str:
    """Return the summary of the doc at `path`, or an empty string if it is unreadable."""
    try:
        return read_session_doc(layout, path).summary
    except ScaffoldError:
        return ""


def insert_doc_summary(doc: SessionDoc, summary: str) -> str:
    """Return the text of `doc` with `summary` below any front matter and title."""
    preamble = re.match(r"(?s)(?:---\n.*?\n---\n+)?(?:# [^\n]*\n+)?", f"{doc.header}\n")
    line = preamble[0].count("\n") + 1 if preamble and doc.header else 1
    # Edit only the header, because a message may quote the block's markers.
    header = "".join(
        split_lines_with_endings(doc.text)[: doc.turns[0].line - 1 if doc.turns else None]
    )
    new_header = set_managed_block(header, "summary", summary, line=line, path=doc.path)
    return new_header + doc.text[len(header) :]


def find_doc_date(path: Path, header: str = "") -> date | None:
    iso_date = find_file_date("/".join(path.parts[-3:]), header)
    return date.fromisoformat(iso_date) if iso_date else None


def iter_session_docs(directory: Path) -> Iterator[Path]:
    """Yield docs in descending order of their dated paths, listing directories lazily."""
    if not directory.is_dir():
        return
    for entry in sorted(os.scandir(directory), key=lambda entry: entry.name, reverse=True):
        if entry.name.startswith("."):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from iter_session_docs(Path(entry.path))
        elif entry.name.endswith(".md") and entry.is_file():
            yield Path(entry.path)


def _find_header_field(header: str, name: str) -> str:
    below_summary = header.rpartition("scaffold:summary:end")[2]
    match = re.search(rf"(?m)^[-*] {name}: +(.+)", below_summary)
    return match[1].strip() if match else ""


def _infer_agent_name(speakers: list[str], configured_name: str) -> str:
    """Return the speaker with a known agent name, else the second speaker."""
    for candidate in (configured_name.lower(), *_AGENT_NAMES):
        for name in speakers:
            if name.lower() == candidate:
                return name
    return speakers[1] if len(speakers) > 1 else configured_name
