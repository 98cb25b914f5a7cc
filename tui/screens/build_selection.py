"""The build picker, and the welcome screen shown while no build is open."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.message import Message
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import Footer, Static

from scaffold.core.errors import ScaffoldError
from scaffold.documents.loader import BuildLocation, find_build_locations, load_valid_build
from scaffold.status.summary import summarize_status
from tui.screens.dialogs import ChoiceList, Dialog
from tui.shortcuts import ALL_SHORTCUTS
from tui.styled_text import (
    ACCENT_STYLE,
    BLANK_LINE,
    CODE_STYLE,
    DIM_STYLE,
    ERROR_STYLE,
    format_key_hint,
    style_inline_markdown,
    style_text,
)
from tui.views.indicators import format_closed_ratio, format_progress_bar

_POLL_INTERVAL_SECONDS = 0.4
_STARTER_COMMANDS = (
    ("scaffold plan PLAN.md", "from a plan, a spec or a design chat"),
    ("scaffold plan --last", "from your agent's latest plan or chat"),
    ("scaffold demo", "see a small build from start to end"),
)


class BuildPickerDialog(Dialog[BuildLocation]):
    HINTS = (("enter", "open"),)

    def __init__(self, locations: Iterable[BuildLocation]) -> None:
        super().__init__("Builds")
        self._locations = sorted(locations, key=lambda location: location.is_closed)
        self._choices = ChoiceList()
        self._choices.set_choices([_format_build_summary(location) for location in self._locations])

    def compose_body(self) -> Iterable[Widget]:
        yield self._choices

    def on_option_list_option_selected(self, event: ChoiceList.OptionSelected) -> None:
        self.dismiss(self._locations[event.option_index])


def _format_build_summary(location: BuildLocation) -> Content:
    closed_label = style_text("  closed" if location.is_closed else "", DIM_STYLE)
    name = style_text(location.name, "bold") + closed_label
    try:
        status_summary = summarize_status(load_valid_build(location))
    except (ScaffoldError, OSError) as error:
        return Content.assemble(name, "\n", style_inline_markdown(str(error), ERROR_STYLE))
    progress = (
        format_progress_bar(status_summary.counts, 12)
        + f" {format_closed_ratio(status_summary.counts)}  "
    )
    title = style_inline_markdown(f"  {status_summary.title}")
    return Content.assemble(
        name, title, "\n", progress, style_inline_markdown(status_summary.pointer, DIM_STYLE)
    )


class WelcomeScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(shortcut.key, shortcut.action, shortcut.description, show=shortcut.key in "M?q")
        for shortcut in ALL_SHORTCUTS
        if shortcut.action.startswith("app.")
    ]

    @dataclass
    class BuildPlanned(Message):
        location: BuildLocation

    def __init__(self, root: Path) -> None:
        super().__init__()
        self._root = root
        self._existing_locations = find_build_locations(root)

    def compose(self) -> ComposeResult:
        lines = [
            style_text("scaffold", f"bold {ACCENT_STYLE}"),
            style_text("Where a build is, and whether to believe it.", DIM_STYLE),
            BLANK_LINE,
            format_key_hint("p", "chooses a build.") + " To start another:"
            if self._existing_locations
            else style_text("There is no build here yet. In another terminal, run one of:"),
            BLANK_LINE,
            *(
                style_text(f"  {command:<23}", CODE_STYLE) + style_text(description, DIM_STYLE)
                for command, description in _STARTER_COMMANDS
            ),
            BLANK_LINE,
            style_text("The build opens here as soon as it is planned."),
        ]
        yield Static(Content("\n").join(lines), id="welcome")
        yield Footer()

    def on_mount(self) -> None:
        self.set_interval(_POLL_INTERVAL_SECONDS, self._poll_for_new_build)

    def _poll_for_new_build(self) -> None:
        with suppress(ScaffoldError, OSError):
            new_locations = [
                location
                for location in find_build_locations(self._root)
                if location not in self._existing_locations
            ]
            if new_locations and self.is_active:
                self._existing_locations += new_locations
                self.post_message(self.BuildPlanned(new_locations[0]))
