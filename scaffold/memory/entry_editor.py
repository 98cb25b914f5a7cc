"""Apply changes to domain files. Old entries are marked; all other lines are preserved."""

import re
from collections.abc import Sequence
from datetime import date

from scaffold.core.clock import get_local_date
from scaffold.markdown.lines import apply_line_edits, split_lines
from scaffold.memory.due_dates import remove_due_clause
from scaffold.memory.entries import (
    ISO_DATE_PATTERN,
    MemoryEntry,
    is_closed_section,
    parse_entries,
    remove_status_marks,
)
from scaffold.memory.entry_changes import (
    AppliedChange,
    EntryChange,
    EntryOutcome,
    InvalidEntryChangeError,
    find_matching_entry,
    resolve_destination,
)
from scaffold.memory.layout import MemoryLayout
from scaffold.memory.sections import LIST_BULLET_PATTERN, format_bullet_lines, parse_section_heading
from scaffold.memory.similarity import extract_entry_subject, normalize_entry_text
from scaffold.storage.files import update_file

_OPEN_SECTION_PATTERN = r"(?i)\W*(?:open|active|in flight|in progress|current)\b"
_ENTRY_PREFIX_PATTERN = (
    rf"\s*(?:#+|\||[-*+]|\d+[.)]) *(?:\[[ x]\] *)?(?:\\?\[{ISO_DATE_PATTERN}\\?\] *)?|"
)

ChangeResult = AppliedChange | InvalidEntryChangeError


def apply_entry_change(
    layout: MemoryLayout, change: EntryChange, entry_date: date
) -> AppliedChange:
    """Apply `change` idempotently. A new entry is dated `entry_date`."""
    (result,) = apply_entry_changes(
        layout, resolve_destination(change.destination), [change], entry_date
    )
    if isinstance(result, InvalidEntryChangeError):
        raise result
    return result


def apply_entry_changes(
    layout: MemoryLayout, destination: str, changes: Sequence[EntryChange], entry_date: date
) -> list[ChangeResult]:
    """Apply `changes` in order, parsing and writing the file once. Return a result for each."""
    path = layout.resolve_file(destination)
    results: list[ChangeResult] = []

    def edit_text(text: str) -> str:
        buffer = _EntryBuffer(text or f"# {destination.title()}\n", destination, entry_date)
        outcomes: list[tuple[EntryOutcome, int, str] | InvalidEntryChangeError] = []
        for change in changes:
            try:
                outcomes.append(buffer.apply_change(change))
            except InvalidEntryChangeError as error:
                outcomes.append(error)
        new_text, line_numbers = buffer.render_text()
        results.clear()
        for change, result in zip(changes, outcomes, strict=True):
            if isinstance(result, InvalidEntryChangeError):
                results.append(result)
                continue
            outcome, index, previous_status = result
            results.append(
                AppliedChange(
                    outcome,
                    layout.format_path(path),
                    line_numbers[index],
                    change.text,
                    previous_status,
                )
            )
        return new_text if line_numbers else text

    update_file(path, edit_text)
    return results


