"""Fit the memory files and lessons into a context. Hooks import this: keep imports light."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from scaffold.core.clock import get_local_date
from scaffold.core.errors import ScaffoldError
from scaffold.core.text import truncate_text
from scaffold.markdown.inline import collapse_whitespace
from scaffold.memory.daily_log import resolve_log_path
from scaffold.memory.entries import parse_entries
from scaffold.memory.health import format_entry_headline, read_open_threads
from scaffold.memory.layout import FRAMEWORK_NAMES, MemoryLayout
from scaffold.memory.recall.english import GENERIC_WORDS, STOP_WORDS, stem_word
from scaffold.storage.cache import read_cache, write_cache
from scaffold.storage.files import read_text_or_empty
from scaffold.storage.schema import matches_schema

_OMITTED_FILES_PREFIX = "Not loaded here; read these now: "
_LESSONS_RESERVED_FRACTION = 1 / 3
_MAX_LESSON_LENGTH = 500
_MAX_THREAD_LENGTH = 160
_MAX_THREADS = 10
_CACHE_NAME = "active-lessons"
_MIN_CACHED_LENGTH = 3000
_MAX_TOPIC_STEMS = 60


class BootContext(NamedTuple):
    text: str
    loaded_paths: list[str]
    omitted_paths: list[str]


def assemble_context(
    layout: MemoryLayout, preamble: str, topic: str, max_length: int
) -> BootContext:
    """Append the files to `preamble`, within `max_length`. Each is included whole, or only named.

    Lessons are the exception: they have reserved space, which is filled in order of priority
    for `topic`.
    """
    lessons_name = layout.format_path(layout.lessons_path)
    active_lessons = load_active_lessons(layout)
    bodies = _read_file_bodies(layout, active_lessons)
    lessons = _rank_lessons(active_lessons or [], topic)
    loaded_paths = list[str]()

    def format_omitted(*included_paths: str) -> str:
        omitted_paths = [name for name in bodies if name not in included_paths]
        return f"\n\n{_OMITTED_FILES_PREFIX}{', '.join(omitted_paths)}" if omitted_paths else ""

    context = truncate_text(preamble, max(1, max_length - len(format_omitted())))
    reserved_length = len(
        _format_lessons(lessons_name, lessons, int(max_length * _LESSONS_RESERVED_FRACTION))
    )
    for name, body in bodies.items():
        remaining_length = max_length - len(context) - len(format_omitted(*loaded_paths, name))
        block = f'\n\n<file path="{name}">\n{body}\n</file>' if body else ""
        if name == lessons_name and lessons:
            block, reserved_length = _format_lessons(name, lessons, remaining_length), 0
        if block and len(block) <= remaining_length - reserved_length:
            context += block
            loaded_paths.append(name)
    return BootContext(
        (context + format_omitted(*loaded_paths))[: max(max_length, 0)],
        loaded_paths,
        [name for name in bodies if name not in loaded_paths],
    )


def _read_file_bodies(layout: MemoryLayout, lessons: list[str] | None) -> dict[str, str | None]:
    """Return the text of each file that has any, by path, in order; None if it is unreadable."""
    bodies = {path: _read_file_body(path) for path in map(layout.resolve_file, FRAMEWORK_NAMES)}
    bodies[layout.resolve_file("threads")] = _format_open_threads(layout)
    lessons_text = _read_file_body(layout.lessons_path)
    # A hand-written file may hold prose instead of entries.
    has_prose = (
        lessons is None and re.sub(r"(?ms)^# [^\n]*|<!--.*?-->", "", lessons_text or "").strip()
    )
    if lessons or has_prose or lessons_text is None:
        bodies[layout.lessons_path] = lessons_text
    log_path = resolve_log_path(layout, get_local_date())
    bodies[log_path] = _read_file_body(log_path)
    return {layout.format_path(path): body for path, body in bodies.items() if body != ""}


def _read_file_body(path: Path) -> str | None:
    try:
        return read_text_or_empty(path).removeprefix("\ufeff").replace("\r\n", "\n").strip()
    except ScaffoldError:
        return None


def load_active_lessons(layout: MemoryLayout) -> list[str] | None:
    """Return the active lessons, newest first; None if the file has no entries.

    Parsing a long file takes longer than the rest of the hook, so its result is cached.
    """
    text = _read_file_body(layout.lessons_path) or ""
    is_cacheable = len(text) > _MIN_CACHED_LENGTH
    match is_cacheable and read_cache(layout.root, _CACHE_NAME):
        case (cached_text, cached_lessons) if cached_text == text and matches_schema(
            cached_lessons, [str]
        ):
            return list(cached_lessons)
    if not (entries := sorted(parse_entries(text), key=lambda entry: entry.date)):
        return None
    lessons = [entry.text for entry in reversed(entries) if entry.is_active]
    if is_cacheable:
        write_cache(layout.root, _CACHE_NAME, (text, lessons))
    return lessons


def _format_open_threads(layout: MemoryLayout) -> str:
    threads = sorted(read_open_threads(layout), key=lambda thread: thread.date, reverse=True)
    lines = [
        f"- {truncate_text(format_entry_headline(thread), _MAX_THREAD_LENGTH)}"
        for thread in threads[:_MAX_THREADS]
    ]
    if older_threads := threads[_MAX_THREADS:]:
        lines.append(f"- and {len(older_threads):,} more")
    return "\n".join(["Open threads:", *lines]) if lines else ""


def _rank_lessons(lessons: list[str], topic: str) -> list[str]:
    """Order `lessons`, given newest first, by alternating relevance to `topic` and recency.

    The alternation keeps a new general rule ahead of many old lessons that share a word with
    `topic`. The search index is not used, because opening it takes longer than the whole hook.
    """
    lowercase_lessons = [lesson.lower() for lesson in lessons]
    topic_words = (word for word in re.findall(r"\w{3,}", topic.lower()) if word not in STOP_WORDS)
    stems = dict.fromkeys(stem_word(word) for word in topic_words if word not in GENERIC_WORDS)
    scores: defaultdict[int, float] = defaultdict(float)
    for stem in list(stems)[:_MAX_TOPIC_STEMS]:
        matches = [index for index, lesson in enumerate(lowercase_lessons) if stem in lesson]
        for index in matches:
            scores[index] += 1 / len(matches)
    relevant_indexes = sorted(scores, key=lambda index: (-scores[index], index))
    ranks = [2 * index + 1 for index in range(len(lessons))]  # Odd ranks go to recency.
    for rank, index in enumerate(relevant_indexes):
        ranks[index] = min(ranks[index], 2 * rank)
    return [lesson for _, lesson in sorted(zip(ranks, lessons, strict=True))]


def _format_lessons(name: str, lessons: list[str], max_length: int) -> str:
    """Return a block of the leading `lessons` that fit `max_length`; empty if none does."""
    block = ""
    opening = f'\n\n<file path="{name}">\nStanding rules from earlier sessions. Follow them.\n'
    for count, lesson in enumerate(lessons, 1):
        opening += f"- {truncate_text(collapse_whitespace(lesson), _MAX_LESSON_LENGTH)}\n"
        omitted_count = len(lessons) - count
        notice = f"{omitted_count:,} more: `scaffold recall` finds them.\n" if omitted_count else ""
        if len(opening) > max_length:
            break
        if len(candidate := f"{opening}{notice}</file>") <= max_length:
            block = candidate
    return block
