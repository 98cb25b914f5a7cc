"""Read the projects in HEARTBEAT.md. Hooks import this: keep imports light.

In an adopted file, many list items are instructions to the agent instead of projects.
"""

import re
from typing import NamedTuple

from scaffold.markdown.inline import collapse_whitespace
from scaffold.markdown.lines import split_lines
from scaffold.memory.entries import FIELD_PATTERN, MemoryEntry, parse_entries
from scaffold.memory.health import URGENT_SECTION_PATTERN, format_entry_headline
from scaffold.memory.layout import MemoryLayout
from scaffold.storage.files import read_text_or_empty

_INACTIVE_SECTION_PATTERN = rf"{URGENT_SECTION_PATTERN}|paused|parked|on hold|backlog|someday"
_PROJECT_SECTION_PATTERN = r"(?i)\bprojects\b|\A\W*(?:active|in[- ]flight|in progress|current)\b"
_PROSE_SECTION_PATTERN = (
    r"(?i)\b(?:check|rule|routine|instruction|guideline|priorit|monitor|remind|format|note|idea"
    r"|(?:how|when|every|daily|weekly|wake)\b)"
)
_PROSE_NAME_PATTERN = (
    r"(?i)(?:notes?|remember|rules?|important|tip|examples?|todo|format|morning|evening|daily|weekly)$"
    r"|(?:if|when|every|once|always|never|do|don['’]t|keep|check|review|reply|use|read|update|run)\s"
)
_NAME_SEPARATOR_PATTERN = r"[:;](?: |$)| [—–-]+ | \("
_STATUS_FIELD_PATTERN = r"(?im)(?:^[^\w\n]*|[.;] +\**)(?:status|next(?: steps?)?)\**:"
_MAX_NAME_WORDS = 5


class ProjectStatus(NamedTuple):
    date: str  # ISO, or empty.
    text: str  # One line with the name, the status and the next step.


def read_active_projects(layout: MemoryLayout) -> list[ProjectStatus]:
    """Return the latest status of each active project, most recently updated first."""
    text = read_text_or_empty(layout.resolve_file("HEARTBEAT"))
    source_lines = split_lines(text)
    latest_by_name: dict[str, MemoryEntry] = {}
    for entry in sorted(parse_entries(text), key=lambda entry: entry.date):
        if entry.section and re.match(FIELD_PATTERN, entry.title):  # The heading is the project.
            entry = entry._replace(text=f"{entry.section}\n{entry.text}")
        if _is_project(entry, source_lines[entry.line - 1]):
            latest_by_name[_extract_project_name(entry).lower()] = entry
    projects = (
        ProjectStatus(entry.date, _format_status(entry))
        for entry in latest_by_name.values()
        if entry.is_active and not re.search(_INACTIVE_SECTION_PATTERN, entry.section)
    )
    return sorted(projects, key=lambda project: project.date, reverse=True)


def _is_project(entry: MemoryEntry, source_line: str) -> bool:
    if re.match(rf"- \\?\[{entry.date or '$'}", source_line) or re.search(
        _STATUS_FIELD_PATTERN, entry.text
    ):
        return True
    name = _extract_project_name(entry)
    is_name = len(name.split()) <= _MAX_NAME_WORDS and not re.search(r"[.?!`→]$", name)
    if not is_name or re.match(_PROSE_NAME_PATTERN, name):
        return False
    if re.search(_PROJECT_SECTION_PATTERN, entry.section):
        return True
    has_status = name != format_entry_headline(entry) or source_line.startswith("#")
    return has_status and not re.search(_PROSE_SECTION_PATTERN, entry.section)


def _extract_project_name(entry: MemoryEntry) -> str:
    return re.split(_NAME_SEPARATOR_PATTERN, format_entry_headline(entry))[0]


def _format_status(entry: MemoryEntry) -> str:
    field_lines = [
        collapse_whitespace(line.replace("**", "").lstrip("-*+ "))
        for line in entry.text.split("\n")[1:]
        if re.search(_STATUS_FIELD_PATTERN, line)
    ]
    return "; ".join([format_entry_headline(entry), *field_lines])
