"""Collect one section across vault notes, and find recurring rule candidates."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from scaffold.core.errors import ScaffoldError
from scaffold.memory.layout import load_memory_layout
from scaffold.memory.sections import resolve_section_key
from scaffold.memory.similarity import extract_word_stems, is_similar_text
from scaffold.memory.vault.notes import VaultNote, iter_vault_notes, resolve_vault_directory


class NoteExcerpt(NamedTuple):
    note: str
    line: int
    date: str
    text: str


class RecurringRule(NamedTuple):
    text: str  # The latest wording.
    notes: list[str]


class VaultDigest(NamedTuple):
    section: str
    notes_read: int
    items: list[NoteExcerpt]
    recurring: list[RecurringRule]


def build_vault_digest(
    root: Path, section: str, vault: Path | None = None, project: str = "", since: str = ""
) -> VaultDigest:
    key = resolve_section_key(section)
    if not key:
        fix = "Use one of: summary, files, decisions, stuck, learned, rules."
        raise ScaffoldError(f"Notes have no section {section!r}.", fix=fix)
    selected_notes = [
        note
        for note in iter_vault_notes(resolve_vault_directory(load_memory_layout(root), vault))
        if note.date >= since and project.lower() in ("", note.project.lower())
    ]
    return VaultDigest(
        section,
        len(selected_notes),
        collect_note_excerpts(selected_notes, key),
        _find_recurring_rules(collect_note_excerpts(selected_notes, "rules")),
    )


def collect_note_excerpts(selected_notes: list[VaultNote], key: str) -> list[NoteExcerpt]:
    return [
        NoteExcerpt(note.name, item.line, note.date, item.text)
        for note in selected_notes
        for section in note.sections
        if section.key == key
        for item in section.items
    ]


def _find_recurring_rules(candidates: list[NoteExcerpt]) -> list[RecurringRule]:
    groups: list[RecurringRule] = []
    group_indexes_by_stem: defaultdict[str, list[int]] = defaultdict(list)
    for candidate in reversed(candidates):
        stems = extract_word_stems(candidate.text)
        # Similar texts share over half their stems, so any half of them finds the group.
        stems_by_rarity = sorted(stems, key=lambda stem: (len(group_indexes_by_stem[stem]), stem))
        rarest_stems = stems_by_rarity[: len(stems) // 2 + 1]
        indexes = sorted({index for stem in rarest_stems for index in group_indexes_by_stem[stem]})
        similar_groups = (
            groups[index]
            for index in indexes
            if is_similar_text(groups[index].text, candidate.text)
        )
        group = next(similar_groups, None)
        if not group:
            for stem in stems:
                group_indexes_by_stem[stem].append(len(groups))
            groups.append(RecurringRule(candidate.text, [candidate.note]))
        elif candidate.note not in group.notes:
            group.notes.insert(0, candidate.note)
    return sorted(
        (group for group in groups if len(group.notes) > 1), key=lambda group: -len(group.notes)
    )
