"""Options and signal handling for the commands that start an agent."""

import signal
from typing import Annotated

import typer

from scaffold.agents.registry import RUNNABLE_AGENT_NAMES, format_alternatives

_AGENT_CHOICES_HELP = (
    f"{format_alternatives(RUNNABLE_AGENT_NAMES)}; by default, the first installed."
)

AgentOption = Annotated[
    str | None, typer.Option("--agent", metavar="NAME", help=_AGENT_CHOICES_HELP)
]
AgentListOption = Annotated[
    list[str] | None,
    typer.Option(
        "--agent",
        metavar="NAME",
        help=f"{_AGENT_CHOICES_HELP} Repeat it to name fallbacks for rate limits.",
    ),
]
AcpOption = Annotated[
    str | None,
    typer.Option("--acp", metavar="CMD", help="Any program that serves the Agent Client Protocol."),
]
CommandOption = Annotated[
    str | None,
    typer.Option("--command", metavar="CMD", help="Any program that takes a prompt on stdin."),
]
ModelNameOption = Annotated[
    str | None, typer.Option("--model", metavar="NAME", help="The agent's model.")
]
BudgetOption = Annotated[
    float | None, typer.Option("--budget", metavar="USD", help="Spending limit (default 25).")
]
TurnMinutesOption = Annotated[
    float | None,
    typer.Option("--turn-minutes", metavar="N", help="Timeout of one agent session (default 45)."),
]


def validate_agent_options(
    agent: str | None, command: str | None, model: str | None, acp_command: str | None = None
) -> None:
    """Raise `BadParameter` if the options select an agent in more than one way."""
    if command is not None and (agent or model):
        raise typer.BadParameter("--command cannot be combined with --agent or --model.")
    if acp_command is not None and (agent or command is not None):
        raise typer.BadParameter("--acp cannot be combined with --agent or --command.")


def install_interrupt_handlers() -> None:
    """Raise `KeyboardInterrupt` on SIGTERM and SIGHUP.

    The stack then unwinds, so that the agent is terminated and its session is evaluated.
    """
    for signal_number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(signal_number) is not signal.SIG_IGN:  # Ignored under nohup.
            signal.signal(signal_number, signal.default_int_handler)
