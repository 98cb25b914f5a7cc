"""Commands that edit steps without running gates."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from scaffold.cli.completion import complete_gate_ids, complete_phase_ids, complete_step_ids
from scaffold.cli.handlers import handle_note
from scaffold.cli.options import JsonOption, PhaseOption, PlanOption, ReasonOption
from scaffold.cli.output import print_result
from scaffold.core.errors import ScaffoldError
from scaffold.render.serializers.progress import serialize_step_edit

if TYPE_CHECKING:
    from scaffold.progress.edit_steps import StepEditResult

app = typer.Typer()
_STEP_HELP = "A step id or a path."


@app.command(
    "block", rich_help_panel="Build", epilog='Example: scaffold block --reason "Needs a key"'
)
def run_block_command(
    step: Annotated[
        str | None,
        typer.Argument(
            metavar="STEP",
            autocompletion=complete_step_ids,
            help=f"{_STEP_HELP} By default the current one.",
        ),
    ] = None,
    reason_args: Annotated[
        list[str] | None,
        typer.Argument(metavar="WHY", help="The reason, in place of --reason."),
    ] = None,
    reason: ReasonOption = "",
    gate_id: Annotated[
        str | None,
        typer.Option(
            "--gate",
            metavar="GATE",
            autocompletion=complete_gate_ids,
            help="A wrong gate. Approving its correction clears the block.",
        ),
    ] = None,
    build_name: PlanOption = None,
    as_json: JsonOption = False,
) -> None:
    """Mark a step as blocked: it is stuck, needs a person, or has a wrong gate."""
    from scaffold.documents.loader import load_current_build
    from scaffold.progress.edit_steps import block_gate, block_step

    if gate_id:
        reason = reason or " ".join(filter(None, (step, *(reason_args or ()))))
        _print_step_edit(block_gate(load_current_build(build_name), gate_id, reason), as_json)
        return
    reason = reason or " ".join(reason_args or ())
    if step and " " in step and not reason:
        reason = step
        step = None
    _print_step_edit(block_step(load_current_build(build_name), step, reason), as_json)


@app.command("reopen", rich_help_panel="Build", epilog="Example: scaffold reopen 2.1")
def run_reopen_command(
    targets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="STEPS", autocompletion=complete_step_ids, help="Step ids or paths."
        ),
    ] = None,
    phase: PhaseOption = None,
    build_name: PlanOption = None,
    as_json: JsonOption = False,
) -> None:
    """Reset steps so that they must be done again."""
    from scaffold.documents.loader import load_current_build
    from scaffold.progress.edit_steps import reopen_steps

    _print_step_edit(reopen_steps(load_current_build(build_name), targets or (), phase), as_json)


@app.command(
    "note", rich_help_panel="Build", epilog='Example: scaffold note "The API returns cents"'
)
def run_note_command(
    text: Annotated[
        list[str], typer.Argument(metavar="TEXT", help="What was decided or discovered.")
    ],
    step: Annotated[
        str | None,
        typer.Option(
            "--step",
            metavar="STEP",
            autocompletion=complete_step_ids,
            help=f"{_STEP_HELP} By default the current one.",
        ),
    ] = None,
    build_name: PlanOption = None,
    as_json: JsonOption = False,
) -> None:
    """Record a decision or a discovery for later sessions."""
    handle_note(" ".join(text), step, build_name, as_json=as_json)


@app.command(
    "add", rich_help_panel="Build", epilog='Example: scaffold add billing/tax.py --change "VAT"'
)
def run_add_command(
    paths: Annotated[list[str] | None, typer.Argument(metavar="PATH", help="The files.")] = None,
    all_changed: Annotated[
        bool, typer.Option("--changed", help="Every changed file that no step declares.")
    ] = False,
    change: Annotated[
        str,
        typer.Option("--change", "--reason", metavar="TEXT", help="A description of the change."),
    ] = "",
    action: Annotated[
        Literal["create", "modify", "delete"] | None,
        typer.Option("--action", help="By default, what the file's state suggests."),
    ] = None,
    old_path: Annotated[
        str | None, typer.Option("--from", metavar="PATH", help="Its old path, for a rename.")
    ] = None,
    phase: Annotated[
        str | None,
        typer.Option(
            "--phase",
            metavar="N",
            autocompletion=complete_phase_ids,
            help="By default the current one.",
        ),
    ] = None,
    build_name: PlanOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add steps for files that are not in the plan."""
    from scaffold.documents.loader import load_current_build
    from scaffold.progress.add_steps import add_steps, resolve_file_actions

    build = load_current_build(build_name)
    if not paths and not all_changed:
        raise ScaffoldError("No file was specified.", fix="Pass one or more paths, or --changed.")
    file_actions = resolve_file_actions(build, paths or (), action, old_path)
    if all_changed:
        from scaffold.verify.unplanned_files import list_unplanned_actions

        named_paths = {file_action.path for file_action in file_actions}
        file_actions += (
            item for item in list_unplanned_actions(build) if item.path not in named_paths
        )
    _print_step_edit(add_steps(build, file_actions, change=change, phase=phase), as_json)


@app.command(
    "drop", rich_help_panel="Build", epilog='Example: scaffold drop 3.4 --reason "Already true"'
)
def run_drop_command(
    step: Annotated[
        str, typer.Argument(metavar="STEP", autocompletion=complete_step_ids, help=_STEP_HELP)
    ],
    reason: ReasonOption = "",
    build_name: PlanOption = None,
    as_json: JsonOption = False,
) -> None:
    """Mark a step as not needed. Unless it is optional, a person must approve that."""
    from scaffold.documents.loader import load_current_build
    from scaffold.progress.edit_steps import drop_step

    _print_step_edit(drop_step(load_current_build(build_name), step, reason), as_json)


def _print_step_edit(result: "StepEditResult", as_json: bool) -> None:
    from scaffold.render.progress import format_step_edit

    print_result(result, format_step_edit, serialize_step_edit, as_json)
