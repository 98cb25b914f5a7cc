"""The Textual application: screen navigation, themes and the command palette."""

from asyncio import to_thread
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from textual import work
from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import Screen

from scaffold.core.errors import ScaffoldError
from scaffold.documents.loader import BuildLocation, find_build_locations, select_build_location
from tui.notifications import report_errors
from tui.screens.build import BuildScreen
from tui.screens.build_selection import BuildPickerDialog, WelcomeScreen
from tui.screens.help import HelpDialog
from tui.shortcuts import ALL_SHORTCUTS
from tui.themes import DARK_THEME, LIGHT_THEME


class ScaffoldApp(App[None]):
    """The TUI. `at_terminal` means that input comes from a terminal.

    Sign-off and approval are refused without it.
    """

    TITLE = "scaffold"
    CSS_PATH = "app.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(":", "command_palette", show=False),
        Binding("ctrl+p", "command_palette", "Commands", show=False),
        Binding("ctrl+c", "quit", show=False),
    ]

    def __init__(
        self,
        root: Path,
        build_name: str | None = None,
        *,
        light: bool = False,
        at_terminal: bool = False,
    ) -> None:
        super().__init__()
        self._root = root
        self._at_terminal = at_terminal
        self._locations = find_build_locations(root)
        self._initial_location = _find_default_build(root, build_name)
        self.animation_level = "none"
        self.register_theme(DARK_THEME)
        self.register_theme(LIGHT_THEME)
        self.theme = (LIGHT_THEME if light else DARK_THEME).name

    def on_mount(self) -> None:
        self.push_screen(
            self._create_build_screen(self._initial_location)
            if self._initial_location
            else WelcomeScreen(self._root)
        )
        if self._locations and not self._initial_location:
            self.action_pick()

    def on_welcome_screen_build_planned(self, event: WelcomeScreen.BuildPlanned) -> None:
        self.switch_screen(self._create_build_screen(event.location))

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for shortcut in () if screen.is_modal else ALL_SHORTCUTS:
            if shortcut.action.startswith("app.") or isinstance(screen, BuildScreen):
                callback = partial(self.run_action, shortcut.action, screen)
                yield SystemCommand(shortcut.description, f"Key: {shortcut.key}", callback)
        yield SystemCommand("Other themes", "Choose any of Textual's", self.action_change_theme)

    def action_switch_theme(self) -> None:
        self.theme = (LIGHT_THEME if self.current_theme.dark else DARK_THEME).name

    def action_help(self) -> None:
        self.push_screen(HelpDialog())

    @work
    async def action_pick(self) -> None:
        with report_errors(self):
            if isinstance(self.screen, BuildScreen) and self.screen.stream:
                raise ScaffoldError("Gates are running.", fix="Wait, or press x to cancel them.")
            if not (locations := find_build_locations(self._root)):
                raise ScaffoldError(f"There is no build in {self._root}.")
            if selected_location := await self.push_screen_wait(BuildPickerDialog(locations)):
                await self.switch_screen(self._create_build_screen(selected_location))

    def action_recall(self) -> None:
        from tui.screens.recall import RecallDialog

        self.push_screen(RecallDialog(self._root))

    @work
    async def action_proposals(self) -> None:
        from scaffold.memory.reflect.review import list_pending_proposals
        from tui.screens.proposals import ProposalsDialog

        with report_errors(self):
            self.push_screen(
                ProposalsDialog(self._root, await to_thread(list_pending_proposals, self._root))
            )

    def _create_build_screen(self, location: BuildLocation) -> BuildScreen:
        return BuildScreen(location, at_terminal=self._at_terminal)


def _find_default_build(root: Path, build_name: str | None) -> BuildLocation | None:
    """Return the build to open, or None if the user must choose one.

    Raise ScaffoldError if `build_name` is given and matches no build.
    """
    try:
        return select_build_location(root, build_name)
    except ScaffoldError:
        if build_name:
            raise
        return None
