"""The `status`, `next`, `done`, `gate` and `prompt` commands."""

from typing import Annotated

import typer

from scaffold.cli.completion import complete_gate_ids, complete_phase_ids, complete_step_ids
from scaffold.cli.handlers import handle_done, handle_gate, handle_next, handle_status
from scaffold.cli.options import JobsOption, JsonOption, PhaseOption, PlanOption
from scaffold.cli.output import print_progress, print_result
from scaffold.render.serializers.status import serialize_prompt

app = typer.Typer()


@app.command("status", rich_help_panel="Build", epilog="Example: scaffold status --json")
def run_status_command(build_name: PlanOption = None, as_json: JsonOption = False) -> None:
    """Show the build's progress, and which steps are proven by a gate."""
    handle_status(build_name, as_json=as_json)


@app.command("next", rich_help_panel="Build", epilog="Example: scaffold next")
def run_next_command(
    phase: Annotated[
        str | None,
        typer.Option(
            "--phase",
            metavar="N",
            autocompletion=complete_phase_ids,
            help="Work on this phase. Later commands on this branch default to it.",
        ),
    ] = None,
    build_name: PlanOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the current step, with the context that a new session needs."""
    handle_next(build_name, phase=phase, as_json=as_json)


@app.command("done", rich_help_panel="Build", epilog="Example: scaffold done billing/money.py")
def run_done_command(
    targets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="STEP",
            autocompletion=complete_step_ids,
            help="Step ids or paths; by default the current step.",
        ),
    ] = None,
    actual_path: Annotated[
        str | None,
        typer.Option("--as", metavar="PATH", help="The name that the step's new file got instead."),
    ] = None,
    phase: PhaseOption = None,
    jobs: JobsOption = 1,
    build_name: PlanOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check a step's file, run the gates that are due, mark it done and advance the marker."""
    handle_done(
        targets or (), build_name, phase=phase, jobs=jobs, actual_path=actual_path, as_json=as_json
    )


@app.command("gate", rich_help_panel="Build", epilog="Example: scaffold gate --all -j 4")
def run_gate_command(
    gate_ids: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="GATE",
            autocompletion=complete_gate_ids,
            help="Gate ids; by default the current phase's.",
        ),
    ] = None,
    phase: PhaseOption = None,
    all_gates: Annotated[bool, typer.Option("--all", help="Every gate.")] = False,
    jobs: JobsOption = 1,
    build_name: PlanOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run gates without changing the status of any step."""
    handle_gate(
        gate_ids or (), build_name, phase=phase, all_gates=all_gates, jobs=jobs, as_json=as_json
    )


@app.command("prompt", rich_help_panel="Build", epilog="Example: scaffold prompt recover --copy")
def run_prompt_command(
    prompt_name: Annotated[
        str | None,
        typer.Argument(
            metavar="NAME",
            autocompletion=complete_phase_ids,
            help="A phase, or recover, slow, audit or complete; by default what fits.",
        ),
    ] = None,
    phase: PhaseOption = None,
    copy: Annotated[bool, typer.Option("--copy", help="Put it on the clipboard too.")] = False,
    build_name: PlanOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print a prompt from PLAYBOOK to paste into your agent."""
    from scaffold.documents.loader import load_current_build
    from scaffold.status.prompts import select_prompt
    from scaffold.storage.clipboard import copy_to_clipboard

    selected_prompt = select_prompt(load_current_build(build_name), phase or prompt_name)
    print_result(selected_prompt, lambda result: result.text, serialize_prompt, as_json)
    if copy:
        print_progress(
            f"Copied to the clipboard, through {copy_to_clipboard(selected_prompt.text)}."
        )
