"""The typer application.

Each module in `COMMAND_GROUPS` defines an `app` with the commands listed for it.
"""

from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperArgument, TyperOption

HELP_TEXT = "Track a coding agent's build in four markdown files, and verify that it is complete."
HELP_EPILOG = """\
New here? Run `scaffold demo`. A usual build:

scaffold plan plan.md, then scaffold next and scaffold done for each step, then scaffold verify.

A gate is a command that must pass before a step is done. The seal is the recorded copy of the \
approved steps and gates.

Exit status: 0 success, 1 a check failed, 2 the command could not run."""
COMMAND_GROUPS = {
    "plan": ("plan", "schema"),
    "audit": ("audit",),
    "review": ("review",),
    "amend": ("amend",),
    "build": ("status", "next", "done", "gate", "prompt"),
    "steps": ("block", "reopen", "note", "add", "drop"),
    "approve": ("approve", "signoff"),
    "run": ("run",),
    "tui": ("tui",),
    "verify": ("verify", "close"),
    "recall": ("recall",),
    "session": ("session",),
    "memory": ("boot", "flush", "memory", "reflect"),
    "vault": ("vault",),
    "setup": ("init", "doctor", "mcp", "hook"),
    "demo": ("demo",),
}


def create_app(command: str | None = None) -> typer.Typer:
    """Build the application, loading only the group that defines `command`.

    Typer is slow to build every group. All are loaded if `command` is None or unknown.
    """
    for parameter_class in (TyperArgument, TyperOption):  # Typer has no setting for this column.
        parameter_class.display_type_rich = _format_value_hint  # type: ignore[method-assign]
    app = typer.Typer(
        name="scaffold",
        help=HELP_TEXT,
        epilog=HELP_EPILOG,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_declare_global_options)
    matching_groups = [name for name, commands in COMMAND_GROUPS.items() if command in commands]
    for group in matching_groups or COMMAND_GROUPS:
        app.add_typer(import_module(f"scaffold.cli.commands.{group}").app)
    return app


def _format_value_hint(self: TyperArgument | TyperOption, ctx: Any) -> str | None:
    """Return the placeholder or choices that `--help` shows in place of a Python type."""
    if isinstance(self, TyperArgument) or self.is_flag:
        return None
    return self.metavar or self.display_type(ctx).removeprefix("<list[").strip("<>]")


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(f"scaffold {version('build-scaffold')}")
        raise typer.Exit


def _declare_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Declare the options that precede a command; typer reads them from this signature."""
