"""The git operations with which a run commits, shared by sequential and parallel runs."""

import os
import subprocess
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from gates.environment import build_gate_environment
from gates.process.session import start_process
from scaffold.core.errors import ScaffoldError
from scaffold.core.secrets import redact_secrets
from scaffold.core.text import format_list
from scaffold.documents.build import Build
from scaffold.documents.models import StepStatus
from scaffold.runner.models import RunStopped, StopReason
from scaffold.storage.git import is_git_repository, list_git_paths, query_git

_GIT_TIMEOUT_SECONDS = 600
_INTERNAL_OPTIONS = ("-c", f"core.hooksPath={os.devnull}", "-c", "maintenance.auto=false")


def require_committable(root: Path) -> None:
    if not is_git_repository(root):
        raise ScaffoldError("--commit needs a git repository.", fix="Run `git init` first.")
    if not query_git(root, "var", "GIT_COMMITTER_IDENT"):
        fix = "Set user.name and user.email with `git config`."
        raise ScaffoldError("Git has no committer identity.", fix=fix)


def refuse_uncommitted_paths(paths: Iterable[str]) -> None:
    if sorted_paths := sorted(paths):
        message = f"--commit would include your uncommitted changes to {format_list(sorted_paths)}."
        raise ScaffoldError(message, fix="Commit or stash those changes first, or omit --commit.")


def read_branch_name(root: Path) -> str:
    """Return the checked-out branch, or "" if HEAD is detached."""
    return (query_git(root, "symbolic-ref", "--quiet", "HEAD") or "").removeprefix("refs/heads/")


def require_branch(root: Path, expected_branch: str) -> str:
    """Return the commit at HEAD, or raise `RunStopped` if another branch is checked out."""
    head = query_git(root, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--") or ""
    commit, *refs = head.split("\n")
    if f"refs/heads/{expected_branch}" in refs:
        return commit
    if (branch := read_branch_name(root)) != expected_branch:
        actual, expected = (
            f"`{name}`" if name else "a detached HEAD" for name in (branch, expected_branch)
        )
        message = f"The checkout was switched from {expected} to {actual}; nothing was committed."
        raise RunStopped(StopReason.COMMIT_FAILED, message, f"Switch {root} back to {expected}.")
    return commit


def list_changed_paths(directory: Path, pathspecs: Iterable[str] = (".",)) -> set[str]:
    """Return the uncommitted paths that match `pathspecs`, relative to `directory`."""
    options = ("--porcelain", "-z", "-uall", "--no-renames")
    entries = list_git_paths(directory, "status", *options, "--", *pathspecs)
    prefix = query_git(directory, "rev-parse", "--show-prefix") or "" if entries else ""
    return {entry[3:].removeprefix(prefix) for entry in entries}


def find_repository_directory(root: Path, path: str) -> str:
    """Return the submodule or nested repository that holds `path`, or "." if there is none."""
    return str(next((p for p in Path(path).parents if (root / p / ".git").exists()), "."))


def collect_phase_paths(build: Build, phases: Iterable[str]) -> set[str]:
    steps = (step for phase in phases for step in build.phases[phase])
    return {path for step in steps if step.status != StepStatus.DROPPED for path in step.paths}


def collect_state_paths(build: Build) -> set[str]:
    """Return the paths of the four files and of the records beside the seal."""
    state_directory = build.root / build.get_state_path("")
    record_paths = (build.get_state_path(path.name) for path in state_directory.glob("*.json"))
    return {*record_paths, *(document.path for document in build.documents.values())}


def format_commit_message(build: Build, phase: str) -> str:
    steps = build.phases[phase]
    gate_ids = format_list([gate.id for gate in build.get_covering_gates(steps)])
    proof = "proven by" if all(step.is_closed for step in steps) else "waiting for"
    proof_text = f", {proof} gate {gate_ids}" if gate_ids else ""
    subject = build.get_phase_title(phase) or f"Finish phase {phase}"
    return redact_secrets(f"{subject}\n\nPhase {phase} of {build.title}{proof_text}.")


def make_literal_pathspecs(paths: Iterable[str]) -> list[str]:
    """Mark each path as literal. The user's hooks would inherit `--literal-pathspecs`."""
    return [f":(literal){path}" for path in paths]


def run_git_without_hooks(directory: Path, *arguments: str) -> str:
    """Run a git command that writes, and return its output. Raise `RunStopped` if it fails.

    It has its own session, so it finishes even if this process is killed, and leaves no lock file.
    """
    completed = subprocess.run(
        ["git", *_INTERNAL_OPTIONS, *arguments],
        cwd=directory,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        start_new_session=True,
    )
    if completed.returncode:
        output = (completed.stdout + completed.stderr).decode(errors="replace").strip()
        message = f"`git {arguments[0]}` failed in {directory}."
        raise RunStopped(StopReason.COMMIT_FAILED, message, redact_secrets(output))
    return os.fsdecode(completed.stdout)


def commit_paths(directory: Path, paths: Sequence[str], message: str) -> str | None:
    """Commit only `paths`, leaving the rest of the index alone. Return git's error, or None."""
    pathspecs = make_literal_pathspecs(paths)
    if existing_paths := [path for path in paths if os.path.lexists(directory / path)]:
        add_arguments = ("add", "--intent-to-add", "--", *make_literal_pathspecs(existing_paths))
        if error := run_user_command(directory, ["git", *add_arguments]):
            return error
    return commit_with_hooks(
        directory,
        ["commit", "--quiet", "--only", "-m", message, "--", *pathspecs],
        lambda: run_git_without_hooks(directory, "diff", "--binary", "--", *pathspecs),
    )


def commit_with_hooks(
    directory: Path,
    arguments: Sequence[str],
    read_changes: Callable[[], str],
    environment: Mapping[str, str] | None = None,
) -> str | None:
    """Run the git command `arguments`, and return its error or None.

    A hook that fixes files also fails, so retry once if the result of `read_changes` has changed.
    """
    changes = read_changes()
    error = run_user_command(directory, ["git", *arguments], environment)
    if error and read_changes() != changes:
        return run_user_command(directory, ["git", *arguments], environment)
    return error


def run_user_command(
    directory: Path,
    argv: Sequence[str],
    environment: Mapping[str, str] | None = None,
    *,
    timeout_seconds: float = _GIT_TIMEOUT_SECONDS,
    cancel: threading.Event | None = None,
) -> str | None:
    """Run a command that executes the user's code. Return the end of its output if it fails."""
    output = bytearray()
    variables = {**build_gate_environment(), **(environment or {}), "PWD": str(directory)}
    with start_process(argv, directory, variables) as process:
        process.stream_output(output.extend, timeout=timeout_seconds, cancel=cancel)
        if (exit_status := process.exit_status) == 0:
            return None
    fallback = "The command timed out." if exit_status is None else f"Exit status {exit_status}."
    return redact_secrets(output[-20_000:].decode(errors="replace"))[-2_000:].strip() or fallback
