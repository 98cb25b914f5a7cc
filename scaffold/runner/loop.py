"""The `run` operation: execute a build unattended, advancing only on gates that it ran itself."""

import time
from collections.abc import Collection, Sequence
from functools import partial

from scaffold.agents.base import AgentAdapter
from scaffold.agents.settings import check_agent_environment
from scaffold.core.errors import ScaffoldError
from scaffold.core.text import format_list
from scaffold.documents.build import Build, get_build_state_path
from scaffold.documents.loader import CLOSED_FILE_NAME, BuildLocation, read_build
from scaffold.documents.models import FINAL_PHASE
from scaffold.documents.phase_graph import PhaseGraph, find_dependency_cycle
from scaffold.progress.gate_runner import run_gates
from scaffold.progress.resume_point import find_marker_step
from scaffold.runner.budget import RunBudget
from scaffold.runner.commits import PhaseCommitter
from scaffold.runner.context import RunContext
from scaffold.runner.evaluation import (
    GateFailureFormatter,
    list_open_phases,
    stop_if_user_action_required,
)
from scaffold.runner.fallback import AgentPool
from scaffold.runner.lock import RunLock
from scaffold.runner.models import (
    RunObserver,
    RunPreview,
    RunRequest,
    RunResult,
    RunStopped,
    StopReason,
)
from scaffold.runner.permissions import ALLOWED_SUBCOMMANDS, list_gate_scripts
from scaffold.runner.reporter import WorkerReporter
from scaffold.runner.tamper_guard import TamperGuard
from scaffold.runner.worker import PhaseWorker
from scaffold.verify.result import Verdict

_SINGLE_CHAIN_WARNING = (
    "Each phase waits for the previous one, so -j runs one at a time. To make a phase independent,"
    " add `Depends on: none` under its heading in BUILD and run `scaffold approve`."
)


def run_build(
    location: BuildLocation,
    adapter: AgentAdapter,
    request: RunRequest,
    observer: RunObserver,
    format_gate_failures: GateFailureFormatter,
    fallbacks: Sequence[AgentAdapter] = (),
) -> RunResult:
    """Run the agent on each requested phase of the build at `location`, then verify the result.

    While `adapter` is rate-limited, the first available of `fallbacks` is used.
    """
    _validate_request(location, request)
    agents = AgentPool([adapter, *fallbacks])
    warnings = [text for agent in agents.adapters for text in check_agent_environment(agent)]
    with RunLock(read_build(location), request.settings.attempts) as lock:
        budget = RunBudget(request.settings, request.jobs)
        context = RunContext(agents, request, lock, observer, format_gate_failures, budget)
        loop = _RunLoop(location, context, list(dict.fromkeys(warnings)))
        try:
            return loop.build_result(loop.run_phases())
        except RunStopped as stop:
            return loop.build_result(stop)
        except KeyboardInterrupt:
            return loop.build_result(RunStopped(StopReason.INTERRUPTED, "The run was interrupted."))


def _validate_request(location: BuildLocation, request: RunRequest) -> None:
    if location.is_closed:
        closed_path = get_build_state_path(location.name, CLOSED_FILE_NAME)
        fix = f"To reopen the build, delete {closed_path}."
        raise ScaffoldError(f"The build {location.name!r} is closed.", fix=fix)
    if request.is_parallel and not request.commit:
        message = "-j needs --commit, because each phase reaches your branch as a git commit."
        raise ScaffoldError(message, fix="Add --commit, or omit -j.")
    if request.is_parallel and request.step:
        raise ScaffoldError(
            "--step cannot pause phases that run at once.", fix="Omit --step or -j."
        )
    if request.setup_command and not request.is_parallel:
        message = "--setup prepares the worktrees of a parallel run, and this run has none."
        raise ScaffoldError(message, fix="Add -j N --commit, or omit --setup.")


