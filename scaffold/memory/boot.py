"""Build the greeting and context for a new session. Hooks import this: keep imports light."""

from datetime import date
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from scaffold.core.clock import get_local_date, get_local_time
from scaffold.core.text import pluralize, truncate_text
from scaffold.markdown.inline import collapse_whitespace
from scaffold.memory.boot_context import assemble_context
from scaffold.memory.daily_log import iter_log_blocks
from scaffold.memory.health import (
    HealthWarning,
    find_time_sensitive,
    read_open_threads,
)
from scaffold.memory.layout import (
    MemoryLayout,
    MemorySettings,
    require_memory_layout,
)
from scaffold.memory.projects import read_active_projects
from scaffold.memory.sessions.current import find_current_session, format_current_session
from scaffold.memory.sessions.document import find_doc_date, iter_session_docs, read_doc_summary
from scaffold.memory.sessions.unflushed import UnflushedDoc, find_unflushed_docs

_MAX_SUMMARY_LENGTH = 500
_MAX_ITEM_LENGTH = 160
_MAX_REMINDERS = 5
_MAX_PROJECTS = 3
_MAX_DOCS_SCANNED = 20

MAX_BOOT_CONTEXT_LENGTH = 9_500  # Agents cut a hook's output off at 10,000 characters.


class LastSession(NamedTuple):
    date: str
    summary: str
    path: str


class GreetingFacts(NamedTuple):
    open_thread_count: int
    active_project_count: int
    last_session: LastSession | None
    resume_points: list[str]
    time_sensitive: list[HealthWarning]
    has_open_build: bool  # If False, `resume_points` come from HEARTBEAT.
    unflushed_docs: list[UnflushedDoc]


def collect_greeting_facts(
    layout: MemoryLayout, resume_points: list[str] | None, current_doc: str
) -> GreetingFacts:
    build_positions = _load_resume_points(layout) if resume_points is None else resume_points
    projects, last_session = read_active_projects(layout), _find_last_session(layout)
    latest_statuses = [project.text for project in projects if project.date == projects[0].date]
    return GreetingFacts(
        open_thread_count=len(read_open_threads(layout)),
        active_project_count=len(projects),
        last_session=last_session,
        resume_points=build_positions or latest_statuses[:_MAX_PROJECTS],
        time_sensitive=find_time_sensitive(layout, get_local_date()),
        has_open_build=bool(build_positions),
        unflushed_docs=find_unflushed_docs(
            layout, current_doc, last_session.date if last_session else ""
        ),
    )


def format_greeting(layout: MemoryLayout, facts: GreetingFacts) -> str:
    """Format `facts` without a template: importing Jinja takes longer than the whole hook."""
    hour = get_local_time().hour
    salutation = f"Good {'morning' if hour < 12 else 'afternoon' if hour < 18 else 'evening'}"
    if layout.settings.user != MemorySettings().user:
        salutation += f", {layout.settings.user}"
    threads = pluralize(facts.open_thread_count, "open thread")
    projects = pluralize(facts.active_project_count, "active project")
    output_lines = [f"{salutation}. {threads}, {projects}."]
    if last_session := facts.last_session:
        summary = truncate_text(collapse_whitespace(last_session.summary), _MAX_SUMMARY_LENGTH)
        output_lines.append(
            f"Last session, {_format_relative_date(date.fromisoformat(last_session.date))}: "
            f"{summary} ({last_session.path})"
        )
    output_lines += map(_format_unflushed_doc, facts.unflushed_docs)
    output_lines += (
        f"Where we left off: {truncate_text(resume_point, 2 * _MAX_ITEM_LENGTH)}"
        for resume_point in facts.resume_points
    )
    if reminders := facts.time_sensitive:
        output_lines.append("Time-sensitive:")
        output_lines += map(_format_reminder, reminders[:_MAX_REMINDERS])
        if len(reminders) > _MAX_REMINDERS:
            output_lines.append(f"- and {len(reminders) - _MAX_REMINDERS} more")
    return "\n".join(output_lines)


def _format_unflushed_doc(doc: UnflushedDoc) -> str:
    next_step = f". {truncate_text(doc.next_step, _MAX_ITEM_LENGTH)}" if doc.next_step else ""
    day = _format_relative_date(date.fromisoformat(doc.date))
    return f"Not flushed, last active {day}: {doc.title}{next_step} ({doc.path})"


def _format_reminder(warning: HealthWarning) -> str:
    text = truncate_text(warning.text, _MAX_ITEM_LENGTH)
    return f"- {warning.message.capitalize()}: {text} ({warning.path}:{warning.line})"


def _find_last_session(layout: MemoryLayout) -> LastSession | None:
    """Return the newest log block with a summary, or a newer session doc that has one."""
    block = next((block for block in iter_log_blocks(layout) if block.summary), None)
    for path in islice(iter_session_docs(layout.sessions_directory), _MAX_DOCS_SCANNED):
        day = find_doc_date(path)
        if day and block and day <= block.day:
            break
        if day and (summary := read_doc_summary(layout, path)):
            return LastSession(str(day), summary, layout.format_path(path))
    if not block:
        return None
    return LastSession(str(block.day), block.summary, block.doc or layout.format_path(block.path))


def _format_relative_date(day: date) -> str:
    days_ago = (get_local_date() - day).days
    if days_ago in (0, 1):
        return ("today", "yesterday")[days_ago]
    return f"on {day:%A}" if 0 < days_ago < 7 else f"on {day}"


def _load_resume_points(layout: MemoryLayout) -> list[str]:
    from scaffold.memory.open_builds import list_resume_points

    return list_resume_points(layout.root)


class BootResult(NamedTuple):
    facts: GreetingFacts
    greeting: str
    loaded_paths: list[str]
    omitted_paths: list[str]
    context: str  # For the agent: the greeting, its session doc and the files.


def boot_memory(
    root: Path,
    max_length: int = MAX_BOOT_CONTEXT_LENGTH,
    session_id: str = "",
    resume_points: list[str] | None = None,
) -> BootResult:
    """Build a context of at most `max_length` characters.

    If `resume_points` is given, the open builds are not read again.
    """
    layout = require_memory_layout(root)
    session = find_current_session(root, session_id)
    facts = collect_greeting_facts(layout, resume_points, session.path if session else "")
    greeting = format_greeting(layout, facts)
    instruction = format_current_session(session) if session else "Open with this greeting:"
    topics = [
        *((session.title, session.checkpoint) if session else ()),
        *facts.resume_points,
        *(f"{doc.title} {doc.next_step}" for doc in facts.unflushed_docs),
        *(warning.text for warning in facts.time_sensitive[:_MAX_REMINDERS]),
        facts.last_session.summary if facts.last_session else "",
    ]
    context = assemble_context(layout, f"{instruction}\n\n{greeting}", " ".join(topics), max_length)
    return BootResult(facts, greeting, context.loaded_paths, context.omitted_paths, context.text)
