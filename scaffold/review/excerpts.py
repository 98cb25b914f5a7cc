"""Select the source files relevant to a spec, for a model that cannot read files."""

import re
from fnmatch import fnmatch
from pathlib import PurePosixPath
from typing import NamedTuple

from scaffold.agents.permissions import SECRET_FILE_PATTERNS
from scaffold.core.errors import ScaffoldError
from scaffold.markdown.inline import extract_code_spans
from scaffold.review.spec import ReviewSpec
from scaffold.storage.files import read_text_file
from scaffold.storage.git import list_project_files
from scaffold.storage.project import STATE_DIRECTORY

MAX_TOTAL_LENGTH = 300_000
_MAX_FILE_BYTES = 100_000
_MAX_SEARCHED_FILES = 3_000
_MAX_LISTED_FILES = 1_500
_IDENTIFIER_PATTERN = re.compile(r"[A-Za-z_]\w{3,}")


class CodeExcerpts(NamedTuple):
    listing: list[str]
    unlisted: int
    texts: dict[str, str]  # By path, most relevant first.


def select_code_excerpts(spec: ReviewSpec) -> CodeExcerpts:
    """Select the files that `spec` mentions, then those that share the most identifiers with it."""
    spec_paths = {
        spec.path,
        *(document.path for document in (spec.build.documents.values() if spec.build else ())),
    }
    paths = [
        path
        for path in list_project_files(spec.root)
        if is_safe_to_send(path) and path not in spec_paths
    ]
    mentioned_paths = {path for path in paths if PurePosixPath(path).name in spec.text}
    candidates = sorted(paths, key=lambda path: path not in mentioned_paths)[:_MAX_SEARCHED_FILES]
    texts = {path: text for path in candidates if (text := _read_source_file(spec, path))}
    identifiers = _extract_identifiers(spec)

    def score_relevance(path: str) -> tuple[bool, bool, int]:
        return (
            path in spec.text,
            path in mentioned_paths,
            len(identifiers.intersection(_IDENTIFIER_PATTERN.findall(texts[path]))),
        )

    selected_texts, remaining_length = {}, MAX_TOTAL_LENGTH
    for path in sorted(texts, key=score_relevance, reverse=True):
        if len(texts[path]) <= remaining_length:
            selected_texts[path] = texts[path]
            remaining_length -= len(texts[path])
    return CodeExcerpts(
        paths[:_MAX_LISTED_FILES], max(0, len(paths) - _MAX_LISTED_FILES), selected_texts
    )


def _extract_identifiers(spec: ReviewSpec) -> set[str]:
    """Return the identifiers in the code spans of `spec`, or in its whole text if it has none."""
    spans = (span for line in spec.plain.split("\n") for span in extract_code_spans(line))
    return set(_IDENTIFIER_PATTERN.findall(" ".join(spans) or spec.plain))


def is_safe_to_send(path: str) -> bool:
    parts = PurePosixPath(path).parts
    is_secret = any(fnmatch(parts[-1], pattern) for pattern in SECRET_FILE_PATTERNS)
    return not is_secret and STATE_DIRECTORY not in parts


def _read_source_file(spec: ReviewSpec, path: str) -> str:
    file = spec.root / path
    try:
        if file.is_symlink() or not file.is_file() or file.stat().st_size > _MAX_FILE_BYTES:
            return ""
        return read_text_file(file)
    except (OSError, ScaffoldError):
        return ""
