"""Parse and format the turns of a session doc: `**Name:**` blocks separated by `===` lines.

A `===` line is a separator only outside a fence and before a speaker label or the end.
"""

import re
from typing import NamedTuple

from scaffold.markdown.fences import close_open_fences, scan_fences
from scaffold.markdown.lines import split_lines

TURN_SEPARATOR = "==="
_LABEL_PATTERN = r" {0,3}\*\*([^*:\n]{1,60})(?::\*\*|\*\*:)[ \t]*"
_SEPARATOR_PATTERN = r" {0,3}={3,}\s*"
_ESCAPED_SEPARATOR_PATTERN = r"(\\*) {0,3}={3,}\s*"
_HEADER_FIELDS = {
    *("agent", "context", "created", "date", "goal", "model", "participants", "project"),
    *("author", "branch", "note", "related", "repo", "source", "type", "updated"),
    *("purpose", "session", "started", "status", "summary", "tags", "time", "title", "topic"),
}


class DocTurn(NamedTuple):
    """A turn from `line` (its label) to `end`, 1-based. `text` is empty in an unfilled prompt."""

    speaker: str
    text: str
    line: int
    end: int


def parse_doc_turns(text: str) -> list[DocTurn]:
    source_lines = split_lines(text)
    fenced, _ = scan_fences(source_lines)
    separators = [
        (index, _find_next_nonblank(source_lines, index))
        for index, line in enumerate(source_lines)
        if TURN_SEPARATOR in line and index not in fenced and re.fullmatch(_SEPARATOR_PATTERN, line)
    ]
    separators = _filter_separators(source_lines, separators)
    starts = [start for _, start in separators]
    stops = [*(index for index, _ in separators), len(source_lines)]
    speakers = {parse_speaker(source_lines[start]) for start in starts if start < len(source_lines)}
    first_start = _find_first_turn(source_lines[: stops[0]], fenced, speakers)
    spans = zip([first_start, *starts], stops, strict=True)
    return [_parse_turn(source_lines, start, stop, fenced) for start, stop in spans if start < stop]


def parse_speaker(line: str) -> str:
    """Return the speaker name that starts `line`, or an empty string."""
    match = re.match(_LABEL_PATTERN, line)
    return match[1].strip() if match else ""


def format_turn_lines(speaker: str, message: str) -> list[str]:
    """Format `message` as lines that always parse back as exactly one turn."""
    source_lines = close_open_fences(split_lines(_strip_blank_lines(message)))
    fenced, _ = scan_fences(source_lines)
    for index, line in enumerate(source_lines):
        if index not in fenced and _needs_escape(source_lines, index):
            source_lines[index] = f"\\{line}"
    return [f"**{speaker}:**", "", *source_lines]


def _needs_escape(source_lines: list[str], index: int) -> bool:
    match = re.fullmatch(_ESCAPED_SEPARATOR_PATTERN, source_lines[index])
    if not match:
        return False
    next_index = _find_next_nonblank(source_lines, index)
    if match[1] or next_index == len(source_lines):
        return True
    return bool(
        parse_speaker(source_lines[next_index])
        or re.fullmatch(_ESCAPED_SEPARATOR_PATTERN, source_lines[next_index])
    )


def _filter_separators(
    source_lines: list[str], candidates: list[tuple[int, int]]
) -> list[tuple[int, int]]:
    """Keep the `candidates` that precede a label or the end, merging consecutive ones."""
    separators: list[tuple[int, int]] = []
    for index, next_index in reversed(candidates):
        if separators and separators[-1][0] == next_index:
            separators[-1] = (index, separators[-1][1])
        elif next_index == len(source_lines) or parse_speaker(source_lines[next_index]):
            separators.append((index, next_index))
    return separators[::-1]


def _find_next_nonblank(source_lines: list[str], index: int) -> int:
    later_indexes = range(index + 1, len(source_lines))
    return next(
        (later_index for later_index in later_indexes if source_lines[later_index].strip()),
        len(source_lines),
    )


def _find_first_turn(header_lines: list[str], fenced: set[int], speakers: set[str]) -> int:
    """Return the index of a turn before the first separator, skipping fields like `**Date:**`."""
    candidates = []
    in_block = False
    for index, line in enumerate(header_lines):
        if line.startswith("<!--"):
            in_block = bool(re.search(r"start|begin", line, re.IGNORECASE))
        elif not in_block and index not in fenced and (name := parse_speaker(line)):
            if name in speakers:
                return index
            is_in_field_list = (
                sum(map(bool, map(parse_speaker, header_lines[max(index - 1, 0) : index + 2]))) > 1
            )
            if name.lower() not in _HEADER_FIELDS and not is_in_field_list:
                candidates.append(index)
    starts_file = candidates and not "".join(header_lines[: candidates[0]]).strip()
    return candidates[0] if starts_file or (candidates and len(speakers) < 2) else len(header_lines)


def _parse_turn(source_lines: list[str], start: int, stop: int, fenced: set[int]) -> DocTurn:
    while not source_lines[stop - 1].strip():
        stop -= 1
    body = [re.sub(_LABEL_PATTERN, "", source_lines[start], count=1)]
    for index in range(start + 1, stop):
        line = source_lines[index]
        is_escaped = (
            line.startswith("\\")
            and index not in fenced
            and re.fullmatch(_ESCAPED_SEPARATOR_PATTERN, line)
        )
        body.append(line[1:] if is_escaped else line)
    return DocTurn(
        parse_speaker(source_lines[start]), _strip_blank_lines("\n".join(body)), start + 1, stop
    )


def _strip_blank_lines(message: str) -> str:
    """Strip leading and trailing blank lines, keeping the first line's indentation."""
    return re.sub(r"\A\s*\n", "", message).rstrip()
