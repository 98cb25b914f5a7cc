"""Scrolling views that render only the visible lines."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from rich.cells import cell_len, chop_cells
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.style import Style
from textual.visual import Visual

from tui.styled_text import BLANK_LINE, DisplayLine

_MAX_HANGING_INDENT = 12


class LineView(ScrollView, can_focus=True):
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j,down", "move(1)", show=False),
        Binding("k,up", "move(-1)", show=False),
        Binding("ctrl+d", "page(0.5)", show=False),
        Binding("ctrl+u", "page(-0.5)", show=False),
        Binding("pagedown,ctrl+f", "page(1)", show=False),
        Binding("pageup,ctrl+b", "page(-1)", show=False),
        Binding("g,home", "move(-1000000)", show=False),
        Binding("G,end", "move(1000000)", show=False),
    ]

    @property
    def line_width(self) -> int:
        return self.scrollable_content_region.width

    def action_move(self, lines: int) -> None:
        self.scroll_to(y=self.scroll_offset.y + lines, animate=False)

    def action_page(self, pages: float) -> None:
        self.action_move(int(pages * self.size.height))

    def build_strip(self, line: Content, style: Style) -> Strip:
        width = self.line_width
        strips = Visual.to_strips(self, line, width, 1, style, pad=True) if line else []
        return strips[0] if strips else Strip.blank(width, style.rich_style)


class Pane(LineView):
    """A view of wrapped text.

    With `max_lines` it is a log, which keeps that many lines and scrolls to the newest.
    """

    def __init__(self, id: str, *, max_lines: int = 0, hanging_indent: int = 0) -> None:
        super().__init__(id=id)
        self._max_lines = max_lines
        self._hanging_indent = hanging_indent
        self._lines: list[DisplayLine] = []
        self._wrapped_lines: list[DisplayLine] = []
        self._partial_lines: list[DisplayLine] = []
        self._wrap_width = 0
        self._rendered_lines: dict[int, Content] = {}
        self._follows_tail = bool(max_lines)

    @property
    def text(self) -> str:
        return "\n".join(map(str, (*self._lines, *self._partial_lines)))

    def set_lines(self, lines: Sequence[DisplayLine], *, reset_scroll: bool = True) -> None:
        self._lines, self._partial_lines = list(lines), []
        self._wrapped_lines = self._wrap_lines(self._lines)
        if reset_scroll:
            self.scroll_to(y=0, animate=False)
            self._follows_tail = bool(self._max_lines)
        self._refresh_changed_lines()

    def append_lines(self, lines: Sequence[DisplayLine], partial_line: str = "") -> None:
        self._lines = [*self._lines, *lines][-self._max_lines :]
        self._partial_lines = self._wrap_lines([partial_line] if partial_line else [])
        self._wrapped_lines += self._wrap_lines(lines)
        if (excess := len(self._wrapped_lines) - 2 * self._max_lines) > 0:
            del self._wrapped_lines[:excess]
            if not self._follows_tail:
                self.action_move(-excess)
        self._refresh_changed_lines()

    def on_resize(self) -> None:
        if self.line_width != self._wrap_width:
            self._wrap_width = self.line_width
            self._wrapped_lines = self._wrap_lines(self._lines)
        self._refresh_changed_lines()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._follows_tail = bool(self._max_lines) and new_value >= self.max_scroll_y

    def render_line(self, y: int) -> Strip:
        self._rendered_lines[y] = self._get_visible_line(y)
        return self.build_strip(self._rendered_lines[y], self.visual_style)

    def _get_visible_line(self, y: int) -> Content:
        index, source = y + self.scroll_offset.y, self._wrapped_lines
        if index >= len(source):
            index, source = index - len(source), self._partial_lines
        line = source[index] if index < len(source) else BLANK_LINE
        return Content(line) if isinstance(line, str) else line

    def _refresh_changed_lines(self) -> None:
        """Refresh only the lines that changed, because rendering dominates key latency."""
        follows_tail, height = self._follows_tail, self.size.height
        self.virtual_size = Size(
            0, max(len(self._wrapped_lines) + len(self._partial_lines), height)
        )
        if follows_tail:
            self.scroll_to(y=self.max_scroll_y, animate=False, force=True)
        for y in range(height):
            if y not in self._rendered_lines or not self._rendered_lines[y].is_same(
                self._get_visible_line(y)
            ):
                self.refresh_line(y + self.scroll_offset.y)

    def _wrap_lines(self, lines: Iterable[DisplayLine]) -> list[DisplayLine]:
        width = self._wrap_width
        if width <= _MAX_HANGING_INDENT:  # Hidden, or not laid out yet.
            return list(lines)
        return [part for line in lines for part in _wrap_line(line, width, self._hanging_indent)]


def _wrap_line(line: DisplayLine, width: int, hanging_indent: int) -> Sequence[DisplayLine]:
    if isinstance(line, str):
        return [line] if cell_len(line) <= width else chop_cells(line, width)
    if "\n" in line.plain:
        return [
            part
            for segment in line.split("\n")
            for part in _wrap_line(segment, width, hanging_indent)
        ]
    if line.cell_length <= width:
        return [line]
    hanging_indent = hanging_indent or min(
        len(line) - len(line.plain.lstrip(" •$+-")), _MAX_HANGING_INDENT
    )
    first, *rest = line[hanging_indent:].wrap(width - hanging_indent)
    return [line[:hanging_indent] + first, *(part.pad_left(hanging_indent) for part in rest)]
