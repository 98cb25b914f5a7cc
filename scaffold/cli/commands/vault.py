"""The `vault` commands, which keep notes in an Obsidian vault."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from scaffold.cli.commands.session import MemoryOfflineOption
from scaffold.cli.input import get_input_label, read_input_file
from scaffold.cli.options import JsonOption
from scaffold.cli.output import print_progress, print_result
from scaffold.render.serializers.vault import (
    serialize_candidates,
    serialize_promotion,
    serialize_vault_digest,
    serialize_vault_log,
)
from scaffold.storage.project import find_project_root

app = typer.Typer()
vault_app = typer.Typer(help="Keep notes in an Obsidian vault.", no_args_is_help=True)
app.add_typer(vault_app, name="vault", rich_help_panel="Memory")

VaultOption = Annotated[
    Path | None,
    typer.Option("--vault", metavar="DIR", help="The vault, if scaffold.toml does not name it."),
]


@vault_app.command("log", epilog="Example: scaffold vault log summary.md --vault ~/Notes")
def run_vault_log_command(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="The summary, as markdown or JSON; - for stdin.")
    ],
    vault_directory: VaultOption = None,
    project_name: Annotated[
        str, typer.Option("--project", metavar="NAME", help="By default, the directory's.")
    ] = "",
    agent: Annotated[
        str, typer.Option("--agent", metavar="NAME", help="By default, the project's.")
    ] = "",
    as_json: JsonOption = False,
) -> None:
    """Write a note on this session. An existing note is never modified."""
    from scaffold.memory.summary import parse_session_summary
    from scaffold.memory.vault.notes import write_vault_note
    from scaffold.render.vault import format_vault_log_result

    session_summary = parse_session_summary(read_input_file(file), get_input_label(file))
    root = find_project_root()
    result = write_vault_note(root, session_summary, vault_directory, project_name, agent)
    print_result(result, format_vault_log_result, serialize_vault_log, as_json)


@vault_app.command(
    "digest", epilog="Example: scaffold vault digest 'What was learned' --since 2027-06-01"
)
def run_vault_digest_command(
    section: Annotated[
        str, typer.Argument(metavar="SECTION", help="A section's title.")
    ] = "Rule candidates",
    vault_directory: VaultOption = None,
    project_name: Annotated[
        str, typer.Option("--project", metavar="NAME", help="Only this project's notes.")
    ] = "",
    since: Annotated[
        datetime | None,
        typer.Option("--since", formats=["%Y-%m-%d"], metavar="DATE", help="The first day."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Gather a section across notes, and show the rule candidates that recur."""
    from scaffold.memory.vault.digest import build_vault_digest
    from scaffold.render.vault import format_vault_digest

    start_date = str(since.date()) if since else ""
    result = build_vault_digest(
        find_project_root(), section, vault_directory, project_name, start_date
    )
    print_result(result, format_vault_digest, serialize_vault_digest, as_json)


@vault_app.command(
    "promote", epilog="Example: scaffold vault promote 'Money is an integer' --pick 3fa9c1"
)
def run_vault_promote_command(
    title: Annotated[
        str, typer.Argument(metavar="TITLE", help="With none, lists what can be picked.")
    ] = "",
    selectors: Annotated[
        list[str] | None,
        typer.Option("--pick", metavar="ID", help="A lesson's id or words. May repeat."),
    ] = None,
    body_file: Annotated[
        str, typer.Option("--body", metavar="FILE", help="The note's text; - for stdin.")
    ] = "",
    vault_directory: VaultOption = None,
    offline: MemoryOfflineOption = False,
    as_json: JsonOption = False,
) -> None:
    """Turn selected lessons and TILs into a knowledge note."""
    from scaffold.memory.vault.promote import list_promotion_candidates, promote_lessons
    from scaffold.render.vault import format_promotion_candidates, format_promotion_result

    if not (title or selectors or body_file):
        candidates = list_promotion_candidates(find_project_root(), vault_directory)
        print_result(candidates, format_promotion_candidates, serialize_candidates, as_json)
        return
    text = read_input_file(body_file) if body_file else ""
    result = promote_lessons(
        find_project_root(),
        title,
        selectors or [],
        text,
        vault_directory,
        offline=offline,
        on_progress=print_progress,
    )
    print_result(result, format_promotion_result, serialize_promotion, as_json)
