"""Stage the file edits of `init` in memory, so that nothing is written unless all succeed."""

import os
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from scaffold.core.errors import ScaffoldError
from scaffold.install.hook_log import HOOK_LOG_DIRECTORY
from scaffold.storage.files import read_text_file
from scaffold.storage.project import get_local_directory, is_inside_project
from scaffold.storage.transaction import commit_transaction


class InstallChange(NamedTuple):
    path: str
    action: Literal["create", "update", "delete"]


class _StagedFile(NamedTuple):
    path: str
    before: str | None  # None if the file does not exist.
    after: str | None


class Changeset:
    """Staged file contents. Paths that resolve to the same file share one entry."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._files: dict[Path, _StagedFile] = {}

    def read_text(self, path: str) -> str:
        return self._load_file(path).after or ""

    def exists(self, path: str) -> bool:
        return self._load_file(path).after is not None

    def is_same_file(self, path: str, other_path: str) -> bool:
        return self._resolve_target(path) == self._resolve_target(other_path)

    def stage_text(self, path: str, text: str | None) -> None:
        """Stage `text` as the content of `path`. None stages a deletion."""
        self._files[self._resolve_target(path)] = self._load_file(path)._replace(after=text)

    @property
    def changes(self) -> list[InstallChange]:
        return [
            InstallChange(
                path, "create" if before is None else "delete" if after is None else "update"
            )
            for path, before, after in self._list_changed_files()
        ]

    def list_created_paths(self) -> set[str]:
        """Return the files and directories that `apply_changes` would create."""
        new_files = (Path(file.path) for file in self._list_changed_files() if file.before is None)
        candidates = {candidate for path in new_files for candidate in (path, *path.parents[:-1])}
        return {str(candidate) for candidate in candidates if not (self._root / candidate).exists()}

    def apply_changes(self, created_paths: Collection[str]) -> None:
        """Write the staged changes, then remove the empty directories among `created_paths`."""
        files_to_write = [file for file in self._list_changed_files() if file.after is not None]
        if files_to_write:
            texts = {file.path: file.after or "" for file in files_to_write}
            original_texts = {file.path: file.before or "" for file in self._list_changed_files()}
            commit_transaction(self._root, texts, expected_texts=original_texts)
        for file in self._list_changed_files():
            if file.after is None:
                self._resolve_target(file.path).unlink()
        for path in sorted(created_paths, reverse=True):
            with suppress(OSError):
                (self._root / path).rmdir()

    def _list_changed_files(self) -> list[_StagedFile]:
        return [file for file in self._files.values() if file.before != file.after]

    def _load_file(self, path: str) -> _StagedFile:
        target = self._resolve_target(path)
        if target not in self._files:
            text = read_text_file(target) if target.exists() else None
            self._files[target] = _StagedFile(path, text, text)
        return self._files[target]

    def _resolve_target(self, path: str) -> Path:
        """Resolve symlinks in `path`, rejecting a target of another file type outside the project.

        Otherwise a symlink in a cloned repository could redirect a write to a shell profile.
        """
        target = Path(os.path.realpath(self._root / path))
        if target.suffix != Path(path).suffix and not target.is_relative_to(self._root):
            message = f"The symlink points to {target}, a file of another type outside the project."
            raise ScaffoldError(message, fix="Replace the symlink with a file.", path=path)
        return target


def group_skill_changes(changes: list[InstallChange]) -> dict[InstallChange, list[str]]:
    """Group the changes under each skills directory, mapping each group to its skill names."""
    groups: dict[InstallChange, list[str]] = {}
    for change in changes:
        parent, separator, skill_path = change.path.partition("/skills/")
        skill_names = groups.setdefault(change._replace(path=parent + separator), [])
        if skill_path:
            skill_names.append(skill_path.partition("/")[0])
    return groups


def remove_local_install_state(root: Path) -> None:
    """Delete the local state of the hooks and `init`, then any directory left empty."""
    local_directory = get_local_directory(root)
    if not local_directory.is_dir() or not is_inside_project(root, str(local_directory)):
        return
    shutil.rmtree(local_directory / HOOK_LOG_DIRECTORY, ignore_errors=True)
    with suppress(OSError):
        (local_directory / "pending").rmdir()
    if os.listdir(local_directory) == [".gitignore"]:
        shutil.rmtree(local_directory)
    with suppress(OSError):
        local_directory.parent.rmdir()
