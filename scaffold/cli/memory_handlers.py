"""Handlers of the memory commands that run on every turn. This module must not import typer."""

from collections.abc import Sequence
from pathlib import Path

from scaffold.cli.input import STDIN_ARGUMENT, read_text_argument
from scaffold.cli.output import print_result
from scaffold.memory.recall.models import DEFAULT_PAGE_WORDS
from scaffold.storage.project import find_project_root


def handle_recall(
    query: str, *, as_json: bool, within: Sequence[Path] = (), max_words: int = DEFAULT_PAGE_WORDS
) -> None:
    from scaffold.memory.recall.search import search_memory
    from scaffold.render.recall import format_recall_page
    from scaffold.render.serializers.recall import serialize_recall_page

    result = search_memory(
        find_project_root(),
        query,
        search_paths=_resolve_search_paths(within),
        max_words=max_words,
        allow_semantic=True,
    )
    print_result(result, format_recall_page, serialize_recall_page, as_json)


def handle_recall_index(*, as_json: bool, within: Sequence[Path]) -> None:
    from functools import partial

    from rich.console import Console
    from rich.progress import track

    from scaffold.memory.recall.semantic_indexer import build_semantic_index
    from scaffold.render.recall import format_semantic_index
    from scaffold.render.serializers.recall import serialize_semantic_index

    console = Console(stderr=True)
    track_progress = partial(
        track, description="Embedding", console=console, disable=not console.is_terminal
    )
    result = build_semantic_index(
        find_project_root(), _resolve_search_paths(within), track_progress
    )
    print_result(result, format_semantic_index, serialize_semantic_index, as_json)


def _resolve_search_paths(paths: Sequence[Path]) -> list[Path]:
    """Resolve a path against the working directory if it exists there, else the project root."""
    return [path.absolute() if path.exists() else path for path in paths]


def handle_session_go(message: str = "", doc: Path | None = None, *, as_json: bool) -> None:
    from scaffold.memory.sessions.conversation import read_pending_turns
    from scaffold.render.serializers.sessions import serialize_pending_messages
    from scaffold.render.session_messages import format_pending_messages

    result = read_pending_turns(find_project_root(), read_text_argument(message), doc)
    print_result(result, format_pending_messages, serialize_pending_messages, as_json)


def handle_session_say(
    message: str = STDIN_ARGUMENT, doc: Path | None = None, *, as_json: bool
) -> None:
    from scaffold.memory.sessions.conversation import append_reply
    from scaffold.render.serializers.sessions import serialize_reply
    from scaffold.render.session_messages import format_reply_result

    result = append_reply(find_project_root(), read_text_argument(message), doc)
    print_result(result, format_reply_result, serialize_reply, as_json)


def handle_boot(for_agent: bool = False, *, as_json: bool) -> None:
    from scaffold.memory.boot import boot_memory
    from scaffold.memory.sessions.ownership import is_inside_agent
    from scaffold.render.boot import format_boot_context, format_boot_greeting
    from scaffold.render.serializers.memory import serialize_boot

    format_text = format_boot_context if for_agent or is_inside_agent() else format_boot_greeting
    print_result(boot_memory(find_project_root()), format_text, serialize_boot, as_json)
