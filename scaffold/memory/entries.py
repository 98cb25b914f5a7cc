"""Parse the entries of a domain file, such as lessons.md.

An entry is one of:
- a top-level list item, with its indented lines: `- [2027-03-21] Keep money in cents.`
- a heading that has a date or is followed by fields (`- **Status:** ...`), with its section
- a table row

An entry is superseded if its first line contains `[SUPERSEDED 2027-03-25]`. Hand-written forms also
count: `(superseded by ...)`, a `Status: superseded` or `Superseded by:` field, `~~struck out~~`.

Hooks import this module: keep imports light.
"""

import re
from collections.abc import Iterator
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from scaffold.markdown.fences import scan_fences
from scaffold.markdown.inline import split_table_row
from scaffold.markdown.lines import split_lines
from scaffold.storage.files import read_text_or_empty

ISO_DATE_PATTERN = r"(?<!\d)\d{4}-\d\d-\d\d(?!\d)"
_STATUS_MARK = re.compile(r"\[(?:SEEN|CLOSED|SUPERSEDED) [\d-]{10}\] ")
_HEADING_PATTERN = r"(#{1,6})[ \t]+(.*)"
_BULLET_PATTERN = r" ?(?:[-*+]|\d+[.)])[ \t]+(?=\S)"
_FIELD_NAMES = (
    "status|next|next steps?|trigger|options|choice|chosen|decision|reason|why|rationale"
    "|trade-?offs?|date|owner|opened|updated|last touched|follow[- ]?up|blocked on|context"
)
FIELD_PATTERN = rf"(?i)\s*(?:[-*+] +)?\**(?:{_FIELD_NAMES})\**:"
_SUPERSEDED_PATTERN = (
    r"(?im)\A.*(?:[\[(]\**superseded(?: by| on|:| \d|\**[\])])|(?-i:\bSUPERSEDED\b))"
    r"|\A(?:\[[^\]]*\] *)?~~.+~~"
    r"|^[^\w\n]*(?:status\W+superseded\b|superseded(?: by| on)?\**:)"
)
_CLOSED_PATTERN = (
    r"(?im)\A(?:\[[^\]]*\] *)?(?:\[(?:x|(?:closed|done|resolved)\b[^\]]*)\]|~~|✅)"
    r"|(?:^[^\w\n]*|[;|] *)status\W+(?:closed|done|resolved|complete|shipped|archived|dropped)"
)
_CLOSED_SECTION_PATTERN = (
    r"(?i)\W*(?:recently )?(?:closed|done|resolved|completed?|archived?|superseded)\b"
)


class MemoryEntry(NamedTuple):
    """An entry from `line` to `end`, 1-based. `text` excludes the bullet and a leading `[date]`."""

    line: int
    end: int
    date: str  # ISO, or empty.
    text: str
    superseded: bool
    closed: bool  # A finished thread or project.
    section: str  # The enclosing heading.

    @property
    def title(self) -> str:
        return self.text.partition("\n")[0]

    @property
    def is_active(self) -> bool:
        return not (self.superseded or self.closed)


def read_entries(path: Path) -> list[MemoryEntry]:
    """Return the entries of `path`; a missing file has none."""
    return parse_entries(read_text_or_empty(path))


def parse_entries(text: str) -> list[MemoryEntry]:
    return list(_parse_entries_cached(text))


def strip_date_prefix(text: str) -> str:
    return re.sub(rf"\A\**\\?\[?{ISO_DATE_PATTERN}\\?\]?\**:?[ \t]*(?:[—–-] +)?", "", text)


def remove_status_marks(text: str) -> str:
    return _STATUS_MARK.sub("", text)


def is_closed_section(section: str) -> bool:
    """Return whether `section` is a heading for finished entries."""
    return bool(re.match(_CLOSED_SECTION_PATTERN, section))


def find_iso_dates(text: str) -> list[date]:
    parsed_dates = []
    for date_text in re.findall(ISO_DATE_PATTERN, text):
        try:
            parsed_dates.append(date.fromisoformat(date_text))
        except ValueError:
            continue
    return parsed_dates


@lru_cache(maxsize=8)  # One command often reads a file several times.
def _parse_entries_cached(text: str) -> tuple[MemoryEntry, ...]:
    source_lines = split_lines(text)
    entries = list(_iter_entries(source_lines, _mask_non_entry_lines(source_lines)))
    return tuple(_retire_merge_copies(source_lines, entries))


def _retire_merge_copies(
    source_lines: list[str], entries: list[MemoryEntry]
) -> Iterator[MemoryEntry]:
    """Deactivate the copies of an entry that a union merge leaves beside its marked version."""
    keys = [
        (entry.section, remove_status_marks("\n".join(source_lines[entry.line - 1 : entry.end])))
        for entry in entries
    ]
    originals: dict[tuple[str, str], MemoryEntry] = {}
    for key, entry in zip(keys, entries, strict=True):
        if key not in originals or originals[key].is_active:
            originals[key] = entry
    for key, entry in zip(keys, entries, strict=True):
        original = originals[key]
        is_copy = entry is not original and entry.is_active
        yield entry._replace(closed=True, superseded=original.superseded) if is_copy else entry


