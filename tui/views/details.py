"""Formats the contents of the detail, diff and activity panes."""

from collections.abc import Iterator, Sequence

from textual.content import Content

from gates.models import GateOutcome
from scaffold.core.kinds import GateKind
from scaffold.core.text import pluralize, truncate_text
from scaffold.documents.gate_format import format_gate_expectations, format_gate_settings
from scaffold.documents.models import FINAL_PHASE, Gate, Step
from scaffold.progress.diffs import FileDiff
from scaffold.progress.gate_logs import read_gate_log_tail
from scaffold.status.checkout_state import FALSE_TICK
from scaffold.status.events import BuildEvent
from scaffold.status.snapshot import BuildSnapshot
from scaffold.status.summary import StepState
from tui.outline import OutlineEntry, get_entry_gates, get_phase_titles
from tui.styled_text import (
    BLANK_LINE,
    CODE_STYLE,
    DIM_STYLE,
    ERROR_STYLE,
    INFO_STYLE,
    SUCCESS_STYLE,
    WARNING_STYLE,
    format_key_hint,
    mask_resume_marker,
    style_inline_markdown,
    style_markdown_lines,
    style_text,
)
from tui.time_format import format_age, format_time_of_day
from tui.views.indicators import (
    FAILURE_OUTCOMES,
    STATE_DESCRIPTIONS,
    format_state_counts,
    format_state_label,
    format_state_symbol,
    get_gate_display_state,
    get_state_style,
)

_MAX_GATES = 12
_MAX_SPEC_LINES = 200
_MAX_DIFF_LINES = 1_000
_MAX_LINE_LENGTH = 400
_SUMMARY_LOG_LINES = 5
_DETAIL_LOG_LINES = 100


def format_entry_details(snapshot: BuildSnapshot, entry: OutlineEntry) -> list[Content]:
    if entry.kind == "gate":
        return list(_format_gate_details(snapshot, snapshot.build.gates_by_id[entry.id]))
    step = snapshot.build.steps_by_id[entry.id] if entry.kind == "step" else None
    gates = get_entry_gates(snapshot.build, entry)
    return [
        *(_format_step_details(snapshot, step) if step else _format_phase_details(snapshot, entry)),
        BLANK_LINE,
        *(
            line
            for gate in gates[:_MAX_GATES]
            for line in _format_gate_summary(snapshot, gate, _SUMMARY_LOG_LINES)
        ),
        *_format_omitted_count(len(gates) - _MAX_GATES, "gate"),
        *([] if gates else [style_text(f"No gate covers {entry.kind} {entry.id}.", WARNING_STYLE)]),
        *_format_phase_spec(snapshot, entry.phase),
    ]


def format_file_diffs(file_diffs: Sequence[FileDiff], omitted_count: int) -> list[Content]:
    lines: list[Content] = []
    for diff in file_diffs:
        counts = (
            (f"  +{diff.count_lines('+')}", SUCCESS_STYLE),
            (f" -{diff.count_lines('-')}", ERROR_STYLE),
        )
        visible_lines = diff.lines[: max(0, _MAX_DIFF_LINES - len(lines))]
        lines += [
            Content.assemble(style_text(diff.path, "bold"), *(counts if diff.lines else ())),
            *(
                map(style_diff_line, visible_lines)
                if diff.lines
                else [style_text(diff.note, DIM_STYLE)]
            ),
            *_format_omitted_count(len(diff.lines) - len(visible_lines), "line"),
            BLANK_LINE,
        ]
    return [*lines[:-1], *_format_omitted_count(omitted_count, "file")] or [
        style_text("The selection has no file.", DIM_STYLE)
    ]


def style_diff_line(line: str, success_prefix: str = "+", error_prefix: str = "-") -> Content:
    styles_by_prefix = {
        success_prefix: f"{SUCCESS_STYLE} on $success 12%",
        error_prefix: f"{ERROR_STYLE} on $error 12%",
        "@": INFO_STYLE,
    }
    display_text = line if line.startswith("@") else f"{line[:1]} {line[1:]}"
    return style_text(
        truncate_text(display_text, _MAX_LINE_LENGTH), styles_by_prefix.get(line[:1], "")
    )


def format_activity_event(event: BuildEvent) -> Content:
    is_routine = event.kind == "edited"
    return Content.assemble(
        (f"{format_time_of_day(event.timestamp)} ", DIM_STYLE),
        format_state_symbol(event.kind),
        " ",
        style_inline_markdown(event.text, DIM_STYLE if is_routine else ""),
    )


