"""Run git commands."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

from scaffold.core.errors import ScaffoldError
from scaffold.storage.project import resolve_git_directory

MIN_GIT_VERSION = (2, 30)  # `rev-parse --end-of-options`.
# A cloned project's configuration must not make a read start a program or write to .git.
_READ_ONLY_OPTIONS = ("--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false")
_OUTPUT_OPTIONS = ("-c", "i18n.logOutputEncoding=UTF-8")
# Git sets these for its hooks. They would redirect a command that runs in a submodule.
REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
# Exclude installed and generated files even if the project does not ignore them.
GIT_EXCLUDE_OPTIONS = (
    "--exclude-standard",
    "-x",
    ".venv/",
    "-x",
    "node_modules/",
    "-x",
    "__pycache__/",
)
_SKIPPED_DIRECTORIES = {
    ".git",
    ".scaffold",
    ".venv",
    "__pycache__",
    "node_modules",
    "target",
    "venv",
}
_reused_outputs: ContextVar[dict[object, bytes]] = ContextVar("reused_outputs")


class GitError(ScaffoldError):
    """A git command failed, or git is not installed."""


@contextmanager
def reuse_git_outputs() -> Iterator[None]:
    """Run each distinct git command only once in this thread. The body must not write files."""
    token = _reused_outputs.set({})
    try:
        yield
    finally:
        _reused_outputs.reset(token)


def run_git(
    root: Path,
    *arguments: str,
    stdin: bytes = b"",
    env: dict[str, str] | None = None,
    allowed_statuses: tuple[int, ...] = (0,),
) -> bytes:
    """Run git in `root` and return its stdout. Raise GitError unless it exits as allowed."""
    import subprocess

    outputs, key = _reused_outputs.get({}), (root, arguments, stdin, repr(env), allowed_statuses)
    if key in outputs:
        return outputs[key]
    inherited_env = dict(os.environ)
    if os.path.lexists(f"{root}/.git"):
        for name in REPOSITORY_VARIABLES:
            inherited_env.pop(name, None)
    try:
        completed = subprocess.run(
            ["git", *_READ_ONLY_OPTIONS, *_OUTPUT_OPTIONS, *arguments],
            cwd=root,
            input=stdin,
            env=inherited_env | (env or {}),
            capture_output=True,
        )
    except FileNotFoundError:
        raise GitError("git is not installed.", fix="Install git.") from None
    if completed.returncode not in allowed_statuses:
        raise GitError(
            f"git {arguments[0]} failed: {completed.stderr.decode(errors='replace').strip()}"
        )
    outputs[key] = completed.stdout
    return completed.stdout


def query_git_checked(root: Path, *arguments: str) -> str:
    """Return the stripped stdout of a git command whose exit status 1 means "no result".

    Raise GitError on any other failure.
    """
    return os.fsdecode(run_git(root, *arguments, allowed_statuses=(0, 1))).strip()


def query_git(root: Path, *arguments: str) -> str | None:
    """Return the stripped stdout of a git command, or None if it fails.

    A verdict must not depend on this; use `query_git_checked`.
    """
    try:
        return os.fsdecode(run_git(root, *arguments)).strip()
    except GitError:
        return None


def list_git_paths(root: Path, *arguments: str) -> list[str]:
    """Return the NUL-separated fields that a git command run with `-z` prints."""
    return [os.fsdecode(field) for field in run_git(root, *arguments).split(b"\0") if field]


def filter_ignored_paths(root: Path, paths: Iterable[str], *options: str) -> list[str]:
    """Return those of `paths` that `git check-ignore` reports with `options`, or [] if it fails."""
    # check-ignore refuses literal pathspecs. A leading `./` disables pathspec magic instead.
    stdin = os.fsencode("\0".join(os.path.join(".", path) for path in paths))
    arguments = ("--no-literal-pathspecs", "check-ignore", *options, "-z", "--stdin")
    try:
        stdout = run_git(root, *arguments, stdin=stdin) if stdin else b""
    except GitError:  # The exit status is 1 if no path is ignored.
        return []
    return [path.removeprefix("./") for path in os.fsdecode(stdout).split("\0") if path]


def is_git_repository(root: Path) -> bool:
    """Return whether `root` is in a working tree.

    Raise GitError if there is a repository, but git is missing, too old or refuses to read it.
    """
    try:
        answer = run_git(root, "rev-parse", "--is-inside-work-tree", env={"LC_ALL": "C"})
    except GitError as error:
        # Git prints this if no parent is a repository, and also if `.git` is damaged.
        is_undiscovered = "not a git repository (or any" in str(error)
        directories = [root] if is_undiscovered else [root, *root.absolute().parents]
        if any(
            (directory / ".git").is_file() or (directory / ".git/objects").is_dir()
            for directory in directories
        ):
            raise
        return False
    require_git_version()
    return answer.strip() == b"true"


def require_git_version(minimum: tuple[int, int] = MIN_GIT_VERSION) -> None:
    """Raise GitError if the installed git is older than `minimum`."""
    version = _read_git_version(os.environ.get("PATH"))
    if version < minimum:
        message = "git {}.{} is installed, but {}.{} or later is required."
        raise GitError(message.format(*version, *minimum), fix="Upgrade git.")


@cache
def _read_git_version(_search_path: str | None) -> tuple[int, ...]:
    """Return git's major and minor version. `_search_path` is only the cache key."""
    return tuple(map(int, re.findall(rb"\d+", run_git(Path("/"), "version"))[:2]))


