"""Text output of `reflect`."""

from itertools import groupby

from scaffold.core.text import pluralize
from scaffold.memory.reflect.proposals import Proposal
from scaffold.memory.reflect.review import PendingProposals, ProposalReviewResult
from scaffold.render import style
from scaffold.render.memory import format_entry_preview, format_memory_changes
from scaffold.render.style import format_next_command, indent_lines, join_paragraphs

_NO_MODEL_NOTICE = "No agent or model took part: the proposals come from comparing words alone."


def format_pending_proposals(result: PendingProposals) -> str:
    caveat = "" if result.has_submitted else style.dim(_NO_MODEL_NOTICE)
    if not result.proposals:
        message = f"No proposal is waiting from the logs since {result.since}."
        return "\n".join(filter(None, (message, caveat, format_next_command("scaffold boot"))))
    groups = [
        "\n".join([style.bold(destination or "No destination"), *map(_format_proposal, proposals)])
        for destination, proposals in groupby(
            result.proposals, lambda proposal: proposal.destination
        )
    ]
    count_text = pluralize(len(result.proposals), "proposal")
    return join_paragraphs(
        f"{count_text} from the logs since {result.since}. None is written until it is approved.",
        *groups,
        caveat,
        format_next_command("scaffold reflect approve ID...", "or reject ID..., or edit ID TEXT"),
    )


def format_proposal_prompt(proposal: Proposal) -> str:
    return f"{style.bold(proposal.destination)}\n{_format_proposal(proposal)}"


def format_proposal_resolution(result: ProposalReviewResult) -> str:
    list_hint = ("scaffold reflect list", f"{result.remaining_count} still waiting")
    command = (
        format_next_command(*list_hint)
        if result.remaining_count
        else format_next_command("scaffold boot")
    )
    return f"{format_proposal_outcomes(result)}\n{command}"


def format_proposal_outcomes(result: ProposalReviewResult) -> str:
    rejected_lines = [
        f"  {style.dim('rejected')}   {format_entry_preview(proposal.text)}"
        for proposal in result.rejected
    ]
    return "\n".join(filter(None, (format_memory_changes(result.approved), *rejected_lines)))


def _format_proposal(proposal: Proposal) -> str:
    first_line, *detail_lines = proposal.text.split("\n")
    detail_lines += (
        f"in place of: {format_entry_preview(old_text)}"
        for old_text in proposal.replaces
        if old_text != proposal.text
    )
    detail_lines += [style.yellow(proposal.note)] * bool(proposal.note)
    detail_lines.append(style.dim(f"from {proposal.date}, {proposal.source}"))
    details = indent_lines("\n".join(detail_lines), " " * 17)
    return f"  {style.cyan(proposal.id)}  {proposal.action:5}  {first_line}\n{details}"
