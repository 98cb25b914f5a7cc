"""Minimal edits to PROGRESS: each changes only the targeted cells or lines."""

import re
from collections.abc import Iterable, Mapping

from scaffold.documents.loader import parse_document_text
from scaffold.documents.models import RESUME_MARKER, Document, Step, StepStatus
from scaffold.documents.resume_pointer import parse_resume_pointer
from scaffold.markdown.inline import escape_table_cell, find_cell_ranges, format_code_span
from scaffold.markdown.lines import splice_lines, split_lines, split_lines_with_endings

_CHECKBOX_PATTERN = r"\\?\[.?\\?\]|[✅✔✓☑⬜☐]\ufe0f?"
_ITEM_END_PATTERN = r"\s*+(?:$|[-*+]\s)"  # A blank line, or the next list item.


def replace_document_text(document: Document, text: str) -> Document:
    return (
        document
        if text == document.text
        else parse_document_text(document.kind, document.path, text, document)
    )


def set_step_statuses(progress: Document, statuses: Mapping[str, StepStatus]) -> Document:
    """Set the status of each step id in `statuses`. No line moves, so the text is not reparsed."""
    source_lines = split_lines_with_endings(progress.text)
    steps = []
    for step in progress.steps:
        if step.id in statuses and statuses[step.id] != step.status:
            step = step._replace(status=statuses[step.id].value)
            line = source_lines[step.line - 1]
            if step.status_cell is None:
                source_lines[step.line - 1] = re.sub(_CHECKBOX_PATTERN, step.status, line, count=1)
            else:
                source_lines[step.line - 1] = replace_table_cell(
                    line, step.status_cell, step.status
                )
        steps.append(step)
    return progress._replace(text="".join(source_lines), steps=tuple(steps))


def set_resume_pointer(progress: Document, pointer: str) -> Document:
    """Set the pointer of the first marker.

    Missing or duplicate markers are left for `audit --fix`.
    """
    if not progress.markers or progress.markers[0].pointer == (pointer := sanitize_line(pointer)):
        return progress
    marker, *other_markers = progress.markers
    if marker.pointer_line is None:
        next_line = marker.line + 1
        return replace_document_text(
            progress, splice_lines(progress.text, next_line, next_line, [pointer])
        )
    source_lines = split_lines_with_endings(progress.text)
    before, _, after = source_lines[marker.pointer_line - 1].rpartition(marker.pointer)
    source_lines[marker.pointer_line - 1] = before + pointer + after
    updated_marker = parse_resume_pointer(marker.line, marker.pointer_line, pointer)
    return progress._replace(text="".join(source_lines), markers=(updated_marker, *other_markers))


def ensure_single_marker(progress: Document, pointer: str) -> Document:
    if not progress.markers:
        line_number = progress.phases[0].line if progress.phases else 1
        marker_lines = [format_code_span(RESUME_MARKER), sanitize_line(pointer), ""]
        return replace_document_text(
            progress, splice_lines(progress.text, line_number, line_number, marker_lines)
        )
    text, source_lines = progress.text, split_lines(progress.text)
    for duplicate in reversed(progress.markers[1:]):
        first_line = duplicate.line
        last_line = (duplicate.phase and duplicate.pointer_line) or duplicate.line
        adjacent_lines = (
            source_lines[first_line - 2 : first_line - 1] + source_lines[last_line : last_line + 1]
        )
        if len(adjacent_lines) == 2 and all(
            line.startswith(("```", "~~~")) for line in adjacent_lines
        ):
            first_line, last_line = first_line - 1, last_line + 1
        text = splice_lines(text, first_line, last_line + 1, [])
    return replace_document_text(progress, text)


def set_step_notes(progress: Document, notes: Mapping[Step, str]) -> Document:
    """Replace the notes of each step in `notes`. Every step must satisfy `supports_notes`."""
    source_lines = split_lines_with_endings(progress.text)
    last_lines = _find_wrapped_items(progress, source_lines, notes)
    for step, text in notes.items():
        for index in range(step.line, last_lines.get(step.line, step.line)):
            first_line = source_lines[step.line - 1].rstrip()
            source_lines[step.line - 1] = f"{first_line} {source_lines[index].lstrip()}"
            source_lines[index] = ""
        source_lines[step.line - 1] = _replace_notes(
            source_lines[step.line - 1], step, sanitize_line(text)
        )
    return replace_document_text(progress, "".join(source_lines))


