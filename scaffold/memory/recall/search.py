"""The `recall` operation: return one page of the passages that best match a query."""

import sqlite3
from collections.abc import Iterable, Sequence
from pathlib import Path

from scaffold.core.clock import get_local_date
from scaffold.core.errors import ScaffoldError
from scaffold.memory.layout import load_memory_layout
from scaffold.memory.recall.chunks import Chunk
from scaffold.memory.recall.database import LOCK_TIMEOUT_SECONDS, run_with_index
from scaffold.memory.recall.dates import (
    DateRange,
    build_date_expressions,
    is_calendar_word,
    parse_query_dates,
)
from scaffold.memory.recall.english import ACTIVITY_WORDS, guess_word_roots
from scaffold.memory.recall.facts import consolidate_facts
from scaffold.memory.recall.index import SearchIndex, compute_idf
from scaffold.memory.recall.models import DEFAULT_PAGE_WORDS, Passage, RecallPage, ScoredPassage
from scaffold.memory.recall.query import (
    MAX_QUERY_LENGTH,
    SearchTerm,
    build_fuzzy_term,
    build_proximity_terms,
    join_alternatives,
    parse_query_terms,
)
from scaffold.memory.recall.ranking import rank_passages
from scaffold.memory.recall.sources import scan_search_paths
from scaffold.memory.recall.superseded import SupersededFacts
from scaffold.memory.recall.tokenizer import count_words, estimate_page_words
from scaffold.memory.recall.vector_store import has_vector_store

_MIN_TERM_COVERAGE = 0.6  # The share of the query's terms with which a keyword match suffices.
_MAX_FUZZY_TERMS = 3
_RERANK_CHARACTERS_PER_WORD = 70  # Characters reranked per word of the page.
_SMALL_CHUNK_LENGTH = 1000


def search_memory(
    root: Path,
    query: str,
    *,
    search_paths: Sequence[Path] = (),
    max_words: int = DEFAULT_PAGE_WORDS,
    allow_semantic: bool = False,
) -> RecallPage:
    """Search for `query`. `search_paths`, relative to `root`, replace the default locations.

    If `allow_semantic` and `recall --index` has run, a weak keyword match is ranked by meaning.
    """
    layout = load_memory_layout(root)
    scan = scan_search_paths(layout, search_paths)
    if not scan.stamps:
        return RecallPage(query, [], 0, 0, 0, [], scan.skipped)
    terms = parse_query_terms(query)
    periods = parse_query_dates(query[:MAX_QUERY_LENGTH], get_local_date())
    can_use_model = allow_semantic and not periods and has_vector_store(root)

    def search_index(
        connection: sqlite3.Connection,
    ) -> tuple[RecallPage, list[ScoredPassage], list[tuple[str, Chunk]]]:
        index = SearchIndex(connection, scan, is_full_scan=not search_paths)
        ranked, unmatched_words = _rank_by_keywords(index, terms, periods, max_words)
        page = RecallPage(
            query, [], 0, index.word_count, index.file_count, unmatched_words, index.skipped
        )
        needs_model = can_use_model and _is_weak_match(terms, ranked)
        return page, ranked, index.list_chunks() if needs_model else []

    page, ranked, chunks = run_with_index(
        root, search_index, lock_timeout_seconds=LOCK_TIMEOUT_SECONDS
    )
    if chunks:
        semantic_ranking, warning = _try_semantic_ranking(root, query, chunks, ranked)
        ranked = semantic_ranking or ranked
        page = page._replace(is_approximate=bool(semantic_ranking), semantic_warning=warning)
    # A passage that matches by date or by meaning need not contain the query's words.
    query_words = [] if periods or page.is_approximate else [term.word for term in terms]
    entries = [
        Passage(path, chunk.line, chunk.text, chunk.date, chunk.superseded)
        for path, chunk in chunks
        if chunk.is_entry
    ]
    passages = consolidate_facts(ranked, entries, query_words, SupersededFacts(layout).is_stated_in)
    results = _fill_page(passages, max_words)
    words_shown = sum(count_words(result.text) for result in results)
    return page._replace(results=results, words_shown=words_shown)


