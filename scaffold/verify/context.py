"""The input of every verify rule: the build's steps, gates and file changes."""

import os
import stat
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from scaffold.core.findings import Finding
from scaffold.documents.models import Gate, Step
from scaffold.languages.file_types import is_fixture_path, is_vendored_or_generated
from scaffold.languages.syntax import MAX_SOURCE_BYTES

_BINARY_SNIFF_BYTES = 8_000
TOO_LARGE_REASON = f"over {MAX_SOURCE_BYTES // 1_000_000} MB"


@dataclass(frozen=True)
class FileChange:
    """A file that the build created, modified, deleted or renamed.

    If only its mode changed, `before` equals `after`. The content of a large or binary file is a
    short placeholder that begins with a NUL byte.
    """

    path: str
    before: bytes | None  # None if it was created. For a rename, the content of `source`.
    after: bytes | None  # None if it was deleted.
    source: str | None = None  # The old path of a rename.
    # False if history cannot attribute the change to the build; rules then only warn.
    is_certain: bool = True


@dataclass(frozen=True)
class VerifyContext:
    root: Path
    steps: Sequence[Step]  # Steps that were not dropped; `text` is the planned change.
    gates: Sequence[Gate]
    changes: Mapping[str, FileChange]  # By path. A rename is listed once, under its new path.
    files: frozenset[str]  # Every file now in the project that git does not ignore.
    managed_files: frozenset[str] = frozenset()  # The four files, the source plan and memory files.
    approved_paths: frozenset[str] = frozenset()  # Paths with an approved whitespace-only change.
    unread_files: dict[str, str] = field(default_factory=dict)  # Reasons by path.
    # The same build seen from the top of the repository, if the project is a subdirectory.
    repository_context: "VerifyContext | None" = None
    # The caller discards the findings about these files, so a slow rule may skip them.
    unreported_paths: frozenset[str] = frozenset()

    def record_unread(self, path: str, reason: str) -> None:
        """Record that a rule skipped `path`; `reason` is a phrase such as "not parsable".

        The rule's report line then cannot pass, and "Not checked" names the file. Vendored files
        and fixtures are not recorded, since no rule applies to them.
        """
        if not (is_vendored_or_generated(path) or is_fixture_path(path)):
            self.unread_files.setdefault(path, reason)

    @cached_property
    def last_step_by_path(self) -> Mapping[str, Step]:
        """The last step that declares a change to each path."""
        return {path: step for step in self.steps for path in step.paths}

    @cached_property
    def removed_files(self) -> Mapping[str, FileChange]:
        """The changes that deleted or renamed a file, by its old path."""
        changes_by_old_path = (
            (change.source or change.path, change) for change in self.changes.values()
        )
        return {
            path: change
            for path, change in changes_by_old_path
            if (change.source or change.after is None) and path not in self.files
        }

    @cached_property
    def files_before(self) -> frozenset[str]:
        new_paths = {
            change.path
            for change in self.changes.values()
            if change.before is None or change.source
        }
        old_paths = {
            change.source or change.path
            for change in self.changes.values()
            if change.before is not None
        }
        return (self.files - new_paths) | old_paths

    def read_after(self, path: str) -> bytes | None:
        """Return the current content of `path`, or None if it is missing or recorded as unread."""
        if path in self.changes:
            return self.changes[path].after
        if path not in self._content_cache:
            self._content_cache[path] = read_source_file(f"{self.root}/{path}")
        content, unread_reason = self._content_cache[path]
        if unread_reason and path in self.files:
            self.record_unread(path, unread_reason)
        return content

    def read_before(self, path: str) -> bytes | None:
        """Return the content that `path` would have without the build's changes."""
        if path in self._changes_by_old_path:
            return self._changes_by_old_path[path].before
        return None if path in self.changes else self.read_after(path)

    @cached_property
    def _changes_by_old_path(self) -> Mapping[str, FileChange]:
        return {change.source or change.path: change for change in self.changes.values()}

    @cached_property
    def _content_cache(self) -> dict[str, tuple[bytes | None, str]]:
        return {}


def read_source_file(path: str) -> tuple[bytes | None, str]:
    """Return the content of `path`, or None and the reason why it cannot be read."""
    try:
        file_stat = os.stat(path)
        if not stat.S_ISREG(file_stat.st_mode):
            return None, "" if os.path.islink(path) else "not checked out"
        with open(path, "rb") as file:
            head = file.read(_BINARY_SNIFF_BYTES)
            if b"\0" in head:  # Rules only test a binary file for a NUL byte.
                return head, ""
            if file_stat.st_size > MAX_SOURCE_BYTES:
                return None, TOO_LARGE_REASON
            return head + file.read(), ""
    except PermissionError:
        return None, "permission denied"
    except (OSError, ValueError):
        return None, "" if os.path.islink(path) else "not checked out"


VerifyRule = Callable[[VerifyContext], Iterable[Finding]]
