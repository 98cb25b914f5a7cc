"""Result types of `recall`."""

from typing import NamedTuple

DEFAULT_PAGE_WORDS = 1000


class Passage(NamedTuple):
    """A verbatim quotation that starts on `line`. `path` is relative if it is in the project."""

    path: str
    line: int
    text: str
    date: str | None = None
    superseded: bool = False
    status: str | None = None  # Of a decision record, such as `accepted`.


class ScoredPassage(NamedTuple):
    score: float
    passage: Passage
    is_entry: bool
    matched_words: frozenset[str] = frozenset()


class SkippedPath(NamedTuple):
    path: str
    reason: str


class RecallPage(NamedTuple):
    query: str
    results: list[Passage]
    words_shown: int
    words_searched: int
    files_searched: int
    unmatched_words: list[str]
    skipped: list[SkippedPath]
    is_approximate: bool = False  # Whether the results were ranked by meaning.
    semantic_warning: str | None = None  # Why semantic search was incomplete or impossible.


class SemanticIndexResult(NamedTuple):
    model_name: str
    file_count: int
    span_count: int
    embedded_count: int  # The spans that had no vector before.
    skipped: list[SkippedPath]
