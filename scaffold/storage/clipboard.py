"""Copy text to the system clipboard."""

import base64
import shutil
import subprocess
import sys

from scaffold.core.errors import ScaffoldError

_CLIPBOARD_COMMANDS = (
    ("pbcopy",),
    ("wl-copy",),
    ("xclip", "-selection", "clipboard"),
    ("xsel", "-ib"),
)


def copy_to_clipboard(text: str) -> str:
    """Copy `text` and return a description of the mechanism used."""
    if program := copy_with_clipboard_program(text):
        return program
    if not sys.stderr.isatty():
        fix = "Install wl-clipboard, xclip or xsel, or run this in a terminal."
        raise ScaffoldError("No clipboard can be reached.", fix=fix)
    # OSC 52 asks the terminal itself, which also works over SSH.
    sys.stderr.write(f"\x1b]52;c;{base64.b64encode(text.encode()).decode()}\a")
    return "your terminal, if it allows that"


def copy_with_clipboard_program(text: str) -> str | None:
    """Copy `text` with the first clipboard program that succeeds; return its name, or None."""
    for command in (command for command in _CLIPBOARD_COMMANDS if shutil.which(command[0])):
        # These programs keep running to serve the text, so they must not inherit a pipe.
        completed = subprocess.run(
            command, input=text.encode(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        if completed.returncode == 0:
            return command[0]
    return None
