"""Report imports that the build added but never used, or whose last use it removed."""

from collections.abc import Iterator

from scaffold.core.findings import Finding, RuleId, Severity
from scaffold.languages.file_types import is_fixture_path, is_vendored_or_generated
from scaffold.languages.import_graph import STAR_IMPORT, ImportGraph, UnusedImport
from scaffold.verify.context import VerifyContext
from scaffold.verify.rules.dead_code.graphs import (
    ImportGraphPair,
    build_import_graphs,
    downgrade_if_uncertain,
    list_changed_sources,
)

UNUSED_IMPORT = RuleId("unused-import")


def check_unused_imports(context: VerifyContext) -> Iterator[Finding]:
    for graphs in build_import_graphs(context):
        paths = list_changed_sources(context, graphs.after)
        checked_paths = (
            path
            for path in paths
            if path not in context.unreported_paths
            and not is_fixture_path(path)
            and not is_vendored_or_generated(path, context.read_after(path))
        )
        unused_by_path = {
            path: introduced
            for path in checked_paths
            if (introduced := _find_newly_unused_imports(context, graphs, path))
        }
        reexported = _find_reexported_names(graphs.after, unused_by_path)
        for path, imports in unused_by_path.items():
            old_names = (
                graphs.before.find_imported_names(context.changes[path].source or path) or ()
            )
            for unused in imports:
                if reexported.isdisjoint({(path, unused.name), (path, STAR_IMPORT)}):
                    yield downgrade_if_uncertain(
                        _make_finding(path, unused, unused.name in old_names), context, [path]
                    )


def _find_newly_unused_imports(
    context: VerifyContext, graphs: ImportGraphPair, path: str
) -> list[UnusedImport]:
    unused, change = graphs.after.find_unused_imports(path), context.changes[path]
    if not unused or change.before is None:
        return unused
    if graphs.before.find_imported_names(change.source or path) is None:
        return []
    previously_unused = {
        old_import.name for old_import in graphs.before.find_unused_imports(change.source or path)
    }
    return [
        unused_import for unused_import in unused if unused_import.name not in previously_unused
    ]


def _find_reexported_names(
    graph: ImportGraph, unused_by_path: dict[str, list[UnusedImport]]
) -> set[tuple[str, str]]:
    """Return the (module, name) pairs that other files import.

    Any Python import may be a re-export.
    """
    if not graph.imports_are_exports:
        return set()
    targets = {
        path: frozenset(unused.name for unused in imports)
        for path, imports in unused_by_path.items()
    }
    importers = set(graph.iter_candidate_importers(targets, graph.source_paths, graph.snapshot))
    reexporters = filter(graph.has_star_reexport, graph.source_paths if unused_by_path else ())
    importers.update(
        graph.iter_candidate_importers(dict.fromkeys(unused_by_path), reexporters, graph.snapshot)
    )
    return {
        graph.resolve_reference(path, reference)[1:]
        for path in importers
        for reference in graph.filter_references(path, graph.find_references(path), targets)
    }


def _make_finding(path: str, unused: UnusedImport, was_used: bool) -> Finding:
    severity: Severity = "error"
    message, fix = (
        f"`{unused.name}` is imported and never used.",
        "Use the name, or remove the import.",
    )
    if was_used:
        message = f"`{unused.name}` is still imported, but the build removed its last use."
    elif unused.may_have_side_effects:
        severity, fix = "warning", "Remove the import, or mark it as a side-effect import."
    return Finding(UNUSED_IMPORT, severity, message, path, unused.line, fix)
