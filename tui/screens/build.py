"""The dashboard's actions. Each calls the same operation as the matching CLI command."""

from asyncio import to_thread
from typing import ClassVar

from textual import work
from textual.binding import BindingType
from textual.content import Content

from gates.models import GateOutcome
from scaffold.core.errors import ScaffoldError
from scaffold.core.findings import Finding
from scaffold.core.kinds import GateKind
from scaffold.documents.loader import BuildLocation, load_valid_build, read_build
from scaffold.documents.models import Gate
from scaffold.progress.edit_steps import block_gate, block_step, reopen_steps
from scaffold.progress.gate_runner import run_selected_gates
from scaffold.progress.manual_gates import sign_off_gate
from scaffold.status.snapshot import BuildSnapshot
from scaffold.storage.clipboard import copy_with_clipboard_program
from scaffold.verify.record import record_steps
from tui.editor import open_in_editor
from tui.notifications import report_errors, show_notification
from tui.outline import OutlineEntry, get_entry_gates, get_entry_location
from tui.screens.dialogs import ConfirmationDialog, InputDialog
from tui.screens.findings import FindingsDialog
from tui.screens.operation import OperationScreen
from tui.selection import get_entry_prompt
from tui.shortcuts import build_bindings
from tui.styled_text import style_markdown_lines
from tui.views.results import (
    format_audit_lines,
    format_autofix_lines,
    format_completion_lines,
    format_gate_report_lines,
    format_verdict_lines,
)


