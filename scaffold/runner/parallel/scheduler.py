"""Start each phase as soon as its prerequisites are merged and a worker is free."""

import threading
from collections.abc import Collection
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count
from typing import NamedTuple

from scaffold.core.text import format_list
from scaffold.documents.phase_graph import PhaseGraph
from scaffold.runner.context import RunContext
from scaffold.runner.evaluation import stop_if_blocked
from scaffold.runner.models import RunStopped, StopReason
from scaffold.runner.parallel.slots import SessionSlot
from scaffold.runner.parallel.target import TargetBranch
from scaffold.runner.parallel.worker import WorktreeWorker
from scaffold.runner.parallel.worktree import PhaseWorktree

# These concern one phase and its dependents. After any other stop, no further phase starts.
_PHASE_STOP_REASONS = (
    StopReason.BLOCKED,
    StopReason.BROKEN_GATE,
    StopReason.COMMIT_FAILED,
    StopReason.MANUAL_GATE,
    StopReason.NO_PROGRESS,
    StopReason.OUT_OF_ATTEMPTS,
)


class _RunningPhase(NamedTuple):
    worker_index: int
    future: Future[None]


class PhaseScheduler:
    def __init__(self, context: RunContext, target: TargetBranch, phases: Collection[str]) -> None:
        self._context = context
        self._target = target
        self._graph = PhaseGraph(target.guard.build)
        self._finished = {phase for phase in self._graph.order if phase not in phases}
        self._running: dict[str, _RunningPhase] = {}
        self._stops: dict[str, RunStopped] = {}
        self._error: BaseException | None = None
        self._semaphore = threading.Semaphore(context.request.jobs)
        self._state_changed = threading.Event()
        # Phases that wait to merge hold no session slot, so their number needs its own limit.
        self._max_running_count = 2 * context.request.jobs

    def run_phases(self) -> None:
        """Merge every phase, or raise the `RunStopped` that best explains why not."""
        self._target.update_tip()
        for phase in self._graph.order:
            PhaseWorktree(self._target, self._target.guard.build.name, phase).remove_if_merged()
        with ThreadPoolExecutor(self._max_running_count) as pool:
            try:
                self._schedule_until_idle(pool)
            except BaseException:
                self._context.cancel.set()
                raise
        self._context.lock.publish_waiting({})
        if self._error:
            raise self._error
        if self._stops:
            raise min(self._stops.values(), key=lambda stop: stop.reason in _PHASE_STOP_REASONS)

    def _schedule_until_idle(self, pool: ThreadPoolExecutor) -> None:
        while True:
            self._state_changed.clear()
            self._collect_finished_phases()
            self._start_ready_phases(pool)
            if not self._running:
                return
            self._context.lock.publish_waiting(self._describe_waiting_phases())
            self._state_changed.wait()

    def _collect_finished_phases(self) -> None:
        for phase, (worker_index, future) in list(self._running.items()):
            if not future.done():
                continue
            del self._running[phase]
            self._context.lock.remove_worker(worker_index)
            match future.exception():
                case None:
                    self._finished.add(phase)
                case RunStopped() as stop:
                    self._record_stop(phase, stop)
                case error:
                    self._error = self._error or error

    def _record_stop(self, phase: str, stop: RunStopped) -> None:
        self._stops[phase] = stop
        if stop.reason is StopReason.SEAL_BROKEN:
            self._context.cancel.set()
        if stop.reason is not StopReason.INTERRUPTED:
            self._context.observer.on_phase_stopped(phase, stop)

    def _start_ready_phases(self, pool: ThreadPoolExecutor) -> None:
        if self._error or any(
            stop.reason not in _PHASE_STOP_REASONS for stop in self._stops.values()
        ):
            return
        for phase in self._list_ready_phases():
            try:
                stop_if_blocked(self._target.guard.build, phase)
            except RunStopped as stop:
                self._record_stop(phase, stop)
                continue
            if len(self._running) < self._max_running_count and self._semaphore.acquire(False):
                self._start_phase(pool, phase)

    def _start_phase(self, pool: ThreadPoolExecutor, phase: str) -> None:
        used_indexes = {running.worker_index for running in self._running.values()}
        index = next(index for index in count(1) if index not in used_indexes)
        slot = SessionSlot(self._semaphore, self._state_changed.set)
        worker = WorktreeWorker(self._context, self._target, phase, index, slot)
        self._running[phase] = _RunningPhase(index, future := pool.submit(worker.complete_phase))
        future.add_done_callback(lambda _: self._state_changed.set())

    def _list_ready_phases(self) -> list[str]:
        """Return the phases that can start, those with the longest chain of dependents first."""
        phases = self._graph.list_ready_phases(self._finished, {*self._running, *self._stops})
        return sorted(phases, key=lambda phase: -self._graph.remaining_step_counts[phase])

    def _describe_waiting_phases(self) -> dict[str, str]:
        reasons = {phase: f"stopped: {stop.message}" for phase, stop in self._stops.items()}
        reasons |= dict.fromkeys(self._list_ready_phases(), "waits for a free worker")
        for phase, prerequisites in self._graph.find_waiting_phases(self._finished).items():
            labels = [
                f"{other} ({cause})" if cause else other for other, cause in prerequisites.items()
            ]
            reasons[phase] = f"waits for phase {format_list(labels)}"
        return reasons
