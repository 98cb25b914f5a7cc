"""The dashboard's layout and live updates. Actions on the build are in `BuildScreen`."""

import asyncio
from typing import ClassVar

from textual import events, on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.screen import Screen
from textual.widgets import Footer, Input

from scaffold.core.errors import ScaffoldError
from scaffold.documents.loader import BuildLocation
from scaffold.status.snapshot import BuildSnapshot
from tui.build_watcher import BuildUpdated, BuildWatcher
from tui.outline import OutlineEntry, get_marker_entry
from tui.output_stream import MAX_OUTPUT_LINES
from tui.selection import load_diff_lines, load_prompt_lines
from tui.styled_text import DIM_STYLE, format_key_hint, style_text
from tui.views.details import format_activity_event, format_entry_details
from tui.widgets.header import NoticeBar, ProgressHeader, ResumeBanner
from tui.widgets.line_view import Pane
from tui.widgets.outline_view import OutlineView
from tui.widgets.pane_group import PANE_NAMES, PaneGroup, format_tab_label
from tui.widgets.run_status import RunStatusPanel

_MIN_WIDE_LAYOUT_SIZE = (150, 34)
_MAX_EVENTS = 500
_AGE_REFRESH_SECONDS = 20
_CURSOR_DEBOUNCE_SECONDS = 0.1


