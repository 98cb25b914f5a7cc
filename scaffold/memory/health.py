"""Find stale, blocked and due threads and projects. Hooks import this: keep imports light."""

import re
from datetime import date, timedelta
from typing import Literal, NamedTuple

from scaffold.core.text import pluralize
from scaffold.markdown.inline import collapse_whitespace
from scaffold.memory.due_dates import find_due_date, remove_due_clause
from scaffold.memory.entries import MemoryEntry, find_iso_dates, read_entries
from scaffold.memory.layout import MemoryLayout

_BLOCKED_PATTERN = r"(?i)(?<!not )\b(?:blocked|waiting)\b"
URGENT_SECTION_PATTERN = r"(?i)time[- ]sensitive|deadlines?|urgent"

_DUE_SOON_WINDOW = timedelta(7)


class HealthWarning(NamedTuple):
    kind: Literal["wip", "blocked", "overdue", "due", "stale"]
    message: str
    path: str
    line: int | None = None
    text: str = ""


def read_open_threads(layout: MemoryLayout) -> list[MemoryEntry]:
    return [entry for entry in read_entries(layout.resolve_file("threads")) if entry.is_active]


def check_thread_health(layout: MemoryLayout, today: date) -> list[HealthWarning]:
    threads, path = read_open_threads(layout), layout.format_path(layout.resolve_file("threads"))
    warnings = []
    if len(threads) > (limit := layout.settings.wip_limit):
        message = f"{pluralize(len(threads), 'open thread')}, over the limit of {limit}"
        warnings.append(HealthWarning("wip", message, path))
    for thread in threads:
        due_date, idle_days = find_due_date(thread), _count_idle_days(thread, today)
        if due_date and due_date < today:
            warnings.append(_build_deadline_warning(thread, path, due_date, today))
        elif not due_date and idle_days >= layout.settings.stale_days:
            message = f"untouched for {pluralize(idle_days, 'day')}"
            headline = format_entry_headline(thread)
            warnings.append(HealthWarning("stale", message, path, thread.line, headline))
    return warnings


def find_time_sensitive(layout: MemoryLayout, today: date) -> list[HealthWarning]:
    """Return warnings for entries that are overdue or due within a week, earliest first."""
    dated_warnings = []
    for name in ("threads", "HEARTBEAT"):
        file = layout.resolve_file(name)
        path = layout.format_path(file)
        for entry in read_entries(file):
            if not entry.is_active:
                continue
            if (due_date := find_due_date(entry)) and due_date - today <= _DUE_SOON_WINDOW:
                warning = _build_deadline_warning(entry, path, due_date, today)
                dated_warnings.append((due_date, warning))
            elif not due_date and re.search(URGENT_SECTION_PATTERN, entry.section):
                headline = format_entry_headline(entry)
                warning = HealthWarning("due", "flagged", path, entry.line, headline)
                dated_warnings.append((today, warning))
    return [warning for _, warning in sorted(dated_warnings)]


def format_entry_headline(entry: MemoryEntry) -> str:
    return collapse_whitespace(
        re.sub(r"\[(?:SEEN|REOPENED) [\d-]+\]|\A\[ \]|\*\*", "", entry.title)
    )


def _build_deadline_warning(
    entry: MemoryEntry, path: str, due_date: date, today: date
) -> HealthWarning:
    days_left = (due_date - today).days
    text = remove_due_clause(format_entry_headline(entry))
    warning = HealthWarning("due", "", path, entry.line, text)
    if days_left >= 0:
        due_text = ("today", "tomorrow")[days_left] if days_left < 2 else f"in {days_left} days"
        label = "follow up" if re.search(_BLOCKED_PATTERN, entry.text) else "due"
        return warning._replace(message=f"{label} {due_text}")
    overdue_text = pluralize(-days_left, "day")
    if re.search(_BLOCKED_PATTERN, f"{entry.section} {entry.text}"):
        return warning._replace(
            kind="blocked", message=f"blocked, and {overdue_text} past its follow-up"
        )
    return warning._replace(kind="overdue", message=f"{overdue_text} overdue")


def _count_idle_days(entry: MemoryEntry, today: date) -> int:
    past_dates = (day for day in find_iso_dates(f"{entry.date} {entry.text}") if day <= today)
    return (today - max(past_dates, default=today)).days
