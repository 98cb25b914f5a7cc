"""Split a file into indexed chunks: its entries, or spans of bounded length."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from scaffold.memory.layout import DOMAIN_NAMES
from scaffold.memory.recall.dates import find_file_date

COMMENT_LINE_PATTERN = r"<!--.*-->$"  # A comment alone on a line is a generated marker.
# A session doc's digest, or the instructions that `init` writes to AGENTS.md.
_GENERATED_BLOCK_PATTERN = (
    r"(?ms)^<!-- (?:recall|scaffold:\w+:start) -->$.*?^<!-- (?:/recall|scaffold:\w+:end) -->"
)
_MAX_CHUNK_LENGTH = 8000
_MAX_ENTRY_LENGTH = 50_000
_SEPARATORS = ("\n\n", ".\n", ". ", "! ", "? ", "。", "\n", ", ", "，", " ")


class Chunk(NamedTuple):
    line: int
    text: str
    date: str | None = None
    superseded: bool = False
    is_entry: bool = False
    status: str | None = None  # Of a decision record.


def split_into_chunks(path: str, text: str) -> list[Chunk]:
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if _get_file_stem(path).lower() in DOMAIN_NAMES:
        chunks = list(_iter_entry_chunks(text))
    else:
        chunks = list(_remove_generated_blocks(_build_document_chunk(path, text)))
    return [
        subchunk
        for chunk in chunks
        for subchunk in split_chunk(
            chunk, _MAX_ENTRY_LENGTH if chunk.is_entry else _MAX_CHUNK_LENGTH
        )
        if subchunk.text.strip()
    ]


def get_chunk_title(path: str, chunk: Chunk) -> str:
    """Return the words that `chunk` is indexed under, besides its text."""
    stem = _get_file_stem(path)
    if chunk.is_entry:
        return stem if stem.lower() == "decisions" else ""
    return f"{stem} decision" if chunk.status else stem


def _get_file_stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def _iter_entry_chunks(text: str) -> Iterator[Chunk]:
    from scaffold.memory.entries import parse_entries

    lines, consumed_lines = text.split("\n"), 0
    for entry in parse_entries(text):
        yield Chunk(consumed_lines + 1, "\n".join(lines[consumed_lines : entry.line - 1]))
        entry_text = "\n".join(lines[entry.line - 1 : entry.end])
        yield Chunk(entry.line, entry_text, entry.date or None, entry.superseded, is_entry=True)
        consumed_lines = entry.end
    yield Chunk(consumed_lines + 1, "\n".join(lines[consumed_lines:]))


def _build_document_chunk(path: str, text: str) -> Chunk:
    from scaffold.memory.recall.decision_records import OUTDATED_STATUSES, parse_record_header

    date, status = parse_record_header(path, text)
    return Chunk(
        1, text, find_file_date(path, text) or date, status in OUTDATED_STATUSES, status=status
    )


def _remove_generated_blocks(chunk: Chunk) -> Iterator[Chunk]:
    """Yield the text around generated blocks, which would compete with their sources."""
    text, start = chunk.text, 0
    for block in re.finditer(_GENERATED_BLOCK_PATTERN, text) if "<!-- " in text else ():
        yield chunk._replace(line=1 + text.count("\n", 0, start), text=text[start : block.start()])
        start = block.end()
    yield chunk._replace(line=1 + text.count("\n", 0, start), text=text[start:])


def split_chunk(chunk: Chunk, max_length: int) -> Iterator[Chunk]:
    line = chunk.line
    for start, stop in iter_text_spans(chunk.text, max_length):
        yield chunk._replace(line=line, text=chunk.text[start:stop])
        line += chunk.text.count("\n", start, stop)


def iter_text_spans(text: str, max_length: int) -> Iterator[tuple[int, int]]:
    """Yield spans of at most `max_length`, each cut at the best separator in its second half."""
    start = 0
    while len(text) - start > max_length:
        stop = start + max_length
        for separator in _SEPARATORS:
            if (offset := text.rfind(separator, start + max_length // 2, stop)) >= 0:
                stop = offset + len(separator)
                break
        yield start, stop
        start = stop
    yield start, len(text)
