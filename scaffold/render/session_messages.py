"""Text output of `session go` and `session say`, which run on every turn."""

from scaffold.memory.sessions.conversation import PendingTurns, ReplyResult
from scaffold.render import style
from scaffold.render.style import format_next_command, join_paragraphs
from scaffold.transcripts.session_turns import DocTurn


def format_pending_messages(result: PendingTurns) -> str:
    edited_turns = [
        format_session_turn(turn, result.path, ", changed since you read it")
        for turn in result.edited
    ]
    edited_turns += (
        format_session_turn(turn, result.path, ", typed inside your reply")
        for turn in result.inline
    )
    turns = [*edited_turns, *(format_session_turn(turn, result.path) for turn in result.unanswered)]
    if turns:
        return join_paragraphs(
            *turns, _format_lessons(result), format_next_command("scaffold session say REPLY")
        )
    stray_line_warning = result.stray_line and style.yellow(
        f"The name on line {result.stray_line} starts no turn. Put a `===` line directly above it, "
        "and the message below it."
    )
    return join_paragraphs(
        f"Nothing is unanswered in {result.path}. Has the doc been saved?",
        stray_line_warning or "",
        format_next_command("scaffold session go", "once there is a message"),
    )


def format_reply_result(result: ReplyResult) -> str:
    verb = "Added" if result.added else "The doc already ends with"
    message = f"{verb} {result.speaker}'s reply, at {result.path}:{result.line}"
    return f"{message}\n{format_next_command('scaffold session go', 'when the person says go')}"


def format_session_turn(turn: DocTurn, path: str = "", suffix: str = "") -> str:
    location = f"{path}:{turn.line}" if path else f"line {turn.line}"
    return f"{style.bold(turn.speaker)} {style.dim(f'({location}{suffix})')}\n{turn.text}"


def _format_lessons(result: PendingTurns) -> str:
    lines = [
        f"{lesson.text} {style.dim(f'({lesson.path}:{lesson.line})')}" for lesson in result.lessons
    ]
    return "\n".join([style.bold("Lessons that apply"), *lines]) if lines else ""