def _mask_non_entry_lines(source_lines: list[str]) -> list[str]:
    """Blank out front matter and comments, and replace fenced lines with an indented dot."""
    fenced, _ = scan_fences(source_lines)
    text = "\n".join(
        "    ." if index in fenced else line for index, line in enumerate(source_lines)
    )
    hidden_pattern = r"(?ms)\A---\n\w+:.*?^---$|^ {0,3}<!--.*?-->"
    return re.sub(hidden_pattern, lambda match: "\n" * match[0].count("\n"), text).split("\n")


def _iter_entries(source_lines: list[str], masked_lines: list[str]) -> Iterator[MemoryEntry]:
    section, columns, index = "", [], 0
    while index < len(source_lines):
        line, stop, text = masked_lines[index], index + 1, ""
        if heading := re.match(_HEADING_PATTERN, line):
            if _is_entry_heading(masked_lines, index):
                stop = _find_section_end(masked_lines, index, len(heading[1]))
                text = "\n".join([heading[2], *source_lines[index + 1 : stop]])
            else:
                section = heading[2].strip()
        elif bullet := re.match(_BULLET_PATTERN, line):
            stop = _find_item_end(masked_lines, index)
            text = "\n".join(
                [line[bullet.end() :], *map(str.strip, source_lines[index + 1 : stop])]
            )
        elif line.startswith("|") and not _is_delimiter_row(line):
            if stop < len(masked_lines) and _is_delimiter_row(masked_lines[stop]):
                columns = split_table_row(line)
            else:
                text = _format_row_text(columns, split_table_row(line))
        if text.strip():
            yield _build_entry(index + 1, stop, text.strip(), section)
        index = stop


def _build_entry(line: int, end: int, text: str, section: str) -> MemoryEntry:
    body = strip_date_prefix(text)
    unmarked_title = re.sub(r"(?i)[\[(]superseded[^\])]*", "", text.partition("\n")[0])
    date_field = re.search(rf"(?im)^[^\w\n]*(?:date|opened)\W+({ISO_DATE_PATTERN})", text)
    entry_dates = find_iso_dates(
        date_field[1] if date_field and body == text else unmarked_title
    ) or find_iso_dates(section)
    # Markdown formatters escape brackets.
    unescaped_body = body.replace("\\[", "[").replace("\\]", "]")
    closed = re.search(_CLOSED_PATTERN, unescaped_body) or is_closed_section(section)
    in_superseded_section = section.lower().startswith("superseded")
    superseded = in_superseded_section or re.search(_SUPERSEDED_PATTERN, unescaped_body)
    day = entry_dates[0].isoformat() if entry_dates else ""
    return MemoryEntry(line, end, day, body, bool(superseded), bool(closed), section)


def _is_entry_heading(masked_lines: list[str], index: int) -> bool:
    if masked_lines[index].startswith("# "):
        return False
    heading = masked_lines[index]
    later_lines = (masked_lines[later_index] for later_index in range(index + 1, len(masked_lines)))
    next_line = next(filter(str.strip, later_lines), "")
    has_dated_title = re.search(ISO_DATE_PATTERN, heading) and re.search(r"[^\W\d]", heading)
    return bool(has_dated_title or re.match(FIELD_PATTERN, next_line))


def _find_section_end(masked_lines: list[str], index: int, level: int) -> int:
    stop = index + 1
    for later_index in range(index + 1, len(masked_lines)):
        heading = re.match(_HEADING_PATTERN, masked_lines[later_index])
        if heading and (len(heading[1]) <= level or re.search(ISO_DATE_PATTERN, heading[2])):
            break
        if re.match(rf"{_BULLET_PATTERN}\[{ISO_DATE_PATTERN}\]", masked_lines[later_index]):
            break
        if masked_lines[later_index].strip(" -"):
            stop = later_index + 1
    return stop


def _find_item_end(masked_lines: list[str], index: int) -> int:
    stop = index + 1
    for later_index in range(index + 1, len(masked_lines)):
        line = masked_lines[later_index]
        if not line.strip():
            continue
        is_continuation = later_index == stop and not re.match(
            rf"{_BULLET_PATTERN}|[#|>]|---", line
        )
        if not is_continuation and not line.startswith(("  ", "\t")):
            break
        stop = later_index + 1
    return stop


def _is_delimiter_row(line: str) -> bool:
    return "|" in line and "-" in line and not line.strip("|-: \t")


def _format_row_text(columns: list[str], cells: list[str]) -> str:
    labelled_cells = [
        f"{name}: {cell}" for name, cell in zip(columns[1:], cells[1:], strict=False) if cell
    ]
    return "; ".join([*cells[:1], *labelled_cells]) if any(cells) else ""
