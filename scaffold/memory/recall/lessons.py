"""Find the lessons relevant to a purpose. `scaffold next` calls this, so imports are lazy."""

from pathlib import Path
from typing import TYPE_CHECKING

from scaffold.core.errors import ScaffoldError
from scaffold.memory.layout import load_memory_layout
from scaffold.storage.cache import read_cache, write_cache
from scaffold.storage.files import read_text_file
from scaffold.storage.schema import matches_schema

if TYPE_CHECKING:
    from scaffold.memory.recall.models import Passage

_CACHE_NAME = "lessons"
_PASSAGE_SCHEMA = (str, int, str, str | None, bool, str | None)


def find_relevant_lessons(root: Path, purpose: str, max_count: int = 3) -> "list[Passage]":
    """Return verbatim entries, best first. `purpose` may contain a title and file paths.

    The last result is cached, because every step of a phase makes the same query.
    """
    path = load_memory_layout(root).lessons_path
    try:
        text = read_text_file(path)
    except (OSError, ScaffoldError):
        return []
    from scaffold.memory.recall.models import Passage

    cache_key = (str(path), text, purpose, max_count)
    match read_cache(root, _CACHE_NAME):
        case (cached_key, rows) if cached_key == cache_key and matches_schema(
            rows, [_PASSAGE_SCHEMA]
        ):
            return [Passage(*fields) for fields in rows]
    passages = _search_lessons(root, path, text, purpose, max_count)
    write_cache(root, _CACHE_NAME, (cache_key, list(map(tuple, passages))))
    return passages


def _search_lessons(
    root: Path, path: Path, text: str, purpose: str, max_count: int
) -> "list[Passage]":
    from scaffold.memory.entries import parse_entries

    if all(entry.superseded for entry in parse_entries(text)):
        return []
    from scaffold.memory.recall.relevance import find_relevant_entries

    return find_relevant_entries(root, path, purpose, max_count)
