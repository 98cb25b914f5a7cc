"""Infer which gates are end-to-end checks, and compare gates by the commands that they run."""

import posixpath
import re

from gates.shell.parser import list_simple_commands, strip_launchers
from scaffold.core.kinds import is_end_to_end_title
from scaffold.languages.tool_table import find_tool
from scaffold.languages.tools import ToolCategory
from scaffold.plan.models import PlanGate

_END_TO_END_NAME = re.compile(
    r"(?i)(?<![a-z])(?:e2e|end.to.end|smoke|integration|acceptance)(?:tests?)?(?![a-z])"
    r"|^(?:playwright test|cypress run)\b"
)
_EXCLUSION = re.compile(r"(?i)(?:--(?:ignore|exclude|deselect|skip|\w*ignore\w*)\S*|\bnot) +\S+")
_EXCLUSION_WITH_VALUE = re.compile(r"(?i)--\S*(?:ignore|exclude|deselect|skip)\S*=\S+")
# These inspect files or set up a shell, and never run the product.
_STATIC_PROGRAMS = (
    *("cd", "source", ".", "echo", "tee", "tail", "head", "grep", "egrep", "rg", "ls", "cat"),
    *("wc", "find", "test", "[", "git", "diff"),
)
_STATIC_TASK = re.compile(r"lint|format|build|compile|type.?check|--(?:collect-only|list|no-run)")
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn")
_NEUTRAL_ARGUMENT = re.compile(r"-[qv]+|--(?:quiet|verbose|silent|no-install|tb=\w+)|--|\.")

_CommandKey = tuple[str, tuple[str, ...]]  # The working directory and the canonical argv.


def is_end_to_end_gate(gate: PlanGate) -> bool:
    """Return whether the command or title of `gate` names a smoke, integration or e2e check."""
    commands = list_dynamic_commands(gate.command)
    if commands and is_end_to_end_title(gate.title):
        return True
    selections = (_EXCLUSION.sub("", _EXCLUSION_WITH_VALUE.sub("", text)) for text in commands)
    return any(map(_END_TO_END_NAME.search, selections))


def list_dynamic_commands(script: str) -> list[str]:
    """Return the commands in `script` that may run the product, unlike a search or a linter."""
    return [
        " ".join(argv)
        for argv in map(strip_launchers, list_simple_commands(script))
        if argv and argv[0] not in _STATIC_PROGRAMS and not _is_static_check(argv)
    ]


def _is_static_check(argv: list[str]) -> bool:
    tool = find_tool(argv)
    if tool and tool.category is not ToolCategory.TEST:
        return True
    return any(_STATIC_TASK.search(argument) for argument in argv if "/" not in argument)


def list_command_keys(gate: PlanGate) -> list[_CommandKey]:
    """Return a key for each command that must succeed for `gate` to pass.

    Launchers and verbosity are ignored: `uv run pytest -q` equals `python3 -m pytest`.
    """
    if re.search(r"!|\|\|", gate.command) or gate.expect.exit:
        return []
    directory, keys = gate.directory or ".", []
    for argv in filter(None, map(strip_launchers, list_simple_commands(gate.command))):
        if argv[0] == "cd":
            directory = posixpath.join(directory, *argv[1:2])
        elif argv[0] not in _STATIC_PROGRAMS:
            keys.append((posixpath.normpath(directory), _canonicalize_argv(argv)))
    return keys


def _canonicalize_argv(argv: list[str]) -> tuple[str, ...]:
    arguments = [argument for argument in argv if not _NEUTRAL_ARGUMENT.fullmatch(argument)]
    if arguments[0] in _PACKAGE_MANAGERS or arguments[:2] == ["bun", "run"]:
        return ("npm", *arguments[2 if arguments[1:2] == ["run"] else 1 :])
    return tuple(arguments)
