"""Build one phase in its own worktree, and merge it once the merged tree passes its gates."""

from collections.abc import Collection
from contextlib import suppress

from gates.environment import find_bash
from scaffold.agents.base import SessionResult
from scaffold.audit.auditor import UNREADABLE_FILE
from scaffold.audit.autofix import fix_build
from scaffold.core.kinds import GateKind
from scaffold.core.text import format_list
from scaffold.documents.loader import get_build_location, read_build
from scaffold.progress.edit_steps import reopen_steps
from scaffold.progress.gate_execution import SERVER_LOCK_VARIABLE
from scaffold.progress.gate_runner import run_gates
from scaffold.progress.resume_point import find_finished_phases
from scaffold.progress.seal.canonical_fields import canonicalize_gate
from scaffold.runner.backups import restore_file
from scaffold.runner.context import RunContext
from scaffold.runner.evaluation import PhaseEvaluation, PhaseFailure
from scaffold.runner.git_commands import (
    collect_phase_paths,
    collect_state_paths,
    format_commit_message,
    run_user_command,
)
from scaffold.runner.models import RunStopped, StopReason, UnmergedPhase
from scaffold.runner.parallel.slots import SessionSlot
from scaffold.runner.parallel.target import TargetBranch, copy_run_history, find_unmergeable_paths
from scaffold.runner.parallel.worktree import PhaseWorktree
from scaffold.runner.tamper_guard import TamperGuard
from scaffold.runner.worker import PhaseWorker
from scaffold.status.run_state import get_run_file_path

WORKER_VARIABLE = "SCAFFOLD_WORKER"


