"""Copy files between checkouts so that no link in the copy leads to the original or outside."""

import os
import re
import shutil
import stat
import subprocess
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from scaffold.core.errors import ScaffoldError

MAX_OPTIONAL_BYTES = 500_000_000
MAX_OPTIONAL_FILES = 50_000

# Both commands clone files on a copy-on-write file system. They keep modification times, so
# compiled bytecode stays valid.
_COPY_COMMAND = ("cp", "-RPpc" if sys.platform == "darwin" else "-RPp")
_MAX_COPY_ARGUMENTS = 200
_INTERPRETER_LINK = re.compile(r"/bin/(python|pypy)[\d.t]*$")
# Installers write absolute paths into launchers and into the records of editable installs.
_INSTALLER_FILE = re.compile(
    r"/(\.?bin/[^/]+|pyvenv\.cfg|direct_url\.json|site-packages/([^/]+\.(pth|egg-link)|_[^/]+\.py))$"
)
_MAX_INSTALLER_FILE_BYTES = 200_000


class TreeCopier:
    """Copies paths from `source_root` to the same relative paths under `target_root`.

    It never makes hard links. A symlink into `source_root` is redirected to `target_root`. A
    symlink that leaves it is replaced by a copy of its target, or listed in `omitted_paths`.
    """

    def __init__(self, source_root: Path, target_root: Path) -> None:
        self._source_root, self._target_root = str(source_root), str(target_root)
        self._targets_by_source = {self._source_root: self._target_root}
        self._root_pattern = re.compile(re.escape(self._source_root) + r"(?![\w.-])")
        self.omitted_paths: list[str] = []

    def copy_paths(self, paths: Iterable[str]) -> None:
        parents: set[str] = set()
        for path in paths:
            target = f"{self._target_root}/{path}"
            if (parent := os.path.dirname(target)) not in parents:
                os.makedirs(parent, exist_ok=True)
                parents.add(parent)
            self._copy_entry(f"{self._source_root}/{path}", target)

    def copy_dependency(self, path: str) -> None:
        """Copy the directory `path` whatever its size, even if it is a symlink to a shared one."""
        source = os.path.realpath(f"{self._source_root}/{path}")
        self._copy_directory(source, f"{self._target_root}/{path}")

    def remap_paths(self, text: str) -> str:
        """Return `text` with each absolute path under `source_root` moved to `target_root`."""
        return self._target_root.join(
            self._root_pattern.sub(lambda _: self._target_root, part)
            for part in text.split(self._target_root)  # `target_root` may be under `source_root`.
        )

    def _copy_entry(self, source: str, target: str) -> None:
        mode = os.lstat(source).st_mode
        if stat.S_ISLNK(mode):
            self._copy_link(source, target)
        elif stat.S_ISDIR(mode):
            self._copy_directory(source, target)
        elif stat.S_ISREG(mode):
            try:
                shutil.copy2(source, target)
            except PermissionError:
                self.omitted_paths.append(os.path.relpath(target, self._target_root))

    def _copy_directory(self, source: str, target: str) -> None:
        self._targets_by_source.setdefault(source, target)
        os.makedirs(target, exist_ok=True)
        children = [f"{source}/{name}" for name in os.listdir(source) if name != ".git"]
        batch_count = max(os.cpu_count() or 1, len(children) // _MAX_COPY_ARGUMENTS)
        batches = filter(None, (children[index::batch_count] for index in range(batch_count)))
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(lambda batch: _run_copy_command(batch, target), batches))
        self._detach_directory(source, target)

    def _detach_directory(self, source: str, target: str) -> None:
        """Fix every reference from the verbatim copy `target` to files outside the copy."""
        for entry in list(os.scandir(target)):
            if entry.name == ".git":
                remove_path(entry.path)
            elif entry.is_symlink():
                os.unlink(entry.path)
                self._copy_link(f"{source}/{entry.name}", entry.path)
            elif entry.is_dir():
                self._detach_directory(f"{source}/{entry.name}", entry.path)
            elif _INSTALLER_FILE.search(entry.path) and entry.is_file():
                self._remap_file(Path(entry.path))

    def _remap_file(self, file: Path) -> None:
        file_stat = file.stat()
        if file_stat.st_size < _MAX_INSTALLER_FILE_BYTES:
            text = os.fsdecode(file.read_bytes())
            if "\0" not in text and (remapped := self.remap_paths(text)) != text:
                file.unlink()  # It may be read-only.
                file.write_bytes(os.fsencode(remapped))
                file.chmod(stat.S_IMODE(file_stat.st_mode))

    def _copy_link(self, source: str, target: str) -> None:
        direct_path = os.path.normpath(os.path.join(os.path.dirname(source), os.readlink(source)))
        real_path = os.path.realpath(source)
        if copied_path := self._find_copy(direct_path) or self._find_copy(real_path):
            os.symlink(os.path.relpath(copied_path, os.path.dirname(target)), target)
        elif _INTERPRETER_LINK.search(source) or real_path == os.devnull:
            os.symlink(direct_path, target)  # An interpreter finds its libraries through the link.
        elif self._can_copy_external_path(real_path):
            self._copy_entry(real_path, target)
        else:
            self.omitted_paths.append(os.path.relpath(target, self._target_root))

    def _find_copy(self, path: str) -> str | None:
        for source, target in self._targets_by_source.items():
            if f"{path}/".startswith(f"{source}/"):
                return target + path.removeprefix(source)
        return None

    def _can_copy_external_path(self, path: str) -> bool:
        is_ancestor = any(
            Path(root).is_relative_to(path) for root in (self._source_root, self._target_root)
        )
        return os.path.exists(path) and not is_ancestor and is_within_copy_limit(path)


def is_within_copy_limit(path: str) -> bool:
    """Return whether `path` is readable, and within MAX_OPTIONAL_BYTES and MAX_OPTIONAL_FILES."""
    pending, byte_count, file_count = [path], 0, 0
    while pending and byte_count <= MAX_OPTIONAL_BYTES and file_count <= MAX_OPTIONAL_FILES:
        current_path = pending.pop()
        try:
            file_stat = os.lstat(current_path)
            if stat.S_ISDIR(file_stat.st_mode):
                pending += (entry.path for entry in os.scandir(current_path))
        except OSError:
            return False
        if not stat.S_ISLNK(file_stat.st_mode) and not os.access(current_path, os.R_OK):
            return False
        byte_count, file_count = byte_count + file_stat.st_size, file_count + 1
    return not pending and byte_count <= MAX_OPTIONAL_BYTES


def remove_path(path: str | Path) -> None:
    """Remove a file, symlink or directory tree, if it exists."""
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(FileNotFoundError, NotADirectoryError):
            os.unlink(path)


def _run_copy_command(sources: list[str], target: str) -> None:
    completed = subprocess.run([*_COPY_COMMAND, *sources, target], capture_output=True)
    if completed.returncode:
        reason = os.fsdecode(completed.stderr).partition("\n")[0]
        raise ScaffoldError(
            f"Could not copy {os.path.dirname(sources[0])}: {reason}",
            fix=f"Make the files readable, and check the free space in {target}.",
        )
