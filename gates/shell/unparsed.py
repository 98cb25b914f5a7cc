"""Find and mask statements that bash accepts but the grammar cannot parse."""

import re
from collections.abc import Iterator

from gates.shell.parser import check_syntax_with_bash, is_valid_bash_tree, parse_bash

_MAX_SYNTAX_CHECKS = 500  # Each check starts bash; the remainder is treated as one statement.


def find_unparsed_spans(script: str) -> list[range]:
    """Return the offset range of each unparsable statement, including its `;` or newline."""
    parts = ((span, script[span.start : span.stop]) for span in _iter_statement_spans(script))
    return [span for span, text in parts if not is_valid_bash_tree(parse_bash(text))]


def mask_spans(script: str, unparsed_spans: list[range]) -> str:
    """Replace each of `unparsed_spans` with a placeholder word, preserving all offsets."""
    for span in unparsed_spans:
        script = script[: span.start] + "x".ljust(len(span) - 1) + "\n" + script[span.stop :]
    return script


def _iter_statement_spans(script: str) -> Iterator[range]:
    """Yield statement ranges. A statement ends where bash accepts `}` on that line and the next."""
    start = 0
    for end in [match.end() for match in re.finditer("[;\n]", script)][:_MAX_SYNTAX_CHECKS]:
        if not check_syntax_with_bash(f"{{ {{ {script[start:end]} }}\n}}"):
            yield range(start, end)
            start = end
    if script[start:].strip():
        yield range(start, len(script))
