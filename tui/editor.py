"""Opens a file at a line in the user's editor."""

import os
import shlex
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from textual.app import App, SuspendNotSupported

from scaffold.core.errors import ScaffoldError

_GOTO_FLAG_EDITORS = {"code", "code-insiders", "codium", "cursor", "windsurf"}
_COLON_SYNTAX_EDITORS = {"hx", "helix", "subl", "zed"}


def build_editor_argv(path: Path, line: int | None) -> list[str]:
    """Return the argv that opens `path` at `line` in $VISUAL, $EDITOR or vi."""
    editor_argv = shlex.split(os.environ.get("VISUAL") or os.environ.get("EDITOR", "")) or ["vi"]
    editor_name = os.path.basename(editor_argv[0])
    if not line:
        return [*editor_argv, str(path)]
    if editor_name in _GOTO_FLAG_EDITORS | _COLON_SYNTAX_EDITORS:
        return [*editor_argv, *["--goto"] * (editor_name in _GOTO_FLAG_EDITORS), f"{path}:{line}"]
    return [*editor_argv, f"+{line}", str(path)]


def open_in_editor(app: App[Any], path: Path, line: int | None) -> None:
    """Suspend `app` while the editor runs. Raise ScaffoldError if it cannot start."""
    launch_error = None
    with ExitStack() as stack:
        with suppress(SuspendNotSupported):
            stack.enter_context(app.suspend())
        try:
            subprocess.run(build_editor_argv(path, line))
        except (OSError, ValueError) as error:
            launch_error = error  # Raising inside the `with` block would leave the app suspended.
    if launch_error:
        fix = "Set $EDITOR to an installed editor."
        raise ScaffoldError(f"The editor did not start: {launch_error}.", fix=fix)
