"""Reporting of errors that end a command with exit status 2."""

import os
import sys
from itertools import pairwise

from scaffold.cli.output import format_json, print_progress
from scaffold.core.errors import ScaffoldError
from scaffold.render import style


def report_error(error: ScaffoldError) -> None:
    """Print `error` to stderr, and also as JSON to stdout if JSON output was requested."""
    if error.path:
        error.path = error.path.removeprefix(os.getcwd() + os.sep)
    print_progress(f"{style.red('error:')} {error}")
    if _is_json_requested(sys.argv):
        location = {"path": error.path, "line": error.line}
        details = {"message": error.message, **location, "fix": error.fix}
        print(format_json({"ok": False, "findings": [], "error": details}))


def _is_json_requested(argv: list[str]) -> bool:
    has_format_pair = ("--format", "json") in pairwise(argv)
    return has_format_pair or not {"--json", "--format=json"}.isdisjoint(argv)
