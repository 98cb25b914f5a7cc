"""The dialog that searches memory and earlier sessions."""

from asyncio import to_thread
from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar

from textual import on, work
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Input, Static

from scaffold.core.text import format_list, pluralize
from scaffold.memory.recall.models import Passage, RecallPage
from scaffold.memory.recall.search import search_memory
from tui.editor import open_in_editor
from tui.notifications import report_errors
from tui.screens.dialogs import ChoiceList, Dialog, create_input
from tui.styled_text import DIM_STYLE, INFO_STYLE, WARNING_STYLE, style_text


class RecallDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("/", "app.focus_next", show=False)]
    HINTS = (("enter", "search, or open in $EDITOR"), ("/", "ask again"))

    def __init__(self, root: Path) -> None:
        super().__init__("Recall")
        self._root = root
        self.passages: list[Passage] = []
        self._status_line = Static(
            style_text("Searches session docs, memory, builds and notes.", DIM_STYLE)
        )
        self._choices = ChoiceList()
        self._choices.set_choices([])
        self.add_class("-long")

    def compose_body(self) -> Iterable[Widget]:
        yield create_input("Why did we choose…?")
        yield self._status_line
        yield self._choices

    @on(Input.Submitted)
    @work(exclusive=True)
    async def _run_search(self, event: Input.Submitted) -> None:
        self._status_line.update(style_text("Searching…", DIM_STYLE))
        with report_errors(self):
            page = await to_thread(search_memory, self._root, event.value, allow_semantic=True)
            self._show_results(page)
            return
        self._status_line.update("")

    def _show_results(self, page: RecallPage) -> None:
        self.passages = page.results
        self._status_line.update(_format_search_summary(page))
        self._choices.highlighted = None
        self._choices.set_choices([_format_passage_option(passage) for passage in page.results])
        if page.results:
            self._choices.focus()

    def on_option_list_option_selected(self, event: ChoiceList.OptionSelected) -> None:
        passage = self.passages[event.option_index]
        with report_errors(self):
            open_in_editor(self.app, self._root / passage.path, passage.line)


def _format_passage_option(passage: Passage) -> Content:
    status = passage.status or ("superseded" if passage.superseded else "")
    return Content.assemble(
        style_text(f"{passage.path}:{passage.line}", f"bold {INFO_STYLE}"),
        style_text(f"  {passage.date or ''}", DIM_STYLE),
        style_text(status and f"  {status}", WARNING_STYLE if passage.superseded else DIM_STYLE),
        *(style_text(f"\n{line.rstrip()}") for line in passage.text.split("\n") if line.strip()),
    )


def _format_search_summary(page: RecallPage) -> Content:
    count_text = pluralize(len(page.results), "passage") if page.results else "Nothing matches"
    unmatched = format_list(page.unmatched_words)
    skipped = format_list([skipped_file.path for skipped_file in page.skipped])
    warnings = (
        " Approximate." if page.is_approximate else "",
        f" {page.semantic_warning}" if page.semantic_warning else "",
        unmatched and f" Found nowhere: {unmatched}.",
        skipped and f" Skipped {skipped}.",
    )
    summary = style_text(f"{count_text} in {pluralize(page.files_searched, 'file')}.", DIM_STYLE)
    return summary + style_text("".join(warnings), WARNING_STYLE)
