"""Read a plan source, rejecting input that cannot be a plan or a chat."""

import io
import re
import sys
from pathlib import Path
from typing import IO

from scaffold.agents.chat import Chat
from scaffold.core.errors import ScaffoldError
from scaffold.markdown.fences import scan_fences
from scaffold.markdown.lines import split_lines
from scaffold.storage.files import MAX_TEXT_BYTES, decode_utf8, open_input_file
from scaffold.transcripts.reader import read_chat_stream, split_chat_selector

STDIN_SOURCE_NAME = "standard input"
_UTF16_BOMS = (b"\xff\xfe", b"\xfe\xff")
_UTF16_ASCII_PREFIX = rb"(?:[ -~\r\n]\0){4}|(?:\0[ -~\r\n]){4}"


def read_source_stdin() -> Chat | str:
    return _read_chat_or_text(sys.stdin.buffer, STDIN_SOURCE_NAME)


def read_source_file(path: Path) -> Chat | str:
    file, selector = split_chat_selector(path)
    try:
        with open_input_file(file) as stream:
            return _read_chat_or_text(stream, str(file), selector)
    except (FileNotFoundError, NotADirectoryError):
        fix = "Check the path. To read the plan from standard input, pass `-`."
        raise ScaffoldError("There is no such file or directory.", fix=fix, path=file) from None


def read_source_text(path: Path) -> str:
    with open_input_file(path) as stream:
        return _decode_text(_read_limited(stream, str(path)), str(path))


def _decode_text(content: bytes, name: str) -> str:
    """Decode `content`, removing any BOM and normalizing line endings."""
    if content.startswith(_UTF16_BOMS) or re.match(_UTF16_ASCII_PREFIX, content):
        raise ScaffoldError("The source is UTF-16 text.", fix="Save it as UTF-8.", path=name)
    if b"\0" in content or content.startswith(b"%PDF-"):
        fix = "Save the plan as markdown, plain text or JSON."
        raise ScaffoldError("The source is a binary file.", fix=fix, path=name)
    source_lines = split_lines(decode_utf8(content, name))
    _reject_merge_conflicts(source_lines, name)
    return "\n".join(source_lines) + "\n"


def _read_chat_or_text(stream: IO[bytes], name: str, selector: str = "") -> Chat | str:
    if not stream.seekable():
        stream = io.BytesIO(_read_limited(stream, name))
    if chat := read_chat_stream(stream, name, selector):
        return chat
    stream.seek(0)
    text = _decode_text(_read_limited(stream, name), name)
    if not text.strip():
        raise ScaffoldError("The source is empty.", fix="Give a plan or a chat.", path=name)
    return text


def _read_limited(stream: IO[bytes], name: str) -> bytes:
    content = stream.read(MAX_TEXT_BYTES + 1)
    if len(content) > MAX_TEXT_BYTES:
        raise ScaffoldError(
            f"The source is over the limit of {MAX_TEXT_BYTES // 1_000_000} MB.",
            fix="Split the plan. A transcript or chat export may be larger if passed by path.",
            path=name,
        )
    return content


def _reject_merge_conflicts(source_lines: list[str], name: str) -> None:
    """Raise on conflict markers outside code fences, since both sides would become steps."""
    marker_indices = [
        index for index, line in enumerate(source_lines) if line.startswith("<<<<<<< ")
    ]
    following_lines = source_lines[marker_indices[0] :] if marker_indices else []
    if not any(line.startswith(">>>>>>> ") for line in following_lines):
        return
    if unfenced_indices := set(marker_indices) - scan_fences(source_lines)[0]:
        message, line = "The plan has an unresolved merge conflict.", min(unfenced_indices) + 1
        raise ScaffoldError(message, fix="Resolve the conflict first.", path=name, line=line)