def get_repository_prefix(root: Path) -> str:
    """Return the path of `root` in its repository, with a trailing slash, or "" at the top."""
    return os.fsdecode(run_git(root, "rev-parse", "--show-prefix")).removesuffix("\n")


def resolve_commit(root: Path, ref: str = "HEAD") -> str | None:
    """Return the commit id of `ref`, or None if it does not exist."""
    return query_git(
        root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}"
    )


def is_changed_in_commits(root: Path, path: str, commits: str = "HEAD") -> bool:
    """Return whether any of `commits` (a revision or range) changed `path`."""
    if not is_git_repository(root):
        return False
    options = ("-1", "--format=%h", "--full-history", "--ignore-missing", "--end-of-options")
    return bool(query_git_checked(root, "log", *options, commits, "--", path))


def list_project_files(root: Path) -> list[str]:
    """Return the relative paths of all existing, non-ignored files under `root`.

    The files of submodules and nested repositories are included. Works without a repository.
    """
    try:
        git_paths = list_git_paths(root, "ls-files", "-coz", *GIT_EXCLUDE_OPTIONS)
    except GitError:
        if is_git_repository(root):
            raise
        return _walk_files(root)
    paths: set[str] = set()
    for path in git_paths:
        try:
            is_directory = stat.S_ISDIR(os.lstat(f"{root}/{path}").st_mode)
        except (FileNotFoundError, NotADirectoryError):
            continue
        if is_directory and is_nested_repository(root / path):
            paths.update(f"{path.rstrip('/')}/{name}" for name in list_project_files(root / path))
        elif not path.endswith("/"):
            paths.add(path)
    return sorted(paths)


def is_nested_repository(directory: Path) -> bool:
    """Return whether `directory` is a checked-out submodule or clone, but not a linked worktree."""
    git_directory = resolve_git_directory(directory)
    return (git_directory / "HEAD").exists() and not (git_directory / "commondir").exists()


def _walk_files(root: Path) -> list[str]:
    file_paths: list[str] = []
    for directory, subdirectories, names in os.walk(root):
        subdirectories[:] = [name for name in subdirectories if name not in _SKIPPED_DIRECTORIES]
        file_paths += (os.path.relpath(os.path.join(directory, name), root) for name in names)
    return sorted(file_paths)
