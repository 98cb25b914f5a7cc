"""Text output of the `session` commands, except `go` and `say`."""

import shlex

from scaffold.core.text import pluralize, truncate_text
from scaffold.markdown.inline import collapse_whitespace
from scaffold.memory.sessions.backfill import SummarizeResult
from scaffold.memory.sessions.chat_import import ChatImportResult, ImportedChat
from scaffold.memory.sessions.create import NewSessionResult
from scaffold.memory.sessions.current import CurrentSession, format_current_session
from scaffold.memory.sessions.digest import Citation, group_citations
from scaffold.memory.sessions.resume import CheckpointResult, ReanimateResult
from scaffold.render import style
from scaffold.render.session_messages import format_session_turn
from scaffold.render.style import format_next_command, join_paragraphs
from scaffold.transcripts.session_turns import DocTurn

_MAX_LISTED_PATHS = 20
_MAX_TURN_LENGTH = 2000


def format_new_session(result: NewSessionResult) -> str:
    return join_paragraphs(
        f"Started {style.bold(result.path)}",
        *(
            _format_citations(title, citations)
            for title, citations in group_citations(result.digest).items()
        ),
        format_next_command("scaffold session go", "once there is a message in the doc"),
    )


def format_current_session_result(result: CurrentSession | None) -> str:
    if not result:
        return f"This session has no doc.\n{format_next_command('scaffold session new TITLE')}"
    return f"{format_current_session(result)}\n{format_next_command('scaffold session go')}"


def format_checkpoint_result(result: CheckpointResult) -> str:
    no_state_notice = "\nNo state was given, so the checkpoint has only git and build data."
    command = format_next_command(
        f"scaffold session reanimate {shlex.quote(result.path)}", "to resume"
    )
    return (
        "Checkpoint at "
        f"{result.path}:{result.line}{'' if result.has_state else no_state_notice}\n{command}"
    )


def format_resumed_session(result: ReanimateResult) -> str:
    turns = [*result.turns, *filter(None, [result.checkpoint])]
    omitted_notice = (
        f"{pluralize(result.earlier_turn_count, 'earlier turn')} not shown; read the doc for them."
    )
    return join_paragraphs(
        f"{style.bold(result.title)}, as of {result.last_active_date} ({result.path})",
        result.purpose and f"Purpose: {result.purpose}",
        result.summary and f"Summary: {result.summary}",
        style.dim(omitted_notice) if result.earlier_turn_count else "",
        *(
            format_session_turn(_truncate_turn(turn, result))
            for turn in sorted(turns, key=lambda turn: turn.line)
        ),
        _format_later_entries(result),
        format_next_command(
            "scaffold session go", "a message awaits an answer" * result.has_unanswered
        ),
    )


def format_summarize_result(result: SummarizeResult) -> str:
    lines = [f"Summarised {path}" for path in result.written_paths]
    lines += (style.yellow(f"Skipped {error}") for error in result.read_errors)
    if not result.unsummarized_paths:
        message = "\n".join(lines) or "No closed doc lacks a summary."
        return f"{message}\n{format_next_command('scaffold recall QUERY')}"
    lines.append("No model was asked, so no summary was written. These docs lack a summary:")
    lines += (f"  {path}" for path in result.unsummarized_paths[:_MAX_LISTED_PATHS])
    if omitted_paths := result.unsummarized_paths[_MAX_LISTED_PATHS:]:
        lines.append(f"  and {len(omitted_paths):,} more")
    command = (
        f"scaffold session summarize {shlex.quote(result.unsummarized_paths[0])} --summary TEXT"
    )
    return "\n".join([*lines, format_next_command(command)])


def format_import_result(result: ChatImportResult) -> str:
    lines = list(map(_format_imported_chat, result.chats))
    lines += (style.yellow(f"Skipped {error}") for error in result.errors)
    argument = "" if result.chats[1:] else f" {shlex.quote(result.chats[0].path)}"
    return "\n".join([*lines, format_next_command(f"scaffold session summarize{argument}")])


def _format_imported_chat(chat: ImportedChat) -> str:
    added_message = f"Added {pluralize(chat.added_count, 'turn')} of a {chat.source} to {chat.path}"
    message = added_message if chat.added_count else f"{chat.path} already holds this chat."
    return "\n".join(filter(None, (message, chat.note)))


def _format_citations(title: str, citations: list[Citation]) -> str:
    lines = [style.bold(title)]
    for citation in citations:
        source = ", ".join(filter(None, (f"{citation.path}:{citation.line}", citation.date)))
        lines.append(
            f"- {style.yellow('Partly superseded: ') * citation.superseded}{citation.text}"
        )
        lines += [f"  Reason: {citation.reason}"] * bool(citation.reason)
        lines.append(f"  {style.dim(source)}")
    return "\n".join(lines)


def _truncate_turn(turn: DocTurn, result: ReanimateResult) -> DocTurn:
    """Truncate `turn`, unless it is the checkpoint or the last turn."""
    is_exempt = turn in (result.checkpoint, *result.turns[-1:])
    return turn if is_exempt else turn._replace(text=truncate_text(turn.text, _MAX_TURN_LENGTH))


def _format_later_entries(result: ReanimateResult) -> str:
    lines = [
        f"- {entry.date}: {truncate_text(collapse_whitespace(entry.text), 240)} "
        + style.dim(f"({entry.path}:{entry.line})")
        for entry in result.later_events
    ]
    title = style.bold("Later: this came after the doc, and was not known in it")
    omitted_count = result.omitted_event_count
    overflow_lines = [f"- {omitted_count:,} more before these"] if omitted_count else []
    return "\n".join([title, *overflow_lines, *lines]) if lines else ""
