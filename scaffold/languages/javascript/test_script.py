"""Narrow a package's test script to chosen files, keeping its environment and options."""

import re
import shlex
from itertools import takewhile
from posixpath import basename

from gates.shell.parser import split_simple_command, strip_launchers
from gates.test_runners import detect_test_runner

_RUNNERS = ("node", "jest", "vitest", "mocha", "bun")
# A coverage threshold for the whole suite would fail on a few of its files.
_DROPPED_OPTION_PATTERN = (
    r"--(?:watch\w*|coverage(?:\.\S+)?|experimental-test-coverage|test-coverage-[\w-]+"
    r"|passWithNoTests)(?:=.*)?"
)
_VALUELESS_OPTION_PATTERN = (
    r"-[bi]|--(?:[\w.-]+=.*|(?:no|experimental|enable|expose|trace)-(?!loader)[\w-]+|test|test-only"
    r"|test-force-exit|run|runInBand|forceExit|detectOpenHandles|ci|verbose|silent|colors?|exit"
    r"|recursive|parallel|globals|check-leaks|bail)"
)


def strip_test_paths(script: str, launcher: str) -> str | None:
    """Return `script` without its paths, or None unless it is one command of a known runner.

    `launcher` is the package manager's command that runs an installed program.
    """
    words = shlex.split(script) if split_simple_command(script) else []
    words = [word for word in words if word not in ("cross-env", "c8", "nyc")]
    assignments = list(takewhile(lambda word: re.match(r"\w+=", word), words))
    argv = words[len(assignments) :]
    runner = detect_test_runner(argv) or ""
    # In `yarn jest`, the program is not the runner.
    if runner not in _RUNNERS or (argv[0] in ("yarn", "pnpm", "bun") and argv[0] != runner):
        return None
    argument_count = len(strip_launchers(argv)) - 1
    program, arguments = argv[: len(argv) - argument_count], argv[len(argv) - argument_count :]
    if runner == "jest" and basename(program[-1]) == "node":  # Node's options, then jest's path.
        index = next(i for i, word in enumerate(arguments, 1) if not word.startswith("-"))
        program, arguments = program + arguments[:index], arguments[index:]
    subcommand = {"vitest": ["run"], "bun": ["test"]}.get(runner, [])
    is_installed_program = program[0] in ("vitest", "jest", "mocha", "tsx")
    return " ".join(
        (
            *(
                f"{name}={shlex.quote(value)}"
                for name, value in map(_split_assignment, assignments)
            ),
            *([launcher] if is_installed_program else []),
            shlex.join([*program, *subcommand, *_select_options(arguments)]),
        )
    )


def _split_assignment(word: str) -> list[str]:
    return word.split("=", 1)


def _select_options(arguments: list[str]) -> list[str]:
    options, takes_value = [], False
    for argument in arguments:
        is_dropped = re.fullmatch(_DROPPED_OPTION_PATTERN, argument)
        is_option = argument.startswith("-")
        if not is_dropped and (is_option or takes_value):
            options.append(argument)
        takes_value = (
            is_option and not is_dropped and not re.fullmatch(_VALUELESS_OPTION_PATTERN, argument)
        )
    return options
