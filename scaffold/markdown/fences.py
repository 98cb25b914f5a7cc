"""Detect fenced code lines without the import cost of the markdown parser."""

import re
from collections.abc import Sequence

_OPENING_FENCE_PATTERN = r"\s*(?:(?:[-*+]|\d+[.)]) +|\*\*[^*]+\*\*:? *)?(`{3,}(?!.*`)|~{3,})"


def scan_fences(lines: Sequence[str]) -> tuple[set[int], str]:
    """Return the indexes of fenced lines, and the delimiter of the first unclosed fence, or "".

    An unclosed fence is treated as text so that it does not hide the lines after it.
    """
    fenced_indexes: set[int] = set()
    unclosed_delimiters: list[str] = []
    candidate_indexes = [
        index for index, line in enumerate(lines) if "```" in line or "~~~" in line
    ]
    for position, start in enumerate(candidate_indexes):
        opening = start not in fenced_indexes and re.match(_OPENING_FENCE_PATTERN, lines[start])
        if not opening or any(
            opening[1].startswith(delimiter) for delimiter in unclosed_delimiters
        ):
            continue
        later_indexes = (
            candidate_indexes[later_position]
            for later_position in range(position + 1, len(candidate_indexes))
        )
        end = next(
            (index for index in later_indexes if _is_closing_fence(lines[index], opening[1])), None
        )
        if end is None:
            unclosed_delimiters.append(opening[1])
        else:
            fenced_indexes.update(range(start, end + 1))
    return fenced_indexes, unclosed_delimiters[0] if unclosed_delimiters else ""


def close_open_fences(lines: Sequence[str]) -> list[str]:
    """Return `lines` with open fences closed, so that none can pair with a fence appended later."""
    closed_lines = list(lines)
    while delimiter := scan_fences(closed_lines)[1]:
        closed_lines.append(delimiter)
    return closed_lines


def _is_closing_fence(line: str, opening: str) -> bool:
    delimiter = line.strip()
    return delimiter.startswith(opening) and not delimiter.strip(opening[0])
