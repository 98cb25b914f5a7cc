"""Formats each outline entry as one line."""

from textual.content import Content

from scaffold.documents.models import FINAL_PHASE
from scaffold.status.snapshot import BuildSnapshot
from tui.outline import OutlineEntry, get_marker_entry, get_phase_titles
from tui.styled_text import ACCENT_STYLE, DIM_STYLE, justify_line, style_inline_markdown, style_text
from tui.views.indicators import (
    format_closed_ratio,
    format_progress_bar,
    format_state_symbol,
    get_gate_display_state,
    get_state_style,
)

_MIN_WIDTH_FOR_LABELS = 50  # From this width, a state's name is shown beside its symbol.


class OutlineFormatter:
    def __init__(self, snapshot: BuildSnapshot) -> None:
        self._snapshot = snapshot
        self._titles = get_phase_titles(snapshot)
        self._counts = {phase.id: phase.counts for phase in snapshot.summary.phases}
        self._marker_entry = get_marker_entry(snapshot)

    def format_entry(self, entry: OutlineEntry, width: int, *, folded: bool) -> Content:
        has_marker = entry == self._marker_entry or (
            folded and entry.id == self._marker_entry.phase
        )
        gutter = Content.styled("▶" if has_marker else " ", f"bold {ACCENT_STYLE}")
        if entry.kind == "phase":
            left, right = self._format_phase(entry, width, folded)
        else:
            left, right = (
                self._format_step(entry, width)
                if entry.kind == "step"
                else self._format_gate(entry)
            )
            right = right if width >= _MIN_WIDTH_FOR_LABELS else Content("")
        return justify_line(gutter + left, right, width - 1)

    def _format_phase(
        self, entry: OutlineEntry, width: int, folded: bool
    ) -> tuple[Content, Content]:
        number = "" if entry.id == FINAL_PHASE else f"{entry.id} "
        title = style_inline_markdown(number + self._titles.get(entry.id, ""), "bold")
        left = Content.assemble(("▸ " if folded else "▾ ", DIM_STYLE), title)
        if not (counts := self._counts.get(entry.id)):
            return left, Content("")
        bar = format_progress_bar(counts, 12 if width >= _MIN_WIDTH_FOR_LABELS else 5)
        return left, Content.assemble(bar, " ", (format_closed_ratio(counts), DIM_STYLE))

    def _format_step(self, entry: OutlineEntry, width: int) -> tuple[Content, Content]:
        step = self._snapshot.build.steps_by_id[entry.id]
        state = self._snapshot.summary.steps[entry.id]
        prefix = Content.assemble(
            "  ", format_state_symbol(state), " ", style_text(f"{step.id} ", DIM_STYLE)
        )
        state_label = Content.styled(str(state), get_state_style(state))
        available_width = (
            width
            - prefix.cell_length
            - 2
            - (len(state_label) + 1 if width >= _MIN_WIDTH_FOR_LABELS else 0)
        )
        subject = (
            _format_path(step.path, available_width)
            if step.path
            else style_inline_markdown(step.task)
        )
        if entry == self._marker_entry or step.status == "[-]":
            subject = subject.stylize(
                f"bold {ACCENT_STYLE}" if entry == self._marker_entry else "strike"
            )
        optional_label = style_text(" optional" if step.optional else "", DIM_STYLE)
        return prefix + subject + optional_label, state_label

    def _format_gate(self, entry: OutlineEntry) -> tuple[Content, Content]:
        state = get_gate_display_state(self._snapshot.summary.gates[entry.id])
        label = style_text(f" gate {entry.id} ", get_state_style(state))
        title = style_inline_markdown(self._snapshot.build.gates_by_id[entry.id].title, DIM_STYLE)
        state_label = Content.styled(state.removeprefix("awaiting "), get_state_style(state))
        return Content.assemble("  ", format_state_symbol(state), label, title), state_label


def _format_path(path: str, available_width: int) -> Content:
    """Truncate `path` from the left to `available_width`, because its end identifies the file."""
    if len(path) > available_width > 1:
        path = f"…{path[1 - available_width :]}"
    directory, slash, name = path.rpartition("/")
    return style_text(directory + slash, DIM_STYLE) + style_text(name)
