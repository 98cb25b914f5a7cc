"""Resolve the conflicts in one of the four files, row by row and note by note."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from scaffold.audit.merge.conflicts import Hunk, join_versions, merge_key_order, merge_remarks
from scaffold.documents.editor.patch import set_step_notes, set_step_statuses, supports_notes
from scaffold.documents.editor.summary_lists import GATE_ITEM_PATTERN, STEP_ITEM_PATTERN
from scaffold.documents.loader import parse_document_text
from scaffold.documents.models import Document, Step, StepStatus
from scaffold.documents.parser.document import find_notes_section
from scaffold.markdown.lines import split_lines_with_endings

_PROSE, _POINTER = "prose", "pointer"

_EntryKey = tuple[str, str, str, int]  # Kind, identity, section (of prose) and occurrence number.


class _Entry(NamedTuple):
    """A line, or a note with its continuation lines."""

    text: str
    step: Step | None = None


_Entries = dict[_EntryKey, _Entry]


def merge_document(document: Document, hunks: Sequence[Hunk], base_text: str | None) -> str:
    """Return the text of `hunks`, with conflict markers only where the two sides disagree.

    If `base_text` is None, a deletion cannot be told from an insertion, so the line is kept.
    """
    versions = join_versions(hunks)
    our_keys, their_keys, base_keys = (
        _identify_lines(document, text)
        for text in (versions.ours, versions.theirs, base_text or "")
    )
    base = _take_entries(base_keys, split_lines_with_endings(base_text or ""))
    parts: list[str] = []
    for hunk in hunks:
        ours, theirs = _take_entries(our_keys, hunk.ours), _take_entries(their_keys, hunk.theirs)
        parts += _merge_hunk(hunk, base, ours, theirs) if hunk.opening else hunk.ours
    return "".join(parts)


def _identify_lines(document: Document, text: str) -> Iterator[tuple[_EntryKey, Step | None]]:
    """Yield a key for each line of `text`, by which the other versions' lines are matched."""
    version = parse_document_text(document.kind, document.path, text)
    steps_by_line = {step.line: step for step in version.steps}
    pointer_lines = {marker.pointer_line for marker in version.markers}
    notes = find_notes_section(version) if document.kind == "PROGRESS" else None
    occurrences: Counter[tuple[str, str, str]] = Counter()
    titles_by_line = {section.line: section.title for section in version.sections}
    key, title = (_PROSE, "", "", 0), ""
    for line_number, line in enumerate(split_lines_with_endings(text), 1):
        kind, identity, title = _PROSE, line.strip(), titles_by_line.get(line_number, title)
        if step := steps_by_line.get(line_number):
            kind, identity = "step", step.id
        elif line_number in pointer_lines:
            kind, identity = _POINTER, ""
        elif notes and notes.line < line_number <= notes.end and identity:
            if key[0] == "note" and line[0].isspace():
                yield key, None
                continue
            kind = "note"
        elif GATE_ITEM_PATTERN.match(line) or STEP_ITEM_PATTERN.match(line):
            kind = "copy"
        name = kind, identity, title if kind == _PROSE else ""
        key = (*name, occurrences[name])
        occurrences[name] += 1
        yield key, step


def _take_entries(keys: Iterator[tuple[_EntryKey, Step | None]], lines: list[str]) -> _Entries:
    entries: _Entries = {}
    for line, (key, step) in zip(lines, keys, strict=False):
        entries[key] = _Entry(entries[key].text + line if key in entries else line, step)
    return entries


def _merge_hunk(hunk: Hunk, base: _Entries, ours: _Entries, theirs: _Entries) -> Iterator[str]:
    prose_source = _select_prose_side(base, ours, theirs)
    if prose_source is None:
        yield hunk.format_conflict()
        return
    ours, theirs = (
        {key: entry for key, entry in side.items() if key[0] != _PROSE or key in prose_source}
        for side in (ours, theirs)
    )
    for key in merge_key_order(ours, theirs):
        our_entry, their_entry = ours.get(key), theirs.get(key)
        if key[0] in (_PROSE, _POINTER):  # The caller recomputes the pointer.
            yield (our_entry or theirs[key]).text
        elif (text := _merge_entry(base.get(key), our_entry, their_entry)) is not None:
            yield text
        else:
            our_lines, their_lines = (
                [entry.text] if entry else [] for entry in (our_entry, their_entry)
            )
            yield hunk._replace(ours=our_lines, theirs=their_lines).format_conflict()


def _select_prose_side(base: _Entries, ours: _Entries, theirs: _Entries) -> _Entries | None:
    """Return the side whose prose to keep, or None if both sides changed it."""
    base_prose, our_prose, their_prose = (
        "".join(f"\n{text}\n" for kind, text, *_ in side if kind == _PROSE and text)
        for side in (base, ours, theirs)
    )
    if our_prose == their_prose:
        return max(ours, theirs, key=lambda side: sum(key[0] == _PROSE for key in side))
    if (our_prose in base_prose) == (their_prose in base_prose):
        return None
    return theirs if our_prose in base_prose else ours


def _merge_entry(base: _Entry | None, ours: _Entry | None, theirs: _Entry | None) -> str | None:
    """Return the merged text, which is empty for a deletion, or None if the sides disagree."""
    base_value, our_value, their_value = map(_get_meaning, (base, ours, theirs))
    if their_value in (base_value, our_value):
        return ours.text if ours else ""
    if our_value == base_value:
        return theirs.text if theirs else ""
    if ours and ours.step and theirs and theirs.step:
        return _merge_row(ours.text, base.step if base else None, ours.step, theirs.step)
    return None


def _get_meaning(entry: _Entry | None) -> object:
    return entry and (entry.step._replace(line=0) if entry.step else entry.text.split())


def _merge_row(our_line: str, base: Step | None, ours: Step, theirs: Step) -> str | None:
    base = base or ours._replace(status=StepStatus.TODO, text="")
    status = _merge_status(base.status, ours.status, theirs.status)
    text = merge_remarks(base.text, ours.text, theirs.text)
    is_same_work = ours._replace(status=theirs.status, text=theirs.text, line=theirs.line) == theirs
    if status is None or not is_same_work or (text != ours.text and not supports_notes(ours)):
        return None
    row = Document("PROGRESS", "", our_line, steps=(ours._replace(line=1),))
    if status != ours.status:
        row = set_step_statuses(row, {ours.id: StepStatus(status)})
    return (set_step_notes(row, {row.steps[0]: text}) if text != ours.text else row).text


def _merge_status(base: str, ours: str, theirs: str) -> str | None:
    """Return the changed status, or the further one if both sides advanced; otherwise None."""
    if theirs in (base, ours):
        return ours
    if ours == base:
        return theirs if theirs in tuple(StepStatus) else None
    has_advanced = {ours, theirs} == {StepStatus.WRITTEN, StepStatus.DONE}
    return StepStatus.DONE if has_advanced else None
