"""`run --commit` in the user's checkout: one commit per proven phase, with only its files."""

import json
from collections.abc import Iterable
from posixpath import join, normpath, relpath

from scaffold.core.text import format_list
from scaffold.documents.build import Build
from scaffold.runner.context import RunContext
from scaffold.runner.git_commands import (
    collect_phase_paths,
    collect_state_paths,
    commit_paths,
    find_repository_directory,
    format_commit_message,
    list_changed_paths,
    read_branch_name,
    refuse_uncommitted_paths,
    require_branch,
    require_committable,
)
from scaffold.runner.models import RunStopped, StopReason
from scaffold.status.run_state import get_run_file_name, get_run_file_path
from scaffold.storage.files import write_file
from scaffold.storage.git import query_git, resolve_commit
from scaffold.storage.project import prepare_local_path

_STARTED_PHASES_FILE = "uncommitted-phases.json"


class PhaseCommitter:
    def __init__(self, context: RunContext, build: Build, phases: Iterable[str]) -> None:
        """Raise `ScaffoldError` if a file of `phases` has uncommitted changes that no run made."""
        require_committable(build.root)
        self._context = context
        self._started_phases = _read_started_phases(build)
        self.record_user_changes(build)
        refuse_uncommitted_paths(self._user_changed_paths & collect_phase_paths(build, phases))

    def record_user_changes(self, build: Build) -> None:
        """Record the checked-out branches, and the uncommitted changes that no run made."""
        planned_paths = collect_phase_paths(build, build.phases)
        self._branches = {
            directory: read_branch_name(build.root / directory)
            for directory in _list_repository_directories(build, planned_paths)
        }
        run_paths = collect_phase_paths(build, self._started_phases) | collect_state_paths(build)
        changed_paths = {
            normpath(join(directory, path))
            for directory in self._branches
            for path in list_changed_paths(build.root / directory)
        }
        self._user_changed_paths = changed_paths - run_paths - self._branches.keys()

    def start_phase(self, build: Build, phase: str) -> None:
        """Attribute later changes in the files of `phase` to the run, even if the run is killed."""
        self._started_phases = list(dict.fromkeys((*self._started_phases, phase)))
        self._save_started_phases(build)

    def commit_proven_phases(self, build: Build) -> None:
        for phase in list(self._started_phases):
            if all(step.is_closed for step in build.phases[phase]):
                self._commit_phase(build, phase)
                self._started_phases.remove(phase)
                self._save_started_phases(build)

    def _commit_phase(self, build: Build, phase: str) -> None:
        """Commit in each submodule that `phase` changed, and then in the repository around it."""
        for directory, branch in self._branches.items():
            require_branch(build.root / directory, branch)
        paths = collect_phase_paths(build, [phase]) | collect_state_paths(build)
        if skipped_paths := sorted(paths & self._user_changed_paths):
            self._context.observer.on_message(
                f"Not committed, to exclude your own changes: {format_list(skipped_paths)}."
            )
        paths -= self._user_changed_paths
        for directory in _list_repository_directories(build, paths):
            own_paths = {
                relpath(path, directory)
                for path in paths
                if find_repository_directory(build.root, path) == directory
            }
            self._commit_changed_paths(build, phase, directory, own_paths)
            if query_git(build.root / directory, "rev-parse", "--show-superproject-working-tree"):
                paths |= {directory} - {"."}

    def _commit_changed_paths(
        self, build: Build, phase: str, directory: str, paths: set[str]
    ) -> None:
        repository = build.root / directory
        if not (changed_paths := sorted(paths and paths & list_changed_paths(repository, paths))):
            return
        if error := commit_paths(repository, changed_paths, format_commit_message(build, phase)):
            message = f"Phase {phase} is proven, but git did not commit it."
            raise RunStopped(StopReason.COMMIT_FAILED, message, error)
        commit = resolve_commit(repository) or ""
        if directory == ".":
            self._context.commit_hashes.append(commit)
        location_text = "" if directory == "." else f" in {directory}"
        self._context.observer.on_message(
            f"Committed phase {phase}{location_text} as {commit[:7]}."
        )

    def _save_started_phases(self, build: Build) -> None:
        path = prepare_local_path(build.root, get_run_file_name(build, _STARTED_PHASES_FILE))
        write_file(path, json.dumps(self._started_phases), durable=False)


def _read_started_phases(build: Build) -> list[str]:
    try:
        started_phases = json.loads(get_run_file_path(build, _STARTED_PHASES_FILE).read_bytes())
        return [phase for phase in build.phases if phase in started_phases]
    except (OSError, ValueError, TypeError):
        return []


def _list_repository_directories(build: Build, paths: Iterable[str]) -> list[str]:
    """Return the repositories that hold `paths`, and those around them, innermost first."""
    directories = {"."}
    for path in paths:
        while (path := find_repository_directory(build.root, path)) not in directories:
            directories.add(path)
    return sorted(directories, key=lambda directory: (directory == ".", -len(directory)))
