"""Report imports that resolved before the build and no longer do."""

from collections.abc import Iterator

from scaffold.core.findings import Finding, RuleId, make_error
from scaffold.languages.import_graph import ImportReference, ImportResolution, ImportTargets
from scaffold.storage.git import filter_ignored_paths
from scaffold.verify.context import VerifyContext
from scaffold.verify.rules.dead_code.graphs import (
    ImportGraphPair,
    build_import_graphs,
    downgrade_if_uncertain,
    find_transient_paths,
    list_changed_sources,
)

DEAD_IMPORT = RuleId("dead-import")
DEAD_NAME = RuleId("dead-name")


def check_dead_imports(context: VerifyContext) -> Iterator[Finding]:
    ignored_paths = set(filter_ignored_paths(context.root, context.removed_files, "--no-index"))
    for graphs in build_import_graphs(context):
        if graphs.after.source_paths:
            targets = _find_removed_targets(context, graphs)
            renamed_paths = [
                path
                for path in list_changed_sources(context, graphs.after)
                if context.changes[path].source
            ]
            candidates = graphs.before.iter_candidate_importers(
                targets, graphs.after.source_paths, graphs.after.snapshot
            )
            for path in sorted({*renamed_paths, *candidates}):
                yield from _check_file_imports(context, graphs, path, targets, ignored_paths)


def _find_removed_targets(context: VerifyContext, graphs: ImportGraphPair) -> ImportTargets:
    """Return the removed modules, and the names removed from the remaining modules."""
    before, after = graphs
    removed: dict[str, frozenset[str] | None] = dict.fromkeys(
        (*context.removed_files, *find_transient_paths(context))
    )
    for path in list_changed_sources(context, after):
        if path in before.snapshot.files and (names := after.find_removed_exports(before, path)):
            removed[path] = names
    reexporters = (
        [path for path in after.source_paths if after.has_star_reexport(path)] if removed else []
    )
    frontier: ImportTargets = dict.fromkeys(removed)
    while reexporters and frontier:
        candidates = before.iter_candidate_importers(frontier, reexporters, after.snapshot)
        surviving_paths = (
            path for path in candidates if path not in removed and path in before.snapshot.files
        )
        removed_names = {
            path: names
            for path in surviving_paths
            if (names := after.find_removed_exports(before, path))
        }
        removed |= removed_names
        frontier = dict.fromkeys(removed_names)
    return removed


def _check_file_imports(
    context: VerifyContext,
    graphs: ImportGraphPair,
    path: str,
    targets: ImportTargets,
    ignored_paths: set[str],
) -> Iterator[Finding]:
    reported_messages = set()
    references = graphs.after.find_references(path)
    if path not in context.changes or not context.changes[path].source:
        references = graphs.before.filter_references(path, references, targets)
    for reference in references:
        if reference.is_optional:
            continue
        new_lookup = graphs.after.resolve_reference(path, reference)
        is_new = new_lookup.file not in graphs.before.snapshot.files
        if new_lookup.exists is not False and graphs.after.is_loadable(
            path, reference, new_lookup.file, is_new=is_new
        ):
            continue
        old_lookup = _resolve_before_build(context, graphs, path, reference)
        if new_lookup.exists is not False:
            if old_lookup is None or old_lookup.file in context.files:
                continue  # The build did not remove the implementation.
            new_lookup = ImportResolution(False)
        if old_lookup is None or (
            graphs.after.is_provided_externally(path, reference) and not new_lookup.file
        ):
            continue
        finding = _make_finding(context, path, reference, old_lookup, new_lookup)
        if finding and old_lookup.file in ignored_paths:
            fix = f"Git now ignores `{old_lookup.file}`. Check that a fresh clone generates it."
            finding = finding._replace(severity="warning", fix=fix)
        if finding and finding.message not in reported_messages:
            reported_messages.add(finding.message)
            changed_modules = (
                file for file, names in targets.items() if names and old_lookup.name in names
            )
            yield downgrade_if_uncertain(
                finding, context, (path, old_lookup.file, *changed_modules)
            )


def _resolve_before_build(
    context: VerifyContext, graphs: ImportGraphPair, path: str, reference: ImportReference
) -> ImportResolution | None:
    change = context.changes.get(path)
    importers = (change.source, path) if change and change.source else (path,)
    lookups = (graphs.before.resolve_reference(importer, reference) for importer in importers)
    return next((lookup for lookup in lookups if lookup.exists), None)


def _make_finding(
    context: VerifyContext,
    path: str,
    reference: ImportReference,
    old_lookup: ImportResolution,
    new_lookup: ImportResolution,
) -> Finding | None:
    if old_lookup.name and new_lookup.name == old_lookup.name:
        rule = DEAD_NAME
        message = (
            f"`{path}` uses `{old_lookup.name}`, which is no longer in "
            f"`{new_lookup.file or old_lookup.file}`."
        )
        fix = f"Use the replacement for `{old_lookup.name}`, or restore the definition."
    elif old_lookup.file not in context.files:
        change = context.removed_files.get(old_lookup.file)
        moved_to = change.path if change and change.source else None
        change_description = f"moved to `{moved_to}`" if moved_to else "removed"
        rule = DEAD_IMPORT
        message = f"`{path}` imports `{old_lookup.file}`, which the build {change_description}."
        fix = f"Import from `{moved_to}`." if moved_to else "Update or remove the import."
    elif (
        reference.module.startswith(".")
        and path in context.changes
        and context.changes[path].source
    ):
        rule = DEAD_IMPORT
        message = (
            f"`{path}` moved, so `{reference.module}` no longer resolves to `{old_lookup.file}`."
        )
        fix = "Correct the relative import."
    else:
        return None
    return make_error(rule, message, path, reference.line, fix=fix)
