"""Serializers for `recall`."""

from scaffold.memory.recall.models import Passage, RecallPage, SemanticIndexResult, SkippedPath


def serialize_recall_page(result: RecallPage) -> dict[str, object]:
    return {
        "query": result.query,
        "results": list(map(_serialize_passage, result.results)),
        "approximate": result.is_approximate,
        "semantic_warning": result.semantic_warning,
        "words_shown": result.words_shown,
        "words_searched": result.words_searched,
        "files_searched": result.files_searched,
        "unmatched": result.unmatched_words,
        "skipped": list(map(_serialize_skipped_path, result.skipped)),
    }


def serialize_semantic_index(result: SemanticIndexResult) -> dict[str, object]:
    return {
        "model": result.model_name,
        "files": result.file_count,
        "passages": result.span_count,
        "embedded": result.embedded_count,
        "skipped": list(map(_serialize_skipped_path, result.skipped)),
    }


def _serialize_passage(passage: Passage) -> dict[str, object]:
    return {
        "path": passage.path,
        "line": passage.line,
        "text": passage.text,
        "date": passage.date,
        "superseded": passage.superseded,
        "status": passage.status,
    }


def _serialize_skipped_path(skipped: SkippedPath) -> dict[str, object]:
    return {"path": skipped.path, "reason": skipped.reason}
