"""Recognise search commands, for which exit status 1 means "no match" rather than an error."""

import re
from collections.abc import Sequence

from gates.models import GateSpec
from gates.shell.parser import strip_launchers

_SEARCH_PROGRAMS = frozenset(
    {"grep", "egrep", "fgrep", "zgrep", "ggrep", "rg", "ag", "ack", "pgrep"}
)
# xargs and find give one status for both outcomes, so only the message tells them apart.
SEARCH_ERROR_PATTERN = r"(?m)^(?:[ef]?grep|rg|find): (?!warning|.*binary file matches).*"


def is_indirect_search(argv: Sequence[str]) -> bool:
    """Return whether `argv` runs a search through `xargs` or `find -exec`."""
    program, *arguments = strip_launchers(argv) or [""]
    is_launcher = program == "xargs" or (program == "find" and "-exec" in arguments)
    return is_launcher and not _SEARCH_PROGRAMS.isdisjoint(arguments)


def get_no_match_status(argv: Sequence[str]) -> int:
    """Return the exit status with which `argv` reports no match, or 0 if it is not a search."""
    program, *arguments = strip_launchers(argv) or [""]
    if program in _SEARCH_PROGRAMS or (
        program == "git" and "grep" in arguments[:4] and "log" not in arguments[:3]
    ):
        return 1
    if is_indirect_search(argv):
        return 123 if program == "xargs" else 1
    return 0


def is_quiet_search(argv: Sequence[str]) -> bool:
    return _has_option(argv, "q", "--quiet", "--silent")


def is_count_command(argv: Sequence[str]) -> bool:
    return argv[:1] == ["wc"] or _has_option(argv, "c", "--count")


def expects_empty_output(spec: GateSpec) -> bool:
    return spec.exit == 0 and spec.output is not None and not spec.output.strip()


def expects_zero_output(spec: GateSpec) -> bool:
    """Return whether `spec` expects a count of 0, alone or after a file name."""
    patterns = [re.sub(r"\\[sbAZ][*+]?| [*+]|[$^]", "", pattern) for pattern in spec.matches]
    texts = (*(spec.output or "").split("\n"), *spec.contains, *patterns)
    return spec.exit == 0 and any(text.rpartition(":")[2].strip() == "0" for text in texts)


def _has_option(argv: Sequence[str], short_option: str, *long_options: str) -> bool:
    return any(
        argument in long_options or re.fullmatch(rf"-[a-zA-Z]*{short_option}\w*", argument)
        for argument in argv
    )
