"""List the searchable files, each with a stamp that changes on any edit."""

import os
import stat
import time
from collections.abc import Iterable
from pathlib import Path
from zlib import crc32

from scaffold.memory.recall.models import SkippedPath
from scaffold.storage.file_stamp import is_stamp_stable, make_file_stamp

UNSTABLE_STAMP = 0


class FileScan:
    """The stamps of the markdown files under `paths`, keyed by display path."""

    def __init__(self, root: Path, paths: Iterable[Path]) -> None:
        self.root = root
        self.stamps: dict[str, int] = {}
        self.directories: list[str] = []
        self.skipped: list[SkippedPath] = []
        self._start_ns = time.time_ns()
        for path in paths:
            self._add_path(os.path.normpath(root / path))

    def _add_path(self, path: str) -> None:
        prefix = os.path.join(path, "").removeprefix(os.path.join(self.root, ""))
        if os.path.isdir(path):
            self.directories.append(prefix)
            self._add_directory(prefix)
        else:
            self._add_file(prefix[:-1])

    def _add_directory(self, prefix: str) -> None:
        try:
            # Scanning by descriptor avoids resolving the full path for each file.
            descriptor = os.open(os.path.join(self.root, prefix), os.O_RDONLY)
            try:
                self._add_entries(list(os.scandir(descriptor)), prefix)
            finally:
                os.close(descriptor)
        except OSError as error:
            self.skipped.append(SkippedPath(prefix, f"{error.strerror}."))

    def _add_entries(self, entries: list[os.DirEntry[str]], prefix: str) -> None:
        for entry in entries:
            name = entry.name
            if name[0] == "." or name == "node_modules":
                continue
            path = prefix + name
            if name[-3:] == ".md" and entry.is_file(follow_symlinks=False):
                try:
                    self.stamps[path] = self._compute_stamp(path, entry.stat())
                except (OSError, UnicodeEncodeError):
                    self._add_file(path)
            elif entry.is_dir(follow_symlinks=False):
                self._add_directory(f"{path}/")
            elif _is_markdown(name) or (entry.is_symlink() and os.path.isdir(self.root / path)):
                self._add_file(path)

    def _add_file(self, path: str) -> None:
        """Add `path` with full checks, since it may be a symlink, a pipe or inaccessible."""
        file = self.root / path
        try:
            file_stat = file.stat()
            if not (reason := _find_skip_reason(file, file_stat)):
                self.stamps[path] = self._compute_stamp(path, file_stat)
                return
        except UnicodeEncodeError:
            reason = "The file name is not UTF-8."
        except OSError as error:
            reason = f"{error.strerror}."
        self.skipped.append(SkippedPath(path, reason))

    def _compute_stamp(self, path: str, file_stat: os.stat_result) -> int:
        path_hash, stamp = crc32(path.encode()), make_file_stamp(file_stat)
        if not is_stamp_stable(stamp, self._start_ns):
            return UNSTABLE_STAMP
        # Truncated so that SQLite can sum millions of stamps without overflow.
        return hash((path_hash, stamp)) >> 24


def _find_skip_reason(file: Path, file_stat: os.stat_result) -> str:
    if stat.S_ISDIR(file_stat.st_mode):
        return "The path is a symlink to a directory. Search it with --in."
    if not stat.S_ISREG(file_stat.st_mode):
        return "The path is not a regular file."
    # A symlink in a cloned project could otherwise expose a key or password file.
    if file.is_symlink() and not _is_markdown(file.resolve().name):
        return "The path is a symlink to a file that is not markdown."
    return ""


def _is_markdown(name: str) -> bool:
    return name.lower().endswith((".md", ".markdown"))
