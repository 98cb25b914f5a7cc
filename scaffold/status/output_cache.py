"""Cache the output of frequent commands until one of its source files changes.

Agents and status lines run `status` and `next` far more often than the files change, and calling
stat on them is several times faster than importing the code that computes the output.
"""

import os
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from operator import eq
from pathlib import Path
from typing import TypeVar

from scaffold.storage.cache import read_cache, write_cache
from scaffold.storage.file_stamp import FileStamp, is_stamp_stable, make_file_stamp

CachedValue = TypeVar("CachedValue")


def get_or_compute_output(
    root: Path,
    cache_key: str,
    compute: Callable[[], tuple[CachedValue, Iterable[str]]],
    is_valid: Callable[[object], bool] = lambda value: isinstance(value, str),
) -> CachedValue:
    """Return the value cached under `cache_key`, or call `compute` if a source file changed.

    `compute` returns plain data and every path that it read or tested for existence.
    A cached value that `is_valid` rejects is computed again; the default accepts a string.
    """
    entry_name = "answers/" + cache_key.replace("%", "%25").replace("/", "%2F")
    match read_cache(root, entry_name):
        case (value, list(paths), list(stamps)) if (
            is_valid(value)
            and len(paths) == len(stamps)
            and all(map(eq, _iter_file_stamps(root, paths), stamps))
        ):
            return value  # type: ignore[no-any-return]
    start_ns = time.time_ns()
    value, sources = compute()
    paths = list(dict.fromkeys(sources))
    stamps = list(_iter_file_stamps(root, paths))
    if paths and all(is_stamp_stable(stamp, start_ns) for stamp in stamps if stamp):
        write_cache(root, entry_name, (value, paths, stamps))
    return value


def _iter_file_stamps(root: Path, paths: list[str]) -> Iterator[FileStamp]:
    root_fd = os.open(root, os.O_RDONLY)
    try:
        for path in paths:
            yield _read_file_stamp(path, root_fd)
    finally:
        os.close(root_fd)


def _read_file_stamp(path: str, root_fd: int) -> FileStamp:
    """Return the stamp of `path`, or () if it is missing. For a symlink, it covers the target."""
    try:
        link_stat = os.stat(path, dir_fd=root_fd, follow_symlinks=False)
        stamp = make_file_stamp(link_stat)
        if not stat.S_ISLNK(link_stat.st_mode) or not os.access(path, os.F_OK, dir_fd=root_fd):
            return stamp
        target_stamp = make_file_stamp(os.stat(path, dir_fd=root_fd))
    except (OSError, TypeError, ValueError):
        return ()
    return max(stamp, target_stamp) + min(stamp, target_stamp)  # The later ctime comes first.
