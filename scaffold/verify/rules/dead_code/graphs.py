"""Each language's import graph before and after the build."""

from collections.abc import Iterable
from typing import NamedTuple

from scaffold.core.findings import Finding
from scaffold.core.kinds import StepAction
from scaffold.languages.file_snapshot import FileSnapshot
from scaffold.languages.import_graph import ImportGraph
from scaffold.languages.registry import get_languages
from scaffold.verify.context import VerifyContext


class ImportGraphPair(NamedTuple):
    before: ImportGraph
    after: ImportGraph


def snapshot_current_files(context: VerifyContext) -> FileSnapshot:
    return FileSnapshot(context.files, context.read_after)


def build_import_graphs(context: VerifyContext) -> list[ImportGraphPair]:
    before = FileSnapshot(context.files_before | find_transient_paths(context), context.read_before)
    after = snapshot_current_files(context)
    return [
        ImportGraphPair(build_graph(before), build_graph(after))
        for language in get_languages()
        if (build_graph := language.build_import_graph)
    ]


def find_transient_paths(context: VerifyContext) -> set[str]:
    """Return the files that one step created and a later step removed, leaving no change."""
    created_paths = {
        step.path for step in context.steps if step.action in (StepAction.CREATE, StepAction.RENAME)
    }
    removed_paths = {
        step.source or step.path
        for step in context.steps
        if step.action in (StepAction.DELETE, StepAction.RENAME)
    }
    return (created_paths & removed_paths) - context.files


def list_changed_sources(context: VerifyContext, graph: ImportGraph) -> list[str]:
    return [
        path
        for path, change in context.changes.items()
        if change.after is not None and graph.is_source_file(path)
    ]


def downgrade_if_uncertain(
    finding: Finding, context: VerifyContext, paths: Iterable[str]
) -> Finding:
    """Make `finding` a warning if git history cannot attribute one of `paths` to the build."""
    changes = (context.changes.get(path) or context.removed_files.get(path) for path in paths)
    if all(change is None or change.is_certain for change in changes):
        return finding
    caveat = "The git history does not show whether the build made this change."
    return finding._replace(severity="warning", message=f"{finding.message} {caveat}")
