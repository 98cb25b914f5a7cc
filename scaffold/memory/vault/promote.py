"""Turn selected lessons and TILs into a project-independent knowledge note."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from scaffold.core.clock import get_local_date
from scaffold.core.errors import ScaffoldError
from scaffold.markdown.inline import collapse_whitespace
from scaffold.memory.assistant import connect_assistant
from scaffold.memory.entries import read_entries
from scaffold.memory.layout import MemoryLayout, MemorySettings, load_memory_layout
from scaffold.memory.naming import create_numbered_file, make_short_id, make_slug
from scaffold.memory.sections import format_bullet_lines
from scaffold.memory.similarity import contains_all_stems, normalize_entry_text
from scaffold.memory.vault.digest import collect_note_excerpts
from scaffold.memory.vault.generalize import generalize_text
from scaffold.memory.vault.notes import (
    VaultNote,
    format_front_matter,
    iter_vault_notes,
    resolve_vault_directory,
)
from scaffold.templates import render_template

VAULT_KNOWLEDGE_DIRECTORY = "20-knowledge"


class PromotionCandidate(NamedTuple):
    id: str
    date: str
    text: str
    notes: list[str]  # The vault notes that contain it; empty for a project lesson.


class PromotionResult(NamedTuple):
    path: str
    sources: list[PromotionCandidate]
    removed: list[str]
    rewritten: bool  # Whether an agent or a model wrote the body.


class _NoteBodyReply(BaseModel):
    body: str


def list_promotion_candidates(root: Path, vault: Path | None = None) -> list[PromotionCandidate]:
    """Return the project's lessons and the vault notes' discoveries and TILs, oldest first."""
    layout = load_memory_layout(root)
    return _collect_candidates(
        layout, list(iter_vault_notes(resolve_vault_directory(layout, vault)))
    )


def promote_lessons(
    root: Path,
    title: str,
    selectors: Sequence[str],
    body: str = "",
    vault: Path | None = None,
    *,
    offline: bool = False,
    on_progress: Callable[[str], None] = lambda _: None,
) -> PromotionResult:
    """Write a knowledge note. Each of `selectors` is a candidate's id or words unique to it.

    `body`, if given, is the agent's rewrite of the lessons.
    """
    layout = load_memory_layout(root)
    directory = resolve_vault_directory(layout, vault)
    vault_notes = list(iter_vault_notes(directory))
    sources = _select_candidates(_collect_candidates(layout, vault_notes), selectors)
    bullet_list = "\n".join(
        line for candidate in sources for line in format_bullet_lines(candidate.text)
    )
    if not body.strip() and (assistant := connect_assistant(root, on_progress, offline=offline)):
        body = assistant.request_reply(
            "promote", f"# {title}\n\n{bullet_list}", _NoteBodyReply
        ).body
    placeholders = _build_name_placeholders(
        layout,
        [note for note in vault_notes if any(note.name in source.notes for source in sources)],
    )
    generalized_text, removed = generalize_text(
        f"{collapse_whitespace(title)}\n{body.strip() or bullet_list}",
        placeholders,
        is_rewritten=bool(body.strip()),
    )
    title, _, text = generalized_text.partition("\n")
    note = render_template(
        root,
        "memory/knowledge_note.md",
        front_matter=format_front_matter({"date": get_local_date(), "tags": ["knowledge"]}),
        title=title,
        body=text,
        links=list(dict.fromkeys(name for candidate in sources for name in candidate.notes)),
        unlinked=sorted({candidate.date for candidate in sources if not candidate.notes}),
    )
    path = create_numbered_file(
        directory / VAULT_KNOWLEDGE_DIRECTORY, make_slug(title, "title"), note
    )
    return PromotionResult(str(path), sources, removed, bool(body.strip()))


def _collect_candidates(
    layout: MemoryLayout, vault_notes: list[VaultNote]
) -> list[PromotionCandidate]:
    items = [
        (entry.date, entry.text, [entry.note])
        for section_key in ("discoveries", "rules")
        for entry in collect_note_excerpts(vault_notes, section_key)
    ]
    items += [
        (entry.date, entry.text, [])
        for entry in read_entries(layout.lessons_path)
        if entry.is_active
    ]
    candidates_by_id: dict[str, PromotionCandidate] = {}
    for day, text, note_names in items:
        candidate_id = make_short_id(normalize_entry_text(text), 6)
        new_candidate = PromotionCandidate(candidate_id, day, text, [])
        candidates_by_id.setdefault(candidate_id, new_candidate).notes.extend(note_names)
    return sorted(candidates_by_id.values(), key=lambda candidate: candidate.date)


def _select_candidates(
    candidates: list[PromotionCandidate], selectors: Sequence[str]
) -> list[PromotionCandidate]:
    fix = "Give --pick an id from `scaffold vault promote`."
    if not selectors:
        raise ScaffoldError("No lesson was selected.", fix=fix)
    selected_by_id = {}
    for selector in selectors:
        matches = [candidate for candidate in candidates if candidate.id == selector]
        matches = matches or [
            candidate for candidate in candidates if contains_all_stems(candidate.text, selector)
        ]
        if len(matches) != 1:
            raise ScaffoldError(f"{selector!r} matches {len(matches) or 'no'} lessons.", fix=fix)
        selected_by_id[matches[0].id] = matches[0]
    return list(selected_by_id.values())


def _build_name_placeholders(layout: MemoryLayout, sources: list[VaultNote]) -> dict[str, str]:
    """Map the names of the project and its people to their placeholders."""
    people = [
        re.split(r"[:;,(]| [—–-] ", entry.title)[0].strip("* ")
        for entry in read_entries(layout.resolve_file("people"))
    ]
    people = [name for name in people if name[:1].isupper() and len(name.split()) <= 3]
    if layout.settings.user != MemorySettings().user:
        people.append(layout.settings.user)
    projects = [layout.root.name, *(note.project for note in sources)]
    return dict.fromkeys(people, "‹person›") | dict.fromkeys(filter(None, projects), "‹project›")
