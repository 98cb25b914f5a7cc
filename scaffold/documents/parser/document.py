"""Parse one of the four documents. Slow to import; `parse_cache` avoids it for most commands."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import lru_cache

from scaffold.documents.models import FINAL_PHASE, Document, Gate, Section, Step
from scaffold.documents.parser.cells import normalize_cell
from scaffold.documents.parser.dependencies import find_dependency_text, parse_dependency_ids
from scaffold.documents.parser.marker import parse_markers
from scaffold.documents.parser.outline import DocumentOutline, parse_outline
from scaffold.markdown.inline import collapse_whitespace
from scaffold.markdown.lines import split_lines

_PhaseKey = tuple[str, ...]


def parse_document(kind: str, path: str, text: str, previous: Document | None = None) -> Document:
    """Parse `text`. The steps of unchanged phases are taken from `previous`, an earlier version."""
    outline = parse_outline(text, path)
    parse_errors = tuple(
        outline.find_parse_errors(allow_fenced_conflicts=kind in ("BUILD", "PLAYBOOK"))
    )
    document = Document(
        kind, path, text, outline.title, tuple(outline.sections), parse_errors=parse_errors
    )
    if kind == "CHECKLIST":
        return document._replace(gates=_parse_gates_once(outline))
    if kind == "PLAYBOOK":
        return document._replace(
            sections=tuple(_attach_prompts(outline, section) for section in outline.sections)
        )
    steps = tuple(_iter_steps(outline, document, previous))
    if kind == "BUILD":
        step_lines = {step.line for step in steps}
        sections = tuple(
            _attach_prose(outline, section, step_lines) for section in outline.sections
        )
        return document._replace(steps=steps, sections=sections)
    markers = tuple(parse_markers(outline))
    return document._replace(steps=steps, markers=markers, notes=_parse_notes(outline, document))


@lru_cache(maxsize=2)
def _parse_gates_once(outline: DocumentOutline) -> tuple[Gate, ...]:
    from scaffold.documents.parser.gates import parse_gates

    return tuple(parse_gates(outline))


def _iter_steps(
    outline: DocumentOutline, document: Document, previous: Document | None
) -> Iterator[Step]:
    """Yield the steps of `document`. A phase's steps depend only on its id and its own lines."""
    parsed_phases = dict(_iter_parsed_phases(previous)) if previous else {}
    for section in document.phases:
        if parsed := parsed_phases.get(_make_phase_key(section, outline.lines)):
            offset, steps = section.line - parsed[0], parsed[1]
            yield from (
                step._replace(line=step.line + offset) if offset else step for step in steps
            )
        else:
            from scaffold.documents.parser.steps import parse_steps

            yield from parse_steps(outline, section, with_status=document.kind == "PROGRESS")


def _iter_parsed_phases(document: Document) -> Iterator[tuple[_PhaseKey, tuple[int, list[Step]]]]:
    """Yield the key of each phase, with its first line and its steps."""
    lines, step_lines = split_lines(document.text), [step.line for step in document.steps]
    for section in document.phases:
        start, stop = bisect_left(step_lines, section.line), bisect_right(step_lines, section.end)
        yield _make_phase_key(section, lines), (section.line, list(document.steps[start:stop]))


def _make_phase_key(section: Section, lines: list[str]) -> _PhaseKey:
    return section.phase, *lines[section.line - 1 : section.end]


def find_notes_section(progress: Document) -> Section | None:
    """Return the section for decisions and discoveries, found by title or else the last one."""
    unphased_sections = [section for section in progress.sections[1:] if not section.phase]
    titled_sections = [
        section
        for section in unphased_sections
        if re.search(r"(?i)decision|discover|notes", section.title)
    ]
    last_sections = [section for section in unphased_sections if section == progress.sections[-1]]
    return next(iter(titled_sections + last_sections), None)


def _parse_notes(outline: DocumentOutline, progress: Document) -> tuple[str, ...]:
    section = find_notes_section(progress)
    entries = (
        block
        for block in (outline.get_section_blocks(section) if section else ())
        if block.kind != "comment"
    )
    texts = (" ".join(part.text for part in entry.children or (entry,)) for entry in entries)
    return tuple(filter(None, map(collapse_whitespace, texts)))


def _attach_prose(outline: DocumentOutline, section: Section, step_lines: set[int]) -> Section:
    """Return `section` with its prose, excluding `step_lines` and the copied gate commands."""
    passages = []
    in_proof = False
    for block in outline.get_section_blocks(section):
        if block.kind == "heading":
            in_proof = normalize_cell(block.text) == "proof"
        if not in_proof and step_lines.isdisjoint(range(block.line, block.end + 1)):
            passages.append(outline.get_block_source(block))
    dependency_text = find_dependency_text(passages)
    return section._replace(
        passages=() if section.phase == FINAL_PHASE else tuple(passages),
        depends_on=None if dependency_text is None else parse_dependency_ids(dependency_text),
    )


def _attach_prompts(outline: DocumentOutline, section: Section) -> Section:
    content = [
        block
        for block in outline.get_section_blocks(section)
        if block.kind not in ("rule", "comment")
    ]
    fenced_texts = [block.text for block in content if block.kind == "fence"]
    quoted_texts = [
        re.sub(r"(?m)^ *> ?", "", outline.get_block_source(block))
        for block in content
        if block.kind == "quote"
    ]
    prose = "\n\n".join(outline.get_block_source(block) for block in content)
    return section._replace(
        passages=tuple(filter(str.strip, fenced_texts or quoted_texts or [prose]))
    )
