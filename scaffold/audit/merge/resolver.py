"""Resolve the conflicts that a git merge leaves in a build's four files and its records."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from scaffold.audit.merge.conflicts import Versions, join_versions, read_index_versions, split_hunks
from scaffold.audit.merge.documents import merge_document
from scaffold.audit.merge.records import merge_record
from scaffold.audit.merge.step_ids import assign_incoming_ids, renumber_lines
from scaffold.core.errors import ScaffoldError
from scaffold.documents.build import SEAL_FILE_NAME, Build
from scaffold.documents.loader import parse_document_text
from scaffold.documents.models import Document
from scaffold.markdown.lines import split_lines, split_lines_with_endings
from scaffold.storage.files import read_text_or_empty
from scaffold.storage.records import parse_record


class MergeResolution(NamedTuple):
    original_texts: dict[str, str]  # By path, for each file that changes.
    merged_texts: dict[str, str]
    id_map: dict[str, str]  # The new id of each renumbered step of the incoming branch.
    disputed_lines: dict[str, int]  # The line of the first remaining conflict, by path.


def resolve_merge_conflicts(build: Build) -> MergeResolution:
    """Merge the conflicted files of `build` by their meaning. Nothing is written.

    The markers in a file give its two sides, so that edits made since the merge survive. Git's
    index gives the common ancestor and the origin of each line, while the merge is in progress.
    """
    texts = {document.path: document.text for document in build.documents.values()}
    record_texts = {
        path: read_text_or_empty(build.root / path)
        for file in sorted((build.root / build.get_state_path("")).glob("*.json"))
        if (path := build.get_state_path(file.name))
    }
    texts |= record_texts
    # A document can show conflict markers as an example, which is not a parse error.
    examples = {document.path for document in build.documents.values() if not document.parse_errors}
    conflicted_paths = {
        path for path in texts.keys() - examples if len(split_hunks(texts[path])) > 1
    }
    if not conflicted_paths and len(build.steps_by_id) == len(build.steps):
        return MergeResolution({}, {}, {}, {})
    staged = {path: read_index_versions(build.root, path) for path in texts}
    versions = {path: staged[path] or join_versions(split_hunks(texts[path])) for path in texts}
    id_map = _assign_ids(build, versions)
    merged_texts = {}
    for document in build.documents.values():
        if document.path in conflicted_paths or staged[document.path]:
            merged_texts[document.path] = _resolve_document(
                document, versions[document.path], id_map
            )
    for path, text in record_texts.items():
        merged_texts[path] = _resolve_record(path, text, staged[path], id_map)
    changed_paths = [path for path, text in merged_texts.items() if text != texts[path]]
    return MergeResolution(
        original_texts={path: texts[path] for path in changed_paths},
        merged_texts={path: merged_texts[path] for path in changed_paths},
        id_map=id_map if changed_paths else {},
        disputed_lines={
            path: len(hunks[0].ours) + 1
            for path in sorted(conflicted_paths)
            if len(hunks := split_hunks(merged_texts[path])) > 1
        },
    )


def _assign_ids(build: Build, versions: dict[str, Versions]) -> dict[str, str]:
    path = build.progress.path
    base, ours, theirs = (
        parse_document_text("PROGRESS", path, text or "").steps for text in versions[path]
    )
    return assign_incoming_ids(base, ours, theirs, _iter_retired_ids(build, versions))


def _iter_retired_ids(build: Build, versions: dict[str, Versions]) -> Iterator[str]:
    path = build.get_state_path(SEAL_FILE_NAME)
    for text in versions.get(path, ()):
        with suppress(ScaffoldError):  # Reading the merged seal reports an invalid one.
            match parse_record(text or "", path):
                case {"retired": {"rows": list(ids)}}:
                    yield from map(str, ids)


def _resolve_document(document: Document, versions: Versions, id_map: dict[str, str]) -> str:
    hunks = split_hunks(document.text)
    incoming_lines = set(split_lines(versions.theirs)) - set(split_lines(versions.ours))
    their_document = parse_document_text(document.kind, document.path, join_versions(hunks).theirs)
    their_lines = iter(
        split_lines_with_endings(renumber_lines(their_document, id_map, incoming_lines))
    )
    for index, hunk in enumerate(hunks):
        lines = [next(their_lines) for _ in hunk.theirs]
        hunks[index] = hunk._replace(theirs=lines, ours=hunk.ours if hunk.opening else lines)
    return merge_document(document, hunks, versions.base)


def _resolve_record(path: str, text: str, staged: Versions | None, id_map: dict[str, str]) -> str:
    """Return the merged record, or `text` if it needs no merge or has no readable versions."""
    hunks = split_hunks(text)
    if len(hunks) == 1:
        # Taking one side of a record whole would pair renumbered steps with the wrong entries.
        if not (staged and id_map and text in staged):
            return text
        merged_text = merge_record(path, staged, id_map)
        return merged_text if len(split_hunks(merged_text)) == 1 else text
    marked = join_versions(hunks)
    marked = marked._replace(base=staged.base) if staged else marked
    # Git's own merge of the other lines can break the JSON, and hides which side added an id.
    for versions in filter(None, (staged, marked) if id_map else (marked, staged)):
        with suppress(ScaffoldError):
            return merge_record(path, versions, id_map)
    return text
