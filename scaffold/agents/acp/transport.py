"""An ACP transport over the pipes of a process that another thread reads."""

import asyncio
import json
from collections import deque
from contextlib import suppress
from typing import IO, Any

from scaffold.llm.json_stream import LineBuffer, parse_stream_event

_MAX_TEXT_LINES = 20


class PipeTransport:
    """The SDK calls the coroutines on `loop`; the reading thread calls the other methods."""

    def __init__(self, loop: asyncio.AbstractEventLoop, agent_stdin: IO[bytes]) -> None:
        self._loop = loop
        self._agent_stdin = agent_stdin
        self._messages: asyncio.Queue[dict[str, Any] | None] = asyncio.Queue()
        self._line_buffer = LineBuffer(self._handle_line)
        self.text_lines: deque[str] = deque(maxlen=_MAX_TEXT_LINES)  # Output that is not JSON.

    def feed_output(self, chunk: bytes) -> None:
        self._line_buffer.feed(chunk)

    def end_output(self) -> None:
        self._line_buffer.flush()
        self._enqueue_message(None)

    async def send(self, message: dict[str, Any]) -> None:
        with suppress(BrokenPipeError):  # The agent exited, which `end_output` reports.
            self._agent_stdin.write(f"{json.dumps(message)}\n".encode())
            self._agent_stdin.flush()

    async def receive(self) -> dict[str, Any] | None:
        return await self._messages.get()

    async def close(self) -> None:
        """Do nothing: the adapter owns the pipes."""

    def _handle_line(self, line: str) -> None:
        if message := parse_stream_event(line):
            self._enqueue_message(message)
        elif line.strip():
            self.text_lines.append(line.strip())

    def _enqueue_message(self, message: dict[str, Any] | None) -> None:
        self._loop.call_soon_threadsafe(self._messages.put_nowait, message)
