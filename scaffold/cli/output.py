"""Console output: results go to stdout and progress to stderr."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO, TypeVar

from scaffold.core.errors import NoOpenBuildError, ScaffoldError
from scaffold.render.style import finalize_text

ResultT = TypeVar("ResultT")


def print_result(
    result: ResultT,
    format_text: Callable[[ResultT], str],
    serialize: Callable[[ResultT], object],
    as_json: bool,
    *,
    ok: bool = True,
) -> None:
    """Print `result` as text or JSON, and exit with status 1 unless `ok`."""
    print_stdout(format_result(result, format_text, serialize, as_json))
    if not ok:
        raise SystemExit(1)


def format_result(
    result: ResultT,
    format_text: Callable[[ResultT], str],
    serialize: Callable[[ResultT], object],
    as_json: bool,
) -> str:
    if not as_json:
        return format_text(result)
    return format_json(serialize(result))


def format_json(payload: object) -> str:
    import json

    return json.dumps(payload, indent=2)


@contextmanager
def treat_closed_builds_as_success(as_json: bool) -> Iterator[None]:
    """Catch the error raised when every build is closed, and print it as a success.

    For read-only commands, which must not fail CI or a pre-commit hook after a build is closed.
    """
    try:
        yield
    except NoOpenBuildError as error:
        message = str(error)
        print_stdout(
            format_json({"ok": True, "findings": [], "message": message}) if as_json else message
        )


def print_stdout(text: str) -> None:
    _print_styled(text, sys.stdout)


def print_progress(text: str) -> None:
    _print_styled(text, sys.stderr)


def prompt_yes_no(question: str, *, non_interactive_fix: str) -> bool:
    """Ask `question` and return whether the answer is yes.

    Raise `ScaffoldError` with `non_interactive_fix` if stdin is not a terminal.
    """
    if not sys.stdin.isatty():
        message = f'The prompt "{question}" needs a person at a terminal, but stdin is not one.'
        raise ScaffoldError(message, fix=non_interactive_fix)
    print(finalize_text(f"{question} [y/N] "), end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def require_confirmation(question: str) -> None:
    """Ask `question`, and exit with status 1 unless the answer is yes."""
    if not prompt_yes_no(question, non_interactive_fix="Ask a person to run this command."):
        print_progress("Nothing was changed.")
        raise SystemExit(1)


def _print_styled(text: str, stream: TextIO) -> None:
    use_color = (
        stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )
    print(finalize_text(text, use_color=use_color), file=stream, flush=True)
