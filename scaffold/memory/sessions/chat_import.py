"""Import transcripts as session docs."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from scaffold.agents.chat import Chat
from scaffold.agents.registry import TRANSCRIPT_AGENTS_TEXT
from scaffold.core.clock import get_local_time
from scaffold.core.errors import ScaffoldError
from scaffold.core.secrets import redact_secrets
from scaffold.core.text import truncate_text
from scaffold.markdown.inline import collapse_whitespace
from scaffold.markdown.lines import splice_lines, split_lines_with_endings
from scaffold.memory.layout import MemoryLayout, require_memory_layout
from scaffold.memory.naming import create_numbered_file
from scaffold.memory.sessions.create import build_doc_location, render_doc_header
from scaffold.memory.sessions.document import (
    SessionDoc,
    iter_session_docs,
    parse_session_doc,
    read_session_doc,
)
from scaffold.memory.sessions.ownership import lock_claims
from scaffold.storage.digests import hash_blob
from scaffold.storage.files import update_file
from scaffold.transcripts.discovery import iter_project_chats, make_no_chat_error
from scaffold.transcripts.reader import read_chat
from scaffold.transcripts.session_turns import TURN_SEPARATOR, format_turn_lines

_HEADER_BYTES = 16_000
_CHAT_SUFFIXES = (".jsonl", ".json", ".md", ".txt")


class ImportedChat(NamedTuple):
    path: str
    source: str
    turn_count: int
    added_count: int
    note: str


class ChatImportResult(NamedTuple):
    chats: list[ImportedChat]  # Never empty.
    errors: list[ScaffoldError]  # One for each source that was skipped.


def import_chats(
    root: Path, sources: Sequence[Path] = (), title: str = "", *, include_all: bool = False
) -> ChatImportResult:
    """Import `sources`, by default the project's latest chat. A rerun adds only newer turns.

    A source is a file or a directory of files. `include_all` adds every chat of the project.
    Raise if nothing can be imported.
    """
    layout = require_memory_layout(root)
    paths = [path for source in sources for path in _expand_source(source)]
    if title and (len(paths) > 1 or include_all):
        raise ScaffoldError(
            "--title was given for several chats.", fix="Omit it, or import one chat."
        )
    errors = list[ScaffoldError]()
    chats: Iterable[Chat] = _iter_readable_chats(paths, errors)
    if include_all or not sources:
        project_chats = (chat_file.chat for chat_file in iter_project_chats(root))
        chats = chain(chats, islice(project_chats, None if include_all else 1))
    with lock_claims(layout):
        docs_by_origin = _index_imported_docs(layout)
        imported = [_import_chat(layout, chat, title, docs_by_origin) for chat in chats]
    if not imported:
        raise errors[0] if errors else make_no_chat_error(root)
    return ChatImportResult(imported, errors)


def _expand_source(source: Path) -> list[Path]:
    """Return `source`, or the chat files directly in it. Subdirectories hold subagents' chats."""
    if not source.is_dir():
        return [source]
    paths = [
        path
        for path in source.iterdir()
        if path.suffix.lower() in _CHAT_SUFFIXES and path.is_file()
    ]
    if not paths:
        fix = f"Name a directory with files that end in {', '.join(_CHAT_SUFFIXES)}."
        raise ScaffoldError("The directory contains no transcript.", fix=fix, path=source)
    return sorted(paths)


def _iter_readable_chats(paths: list[Path], errors: list[ScaffoldError]) -> Iterator[Chat]:
    """Yield the chat in each of `paths`, appending to `errors` for a path that has none."""
    for path in paths:
        try:
            chat = read_chat(path)
        except ScaffoldError as error:
            errors.append(error)
        except OSError as error:
            errors.append(ScaffoldError(f"{error.strerror}.", fix="Check the path.", path=path))
        else:
            if chat and chat.turns:
                yield chat
                continue
            fix = f"Name a {TRANSCRIPT_AGENTS_TEXT} transcript, a chat export or a pasted chat."
            errors.append(ScaffoldError("The file contains no conversation.", fix=fix, path=path))


def _index_imported_docs(layout: MemoryLayout) -> dict[str, Path]:
    docs_by_origin: dict[str, Path] = {}
    for path in iter_session_docs(layout.sessions_directory):
        with path.open("rb") as file:
            for origin in re.findall(rb"(?m)^- Source: ([^\r\n]+)", file.read(_HEADER_BYTES)):
                docs_by_origin.setdefault(origin.decode(errors="replace"), path)
    return docs_by_origin


def _import_chat(
    layout: MemoryLayout, chat: Chat, title: str, docs_by_origin: dict[str, Path]
) -> ImportedChat:
    turns = _extract_redacted_turns(layout, chat)
    origin = collapse_whitespace(f"{chat.kind} {chat.id or _compute_fingerprint(turns)}")
    if origin not in docs_by_origin:
        docs_by_origin[origin] = _create_import_doc(layout, chat, title, origin)
    path = docs_by_origin[origin]
    existing_count = len(read_session_doc(layout, path).messages)
    update_file(path, lambda text: _append_new_turns(parse_session_doc(layout, path, text), turns))
    return ImportedChat(
        layout.format_path(path),
        chat.kind,
        len(turns),
        len(turns[existing_count:]),
        chat.omission_note,
    )


def _extract_redacted_turns(layout: MemoryLayout, chat: Chat) -> list[tuple[str, str]]:
    names = {"user": layout.settings.user, "assistant": layout.settings.agent}
    nonempty_turns = (turn for turn in chat.turns if turn.text.strip())
    return [(names[turn.role], redact_secrets(turn.text)) for turn in nonempty_turns]


def _compute_fingerprint(turns: list[tuple[str, str]]) -> str:
    return hash_blob("\n".join(text for _, text in turns[:2]).encode())[:12]


def _create_import_doc(layout: MemoryLayout, chat: Chat, title: str, origin: str) -> Path:
    start_time = next((turn.timestamp for turn in chat.turns if turn.timestamp), get_local_time())
    raw_title = (title or chat.title or chat.turns[0].text).encode(errors="replace").decode()
    title = truncate_text(collapse_whitespace(redact_secrets(raw_title)), 60)
    directory, stem = build_doc_location(
        layout, title if any(map(str.isalnum, title)) else "chat", start_time
    )
    return create_numbered_file(
        directory, stem, render_doc_header(layout, title, start_time, source=origin) + "\n"
    )


def _append_new_turns(doc: SessionDoc, turns: list[tuple[str, str]]) -> str:
    new_lines = [
        line
        for speaker, text in turns[len(doc.messages) :]
        for line in ("", TURN_SEPARATOR, "", *format_turn_lines(speaker, text))
    ]
    end = len(split_lines_with_endings(doc.text)) + 1
    return splice_lines(doc.text, end, end, new_lines)
