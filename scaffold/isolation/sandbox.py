"""A temporary copy of the repository in which files can be modified and gates run."""

import os
import re
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scaffold.core.errors import ScaffoldError
from scaffold.isolation.copier import TreeCopier, is_within_copy_limit, remove_path
from scaffold.isolation.provision import build_environment_overrides, list_ignored_paths
from scaffold.storage.digests import hash_blob
from scaffold.storage.git import REPOSITORY_VARIABLES, list_project_files, query_git, run_git

_CACHE_PATH = re.compile(r"(^|/)(__pycache__|\.scaffold/\.local)(/|$)|\.tsbuildinfo$")
_BLOB_PLACEHOLDER = re.compile(b"\0[0-9a-f]{40,64}")
_MAX_IGNORED_FILE_BYTES = 50_000_000


@contextmanager
def create_sandbox(root: Path, *, with_build_output: bool = False) -> Iterator["Sandbox"]:
    """Yield a temporary copy of the repository containing `root`.

    Ignored directories other than dependencies are copied only `with_build_output`, since they go
    stale when a source file changes. Raise ScaffoldError if the copy cannot be isolated.
    """
    if name := next(filter(os.environ.get, REPOSITORY_VARIABLES), None):
        message = f"{name} is set, so git in the sandbox would act on the real repository."
        raise ScaffoldError(message, fix="Run this outside git hooks, or unset the variable.")
    with tempfile.TemporaryDirectory(
        prefix="scaffold-sandbox-", ignore_cleanup_errors=True
    ) as directory:
        try:
            sandbox = Sandbox(root.resolve(), Path(directory).resolve(), with_build_output)
        except OSError as error:
            fix = "Set TMPDIR to a directory with enough free space."
            raise ScaffoldError(f"Could not copy the project: {error}", fix=fix) from error
        yield sandbox


