"""Text input from a command-line argument, a file or standard input."""

import os
import sys
from pathlib import Path

from scaffold.core.errors import ScaffoldError
from scaffold.storage.files import MAX_TEXT_BYTES, decode_utf8, open_input_file

STDIN_ARGUMENT = "-"


def read_input_file(name: str) -> str:
    """Return the text of the file `name`, or of standard input for `-`.

    A pipe such as `<(command)` has no size, so one byte past the limit is read to detect oversized
    input.
    """
    if name == STDIN_ARGUMENT:
        content = sys.stdin.buffer.read(MAX_TEXT_BYTES + 1)
    else:
        with open_input_file(Path(name)) as file:
            content = file.read(MAX_TEXT_BYTES + 1)
    if len(content) > MAX_TEXT_BYTES:
        message = f"The input exceeds the limit of {MAX_TEXT_BYTES // 1_000_000} MB."
        raise ScaffoldError(message, fix="Shorten the input.", path=get_input_label(name))
    return decode_utf8(content, get_input_label(name)).removeprefix("\ufeff")


def read_text_argument(argument: str) -> str:
    """Return `argument`, or the text of standard input if it is `-`."""
    return (
        read_input_file(STDIN_ARGUMENT)
        if argument == STDIN_ARGUMENT
        else decode_utf8(os.fsencode(argument), "argument")
    )


def get_input_label(name: str) -> str:
    """Return the name that error messages use for the input `name`."""
    return "standard input" if name == STDIN_ARGUMENT else name
