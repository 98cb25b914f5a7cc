"""Match project paths against the file patterns of test runners and type checkers."""

import re
from collections.abc import Callable
from functools import lru_cache

from scaffold.languages.tools import PatternSyntax

_ROOT_PREFIX = re.compile(r"^(<rootDir>/?|\./|\.$|/)")
# JavaScript tools read `(spec|test)` as `@(spec|test)`.
_BARE_ALTERNATION = re.compile(r"(?<![?*+@!\\])(?=\([^()]*\|)")


def matches_path_pattern(pattern: str, syntax: PatternSyntax, path: str) -> bool:
    """Return whether `pattern` matches `path`. An invalid pattern matches nothing."""
    return _compile_pattern(pattern, syntax)(path)


def is_negated_pattern(pattern: str) -> bool:
    """Return whether `pattern` starts with a `!` that is not part of an extglob `!(...)`."""
    return pattern.startswith("!") and not pattern.startswith("!(")


@lru_cache(maxsize=512)
def _compile_pattern(pattern: str, syntax: PatternSyntax) -> Callable[[str], bool]:
    from wcmatch._wcparse import PatternLimitException  # Slow to import.

    try:
        if syntax is PatternSyntax.REGEX:
            regex = re.compile(re.sub(r"<rootDir>/?", "^", pattern))
            return lambda path: bool(regex.search(path) or regex.search(f"/{path}"))
        return _compile_glob(pattern, syntax)
    except (re.error, PatternLimitException):
        return lambda _path: False


def _compile_glob(pattern: str, syntax: PatternSyntax) -> Callable[[str], bool]:
    from wcmatch import fnmatch, glob

    is_anchored = syntax is PatternSyntax.ANCHORED_GLOB or pattern.startswith("<rootDir>")
    pattern = _ROOT_PREFIX.sub("", pattern).rstrip("/") or "**"
    if not is_anchored:
        pattern = f"**/{pattern}"
    if syntax is PatternSyntax.FNMATCH:
        # As in coverage.py, `*/` also matches zero directories.
        pattern = re.sub(r"(?<![^/])(\*+/)+", "{,*/}", pattern)
        flags = fnmatch.BRACE | fnmatch.DOTMATCH | fnmatch.FORCEUNIX
        return fnmatch.compile([pattern, f"{pattern}/*"], flags=flags).match
    pattern = _BARE_ALTERNATION.sub("@", pattern)
    flags = glob.GLOBSTAR | glob.EXTGLOB | glob.BRACE | glob.DOTGLOB | glob.FORCEUNIX
    return glob.compile([pattern, f"{pattern}/**"], flags=flags).match
