"""The git worktree in which one phase of a parallel run is built."""

import hashlib
import os
import shutil
import threading
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from urllib.parse import quote

from scaffold.isolation.provision import provision_checkout
from scaffold.runner.git_commands import (
    commit_with_hooks,
    make_literal_pathspecs,
    require_branch,
    run_git_without_hooks,
)
from scaffold.runner.models import RunStopped, StopReason
from scaffold.runner.parallel.target import TargetBranch
from scaffold.storage.files import read_text_or_empty, write_file
from scaffold.storage.git import (
    GIT_EXCLUDE_OPTIONS,
    filter_ignored_paths,
    list_git_paths,
    query_git,
    resolve_commit,
)

_INCLUDE_FILE_NAME = ".worktreeinclude"
_READY_STATE = "ready"
# Merges name a commit id, which tells their conflict markers from any in the project's own files.
_CONFLICT_MARKER_PATTERN = "^>{7} [0-9a-f]{40}"
_MERGE_OPTIONS = (
    "--quiet",
    "--ff",
    "--commit",
    "--no-squash",
    "--no-edit",
    "--no-gpg-sign",
    "--no-verify-signatures",
)
_UNMERGED_OPTIONS = ("-z", "--name-only", "--diff-filter=U")
_EXCLUDED_PATHSPECS = tuple(
    f":(exclude,glob)**/{option}**" for option in GIT_EXCLUDE_OPTIONS if option.endswith("/")
)
# Git reads every worktree's files to add or remove one, and fails on those that are half written.
_worktree_list_lock = threading.Lock()


