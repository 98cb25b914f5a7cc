"""A group of panes, shown side by side in the wide layout and as tabs otherwise."""

from textual import events
from textual.containers import Container
from textual.content import Content
from textual.style import Style

from tui.styled_text import DIM_STYLE
from tui.widgets.line_view import Pane

PANE_NAMES = ("steps", "detail", "diff", "prompt", "output", "activity")


def format_tab_label(name: str, *, is_active: bool = True) -> Content:
    label = Content.assemble((f"{PANE_NAMES.index(name) + 1} ", DIM_STYLE), name.capitalize())
    clickable = Style.from_meta({"@click": f"screen.pane('{name}')"})
    return label.stylize("bold" if is_active else DIM_STYLE).stylize(clickable)


class PaneGroup(Container):
    def __init__(self, *panes: Pane, id: str, active_name: str) -> None:
        super().__init__(*panes, id=id)
        self._panes = {str(pane.id): pane for pane in panes}
        self._active_name = active_name
        self._is_side_by_side = False
        self._update_panes()

    def activate_pane(self, name: str) -> None:
        had_focus = self.has_focus_within
        self._active_name = name
        self._update_panes()
        if had_focus and not self._is_side_by_side:
            self._panes[name].focus()

    def set_side_by_side(self, is_side_by_side: bool) -> None:
        self._is_side_by_side = is_side_by_side
        self._update_panes()

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        self._active_name = str(event.widget.id)

    def _update_panes(self) -> None:
        for name, pane in self._panes.items():
            pane.display = self._is_side_by_side or name == self._active_name
            pane.auto_links = False
            names = [name] if self._is_side_by_side else self._panes
            pane.border_title = Content("  ").join(
                format_tab_label(tab_name, is_active=tab_name == name) for tab_name in names
            )
