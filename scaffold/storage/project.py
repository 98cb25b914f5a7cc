"""Locate the project root and the directories in which scaffold stores files."""

import errno
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from scaffold.storage.config import CONFIG_FILE_NAME, SettingsTable, load_settings
from scaffold.storage.files import LOCAL_DIRECTORY, create_file

STATE_DIRECTORY = ".scaffold"
DOCUMENT_KINDS = ("BUILD", "PROGRESS", "CHECKLIST", "PLAYBOOK")
_MANIFEST_NAMES = ("pyproject.toml", "package.json", "go.mod", "Cargo.toml")
_DEFAULT_DOCUMENT_DIRECTORIES = ("plans", ".", "docs", "docs/plans")


class BuildSettings(NamedTuple):
    directory: str = "plans"

    def merge_table(self, table: SettingsTable) -> "BuildSettings":
        """Return a copy with the values of the `[build]` table applied."""
        return BuildSettings(directory=table.get("folder", self.directory))


def find_project_root(start: Path | None = None, *, leave_submodule: bool = True) -> Path:
    """Return the nearest directory that uses scaffold, else the repository root, else `start`.

    With `leave_submodule`, a submodule that does not use scaffold belongs to a parent that does.
    """
    start = (start or Path.cwd()).resolve()
    document_root = None
    for directory in (start, *start.parents):
        if (directory / STATE_DIRECTORY).is_dir() or (directory / CONFIG_FILE_NAME).is_file():
            return directory
        if any(
            find_document_sets(directory / candidate) for candidate in _DEFAULT_DOCUMENT_DIRECTORIES
        ):
            document_root = directory
        if document_root and directory.name not in ("plans", "docs"):
            return document_root
        if (directory / ".git").exists():
            if leave_submodule and _is_submodule(directory):
                parent_root = find_project_root(directory.parent)
                if (parent_root / STATE_DIRECTORY).is_dir():
                    return parent_root
            return directory
    return start


def _is_submodule(directory: Path) -> bool:
    for parent in directory.parents:
        if (parent / ".git").exists():
            with suppress(FileNotFoundError):
                lines = os.fsdecode((parent / ".gitmodules").read_bytes()).splitlines()
                return f"path = {directory.relative_to(parent)}" in map(str.strip, lines)
            break
    return False


def resolve_git_directory(directory: Path) -> Path:
    """Return `directory/.git`, or the directory that it names if it is a file."""
    git_path = directory / ".git"
    if not git_path.is_file():
        return git_path
    return directory / os.fsdecode(git_path.read_bytes()).removeprefix("gitdir:").strip()


def find_git_directory(root: Path) -> Path | None:
    """Return the git directory of the repository that holds `root`, without running git."""
    for directory in (root, *root.parents):
        if (directory / ".git").exists():
            return resolve_git_directory(directory)
    return None


def may_be_sparse_checkout(root: Path) -> bool:
    """Return whether the repository of `root` has sparse-checkout patterns."""
    git_directory = find_git_directory(root)
    return git_directory is not None and (git_directory / "info/sparse-checkout").exists()


def find_planning_root() -> Path:
    """Return the root for a new build: the working directory if it has a package manifest.

    This gives each package of a monorepo its own builds.
    """
    cwd = Path.cwd().resolve()
    if any((cwd / name).is_file() for name in _MANIFEST_NAMES):
        return cwd
    return find_project_root(cwd, leave_submodule=False)


def list_document_directories(root: Path) -> list[str]:
    """Return the directories to search for builds. New builds are written to the first."""
    configured = os.path.normpath(load_settings(root, "build", BuildSettings()).directory)
    return list(dict.fromkeys((configured, *_DEFAULT_DOCUMENT_DIRECTORIES)))


def find_document_sets(directory: Path) -> dict[str, dict[str, str]]:
    """Map each build name in `directory` to its file names by document kind.

    A single file, such as BUILD_INSTRUCTIONS.md, is not a build.
    """
    try:
        names = sorted(os.listdir(directory))
    except OSError:
        return {}
    document_sets: dict[str, dict[str, str]] = {}
    canonical_names: dict[str, str] = {}
    for file_name in names:
        kind, _, name = file_name[:-3].partition("_")
        if name and kind.upper() in DOCUMENT_KINDS and file_name[-3:].lower() == ".md":
            build_name = canonical_names.setdefault(name.lower(), name)
            document_sets.setdefault(build_name, {})[kind.upper()] = file_name
    return {name: file_names for name, file_names in document_sets.items() if len(file_names) > 1}


def get_local_directory(root: Path) -> Path:
    """Return the directory for per-checkout data: caches, logs and run history."""
    return root / LOCAL_DIRECTORY


def ensure_local_directory(root: Path) -> Path:
    """Create the git-ignored local directory and return it. Call this before writing there."""
    gitignore_path = get_local_directory(root) / ".gitignore"
    if not is_inside_project(root, f"{LOCAL_DIRECTORY}/.gitignore"):
        raise PermissionError(
            errno.EACCES, "The directory links outside the project", str(gitignore_path.parent)
        )
    if not gitignore_path.exists():
        gitignore_path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):  # A concurrent command created it.
            create_file(gitignore_path, "*\n")
    return gitignore_path.parent


def get_build_local_name(build_name: str, file_name: str) -> str:
    """Return the path of a build's `file_name`, relative to the local directory."""
    return f"builds/{build_name}/{file_name}"


def prepare_local_path(root: Path, name: str) -> Path:
    """Return the path for writing `name` in the local directory.

    Raise PermissionError for a symlink, which a cloned project could contain.
    """
    path = ensure_local_directory(root).resolve() / name
    if path.resolve() != path:
        raise PermissionError(errno.EACCES, "The path is a symbolic link", str(path))
    return path


def get_checkout_stamp(root: Path) -> str:
    """Return an id of this local directory that the author of a cloned project cannot predict."""
    gitignore_stat = os.stat(get_local_directory(root) / ".gitignore")
    return f"{gitignore_stat.st_ino}-{gitignore_stat.st_ctime_ns}"


def get_template_override_directory(root: Path) -> Path:
    return root / STATE_DIRECTORY / "playbooks"


def is_inside_project(root: Path, path: str) -> bool:
    """Return whether `path`, with symlinks resolved, is under `root`."""
    return "\0" not in path and (root / path).resolve().is_relative_to(root.resolve())


def resolve_symlinks(root: Path, path: str) -> str:
    """Return `path` with symlinks resolved, or unchanged if it then leaves `root`."""
    if not is_inside_project(root, path):
        return path
    return (root / path).resolve().relative_to(root.resolve()).as_posix()
