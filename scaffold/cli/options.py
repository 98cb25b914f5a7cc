"""Options and arguments shared by several commands."""

from typing import Annotated

import typer

from scaffold.cli.completion import complete_build_names, complete_phase_ids

JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
PlanOption = Annotated[
    str | None,
    typer.Option(
        "--plan",
        metavar="NAME",
        autocompletion=complete_build_names,
        help="The build to use, where several are open.",
    ),
]
JobsOption = Annotated[
    int,
    typer.Option(
        "--jobs", "-j", metavar="N", min=1, max=256, help="How many gates to run at once."
    ),
]
PhaseOption = Annotated[
    str | None,
    typer.Option(
        "--phase",
        metavar="N",
        autocompletion=complete_phase_ids,
        help="Apply to all of this phase.",
    ),
]
ReasonOption = Annotated[
    str, typer.Option("--reason", metavar="TEXT", help="The reason, which is recorded.")
]
YesOption = Annotated[bool, typer.Option("--yes", help="Skip the prompt. Recorded as unattended.")]
OfflineOption = Annotated[bool, typer.Option("--offline", help="Never ask a model.")]
UseModelOption = Annotated[bool, typer.Option("--model", help="Have a model write the plan.")]
LastOption = Annotated[
    bool, typer.Option("--last", help="Take this project's latest plan or chat from your agent.")
]
NoDetectOption = Annotated[
    bool, typer.Option("--no-detect", help="Do not add the project's test and typecheck commands.")
]
SourceArgument = Annotated[
    str | None,
    typer.Argument(
        metavar="SOURCE", help="A plan, a directory of specs or a chat; `-` for standard input."
    ),
]


def resolve_use_model(offline: bool, use_model: bool) -> bool | None:
    """Return True for `--model`, False for `--offline`, or None to decide from the source."""
    if offline and use_model:
        raise typer.BadParameter("Choose either --offline or --model.")
    return True if use_model else False if offline else None
