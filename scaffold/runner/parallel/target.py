"""The user's branch and checkout, into which a parallel run merges proven phases."""

import os
import threading
from collections.abc import Collection, Iterable
from pathlib import Path

from gates.models import get_gate_script
from scaffold.core.errors import ScaffoldError
from scaffold.core.text import format_list
from scaffold.documents.build import Build
from scaffold.documents.loader import get_build_location
from scaffold.documents.models import Step
from scaffold.plan.gate_paths import iter_named_checkouts
from scaffold.progress.edit_steps import block_step
from scaffold.progress.run_history import get_run_history_name
from scaffold.runner.context import RunContext
from scaffold.runner.git_commands import (
    collect_phase_paths,
    collect_state_paths,
    commit_paths,
    find_repository_directory,
    list_changed_paths,
    read_branch_name,
    refuse_uncommitted_paths,
    require_branch,
    require_committable,
    run_git_without_hooks,
)
from scaffold.runner.models import RunStopped, StopReason
from scaffold.runner.tamper_guard import TamperGuard
from scaffold.storage.files import read_text_or_empty, write_file
from scaffold.storage.git import filter_ignored_paths, query_git, run_git
from scaffold.storage.project import get_local_directory, prepare_local_path


class TargetBranch:
    """Hold `merge_lock` to call any method that changes the branch."""

    def __init__(self, context: RunContext, guard: TamperGuard, phases: Collection[str]) -> None:
        """Raise `ScaffoldError` if `phases` cannot be built in worktrees and merged here."""
        build = guard.build
        require_committable(build.root)
        self._context = context
        self.guard = guard
        self.root = build.root
        self.name = read_branch_name(build.root)
        if not self.name:
            message = "A parallel run merges into the current branch, but HEAD is detached."
            raise ScaffoldError(message, fix="Run `git switch -c NAME` first.")
        options = ("--show-toplevel", "--git-path", "hooks", "--show-prefix")
        repository, hooks, self.prefix, *_ = os.fsdecode(
            run_git(build.root, "rev-parse", *options)
        ).split("\n")
        self.repository_root = Path(repository)
        self.hooks_directory = (build.root / hooks).resolve()
        self.merge_lock = threading.Lock()
        self.tip = ""  # The last commit whose four files and records were checked.
        if reason := find_unmergeable_paths(build, phases):
            raise ScaffoldError(reason, fix="Run those phases without -j.")
        _refuse_absolute_gate_paths(build)
        changed_paths = list_changed_paths(build.root)
        refuse_uncommitted_paths(changed_paths & collect_phase_paths(build, build.phases))

    def update_tip(self) -> str:
        """Check the build's files, commit any change to them, and return the branch's tip."""
        tip = require_branch(self.root, self.name)
        self.guard.check_integrity()
        build = self.guard.build
        if changed_paths := sorted(list_changed_paths(self.root, collect_state_paths(build))):
            if error := commit_paths(self.root, changed_paths, f"Update the {build.name} build"):
                message = f"Git did not commit {format_list(changed_paths)}."
                raise RunStopped(StopReason.COMMIT_FAILED, message, error)
            self._context.observer.on_message(f"Committed {format_list(changed_paths)}.")
            tip = require_branch(self.root, self.name)
        self.tip = tip
        return tip

    def fast_forward(self, commit: str, proven_build: Build) -> None:
        """Advance the branch to `commit`. Git refuses to overwrite uncommitted changes."""
        require_branch(self.root, self.name)
        self.guard.check_integrity()
        options = ("--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore")
        run_git_without_hooks(self.root, "merge", *options, "--no-verify-signatures", commit)
        self.tip = commit
        copy_run_history(proven_build, self.guard.build)
        location = get_build_location(self.guard.build)
        self.guard = TamperGuard(location, self._context.observer.on_message, proven_build)

    def record_block(self, step: Step) -> str:
        """Block `step`, or the first step of its phase if an agent added it. Return its id."""
        steps = self.guard.build.phases[step.phase]
        step_id = next((known.id for known in steps if known.id == step.id), steps[0].id)
        block_step(self.guard.build, step_id, step.reason or "No reason was given.")
        self.update_tip()
        return step_id

    def contains_commit(self, commit: str) -> bool:
        return query_git(self.root, "merge-base", "--is-ancestor", commit, "HEAD") is not None


def _refuse_absolute_gate_paths(build: Build) -> None:
    """Raise `ScaffoldError` for a gate that would check the user's checkout from a worktree."""
    for gate in build.gates:
        script = "\n".join((get_gate_script(gate.spec), *(gate.spec.serve or ())[:1]))
        if any(iter_named_checkouts(script, [build.root])):
            message = f"Gate {gate.id} names {build.root}, so it would not check a worktree."
            fix = "Make the path relative to the gate's directory."
            raise ScaffoldError(message, fix=fix, path=build.checklist.path, line=gate.line)


def find_unmergeable_paths(build: Build, phases: Iterable[str]) -> str | None:
    """Return why a commit could not carry the files of `phases` out of a worktree, or None."""
    paths = sorted(collect_phase_paths(build, phases) | collect_state_paths(build))
    if nested := [path for path in paths if find_repository_directory(build.root, path) != "."]:
        return f"A parallel run cannot merge files in a submodule: {format_list(nested)}."
    if ignored := filter_ignored_paths(build.root, paths):
        return f"A parallel run cannot merge files that git ignores: {format_list(ignored)}."
    return None


def copy_run_history(source: Build, target: Build) -> None:
    """Give the checkout of `target` the gate runs and step digests recorded in that of `source`."""
    name = get_run_history_name(source)
    history = read_text_or_empty(get_local_directory(source.root) / name)
    write_file(prepare_local_path(target.root, name), history, durable=False)
