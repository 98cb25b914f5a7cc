"""The `memory init`, `boot`, `flush` and `reflect` commands."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scaffold.cli.commands.session import DocOption, MemoryOfflineOption
from scaffold.cli.input import get_input_label, read_input_file, read_text_argument
from scaffold.cli.memory_handlers import handle_boot
from scaffold.cli.options import JsonOption
from scaffold.cli.output import print_progress, print_result, print_stdout
from scaffold.render.serializers.memory import (
    serialize_flush_result,
    serialize_memory_init,
    serialize_pending_proposals,
    serialize_proposal_resolution,
)
from scaffold.storage.project import find_project_root

if TYPE_CHECKING:
    from scaffold.memory.reflect.proposals import Proposal

app = typer.Typer()
memory_app = typer.Typer(help="Set up memory that outlasts a build.", no_args_is_help=True)
reflect_app = typer.Typer()
app.add_typer(memory_app, name="memory", rich_help_panel="Memory")
app.add_typer(reflect_app, name="reflect", rich_help_panel="Memory")

DaysOption = Annotated[
    int,
    typer.Option(
        "--days", metavar="DAYS", min=0, help="How many days of logs to scan, besides today's."
    ),
]
ProposalIdsArgument = Annotated[
    list[str], typer.Argument(metavar="ID", help="From `scaffold reflect list`.")
]
_DEFAULT_DAYS = 7


@memory_app.command("init", epilog="Example: scaffold memory init --name Nova")
def run_memory_init_command(
    name: Annotated[
        str | None,
        typer.Option("--name", metavar="NAME", help="The agent's name, saved in scaffold.toml."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Create the missing memory files, and reference them in the agents' instructions."""
    from scaffold.memory.initialize import init_memory
    from scaffold.render.memory import format_memory_init

    print_result(
        init_memory(find_project_root(), name), format_memory_init, serialize_memory_init, as_json
    )


