"""Match the `Output:` expectation, with `...` wildcards, without backtracking."""

from collections import deque
from collections.abc import Sequence

from gates.models import Mismatch
from gates.output import MAX_EXCERPT_LENGTH, MAX_EXCERPT_LINES, LineBuffer

WILDCARD = "..."
_LinePattern = list[str]  # The literal pieces of one line, between its wildcards.


class OutputExpectation:
    """Requires the whole output to match, ignoring leading and trailing blank lines.

    Lines of `...` split the pattern into segments. The first is anchored to the start of the
    output, the last to its end, and each other segment matches at its earliest position.
    """

    def __init__(self, expected: str) -> None:
        lines = [line.rstrip(" \t\r") for line in expected.split("\n")]
        self._expected = "\n".join(lines).strip("\n")
        self._first_segment, *other_segments = _split_segments(self._expected)
        self._last_segment = other_segments.pop() if other_segments else None
        self._middle_segments = deque(segment for segment in other_segments if segment)
        self._line_buffer = LineBuffer()
        self._recent_lines: deque[str] = deque(maxlen=self._get_next_segment_length())
        self._line_count = 0
        self._pending_blank_count = 0
        self._first_difference = ""
        self._output_head = ""

    def feed(self, text: str) -> None:
        self._output_head += text[: MAX_EXCERPT_LENGTH + 1 - len(self._output_head)]
        if not self._first_difference:
            self._consume_lines(self._line_buffer.feed(text))

    def finish(self) -> Mismatch | None:
        self._consume_lines(self._line_buffer.finish())
        complete = self._line_count >= len(self._first_segment) and not self._middle_segments
        if (
            not self._first_difference
            and complete
            and _matches_segment(self._last_segment or [], self._recent_lines)
        ):
            return None
        return Mismatch(self._expected or "no output", self._format_actual())

    def _get_next_segment_length(self) -> int:
        return len(self._middle_segments[0] if self._middle_segments else self._last_segment or [])

    def _consume_lines(self, block: str) -> None:
        body = block.rstrip("\n")
        if not body:
            self._pending_blank_count += len(block)
            return
        # Buffer blank lines until a non-blank line follows them.
        pending_blanks = "\n" * min(self._pending_blank_count, len(self._expected) + 1)
        lines = (pending_blanks + body if self._line_count else body.lstrip("\n")).split("\n")
        self._pending_blank_count = len(block) - len(body) - 1
        for index, line in enumerate(lines):
            if self._first_difference:
                return
            if (
                self._last_segment is not None
                and self._line_count >= len(self._first_segment)
                and not self._middle_segments
            ):
                self._line_count += len(lines) - index
                self._recent_lines.extend(lines[max(index, len(lines) - len(self._last_segment)) :])
                return
            self._consume_line(line)

    def _consume_line(self, line: str) -> None:
        self._line_count += 1
        if self._line_count <= len(self._first_segment) or self._last_segment is None:
            if not _matches_segment(
                self._first_segment[self._line_count - 1 : self._line_count], [line]
            ):
                self._first_difference = (
                    f"[first difference, line {self._line_count}: {line[:200]}]"
                )
            return
        self._recent_lines.append(line)
        if _matches_line(self._middle_segments[0][-1], line) and _matches_segment(
            self._middle_segments[0], self._recent_lines
        ):
            self._middle_segments.popleft()
            self._recent_lines = deque(maxlen=self._get_next_segment_length())

    def _format_actual(self) -> str:
        head = self._output_head.strip("\n")
        truncated = "\n".join(head.split("\n")[: 2 * MAX_EXCERPT_LINES])
        if truncated == head and len(self._output_head) <= MAX_EXCERPT_LENGTH:
            return head or "no output"
        return f"{truncated}\n…\n{self._first_difference}".rstrip()


def _split_segments(expected: str) -> list[list[_LinePattern]]:
    segments: list[list[_LinePattern]] = [[]]
    for line in expected.split("\n") if expected else []:
        if line.strip() == WILDCARD:
            segments.append([])
        else:
            segments[-1].append(line.split(WILDCARD))
    return segments


def _matches_segment(segment: Sequence[_LinePattern], lines: Sequence[str]) -> bool:
    return len(segment) == len(lines) and all(map(_matches_line, segment, lines))


def _matches_line(literals: _LinePattern, line: str) -> bool:
    if len(literals) == 1:
        # On macOS, wc pads its count on the left.
        return literals[0] == (line.lstrip(" ") if literals[0].isdigit() else line)
    if not line.startswith(literals[0]):
        return False
    position = len(literals[0])
    for literal in literals[1:-1]:
        position = line.find(literal, position)
        if position < 0:
            return False
        position += len(literal)
    return line.endswith(literals[-1], position)