class DashboardScreen(Screen[None]):
    AUTO_FOCUS = "#steps"
    BINDINGS: ClassVar[list[BindingType]] = [
        *(
            Binding(str(pane_number), f"pane('{name}')", show=False)
            for pane_number, name in enumerate(PANE_NAMES, 1)
        ),
        Binding("escape", "leave", show=False),
    ]

    def __init__(self, location: BuildLocation) -> None:
        super().__init__()
        self.location = location
        self.snapshot: BuildSnapshot | None = None
        self.load_error: ScaffoldError | None = None
        self.build_watcher = BuildWatcher(location, self.post_message)
        self.outline_view = OutlineView()
        self.detail_pane = Pane("detail")
        self.diff_pane = Pane("diff")
        self.prompt_pane = Pane("prompt")
        self.output_pane = Pane("output", max_lines=MAX_OUTPUT_LINES)
        self.activity_pane = Pane("activity", max_lines=_MAX_EVENTS, hanging_indent=8)
        self._search_input = Input(placeholder="path, words or state", id="search", compact=True)
        self._detail_entry: OutlineEntry | None = None
        self._loaded_entry: OutlineEntry | None = None
        self._has_events = False

    def compose(self) -> ComposeResult:
        yield ProgressHeader()
        yield ResumeBanner()
        yield RunStatusPanel()
        yield NoticeBar()
        with Horizontal(id="body"):
            with Vertical(id="sidebar"):
                yield self.outline_view
                yield self._search_input
            with Vertical(id="panes"):
                yield PaneGroup(
                    self.detail_pane,
                    self.diff_pane,
                    self.prompt_pane,
                    id="upper",
                    active_name="detail",
                )
                yield PaneGroup(
                    self.output_pane, self.activity_pane, id="lower", active_name="activity"
                )
        yield Footer()

    def on_mount(self) -> None:
        self.outline_view.border_title = format_tab_label("steps")
        self.outline_view.auto_links = False
        self._search_input.cursor_blink = False
        self.prompt_pane.border_subtitle = format_key_hint("c", "copy")
        self.diff_pane.border_subtitle = style_text("since the seal", DIM_STYLE)
        self.output_pane.set_lines([format_key_hint("r", "runs the selection's gates here")])
        self.activity_pane.set_lines(
            [style_text("Ticks, gate runs and edits appear here as they happen.", DIM_STYLE)]
        )
        self._update_layout_mode()
        self.on_build_updated(self.build_watcher.read_update())
        self.call_after_refresh(self.build_watcher.start)
        self.set_interval(_AGE_REFRESH_SECONDS, self._update_detail_pane)

    def on_unmount(self) -> None:
        self.build_watcher.stop()

    def on_resize(self, event: events.Resize) -> None:
        self._update_layout_mode()
        self._load_file_panes()

    def on_build_updated(self, update: BuildUpdated) -> None:
        self.snapshot, self.load_error = update.snapshot, update.load_error
        self.query_one(ResumeBanner).show_snapshot(self.snapshot)
        self.query_one(NoticeBar).show_notice(self.snapshot, self.load_error)
        self.set_class(self.load_error is not None, "-outdated")
        if self.snapshot:
            self.query_one(ProgressHeader).overview = self.snapshot.summary
            self.outline_view.show_snapshot(self.snapshot)
            self.on_outline_view_cursor_moved()
            self.on_run_state_changed()
        if update.events:
            add_lines = (
                self.activity_pane.append_lines
                if self._has_events
                else self.activity_pane.set_lines
            )
            add_lines([format_activity_event(event) for event in update.events[-_MAX_EVENTS:]])
            self._has_events = True

    def on_run_state_changed(self) -> None:
        if self.snapshot:
            self.query_one(RunStatusPanel).track_build(self.snapshot.build)

    def on_outline_view_cursor_moved(self) -> None:
        self._update_detail_pane()
        self._load_file_panes()

    def reveal_pane(self, pane: Pane) -> None:
        pane.query_ancestor(PaneGroup).activate_pane(str(pane.id))
        self._load_file_panes()

    def action_pane(self, name: str) -> None:
        """Reveal the pane `name`, or focus it if it is visible.

        Revealing leaves the focus unchanged, so the cursor keys still move through the outline.
        """
        self.minimize()
        pane = self.query_one(f"#{name}")
        if isinstance(pane, Pane) and not pane.display:
            self.reveal_pane(pane)
            return
        if pane is self.outline_view:
            self.remove_class("-no-sidebar")
        self.set_focus(pane)

    def action_zoom(self) -> None:
        if self.maximized:
            self.minimize()
        elif self.focused:
            self.maximize(self.focused, container=False)

    def action_sidebar(self) -> None:
        self.toggle_class("-no-sidebar")
        visible_panes = (pane for pane in self.query(Pane) if pane.display)
        (next(visible_panes) if self.has_class("-no-sidebar") else self.outline_view).focus()

    def action_go_to_marker(self) -> None:
        self.action_leave()
        if self.snapshot:
            self.outline_view.select_entry(get_marker_entry(self.snapshot))

    def action_search(self) -> None:
        self.action_pane("steps")
        self._search_input.display = True
        self.set_focus(self._search_input)

    def action_leave(self) -> None:
        self.action_pane("steps")
        self._search_input.display = False
        if self._search_input.value:
            with self._search_input.prevent(Input.Changed):
                self._search_input.clear()
            self.outline_view.apply_filter("")

    @on(Input.Changed, "#search")
    def _filter_outline(self, event: Input.Changed) -> None:
        self.outline_view.apply_filter(event.value)

    @on(Input.Submitted, "#search")
    def _focus_outline(self) -> None:
        self.outline_view.focus()

    def _update_layout_mode(self) -> None:
        is_wide = all(
            actual >= minimum
            for actual, minimum in zip(self.app.size, _MIN_WIDE_LAYOUT_SIZE, strict=True)
        )
        self.set_class(is_wide, "-spread")
        for pane_group in self.query(PaneGroup):
            pane_group.set_side_by_side(is_wide)

    def _update_detail_pane(self) -> None:
        entry = self.outline_view.selected_entry
        lines = format_entry_details(self.snapshot, entry) if self.snapshot and entry else []
        self.detail_pane.set_lines(lines, reset_scroll=entry != self._detail_entry)
        self._detail_entry = entry

    @work(group="selection", exclusive=True)
    async def _load_file_panes(self) -> None:
        """Fill the diff and prompt panes in a worker thread, after the cursor stops moving."""
        snapshot, entry = self.snapshot, self.outline_view.selected_entry
        await asyncio.sleep(_CURSOR_DEBOUNCE_SECONDS)
        for pane, load_lines in (
            (self.diff_pane, load_diff_lines),
            (self.prompt_pane, load_prompt_lines),
        ):
            if pane.display:
                lines = (
                    await asyncio.to_thread(load_lines, snapshot, entry)
                    if snapshot and entry
                    else []
                )
                pane.set_lines(lines, reset_scroll=entry != self._loaded_entry)
        self._loaded_entry = entry