class WorktreeWorker(PhaseWorker):
    def __init__(
        self, context: RunContext, target: TargetBranch, phase: str, index: int, slot: SessionSlot
    ) -> None:
        super().__init__(context, target.guard, phase, index)
        self._target = target
        self._index = index
        self._slot = slot
        self._worktree = PhaseWorktree(target, target.guard.build.name, phase)
        self._location = get_build_location(target.guard.build)._replace(root=self._worktree.root)
        self._base_phases: Collection[str] = ()  # Those merged before this phase started.
        self._conflicted_paths: list[str] = []
        self._checked_build = target.guard.build  # As it was before the agent's last session.
        self._is_resumed = self._worktree.is_ready
        self._may_have_markers = self._is_resumed  # Those of an earlier conflict.

    def complete_phase(self) -> None:
        try:
            self._prepare_worktree()
            super().complete_phase()
        except RunStopped as stop:
            self._keep_unmerged_work(stop)
            raise
        finally:
            self._slot.release()
        self._worktree.remove_with_branch()

    def _prepare_worktree(self) -> None:
        self._reporter.publish_activity("preparing the worktree")
        target, worktree = self._target, self._worktree
        if self._is_resumed:
            self._reporter.report_message(f"Resuming the work in {worktree.root}.")
            worktree.abort_unfinished_merge()
        else:
            finished_phases = find_finished_phases(target.guard.build)
            self._may_have_markers = has_earlier_work = worktree.check_out(target.tip)
            self._base_phases = () if has_earlier_work else finished_phases
        self._environment = {
            **worktree.copy_dependencies(),
            WORKER_VARIABLE: str(self._index),
            SERVER_LOCK_VARIABLE: str(get_run_file_path(target.guard.build).parent),
        }
        if not self._is_resumed:
            self._run_setup_command()
            worktree.mark_ready()
        self._load_worktree_build()

    def _run_setup_command(self) -> None:
        request = self._context.request
        if request.setup_command:
            self._reporter.publish_activity("running --setup")
            error = run_user_command(
                self._worktree.root,
                [find_bash(), "-c", request.setup_command],
                self._environment,
                timeout_seconds=request.settings.turn_minutes * 60,
                cancel=self._context.cancel,
            )
            self._context.stop_if_cancelled()
            if error:
                message = f"--setup failed in the worktree of phase {self._phase}."
                raise RunStopped(StopReason.SETUP_FAILED, message, error)

    def _load_worktree_build(self) -> None:
        """Trust the worktree's files, which come from a checked commit and checked sessions."""
        target_build, previous_guard = self._target.guard.build, self._guard
        self._guard = TamperGuard(self._location, self._reporter.report_message, target_build)
        self._guard.added_step_ids = self._guard.build.steps_by_id.keys() - target_build.steps_by_id
        self._guard.revert_messages += previous_guard.revert_messages
        self._checked_build = self._guard.build
        copy_run_history(target_build, self._guard.build)

    def _find_initial_failure(self) -> PhaseFailure | None:
        if not self._is_resumed:
            return super()._find_initial_failure()
        with self._target.merge_lock:
            failure = self._merge_target()
        failure = failure or super()._find_initial_failure()
        if failure and not failure.report:
            return PhaseFailure(["An earlier run stopped before this phase was finished."], "")
        return failure

    def _run_agent(self, failure_report: str) -> SessionResult:
        self._reporter.publish_activity("waiting for a free worker")
        self._slot.acquire()
        self._checked_build = self._guard.build
        try:
            return super()._run_agent(failure_report)
        finally:
            self._slot.release()

    def _find_failure(self, *, can_retry: bool) -> PhaseFailure | None:
        """Prove the phase on the merged tree, and merge it if it passes. Phases take turns here."""
        self._slot.release()
        self._reporter.publish_activity("waiting to merge")
        with self._target.merge_lock:
            self._context.stop_if_cancelled()
            if failure := self._merge_target() or super()._find_failure(can_retry=can_retry):
                return failure
            self._commit_to_target()
        return None

    def _evaluate_phase(self) -> PhaseEvaluation:
        failure, findings = super()._evaluate_phase()
        # The user's uncommitted changes are absent here, which is not this phase's doing.
        seal = self._guard.seal
        if findings and seal and seal.uncommitted:
            user_paths = seal.uncommitted.keys() - set(self._worktree.list_changed_paths())
            findings = [finding for finding in findings if finding.path not in user_paths]
        return PhaseEvaluation(failure or self._check_merged_phases(), findings)

    def _merge_target(self) -> PhaseFailure | None:
        """Merge the user's branch into the worktree, and return any conflict for the agent."""
        self._may_have_markers |= bool(self._conflicted_paths)
        self._conflicted_paths = []
        self._worktree.merge_commit(self._target.update_tip(), self._resolve_conflicts)
        self._load_worktree_build()
        self._require_same_gates()
        paths = self._conflicted_paths
        if self._may_have_markers:
            paths = sorted({*paths, *self._worktree.list_paths_with_conflict_markers()})
        if not paths:
            return None
        error = (
            "The phases merged since you started conflict with your work in "
            f"{format_list(paths, 20)}. "
            "Edit each file so that it keeps the intent of both sides, and "
            "remove the conflict markers."
        )
        return PhaseFailure([error], "")

    def _resolve_conflicts(self, paths: list[str]) -> None:
        """Resolve conflicts in the four files and the records; leave the rest to the agent."""
        state_paths = collect_state_paths(self._guard.build)
        self._conflicted_paths = [path for path in paths if path not in state_paths]
        if len(self._conflicted_paths) < len(paths):
            findings = fix_build(read_build(self._location, use_cache=False)).findings
            if errors := [finding for finding in findings if finding.rule == UNREADABLE_FILE]:
                message = f"Phase {self._phase} and `{self._target.name}` disagree about the build."
                details = "\n".join(f"{error.path}: {error.message}" for error in errors)
                raise RunStopped(StopReason.COMMIT_FAILED, message, details)

    def _require_same_gates(self) -> None:
        gates, trusted_gates = self._guard.build.gates, self._target.guard.build.gates
        if list(map(canonicalize_gate, gates)) != list(map(canonicalize_gate, trusted_gates)):
            message = f"The gates in the worktree of phase {self._phase} differ from the build's."
            raise RunStopped(StopReason.SEAL_BROKEN, message)

    def _check_merged_phases(self) -> PhaseFailure | None:
        """Rerun the gates of the phases that were merged while this one was being built."""
        build = self._guard.build
        finished = find_finished_phases(self._target.guard.build)
        phases = [
            phase for phase in build.phases if phase in finished and phase not in self._base_phases
        ]
        own_gates = build.get_covering_gates(build.phases[self._phase])
        gates = [
            gate
            for gate in build.get_covering_gates(
                step for phase in phases for step in build.phases[phase]
            )
            if build.is_gate_due(gate) and gate.kind != GateKind.MANUAL and gate not in own_gates
        ]
        if not gates:
            return None
        runs = run_gates(build, gates, observer=self._reporter, environment=self._environment)
        self._guard.check_integrity()
        if not (failed_ids := [run.gate.id for run in runs if not run.passed]):
            return None
        error = (
            f"Gate {format_list(failed_ids)} of a phase that was merged since you started fails "
            "together with your work. The merged changes are now in your files."
        )
        return PhaseFailure([error], self._context.format_gate_failures(runs))

    def _commit_to_target(self) -> None:
        build, previous_tip = self._guard.build, self._target.tip
        self._reporter.publish_activity("merging")
        checked_paths = collect_phase_paths(self._target.guard.build, [self._phase])
        has_new_paths = not collect_phase_paths(build, [self._phase]) <= checked_paths
        if has_new_paths and (reason := find_unmergeable_paths(build, [self._phase])):
            raise RunStopped(StopReason.COMMIT_FAILED, reason)
        message = format_commit_message(build, self._phase)
        commit = self._worktree.commit_phase(collect_state_paths(build), message, self._environment)
        self._target.fast_forward(commit, build)
        if commit != previous_tip:
            self._context.commit_hashes.append(commit)
            self._reporter.report_message(f"Merged into {self._target.name} as {commit[:7]}.")

    def _keep_unmerged_work(self, stop: RunStopped) -> None:
        """Leave the worktree in a state from which the next run can resume."""
        if not self._worktree.is_ready:
            return
        build, root = self._guard.build, self._worktree.root
        self._context.unmerged_phases.append(UnmergedPhase(self._phase, stop.message, str(root)))
        with suppress(RunStopped):  # The work is still in the worktree's files.
            if stop.reason is StopReason.SEAL_BROKEN and build.root == root:
                self._restore_documents()
            elif stop.reason is StopReason.BLOCKED:
                with self._target.merge_lock:
                    blocked_step_id = self._target.record_block(build.get_step(stop.subject))
                # The block now stands in the user's checkout, where they will reopen it.
                reopen_steps(build, [stop.subject])
                stop.subject = blocked_step_id
            elif stop.reason is StopReason.MANUAL_GATE:
                stop.details += f"\nCheck the work and sign it off in {root}."
            self._worktree.save_work()

    def _restore_documents(self) -> None:
        """Undo the agent's changes to sealed content, which would stop every later run too."""
        for document in self._checked_build.documents.values():
            restore_file(self._guard.build, document.path, document.text.encode())
