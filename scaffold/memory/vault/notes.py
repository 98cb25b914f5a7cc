"""Read and write session notes in an Obsidian vault. Existing notes are never modified."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import yaml

from scaffold.core.clock import get_local_date
from scaffold.core.errors import ScaffoldError
from scaffold.markdown.lines import split_lines
from scaffold.memory.entries import find_iso_dates
from scaffold.memory.entry_changes import (
    InvalidEntryChangeError,
    parse_queue_line,
    resolve_destination,
)
from scaffold.memory.layout import MemoryLayout, load_memory_layout
from scaffold.memory.naming import create_numbered_file, make_slug
from scaffold.memory.sections import (
    TitledSection,
    escape_section_text,
    format_bullet_lines,
    split_titled_sections,
)
from scaffold.memory.sessions.ownership import find_own_claim
from scaffold.memory.summary import SessionSummary
from scaffold.memory.worktree import describe_changed_files, find_commit_before
from scaffold.templates import render_template

VAULT_SESSIONS_DIRECTORY = "10-sessions"


class VaultLogResult(NamedTuple):
    path: str
    empty_sections: list[str]


class VaultNote(NamedTuple):
    """A vault note. Fields missing from its name and front matter are empty."""

    name: str  # The wiki-link target: the path in the vault, without `.md`.
    date: str
    project: str
    agent: str
    sections: list[TitledSection]


def write_vault_note(
    root: Path,
    summary: SessionSummary,
    vault: Path | None = None,
    project: str = "",
    agent: str = "",
) -> VaultLogResult:
    layout = load_memory_layout(root)
    directory = resolve_vault_directory(layout, vault, allow_missing=True)
    project, agent, today = project or root.name, agent or layout.settings.agent, get_local_date()
    agent_slug, project_slug = make_slug(agent, "agent"), make_slug(project, "project")
    bodies_by_title = _build_note_sections(layout, summary)
    fields = {"date": today, "agent": agent, "project": project, "tags": ["session"]}
    text = render_template(
        root,
        "memory/vault_note.md",
        front_matter=format_front_matter(fields),
        date=today,
        project=project,
        sections=bodies_by_title,
    )
    path = create_numbered_file(
        directory / VAULT_SESSIONS_DIRECTORY / agent_slug,
        f"{today}-{agent_slug}-{project_slug}",
        text,
    )
    return VaultLogResult(str(path), [title for title, body in bodies_by_title.items() if not body])


def resolve_vault_directory(
    layout: MemoryLayout, override: Path | None, *, allow_missing: bool = False
) -> Path:
    vault = override.expanduser().resolve() if override else layout.vault_directory
    if not vault:
        fix = "Give --vault DIR, or set `vault` under [memory] in scaffold.toml."
        raise ScaffoldError("No vault directory is configured.", fix=fix)
    if not vault.is_dir() and not (allow_missing and vault.parent.is_dir() and not vault.exists()):
        raise ScaffoldError(
            "The vault directory does not exist.", fix="Check the vault's path.", path=vault
        )
    return vault


def format_front_matter(fields: dict[str, object]) -> str:
    return f"---\n{yaml.safe_dump(fields, allow_unicode=True, sort_keys=False)}---"


def iter_vault_notes(vault: Path) -> Iterator[VaultNote]:
    """Yield the notes with a date in their name (session and daily notes), oldest first."""
    dated_paths = (
        (name_dates[0], path)
        for path in vault.rglob("*.md")
        if (name_dates := find_iso_dates(path.name)) and path.is_file()
    )
    for day, path in sorted(dated_paths, key=lambda pair: (pair[0], pair[1].stem)):
        name = path.relative_to(vault).with_suffix("").as_posix()
        if not re.search(r"(?:^|/)\.", name):
            source_lines = split_lines(path.read_text("utf-8", errors="replace"))
            fields = _parse_front_matter("\n".join(source_lines))
            project, agent = (str(fields.get(key) or "") for key in ("project", "agent"))
            yield VaultNote(name, str(day), project, agent, split_titled_sections(source_lines))


def _parse_front_matter(text: str) -> dict[object, object]:
    match = re.match(r"(?s)---\n(.*?)\n---", text)
    try:
        fields = yaml.load(match[1], getattr(yaml, "CBaseLoader", yaml.BaseLoader)) if match else {}
    except yaml.YAMLError:
        return {}
    return fields if isinstance(fields, dict) else {}


def _build_note_sections(layout: MemoryLayout, summary: SessionSummary) -> dict[str, str]:
    """Return the six section bodies by title. Items with no section go in the first."""
    claim = find_own_claim(layout)
    base = claim.base if claim else find_commit_before(layout, get_local_date())
    extra_items = [
        *(f"Shipped: {text}" for text in summary.shipped),
        *(f"Still open: {text}" for text in summary.threads),
        *summary.notes,
    ]
    summary_text = "\n".join(escape_section_text(summary.summary))
    return {
        "Work summary": f"{summary_text}\n\n{_format_bullet_list(extra_items)}".strip(),
        "Changed files": _format_bullet_list(summary.files or describe_changed_files(layout, base)),
        "Key decisions": _format_bullet_list(summary.decisions),
        "Stuck points and resolutions": _format_bullet_list(summary.stuck),
        "What was learned": _format_bullet_list(
            [*summary.discoveries, *summary.corrections, *_iter_queued_lessons(summary)]
        ),
        "Rule candidates": _format_bullet_list(summary.rules),
    }


def _iter_queued_lessons(summary: SessionSummary) -> Iterator[str]:
    """Yield the Extract Queue's lessons; its other items are specific to the project."""
    for item in summary.queue:
        with suppress(InvalidEntryChangeError):
            change = parse_queue_line(item)
            if resolve_destination(change.destination) == "lessons":
                yield change.text


def _format_bullet_list(items: list[str]) -> str:
    return "\n".join(line for item in dict.fromkeys(items) for line in format_bullet_lines(item))