def _is_weak_match(terms: list[SearchTerm], ranked: list[ScoredPassage]) -> bool:
    """Return whether the top passage lacks too many terms. The model only knows Latin script."""
    words = {term.word for term in terms if term.is_literal}
    if 2 * sum(map(str.isascii, words)) <= len(words):
        return False
    matched_words = ranked[0].matched_words if ranked else frozenset()
    return len(words & matched_words) < _MIN_TERM_COVERAGE * len(words)


def _try_semantic_ranking(
    root: Path, query: str, chunks: list[tuple[str, Chunk]], keyword_ranking: list[ScoredPassage]
) -> tuple[list[ScoredPassage], str | None]:
    """Return the ranking and any warning. A missing model must not break the keyword search."""
    from scaffold.memory.recall.semantic_indexer import require_semantic_extra

    try:
        require_semantic_extra()
        from scaffold.memory.recall.semantic import rank_by_meaning

        ranked, missing_count = rank_by_meaning(
            root, query[:MAX_QUERY_LENGTH], chunks, keyword_ranking
        )
    except ScaffoldError as error:
        return [], f"Searched by keywords only. {error.message} {error.fix}"
    if not missing_count:
        return ranked, None
    return ranked, (
        f"The semantic index lacks {missing_count:,} of the passages. "
        "Run `scaffold recall --index`, with the same --in."
    )


def _rank_by_keywords(
    index: SearchIndex, terms: list[SearchTerm], periods: list[DateRange], max_words: int
) -> tuple[list[ScoredPassage], list[str]]:
    """Return the ranked passages, and the query's words that occur nowhere."""
    topic_terms = [term for term in terms if not (periods and is_calendar_word(term.word))]
    asks_only_for_period = bool(periods) and all(
        ACTIVITY_WORDS.intersection(guess_word_roots(term.word)) for term in topic_terms
    )
    counts = _count_term_matches(
        index, topic_terms if asks_only_for_period and topic_terms else terms
    )
    unmatched_terms = [
        term
        for term in topic_terms
        if term.is_literal and not (counts[term] or asks_only_for_period)
    ]
    counts |= _count_term_matches(index, map(build_fuzzy_term, unmatched_terms[:_MAX_FUZZY_TERMS]))
    matched_terms = [term for term, count in counts.items() if count]
    shortlist = _select_top_chunks(index, matched_terms, periods, max_words)
    counts |= _count_term_matches(index, build_proximity_terms(matched_terms))
    idf_by_term = {
        term: compute_idf(count, index.chunk_count) for term, count in counts.items() if count
    }
    if asks_only_for_period and topic_terms:
        days = {day for period in periods for day in period.list_days()}
        shortlist = [(path, chunk) for path, chunk in shortlist if chunk.date in days]
    return rank_passages(shortlist, idf_by_term, periods), [term.word for term in unmatched_terms]


def _count_term_matches(index: SearchIndex, terms: Iterable[SearchTerm]) -> dict[SearchTerm, int]:
    return {term: index.count_matches(term.expression) for term in terms}


def _select_top_chunks(
    index: SearchIndex, terms: list[SearchTerm], periods: list[DateRange], max_words: int
) -> list[tuple[str, Chunk]]:
    """Return the top chunks, up to a total length that is fast to rerank."""
    expressions = [term.expression for term in terms]
    expressions += (
        expression for period in periods for expression in build_date_expressions(period)
    )
    if not expressions:
        return []
    remaining_length = _RERANK_CHARACTERS_PER_WORD * max(max_words, DEFAULT_PAGE_WORDS)
    chunks = []
    max_count = min(remaining_length // _SMALL_CHUNK_LENGTH, index.chunk_count)
    for path, chunk in index.iter_top_chunks(join_alternatives(expressions), max_count):
        chunks.append((path, chunk))
        if (remaining_length := remaining_length - len(chunk.text)) < 0:
            break
    return chunks


def _fill_page(passages: Iterable[Passage], remaining_words: int) -> list[Passage]:
    """Take passages up to `remaining_words`. The first is always included."""
    page: list[Passage] = []
    for passage in passages:
        remaining_words -= estimate_page_words(passage.text)
        if remaining_words < 0 and page:
            break
        page.append(passage)
    return page