class PhaseWorktree:
    """A worktree and its branch, which outlive a killed run.

    It lies outside the repository, where imports cannot fall through to the main checkout and
    `git clean` cannot delete it. A state file beside it is absent until it is set up, and then
    holds `ready` or the id of the commit that is being merged.
    """

    def __init__(self, target: TargetBranch, build_name: str, phase: str) -> None:
        self._target = target
        name = quote(f"{build_name}-phase-{phase}", safe="").replace("~", "-")
        self.branch = f"scaffold-run/{target.name}/{name}"
        key = hashlib.sha256(os.fsencode(f"{target.root}\0{target.name}")).hexdigest()[:8]
        state_home = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
        self.directory = (state_home / "scaffold/worktrees").resolve() / f"{key}-{name}"
        self.root = self.directory / target.prefix  # The project's root in this worktree.
        self._state_path = self.directory.with_name(f"{self.directory.name}.state")

    @property
    def is_ready(self) -> bool:
        """Whether the worktree is set up, and so may hold an agent's work."""
        return self._state_path.exists() and (self.directory / ".git").exists()

    def check_out(self, commit: str) -> bool:
        """Create the worktree at `commit`, or at its branch if one exists.

        Return whether the branch existed, and so holds the work of an earlier run.
        """
        self._state_path.unlink(missing_ok=True)
        shutil.rmtree(self.directory, ignore_errors=True)
        has_branch = resolve_commit(self._target.root, f"refs/heads/{self.branch}")
        branch_options = () if has_branch else ("--no-track", "-b", self.branch)
        arguments = (*branch_options, str(self.directory), self.branch if has_branch else commit)
        with _worktree_list_lock:
            # The second --force replaces an entry that an interrupted `add` left locked.
            options = ("--quiet", "--no-checkout", "--force", "--force")
            run_git_without_hooks(self._target.root, "worktree", "add", *options, *arguments)
        self._run_git("reset", "--quiet", "--hard", "--no-recurse-submodules")
        _clone_submodules(self._target.repository_root, self.directory)
        return bool(has_branch)

    def copy_dependencies(self) -> dict[str, str]:
        """Copy in the dependencies and included files, and return the environment overrides."""
        source = self._target.repository_root
        included_paths = []
        for directory in dict.fromkeys((source, self._target.root)):
            if (directory / _INCLUDE_FILE_NAME).is_file():
                options = (
                    "-oiz",
                    "--full-name",
                    f"--exclude-from={directory / _INCLUDE_FILE_NAME}",
                )
                included_paths += list_git_paths(directory, "ls-files", *options)
        return provision_checkout(
            source, self.directory, filter_ignored_paths(source, included_paths)
        )

    def mark_ready(self) -> None:
        """Record that the worktree may hold unmerged work from now on."""
        write_file(self._state_path, _READY_STATE, durable=False)

    def abort_unfinished_merge(self) -> None:
        """Undo a merge that a killed run left unfinished. The work was committed before it."""
        git_directory = Path(self._run_git("rev-parse", "--absolute-git-dir").strip())
        (git_directory / "index.lock").unlink(missing_ok=True)
        if (git_directory / "MERGE_HEAD").exists():
            self._run_git("reset", "--quiet", "--hard")

    def save_work(self) -> None:
        """Commit all changes to the phase's branch, without hooks."""
        require_branch(self.directory, self.branch)
        self._commit_all("Save unfinished work")

    def merge_commit(self, commit: str, resolve_conflicts: Callable[[list[str]], None]) -> None:
        """Merge `commit` into the work, and leave the result staged on top of `commit`.

        `resolve_conflicts` gets the conflicted paths, relative to `root`. If it raises, the merge
        is undone. Conflict markers that it leaves become part of the work.
        """
        if require_branch(self.directory, self.branch) == commit:
            self._stage_all()
            return
        self._commit_all("Save unfinished work")
        try:
            self._run_git("merge", *_MERGE_OPTIONS, commit)
        except RunStopped:
            if not (paths := list_git_paths(self.directory, "diff", *_UNMERGED_OPTIONS)):
                raise
            self._finish_conflicted_merge(paths, resolve_conflicts)
        self._run_git("reset", "--quiet", "--soft", commit)

    def list_changed_paths(self) -> list[str]:
        """Return the paths, relative to `root`, that the staged work changes."""
        return list_git_paths(self.root, "diff", "--cached", "-z", "--name-only", "--relative")

    def list_paths_with_conflict_markers(self) -> list[str]:
        options = ("--cached", "-z", "--name-only", "--relative", f"-G{_CONFLICT_MARKER_PATTERN}")
        return list_git_paths(self.root, "diff", *options)

    def commit_phase(
        self, state_paths: set[str], message: str, environment: Mapping[str, str]
    ) -> str:
        """Commit the staged work and `state_paths` with the user's hooks; return its id."""
        self._require_unchanged_submodules()
        run_git_without_hooks(self.root, "add", "--", *make_literal_pathspecs(state_paths))
        if self._run_git("diff", "--name-only", "HEAD"):
            hooks_option = f"core.hooksPath={self._target.hooks_directory}"
            # `--all` includes what a gate or a hook has reformatted, and nothing that they created.
            arguments = ["-c", hooks_option, "commit", "--quiet", "--all", "-m", message]
            read_changes = partial(self._run_git, "diff", "--binary")
            if error := commit_with_hooks(self.directory, arguments, read_changes, environment):
                message = "The phase is proven, but git did not commit it."
                raise RunStopped(StopReason.COMMIT_FAILED, message, error)
        commit = self._run_git("rev-parse", "HEAD").strip()
        write_file(self._state_path, commit, durable=False)
        return commit

    def remove_if_merged(self) -> None:
        """Remove a worktree that a killed run had already merged."""
        commit = read_text_or_empty(self._state_path)
        if commit not in ("", _READY_STATE) and self._target.contains_commit(commit):
            self.remove_with_branch()

    def remove_with_branch(self) -> None:
        """Delete the worktree and its branch. Each step may be repeated after a kill."""
        shutil.rmtree(self.directory, ignore_errors=True)
        root = self._target.root
        with _worktree_list_lock:
            query_git(root, "worktree", "remove", "--force", "--force", str(self.directory))
            run_git_without_hooks(root, "update-ref", "-d", f"refs/heads/{self.branch}")
        self._state_path.unlink(missing_ok=True)

    def _stage_all(self) -> None:
        """Stage every change, except new files in dependency and bytecode directories."""
        self._run_git("add", "--all", "--", ".", *_EXCLUDED_PATHSPECS)

    def _commit_all(self, message: str) -> None:
        self._stage_all()
        self._run_git("commit", "--quiet", "--allow-empty", "--no-gpg-sign", "-m", message)

    def _finish_conflicted_merge(
        self, paths: list[str], resolve_conflicts: Callable[[list[str]], None]
    ) -> None:
        try:
            resolve_conflicts([os.path.relpath(self.directory / path, self.root) for path in paths])
        except BaseException:
            self.abort_unfinished_merge()
            raise
        self._commit_all("Merge")

    def _require_unchanged_submodules(self) -> None:
        """Raise `RunStopped` if a submodule has changes, which removing the worktree would lose."""
        for path, commit in _list_submodules(self.directory, "HEAD").items():
            submodule = self.directory / path
            if (submodule / ".git").exists() and (
                resolve_commit(submodule) != commit
                or list_git_paths(submodule, "ls-files", "-moz", *GIT_EXCLUDE_OPTIONS)
                or list_git_paths(submodule, "diff", "--cached", "-z", "--name-only")
            ):
                message = f"The submodule {path} was changed, which a parallel run cannot merge."
                raise RunStopped(StopReason.COMMIT_FAILED, message)

    def _run_git(self, *arguments: str) -> str:
        return run_git_without_hooks(self.directory, *arguments)


def _list_submodules(directory: Path, commit: str) -> dict[str, str]:
    """Return the commit of each submodule of `commit`, by path."""
    if not (directory / ".gitmodules").exists():
        return {}
    entries = (
        entry.split(maxsplit=3) for entry in list_git_paths(directory, "ls-tree", "-rz", commit)
    )
    return {path: object_id for _, kind, object_id, path in entries if kind == "commit"}


def _clone_submodules(source: Path, target: Path) -> None:
    """Check out in `target` the submodules that `source` has, without using the network."""
    for path, commit in _list_submodules(target, "HEAD").items():
        if (source / path / ".git").exists():
            options = ("--quiet", "--shared", "--no-checkout")
            run_git_without_hooks(target, "clone", *options, "--", str(source / path), path)
            run_git_without_hooks(target / path, "checkout", "--quiet", "--detach", commit)
            _clone_submodules(source / path, target / path)
