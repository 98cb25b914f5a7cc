"""The `approve` and `signoff` commands, which require a person's confirmation."""

from typing import Annotated

import typer

from scaffold.cli.completion import complete_gate_ids
from scaffold.cli.options import JsonOption, PlanOption, ReasonOption, YesOption
from scaffold.cli.output import print_progress, print_result, require_confirmation
from scaffold.render.serializers.progress import serialize_approval, serialize_completion

app = typer.Typer()


@app.command(
    "approve", rich_help_panel="Plan", epilog='Example: scaffold approve --reason "The port moved"'
)
def run_approve_command(
    reason: ReasonOption = "",
    base_ref: Annotated[
        str | None,
        typer.Option(
            "--base", metavar="REF", help="Adopt files that have no seal, from this commit."
        ),
    ] = None,
    unattended: YesOption = False,
    build_name: PlanOption = None,
    as_json: JsonOption = False,
) -> None:
    """Approve changes to gates, steps and existing tests, and update the seal."""
    from scaffold.documents.loader import load_valid_build, locate_current_build
    from scaffold.progress.seal.approval import (
        approve_proposal,
        propose_approval,
        require_approval_reason,
        summarize_approval,
    )
    from scaffold.render.progress import format_approval_proposal, format_approval_result

    build = load_valid_build(locate_current_build(build_name), use_cache=False)
    proposal = propose_approval(build, base_ref)
    if not proposal.is_empty:
        reason = reason or (f"Adopted from {base_ref}" if base_ref else "")
        print_progress(format_approval_proposal(proposal))
        require_approval_reason(proposal, reason)
        if not unattended:
            require_confirmation("Approve?")
        approve_proposal(build, proposal, reason, attended=not unattended, base=base_ref)
    result = summarize_approval(proposal, attended=not unattended)
    print_result(result, format_approval_result, serialize_approval, as_json)


@app.command("signoff", rich_help_panel="Build", epilog="Example: scaffold signoff F.1")
def run_signoff_command(
    gate_id: Annotated[
        str,
        typer.Argument(
            metavar="GATE", autocompletion=complete_gate_ids, help="The id of a manual gate."
        ),
    ],
    note: Annotated[str, typer.Option("--note", metavar="TEXT", help="What you observed.")] = "",
    build_name: PlanOption = None,
    as_json: JsonOption = False,
) -> None:
    """Sign off a manual gate, which only a person can check."""
    from scaffold.cli.progress import show_gate_progress
    from scaffold.documents.loader import load_current_build
    from scaffold.progress.manual_gates import require_manual_gate, sign_off_gate
    from scaffold.render.progress import format_completion_result

    build = load_current_build(build_name)
    manual_gate = require_manual_gate(build, gate_id)
    print_progress(f"Gate {manual_gate.id}: {manual_gate.title}\n{manual_gate.description}".strip())
    require_confirmation("Have you checked it, and does it hold?")
    with show_gate_progress() as observer:
        result = sign_off_gate(build, manual_gate, note, observer)
    print_result(result, format_completion_result, serialize_completion, as_json, ok=result.ok)
