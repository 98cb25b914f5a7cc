"""Progress of running gates, on stderr."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from scaffold.cli.output import print_progress
from scaffold.core.text import format_list
from scaffold.documents.models import Gate
from scaffold.progress.gate_runner import GateObserver, GateRun
from scaffold.render import style
from scaffold.render.style import finalize_text

_SPINNER_FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_MAX_LOGGED_COMMANDS = 20
_PROGRESS_INTERVAL_SECONDS = 10
_MAX_TAIL_LENGTH = 8_000  # Enough to keep a secret with its label, or a key with its header.
_CLEAR_LINE = "\r\x1b[K"


@contextmanager
def show_gate_progress() -> Iterator[GateObserver]:
    """Yield an observer that logs new gate commands and, on a terminal, draws a status line."""
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield _CommandLogger()
        return
    status_line = _StatusLine()
    try:
        yield status_line
    finally:
        status_line.close()


class _CommandLogger(GateObserver):
    """Logs a gate's command before its first run in this checkout, since CHECKLIST is code."""

    def __init__(self) -> None:
        super().__init__()
        self._logged_count = 0
        self._last_progress_time = time.monotonic()

    def on_progress(self, message: str) -> None:
        if time.monotonic() - self._last_progress_time >= _PROGRESS_INTERVAL_SECONDS:
            self._last_progress_time = time.monotonic()
            print_progress(style.dim(message))

    def on_gate_start(self, gate: Gate, *, has_run_before: bool) -> None:
        if not has_run_before and self._logged_count < _MAX_LOGGED_COMMANDS:
            from scaffold.core.secrets import redact_secrets

            self._logged_count += 1
            command = redact_secrets(gate.spec.command)
            print_progress(style.dim(f"Running gate {gate.id}: {command}"))


class _StatusLine(_CommandLogger):
    """One line, redrawn in place, with the running gates, elapsed time and latest output."""

    streams_output = True

    def __init__(self) -> None:
        super().__init__()
        self._start_times: dict[str, float] = {}
        self._finished_count = 0
        self._output_tail = ""
        self._terminal_lock = threading.Lock()
        self._closed = threading.Event()
        self._redraw_thread = threading.Thread(target=self._redraw_until_closed, daemon=True)
        self._redraw_thread.start()

    def on_gate_start(self, gate: Gate, *, has_run_before: bool) -> None:
        with self._terminal_lock:
            sys.stderr.write(_CLEAR_LINE)
            super().on_gate_start(gate, has_run_before=has_run_before)
            self._start_times[gate.id] = time.monotonic()
            self._output_tail = f"{gate.spec.command}\n"

    def on_gate_output(self, gate: Gate, text: str) -> None:
        self._output_tail = (self._output_tail + text)[-_MAX_TAIL_LENGTH:]

    def on_gate_finish(self, run: GateRun) -> None:
        with self._terminal_lock:
            self._start_times.pop(run.gate.id, None)
            self._finished_count += 1

    def on_progress(self, message: str) -> None:
        with self._terminal_lock:
            line = f"{_CLEAR_LINE}\x1b[?7l{finalize_text(message)}\x1b[?7h"
            print(line, end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        self._closed.set()
        self._redraw_thread.join()
        print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)

    def _redraw_until_closed(self) -> None:
        while not self._closed.wait(0.1):
            with self._terminal_lock:
                if self._start_times:
                    # Disable line wrapping, or a long line would move the next redraw down.
                    line = f"{_CLEAR_LINE}\x1b[?7l{self._format_line()}\x1b[?7h"
                    print(line, end="", file=sys.stderr, flush=True)

    def _format_line(self) -> str:
        from scaffold.core.secrets import redact_output

        last_line = redact_output(self._output_tail).rstrip().rpartition("\n")[2][-400:]
        elapsed_seconds = time.monotonic() - min(self._start_times.values())
        frame = _SPINNER_FRAMES[int(elapsed_seconds * 10) % len(_SPINNER_FRAMES)]
        finished_suffix = f", {self._finished_count} finished" if self._finished_count else ""
        text = (
            f"{frame} Gate {format_list(list(self._start_times), 4)} "
            f"({elapsed_seconds:.0f}s{finished_suffix})"
        )
        return finalize_text(f"{text}  {' '.join(last_line.split())[:200]}")
