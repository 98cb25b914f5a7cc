"""Text output of `done`, `signoff`, `approve` and the commands that edit steps."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from scaffold.core.text import format_list, truncate_text
from scaffold.documents.models import Step
from scaffold.documents.resume_pointer import FINAL_POINTER
from scaffold.progress.complete import CompletionResult
from scaffold.render.findings import format_findings
from scaffold.render.gates import format_failure_next_action, format_gate_runs
from scaffold.render.style import bold, cyan, format_next_command, green, join_paragraphs, red

if TYPE_CHECKING:
    from scaffold.progress.edit_steps import StepEditResult
    from scaffold.progress.seal.approval import ApprovalProposal, ApprovalResult

_MAX_REJECTION_FIXES = 3
_EDIT_NOTICES = {
    "blocked": "Tell a person; a blocked step never counts as done.",
    "dropped": "Work can go on, but verify fails until a person approves the drop.",
}


def format_completion_result(result: CompletionResult) -> str:
    has_failed_gate = any(not run.passed for run in result.runs)
    unproven_reason = (
        "not proven"
        if has_failed_gate or result.violations
        else "waiting for the gates that cover it"
    )
    lines = [
        *(
            f"{red('Not recorded:')} step {rejection.step_id}: {rejection.reason}."
            + (f"\n  {rejection.fix}" if index < _MAX_REJECTION_FIXES else "")
            for index, rejection in enumerate(result.rejected)
        ),
        _format_step_list(
            [step for step in result.proven if step not in result.skipped],
            f"{green('[x]')} Proven:",
        ),
        _format_step_list(
            [step for step in result.written if step not in result.skipped],
            f"{cyan('[~]')} Written, {unproven_reason}:",
        ),
        _format_step_list(result.skipped, "Optional, and left undone:"),
    ]
    return join_paragraphs(
        format_gate_runs(result.runs),
        format_findings([violation.to_finding() for violation in result.violations]),
        "\n".join(filter(None, lines)) or ("" if result.runs else "Nothing is left to record."),
        _format_phase_findings(result),
        _format_next_action(result, has_failed_gate),
    )


def format_step_edit(result: "StepEditResult") -> str:
    step_list = format_list([f"{step.id} ({step.summary})" for step in result.steps], 4)
    message = "Noted" + (f" under step {result.steps[0].id}" if result.steps else "")
    if result.operation != "noted":
        message = f"{result.operation.capitalize()} step {step_list}"
    if result.operation == "added" and not result.steps:
        message = "Every change already has a step"
    notice = _EDIT_NOTICES.get(result.operation, "")
    if result.operation == "dropped" and all(step.optional for step in result.steps):
        notice = "An optional step needs no approval."
    return join_paragraphs(
        f"{message}. {notice}".strip(),
        _format_resume_position(result.pointer),
    )


def format_approval_proposal(result: "ApprovalProposal") -> str:
    unconfirmed_changes = [
        f"{change} (accepted unattended on {amendment.timestamp[:10]}: {amendment.reason})"
        for amendment in result.unconfirmed
        for change in amendment.changes
    ]
    return "\n".join(
        (
            bold("To approve:"),
            *(f"  - {change}" for change in (*result.changes, *unconfirmed_changes)),
        )
    )


def format_approval_result(result: "ApprovalResult") -> str:
    if not result.changes:
        return join_paragraphs("Nothing needs approval.", format_next_command("scaffold next"))
    if result.needs_confirmation:
        message = "Recorded as unattended. Verify fails until a person confirms it at a terminal."
        return join_paragraphs(message, format_next_command("scaffold next"))
    return join_paragraphs(green("Approved and sealed."), format_next_command("scaffold next"))


def _format_phase_findings(result: CompletionResult) -> str:
    if not result.findings:
        return ""
    heading = (
        f"`scaffold verify` would report this for phase {format_list(result.recorded_phases)}:"
    )
    return f"{bold(heading)}\n{format_findings(result.findings)}"


def _format_step_list(steps: Sequence[Step], label: str) -> str:
    step_labels = [f"{step.id} {step.path or truncate_text(step.task, 40)}" for step in steps]
    return f"{label} {format_list(step_labels)}" if steps else ""


def _format_next_action(result: CompletionResult, has_failed_gate: bool) -> str:
    if has_failed_gate:
        return format_failure_next_action(result.runs, "done")
    if result.rejected:
        step_id = result.rejected[0].step_id
        return format_next_command(
            f"scaffold done {step_id}",
            "once the file is as planned; `scaffold next` has the details",
        )
    if result.violations:
        violation = result.violations[0]
        target = f"--gate {violation.id} " if violation.subject == "gate" else ""
        block_hint = f'if the sealed version is wrong, `scaffold block {target}--reason "WHY"`'
        return format_next_command("scaffold done", f"once the files are as sealed; {block_hint}")
    return _format_resume_position(result.pointer)


def _format_resume_position(pointer: str) -> str:
    if pointer == FINAL_POINTER:
        return f"No step is left to do.\n{format_next_command('scaffold verify')}"
    return f"{bold('Resume at')} {pointer}\n{format_next_command('scaffold next')}"
