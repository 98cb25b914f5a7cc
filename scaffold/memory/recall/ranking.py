"""Split shortlisted chunks into passages and score them by terms, context and date."""

import re
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import NamedTuple

from scaffold.memory.recall.chunks import (
    COMMENT_LINE_PATTERN,
    Chunk,
    get_chunk_title,
    iter_text_spans,
)
from scaffold.memory.recall.dates import DateRange
from scaffold.memory.recall.index import compute_idf
from scaffold.memory.recall.models import Passage, ScoredPassage
from scaffold.memory.recall.query import SearchTerm
from scaffold.memory.recall.tokenizer import FTS_TOKENIZER, estimate_page_words, prepare_search_text

_MAX_EXCERPT_LENGTH = 300
_MAX_UNSPLIT_ENTRY_LENGTH = 1500
_FILLER_LINE_PATTERN = rf"(?:[ \t=-]*$|{COMMENT_LINE_PATTERN})"
# A heading or a speaker's name.
_LEAD_IN_PATTERN = rf"(?:#.*|\*\*.*:\*\* *)\n+(?!{_FILLER_LINE_PATTERN})"
_ITEM_START_PATTERN = r"[ \t]*(?:[-*+#]+ |\||\d+\. )"
_PARAGRAPH_PATTERN = (
    rf"(?m)^(?!{_FILLER_LINE_PATTERN})(?:{_LEAD_IN_PATTERN})*.+"
    rf"(?:\n(?!{_FILLER_LINE_PATTERN}|{_ITEM_START_PATTERN}).+)*"
)

_MAX_PASSAGE_WORDS = 100
_BM25_K1 = 1.2
_BM25_B = 0.5
_CONTEXT_WEIGHT = 0.5  # The fraction of its chunk's score that a passage gets.
_DATE_MATCH_BONUS = 6.0
_NEXT_WEEK_BONUS = 4.5
_REPEAT_DECAY = 0.7
_SUPERSEDED_ENTRY_WEIGHT = 0.5
_SUPERSEDED_RECORD_WEIGHT = 0.9  # An outdated record is often the only account of its topic.
_MIN_SCORE_RATIO = 0.2  # Passages below this fraction of the best score are dropped.


class Excerpt(NamedTuple):
    """A paragraph, a list item, or part of a long one, with the query terms that it matches."""

    start: int
    stop: int
    term_indexes: list[int]


class CandidateChunk(NamedTuple):
    path: str
    chunk: Chunk
    title: Excerpt
    excerpts: list[Excerpt]


def match_excerpts(
    shortlist: list[tuple[str, Chunk]], terms: list[SearchTerm]
) -> list[CandidateChunk]:
    """Split each chunk into excerpts and match `terms` with an in-memory FTS table.

    This tokenizes exactly as the search index does.
    """
    candidates = [
        CandidateChunk(path, chunk, Excerpt(0, 0, []), list(_split_excerpts(chunk)))
        for path, chunk in shortlist
    ]
    excerpts: list[Excerpt] = []
    texts: list[str] = []
    for path, chunk, title, chunk_excerpts in candidates:
        excerpts += (title, *chunk_excerpts)
        texts += (
            get_chunk_title(path, chunk),
            *(chunk.text[start:stop] for start, stop, _ in chunk_excerpts),
        )
    for term_index, rows in enumerate(_find_matching_rows(texts, terms)):
        for row in rows:
            excerpts[row].term_indexes.append(term_index)
    return candidates


def _split_excerpts(chunk: Chunk) -> Iterator[Excerpt]:
    if chunk.is_entry and len(chunk.text) <= _MAX_UNSPLIT_ENTRY_LENGTH:
        yield Excerpt(0, len(chunk.text), [])
        return
    for paragraph in re.finditer(_PARAGRAPH_PATTERN, chunk.text):
        offset = paragraph.start()
        for start, stop in iter_text_spans(paragraph[0], _MAX_EXCERPT_LENGTH):
            yield Excerpt(offset + start, offset + stop, [])


def _find_matching_rows(texts: list[str], terms: list[SearchTerm]) -> list[list[int]]:
    options = f"content='', columnsize=0, tokenize='{FTS_TOKENIZER}'"
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"CREATE VIRTUAL TABLE texts USING fts5(words, {options})")
        rows = enumerate(map(prepare_search_text, texts))
        connection.executemany("INSERT INTO texts (rowid, words) VALUES (?, ?)", rows)
        sql = "SELECT rowid FROM texts WHERE texts MATCH ?"
        return [[row for (row,) in connection.execute(sql, (term.expression,))] for term in terms]


