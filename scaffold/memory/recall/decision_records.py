"""Read the date and status of a decision record (ADR) in the Nygard, MADR or a similar format."""

import re
from typing import NamedTuple

from scaffold.memory.recall.dates import find_file_date, list_full_dates
from scaffold.memory.recall.sources import is_record_name

OUTDATED_STATUSES = ("superseded", "deprecated")

_RECORD_HEADING_PATTERN = r"(?im)^#+ *(?:decision|decision outcome|context and problem.*) *$"
_FRONT_MATTER_PATTERN = r"(?s)---\n.*?\n---"
# `Status: x`, `* **Status:** x` or `| Status | x |`; or the section under the heading `Status`.
_FIELD_PATTERN = r"(?im)^[-*_|> ]*(?:{0})[*_ ]*[:|](.+)|^#+ *(?:{0})\b:?(.*(?:\n(?!#).*)*)"
_STATUS_PATTERN = (
    r"(?im)^[^\w>\n]*((?:part(?:ial)?ly )?(?:super[sc]eded|replaced by|deprecated|obsolete|accepted"
    r"|approved|implemented|proposed|draft|pending|in review|rejected|declined|withdrawn))\b"
)
_SUCCESSOR_PATTERN = (
    r"(?im)(?:^|[,;.(~—–-]|\b(?:now|but|then|later))[^\w>\n]*super[sc]eded(?: by\b|\W*$)"
)
_STATUS_ALIASES = {
    "superceded": "superseded",
    "replaced by": "superseded",
    "obsolete": "deprecated",
}


class RecordHeader(NamedTuple):
    date: str | None
    status: str | None  # In lower case.


def parse_record_header(path: str, text: str) -> RecordHeader:
    """Return the header of a record. In any other file, only the front matter is read."""
    if not _is_record(path, text):
        front_matter = re.match(_FRONT_MATTER_PATTERN, text) if text.startswith("---") else None
        if not front_matter:
            return RecordHeader(None, None)
        text = front_matter[0]
    dates = list_full_dates(_find_field(text, "date|created|decision date|decided")) or sorted(
        list_full_dates(_find_field(text, "changelog"))
    )
    return RecordHeader(dates[0] if dates else None, _parse_status(text))


def _is_record(path: str, text: str) -> bool:
    directory, _, name = "/".join(path.split("/")[-2:]).rpartition("/")
    if is_record_name(directory):
        return True
    if find_file_date(path):  # A session doc or a log, whatever its title.
        return False
    return is_record_name(name) or bool(
        name[:3].isdigit() and re.search(_RECORD_HEADING_PATTERN, text)
    )


def _find_field(text: str, name_pattern: str) -> str:
    match = re.search(_FIELD_PATTERN.format(name_pattern), text)
    return (match[1] or match[2]) if match else ""


def _parse_status(text: str) -> str | None:
    """Return the first status, unless a note that the record was superseded follows it."""
    field = _find_field(text, "status")
    is_template = "proposed |" in field.lower()
    if is_template:
        return None
    if re.search(_SUCCESSOR_PATTERN, field):
        return "superseded"
    match = re.search(_STATUS_PATTERN, field)
    return _STATUS_ALIASES.get(match[1].lower(), match[1].lower()) if match else None
