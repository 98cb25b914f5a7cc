"""A bounded buffer that passes gate output from worker threads to the screen."""

import threading
import time
from collections import deque
from itertools import groupby

from scaffold.core.secrets import redact_output
from scaffold.documents.models import Gate
from scaffold.progress.gate_runner import GateObserver, GateRun
from tui.styled_text import DisplayLine, sanitize_text
from tui.views.results import format_gate_result_lines, format_gate_start_lines

MAX_OUTPUT_LINES = 2_000
_MAX_LINE_LENGTH = 1_000


class OutputStream(GateObserver):
    """Buffers the last `MAX_OUTPUT_LINES` lines of one operation's gate output."""

    streams_output = True

    def __init__(self, label: str) -> None:
        super().__init__()
        self.label = label
        self.start_time = time.monotonic()
        self._lines: deque[DisplayLine] = deque(maxlen=MAX_OUTPUT_LINES)
        self._partial_line = ""
        self._lock = threading.Lock()

    def on_gate_start(self, gate: Gate, *, has_run_before: bool) -> None:
        self._append_lines(format_gate_start_lines(gate))

    def on_gate_output(self, gate: Gate, text: str) -> None:
        with self._lock:
            *complete_lines, partial_line = (self._partial_line + text).split("\n")
            self._partial_line = partial_line[: _MAX_LINE_LENGTH + 1]
            self._lines.extend(
                line[: _MAX_LINE_LENGTH + 1] for line in complete_lines[-MAX_OUTPUT_LINES:]
            )

    def on_gate_finish(self, run: GateRun) -> None:
        self._append_lines(format_gate_result_lines(run))

    def drain_lines(self) -> tuple[list[DisplayLine], str]:
        """Return the complete lines since the previous call, and the current partial line."""
        with self._lock:
            lines, partial_line = list(self._lines), self._partial_line
            self._lines.clear()
        display_lines: list[DisplayLine] = []
        for is_output, group in groupby(lines, key=lambda line: isinstance(line, str)):
            if is_output:  # Redacted together, since a private key spans lines.
                block = redact_output("\n".join(map(str, group)))
                display_lines += map(_sanitize_output_line, block.split("\n"))
            else:
                display_lines += group
        return display_lines, _sanitize_output_line(redact_output(partial_line))

    def _append_lines(self, lines: list[DisplayLine]) -> None:
        with self._lock:
            self._lines.extend([self._partial_line, *lines] if self._partial_line else lines)
            self._partial_line = ""


def _sanitize_output_line(line: str) -> str:
    line = line if len(line) <= _MAX_LINE_LENGTH else f"{line[:_MAX_LINE_LENGTH]}…"
    return line if line.isprintable() else sanitize_text(line)
