"""Compute and cache the digests of project files."""

import os
import time
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from scaffold.storage.cache import read_cache, write_cache
from scaffold.storage.file_stamp import FileStamp, is_stamp_stable, make_file_stamp
from scaffold.storage.project import may_be_sparse_checkout

Digests = dict[str, str | None]  # By path; None where there is no file.
DIGESTS_SCHEMA = {str: str | None}
_CACHE_NAME = "digests"
_CONVERTED_KEY_PREFIX = "\0"


class DigestCache:
    """Hashes each file once.

    With `persistent`, reuses stored digests of files with unchanged stat. With `apply_filters`,
    `matches_digest` always consults git, which costs several subprocesses.
    """

    def __init__(
        self, root: Path, *, persistent: bool = False, apply_filters: bool = False
    ) -> None:
        self._apply_filters = apply_filters
        self._root = root
        self._prefix = f"{root}/"
        self._digests: Digests = {}
        self._start_ns = time.time_ns()
        stored_entries = read_cache(root, _CACHE_NAME) if persistent else None
        self._stored_entries: dict[str, tuple[FileStamp, str | None]] = (
            stored_entries if isinstance(stored_entries, dict) else {}
        )
        self._is_dirty = False

    def get_digest(self, path: str) -> str | None:
        if path not in self._digests:
            self._digests[path] = self._compute_digest(path)
        return self._digests[path]

    def get_digests(self, paths: Iterable[str]) -> Digests:
        return {path: self.get_digest(path) for path in paths}

    def matches_digest(self, path: str, digest: str | None) -> bool:
        """Return whether git would see no difference between `path` and the file of `digest`.

        `digest` may come from a checkout with other line endings. Git runs only if the two differ
        in nothing but line endings or mode.
        """
        current_digest = self.get_digest(path)
        if current_digest == digest or current_digest is None or digest is None:
            return current_digest == digest
        blob = digest.partition("+")[0]
        is_converted = blob == self._compute_digest(path, convert_line_endings=True)
        if not (is_converted or self._apply_filters or current_digest.startswith(blob)):
            return False
        if (git_digest := self._git_digests.get(path)) is None or git_digest == digest:
            return git_digest == digest
        from scaffold.progress.tree_digests import is_checkout_form

        is_same_text = is_converted or current_digest.startswith(blob)
        return is_same_text and is_checkout_form(self._root, path, digest, git_digest)

    def find_changed_paths(self, previous_digests: Digests) -> list[str]:
        return [
            path
            for path, digest in previous_digests.items()
            if not self.matches_digest(path, digest)
        ]

    def save(self) -> None:
        if self._is_dirty:
            write_cache(self._root, _CACHE_NAME, self._stored_entries)

    @cached_property
    def _git_digests(self) -> dict[str, str]:
        """The digests that git would commit."""
        from scaffold.progress.tree_digests import read_all_worktree_digests
        from scaffold.storage.git import is_git_repository

        return read_all_worktree_digests(self._root) if is_git_repository(self._root) else {}

    @cached_property
    def _may_be_sparse(self) -> bool:
        return may_be_sparse_checkout(self._root)

    def _compute_digest(self, path: str, *, convert_line_endings: bool = False) -> str | None:
        try:
            file_stat = os.lstat(self._prefix + path)
        except PermissionError:
            raise  # The file may exist.
        except (OSError, ValueError):
            return self._git_digests.get(path) if self._may_be_sparse else None
        stamp = make_file_stamp(file_stat)
        key = _CONVERTED_KEY_PREFIX + path if convert_line_endings else path
        match self._stored_entries.get(key):
            case (stored_stamp, stored_digest) if (
                stored_stamp == stamp and type(stored_digest) is str
            ):
                return stored_digest
        from scaffold.storage.digests import hash_file, hash_with_converted_line_endings

        hash_path = hash_with_converted_line_endings if convert_line_endings else hash_file
        digest = hash_path(self._prefix + path)
        if is_stamp_stable(stamp, self._start_ns):
            self._stored_entries[key] = (stamp, digest)
            self._is_dirty = True
        return digest
