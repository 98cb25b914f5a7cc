"""A disposable key-value cache in the project's local directory."""

import marshal
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from scaffold.storage.file_stamp import FileStamp, make_file_stamp
from scaffold.storage.files import read_regular_file, write_file
from scaffold.storage.project import get_checkout_stamp, get_local_directory, prepare_local_path

_SOURCE_PACKAGES = ("scaffold", "gates", "playbooks")


def read_cache(root: Path, key: str) -> Any:
    """Return the value that `write_cache` stored under `key`, or None.

    The caller treats a value of an unexpected shape as a cache miss.
    """
    try:
        stamp, _, value = read_regular_file(get_local_directory(root) / key).partition(b"\n")
        return marshal.loads(value) if stamp == compute_cache_stamp(root).encode() else None
    except (OSError, EOFError, ValueError, TypeError):
        return None


def write_cache(root: Path, key: str, value: Any) -> None:
    """Store plain data under `key`. I/O errors are ignored so that a read-only project works."""
    with suppress(OSError):
        path = prepare_local_path(root, key)
        header = f"{compute_cache_stamp(root)}\n".encode()
        write_file(path, header + marshal.dumps(value), durable=False)


def compute_cache_stamp(root: Path) -> str:
    """Return the id that invalidates cached data from other code, or from a cloned project."""
    return f"{get_checkout_stamp(root)}-{_compute_code_stamp():x}"


@cache
def _compute_code_stamp() -> int:
    """Return a hash that changes with the interpreter version and with scaffold's own files.

    An installer rewrites every file of a wheel, so one `stat` is enough there. In a source
    checkout, such as an editable install, any file can change alone.
    """
    source_root = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    if os.path.basename(source_root) in ("site-packages", "dist-packages"):
        stamps = [make_file_stamp(os.stat(__file__))]
    else:
        stamps = []
        for package in _SOURCE_PACKAGES:
            stamps += _iter_file_stamps(os.path.join(source_root, package))
    # Unlike the hash of a string, the hash of integers is the same in every process.
    return abs(hash((sys.hexversion, *stamps)))


def _iter_file_stamps(directory: str) -> Iterator[FileStamp]:
    with suppress(OSError), os.scandir(directory) as entries:
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                yield make_file_stamp(entry.stat(follow_symlinks=False))
            elif entry.name != "__pycache__":
                yield from _iter_file_stamps(entry.path)
