"""The `recall` command."""

from pathlib import Path
from typing import Annotated

import typer

from scaffold.cli.options import JsonOption
from scaffold.memory.recall.models import DEFAULT_PAGE_WORDS

app = typer.Typer()


@app.command(
    "recall",
    rich_help_panel="Memory",
    epilog='Example: scaffold recall "why is money kept in cents"',
)
def run_recall_command(
    query: Annotated[
        list[str] | None,
        typer.Argument(metavar="QUERY", help="Any text. Put -- before one that starts with -."),
    ] = None,
    within: Annotated[
        list[Path] | None,
        typer.Option("--in", metavar="DIR", help="Search only this directory or file. May repeat."),
    ] = None,
    max_words: Annotated[
        int, typer.Option("--words", metavar="N", min=1, help="The length of the page.")
    ] = DEFAULT_PAGE_WORDS,
    build_index: Annotated[
        bool,
        typer.Option(
            "--index",
            help="Download a 23 MB model, once, and index the files for search by meaning.",
        ),
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Search sessions, memory, decision records, agent notes, builds and the vault."""
    from scaffold.cli.memory_handlers import handle_recall, handle_recall_index

    if build_index == bool(query):
        raise typer.BadParameter("Give either a QUERY or --index.")
    if query:
        handle_recall(" ".join(query), as_json=as_json, within=within or (), max_words=max_words)
    else:
        handle_recall_index(as_json=as_json, within=within or ())