@app.command("boot", rich_help_panel="Memory", epilog="Example: scaffold boot")
def run_boot_command(
    for_agent: Annotated[
        bool, typer.Option("--for-agent", help="Add the memory files. The default inside an agent.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Print the greeting: what is open, what happened last, and what is due."""
    handle_boot(for_agent, as_json=as_json)


@app.command("flush", rich_help_panel="Memory", epilog="Example: scaffold flush summary.md")
def run_flush_command(
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE",
            help="The summary, as markdown or JSON; - for stdin. Else a model writes it.",
        ),
    ] = "",
    doc: DocOption = None,
    offline: MemoryOfflineOption = False,
    as_json: JsonOption = False,
) -> None:
    """Close a session: log it, and record its decisions and lessons."""
    from scaffold.memory.flush import flush_session
    from scaffold.memory.summary import parse_session_summary
    from scaffold.render.memory import format_flush_result

    session_summary = (
        parse_session_summary(read_input_file(file), get_input_label(file)) if file else None
    )
    result = flush_session(
        find_project_root(), session_summary, doc, offline=offline, on_progress=print_progress
    )
    print_result(result, format_flush_result, serialize_flush_result, as_json, ok=result.ok)


@reflect_app.callback(invoke_without_command=True, epilog="Example: scaffold reflect")
def run_reflect_command(
    context: typer.Context,
    days: DaysOption = _DEFAULT_DAYS,
    offline: MemoryOfflineOption = False,
    as_json: JsonOption = False,
) -> None:
    """Propose changes to memory from the week's logs. At a terminal, asks about each."""
    if context.invoked_subcommand:
        return
    from scaffold.memory.reflect.review import list_pending_proposals
    from scaffold.memory.reflect.submit import run_reflect
    from scaffold.render.reflect import format_pending_proposals

    root = find_project_root()
    pending_proposals = run_reflect(root, days, offline=offline, on_progress=print_progress)
    if sys.stdin.isatty() and sys.stdout.isatty() and not as_json:
        for proposal in pending_proposals.proposals:
            _prompt_for_decision(root, proposal, days)
        pending_proposals = list_pending_proposals(root, days)._replace(
            has_submitted=pending_proposals.has_submitted
        )
    print_result(pending_proposals, format_pending_proposals, serialize_pending_proposals, as_json)


@reflect_app.command("list", epilog="Example: scaffold reflect list --json")
def run_reflect_list_command(days: DaysOption = _DEFAULT_DAYS, as_json: JsonOption = False) -> None:
    """List the pending proposals, without calling a model or prompting."""
    from scaffold.memory.reflect.review import list_pending_proposals
    from scaffold.render.reflect import format_pending_proposals

    result = list_pending_proposals(find_project_root(), days)
    print_result(result, format_pending_proposals, serialize_pending_proposals, as_json)


@reflect_app.command("propose", epilog="Example: scaffold reflect propose proposals.json")
def run_reflect_propose_command(
    file: Annotated[str, typer.Argument(metavar="FILE", help="Proposals as JSON; - for stdin.")],
    days: DaysOption = _DEFAULT_DAYS,
    as_json: JsonOption = False,
) -> None:
    """Add an agent's proposals to the pending list."""
    from scaffold.memory.reflect.submit import submit_proposals
    from scaffold.render.reflect import format_pending_proposals

    pending_proposals = submit_proposals(
        find_project_root(), read_input_file(file), get_input_label(file), days
    )
    print_result(pending_proposals, format_pending_proposals, serialize_pending_proposals, as_json)


@reflect_app.command("approve", epilog="Example: scaffold reflect approve 3fa9c1 07be42")
def run_reflect_approve_command(
    proposal_ids: ProposalIdsArgument, days: DaysOption = _DEFAULT_DAYS, as_json: JsonOption = False
) -> None:
    """Write proposals to their files."""
    from scaffold.memory.reflect.review import approve_proposals
    from scaffold.render.reflect import format_proposal_resolution

    result = approve_proposals(find_project_root(), proposal_ids, days)
    print_result(result, format_proposal_resolution, serialize_proposal_resolution, as_json)


@reflect_app.command("reject", epilog="Example: scaffold reflect reject 3fa9c1")
def run_reflect_reject_command(
    proposal_ids: ProposalIdsArgument, days: DaysOption = _DEFAULT_DAYS, as_json: JsonOption = False
) -> None:
    """Reject proposals permanently."""
    from scaffold.memory.reflect.review import reject_proposals
    from scaffold.render.reflect import format_proposal_resolution

    result = reject_proposals(find_project_root(), proposal_ids, days)
    print_result(result, format_proposal_resolution, serialize_proposal_resolution, as_json)


@reflect_app.command(
    "edit", epilog="Example: scaffold reflect edit 3fa9c1 'Staging resets on Sundays' --to infra"
)
def run_reflect_edit_command(
    proposal_id: Annotated[str, typer.Argument(metavar="ID", help="The proposal.")],
    text: Annotated[str, typer.Argument(metavar="TEXT", help="The new wording; - for stdin.")] = "",
    destination: Annotated[
        str, typer.Option("--to", metavar="FILE", help="Another destination.")
    ] = "",
    days: DaysOption = _DEFAULT_DAYS,
    as_json: JsonOption = False,
) -> None:
    """Approve a proposal with different text, or for another file."""
    from scaffold.memory.reflect.review import edit_proposal
    from scaffold.render.reflect import format_proposal_resolution

    result = edit_proposal(
        find_project_root(), proposal_id, read_text_argument(text), destination, days
    )
    print_result(result, format_proposal_resolution, serialize_proposal_resolution, as_json)


def _prompt_for_decision(root: Path, proposal: "Proposal", days: int) -> None:
    """Ask the user to approve, reject, edit or skip `proposal`, and apply the answer."""
    from scaffold.core.errors import ScaffoldError
    from scaffold.memory.reflect.review import approve_proposals, edit_proposal, reject_proposals
    from scaffold.render.reflect import format_proposal_outcomes, format_proposal_prompt

    print_stdout(f"\n{format_proposal_prompt(proposal)}")
    try:
        match typer.prompt("approve, reject, edit or skip? (a/r/e/s)", "s").strip().lower()[:1]:
            case "a":
                print_stdout(format_proposal_outcomes(approve_proposals(root, [proposal.id], days)))
            case "r":
                print_stdout(format_proposal_outcomes(reject_proposals(root, [proposal.id], days)))
            case "e":
                text = typer.prompt("Text (empty keeps it)", "", show_default=False)
                destination = typer.prompt("File", proposal.destination)
                result = edit_proposal(root, proposal.id, text, destination, days)
                print_stdout(format_proposal_outcomes(result))
    except ScaffoldError as error:
        print_progress(f"Skipped. {error}")
