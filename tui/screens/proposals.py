"""Dialogs to approve, reject and edit the memory changes that `reflect` proposes."""

from asyncio import to_thread
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import ClassVar

from textual import work
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static, TextArea

from scaffold.core.text import pluralize
from scaffold.memory.reflect.proposals import Proposal
from scaffold.memory.reflect.review import (
    PendingProposals,
    ProposalReviewResult,
    approve_proposals,
    edit_proposal,
    list_pending_proposals,
    reject_proposals,
)
from tui.notifications import report_errors
from tui.screens.dialogs import ChoiceList, Dialog, create_input
from tui.styled_text import (
    DIM_STYLE,
    INFO_STYLE,
    SUCCESS_STYLE,
    WARNING_STYLE,
    style_inline_markdown,
    style_text,
)


class ProposalsDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("a", "approve", show=False),
        Binding("r", "reject", show=False),
        Binding("e", "edit", show=False),
    ]
    HINTS = (("a", "approve"), ("r", "reject"), ("e", "edit"))

    def __init__(self, root: Path, pending: PendingProposals) -> None:
        super().__init__("Proposals for memory")
        self._root = root
        self._status_line = Static()
        self._choices = ChoiceList()
        self._pending = pending
        self._is_applying = False
        self.add_class("-long")

    def compose_body(self) -> Iterable[Widget]:
        yield self._status_line
        yield self._choices

    def on_mount(self) -> None:
        self._update_proposal_list()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        is_ready = bool(self._pending.proposals) and not self._is_applying
        return is_ready or action not in ("approve", "reject", "edit")

    @work
    async def action_approve(self) -> None:
        selected_proposal = self._selected_proposal
        await self._apply_decision(lambda: approve_proposals(self._root, [selected_proposal.id]))

    @work
    async def action_reject(self) -> None:
        selected_proposal = self._selected_proposal
        await self._apply_decision(lambda: reject_proposals(self._root, [selected_proposal.id]))

    @work
    async def action_edit(self) -> None:
        selected_proposal = self._selected_proposal
        while edited_proposal := await self.app.push_screen_wait(
            EditProposalDialog(selected_proposal)
        ):
            # If the edit is rejected, the dialog reopens with the edited text.
            selected_proposal = edited_proposal
            approve = partial(
                edit_proposal,
                self._root,
                edited_proposal.id,
                edited_proposal.text,
                edited_proposal.destination,
            )
            if await self._apply_decision(approve):
                return

    @property
    def _selected_proposal(self) -> Proposal:
        return self._pending.proposals[self._choices.highlighted or 0]

    async def _apply_decision(self, operation: Callable[[], ProposalReviewResult]) -> bool:
        """Run `operation`, reload the pending proposals, and return whether it succeeded."""
        self._is_applying, result = True, None
        with report_errors(self):
            result = await to_thread(operation)
            self._pending = await to_thread(list_pending_proposals, self._root)
            messages = [
                f"{entry.outcome.capitalize()}: {entry.path}:{entry.line}. "
                for entry in result.approved
            ]
            self._update_proposal_list("".join(messages) or "Rejected. ")
        self._is_applying = False
        return result is not None

    def _update_proposal_list(self, message: str = "") -> None:
        pending_proposals = self._pending.proposals
        count_text = (
            f"{pluralize(len(pending_proposals), 'proposal')}; none is "
            "written until you approve it."
        )
        status_text = count_text if pending_proposals else "No proposal is waiting."
        self._status_line.update(
            style_text(message, SUCCESS_STYLE) + style_text(status_text, DIM_STYLE)
        )
        self._choices.set_choices(
            [_format_proposal_option(proposal) for proposal in pending_proposals]
        )


class EditProposalDialog(Dialog[Proposal]):
    AUTO_FOCUS = "TextArea"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+s", "save", show=False)]
    HINTS = (("^s", "approve as edited"), ("tab", "destination"))

    def __init__(self, proposal: Proposal) -> None:
        super().__init__("Edit the proposal")
        self._proposal = proposal
        self._text_area = TextArea(proposal.text, highlight_cursor_line=False)
        self._destination_input = create_input("lessons, decisions, infra…", proposal.destination)

    def compose_body(self) -> Iterable[Widget]:
        yield self._text_area
        yield self._destination_input

    def on_mount(self) -> None:
        self._text_area.cursor_blink = False
        self._text_area.move_cursor(self._text_area.document.end)

    def action_save(self) -> None:
        destination = self._destination_input.value.strip()
        self.dismiss(self._proposal._replace(text=self._text_area.text, destination=destination))


def _format_proposal_option(proposal: Proposal) -> Content:
    heading = style_text(f"{proposal.action} → {proposal.destination or '?'}", f"bold {INFO_STYLE}")
    replaced_entries = (entry for entry in proposal.replaces if entry != proposal.text)
    return Content("\n").join(
        [
            heading + style_text(f"  {proposal.source}", DIM_STYLE),
            style_inline_markdown(proposal.text),
            *(
                style_inline_markdown(f"in place of: {entry}", DIM_STYLE)
                for entry in replaced_entries
            ),
            *([style_inline_markdown(proposal.note, WARNING_STYLE)] if proposal.note else []),
        ]
    )
