"""Starts the TUI on the user's terminal."""

import gc
import sys

from scaffold.core.errors import ScaffoldError
from scaffold.storage.project import find_project_root


def launch_tui(build_name: str | None = None, *, light: bool = False) -> None:
    # Textual reads keys from stdin and draws on stderr.
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        message = "`scaffold tui` needs a terminal on stdin and stderr."
        raise ScaffoldError(message, fix="In a script, use `scaffold status`.")
    # Imported modules are never collected, and scanning them delays startup and key handling.
    gc.disable()
    from tui.app import ScaffoldApp

    gc.freeze()
    gc.enable()
    app = ScaffoldApp(find_project_root(), build_name, light=light, at_terminal=True)
    app.run()
    if app.return_code:
        raise SystemExit(2)
