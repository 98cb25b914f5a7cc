"""Apply the change rules to the rest of the repository when the project is a subdirectory."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from posixpath import normpath, relpath

from scaffold.core.findings import Finding
from scaffold.documents.build import Build
from scaffold.documents.loader import find_build_locations
from scaffold.languages.file_types import is_test_path
from scaffold.progress.seal.model import Seal, get_seal_path
from scaffold.progress.tree_digests import (
    find_enclosing_repository,
    list_repository_files,
    rebase_paths,
)
from scaffold.verify.context import VerifyContext, VerifyRule
from scaffold.verify.history.nested import compute_changes_recursively, prefix_changes
from scaffold.verify.rules.incomplete_work.files import OUTSIDE_PLAN
from scaffold.verify.unread_files import record_unread_changes


def build_repository_context(
    build: Build, start: Seal, context: VerifyContext
) -> VerifyContext | None:
    """Return `context` widened to the whole repository, or None if it already covers it.

    No step can declare a file outside the project, so changes there are uncertain, except those to
    tests that no other build may own.
    """
    if (top_level := find_enclosing_repository(context.root)) is None:
        return None
    prefix = relpath(context.root, top_level) + "/"
    changes, unread_paths = compute_changes_recursively(
        top_level,
        start.base,
        rebase_paths(start.uncommitted, context.root, top_level),
        {},
        seal_path=prefix + get_seal_path(build),
        planned_paths={prefix + path for path in build.steps_by_path},
        project_root=context.root,
    )
    sibling_changes = {
        path: change
        if is_test_path(path) and not _is_in_open_build(top_level, path)
        else replace(change, is_certain=False)
        for path, change in changes.items()
        if not path.startswith(prefix)
    }
    steps = [
        step._replace(
            path=step.path and prefix + step.path, source=step.source and prefix + step.source
        )
        for step in context.steps
    ]
    repository_context = VerifyContext(
        top_level,
        steps,
        (),
        sibling_changes | prefix_changes(context.changes, prefix),
        list_repository_files(top_level),
        frozenset(normpath(prefix + path) for path in context.managed_files),
        unread_files=unread_paths,
    )
    record_unread_changes(repository_context)
    return repository_context


def _is_in_open_build(top_level: Path, path: str) -> bool:
    """Return whether a directory above `path`, up to `top_level`, has a build that is open."""
    return any(
        not location.is_closed
        for parent in Path(path).parents
        if (top_level / parent / ".scaffold").is_dir()
        for location in find_build_locations(top_level / parent)
    )


def apply_rules(context: VerifyContext, rules: Iterable[VerifyRule]) -> Iterator[Finding]:
    """Yield the findings of `rules` in the project, then those in the rest of its repository."""
    rules = list(rules)
    for rule in rules:
        yield from rule(context)
    if (repository := context.repository_context) is None:
        return
    known_unread = dict(repository.unread_files)
    for finding in (finding for rule in rules for finding in rule(repository)):
        path = relpath(repository.root / (finding.path or ""), context.root)
        # No step can declare a file outside the project.
        if finding.path and path.startswith("../") and finding.rule != OUTSIDE_PLAN:
            yield finding._replace(path=path)
    for path, reason in rebase_paths(
        repository.unread_files, repository.root, context.root
    ).items():
        if path.startswith("../"):
            context.record_unread(path, reason)
    repository.unread_files.clear()
    repository.unread_files.update(known_unread)
