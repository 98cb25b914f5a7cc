"""The dialog that lists the findings of an audit or a verification."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import ClassVar

from textual import on
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widget import Widget

from scaffold.core.findings import Finding
from tui.editor import open_in_editor
from tui.notifications import report_errors
from tui.screens.dialogs import ChoiceList, Dialog, ScrollableText
from tui.styled_text import DIM_STYLE, style_text
from tui.views.results import format_finding_option

_MAX_FINDINGS = 300


class FindingsDialog(Dialog[bool]):
    """Dismissed with True when the user requests the automatic fixes."""

    AUTO_FOCUS = "ChoiceList"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("e", "edit", show=False),
        Binding("f", "dismiss(True)", show=False),
    ]
    HINTS = (("enter", "open in $EDITOR"), ("f", "fix what is mechanical"))

    def __init__(
        self, heading: str, root: Path, summary: list[Content], findings: Sequence[Finding]
    ) -> None:
        super().__init__(heading)
        self._root = root
        self.findings = findings[:_MAX_FINDINGS]
        truncation_notice = f"The first {_MAX_FINDINGS} of {len(findings):,} findings follow."
        self._summary = list(summary)
        if len(findings) > _MAX_FINDINGS:
            self._summary.append(style_text(truncation_notice, DIM_STYLE))
        self._choices = ChoiceList()
        self._choices.set_choices([format_finding_option(finding) for finding in self.findings])
        self.set_class(bool(findings), "-long")
        self.set_class(len(findings) <= 1, "-few")

    def compose_body(self) -> Iterable[Widget]:
        yield ScrollableText(self._summary)
        yield self._choices

    @on(ChoiceList.OptionSelected)
    def action_edit(self) -> None:
        if (index := self._choices.highlighted) is not None:
            with report_errors(self):
                finding = self.findings[index]
                open_in_editor(self.app, self._root / finding.path, finding.line)
