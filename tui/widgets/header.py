"""The dashboard's header: progress, the resume point and notices."""

from textual.content import Content
from textual.reactive import reactive
from textual.widget import Widget
from textual.widgets import Static

from scaffold.core.errors import ScaffoldError
from scaffold.core.text import format_list, truncate_text
from scaffold.documents.models import RESUME_MARKER
from scaffold.progress.resume_point import MARKER_COUNT, MARKER_POSITION
from scaffold.status.snapshot import BuildSnapshot
from scaffold.status.summary import StatusSummary
from tui.styled_text import (
    ACCENT_STYLE,
    DIM_STYLE,
    ERROR_STYLE,
    WARNING_STYLE,
    format_key_hint,
    justify_line,
    style_inline_markdown,
    style_text,
)
from tui.views.indicators import format_closed_ratio, format_progress_bar, format_state_counts

_MIN_WIDTH_FOR_LABELS = 130


class ProgressHeader(Widget):
    overview: reactive[StatusSummary | None] = reactive(None)

    def render(self) -> Content:
        name = Content.styled("scaffold  ", f"bold {ACCENT_STYLE}")
        if not (overview := self.overview):
            return name
        width, counts = self.size.width, overview.counts
        progress = Content.assemble(
            format_state_counts(
                counts, with_labels=width >= _MIN_WIDTH_FOR_LABELS or len(counts) <= 2
            ),
            "  ",
            format_progress_bar(counts, width // 6 if width >= _MIN_WIDTH_FOR_LABELS else 10),
            (f" {format_closed_ratio(counts)}", "bold"),
        )
        unsealed = style_text("" if overview.is_sealed else "  no seal", WARNING_STYLE)
        return justify_line(
            name + style_inline_markdown(overview.title, "bold") + unsealed, progress, width
        )


class ResumeBanner(Static):
    def show_snapshot(self, snapshot: BuildSnapshot | None) -> None:
        self.display = snapshot is not None
        if snapshot is None:
            return
        markers = snapshot.build.progress.markers
        self.set_class(len(markers) != 1, "-amiss")
        if len(markers) == 1:
            prefix = Content.styled(f" {RESUME_MARKER} ", "bold $background on $accent")
            self.border_subtitle = ""
        else:
            line_numbers = format_list([str(marker.line) for marker in markers], 3)
            message = f"{len(markers)} resume markers, on lines {line_numbers}."
            prefix = style_text(message if markers else "No resume marker.", f"bold {ERROR_STYLE}")
            self.border_subtitle = format_key_hint("f", "puts one marker at this step")
        self.update(
            Content.assemble(prefix, "  ", style_inline_markdown(snapshot.summary.pointer, "bold"))
        )


class NoticeBar(Static):
    """Shows the highest-priority error or warning, and the key that handles it."""

    def show_notice(self, snapshot: BuildSnapshot | None, load_error: ScaffoldError | None) -> None:
        message = (
            _format_load_error(load_error, snapshot)
            if load_error
            else _format_top_finding(snapshot)
            if snapshot
            else None
        )
        self.display = message is not None
        self.set_class(load_error is not None, "-damage")
        self.update(message or "")


def _format_load_error(load_error: ScaffoldError, snapshot: BuildSnapshot | None) -> Content:
    prefix = "✗ Showing the last good state. " if snapshot else "✗ "
    key_hint = Content("  ") + format_key_hint("e", "opens it") if load_error.path else ""
    return Content.assemble(
        (prefix, f"bold {ERROR_STYLE}"), style_inline_markdown(str(load_error)), key_hint
    )


def _format_top_finding(snapshot: BuildSnapshot) -> Content | None:
    findings = [finding for finding in snapshot.summary.findings if finding.rule != MARKER_COUNT]
    if snapshot.pending_approvals:
        messages, key_hint = snapshot.pending_approvals, format_key_hint("A", "review")
    elif findings:
        messages = [finding.message for finding in findings]
        key_hint = (
            format_key_hint("f", "fix")
            if findings[0].rule == MARKER_POSITION
            else format_key_hint("a", "audit")
        )
    else:
        return None
    suffix = f" (and {len(messages) - 1:,} more)" if len(messages) > 1 else ""
    message = style_inline_markdown(truncate_text(messages[0], 125))
    return Content.assemble(("▲ ", WARNING_STYLE), message, (suffix, DIM_STYLE), "  ", key_hint)