def rank_passages(
    shortlist: list[tuple[str, Chunk]],
    idf_by_term: dict[SearchTerm, float],
    periods: list[DateRange],
) -> list[ScoredPassage]:
    """Return passages, best first. `idf_by_term` is computed over the whole index."""
    if not shortlist:
        return []
    candidates = match_excerpts(shortlist, list(idf_by_term))
    chunk_weights = [term.weight * idf for term, idf in idf_by_term.items()]
    passage_weights = _compute_passage_weights(candidates, idf_by_term)
    bonus_by_day = {
        day: _NEXT_WEEK_BONUS for period in periods for day in period.list_days_with_next_week()
    }
    bonus_by_day |= {day: _DATE_MATCH_BONUS for period in periods for day in period.list_days()}
    mean_length = sum(len(candidate.chunk.text) for candidate in candidates) / len(candidates)
    words = [term.word for term in idf_by_term]
    scored_passages: list[ScoredPassage] = []
    for candidate in candidates:
        relative_length = len(candidate.chunk.text) / mean_length
        context_score = _CONTEXT_WEIGHT * _compute_bm25(
            [candidate.title, *candidate.excerpts], chunk_weights, relative_length
        )
        scored_passages += _score_passages(
            candidate,
            words,
            passage_weights,
            context_score + bonus_by_day.get(candidate.chunk.date or "", 0),
        )
    scored_passages.sort(key=lambda scored: (scored.score, scored.passage.date or ""), reverse=True)
    best_score = scored_passages[0].score if scored_passages else 0
    if periods:  # The date bonus must not push text matches from other days below the threshold.
        best_score -= _DATE_MATCH_BONUS
    min_score = _MIN_SCORE_RATIO * best_score
    return [
        scored
        for scored in scored_passages
        if scored.score >= min_score or (scored.is_entry and scored.passage.superseded)
    ]


def _compute_passage_weights(
    candidates: list[CandidateChunk], idf_by_term: dict[SearchTerm, float]
) -> list[float]:
    """Average each term's IDF over chunks and over excerpts: a rare word can fill one file."""
    excerpts = [
        excerpt for candidate in candidates for excerpt in (candidate.title, *candidate.excerpts)
    ]
    match_counts = Counter(term for excerpt in excerpts for term in excerpt.term_indexes)
    return [
        term.weight * (idf + compute_idf(match_counts[index], len(excerpts))) / 2
        for index, (term, idf) in enumerate(idf_by_term.items())
    ]


def _compute_bm25(
    excerpts: Iterable[Excerpt], weights: list[float], relative_length: float = 1
) -> float:
    counts: dict[int, int] = {}
    for excerpt in excerpts:
        for term_index in excerpt.term_indexes:
            counts[term_index] = counts.get(term_index, 0) + 1
    damping = _BM25_K1 * (1 - _BM25_B + _BM25_B * relative_length)
    return (_BM25_K1 + 1) * sum(
        weights[term_index] * count / (count + damping) for term_index, count in counts.items()
    )


def _score_passages(
    candidate: CandidateChunk, words: list[str], weights: list[float], bonus: float
) -> Iterator[ScoredPassage]:
    """Yield the non-overlapping passages of `candidate`, each successive one weighted less."""
    path, chunk, title, excerpts = candidate
    windows = [
        (_compute_bm25([title, *excerpts[first:stop]], weights), first, stop)
        for first, stop in _iter_windows(candidate)
    ]
    superseded_weight = _SUPERSEDED_ENTRY_WEIGHT if chunk.is_entry else _SUPERSEDED_RECORD_WEIGHT
    weight = superseded_weight if chunk.superseded else 1.0
    used_indexes: set[int] = set()
    for score, first, stop in sorted(windows, key=lambda window: -window[0]):
        if used_indexes.isdisjoint(range(first, stop)):
            used_indexes.update(range(first, stop))
            start = excerpts[first].start
            line = chunk.line + chunk.text.count("\n", 0, start)
            text = chunk.text[start : excerpts[stop - 1].stop].rstrip()
            matched_words = frozenset(
                words[index]
                for excerpt in (title, *excerpts[first:stop])
                for index in excerpt.term_indexes
            )
            passage = Passage(path, line, text, chunk.date, chunk.superseded, chunk.status)
            yield ScoredPassage((score + bonus) * weight, passage, chunk.is_entry, matched_words)
            weight *= _REPEAT_DECAY


def _iter_windows(candidate: CandidateChunk) -> Iterator[tuple[int, int]]:
    """Yield excerpt ranges that start at a match, or at 0 if only the title or date matched."""
    excerpts = candidate.excerpts
    texts = [candidate.chunk.text[start:stop] for start, stop, _ in excerpts]
    sizes = list(map(estimate_page_words, texts))
    matched_indexes = [index for index, excerpt in enumerate(excerpts) if excerpt.term_indexes]
    for first in matched_indexes or range(min(len(excerpts), 1)):
        stop, word_count = first + 1, sizes[first]
        for next_index in range(first + 1, len(excerpts)):
            word_count += sizes[next_index]
            starts_section = matched_indexes and texts[next_index].startswith("#")
            if word_count > _MAX_PASSAGE_WORDS or starts_section:
                break
            # The excerpt after a match often answers it; later ones are usually off topic.
            if (
                not matched_indexes
                or excerpts[next_index].term_indexes
                or excerpts[next_index - 1].term_indexes
                or (stop == next_index and _is_list_under_heading(texts[first], texts[next_index]))
            ):
                stop = next_index + 1
        yield first, stop


def _is_list_under_heading(first_text: str, next_text: str) -> bool:
    return first_text.startswith("#") and next_text.startswith(("- ", "* "))
