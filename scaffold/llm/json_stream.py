"""Parse an agent program's output: one JSON event per line, mixed with plain text lines."""

import json
from collections.abc import Callable
from typing import Any

StreamEvent = dict[str, Any]
_MAX_LINE_BYTES = 20_000_000


class LineBuffer:
    """Buffers output chunks, and calls `on_line` with each complete line."""

    def __init__(self, on_line: Callable[[str], object]) -> None:
        self._on_line = on_line
        self._pending = bytearray()

    def feed(self, chunk: bytes) -> None:
        self._pending += chunk
        if b"\n" in chunk:
            *complete_lines, self._pending = self._pending.split(b"\n")
            for line in complete_lines:
                self._on_line(line.decode(errors="replace"))
        elif len(self._pending) > _MAX_LINE_BYTES:
            self.flush()

    def flush(self) -> None:
        if self._pending:
            self.feed(b"\n")


def parse_stream_event(line: str) -> StreamEvent:
    """Return the JSON object on `line`, or an empty dict for a plain text line."""
    try:
        event = json.loads(line)
    except ValueError:
        return {}
    return event if isinstance(event, dict) else {}
