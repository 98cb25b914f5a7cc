"""The help dialog: keyboard shortcuts and status symbols."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widget import Widget

from tui.screens.dialogs import Dialog, ScrollableText
from tui.shortcuts import NAVIGATION_KEYS, SHORTCUT_GROUPS
from tui.styled_text import ACCENT_STYLE, BLANK_LINE, DIM_STYLE, style_text
from tui.views.indicators import STATE_DESCRIPTIONS, format_state_label

_COLUMN_WIDTH = 35


class HelpDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("?", "dismiss(None)", show=False)]
    HINTS = (("j k", "scroll"),)

    def __init__(self) -> None:
        super().__init__("Help")

    def compose_body(self) -> Iterable[Widget]:
        action_lines, check_lines, find_lines, view_lines = (
            _format_key_group(title, [(shortcut.key, shortcut.description) for shortcut in group])
            for title, group in SHORTCUT_GROUPS.items()
        )
        rows = zip_longest(
            [*action_lines, *check_lines],
            [*_format_key_group("Move", NAVIGATION_KEYS), *find_lines],
            fillvalue=BLANK_LINE,
        )
        columns = [left.truncate(_COLUMN_WIDTH, pad=True) + right for left, right in rows]
        yield ScrollableText([*columns, *_format_symbol_legend(), BLANK_LINE, *view_lines])


def _format_key_group(title: str, pairs: Sequence[tuple[str, str]]) -> Iterator[Content]:
    width = max(len(key) for key, _ in pairs)
    yield style_text(title, "bold")
    yield from (
        style_text(f"{key:<{width}}  ", f"bold {ACCENT_STYLE}") + description
        for key, description in pairs
    )
    yield BLANK_LINE


def _format_symbol_legend() -> Iterator[Content]:
    yield style_text("Steps", "bold")
    for state, description in STATE_DESCRIPTIONS.items():
        yield format_state_label(state, f"{state:<9}") + style_text(description, DIM_STYLE)
