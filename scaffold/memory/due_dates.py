"""Read the due date of a thread or project. Hooks import this: keep imports light."""

import re
from datetime import date, timedelta

from scaffold.memory.entries import ISO_DATE_PATTERN, MemoryEntry, find_iso_dates

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH_PATTERN = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?"
)
_DAY_PATTERN = r"\d\d?(?:st|nd|rd|th)?"
_DUE_CLAUSE_PATTERN = (
    r"\b(?:follow[- ]?up|due|deadline|expires?|expiry|by|before|until|chase|check back)"
    r"(?:\W+(?:on|by|date|is))?\W{1,6}(?:[a-z]+day\W+(?=\d))?"
    rf"({ISO_DATE_PATTERN}|(?:today|tomorrow|{'|'.join(_WEEKDAYS)})(?![\w'’])"
    rf"|(?:(?:{_MONTH_PATTERN}) {_DAY_PATTERN}|{_DAY_PATTERN} (?:{_MONTH_PATTERN}))"
    r"\b(?:,? \d{4})?)"
)
_MAX_DAYS_ALREADY_OVERDUE = 90


def find_due_date(entry: MemoryEntry) -> date | None:
    """Return the latest due date. `Friday` and `June 9` are relative to the entry's date."""
    entry_date = date.fromisoformat(entry.date) if entry.date else None
    due_dates = [
        due_date
        for date_text in re.findall(_DUE_CLAUSE_PATTERN, entry.text, re.IGNORECASE)
        for due_date in _resolve_date(date_text.lower(), entry_date)
    ]
    return max(due_dates, default=None)


def remove_due_clause(text: str) -> str:
    """Remove a trailing clause such as `, due 2027-06-09`."""
    return re.sub(rf"(?i)[,;(] *{_DUE_CLAUSE_PATTERN}\)?\.?$", "", text).rstrip()


def _resolve_date(text: str, entry_date: date | None) -> list[date]:
    """Return the date that `text` names; the list is empty if it is invalid or unanchored."""
    if re.match(ISO_DATE_PATTERN, text) or not entry_date:
        return find_iso_dates(text)
    if text in ("today", "tomorrow"):
        return [entry_date + timedelta(text == "tomorrow")]
    if text in _WEEKDAYS:
        return [entry_date + timedelta((_WEEKDAYS.index(text) - entry_date.weekday() - 1) % 7 + 1)]
    month = next(number for number, name in enumerate(_MONTHS, 1) if name in text)
    day, *explicit_years = map(int, re.findall(r"\d+", text))
    years = explicit_years or range(entry_date.year - 1, entry_date.year + 2)
    candidates = find_iso_dates(" ".join(f"{year}-{month:02}-{day:02}" for year in years))
    return [
        candidate
        for candidate in candidates
        if explicit_years or (entry_date - candidate).days <= _MAX_DAYS_ALREADY_OVERDUE
    ][:1]
