"""Read assertions and their values from test source, by syntax that all test frameworks share."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

_STRING = r"""(?:"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`)"""
_STRING_OR_COMMENT = re.compile(rf"({_STRING})|(?:#(?!\[|expect\(|require\()|//\s).*|/\*.*?\*/")
_LITERAL = re.compile(
    rf"{_STRING}|(?<![\w.])-?\d[\d_]*(?:\.\d+)?|(?<![a-z_])(?:[Tt]rue|[Ff]alse|None|null|nil)\b"
    r"|(?<!\w)\[\](?!\w)"
)
_ASSERTION = re.compile(
    r"(?<![a-z])[Aa]ssert|\b(expect\s*[({]|require\.[A-Z]|raises\(|t\.(is|equal|deepEqual)\()"
    r"|\b[Ss]hould\w*\b|#(expect|require)\(|^if .*(!=|!\w+\.\w*Equal).*\{$"
)
_EXACT_CHECK = re.compile(r"==|!=.*\{$|[Ee]quals?\b|_eq!|\b(toBe|eql?|be|Same|AreEqual)\(")
_LOOSE_CHECK = re.compile(
    r"Greater|Less|Truthy|Defined|Not(Null|None|Nil|Empty)|is not None|Instance|isinstance"
    r"|Contain|toMatch\b|assertIn\b|CloseTo|Almost|approx|\.any(thing)?\(|\s(<=?|>=?|in)\s|\.ok\("
)
_MAX_STATEMENT_LINES = 60


class Statement(NamedTuple):
    line_offset: int  # From the first line of the text.
    text: str  # On one line, without comments.

    @property
    def is_assertion(self) -> bool:
        return _ASSERTION.search(_mask_strings(self.text)) is not None

    @property
    def is_exact(self) -> bool:
        return _EXACT_CHECK.search(_mask_strings(self.text)) is not None and not self.is_loose

    @property
    def is_loose(self) -> bool:
        return _LOOSE_CHECK.search(_mask_strings(self.text)) is not None


def iter_statements(text: str) -> Iterator[Statement]:
    """Yield each line of code. An assertion is joined with its continuation lines."""
    lines = [strip_comment(line) for line in text.split("\n")]
    index = 0
    while index < len(lines):
        statement, end = Statement(index, lines[index]), index + 1
        while (
            statement.is_assertion
            and end < min(len(lines), index + _MAX_STATEMENT_LINES)
            and (_has_open_bracket(statement.text) or lines[end].startswith("."))
        ):
            statement, end = Statement(index, f"{statement.text} {lines[end]}"), end + 1
        if statement.text:
            yield statement
        index = end


def strip_comment(line: str) -> str:
    return _STRING_OR_COMMENT.sub(lambda match: match[1] or "", line).strip()


def count_literals(code: str) -> Counter[str]:
    """Count the literal values in `code`, without their quotes."""
    return Counter(
        literal[1:-1] if literal[0] in "\"'`" else literal.lower()
        for literal in _LITERAL.findall(code)
    )


def list_tokens(code: str) -> list[str]:
    """Return the words and operators of `code`, which reformatting does not change."""
    return re.findall(r"\w+|[-+*/%<>=!]+", code)


def _mask_strings(code: str) -> str:
    return re.sub(_STRING, '""', code)


def _has_open_bracket(code: str) -> bool:
    code = _mask_strings(code)
    brackets = ("()", "[]") if code.startswith(("if ", "def ", "func")) else ("()", "[]", "{}")
    return any(code.count(pair[0]) > code.count(pair[1]) for pair in brackets)
