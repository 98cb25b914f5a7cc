"""The `session` commands, which keep a conversation in a markdown document."""

from pathlib import Path
from typing import Annotated

import typer

from scaffold.cli.input import STDIN_ARGUMENT, read_text_argument
from scaffold.cli.memory_handlers import handle_session_go, handle_session_say
from scaffold.cli.options import JsonOption
from scaffold.cli.output import print_progress, print_result
from scaffold.render.serializers.sessions import (
    serialize_checkpoint,
    serialize_current_session,
    serialize_imported_session,
    serialize_new_session,
    serialize_resumed_session,
    serialize_session_summaries,
)
from scaffold.storage.project import find_project_root

app = typer.Typer()
session_app = typer.Typer(help="Hold a conversation in a markdown doc.", no_args_is_help=True)
app.add_typer(session_app, name="session", rich_help_panel="Memory")

DocOption = Annotated[
    Path | None, typer.Option("--doc", metavar="DOC", help="The doc, if not this session's own.")
]
MemoryOfflineOption = Annotated[bool, typer.Option("--offline", help="Ask no model.")]


@session_app.command(
    "new", epilog="Example: scaffold session new Refunds 'Decide how partial refunds round'"
)
def run_session_new_command(
    title: Annotated[str, typer.Argument(metavar="TITLE", help="Names the doc.")],
    purpose: Annotated[
        str, typer.Argument(metavar="PURPOSE", help="Chooses the lessons and passages.")
    ] = "",
    as_json: JsonOption = False,
) -> None:
    """Create a session doc that begins with the recorded history relevant to its purpose."""
    from scaffold.memory.sessions.create import create_session
    from scaffold.render.session import format_new_session

    result = create_session(
        find_project_root(), read_text_argument(title), read_text_argument(purpose)
    )
    print_result(result, format_new_session, serialize_new_session, as_json)


@session_app.command("go", epilog="Example: scaffold session go")
def run_session_go_command(
    message: Annotated[
        str,
        typer.Argument(
            metavar="MESSAGE", help="A message typed to the agent, to copy in first; - for stdin."
        ),
    ] = "",
    doc: DocOption = None,
    as_json: JsonOption = False,
) -> None:
    """Re-read the doc and print the unanswered message."""
    handle_session_go(message, doc, as_json=as_json)


@session_app.command("say", epilog="Example: scaffold session say 'Done: refunds now round down.'")
def run_session_say_command(
    message: Annotated[
        str, typer.Argument(metavar="MESSAGE", help="The agent's reply; - for stdin.")
    ] = STDIN_ARGUMENT,
    doc: DocOption = None,
    as_json: JsonOption = False,
) -> None:
    """Append the agent's reply."""
    handle_session_say(message, doc, as_json=as_json)


@session_app.command("current", epilog="Example: scaffold session current")
def run_session_current_command(as_json: JsonOption = False) -> None:
    """Show this session's doc. Exits 1 if it has none."""
    from scaffold.memory.sessions.current import find_current_session
    from scaffold.render.session import format_current_session_result

    current_session = find_current_session(find_project_root())
    print_result(
        current_session,
        format_current_session_result,
        serialize_current_session,
        as_json,
        ok=bool(current_session),
    )


@session_app.command(
    "checkpoint", epilog="Example: scaffold session checkpoint 'Next: test the rounding.'"
)
def run_session_checkpoint_command(
    state: Annotated[
        str, typer.Argument(metavar="STATE", help="What is in hand, and next; - for stdin.")
    ] = "",
    doc: DocOption = None,
    as_json: JsonOption = False,
) -> None:
    """Record working state before a context ends."""
    from scaffold.memory.sessions.resume import write_checkpoint
    from scaffold.render.session import format_checkpoint_result

    result = write_checkpoint(find_project_root(), read_text_argument(state), doc)
    print_result(result, format_checkpoint_result, serialize_checkpoint, as_json)


@session_app.command(
    "reanimate",
    epilog="Example: scaffold session reanimate sessions/2027/06-June/09-Wed_refunds.md",
)
def run_session_reanimate_command(
    doc: Annotated[Path, typer.Argument(metavar="DOC", help="The doc to take over.")],
    as_json: JsonOption = False,
) -> None:
    """Resume from a doc, listing newer entries separately."""
    from scaffold.memory.sessions.resume import reanimate_session
    from scaffold.render.session import format_resumed_session

    result = reanimate_session(find_project_root(), doc)
    print_result(result, format_resumed_session, serialize_resumed_session, as_json)


@session_app.command("summarize", epilog="Example: scaffold session summarize")
def run_session_summarize_command(
    doc: Annotated[
        Path | None, typer.Argument(metavar="DOC", help="By default, each doc that lacks one.")
    ] = None,
    summary: Annotated[
        str,
        typer.Option(
            "--summary", metavar="TEXT", help="File this instead of asking a model; - for stdin."
        ),
    ] = "",
    offline: MemoryOfflineOption = False,
    as_json: JsonOption = False,
) -> None:
    """Put a summary at the top of old docs."""
    from scaffold.memory.sessions.backfill import summarize_sessions
    from scaffold.render.session import format_summarize_result

    root, text = find_project_root(), read_text_argument(summary)
    result = summarize_sessions(root, doc, text, offline=offline, on_progress=print_progress)
    print_result(result, format_summarize_result, serialize_session_summaries, as_json)


@session_app.command("import", epilog="Example: scaffold session import --title 'Billing design'")
def run_session_import_command(
    sources: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="SOURCE",
            help="Transcripts, exports or directories; by default the latest chat here.",
        ),
    ] = None,
    include_all: Annotated[
        bool, typer.Option("--all", help="Import every chat of this project.")
    ] = False,
    title: Annotated[
        str, typer.Option("--title", metavar="TITLE", help="By default, the chat's own.")
    ] = "",
    as_json: JsonOption = False,
) -> None:
    """Turn agents' transcripts into docs. Exits 1 if one is skipped."""
    from scaffold.memory.sessions.chat_import import import_chats
    from scaffold.render.session import format_import_result

    result = import_chats(find_project_root(), sources or (), title, include_all=include_all)
    print_result(
        result, format_import_result, serialize_imported_session, as_json, ok=not result.errors
    )
