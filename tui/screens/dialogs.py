"""The base dialog, its shared widgets, and the input and confirmation dialogs."""

from collections.abc import Iterable, Sequence
from typing import ClassVar, TypeVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Button, Input, OptionList, Static

from tui.styled_text import format_key_hints, style_text

DialogResult = TypeVar("DialogResult")


class ChoiceList(OptionList):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "cursor_down", show=False),
        Binding("k", "cursor_up", show=False),
        Binding("g", "first", show=False),
        Binding("G", "last", show=False),
    ]

    def set_choices(self, choices: Sequence[Content]) -> None:
        index = self.highlighted or 0
        self.set_options(part for choice in choices for part in (choice, None))
        self.highlighted = min(index, len(choices) - 1) if choices else None
        self.display = bool(choices)


class ScrollableText(VerticalScroll):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "scroll_down", show=False),
        Binding("k", "scroll_up", show=False),
    ]

    def __init__(self, lines: Iterable[Content]) -> None:
        super().__init__(Static(Content("\n").join(lines)))


def create_input(placeholder: str, value: str = "") -> Input:
    input_widget = Input(value, placeholder, select_on_focus=False)
    input_widget.cursor_blink = False
    return input_widget


class Dialog(ModalScreen[DialogResult | None]):
    """A modal screen with a titled frame. Escape dismisses it with None."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q", "dismiss(None)", show=False)]
    HINTS: ClassVar[tuple[tuple[str, str], ...]] = ()

    def __init__(self, heading: str) -> None:
        super().__init__()
        self._heading = heading

    def compose(self) -> ComposeResult:
        frame = Vertical(*self.compose_body(), id="frame")
        frame.border_title = style_text(self._heading)
        frame.border_subtitle = format_key_hints(*self.HINTS, ("esc", "close"))
        yield frame

    def compose_body(self) -> Iterable[Widget]:
        raise NotImplementedError


class InputDialog(Dialog[str]):
    HINTS = (("enter", "accept"),)

    def __init__(self, heading: str, placeholder: str) -> None:
        super().__init__(heading)
        self._input = create_input(placeholder)

    def compose_body(self) -> Iterable[Widget]:
        yield self._input

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.value.strip():
            self.dismiss(event.value.strip())


class ConfirmationDialog(Dialog[str]):
    """Returns the entered note only after an explicit yes. Enter moves the focus to No."""

    AUTO_FOCUS = "Input"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "agree", show=False),
        Binding("n", "dismiss(None)", show=False),
    ]
    HINTS = (("enter", "go on"), ("y", "yes"), ("n", "no"))

    def __init__(
        self,
        heading: str,
        lines: Iterable[Content],
        question: str,
        placeholder: str,
        *,
        required: bool = False,
    ) -> None:
        super().__init__(heading)
        self._body_text = ScrollableText(lines)
        self._question = question
        self._input = create_input(placeholder)
        self._required = required

    def compose_body(self) -> Iterable[Widget]:
        yield self._body_text
        yield self._input
        yield Horizontal(
            Static(style_text(self._question, "bold")),
            Button("Yes", id="yes", compact=True),
            Button("No", id="no", compact=True),
            id="answers",
        )

    def on_input_submitted(self) -> None:
        self.query_one("#no").focus()

    @on(Button.Pressed, "#yes")
    def action_agree(self) -> None:
        if self._required and not self._input.value.strip():
            self._input.placeholder = "A reason is needed"
            self._input.focus()
        else:
            self.dismiss(self._input.value.strip())

    @on(Button.Pressed, "#no")
    def _decline(self) -> None:
        self.dismiss(None)
