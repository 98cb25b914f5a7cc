"""Watch a project for file changes, one directory at a time so that ignored ones are skipped."""

import os
import threading
from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from watchfiles import Change, DefaultFilter, watch

from scaffold.storage.git import filter_ignored_paths
from scaffold.storage.project import STATE_DIRECTORY, is_inside_project

_DEBOUNCE_MS = 100
_TEMP_FILE_PATTERN = r"\.tmp(\.[\w.]+)?$"  # Temporary files of atomic saves.
_DEFAULT_FILTER = DefaultFilter(
    ignore_entity_patterns=(*DefaultFilter.ignore_entity_patterns, _TEMP_FILE_PATTERN)
)
_Batch = set[tuple[Change, str]]
_Batches = Generator[_Batch, None, None]


def watch_file_changes(
    root: Path, get_required_paths: Callable[[], Collection[str]], stop_event: threading.Event
) -> Iterator[set[str]]:
    """Yield an empty set once the watch has started, then each set of changed files.

    `get_required_paths` returns the files to report even if git ignores them.
    """
    directories = find_watched_directories(root, get_required_paths())
    batches, batch = _start_watch(root, directories, stop_event)
    yield set()
    while not stop_event.is_set():
        changed_paths = {os.path.relpath(path, root) for _, path in batch}
        if relevant_paths := changed_paths and _filter_relevant_paths(
            root, changed_paths, get_required_paths()
        ):
            yield relevant_paths
        new_directories = _find_new_directories(root, batch, get_required_paths)
        if not new_directories and not any(path.endswith("/.gitignore") for _, path in batch):
            batch = next(batches, set())
            continue
        directories = find_watched_directories(root, get_required_paths())
        # Start the new watch before closing the old one, so that no event is lost.
        old_batches, (batches, batch) = batches, _start_watch(root, directories, stop_event)
        batch |= next(old_batches, set()) | _list_existing_files(root, new_directories, directories)
        old_batches.close()


def find_watched_directories(root: Path, required_paths: Iterable[str]) -> set[str]:
    directories, level = {"."}, ["."]
    while level:
        subdirectories = (
            path
            for path, entry in _iter_directory_entries(root, level)
            if entry.is_dir(follow_symlinks=False)
        )
        children = set(filter(_is_watchable, subdirectories))
        level = list(children.difference(filter_ignored_paths(root, children)))
        directories.update(level)
    required_directories = (
        candidate
        for candidate in _collect_parent_directories(required_paths) - directories
        if is_inside_project(root, candidate)
    )
    return directories | {
        candidate for candidate in required_directories if os.path.isdir(root / candidate)
    }


def _start_watch(
    root: Path, directories: set[str], stop_event: threading.Event
) -> tuple[_Batches, _Batch]:
    """Return a started watch and its first batch. Fall back to polling at the OS watch limit."""

    def open_watch(*, polling: bool | None) -> tuple[_Batches, _Batch]:
        batches = watch(
            *(root / directory for directory in directories if os.path.isdir(root / directory)),
            watch_filter=None,
            debounce=_DEBOUNCE_MS,
            rust_timeout=_DEBOUNCE_MS,
            yield_on_timeout=True,
            stop_event=stop_event,
            recursive=False,
            force_polling=polling,
            ignore_permission_denied=True,
        )
        return batches, next(batches, set())

    for _ in range(3):  # A directory may be deleted between being listed and being watched.
        with suppress(OSError):
            return open_watch(polling=None)
    return open_watch(polling=True)


def _find_new_directories(
    root: Path, batch: _Batch, get_required_paths: Callable[[], Collection[str]]
) -> set[str]:
    added = (path for change, path in batch if change is Change.added and os.path.isdir(path))
    if not (added_directories := {os.path.relpath(path, root) for path in added}):
        return added_directories
    watchable = {path for path in added_directories if _is_watchable(path)}
    return watchable.difference(
        filter_ignored_paths(root, watchable)
    ) | added_directories & _collect_parent_directories(get_required_paths())


def _list_existing_files(root: Path, new_directories: set[str], directories: set[str]) -> _Batch:
    """Return events for the files created in `new_directories` before they were watched."""
    prefixes = tuple(f"{directory}/" for directory in new_directories)
    entries = _iter_directory_entries(
        root, (directory for directory in directories if f"{directory}/".startswith(prefixes))
    )
    return {(Change.added, entry.path) for path, entry in entries if path not in directories}


def _filter_relevant_paths(
    root: Path, paths: set[str], required_paths: Collection[str]
) -> set[str]:
    watchable_files = {
        path for path in paths if _is_watchable(path) and not os.path.isdir(root / path)
    }
    return {path for path in paths if path in required_paths} | watchable_files.difference(
        filter_ignored_paths(root, watchable_files)
    )


def _collect_parent_directories(paths: Iterable[str]) -> set[str]:
    directories = {os.path.dirname(path) for path in paths}
    return {
        str(parent)
        for directory in directories
        for parent in PurePosixPath(directory, "file").parents
    }


def _is_watchable(path: str) -> bool:
    return path.partition("/")[0] != STATE_DIRECTORY and _DEFAULT_FILTER(Change.added, path)


def _iter_directory_entries(
    root: Path, directories: Iterable[str]
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    for directory in directories:
        with suppress(OSError), os.scandir(root / directory) as entries:
            yield from (
                (f"{directory}/{entry.name}".removeprefix("./"), entry) for entry in entries
            )