def _format_step_details(snapshot: BuildSnapshot, step: Step) -> Iterator[Content]:
    state, planned_step = snapshot.summary.steps[step.id], snapshot.build.find_planned_step(step)
    yield style_text(f"{step.id} ", "bold") + style_inline_markdown(step.summary, "bold")
    if planned_step and planned_step.path and planned_step.text:
        yield style_inline_markdown(planned_step.text)
    is_unticked = state is StepState.TODO and step in snapshot.summary.unticked_steps
    description = "its file has changed" if is_unticked else STATE_DESCRIPTIONS[state]
    if state is StepState.DROPPED and snapshot.seal and step.id in snapshot.seal.dropped:
        description = "left out, with approval"
    if state is StepState.DROPPED and step.optional:
        description = "left out; it is optional"
    yield format_state_label(state) + style_text(f": {description}", DIM_STYLE)
    if step.planned_path:
        yield style_text(f"Planned as {step.planned_path}", DIM_STYLE)
    if step.text:
        yield style_inline_markdown(step.text, get_state_style(state))
    for finding in snapshot.summary.findings:
        if finding.rule == FALSE_TICK and finding.line == step.line:
            yield style_inline_markdown(finding.message, ERROR_STYLE)


def _format_phase_details(snapshot: BuildSnapshot, entry: OutlineEntry) -> Iterator[Content]:
    title = get_phase_titles(snapshot).get(entry.id, "")
    yield style_inline_markdown(
        title if entry.id == FINAL_PHASE else f"Phase {entry.id}: {title}", "bold"
    )
    counts = (phase.counts for phase in snapshot.summary.phases if phase.id == entry.id)
    yield format_state_counts(next(counts, snapshot.summary.counts), with_labels=True)
    if entry.id == FINAL_PHASE:
        yield format_key_hint("v", "reruns every gate and checks the work")


def _format_gate_summary(
    snapshot: BuildSnapshot, gate: Gate, max_log_lines: int
) -> Iterator[Content]:
    state = snapshot.summary.gates[gate.id]
    display_state = get_gate_display_state(state)
    annotations = (
        [format_age(state.timestamp)]
        if state.timestamp and state.outcome != GateOutcome.AWAITING
        else []
    )
    annotations += ["stale"] if state.stale else []
    yield Content.assemble(
        format_state_symbol(display_state),
        style_text(f" Gate {gate.id} ", "bold"),
        (str(state.outcome), get_state_style(display_state)),
        (f" {', '.join(annotations)}", DIM_STYLE),
    )
    yield style_inline_markdown(f"  {gate.title}")
    if gate.kind != GateKind.MANUAL:
        yield style_text("  $ " + gate.spec.command.strip().replace("\n", "\n    "), CODE_STYLE)
    if state.outcome in FAILURE_OUTCOMES:
        for line in read_gate_log_tail(snapshot.build, gate, max_log_lines):
            yield style_text("  │ ", ERROR_STYLE) + style_text(
                truncate_text(mask_resume_marker(line), _MAX_LINE_LENGTH)
            )


def _format_gate_details(snapshot: BuildSnapshot, gate: Gate) -> Iterator[Content]:
    yield from _format_gate_summary(snapshot, gate, _DETAIL_LOG_LINES)
    yield from (
        style_text(f"Line {line}: {reason}", ERROR_STYLE) for line, reason in gate.parse_errors
    )
    yield BLANK_LINE
    if gate.description:
        yield from (*style_markdown_lines(gate.description), BLANK_LINE)
    if gate.kind == GateKind.MANUAL:
        yield format_key_hint("s", "signs it off, once you have checked")
        return
    field_lines = (*format_gate_expectations(gate.spec), *format_gate_settings(gate))
    yield from (style_inline_markdown(f"• {field_line}") for field_line in field_lines)
    if gate.spec.output:
        yield Content("• Output:")
        yield from (style_text(f"  {line}", CODE_STYLE) for line in gate.spec.output.split("\n"))


def _format_phase_spec(snapshot: BuildSnapshot, phase: str) -> Iterator[Content]:
    section = snapshot.build.spec.find_section(phase)
    if section and section.passages:
        yield from (BLANK_LINE, style_text(f"{snapshot.build.spec.path}:{section.line}", DIM_STYLE))
        paragraphs = (
            passage if passage.startswith("#") else f"{passage}\n" for passage in section.passages
        )
        lines = "\n".join(paragraphs).rstrip().split("\n")
        yield from style_markdown_lines("\n".join(lines[:_MAX_SPEC_LINES]))
        yield from _format_omitted_count(len(lines) - _MAX_SPEC_LINES, "line")


def _format_omitted_count(omitted_count: int, noun: str) -> list[Content]:
    return (
        [style_text(f"… and {pluralize(omitted_count, f'more {noun}')}", DIM_STYLE)]
        if omitted_count > 0
        else []
    )
