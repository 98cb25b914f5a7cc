"""Apply the difference between two generated documents to a manually edited one."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from scaffold.documents.editor.patch import get_phase_heading_prefix, replace_document_text
from scaffold.documents.editor.summary_lists import (
    GATE_ITEM_PATTERN,
    PREVIOUS_PHASE_PATTERN,
    STEP_ITEM_PATTERN,
)
from scaffold.documents.models import Document, Section
from scaffold.documents.parser.dependencies import find_dependency_text
from scaffold.documents.parser.outline import DocumentOutline, parse_outline
from scaffold.markdown.blocks import Block
from scaffold.markdown.inline import format_code_fence
from scaffold.markdown.lines import apply_line_edits, split_lines

_GENERATED_PHASE_LEVEL = 2
_TOP, _HEADING, _ROWS, _PROMPT = "<top>", "<heading>", "<rows>", "<prompt>"
_DEPENDENCIES = "<dependencies>"
_FragmentKey = tuple[str, str, int]  # Section name, fragment identity and occurrence number.


class _Fragment(NamedTuple):
    """A markdown block, or an entire gate."""

    start: int
    stop: int
    lines: list[str]
    is_item: bool
    section_stop: int


_FragmentMap = dict[_FragmentKey, _Fragment]


class _LineEdit(NamedTuple):
    start: int
    order: int  # Orders the edits at one line; edits to existing content sort last.
    stop: int
    lines: list[str]


def splice_document(ours: Document, before: Document, after: Document) -> Document:
    """Apply the difference between `before` and `after` to `ours`.

    The caller updates existing step rows and the marker.
    """
    current, old, new = _split_fragments(ours), _split_fragments(before), _split_fragments(after)
    source_lines = split_lines(ours.text)
    level = len(get_phase_heading_prefix(ours, source_lines))
    new = {key: _shift_heading_level(fragment, level, key) for key, fragment in new.items()}
    old = {key: _shift_heading_level(fragment, level, key) for key, fragment in old.items()}
    change_edits = _iter_change_edits(current, old, new, source_lines)
    edits = sorted((*change_edits, *_iter_insertion_edits(current, old, new)))
    text = apply_line_edits(ours.text, ((edit.start, edit.stop, edit.lines) for edit in edits))
    return replace_document_text(ours, text)


def _iter_change_edits(
    current: _FragmentMap, old: _FragmentMap, new: _FragmentMap, source_lines: list[str]
) -> Iterator[_LineEdit]:
    retained_sections = {key[0] for key in current if key in new or key not in old}
    for key, fragment in current.items():
        if key not in old or key[1] == _ROWS:
            continue
        if key in new and old[key].lines != new[key].lines:
            replacement = _build_replacement_lines(key, fragment, old[key], new[key])
            yield _LineEdit(fragment.start, len(new), fragment.stop, replacement)
        elif key not in new and (key[1] != _HEADING or key[0] not in retained_sections):
            follows_blank_line = fragment.start > 1 and not source_lines[fragment.start - 2]
            next_line = "".join(source_lines[fragment.stop - 1 : fragment.stop])
            removes_blank_line = follows_blank_line and not (fragment.is_item and next_line)
            yield _LineEdit(fragment.start - removes_blank_line, len(new), fragment.stop, [])


def _iter_insertion_edits(
    current: _FragmentMap, old: _FragmentMap, new: _FragmentMap
) -> Iterator[_LineEdit]:
    """Insert each new fragment after its predecessor.

    A new section goes after the whole previous section, including manually added content.
    """
    anchor, follows_item = _Fragment(1, 1, [], False, 1), False
    for order, (key, fragment) in enumerate(new.items()):
        if key in current:
            anchor, follows_item = current[key], current[key].is_item
        elif key not in old:
            if key[1] == _HEADING:
                anchor = anchor._replace(stop=anchor.section_stop)
            separator = [] if follows_item and fragment.is_item else [""]
            yield _LineEdit(anchor.stop, order, anchor.stop, separator + fragment.lines)
            follows_item = fragment.is_item


def _split_fragments(document: Document) -> _FragmentMap:
    outline = parse_outline(document.text, document.path)
    gates_by_line = {
        line_number: gate
        for gate in document.gates
        for line_number in range(gate.line, gate.end + 1)
    }
    fragments: _FragmentMap = {}
    occurrences: Counter[tuple[str, str]] = Counter()
    row_lines = {row.line for row in document.steps}
    for index, section in enumerate(document.sections):
        name = section.phase or (section.title.lower() if index else _TOP)
        content = outline.get_section_blocks(section)
        section_stop = (content[-1].end if content else section.line) + 1
        for block in (Block("heading", section.line, section.line), *content):
            gate = gates_by_line.get(block.line)
            if gate and block.line != gate.line and block.line != section.line:
                continue
            identity = (
                f"<gate {gate.id}>"
                if gate
                else _identify_block(document, section, block, outline, row_lines)
            )
            stop = (gate.end if gate else block.end) + 1
            if identity:
                source_lines = outline.lines[block.line - 1 : stop - 1]
                fragment = _Fragment(
                    block.line, stop, source_lines, block.kind == "item", section_stop
                )
                fragments[name, identity, occurrences[name, identity]] = fragment
                occurrences[name, identity] += 1
    return fragments


def _identify_block(
    document: Document,
    section: Section,
    block: Block,
    outline: DocumentOutline,
    row_lines: set[int],
) -> str:
    """Return the identity of `block`.

    Prose is identified by its words, so reformatting does not change its identity.
    """
    if block.line == section.line:
        return _HEADING
    if not row_lines.isdisjoint(range(block.line, block.end + 1)):
        return _ROWS
    if document.kind == "PROGRESS":
        return ""
    if document.kind == "PLAYBOOK" and block.kind == "fence":
        return _PROMPT
    text = outline.get_block_source(block)
    if section.depends_on is not None and "\n" not in text and find_dependency_text([text]):
        return _DEPENDENCIES
    return " ".join(re.findall(r"\w+", text)) or text


def _build_replacement_lines(
    key: _FragmentKey, ours: _Fragment, old: _Fragment, new: _Fragment
) -> list[str]:
    """Return the lines that replace `ours`. A prompt keeps manually added lines."""
    if key[1] != _PROMPT:
        return new.lines
    if ours.lines[1:2] != old.lines[1:2]:  # The whole prompt was written by hand.
        changed = [line for line in new.lines if _is_copied_line(line) and line not in old.lines]
        return [*ours.lines[:-1], *changed, ours.lines[-1]]
    generated_lines = {*old.lines, *new.lines}
    added = [
        line
        for line in ours.lines[1:-1]
        if line not in generated_lines and not _is_copied_line(line)
    ]
    return format_code_fence("\n".join((*new.lines[1:-1], *added)), "text").split("\n")


def _is_copied_line(line: str) -> bool:
    patterns = (GATE_ITEM_PATTERN, STEP_ITEM_PATTERN, PREVIOUS_PHASE_PATTERN)
    return any(pattern.match(line) for pattern in patterns)


def _shift_heading_level(fragment: _Fragment, phase_level: int, key: _FragmentKey) -> _Fragment:
    """Adjust a heading to `phase_level`, which may differ in hand-written files."""
    hashes, _, title = fragment.lines[0].partition(" ")
    if key[0] == _TOP or set(hashes) != {"#"}:
        return fragment
    level = min(6, len(hashes) + phase_level - _GENERATED_PHASE_LEVEL)
    return fragment._replace(lines=[f"{'#' * level} {title}", *fragment.lines[1:]])
