"""The `recall --index` operation: download the model and embed the searched files."""

import sqlite3
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from scaffold.core.errors import ScaffoldError
from scaffold.memory.layout import load_memory_layout
from scaffold.memory.recall.chunks import Chunk
from scaffold.memory.recall.database import LOCK_TIMEOUT_SECONDS, run_with_index
from scaffold.memory.recall.index import SearchIndex
from scaffold.memory.recall.models import SemanticIndexResult
from scaffold.memory.recall.sources import scan_search_paths
from scaffold.memory.recall.vector_store import open_vector_store

if TYPE_CHECKING:
    from scaffold.memory.recall.semantic import ProgressTracker

_EXTRA_MODULES = ("huggingface_hub", "numpy", "onnxruntime", "tokenizers")


def require_semantic_extra() -> None:
    if not all(map(find_spec, _EXTRA_MODULES)):
        raise ScaffoldError(
            "Semantic recall needs the optional `semantic` extra.",
            fix="Reinstall scaffold with it, as in `pipx install --force '.[semantic]'`.",
        )


def build_semantic_index(
    root: Path, search_paths: Sequence[Path] = (), track_progress: "ProgressTracker" = iter
) -> SemanticIndexResult:
    """Embed the text that has no vector yet, and drop the vectors of text that is gone."""
    require_semantic_extra()
    from scaffold.memory.recall.embedding_model import MODEL_NAME, EmbeddingModel, download_model
    from scaffold.memory.recall.semantic import embed_spans, list_missing_spans, split_into_spans

    scan = scan_search_paths(load_memory_layout(root), search_paths)
    if not scan.stamps:
        fix = "Name a directory of markdown with --in."
        raise ScaffoldError("There is nothing to index.", fix=fix)
    model_directory = download_model()
    model = EmbeddingModel(model_directory)

    def read_index(connection: sqlite3.Connection) -> tuple[SearchIndex, list[tuple[str, Chunk]]]:
        index = SearchIndex(connection, scan, is_full_scan=not search_paths)
        return index, index.list_chunks()

    index, chunks = run_with_index(root, read_index, lock_timeout_seconds=LOCK_TIMEOUT_SECONDS)
    spans = split_into_spans(chunks)
    keys = {span.key for span in spans}
    with open_vector_store(root) as store:
        store.set_model_directory(model_directory)
        store.remove_vectors(
            lambda key, path: (
                key not in keys and (path in scan.stamps or not (root / path).exists())
            )
        )
        missing = list_missing_spans(spans, store.read_vectors())
        embed_spans(store, model, track_progress(missing))
    return SemanticIndexResult(MODEL_NAME, index.file_count, len(keys), len(missing), index.skipped)
