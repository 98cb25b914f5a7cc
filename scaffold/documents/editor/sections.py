"""Insert a phase section into a document."""

from collections.abc import Sequence

from scaffold.documents.editor.patch import (
    get_phase_heading_prefix,
    replace_document_text,
    sanitize_line,
)
from scaffold.documents.models import Document
from scaffold.markdown.lines import splice_lines, split_lines


def insert_phase_section(
    document: Document, phase: str, title: str, body: str, phase_order: Sequence[str]
) -> Document:
    """Insert the section at its position in `phase_order`, at the phase heading level."""
    source_lines, phases = split_lines(document.text), document.phases
    later_phases = phase_order[phase_order.index(phase) + 1 :]
    next_section = next((section for section in phases if section.phase in later_phases), None)
    line_number = (
        next_section.line if next_section else (phases[-1].end if phases else len(source_lines)) + 1
    )
    heading = (
        f"{get_phase_heading_prefix(document, source_lines)} Phase {phase}: {sanitize_line(title)}"
    )
    separator = [""] if line_number > 1 and source_lines[line_number - 2].strip() else []
    new_lines = [*separator, heading, "", *([*body.split("\n"), ""] if body else [])]
    return replace_document_text(
        document, splice_lines(document.text, line_number, line_number, new_lines)
    )
