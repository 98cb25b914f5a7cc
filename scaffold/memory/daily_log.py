"""Parse daily logs (`daily-logs/2027-06-09.md`), which have one block per session."""

import os
import re
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import NamedTuple

from scaffold.markdown.fences import scan_fences
from scaffold.markdown.lines import split_lines
from scaffold.memory.entries import find_iso_dates
from scaffold.memory.layout import MemoryLayout, require_markdown_target
from scaffold.memory.sections import (
    SectionItem,
    TitledSection,
    parse_section_heading,
    resolve_section_key,
    split_titled_sections,
)
from scaffold.storage.files import read_text_file

_BLOCK_MARKER_PATTERN = r"<!-- scaffold:flush v1 (\w+)(?: (.+?))? -->"


class LogBlock(NamedTuple):
    """One session in a daily log. `id` and `doc` are empty in a hand-written block."""

    path: Path
    day: date
    line: int
    id: str
    doc: str
    sections: list[TitledSection]

    @property
    def summary(self) -> str:
        return next((section.text for section in self.sections if section.key == "summary"), "")

    @property
    def time(self) -> str:
        match = re.search(
            r"\b\d\d:\d\d\b", " ".join(section.title for section in self.sections[:2])
        )
        return match[0] if match else ""

    def get_items(self, key: str) -> list[SectionItem]:
        return [item for section in self.sections if section.key == key for item in section.items]


def format_block_marker(block_id: str, doc: str) -> str:
    return f"<!-- scaffold:flush v1 {f'{block_id} {doc}'.strip()} -->"


def resolve_log_path(layout: MemoryLayout, day: date) -> Path:
    path = next(
        (path for log_date, path in _iter_log_files(layout) if log_date == day),
        layout.logs_directory / f"{day}.md",
    )
    return require_markdown_target(path)


def iter_log_blocks(layout: MemoryLayout, since: date = date.min) -> Iterator[LogBlock]:
    """Yield the blocks dated `since` or later, newest first."""
    for day, path in _iter_log_files(layout):
        if day >= since:
            yield from reversed(
                parse_daily_log(read_text_file(require_markdown_target(path)), path, day)
            )


def parse_daily_log(text: str, path: Path, day: date) -> list[LogBlock]:
    source_lines = split_lines(text)
    fenced, _ = scan_fences(source_lines)
    titles = {
        index: parse_section_heading(line)
        for index, line in enumerate(source_lines)
        if index not in fenced
    }
    starts = [
        index
        for index, (level, title) in titles.items()
        if level == 2 and not resolve_section_key(title)
    ]
    # A union merge keeps one of two identical session headings, so a marker starts a block too.
    starts += [
        index
        for index in titles
        if re.match(_BLOCK_MARKER_PATTERN, source_lines[index])
        and not {index - 1, index - 2} & set(starts)
    ]
    starts.sort()
    blocks = []
    for start, stop in zip([0, *starts], [*starts, len(source_lines)], strict=True):
        block_sections = split_titled_sections(source_lines[start:stop], start + 1)
        header_text = "\n".join(line for section in block_sections[:2] for line in section.body)
        marker = re.search(_BLOCK_MARKER_PATTERN, header_text)
        block_id, doc = marker.groups("") if marker else ("", "")
        if any(section.text for section in block_sections):
            blocks.append(LogBlock(path, day, start + 1, block_id, doc, block_sections))
    return blocks


def _iter_log_files(layout: MemoryLayout) -> Iterator[tuple[date, Path]]:
    log_files = [
        (name_dates[0], directory, name)
        for directory, _, names in os.walk(layout.logs_directory)
        for name in names
        if name.endswith(".md")
        and not name.startswith(".")
        and (name_dates := find_iso_dates(name))
    ]
    return (
        (day, Path(directory, name)) for day, directory, name in sorted(log_files, reverse=True)
    )
