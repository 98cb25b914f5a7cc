"""Parse the resume marker and its pointer line, including formatters' variants."""

import re

from scaffold.documents.models import ResumeMarker
from scaffold.documents.parser.outline import DocumentOutline
from scaffold.documents.resume_pointer import parse_resume_pointer

_MARKER = re.compile(
    r"[\s#*_`]*(?:(?:\\?>|&gt;)[ *_`]*){3,}RESUME HERE ?(?:\\?<|&lt;){3}[\s*_`\\:—–-]*(.*)", re.I
)
_NOT_A_POINTER = re.compile(r"[> ]*(\||#|```|~~~|[-*+] |\d+[.)] |Statuses:)")


def parse_markers(outline: DocumentOutline) -> list[ResumeMarker]:
    example_lines = outline.literal_lines - _find_fenced_marker_lines(outline)
    markers = []
    for line_number, line in enumerate(outline.lines, 1):
        match = _MARKER.fullmatch(line) if "RESUME HERE" in line.upper() else None
        if not match or line_number in example_lines:
            continue
        if not match[1]:
            markers.append(_parse_marker_with_pointer(outline.lines, line_number))
        elif (
            inline_marker := parse_resume_pointer(line_number, line_number, match[1].rstrip())
        ).phase:
            markers.append(inline_marker)
    return markers


def is_marker_row(table_row: str) -> bool:
    """Return whether `table_row` is the resume marker, which a formatter turned into a row."""
    return "RESUME HERE" in table_row and bool(_MARKER.fullmatch(table_row.strip("| ")))


def _find_fenced_marker_lines(outline: DocumentOutline) -> set[int]:
    """Return the lines of fences that hold only a marker and its pointer, unlike an example."""
    line_numbers: set[int] = set()
    for block in outline.blocks:
        fenced_lines = block.text.strip().split("\n") if block.kind == "fence" else []
        is_marker_only = len(fenced_lines) == 1 or (
            len(fenced_lines) == 2 and parse_resume_pointer(0, 0, fenced_lines[1]).phase
        )
        if is_marker_only and _MARKER.fullmatch(fenced_lines[0]):
            line_numbers.update(range(block.line, block.end + 1))
    return line_numbers


def _parse_marker_with_pointer(lines: list[str], line_number: int) -> ResumeMarker:
    for pointer_line_number, line in enumerate(
        lines[line_number : line_number + 3], line_number + 1
    ):
        if text := line.lstrip("> \t").rstrip():
            marker = parse_resume_pointer(line_number, pointer_line_number, text)
            is_adjacent = pointer_line_number == line_number + 1
            if not _NOT_A_POINTER.match(line) and (marker.phase or is_adjacent):
                return marker
            break
    return ResumeMarker(line_number, None, "", "", "")
