"""Rank entries by relevance to a purpose.

Results are shown unrequested, so one coincidental word is not sufficient.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from scaffold.memory.recall.database import run_with_index
from scaffold.memory.recall.english import GENERIC_WORDS, STOP_WORDS, guess_word_roots
from scaffold.memory.recall.file_scan import FileScan
from scaffold.memory.recall.index import SearchIndex, compute_idf
from scaffold.memory.recall.models import Passage
from scaffold.memory.recall.query import (
    SearchTerm,
    build_word_terms,
    deduplicate_terms,
    iter_query_words,
)

_LOCK_TIMEOUT_SECONDS = 0.05
_MAX_TERMS = 300
_SHORT_PURPOSE_WORDS = 8  # In a longer purpose, one shared word is likely coincidence.
_COMMON_TERM_THRESHOLD = 4
_MIN_EVIDENCE = 1.0
_WEAK_TERM_WEIGHT = 0.5
_FILE_NAME_WEIGHT = 2.0


def find_relevant_entries(root: Path, file: Path, purpose: str, max_count: int) -> list[Passage]:
    scan, terms = FileScan(root, [file]), _build_purpose_terms(purpose)
    if not (scan.stamps and terms):
        return []

    def search_index(connection: sqlite3.Connection) -> list[Passage]:
        index = SearchIndex(connection, scan, is_full_scan=False)
        passages = (
            Passage(path, chunk.line, chunk.text, chunk.date)
            for path, chunk in map(index.get_chunk, _rank_chunk_ids(index, terms))
            if chunk.is_entry and not chunk.superseded
        )
        return list(islice(passages, max_count))

    return run_with_index(root, search_index, lock_timeout_seconds=_LOCK_TIMEOUT_SECONDS)


def _rank_chunk_ids(index: SearchIndex, terms: list[SearchTerm]) -> list[int]:
    """Rank chunks by the rarity of their matching `terms`; ties go to the later entry."""
    evidence: defaultdict[int, float] = defaultdict(float)
    scores: defaultdict[int, float] = defaultdict(float)
    for term in terms:
        chunk_ids = index.find_chunk_ids(term.expression)
        is_common = len(chunk_ids) > max(_COMMON_TERM_THRESHOLD, index.chunk_count / 2)
        for chunk_id in chunk_ids:
            evidence[chunk_id] += term.weight * (_WEAK_TERM_WEIGHT if is_common else 1)
            scores[chunk_id] += term.weight * compute_idf(len(chunk_ids), index.chunk_count)
    relevant_ids = (chunk_id for chunk_id in scores if evidence[chunk_id] >= _MIN_EVIDENCE)
    return sorted(relevant_ids, key=lambda chunk_id: (scores[chunk_id], chunk_id), reverse=True)


def _build_purpose_terms(purpose: str) -> list[SearchTerm]:
    words = list(dict.fromkeys(iter_query_words(purpose)))
    paths = [word for word in words if _is_path(word)]
    prose_terms = _filter_distinctive_terms(
        term for word in words if word not in paths for term in build_word_terms(word)
    )
    is_short_purpose = sum(term.is_literal for term in prose_terms) <= _SHORT_PURPOSE_WORDS
    weight_factor = 1 if is_short_purpose else _WEAK_TERM_WEIGHT
    terms = [term._replace(weight=term.weight * weight_factor) for term in prose_terms]
    terms += _filter_distinctive_terms(
        path_term for path in paths for path_term in _iter_path_terms(path)
    )
    return deduplicate_terms(terms)[:_MAX_TERMS]


def _is_path(word: str) -> bool:
    stem, _, extension = word.rpartition(".")
    return len(stem) > 1 and extension.isalpha()


def _iter_path_terms(path: str) -> Iterator[SearchTerm]:
    """Yield terms for `path`, weighting the file name above its directories."""
    *directories, name = path.split("/")
    stem = name.partition(".")[0]
    yield from build_word_terms(stem)
    is_distinctive = stem.lower().strip("_") not in {"", *GENERIC_WORDS}
    yield build_word_terms(name if is_distinctive else path)[0]._replace(weight=_FILE_NAME_WEIGHT)
    for directory in directories:
        yield from (
            term._replace(weight=_WEAK_TERM_WEIGHT) for term in build_word_terms(directory)[:1]
        )


def _filter_distinctive_terms(terms: Iterator[SearchTerm]) -> list[SearchTerm]:
    ignored_words = STOP_WORDS | GENERIC_WORDS
    return [
        term
        for term in terms
        if not term.word.isdigit() and ignored_words.isdisjoint(guess_word_roots(term.word))
    ]
