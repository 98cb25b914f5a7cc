"""The `review` command."""

from typing import Annotated

import typer

from scaffold.cli.agent_options import (
    AcpOption,
    AgentOption,
    BudgetOption,
    CommandOption,
    ModelNameOption,
    TurnMinutesOption,
    install_interrupt_handlers,
    validate_agent_options,
)
from scaffold.cli.options import JsonOption, PlanOption
from scaffold.cli.output import print_progress, print_result
from scaffold.core.errors import ScaffoldError
from scaffold.render.serializers.agents import serialize_diff_review, serialize_review

app = typer.Typer()


@app.command("review", rich_help_panel="Plan", epilog="Example: scaffold review docs/spec.md --fix")
def run_review_command(
    path: Annotated[
        str | None,
        typer.Argument(metavar="PATH", help="Any spec; by default the current build's BUILD file."),
    ] = None,
    fix: Annotated[
        bool, typer.Option("--fix", help="Revise and review again, until a pass is clean.")
    ] = False,
    max_passes: Annotated[
        int,
        typer.Option(
            "--passes", min=2, max=10, metavar="N", help="The most passes that --fix makes."
        ),
    ] = 3,
    diff: Annotated[
        bool, typer.Option("--diff", help="Compare each phase's changes with BUILD instead.")
    ] = False,
    base_ref: Annotated[
        str | None,
        typer.Option(
            "--base", metavar="REF", help="For --diff with no seal: the commit before the work."
        ),
    ] = None,
    agent: AgentOption = None,
    acp_command: AcpOption = None,
    command: CommandOption = None,
    model: ModelNameOption = None,
    budget: BudgetOption = None,
    turn_minutes: TurnMinutesOption = None,
    build_name: PlanOption = None,
    as_json: JsonOption = False,
) -> None:
    """Have independent, read-only critics compare a spec with the code, or a diff with BUILD."""
    from scaffold.agents.settings import load_run_settings
    from scaffold.render.review import format_diff_review, format_review
    from scaffold.review.critics import create_critic_backend
    from scaffold.review.diff_reviewer import review_diff
    from scaffold.review.phase_diffs import load_build_diff
    from scaffold.review.reviewer import review_spec
    from scaffold.review.spec import load_review_spec

    validate_agent_options(agent, command, model, acp_command)
    if diff and (path or fix):
        message = "--diff takes neither a PATH nor --fix: it only reads a build's changes."
        raise ScaffoldError(message, fix="Remove them. Select a build with --plan.")
    if base_ref and not diff:
        raise ScaffoldError("--base needs --diff.", fix="Add --diff, or remove --base.")
    review_target = load_review_spec(path, build_name)
    build = review_target.build
    build_diff = load_build_diff(build, base_ref) if diff and build else None
    run_settings = load_run_settings(
        review_target.root, agent=agent, model=model, budget=budget, turn_minutes=turn_minutes
    )
    reviewers = create_critic_backend(
        review_target.root, run_settings, command, print_progress, acp_command
    )
    install_interrupt_handlers()
    if build_diff:
        review = review_diff(review_target, build_diff, reviewers, print_progress)
        print_result(review, format_diff_review, serialize_diff_review, as_json, ok=review.ok)
        return
    result = review_spec(review_target, reviewers, print_progress, fix=fix, passes=max_passes)
    print_result(result, format_review, serialize_review, as_json, ok=result.ok)
