"""Extract dates from file paths, document headers and queries."""

import re
from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTH_NUMBERS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name.replace("september", "sept"))
}
_PATH_DATE_PATTERN = r"(?<!\d)(\d{4})[-/](\d\d)(?:-[^\W\d]+)?[-/](\d\d)(?!\d)"
_FRONT_MATTER_DATE_PATTERN = (
    r"---\n(?:(?!---).*\n){0,40}?(?:date|created): *['\"]?(\d{4})-(\d\d)-(\d\d)"
)
_NUMERIC_DATE_PATTERN = (
    r"(?<!\d)(\d{4}) ?[-/年년] ?(\d\d?)(?: ?[-/月월] ?(\d\d?))?(?!\d)[月월日일]?"
)
_TEXTUAL_DATE_PATTERN = (
    r"\b(?:(\d\d?)\w{0,2},? (?:of )?)?(%s)\b\.?(?: (\d\d?)[a-z]{0,2}\b)?(?:,? ?(\d{4})\b)?"
)
_WEEKDAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_RELATIVE_RANGES = {
    "today": (0, 0),
    "this morning": (0, 0),
    "yesterday": (1, 1),
    "last night": (1, 1),
    "this week": (6, 0),
    "last week": (13, 1),
}
_CALENDAR_WORDS = {
    *_MONTH_NUMBERS,
    *_WEEKDAY_NAMES,
    *" ".join(_RELATIVE_RANGES).split(),
    *("day", "days", "ago"),
    *"年月日년월일",
}
_MONTH_PREFIXES = (" in ", " of ", " during ", " last ")
_MIN_MONTH_DAYS = 28
_LOOKBACK_YEARS = 10
_MAX_PERIODS = 24


class DateRange(NamedTuple):
    first: date
    last: date

    def list_days_with_next_week(self) -> list[str]:
        """Include the following week, because events are often recorded a few days late."""
        return self.list_days(extra_days=7)

    def list_days(self, extra_days: int = 0) -> list[str]:
        day_count = (
            min((self.last - self.first).days + extra_days, (date.max - self.first).days) + 1
        )
        return [str(self.first + timedelta(offset)) for offset in range(day_count)]


def find_file_date(path: str, text: str = "") -> str | None:
    """Return the date in `path` (`2027/06-June/09-Wed_a.md`, `2027-06-09.md`) or front matter."""
    date_fields = re.findall(_PATH_DATE_PATTERN, path)
    if not date_fields and text.startswith("---"):
        match = re.match(_FRONT_MATTER_DATE_PATTERN, text)
        date_fields = [match.groups()] if match else []
    periods = _build_date_ranges(*map(int, date_fields[-1])) if date_fields else []
    return str(periods[0].first) if periods else None


def list_full_dates(text: str) -> list[str]:
    """Return the ISO form of each date in `text` that has a year, a month and a day."""
    spaced_text = re.sub(r"(?i)(?<=\d)-(?=[a-z])|(?<=[a-z])-(?=\d)", " ", text)
    periods = _parse_absolute_dates(spaced_text.lower(), default_years=())
    return [str(period.first) for period in periods if period.first == period.last]


def make_date_token(day: str) -> str:
    """Return the index token for the ISO date `day`."""
    return "day" + day.replace("-", "")


def build_date_expressions(period: DateRange) -> list[str]:
    """Return FTS terms for `period` (repeated, to double its weight) and the following week."""
    period_days, extended_days = period.list_days(), period.list_days_with_next_week()
    if len(period_days) < _MIN_MONTH_DAYS:
        return [make_date_token(day) for day in period_days + extended_days]
    # BM25 costs time per term and match, so a month is one prefix term instead of thirty.
    month = f"{make_date_token(period_days[0])[:-2]}*"
    return [month, month, f"{make_date_token(extended_days[-1])[:-1]}*"]


def parse_query_dates(query: str, today: date) -> list[DateRange]:
    """Return the date ranges in `query`. Cheap checks avoid compiling patterns for most queries."""
    query = query.lower()
    recent_years = range(today.year - _LOOKBACK_YEARS, today.year + 1)
    periods = _parse_absolute_dates(query, recent_years) or [
        DateRange(today - timedelta(first), today - timedelta(last))
        for first, last in _list_relative_ranges(query, today)
    ]
    return periods[:_MAX_PERIODS]


def _list_relative_ranges(query: str, today: date) -> list[tuple[int, int]]:
    """Return the first and last day of each range in `query`, as days before `today`."""
    if "day before yesterday" in query:
        return [(2, 2)]
    ranges = [days for phrase, days in _RELATIVE_RANGES.items() if phrase in query]
    offsets = [
        (today.weekday() - number - 1) % 7 + 1
        for number, name in enumerate(_WEEKDAY_NAMES)
        if name in query and re.search(rf"\b(?:on|last) {name}\b", query)
    ]
    if " ago" in query:
        offsets += map(int, re.findall(r"\b(\d{1,3}) days? ago", query))
    return ranges + [(offset, offset) for offset in offsets]


def _parse_absolute_dates(text: str, default_years: Sequence[int]) -> list[DateRange]:
    periods: list[DateRange] = []
    if any(map(str.isdigit, text)):
        for year, month, day in re.findall(_NUMERIC_DATE_PATTERN, text):
            periods += _build_date_ranges(int(year), int(month), int(day or 0))
    words = "".join(character if character.isalpha() else " " for character in text).split()
    if months := _MONTH_NUMBERS.keys() & words:
        for match in re.finditer(_TEXTUAL_DATE_PATTERN % "|".join(months), text):
            periods += _parse_textual_date(match, default_years)
    return periods


def is_calendar_word(word: str) -> bool:
    """Return whether `word` may be part of a date, which a file's path can match."""
    return word[0].isdigit() or word in _CALENDAR_WORDS


def _parse_textual_date(match: re.Match[str], default_years: Sequence[int]) -> list[DateRange]:
    """Without a year, match each of `default_years`. A bare `may` or `march` is not a date."""
    day, month, year = match[1] or match[3], _MONTH_NUMBERS[match[2]], match[4]
    if not (day or year or match.string.endswith(_MONTH_PREFIXES, 0, match.start())):
        return []
    years = [int(year)] if year else default_years
    return [
        period
        for candidate_year in years
        for period in _build_date_ranges(candidate_year, month, int(day or 0))
    ]


def _build_date_ranges(year: int, month: int, day: int) -> list[DateRange]:
    """Return the range of one day, of the month if `day` is 0, or none for an invalid date."""
    try:
        first = date(year, month, day or 1)
        last = first if day else (first + timedelta(31)).replace(day=1) - timedelta(1)
    except (ValueError, OverflowError):
        return []
    return [DateRange(first, last)]
