"""The `run` command."""

import sys
from typing import Annotated

import typer

from scaffold.agents.registry import (
    INSTALL_AGENT_FIX,
    create_agent_adapter,
    find_agent_adapter,
)
from scaffold.cli.agent_options import (
    AcpOption,
    AgentListOption,
    BudgetOption,
    CommandOption,
    ModelNameOption,
    TurnMinutesOption,
    install_interrupt_handlers,
    validate_agent_options,
)
from scaffold.cli.options import JsonOption, PlanOption
from scaffold.cli.output import print_result
from scaffold.core.errors import ScaffoldError
from scaffold.render.serializers.agents import serialize_run_result

app = typer.Typer()

_MAX_JOBS = 64


@app.command(
    "run", rich_help_panel="Build", epilog="Example: scaffold run --until 3 --commit --budget 10"
)
def run_build_command(
    agents: AgentListOption = None,
    acp_command: AcpOption = None,
    command: CommandOption = None,
    model: ModelNameOption = None,
    phase: Annotated[
        str | None, typer.Option("--phase", metavar="N", help="Only this phase.")
    ] = None,
    until: Annotated[
        str | None, typer.Option("--until", metavar="N", help="Stop after this phase.")
    ] = None,
    confirm_phases: Annotated[bool, typer.Option("--step", help="Ask you between phases.")] = False,
    commit: Annotated[
        bool, typer.Option("--commit", help="Commit each proven phase, and only its files.")
    ] = False,
    jobs: Annotated[
        int,
        typer.Option(
            "-j",
            "--jobs",
            metavar="N",
            min=1,
            max=_MAX_JOBS,
            help="Build up to N independent phases at once, each in a worktree. Needs --commit.",
        ),
    ] = 1,
    setup_command: Annotated[
        str | None,
        typer.Option("--setup", metavar="CMD", help="With -j, run this in each new worktree."),
    ] = None,
    allowed_commands: Annotated[
        list[str] | None,
        typer.Option(
            "--allow",
            metavar="CMD",
            help="Let the agent run this too, with any arguments. Repeats.",
        ),
    ] = None,
    attempts: Annotated[
        int | None, typer.Option("--attempts", metavar="N", help="Attempts per phase (default 3).")
    ] = None,
    minutes: Annotated[
        float | None, typer.Option("--minutes", metavar="N", help="Total time limit (default 240).")
    ] = None,
    turn_minutes: TurnMinutesOption = None,
    wait_minutes: Annotated[
        float | None,
        typer.Option(
            "--wait-minutes", metavar="N", help="Total wait for rate limits (default 300)."
        ),
    ] = None,
    budget: BudgetOption = None,
    build_name: PlanOption = None,
    as_json: JsonOption = False,
) -> None:
    """Have an agent do the build, in a new session for each phase. Only gates advance it."""
    from scaffold.agents.settings import load_run_settings
    from scaffold.cli.console_reporter import ConsoleReporter, notify_terminal
    from scaffold.documents.loader import locate_current_build
    from scaffold.render.run import format_gate_failures, format_run_result
    from scaffold.runner.loop import run_build
    from scaffold.runner.models import RunRequest, StopReason

    agent_names = list(dict.fromkeys(agents or ()))
    agent = agent_names[0] if agent_names else None
    validate_agent_options(agent, command, model, acp_command)
    if phase is not None and until is not None:
        raise typer.BadParameter("Choose either --phase or --until.")
    if confirm_phases and not sys.stdin.isatty():
        raise ScaffoldError("--step needs a person at a terminal.", fix="Use --phase or --until.")
    location = locate_current_build(build_name)
    time_limits = {"minutes": minutes, "turn_minutes": turn_minutes, "wait_minutes": wait_minutes}
    run_settings = load_run_settings(
        location.root, agent=agent, model=model, attempts=attempts, budget=budget, **time_limits
    )
    adapter = find_agent_adapter(run_settings.agent, run_settings.model, command, acp_command)
    if not adapter:
        raise ScaffoldError("No agent program is installed.", fix=INSTALL_AGENT_FIX)
    fallbacks = [create_agent_adapter(name) for name in agent_names[1:]]
    if not all(map(str.strip, allowed_commands or ())):
        raise typer.BadParameter("--allow is empty; it takes a command.")
    if allowed_commands and not any(item.has_command_allowlist for item in (adapter, *fallbacks)):
        raise typer.BadParameter(f"--allow does not apply to `{adapter.name}`.")
    install_interrupt_handlers()
    request = RunRequest(
        run_settings,
        phase,
        until,
        confirm_phases,
        commit,
        allowed_commands or (),
        jobs,
        setup_command or "",
    )
    result = run_build(
        location, adapter, request, ConsoleReporter(), format_gate_failures, fallbacks
    )
    if result.status is not StopReason.INTERRUPTED:
        notify_terminal(result.message)
    is_interrupted = result.status is StopReason.INTERRUPTED
    print_result(
        result, format_run_result, serialize_run_result, as_json, ok=result.ok or is_interrupted
    )
    if is_interrupted:
        raise SystemExit(130)
