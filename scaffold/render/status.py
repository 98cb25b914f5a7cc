"""Text output of `status`."""

from collections.abc import Mapping

from scaffold.core.text import pluralize, truncate_text
from scaffold.render.findings import format_findings
from scaffold.render.notices import (
    format_blocked_steps,
    format_failing_gates,
    format_prerequisites,
    format_ready_phases,
    format_unrecorded_steps,
)
from scaffold.render.style import (
    bold,
    cyan,
    dim,
    format_next_command,
    green,
    join_paragraphs,
    red,
    yellow,
)
from scaffold.status.summary import StatusSummary, StepState

STEP_STATE_SYMBOLS = {
    StepState.PROVEN: "✓",
    StepState.STALE: "↻",
    StepState.CLAIMED: "?",
    StepState.WRITTEN: "~",
    StepState.BLOCKED: "!",
    StepState.DROPPED: "-",
    StepState.TODO: "·",
}
CLOSED_STEP_STATES = (StepState.PROVEN, StepState.STALE, StepState.CLAIMED, StepState.DROPPED)
_STATE_STYLES = {
    StepState.PROVEN: green,
    StepState.STALE: yellow,
    StepState.CLAIMED: yellow,
    StepState.WRITTEN: cyan,
    StepState.BLOCKED: red,
}
_STATE_LEGEND = {
    StepState.STALE: "stale: proven here, but a gate or a file that it covers has changed since",
    StepState.CLAIMED: "claimed: ticked, with no passing gate run in this checkout",
}
_MAX_PHASES = 12


def format_status(summary: StatusSummary) -> str:
    closed_count = sum(summary.counts.get(state, 0) for state in CLOSED_STEP_STATES)
    heading = (
        f"{bold(summary.title)}  {closed_count:,} of {pluralize(len(summary.steps), 'step')} closed"
    )
    legend = [
        dim(description) for state, description in _STATE_LEGEND.items() if state in summary.counts
    ]
    return join_paragraphs(
        f"{heading}\n{bold('Resume at')} {summary.pointer}",
        "\n".join((*_format_phase_lines(summary), *legend)),
        _format_readiness(summary),
        format_failing_gates(summary.failing_gates),
        format_blocked_steps(summary.blocked_steps),
        format_unrecorded_steps(summary.unticked_steps),
        format_findings(summary.findings),
        format_next_command("scaffold next" if summary.current_step else "scaffold verify"),
    )


def _format_readiness(summary: StatusSummary) -> str:
    ready, waiting, selected, is_parallel = summary.readiness
    if not is_parallel or not summary.current_step:
        return ""
    lines = [
        format_ready_phases(ready),
        *(
            dim(f"Phase {phase} {format_prerequisites(waiting[phase])}.")
            for phase in list(waiting)[:_MAX_PHASES]
        ),
        f"This checkout has selected phase {selected}." if selected else "",
    ]
    return "\n".join(filter(None, lines))


def _format_phase_lines(summary: StatusSummary) -> list[str]:
    """Format up to `_MAX_PHASES` phases around the current one."""
    phase_ids = [phase.id for phase in summary.phases]
    current_index = (
        phase_ids.index(summary.current_step.phase) if summary.current_step else len(phase_ids)
    )
    start_index = max(0, min(current_index - 3, len(phase_ids) - _MAX_PHASES))
    visible_phases = summary.phases[start_index : start_index + _MAX_PHASES]
    labels = [truncate_text(f"{phase.id} {phase.title}", 44) for phase in visible_phases]
    width = max(map(len, labels))
    lines = [
        f"{'▸' if start_index + offset == current_index else ' '} {label:<{width}}  "
        f"{_format_state_counts(phase.counts)}"
        for offset, (phase, label) in enumerate(zip(visible_phases, labels, strict=True))
    ]
    if len(visible_phases) < len(phase_ids):
        lines.append(
            f"  {f'All {len(phase_ids):,} phases':<{width}}  {_format_state_counts(summary.counts)}"
        )
    return lines


def _format_state_counts(counts: Mapping[StepState, int]) -> str:
    return "  ".join(
        _STATE_STYLES.get(state, dim)(f"{symbol} {counts[state]:,} {state}")
        for state, symbol in STEP_STATE_SYMBOLS.items()
        if state in counts
    )
