"""The outline of phases, steps and gates, with a cursor."""

from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.message import Message
from textual.strip import Strip

from scaffold.status.snapshot import BuildSnapshot
from tui.outline import OutlineEntry, build_outline, get_marker_entry
from tui.styled_text import BLANK_LINE, DIM_STYLE, style_text
from tui.views.outline_lines import OutlineFormatter
from tui.widgets.line_view import LineView


class OutlineView(LineView):
    COMPONENT_CLASSES: ClassVar[set[str]] = {"steps--cursor"}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("h,left", "fold(True)", show=False),
        Binding("l,right", "fold(False)", show=False),
        Binding("enter,space", "fold(None)", show=False),
    ]

    class CursorMoved(Message):
        def can_replace(self, message: Message) -> bool:
            return isinstance(message, OutlineView.CursorMoved)

    def __init__(self) -> None:
        super().__init__(id="steps")
        self.entries: list[OutlineEntry] = []
        self._cursor = 0
        self._snapshot: BuildSnapshot | None = None
        self._formatter: OutlineFormatter | None = None
        self._folded_phases: set[str] = set()
        self._query = ""
        self._is_laid_out = False

    @property
    def selected_entry(self) -> OutlineEntry | None:
        return self.entries[self._cursor] if self.entries else None

    def show_snapshot(self, snapshot: BuildSnapshot) -> None:
        """Display `snapshot`.

        A selection that is on the marker follows it. Any other keeps its position on the screen.
        """
        old_marker = get_marker_entry(self._snapshot) if self._snapshot else None
        follows_marker = self.selected_entry == old_marker and not self._query
        self._snapshot, self._formatter = snapshot, OutlineFormatter(snapshot)
        previous_index = self._cursor
        self._rebuild_entries()
        if follows_marker and get_marker_entry(snapshot) != old_marker:
            self.select_entry(get_marker_entry(snapshot))
        elif self._cursor != previous_index and self.scroll_offset.y:
            self.scroll_to(y=self.scroll_offset.y + self._cursor - previous_index, animate=False)

    def apply_filter(self, query: str) -> None:
        self._query = query
        self._rebuild_entries()
        matches = (index for index, entry in enumerate(self.entries) if entry.kind != "phase")
        self._move_cursor(next(matches, 0) if query else self._cursor)
        self._center_cursor()

    def select_entry(self, entry: OutlineEntry) -> None:
        self._folded_phases.discard(entry.phase)
        self._query = ""
        self._rebuild_entries()
        self._move_cursor(self.entries.index(entry))
        self._center_cursor()

    def action_move(self, lines: int) -> None:
        self._move_cursor(self._cursor + lines)

    def action_fold(self, fold: bool | None) -> None:
        """Fold or unfold the selected phase. If `fold` is None, toggle it."""
        if not (entry := self.selected_entry) or self._query:
            return
        heading_index = self.entries.index(OutlineEntry("phase", entry.phase, entry.phase))
        if fold or (fold is None and entry.kind == "phase" and entry.id not in self._folded_phases):
            self._folded_phases.add(entry.phase)
            self._cursor = heading_index
        else:
            self._folded_phases.discard(entry.phase)
        self._rebuild_entries()
        self._move_cursor(self._cursor)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and (index := offset.y + self.scroll_offset.y) < len(self.entries):
            was_selected = index == self._cursor
            self._move_cursor(index)
            if was_selected:
                self.action_fold(None)

    def on_resize(self) -> None:
        if not self._is_laid_out:
            self._is_laid_out = True
            self._center_cursor()

    def render_line(self, y: int) -> Strip:
        index = y + self.scroll_offset.y
        if self._formatter is None or index >= len(self.entries):
            has_no_matches = index == 0 and self._query
            placeholder = (
                style_text(" Nothing matches.", DIM_STYLE) if has_no_matches else BLANK_LINE
            )
            return self.build_strip(placeholder, self.visual_style)
        entry = self.entries[index]
        folded = entry.kind == "phase" and entry.id in self._folded_phases and not self._query
        line = self._formatter.format_entry(entry, self.line_width, folded=folded)
        if index == self._cursor:
            return self.build_strip(line, self.get_visual_style("steps--cursor"))
        return self.build_strip(line, self.visual_style)

    def _rebuild_entries(self) -> None:
        selected = self.selected_entry
        if self._snapshot:
            self.entries = build_outline(self._snapshot, self._folded_phases, self._query)
        if selected in self.entries:
            self._cursor = self.entries.index(selected)
        self._cursor = max(0, min(self._cursor, len(self.entries) - 1))
        self.virtual_size = Size(0, len(self.entries))
        self.refresh()

    def _move_cursor(self, index: int) -> None:
        self.refresh_line(self._cursor)
        self._cursor = max(0, min(index, len(self.entries) - 1))
        self.refresh_line(self._cursor)
        top = max(self.scroll_offset.y, self._cursor - self.size.height + 2)
        self.scroll_to(y=min(top, self._cursor - 1), animate=False, force=True)
        self.post_message(self.CursorMoved())

    def _center_cursor(self) -> None:
        self.scroll_to(y=self._cursor - self.size.height // 2, animate=False, force=True)