class Sandbox:
    """A copy of the entire repository, since a package may depend on its siblings."""

    def __init__(self, root: Path, directory: Path, with_build_output: bool) -> None:
        self.real_root = root
        self.real_repository_root = _find_repository_root(root)
        self.repository_root = directory / self.real_repository_root.name
        self.root = self.repository_root / root.relative_to(self.real_repository_root)
        self.root.mkdir(parents=True)
        self._copier = TreeCopier(self.real_repository_root, self.repository_root)
        # These three lists are relative to the repository root.
        self.omitted_paths = self._copier.omitted_paths
        self.dependencies: list[str] = []
        self.files: list[str] = []
        self._copy_tree(with_build_output)
        self._copy_history()
        # The variables to override for processes in the sandbox. Its dependencies are current.
        self.environment = build_environment_overrides(
            self.real_repository_root, self.repository_root
        ) | {"UV_NO_SYNC": "1"}
        self._stamps = dict(self._iter_stamps(""))

    def reset(self) -> None:
        """Discard every edit, and everything that gates built outside dependency directories."""
        current_stamps = dict(self._iter_stamps(""))
        for path, stamp in current_stamps.items():
            if stamp != self._stamps.get(path):
                _remove_with_bytecode(self.repository_root / path)
        for path, stamp in self._stamps.items():
            target = self.repository_root / path
            if stamp == current_stamps.get(path):
                continue
            if not stamp:
                target.mkdir(parents=True, exist_ok=True)
                continue
            self._copier.copy_paths([path])
            os.utime(target, follow_symlinks=False)  # Build tools must see it as changed.
            self._stamps[path] = _make_stamp(target.lstat())
        if prefix := os.environ.get("PYTHONPYCACHEPREFIX"):
            shutil.rmtree(f"{prefix}{self.repository_root}", ignore_errors=True)

    def replace_file(self, path: str, content: bytes | None, mode: int | None = None) -> None:
        """Replace the project file `path` without following symlinks.

        A `content` of None deletes it. `mode` defaults to that of the real file.
        """
        target = self.root / path
        if not target.parent.resolve().is_relative_to(self.repository_root):
            raise PermissionError(f"a symlink in {path} points outside the repository")
        _remove_with_bytecode(target)
        if content is None:
            self._remove_empty_parents(target)
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        mode = mode or self.read_real_mode(path)
        if not stat.S_ISLNK(mode):
            target.write_bytes(content)
            target.chmod(stat.S_IMODE(mode))
            return
        link_target = self._copier.remap_paths(os.fsdecode(content))
        if not (target.parent / link_target).resolve().is_relative_to(self.repository_root):
            raise PermissionError(f"the symlink {path} points outside the repository")
        target.symlink_to(link_target)

    def restore_file(self, path: str, blob_content: bytes, mode: int | None = None) -> None:
        """Write `blob_content` to `path` as git would check it out, through its smudge filters.

        A NUL byte followed by a blob id stands for the content of that blob.
        """
        is_placeholder = _BLOB_PLACEHOLDER.fullmatch(blob_content)
        blob = blob_content[1:].decode() if is_placeholder else hash_blob(blob_content)
        real_path = self.real_root / path
        owner_root = _find_repository_root(next(filter(Path.is_dir, real_path.parents)))
        if is_placeholder or query_git(owner_root, "cat-file", "-t", blob):
            path_option = f"--path={os.path.relpath(real_path, owner_root)}"
            blob_content = run_git(owner_root, "cat-file", "--filters", path_option, blob)
        self.replace_file(path, blob_content, mode)

    def read_real_mode(self, path: str) -> int:
        real_path = self.real_root / path
        return real_path.lstat().st_mode if os.path.lexists(real_path) else 0o644

    def _copy_tree(self, with_build_output: bool) -> None:
        real_root = self.real_repository_root
        ignored = list_ignored_paths(real_root)
        self.dependencies = ignored.dependencies
        prefixes = tuple(f"{path}/" for path in self.dependencies)
        paths = [
            path for path in list_project_files(real_root) if not f"{path}/".startswith(prefixes)
        ]
        for path in ignored.files:
            is_small = (real_root / path).lstat().st_size < _MAX_IGNORED_FILE_BYTES
            (paths if is_small else self.omitted_paths).append(path)
        # Git lists a directory and its files too when only the files match an ignore pattern.
        listed_directories = {
            str(parent) for path in ignored.files for parent in Path(path).parents
        }
        for path in ignored.directories:
            if _CACHE_PATH.search(path) or path in listed_directories:
                continue
            is_copied = (
                with_build_output
                and not any(prefix.startswith(f"{path}/") for prefix in prefixes)
                and not any((real_root / path / name).exists() for name in ("CACHEDIR.TAG", ".git"))
                and is_within_copy_limit(f"{real_root}/{path}")
            )
            if is_copied:
                paths.append(path)
            elif not os.path.basename(path).startswith("."):
                self.omitted_paths.append(f"{path}/")
        self.files = [path for path in paths if not _CACHE_PATH.search(path)]
        for path in self.dependencies:
            self._copier.copy_dependency(path)
        self._copier.copy_paths(self.files)

    def _copy_history(self) -> None:
        """Clone with shared objects, separate refs and index, and no remote."""
        clone_args = ("clone", "-q", "--mirror", "--shared", "--origin=origin", "--template=")
        run_git(self.repository_root, *clone_args, str(self.real_repository_root), ".git")
        run_git(self.repository_root, "config", "--file", ".git/config", "core.bare", "false")
        run_git(self.repository_root, "config", "--remove-section", "remote.origin")
        index = run_git(self.real_repository_root, "ls-files", "-sz")
        run_git(self.repository_root, "update-index", "-z", "--index-info", stdin=index)

    def _remove_empty_parents(self, file: Path) -> None:
        """Remove empty parents of `file`, which Python would import as namespace packages."""
        for directory in file.parents:
            if directory == self.root or not directory.is_dir():
                return
            if set(os.listdir(directory)) - {"__pycache__"}:
                return
            remove_path(directory)

    def _iter_stamps(self, directory: str) -> Iterator[tuple[str, tuple[int, ...]]]:
        """Yield each path under `directory` with its stamp.

        Bytecode is invalidated file by file, and Cargo rebuilds whatever is newer than its output,
        so both kinds of cache are skipped and survive a reset.
        """
        for entry in list(os.scandir(self.repository_root / directory)):
            path = directory + entry.name
            if path == ".git" or entry.name == "__pycache__" or path in self.dependencies:
                continue
            if not entry.is_dir(follow_symlinks=False):
                yield path, _make_stamp(entry.stat(follow_symlinks=False))
            elif not os.path.exists(f"{entry.path}/.rustc_info.json"):
                yield path, ()
                yield from self._iter_stamps(f"{path}/")


def _find_repository_root(directory: Path) -> Path:
    return Path(os.fsdecode(run_git(directory, "rev-parse", "--show-toplevel")[:-1])).resolve()


def _make_stamp(file_stat: os.stat_result) -> tuple[int, ...]:
    return file_stat.st_ino, file_stat.st_ctime_ns, file_stat.st_size, file_stat.st_mode


def _remove_with_bytecode(path: Path) -> None:
    """Remove `path` and its bytecode, which Python reuses after a same-size edit in one second."""
    remove_path(path)
    if path.suffix == ".py":
        for bytecode in path.parent.glob("__pycache__/*.pyc"):
            if bytecode.name.startswith(f"{path.stem}."):
                bytecode.unlink()