def _find_wrapped_items(
    progress: Document, source_lines: list[str], steps: Iterable[Step]
) -> dict[int, int]:
    """Map the first line of each wrapped list item in `steps` to the last line of its text."""
    first_lines = {
        step.line
        for step in steps
        if step.status_cell is None
        and not re.match(_ITEM_END_PATTERN, "".join(source_lines[step.line : step.line + 1]))
    }
    if not first_lines:
        return {}
    from scaffold.markdown.blocks import parse_blocks, walk_blocks

    # The block parser treats a marker or a stray table row after an item as part of its text.
    reserved_lines = {step.line for step in progress.steps} | {
        line_number for line_number, line in enumerate(source_lines, 1) if "RESUME HERE" in line
    }
    last_lines = {}
    for block in walk_blocks(parse_blocks(progress.text)):
        if block.kind == "paragraph" and block.line in first_lines:
            stop_lines = reserved_lines.intersection(range(block.line + 1, block.end + 1))
            last_lines[block.line] = min(stop_lines, default=block.end + 1) - 1
    return last_lines


def _replace_notes(line: str, step: Step, notes: str) -> str:
    if step.notes_cell is not None:
        return replace_table_cell(line, step.notes_cell, escape_table_cell(notes))
    body = line.rstrip("\r\n")
    without_notes = (
        re.sub(rf"(:|\s[—–-])\s+{re.escape(step.text)}\s*$", "", body) if step.text else body
    )
    # In an item with no subject, a leading dash would be parsed as the start of the subject.
    separator = " — " if step.subject else ": "
    return without_notes + (separator + notes if notes else "") + line[len(body) :]


def supports_notes(step: Step) -> bool:
    """Return whether `step` is a list item or a table row with a Notes cell."""
    return step.notes_cell is not None or step.status_cell is None


def append_decision_note(progress: Document, note: str) -> Document:
    from scaffold.documents.parser.document import find_notes_section

    source_lines, item = split_lines(progress.text), f"- {sanitize_line(note)}"
    section = find_notes_section(progress)
    last_line = _find_last_nonblank_line(
        source_lines, section.end if section else len(source_lines)
    )
    if not section:
        new_lines = [
            "",
            f"{get_phase_heading_prefix(progress, source_lines)} Decisions and discoveries",
            "",
            item,
        ]
    else:
        new_lines = [item] if re.match(r"[-*+] |\s", source_lines[last_line - 1]) else ["", item]
    return replace_document_text(
        progress, splice_lines(progress.text, last_line + 1, last_line + 1, new_lines)
    )


def get_phase_heading_prefix(document: Document, source_lines: list[str]) -> str:
    """Return the `#` prefix for the level of the phase headings, which may be setext headings."""
    if not document.phases:
        return "##"
    line = document.phases[0].line
    if hashes := re.match(r" *(#+)\s", source_lines[line - 1]):
        return hashes[1]
    underline = next(
        (candidate for candidate in source_lines[line:] if re.fullmatch(r" *(=+|-+) *", candidate)),
        "",
    )
    return "#" if "=" in underline else "##"


def sanitize_line(text: str) -> str:
    """Join `text` into one line that cannot be parsed as the resume marker."""
    return re.sub(
        r"RESUME(?= HERE)", "resume", " ".join(filter(None, map(str.strip, split_lines(text))))
    )


def _find_last_nonblank_line(source_lines: list[str], end: int) -> int:
    return next(
        line_number for line_number in range(end, 0, -1) if source_lines[line_number - 1].strip()
    )


def replace_table_cell(line: str, index: int, content: str) -> str:
    """Return `line` with cell `index` set to `content`, preserving column alignment."""
    body = line.rstrip("\r\n")
    ranges = find_cell_ranges(body)
    if index >= len(ranges):
        terminated_row = body.rstrip() if re.search(r"(?<!\\)\|\s*$", body) else f"{body} |"
        return f"{terminated_row}{' |' * (index - len(ranges))} {content} |{line[len(body) :]}"
    start, end = ranges[index]
    old_cell = body[start:end]
    padding = old_cell[: len(old_cell) - len(old_cell.lstrip())] if old_cell.strip() else " "
    new_cell = f"{padding}{content}{' ' if old_cell[-1:] in ' ' and content else ''}"
    is_aligned = old_cell.endswith("  ") or len(new_cell) == len(old_cell)
    return line[:start] + (new_cell.ljust(len(old_cell)) if is_aligned else new_cell) + line[end:]
