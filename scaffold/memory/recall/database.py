"""Open the search index. It is only a cache, so its errors are recovered from, not raised."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from scaffold.storage.cache import compute_cache_stamp
from scaffold.storage.project import prepare_local_path

LOCK_TIMEOUT_SECONDS = 120
_UNAVAILABLE_ERROR_NAMES = ("BUSY", "LOCKED", "READONLY", "CANTOPEN", "FULL", "IOERR", "PERM")

ResultT = TypeVar("ResultT")


def run_with_index(
    root: Path, operation: Callable[[sqlite3.Connection], ResultT], *, lock_timeout_seconds: float
) -> ResultT:
    """Call `operation` with a connection to the search index.

    A corrupt index is rebuilt. If the file is unwritable, or still locked after
    `lock_timeout_seconds`, an in-memory index is used.
    """
    for _ in range(2):
        try:
            path = _prepare_index_path(root)
            try:
                return _run_operation(path, operation, lock_timeout_seconds)
            except sqlite3.DatabaseError as error:
                if any(
                    error_name in getattr(error, "sqlite_errorname", "")
                    for error_name in _UNAVAILABLE_ERROR_NAMES
                ):
                    break
                _clear_directory(path.parent)
        except OSError:
            break
    return _run_operation(":memory:", operation, lock_timeout_seconds)


def _run_operation(
    path: Path | str,
    operation: Callable[[sqlite3.Connection], ResultT],
    lock_timeout_seconds: float,
) -> ResultT:
    with closing(
        sqlite3.connect(path, timeout=lock_timeout_seconds, isolation_level=None)
    ) as connection:
        return operation(connection)


def _prepare_index_path(root: Path) -> Path:
    """Return the index path. Its name changes with the checkout and with scaffold's code."""
    directory = prepare_local_path(root, "recall")
    name = f"{compute_cache_stamp(root)}.sqlite"
    if not (directory / name).exists():
        directory.mkdir(exist_ok=True)
        _clear_directory(directory, keep_prefix=name)
    return directory / name


def _clear_directory(directory: Path, keep_prefix: str | None = None) -> None:
    for path in directory.iterdir():
        if not (keep_prefix and path.name.startswith(keep_prefix)):
            path.unlink(missing_ok=True)
