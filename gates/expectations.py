"""Check `Contains`, `Lacks` and `Matches` against streamed output, in bounded memory."""

import re
import signal
import subprocess
import sys
from typing import Protocol

from gates.models import GateSpec, Mismatch
from gates.wildcards import OutputExpectation

REGEX_TIMEOUT_SECONDS = 5  # Limit for one search.
MAX_MATCH_LENGTH = 500_000  # Longer matches may be missed.
_WINDOW_LENGTH = 6 * MAX_MATCH_LENGTH
_BOUNDARY_LENGTH = 5  # Characters needed to detect a word boundary.
_MAX_IN_PROCESS_STEPS = 10**8
# `re` holds the GIL and has no timeout, so a potentially slow search runs in a subprocess.
_SEARCH_SUBPROCESS_SOURCE = """
import re, signal, sys
signal.alarm(int(sys.argv[3]))
found = re.compile(sys.argv[1], re.M).search(sys.stdin.buffer.read().decode(), int(sys.argv[2]))
print(found.end() if found else -1)
"""


class Expectation(Protocol):
    """A streaming matcher: `feed` takes output, and `finish` returns the mismatch, if any."""

    def feed(self, text: str) -> None: ...

    def finish(self) -> Mismatch | None: ...


def build_expectations(spec: GateSpec) -> list[Expectation]:
    """Return a matcher for each expectation of `spec`. Raise `re.error` for an invalid pattern."""
    return [
        *map(ContainsExpectation, spec.contains),
        *map(LacksExpectation, spec.lacks),
        *map(RegexExpectation, spec.matches),
        *([] if spec.output is None else [OutputExpectation(spec.output)]),
    ]


class ContainsExpectation:
    """Requires a literal that is not part of a longer word or number."""

    def __init__(self, literal: str) -> None:
        self._literal = literal
        self._tail = "\n" * _BOUNDARY_LENGTH
        self._partial_match_line = ""
        self.matched = False

    def feed(self, text: str) -> None:
        if not self.matched:
            window = self._tail + text
            self._tail = window[-len(self._literal) - 2 * _BOUNDARY_LENGTH :]
            self.matched = self._search_window(window, len(window) - _BOUNDARY_LENGTH)

    @property
    def is_satisfied(self) -> bool:
        """Whether the expectation would hold if the output ended now."""
        return self.matched or self._search_window(self._tail, len(self._tail))

    def finish(self) -> Mismatch | None:
        if self.is_satisfied:
            return None
        actual = (
            f"only inside a longer word or number: {self._partial_match_line}"
            if self._partial_match_line
            else ""
        )
        return Mismatch(f"output contains: {self._literal}", actual or "not in the output")

    def _search_window(self, window: str, max_end: int) -> bool:
        position = window.find(self._literal, _BOUNDARY_LENGTH)
        if position < 0:
            return False
        match = re.compile(_build_boundary_pattern(self._literal), re.ASCII).search(
            window, position
        )
        if not match and not self._partial_match_line:
            self._partial_match_line = _extract_line_at(window, position, len(self._literal))
        return match is not None and match.end() <= max_end


def _build_boundary_pattern(literal: str) -> str:
    """Return a pattern that matches `literal` only as whole words and numbers.

    The literal precedes the lookbehinds because `re` finds a leading literal much faster.
    """
    escaped = re.escape(literal)
    boundary_rules = (
        (r"\A\w", rf"(?<!\w{escaped})"),
        (r"\A\d", rf"(?<!\d\.{escaped})"),
        (r"\A\d{3}(?!\d)", rf"(?<!\d,{escaped})"),
        (r"\w\Z", r"(?!\w)"),
        # `10` is not in `10.50` or `10,000`, but `3.11` is in the version `3.11.7`.
        (r"(?<![\d.])\d+\Z", r"(?!\.\d|,\d{3}(?!\d))"),
    )
    return escaped + "".join(
        lookaround
        for edge_pattern, lookaround in boundary_rules
        if re.search(edge_pattern, literal, re.ASCII)
    )


