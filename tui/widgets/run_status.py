"""The state of an active `scaffold run` or `scaffold verify`, with one lane for each worker."""

import time
from collections.abc import Iterator

from textual.content import Content
from textual.widget import Widget

from scaffold.core.text import pluralize
from scaffold.documents.build import Build
from scaffold.documents.models import FINAL_PHASE
from scaffold.status.run_state import RunState, WorkerState, read_run_state
from scaffold.status.verify_state import read_verification_start
from tui.styled_text import DIM_STYLE, INFO_STYLE, WARNING_STYLE, justify_line, style_text
from tui.time_format import format_elapsed_time

_MAX_WAITING_LINES = 4
_STOPPED_PREFIX = "stopped"
_HEADING_STYLE = f"bold {INFO_STYLE}"

_Line = tuple[Content, Content]  # The left-aligned and the right-aligned part.


class RunStatusPanel(Widget):
    """It is polled every second, because a killed run changes no file."""

    def __init__(self) -> None:
        super().__init__()
        self._build: Build | None = None
        self._run_state: RunState | None = None
        self._lines: list[_Line] = []

    def track_build(self, build: Build) -> None:
        self._build = build
        self._reload_run_state()

    def on_mount(self) -> None:
        self.set_interval(1, self._poll_active_run)

    def render(self) -> Content:
        return Content("\n").join(justify_line(*line, self.size.width) for line in self._lines)

    def _poll_active_run(self) -> None:
        if self.display:
            self._reload_run_state()

    def _reload_run_state(self) -> None:
        if not (build := self._build):
            return
        previous_state, self._run_state = self._run_state, read_run_state(build)
        self._lines = []
        if self._run_state:
            self._lines = list(_iter_run_lines(self._run_state))
        elif (started_at := read_verification_start(build)) is not None:
            label = style_text("● Verify is running", _HEADING_STYLE)
            self._lines = [(label, _format_usage(None, started_at))]
        if previous_state and _needs_attention(previous_state, self._run_state):
            self.app.bell()
        self.display = bool(self._lines)
        self.styles.height = len(self._lines) or 1
        self.refresh()


def _needs_attention(previous_state: RunState, state: RunState | None) -> bool:
    """Return whether the run has ended, or another of its phases has stopped."""
    return state is None or bool(_find_stopped_phases(state) - _find_stopped_phases(previous_state))


def _find_stopped_phases(state: RunState) -> set[str]:
    return {phase for phase, reason in state.waiting.items() if reason.startswith(_STOPPED_PREFIX)}


def _iter_run_lines(state: RunState) -> Iterator[_Line]:
    usage = _format_usage(state.cost, state.started)
    lanes = [worker for worker in state.workers if worker.number]
    if not lanes:
        label = style_text("● Run: ", _HEADING_STYLE)
        workers = (_format_worker(worker, state.attempts) for worker in state.workers)
        yield label + next(workers, style_text("starting", _HEADING_STYLE)), usage
        return
    yield style_text(f"● Run: {pluralize(len(lanes), 'phase')} in progress", _HEADING_STYLE), usage
    for worker in lanes:
        label = style_text(f"  Worker {worker.number}  ", DIM_STYLE)
        yield label + _format_worker(worker, state.attempts), style_text(_format_cost(worker.cost))
    yield from ((line, Content("")) for line in _iter_waiting_lines(state))


def _iter_waiting_lines(state: RunState) -> Iterator[Content]:
    """Yield one line for each reason to wait, with the phases that share it."""
    phases_by_reason: dict[str, list[str]] = {}
    for phase, reason in state.waiting.items():
        phases_by_reason.setdefault(reason, []).append(phase)
    groups = list(phases_by_reason.items())
    for reason, phases in groups[:_MAX_WAITING_LINES]:
        style = WARNING_STYLE if reason.startswith(_STOPPED_PREFIX) else DIM_STYLE
        yield style_text(f"  Phase {', '.join(phases)}: {' '.join(reason.split())}", style)
    if hidden_count := sum(len(phases) for _, phases in groups[_MAX_WAITING_LINES:]):
        yield style_text(f"  {pluralize(hidden_count, 'later phase')} also waiting", DIM_STYLE)


def _format_worker(worker: WorkerState, max_attempts: int) -> Content:
    stage = "verifying" if worker.phase == FINAL_PHASE else f"phase {worker.phase}"
    attempt = f", attempt {worker.attempt} of {max_attempts}" if worker.attempt else ""
    activity = " ".join(worker.activity.split())
    return style_text(f"{stage}{attempt}  ", _HEADING_STYLE) + style_text(activity)


def _format_usage(cost: float | None, started_at: float) -> Content:
    elapsed_time = style_text(format_elapsed_time(time.time() - started_at), DIM_STYLE)
    return style_text(f"{_format_cost(cost)}  ".lstrip(), "bold") + elapsed_time


def _format_cost(cost: float | None) -> str:
    return "" if cost is None else f"${cost:,.2f}"