class _RunLoop:
    _guard: TamperGuard

    def __init__(self, location: BuildLocation, context: RunContext, warnings: list[str]) -> None:
        self._location = location
        self._context = context
        self._warnings = warnings
        self._committer: PhaseCommitter | None = None
        self._verdict: Verdict | None = None
        self._started_at = time.monotonic()

    def run_phases(self) -> RunStopped:
        self._guard = TamperGuard(self._location, self._context.observer.on_message)
        if self._context.request.is_parallel:
            self._run_in_worktrees()
        else:
            self._run_in_checkout()
        build = self._guard.build
        requested_phases = _select_phases(build, self._context.request)
        if len(requested_phases) == len(build.phases) or not find_marker_step(build):
            return self._run_verification()
        return self._check_regressions(requested_phases)

    def build_result(self, stop: RunStopped) -> RunResult:
        context = self._context
        return RunResult(
            ok=stop.reason in (StopReason.VERIFIED, StopReason.REACHED),
            status=stop.reason,
            message=stop.message,
            details=stop.details,
            subject=stop.subject,
            phases=context.phase_results,
            commits=context.commit_hashes,
            last_turn=stop.last_session,
            findings=self._verdict.findings if self._verdict else [],
            verdict=self._verdict,
            sessions=context.budget.session_count,
            spend=context.budget.spend,
            seconds=time.monotonic() - self._started_at,
            unmerged=context.unmerged_phases,
        )

    def _run_in_worktrees(self) -> None:
        from scaffold.runner.parallel.scheduler import PhaseScheduler
        from scaffold.runner.parallel.target import TargetBranch

        phases = self._list_remaining_phases()
        target = TargetBranch(self._context, self._guard, phases)
        self._show_preview(phases)
        PhaseScheduler(self._context, target, phases).run_phases()
        self._guard = target.guard

    def _run_in_checkout(self) -> None:
        """Complete one phase at a time. A blocked phase holds only the phases that depend on it."""
        context, build, phases = self._context, self._guard.build, self._list_remaining_phases()
        if context.request.commit:
            unwritten_phases = [phase for phase in phases if not _is_phase_recorded(build, phase)]
            self._committer = PhaseCommitter(context, build, unwritten_phases)
        self._show_preview(phases)
        self._commit_proven_phases()
        blocks: dict[str, RunStopped] = {}
        while phase := self._find_next_phase(blocks):
            if context.request.step and (context.phase_results or blocks):
                self._pause_for_user(phase)
            try:
                if phase := self._find_next_phase(blocks):  # The pause may have changed the build.
                    self._complete_phase(phase)
            except RunStopped as stop:
                if stop.reason is not StopReason.BLOCKED:
                    raise
                blocks[phase] = stop
                if self._find_next_phase(blocks):
                    context.observer.on_phase_stopped(phase, stop)
        if blocks:
            raise next(iter(blocks.values()))

    def _find_next_phase(self, blocked_phases: Collection[str]) -> str:
        """Return the next phase whose prerequisites are finished, or "" if there is none."""
        build = self._guard.build
        finished = build.phases.keys() - self._list_remaining_phases()
        return next(iter(PhaseGraph(build).list_ready_phases(finished, blocked_phases)), "")

    def _complete_phase(self, phase: str) -> None:
        committer = self._committer
        on_session = partial(committer.start_phase, self._guard.build, phase) if committer else None
        PhaseWorker(self._context, self._guard, phase, on_session=on_session).complete_phase()
        self._commit_proven_phases()

    def _commit_proven_phases(self) -> None:
        if self._committer:
            self._committer.commit_proven_phases(self._guard.build)

    def _list_remaining_phases(self) -> list[str]:
        """Return the phases still to run. One named by `--phase` is rerun whatever its status."""
        build, request = self._guard.build, self._context.request
        phases = _select_phases(build, request)
        unfinished = set(phases if request.phase else list_open_phases(build))
        unfinished -= {result.phase for result in self._context.phase_results}
        return [phase for phase in phases if phase in unfinished]

    def _show_preview(self, phases: list[str]) -> None:
        build, request = self._guard.build, self._context.request
        adapter, *fallbacks = adapters = self._context.agents.adapters
        commands = [
            *list_gate_scripts(build.gates),
            f"scaffold {'|'.join(ALLOWED_SUBCOMMANDS)} …",
            *(f"{prefix} …" for prefix in request.allow),
        ]
        is_serial = request.is_parallel and len(phases) > 1 and not build.declared_dependencies
        self._context.observer.on_start(
            RunPreview(
                build.title,
                phases,
                adapter.name,
                adapter.permissions,
                commands,
                request.settings,
                all(agent.reports_cost for agent in adapters),
                [*self._warnings, *[_SINGLE_CHAIN_WARNING] * is_serial],
                request.jobs,
                {agent.name: agent.permissions for agent in fallbacks},
            )
        )

    def _pause_for_user(self, phase: str) -> None:
        """Ask whether to continue, then reload the files, trusting edits made in the pause."""
        WorkerReporter(self._context, phase).publish_activity("paused for a person")
        with self._context.budget.pause_clock():
            if not self._context.observer.confirm_next_phase(phase):
                raise RunStopped(StopReason.PAUSED, f"You stopped before phase {phase}.")
        self._guard = TamperGuard(self._location, self._context.observer.on_message)
        if self._committer:
            self._committer.record_user_changes(self._guard.build)

    def _check_regressions(self, requested_phases: list[str]) -> RunStopped:
        """Rerun the earlier phases' gates after a partial run, which has no final verification."""
        build = self._guard.build
        last_phases = [result.phase for result in self._context.phase_results[-1:]]
        recent_gates = build.get_covering_gates(
            step for phase in last_phases for step in build.phases[phase]
        )
        covering_gates = build.get_covering_gates(
            step for phase in requested_phases for step in build.phases[phase]
        )
        due_gates = [
            gate for gate in covering_gates if build.is_gate_due(gate) and gate not in recent_gates
        ]
        reporter = WorkerReporter(self._context, FINAL_PHASE)
        runs = run_gates(build, due_gates, observer=reporter) if due_gates else []
        self._guard.check_integrity()
        if not all(result.passed for result in runs):
            return RunStopped(
                StopReason.REGRESSED,
                "A gate of an earlier phase no longer passes.",
                self._context.format_gate_failures(runs),
            )
        proven = all(step.is_closed for phase in requested_phases for step in build.phases[phase])
        outcome = "proven" if proven else "written; some steps wait for a later gate"
        noun, verb = ("Phase", "is") if len(requested_phases) == 1 else ("Phases", "are")
        return RunStopped(
            StopReason.REACHED, f"{noun} {format_list(requested_phases)} {verb} {outcome}."
        )

    def _run_verification(self) -> RunStopped:
        from scaffold.verify.result import GATE_NOT_PASSED
        from scaffold.verify.verifier import verify_build

        reporter = WorkerReporter(self._context, FINAL_PHASE)
        reporter.publish_activity("verifying")
        self._context.observer.on_message("Verifying the whole build.")
        verdict = verify_build(self._location, seal=self._guard.seal, observer=reporter)
        self._guard.check_integrity()
        self._verdict = verdict
        error_rules = {finding.rule for finding in verdict.findings if finding.severity == "error"}
        if error_rules == {GATE_NOT_PASSED}:
            stop_if_user_action_required(
                self._guard.build,
                verdict.runs,
                self._context.format_gate_failures,
                has_other_failures=False,
            )
        reason = StopReason.VERIFIED if verdict.ok else StopReason.NOT_VERIFIED
        return RunStopped(reason, f"The build is {verdict.verdict}.")


def _is_phase_recorded(build: Build, phase: str) -> bool:
    return all(step.is_recorded for step in build.phases[phase])


def _select_phases(build: Build, request: RunRequest) -> list[str]:
    """Return the requested phases, each after those that it depends on."""
    graph = PhaseGraph(build)
    if cycle := find_dependency_cycle(graph.dependencies):
        message = f"The phases depend on each other in a cycle: {' → '.join(cycle)}."
        raise ScaffoldError(message, fix="Correct `Depends on:`.", path=build.spec.path)
    if request.phase:
        return [build.resolve_phase_id(request.phase)]
    if request.until:
        return graph.order[: graph.order.index(build.resolve_phase_id(request.until)) + 1]
    return graph.order
