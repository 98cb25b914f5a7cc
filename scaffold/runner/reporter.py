"""Send one worker's progress to the run's observer and to the published run state."""

from scaffold.documents.models import Gate
from scaffold.progress.gate_runner import GateObserver, GateRun
from scaffold.runner.context import RunContext
from scaffold.status.run_state import WorkerState


class WorkerReporter(GateObserver):
    """`index` is 0 for the loop itself, and starts at 1 for the workers of a parallel run."""

    def __init__(self, context: RunContext, phase: str, index: int = 0) -> None:
        super().__init__()
        self.cancel = context.cancel
        self.pid_file = context.lock.get_pid_file(index)
        self._context = context
        self._state = WorkerState(index, phase, 0, "starting", None)
        self._output_label = phase if index else ""

    def publish_attempt(self, attempt: int) -> None:
        self._publish_state(self._state._replace(attempt=attempt))

    def publish_activity(self, activity: str) -> None:
        self._publish_state(self._state._replace(activity=activity))

    def publish_session_cost(self, cost: float | None) -> None:
        """Add `cost` to this worker's total, and update the run's."""
        self._context.lock.publish_cost(self._context.budget.spend.dollars)
        if cost is not None:
            self._publish_state(self._state._replace(cost=(self._state.cost or 0) + cost))

    def report_message(self, message: str) -> None:
        self._context.observer.on_message(message, self._output_label)

    def report_agent_activity(self, activity: str) -> None:
        self.publish_activity(activity)
        self._context.observer.on_activity(activity, self._output_label)

    def on_gate_start(self, gate: Gate, *, has_run_before: bool) -> None:
        self.publish_activity(f"running gate {gate.id}")

    def on_gate_finish(self, run: GateRun) -> None:
        self._context.observer.on_gate_finished(run, self._output_label)

    def _publish_state(self, state: WorkerState) -> None:
        self._state = state
        self._context.lock.publish_worker(state)