class BuildScreen(OperationScreen):
    BINDINGS: ClassVar[list[BindingType]] = build_bindings()

    def __init__(self, location: BuildLocation, *, at_terminal: bool) -> None:
        super().__init__(location)
        self._at_terminal = at_terminal

    @work
    async def action_run_gates(self) -> None:
        with report_errors(self):
            snapshot, entry = self._require_selection()
            if entry.kind == "phase":
                await self._run_phase(entry.phase)
            elif not (gate_ids := [gate.id for gate in get_entry_gates(snapshot.build, entry)]):
                raise ScaffoldError(f"No gate covers step {entry.id}.")
            else:
                await self.run_operation(
                    f"Gate {gate_ids[0]}" if len(gate_ids) == 1 else f"Gates of {entry.id}",
                    lambda stream: run_selected_gates(
                        self.load_current_build(), gate_ids, observer=stream
                    ),
                    format_gate_report_lines,
                )

    @work
    async def action_run_phase(self) -> None:
        with report_errors(self):
            await self._run_phase(self._require_selection()[1].phase)

    @work
    async def action_record(self) -> None:
        with report_errors(self):
            entry = self._require_selection()[1]
            step_ids, phase = ([entry.id], None) if entry.kind == "step" else ([], entry.phase)
            await self.run_operation(
                f"Record {entry.id}" if step_ids else f"Record phase {phase}",
                lambda stream: record_steps(
                    self.load_current_build(), step_ids, phase=phase, observer=stream
                ),
                format_completion_lines,
            )

    @work
    async def action_block(self) -> None:
        with report_errors(self):
            entry = self._require_selection()[1]
            if entry.kind == "phase":
                raise ScaffoldError(f"The selection is phase {entry.id}.", fix="Select a step.")
            block = block_gate if entry.kind == "gate" else block_step
            if reason := await self.app.push_screen_wait(
                InputDialog(f"Block {entry.kind} {entry.id}", "Why?")
            ):
                await to_thread(lambda: block(self.load_current_build(), entry.id, reason))
                await self._refresh_and_notify(f"Blocked {entry.kind} {entry.id}.")

    @work
    async def action_reopen(self) -> None:
        with report_errors(self):
            step_id = self._require_selected_step_id()
            await to_thread(lambda: reopen_steps(self.load_current_build(), [step_id]))
            await self._refresh_and_notify(f"Reopened step {step_id}.")

    @work
    async def action_sign_off(self) -> None:
        with report_errors(self):
            gate = self._require_manual_gate()
            lines = style_markdown_lines(f"# {gate.title}\n{gate.description}".strip())
            question = "Have you checked it, and does it hold?"
            dialog = ConfirmationDialog(
                f"Sign off gate {gate.id}", lines, question, "What you saw (optional)"
            )
            if (note := await self._request_confirmation(dialog)) is not None:
                await self.run_operation(
                    f"Sign-off of {gate.id}",
                    lambda stream: sign_off_gate(self.load_current_build(), gate, note, stream),
                    format_completion_lines,
                    # The sign-off is recorded even if other gates keep its steps unproven.
                    is_success=lambda _: True,
                )

    @work
    async def action_approve(self) -> None:
        from scaffold.progress.seal.approval import approve_proposal, propose_approval
        from scaffold.render.progress import format_approval_proposal

        with report_errors(self):
            build = await to_thread(load_valid_build, self.location, use_cache=False)
            proposal = await to_thread(propose_approval, build)
            if proposal.is_empty:
                show_notification(self, "Nothing needs approval.")
                return
            lines = style_markdown_lines(
                format_approval_proposal(proposal).replace("\n  - ", "\n- ")
            )
            question, placeholder = "Accept this into the seal?", "Why? It goes on record"
            dialog = ConfirmationDialog(
                "Amendment", lines, question, placeholder, required=bool(proposal.changes)
            )
            if (reason := await self._request_confirmation(dialog)) is not None:
                await to_thread(approve_proposal, build, proposal, reason, attended=True)
                await self._refresh_and_notify("Approved and sealed.")

    @work
    async def action_audit(self) -> None:
        from scaffold.audit.auditor import audit_build

        with report_errors(self):
            audit_result = await to_thread(lambda: audit_build(read_build(self.location)))
            await self._show_findings(
                "Audit", format_audit_lines(audit_result), audit_result.findings
            )

    @work
    async def action_fix(self) -> None:
        with report_errors(self):
            from scaffold.audit.autofix import fix_build

            await self.run_operation(
                "Fix", lambda _: fix_build(read_build(self.location)), format_autofix_lines
            )

    @work
    async def action_verify(self) -> None:
        with report_errors(self):
            from scaffold.verify.verifier import verify_build

            verify_result = await self.run_operation(
                "Verify",
                lambda stream: verify_build(self.location, observer=stream),
                lambda verdict: format_verdict_lines(verdict)[:1],
            )
            if verify_result:
                await self._show_findings(
                    "Verify", format_verdict_lines(verify_result), verify_result.findings
                )

    @work
    async def action_copy_prompt(self) -> None:
        with report_errors(self):
            snapshot, entry = self._require_selection()
            prompt = await to_thread(get_entry_prompt, snapshot.build, entry)
            self.app.copy_to_clipboard(prompt.text)
            program = await to_thread(copy_with_clipboard_program, prompt.text)
            show_notification(self, f"Copied “{prompt.title}” through {program or 'the terminal'}.")

    def action_edit(self) -> None:
        with report_errors(self):
            if self.load_error and self.load_error.path:
                path, line = self.load_error.path, self.load_error.line
            else:
                snapshot, entry = self._require_selection()
                path, line = get_entry_location(snapshot.build, entry)
            open_in_editor(self.app, self.location.root / path, line)

    async def _run_phase(self, phase: str) -> None:
        await self.run_operation(
            f"Phase {phase}",
            lambda stream: run_selected_gates(
                self.load_current_build(), phase=phase, observer=stream
            ),
            format_gate_report_lines,
        )

    async def _show_findings(
        self, heading: str, summary: list[Content], findings: list[Finding]
    ) -> None:
        if await self.app.push_screen_wait(
            FindingsDialog(heading, self.location.root, summary, findings)
        ):
            self.action_fix()

    async def _request_confirmation(self, dialog: ConfirmationDialog) -> str | None:
        if not self._at_terminal:
            raise ScaffoldError("A sign-off or an approval needs a person at a terminal.")
        return await self.app.push_screen_wait(dialog)

    async def _refresh_and_notify(self, message: str) -> None:
        await to_thread(self.build_watcher.refresh)
        show_notification(self, message)

    def _require_selection(self) -> tuple[BuildSnapshot, OutlineEntry]:
        if not self.snapshot or not self.outline_view.selected_entry:
            raise self.load_error or ScaffoldError("Nothing is selected.")
        return self.snapshot, self.outline_view.selected_entry

    def _require_selected_step_id(self) -> str:
        if (entry := self._require_selection()[1]).kind != "step":
            raise ScaffoldError(f"The selection is {entry.kind} {entry.id}.", fix="Select a step.")
        return entry.id

    def _require_manual_gate(self) -> Gate:
        """Return the selection's first manual gate, preferring one that awaits sign-off."""
        snapshot, entry = self._require_selection()
        gates = [
            gate for gate in get_entry_gates(snapshot.build, entry) if gate.kind == GateKind.MANUAL
        ]
        if not gates:
            fix = "Press r to run its gates."
            raise ScaffoldError("The selection has no manual gate.", fix=fix)
        pending_gates = (
            gate
            for gate in gates
            if snapshot.summary.gates[gate.id].outcome == GateOutcome.AWAITING
        )
        return next(pending_gates, gates[0])
