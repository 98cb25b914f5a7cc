"""Extend the build's changes into submodules and nested repositories."""

import os
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeVar

from scaffold.progress.tree_digests import list_nested_repositories, read_worktree_digests
from scaffold.storage.git import query_git_checked, resolve_commit
from scaffold.verify.context import FileChange
from scaffold.verify.history.changes import compute_changes

ValueT = TypeVar("ValueT")


class ChangeSet(NamedTuple):
    changes: dict[str, FileChange]
    unread_paths: dict[str, str]  # Reasons by path, for repositories whose changes are unknown.


def compute_changes_recursively(
    root: Path,
    base: str | None,
    uncommitted: Mapping[str, str | None],
    renames: Mapping[str, str],
    *,
    seal_path: str | None,
    planned_paths: Collection[str],
    project_root: Path,
) -> ChangeSet:
    """Like `compute_changes`, but list the changed files of each nested repository too."""
    directories = list_nested_repositories(root)
    foreign_prefixes = ("../", *(f"{directory}/" for directory in directories))
    changes = compute_changes(
        root,
        base,
        {path: uncommitted[path] for path in uncommitted if not path.startswith(foreign_prefixes)},
        renames,
        seal_path=seal_path,
        planned_paths={*planned_paths, *(d for d in directories if _has_path(planned_paths, d))},
        project_root=project_root,
    )
    unread_paths = {
        path: "a changed submodule that is not checked out"
        for path, change in changes.items()
        if change.after and path not in directories and _is_directory(root / path)
    }
    gitlinks = read_worktree_digests(root) if directories else {}
    for directory in directories:
        start = uncommitted.get(directory) or gitlinks.get(directory)
        if change := changes.get(directory):
            start = (change.before or b"")[1:].decode(errors="replace")  # A placeholder.
        is_planned = _has_path(planned_paths, directory)
        if change and not is_planned and _is_published(root / directory):
            unread_paths[directory] = "the upstream commits that the submodule moved to"
            start = "HEAD"
        elif change and start and directory not in planned_paths:
            del changes[directory]  # Its files stand for it.
        if not (start := start and resolve_commit(root / directory, start)):
            unread_paths[directory] = "a nested repository whose start commit is unknown"
            continue
        nested = compute_changes_recursively(
            root / directory,
            start,
            _select_paths(uncommitted, directory),
            {
                path: source.removeprefix(f"{directory}/")
                for path, source in _select_paths(renames, directory).items()
            },
            seal_path=None,
            planned_paths=_select_paths(dict.fromkeys(planned_paths), directory),
            project_root=project_root,
        )
        changes |= prefix_changes(nested.changes, f"{directory}/")
        unread_paths |= {f"{directory}/{path}": text for path, text in nested.unread_paths.items()}
    return ChangeSet(changes, unread_paths)


def prefix_changes(changes: Mapping[str, FileChange], prefix: str) -> dict[str, FileChange]:
    return {
        prefix + path: replace(
            change, path=prefix + path, source=change.source and prefix + change.source
        )
        for path, change in changes.items()
    }


def _select_paths(values_by_path: Mapping[str, ValueT], directory: str) -> dict[str, ValueT]:
    """Return the entries under `directory`, keyed relative to it."""
    return {
        path.removeprefix(f"{directory}/"): value
        for path, value in values_by_path.items()
        if path.startswith(f"{directory}/")
    }


def _has_path(paths: Collection[str], directory: str) -> bool:
    return any(path.startswith(f"{directory}/") for path in paths)


def _is_directory(path: Path) -> bool:
    return path.is_dir() and not os.path.islink(path)


def _is_published(repository: Path) -> bool:
    """Return whether a remote branch contains the HEAD of `repository`."""
    return not query_git_checked(repository, "rev-list", "-1", "HEAD", "--not", "--remotes")
