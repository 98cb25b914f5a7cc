"""Detect a chat's format from its content, and parse it."""

import io
import re
from pathlib import Path
from typing import IO

from scaffold.agents.chat import Chat
from scaffold.agents.transcript import (
    MAX_RECORD_BYTES,
    iter_transcript_records,
    load_transcript_formats,
)
from scaffold.core.errors import ScaffoldError
from scaffold.storage.files import MAX_TEXT_BYTES, open_input_file
from scaffold.transcripts.exports import (
    check_export_size,
    parse_export_json,
    read_export_zip,
    select_chat,
)
from scaffold.transcripts.plain_text import parse_text_chat

_HEAD_BYTES = 1_000_000
_EXPORT_KEY_PATTERN = rb'(?<!\\)"(?:chat_messages|mapping)"\s*:\s*[\[{]'
_BOM = b"\xef\xbb\xbf"


def read_chat(path: Path) -> Chat | None:
    """Return the chat at `path`, or None if it is not one. `export.zip#SELECTOR` selects one."""
    file, selector = split_chat_selector(path)
    with open_input_file(file) as stream:
        if not stream.seekable():
            raise ScaffoldError("The path is a pipe.", fix="Save the chat to a file.", path=file)
        return read_chat_stream(stream, str(file), selector)


def split_chat_selector(path: Path) -> tuple[Path, str]:
    match = re.fullmatch(r"(?i)(.*?\.(?:zip|json))#(.*)", str(path))
    return (Path(match[1]), match[2]) if match and not path.exists() else (path, "")


def read_chat_stream(stream: IO[bytes], source_name: str, selector: str = "") -> Chat | None:
    """Parse a chat from `stream`, which must be seekable and is left at any position."""
    size = stream.seek(0, io.SEEK_END)
    stream.seek(0)
    head = stream.read(_HEAD_BYTES).removeprefix(_BOM).lstrip()
    stream.seek(0)
    if head.startswith(b"PK\x03\x04"):
        return _select_exported_chat(read_export_zip(stream, source_name), selector, source_name)
    if head.startswith(b"{") and (chat := _read_transcript(head, stream)):
        return chat
    if not re.match(rb'\[?\s*\{\s*"', head):
        return _parse_text_bytes(stream.read(size)) if size <= MAX_TEXT_BYTES else None
    if re.search(_EXPORT_KEY_PATTERN, head):
        check_export_size(size, source_name)
        return _select_exported_chat(
            parse_export_json(stream.read(size), source_name), selector, source_name
        )
    if b'"data_files"' in head and b'"export_url"' in head:
        fix = "Download the conversations zip that it links to, and name that."
        raise ScaffoldError(
            "The file is only the index of a claude.ai export.", fix=fix, path=source_name
        )
    return None


def _read_transcript(head: bytes, stream: IO[bytes]) -> Chat | None:
    transcript_formats = load_transcript_formats()
    if not re.search(_EXPORT_KEY_PATTERN, head):
        # An image can make the first message longer than `head`.
        head = stream.read(_HEAD_BYTES) + stream.readline(MAX_RECORD_BYTES)
        stream.seek(0)
    for record in iter_transcript_records(io.BytesIO(head)):
        for transcript_format in transcript_formats:
            if transcript_format.is_own_record(record):
                return transcript_format.parse_records(iter_transcript_records(stream))
    return None


def _parse_text_bytes(content: bytes) -> Chat | None:
    try:
        return parse_text_chat(content.decode())
    except UnicodeDecodeError:
        return None


def _select_exported_chat(chats: list[Chat], selector: str, source_name: str) -> Chat:
    if not chats:
        fix = "Name a claude.ai or ChatGPT export, which has a conversations.json."
        raise ScaffoldError("There is no conversation in the file.", fix=fix, path=source_name)
    return select_chat(chats, selector, source_name)
