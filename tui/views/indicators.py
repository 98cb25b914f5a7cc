"""Status indicators: the symbol and color of each state, and progress bars."""

from collections.abc import Mapping

from textual.content import Content

from gates.models import GateOutcome
from scaffold.render.status import CLOSED_STEP_STATES, STEP_STATE_SYMBOLS
from scaffold.status.checkout_state import GateState
from scaffold.status.events import UNPLANNED_CHANGE
from scaffold.status.summary import StepState
from tui.styled_text import (
    ACCENT_STYLE,
    DIM_STYLE,
    ERROR_STYLE,
    FAINT_STYLE,
    INFO_STYLE,
    SUCCESS_STYLE,
    WARNING_STYLE,
)

StateCounts = Mapping[StepState, int]

FAILURE_OUTCOMES = (GateOutcome.FAILED, GateOutcome.TIMED_OUT, GateOutcome.BROKEN)
STATE_DESCRIPTIONS = {
    StepState.PROVEN: "its gates passed on these files",
    StepState.STALE: "proven, but changed since",
    StepState.CLAIMED: "ticked, with nothing to prove it",
    StepState.WRITTEN: "recorded; its gates have not passed",
    StepState.BLOCKED: "stuck until someone helps",
    StepState.DROPPED: "left out; needs approval",
    StepState.TODO: "not recorded yet",
}
_STATE_STYLES = {
    StepState.PROVEN: SUCCESS_STYLE,
    StepState.STALE: WARNING_STYLE,
    StepState.CLAIMED: WARNING_STYLE,
    StepState.WRITTEN: INFO_STYLE,
    StepState.BLOCKED: ERROR_STYLE,
}
_INDICATORS: dict[str, tuple[str, str]] = {
    **{
        standing: (STEP_STATE_SYMBOLS[standing], _STATE_STYLES.get(standing, DIM_STYLE))
        for standing in StepState
    },
    **dict.fromkeys(FAILURE_OUTCOMES, ("✗", ERROR_STYLE)),
    GateOutcome.PASSED: ("✓", SUCCESS_STYLE),
    GateOutcome.AWAITING: ("?", WARNING_STYLE),
    GateOutcome.CANCELLED: ("■", WARNING_STYLE),
    **dict.fromkeys((UNPLANNED_CHANGE, "warned"), ("▲", WARNING_STYLE)),
    "plan": ("≠", ACCENT_STYLE),
    "edited": ("•", DIM_STYLE),
    **dict.fromkeys(("expired", "not checked"), ("-", DIM_STYLE)),
}
_BAR_CHARACTERS = {StepState.PROVEN: "━", StepState.TODO: "─"}


def get_state_style(state: str) -> str:
    return _INDICATORS.get(state, ("", DIM_STYLE))[1]


def format_state_symbol(state: str) -> Content:
    return Content.styled(
        _INDICATORS.get(state, ("·", DIM_STYLE))[0], f"bold {get_state_style(state)}"
    )


def format_state_label(state: str, label: str = "") -> Content:
    return Content.assemble(
        format_state_symbol(state), " ", (label or str(state), get_state_style(state))
    )


def get_gate_display_state(state: GateState) -> str:
    """Return the gate's outcome, or stale if it passed before its files changed."""
    return StepState.STALE if state.stale and state.outcome == GateOutcome.PASSED else state.outcome


def format_closed_ratio(counts: StateCounts) -> str:
    return f"{sum(counts.get(state, 0) for state in CLOSED_STEP_STATES):,}/{sum(counts.values()):,}"


def format_state_counts(counts: StateCounts, *, with_labels: bool) -> Content:
    return Content("  ").join(
        format_state_label(
            state, f"{counts[state]:,} {state}" if with_labels else f"{counts[state]:,}"
        )
        for state in StepState
        if counts.get(state)
    )


def format_progress_bar(counts: StateCounts, width: int) -> Content:
    """Return a bar of `width` cells that is solid only for proven steps.

    Every state with a nonzero count gets at least one cell.
    """
    total = sum(counts.values())
    cells = {
        state: max(1, round(width * counts[state] / total))
        for state in StepState
        if counts.get(state)
    }
    while cells and (excess := sum(cells.values()) - width):
        cells[max(cells, key=cells.__getitem__)] -= 1 if excess > 0 else -1
    return Content.assemble(
        *(
            (_BAR_CHARACTERS.get(state, "╍") * cell_count, _STATE_STYLES.get(state, FAINT_STYLE))
            for state, cell_count in cells.items()
        )
    )