class LacksExpectation:
    """Requires that a literal appears nowhere in the output."""

    def __init__(self, literal: str) -> None:
        self._literal = literal
        self._tail = ""
        self._matched_line: str | None = None

    def feed(self, text: str) -> None:
        if self._matched_line is None:
            window = self._tail + text
            self._tail = window[-len(self._literal) - 80 :]
            if (position := window.find(self._literal)) >= 0:
                self._matched_line = _extract_line_at(window, position, len(self._literal))

    def finish(self) -> Mismatch | None:
        if self._matched_line is None:
            return None
        return Mismatch(f"output lacks: {self._literal}", self._matched_line)


def _extract_line_at(text: str, position: int, length: int) -> str:
    before = text[max(0, position - 80) : position].rpartition("\n")[2]
    after = text[position + length : position + length + 80].partition("\n")[0]
    return before + text[position : position + length] + after


class RegexExpectation:
    """Requires a regular expression to match; searches overlapping windows of the output."""

    def __init__(self, pattern: str) -> None:
        self._regex = re.compile(pattern, re.MULTILINE)
        self._chunks: list[str] = []
        self._buffered_length = 0
        # Later windows begin with context, where `^` and `\A` must not match.
        self._search_offset = 0
        self._matched = False
        self._search_error = ""

    def feed(self, text: str) -> None:
        if self._matched or self._search_error:
            return
        self._chunks.append(text)
        self._buffered_length += len(text)
        if self._buffered_length >= _WINDOW_LENGTH and r"(?![\s\S]*" in self._regex.pattern:
            # One window cannot show that text is absent from the rest of the output.
            self._search_error = f"the output is over {_WINDOW_LENGTH:,} characters; use `Lacks:`"
        elif self._buffered_length >= _WINDOW_LENGTH:
            window = "".join(self._chunks)
            match_end = self._find_match_end(window)
            has_lookahead = re.search(r"\$|\\[ZzbB]|\(\?[!=]", self._regex.pattern)
            self._matched = match_end >= 0 and (
                not has_lookahead or match_end < len(window) - MAX_MATCH_LENGTH // 2
            )
            self._chunks = [window[-2 * MAX_MATCH_LENGTH :]]
            self._buffered_length, self._search_offset = 2 * MAX_MATCH_LENGTH, 1_000

    def finish(self) -> Mismatch | None:
        if self._matched or (
            not self._search_error and self._find_match_end("".join(self._chunks)) >= 0
        ):
            return None
        return Mismatch(f"output matches: {self._regex.pattern}", self._search_error or "no match")

    def _find_match_end(self, text: str) -> int:
        """Return the end offset of the first match in `text`, or -1."""
        if _extract_literal_prefix(self._regex.pattern) not in text:
            return -1
        if _is_safe_in_process(self._regex.pattern, len(text)):
            match = self._regex.search(text, self._search_offset)
            return match.end() if match else -1
        arguments = [
            _SEARCH_SUBPROCESS_SOURCE,
            self._regex.pattern,
            str(self._search_offset),
            str(REGEX_TIMEOUT_SECONDS),
        ]
        completed = subprocess.run(
            [sys.executable, "-I", "-S", "-c", *arguments], input=text.encode(), capture_output=True
        )
        if completed.returncode == 0:
            return int(completed.stdout)
        self._search_error = "the search could not be finished"
        if completed.returncode == -signal.SIGALRM:
            self._search_error = (
                f"the search was stopped after {REGEX_TIMEOUT_SECONDS} s; simplify the pattern"
            )
        return -1


def _extract_literal_prefix(pattern: str) -> str:
    """Return the literal that `pattern` starts with; `in` rejects a window much faster
    than `re`.
    """
    match = re.match(r"\^?([\w ,:=-]+)(?![*?{])", pattern)
    return match[1] if match and "|" not in pattern else ""


def _is_safe_in_process(pattern: str, text_length: int) -> bool:
    """Return whether worst-case backtracking is small. A false negative only costs a subprocess."""
    if re.search(r"\)[*+{]|\(\?[a-zA-Z]*x", pattern):
        return False
    quantifier_count = sum(map(pattern.count, "*+{"))
    branch_count = sum(map(pattern.count, "?|"))
    return bool(text_length ** (quantifier_count + 1) * 2**branch_count <= _MAX_IN_PROCESS_STEPS)
