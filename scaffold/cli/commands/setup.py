"""The `init`, `doctor`, `mcp` and `hook` commands, which integrate with coding agents."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from scaffold.agents.registry import (
    DEFAULT_HOOK_AGENT,
    HOOK_SPECS,
    INSTALLABLE_AGENTS,
    format_alternatives,
)
from scaffold.cli.handlers import handle_hook
from scaffold.cli.options import JsonOption
from scaffold.cli.output import print_result
from scaffold.render.serializers.agents import serialize_diagnosis, serialize_install_result

app = typer.Typer()

# Typer derives the choices of `--agent` from an enum.
if TYPE_CHECKING:
    _AgentChoice = StrEnum
else:
    _AgentChoice = StrEnum("_AgentChoice", list(INSTALLABLE_AGENTS))


@app.command(
    "init", rich_help_panel="Set-up", epilog="Example: scaffold init --agent claude --dry-run"
)
def run_init_command(
    agents: Annotated[
        list[_AgentChoice] | None,
        typer.Option("--agent", help="May repeat. By default, those that you use."),
    ] = None,
    allow_gates: Annotated[
        bool | None,
        typer.Option(
            "--allow-gates/--no-allow-gates",
            help="Let the agent run gates, and so any shell in CHECKLIST, without asking.",
            show_default=False,
        ),
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Take out what init put in.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Write nothing.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Install scaffold's hooks, skills and MCP server for your coding agent."""
    from scaffold.install.installer import install_agents, uninstall_agents
    from scaffold.render.install import format_install_result, format_uninstall_result
    from scaffold.storage.project import find_project_root

    root = find_project_root()
    agent_names = [agent.value for agent in agents or ()]
    if remove:
        print_result(
            uninstall_agents(root, agent_names, dry_run=dry_run),
            format_uninstall_result,
            serialize_install_result,
            as_json,
        )
        return
    result = install_agents(root, agent_names, allow_gates=allow_gates, dry_run=dry_run)
    print_result(result, format_install_result, serialize_install_result, as_json)


@app.command("doctor", rich_help_panel="Set-up", epilog="Example: scaffold doctor")
def run_doctor_command(as_json: JsonOption = False) -> None:
    """Show what is installed for your agents, and when each hook last fired."""
    from scaffold.install.doctor import diagnose_installation
    from scaffold.render.install import format_diagnosis
    from scaffold.storage.project import find_project_root

    result = diagnose_installation(find_project_root())
    print_result(result, format_diagnosis, serialize_diagnosis, as_json, ok=result.ok)


@app.command(
    "mcp", rich_help_panel="Set-up", epilog="Example: claude mcp add scaffold -- scaffold mcp"
)
def run_mcp_command() -> None:
    """Serve next, done, block, note, audit, verify and recall over MCP, on standard input."""
    from scaffold.mcp_server import run_mcp_server

    run_mcp_server()


@app.command(
    "hook", rich_help_panel="Set-up", epilog="Example: scaffold hook session-start < payload.json"
)
def run_hook_command(
    event: Annotated[
        str, typer.Argument(metavar="EVENT", help="session-start, stop or plan-approved.")
    ],
    agent: Annotated[
        str, typer.Option("--agent", metavar="AGENT", help=f"{format_alternatives(HOOK_SPECS)}.")
    ] = DEFAULT_HOOK_AGENT,
) -> None:
    """Handle an agent's hook, with its payload on standard input. Always exits 0."""
    handle_hook([event, agent])
