"""Split and splice text by line, numbering lines as editors do."""

import re
from collections.abc import Iterable
from io import StringIO


def split_lines_with_endings(text: str) -> list[str]:
    """Split `text` into lines that concatenate back to `text`.

    `str.splitlines` also splits at form feeds and Unicode separators, which editors do not.
    """
    return StringIO(text, newline="").readlines()


def split_lines(text: str) -> list[str]:
    """Split `text` into lines without line endings or a BOM."""
    return [line.rstrip("\r\n") for line in split_lines_with_endings(text.removeprefix("\ufeff"))]


def detect_line_ending(text: str) -> str:
    match = re.search(r"\r\n|\r|\n", text)
    return match[0] if match else "\n"


def splice_lines(text: str, start: int, stop: int, new_lines: list[str]) -> str:
    """Replace the 1-based lines `start` to `stop - 1` with `new_lines`, changing no other byte."""
    return apply_line_edits(text, [(start, stop, new_lines)])


def apply_line_edits(text: str, edits: Iterable[tuple[int, int, list[str]]]) -> str:
    """Apply sorted `(start, stop, new_lines)` edits, numbered by the lines of `text`."""
    bom = "\ufeff" if text.startswith("\ufeff") else ""
    lines, newline = split_lines_with_endings(text.removeprefix(bom)), detect_line_ending(text)
    pieces: list[str] = []
    consumed_count = 0
    for start, stop, new_lines in edits:
        pieces += lines[consumed_count : start - 1]
        if new_lines and pieces and not pieces[-1].endswith(("\n", "\r")):
            pieces.append(newline)
        pieces += (line + newline for line in new_lines)
        consumed_count = max(consumed_count, stop - 1)
    return bom + "".join(pieces + lines[consumed_count:])