class _EntryBuffer:
    """The entries of one domain file with their pending edits, addressed by index."""

    def __init__(self, text: str, destination: str, entry_date: date) -> None:
        self._text, self._destination, self._entry_date = text, destination, entry_date
        self._entries = parse_entries(text)
        self._stored_count = len(self._entries)
        self._source_lines = split_lines(text)
        self._insertion_line, self._padding = _find_insertion_point(text, self._entries)
        self._next_line = self._insertion_line + len(self._padding)
        # The replacement of a stored entry's first line, or all lines of a new entry.
        self._new_lines: dict[int, list[str]] = {}
        self._active_indexes = {
            self._make_key(entry.text): index
            for index, entry in enumerate(self._entries)
            if entry.is_active
        }
        self._retired_titles = {
            remove_status_marks(self._get_lines(index)[0])
            for index, entry in enumerate(self._entries)
            if not entry.is_active
        }

    def apply_change(self, change: EntryChange) -> tuple[EntryOutcome, int, str]:
        """Return the outcome, the entry's index and any project status that was overwritten."""
        if change.close:
            index = self._entries.index(find_matching_entry(self._entries, change.text))
            return "closed" if self._retire_entry(index, "CLOSED") else "unchanged", index, ""
        has_replaced = False
        for index in self._find_replaced_indexes(change):
            has_replaced |= self._retire_entry(index, "SUPERSEDED")
        outcome, index, previous_status = self._add_entry(change.text)
        return "replaced" if has_replaced else outcome, index, previous_status

    def render_text(self) -> tuple[str, dict[int, int]]:
        """Return the edited text, and the line number in it of each entry by index."""
        spans = [(entry.line, entry.line + 1) for entry in self._entries[: self._stored_count]]
        spans += [(self._insertion_line,) * 2] * (len(self._entries) - self._stored_count)
        edits, line_numbers, offset = [], {}, 0
        for index, (start, stop) in sorted(enumerate(spans), key=lambda pair: pair[1]):
            padding = self._padding if index == self._stored_count else []
            line_numbers[index] = start + offset + len(padding)
            if index in self._new_lines:
                edits.append((start, stop, [*padding, *self._new_lines[index]]))
                offset += len(edits[-1][2]) - (stop - start)
        return apply_line_edits(self._text, edits), line_numbers

    def _make_key(self, text: str) -> str:
        """Return the identity of an entry. That of a thread excludes its due date."""
        return normalize_entry_text(
            remove_due_clause(text) if self._destination == "threads" else text
        )

    def _get_lines(self, index: int) -> list[str]:
        return self._new_lines.get(index) or [self._source_lines[self._entries[index].line - 1]]

    def _find_replaced_indexes(self, change: EntryChange) -> list[int]:
        """Return the entries that `change` supersedes, including a thread that it reschedules."""
        new_text, indexes = normalize_entry_text(change.text), []
        for description in change.replaces:
            if normalize_entry_text(description) != new_text:
                other_entries = [
                    entry
                    for entry in self._entries
                    if not entry.is_active or normalize_entry_text(entry.text) != new_text
                ]
                indexes.append(self._entries.index(find_matching_entry(other_entries, description)))
        key = self._make_key(change.text)
        index = self._active_indexes.get(key)
        if index is not None and new_text not in (
            key,
            normalize_entry_text(self._entries[index].text),
        ):
            indexes.append(index)
        return indexes

    def _add_entry(self, text: str) -> tuple[EntryOutcome, int, str]:
        if (index := self._active_indexes.get(self._make_key(text))) is not None:
            return self._mark_thread_seen(index), index, ""
        lines = _format_entry_lines(text, self._entry_date)
        entry = MemoryEntry(
            self._next_line,
            self._next_line + len(lines) - 1,
            str(self._entry_date),
            text,
            False,
            False,
            "",
        )
        if (index := self._find_project_status(text)) is not None:
            previous_entry = self._entries[index]
            self._active_indexes.pop(self._make_key(previous_entry.text), None)
            self._entries[index] = previous_entry._replace(date=entry.date, text=text)
            outcome: EntryOutcome = "updated"
            previous_status = previous_entry.text
        else:
            index, outcome, previous_status = len(self._entries), "added", ""
            self._entries.append(entry)
            self._next_line += len(lines)
        self._new_lines[index], self._active_indexes[self._make_key(text)] = lines, index
        # An exact copy of a retired entry would be parsed as the residue of a merge.
        while self._get_lines(index)[0] in self._retired_titles:
            self._mark_entry(index, "REOPENED")
        return outcome, index, previous_status

    def _find_project_status(self, new_status: str) -> int | None:
        """Return the project's latest status entry, if it is in the generated one-line format."""
        if self._destination != "HEARTBEAT":
            return None
        project_name = extract_entry_subject(new_status)
        candidates = (
            (entry.date, index)
            for index, entry in enumerate(self._entries)
            if entry.is_active
            and entry.line == entry.end
            and self._get_lines(index)[0].startswith(f"- [{entry.date}] ")
            and extract_entry_subject(entry.text) == project_name
        )
        return max(candidates, default=("", None))[1]

    def _mark_thread_seen(self, index: int) -> EntryOutcome:
        """Mark a repeated thread as seen, which resets its staleness."""
        old_lines = self._get_lines(index)
        if self._destination == "threads" and self._entries[index].date != str(self._entry_date):
            self._mark_entry(index, "SEEN")
        return "unchanged" if self._get_lines(index) == old_lines else "updated"

    def _retire_entry(self, index: int, mark: str) -> bool:
        """Mark an entry as CLOSED or SUPERSEDED. Return False if it was already inactive."""
        entry = self._entries[index]
        if entry.is_active:
            self._mark_entry(index, mark)
            self._entries[index] = entry._replace(closed=True)
            self._active_indexes.pop(self._make_key(entry.text), None)
            self._retired_titles.add(remove_status_marks(self._get_lines(index)[0]))
        return entry.is_active

    def _mark_entry(self, index: int, mark: str) -> None:
        first_line, *other_lines = self._get_lines(index)
        marked_line = re.sub(
            _ENTRY_PREFIX_PATTERN,
            rf"\g<0>[{mark} {get_local_date()}] ",
            re.sub(r" ?\[SEEN [\d-]+\]", "", first_line),
            count=1,
        )
        self._new_lines[index] = [marked_line, *other_lines]


def _find_insertion_point(text: str, existing_entries: list[MemoryEntry]) -> tuple[int, list[str]]:
    """Return the line number and padding for a new entry: under `Open`, never under `Closed`."""
    source_lines = split_lines(text)
    entry_lines = {line for entry in existing_entries for line in range(entry.line, entry.end + 1)}
    titles = [
        (line_number, title)
        for line_number, line in enumerate(source_lines, 1)
        if line_number not in entry_lines and (title := parse_section_heading(line)[1])
    ]
    open_heading_line = next(
        (line_number for line_number, title in titles if re.match(_OPEN_SECTION_PATTERN, title)),
        None,
    )
    stops = (
        line_number
        for line_number, title in titles[1:]
        if (line_number > open_heading_line if open_heading_line else is_closed_section(title))
    )
    last_line = next(stops, len(source_lines) + 1) - 1
    preceding_text = re.sub(
        r"\n\n-{3,}\Z", "", "\n".join(source_lines[:last_line]).rstrip()
    ).rstrip()
    last_line = preceding_text.count("\n") + 1 if preceding_text else 0
    in_list = last_line in entry_lines and re.match(
        rf"{LIST_BULLET_PATTERN}|\s", source_lines[last_line - 1]
    )
    return last_line + 1, [] if in_list else [""]


def _format_entry_lines(text: str, day: date) -> list[str]:
    return format_bullet_lines(
        text if re.match(rf"\[{ISO_DATE_PATTERN}\] ", text) else f"[{day}] {text}"
    )
