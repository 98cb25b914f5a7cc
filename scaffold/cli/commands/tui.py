"""The `tui` command."""

from typing import Annotated

import typer

from scaffold.cli.options import PlanOption

app = typer.Typer()


@app.command("tui", rich_help_panel="Build", epilog="Example: scaffold tui --light")
def run_tui_command(
    light: Annotated[bool, typer.Option("--light", help="Start in the light theme.")] = False,
    build_name: PlanOption = None,
) -> None:
    """Watch the build live, and act on it. Opening it runs no gate."""
    from tui.launcher import launch_tui

    launch_tui(build_name, light=light)
