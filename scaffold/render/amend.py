"""Text output of `amend`."""

from scaffold.core.text import format_list
from scaffold.planning.amend.revision import AmendResult
from scaffold.render.findings import colorize_diff, format_findings
from scaffold.render.plan import format_plan_omissions, format_titled_list
from scaffold.render.style import bold, format_next_command, green, join_paragraphs, red


def format_amend_preview(result: AmendResult) -> str:
    """Format the diff, then the summary, which stays visible at the confirmation prompt."""
    reopened_notice = f"Step {format_list(result.reopened)} must pass a changed gate again."
    return join_paragraphs(
        result.diff and colorize_diff(result.diff),
        format_plan_omissions(result.unplaced, result.gaps),
        format_titled_list(bold("The revision:"), result.changes),
        reopened_notice if result.reopened else "",
    )


def format_amend_result(result: AmendResult) -> str:
    if not result.diff and not result.changes:
        message = "The revision changes nothing."
    elif not result.written:
        message = "Nothing was written."
    else:
        message = (
            green("Amended and sealed.") if result.ok else red("Amended, but the audit fails.")
        )
    if result.needs_confirmation and result.written:
        message += " The amendment was unattended, so verify fails until a person confirms it."
    next_action = format_next_command("scaffold next" if result.ok else "scaffold audit")
    return join_paragraphs(
        "" if result.written else format_amend_preview(result),
        format_findings(result.findings),
        f"{message}\n{bold('Resume at')} {result.pointer}\n{next_action}",
    )
