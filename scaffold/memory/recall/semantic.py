"""Rank short spans of text by a blend of embedding similarity and keyword score."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scaffold.memory.recall.chunks import COMMENT_LINE_PATTERN, Chunk, split_chunk
from scaffold.memory.recall.embedding_model import MODEL_REVISION, EmbeddingModel, Vector
from scaffold.memory.recall.facts import is_content_line
from scaffold.memory.recall.models import Passage, ScoredPassage
from scaffold.memory.recall.vector_store import VectorStore, open_vector_store

_MAX_SPAN_LENGTH = 800
_COSINE_WEIGHT = 0.7  # The keyword score has the remainder.
_MIN_COSINE = 0.15  # Unrelated texts score about 0.
_REPEAT_DECAY = 0.7
_SUPERSEDED_WEIGHT = 0.9
_MAX_RANKED_SPANS = 200
_MAX_SPANS_EMBEDDED_PER_QUERY = 128
_STORED_TYPE = np.float16


class Span(NamedTuple):
    passage: Passage
    is_entry: bool
    model_input: str
    key: bytes


ProgressTracker = Callable[[Sequence[Span]], Iterable[Span]]  # Such as `rich.progress.track`.


def split_into_spans(chunks: Iterable[tuple[str, Chunk]]) -> list[Span]:
    return [
        _build_span(path, part)
        for path, chunk in chunks
        for part in split_chunk(chunk, _MAX_SPAN_LENGTH)
        if any(map(is_content_line, part.text.split("\n")))
    ]


def _build_span(path: str, chunk: Chunk) -> Span:
    text = chunk.text.strip()
    line = chunk.line + chunk.text.count("\n", 0, chunk.text.index(text))
    title = path.rpartition("/")[2].rpartition(".")[0].replace("-", " ").replace("_", " ")
    body = re.sub(f"(?m)^{COMMENT_LINE_PATTERN}", "", text) if "<!--" in text else text
    model_input = f"{title}\n{body}"
    key = blake2b(f"{MODEL_REVISION}{model_input}".encode(), digest_size=16).digest()
    passage = Passage(path, line, text, chunk.date, chunk.superseded, chunk.status)
    return Span(passage, chunk.is_entry, model_input, key)


def list_missing_spans(spans: list[Span], vectors: dict[bytes, bytes]) -> list[Span]:
    """Return the distinct spans that have no vector, newest first."""
    missing = {span.key: span for span in spans if span.key not in vectors}
    return sorted(missing.values(), key=lambda span: span.passage.date or "9999", reverse=True)


def embed_spans(
    store: VectorStore, model: EmbeddingModel, spans: Iterable[Span]
) -> dict[bytes, bytes]:
    """Embed and store `spans`; return their vectors by key."""
    vectors = {}
    for span in spans:
        vectors[span.key] = model.embed_text(span.model_input).astype(_STORED_TYPE).tobytes()
        store.add_vector(span.key, span.passage.path, vectors[span.key])
    return vectors


def rank_by_meaning(
    root: Path, query: str, chunks: list[tuple[str, Chunk]], keyword_ranking: list[ScoredPassage]
) -> tuple[list[ScoredPassage], int]:
    """Return the best spans, and the number of spans that still have no vector."""
    spans = split_into_spans(chunks)
    with open_vector_store(root) as store:
        model = EmbeddingModel(store.get_model_directory())
        vectors = store.read_vectors()
        missing = list_missing_spans(spans, vectors)
        vectors |= embed_spans(store, model, missing[:_MAX_SPANS_EMBEDDED_PER_QUERY])
    if not spans:
        return [], 0
    query_vector = model.embed_text(query)
    zero_vector = np.zeros_like(query_vector, _STORED_TYPE).tobytes()
    matrix = np.frombuffer(b"".join(vectors.get(s.key, zero_vector) for s in spans), _STORED_TYPE)
    cosines = matrix.reshape(len(spans), -1).astype(np.float32) @ query_vector
    missing_count = len(missing[_MAX_SPANS_EMBEDDED_PER_QUERY:])
    return blend_scores(spans, cosines, keyword_ranking), missing_count


def blend_scores(
    spans: list[Span], cosines: Vector, keyword_ranking: list[ScoredPassage]
) -> list[ScoredPassage]:
    """Rank `spans`, weighting each further span of a document less. Empty if none is similar."""
    if cosines.max() < _MIN_COSINE:
        return []
    keyword_scores = _compute_keyword_scores(spans, keyword_ranking)
    scaled_cosines = (cosines - cosines.min()) / (np.ptp(cosines) or 1)
    scores = _COSINE_WEIGHT * scaled_cosines + (1 - _COSINE_WEIGHT) * keyword_scores
    span_counts: Counter[str] = Counter()
    ranked = []
    for index in np.argsort(-scores)[:_MAX_RANKED_SPANS]:
        passage, is_entry, _, _ = spans[index]
        if cosines[index] >= _MIN_COSINE or keyword_scores[index]:
            weight = _REPEAT_DECAY ** span_counts[passage.path]
            weight *= _SUPERSEDED_WEIGHT if passage.superseded else 1
            span_counts[passage.path] += not is_entry
            ranked.append(ScoredPassage(float(scores[index]) * weight, passage, is_entry))
    return sorted(ranked, key=lambda scored: -scored.score)


def _compute_keyword_scores(spans: list[Span], keyword_ranking: list[ScoredPassage]) -> Vector:
    """Give each span the score of the best keyword passage that it overlaps, from 0 to 1."""
    passages_by_path = defaultdict(list)
    for scored in keyword_ranking:
        passages_by_path[scored.passage.path].append(scored)
    scores = np.zeros(len(spans), np.float32)
    for index, span in enumerate(spans):
        for scored in passages_by_path.get(span.passage.path, ()):
            if _share_line(span.passage, scored.passage):
                scores[index] = scored.score / keyword_ranking[0].score
                break
    return scores


def _share_line(first: Passage, second: Passage) -> bool:
    earlier, later = (first, second) if first.line <= second.line else (second, first)
    return later.line <= earlier.line + earlier.text.count("\n")
