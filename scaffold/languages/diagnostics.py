"""Parse type checker errors, omitting line numbers because any edit changes them."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from scaffold.core.secrets import redact_secrets

# Formats that checkers of several languages print. Each adapter lists its own.
_SHARED_PATTERNS = (
    # pyright, and tsc --pretty
    r"^ *(?P<path>\S.{0,300}?):\d+:\d+ - error:? (?P<message>.+)",
    # cargo, ty and pyrefly
    r"^(?:error|ERROR)(?P<message>[\[: ].+)\n *--> (?P<path>.{1,300}?):\d+:\d+",
)


class Diagnostic(NamedTuple):
    path: str  # Relative to the project root.
    message: str


def parse_diagnostics(output: str, root: Path, directory: str) -> list[Diagnostic]:
    """Return the errors in `output`, or [] if the checker aborted or any error was not parsed."""
    from scaffold.languages.registry import get_languages, join_language_patterns

    aborted_pattern = join_language_patterns(lambda language: language.aborted_check_pattern)
    if re.search(aborted_pattern, output, re.MULTILINE):
        return []
    patterns = [pattern for language in get_languages() for pattern in language.diagnostic_patterns]
    matches = [
        match
        for pattern in (*_SHARED_PATTERNS, *patterns)
        for match in re.finditer(pattern, output, re.MULTILINE)
    ]
    if sum(map(int, re.findall(r"(?m)^Found (\d{1,9}) errors?\b", output))) > len(matches):
        return []
    return [
        Diagnostic(
            os.path.relpath(root / directory / match["path"], root),
            _normalize_message(match["message"], root),
        )
        for match in matches
    ]


def _normalize_message(message: str, root: Path) -> str:
    """Remove line numbers, the `root` prefix and secrets from `message`."""
    message = " ".join(message.replace(f"{root}/", "").split()).lstrip(": ")
    return redact_secrets(re.sub(r"\bline \d+|(?<=\w):\d+:\d+\b", "…", message))
