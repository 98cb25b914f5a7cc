"""The base of adapters for programs that read one prompt from stdin and print their progress."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from gates.process.session import StreamEndReason
from scaffold.agents.base import ExitReason, SessionRequest, SessionResult
from scaffold.agents.host import SessionHost
from scaffold.llm.json_stream import LineBuffer

_MAX_ACTIVITY_LINES = 5  # Only the last lines of each output chunk are reported.


class OutputParser(Protocol):
    """Parses the output of one session, line by line."""

    def parse_line(self, line: str) -> str:
        """Consume `line`, and return the agent activity that it reports, or ""."""

    def build_result(self, exit_code: int | None) -> SessionResult | None:
        """Return the session's result.

        `exit_code` is None if the process was killed; the result is then None unless the agent had
        already finished.
        """


class HeadlessAdapter(ABC):
    streams_output: bool  # If True, the idle timeout applies.
    extra_environment: Mapping[str, str] = {}

    @abstractmethod
    def build_argv(self, request: SessionRequest, temp_directory: Path) -> list[str]:
        """Return the command line for `request`. Files that it refers to go in `temp_directory`."""

    @abstractmethod
    def create_output_parser(self) -> OutputParser: ...

    def run_session(self, request: SessionRequest, host: SessionHost) -> SessionResult:
        parser = self.create_output_parser()
        recent_activity: deque[str] = deque(maxlen=_MAX_ACTIVITY_LINES)
        line_buffer = LineBuffer(
            lambda line: recent_activity.extend(filter(str.strip, [parser.parse_line(line)]))
        )

        def handle_output(chunk: bytes) -> None:
            line_buffer.feed(chunk)
            while recent_activity:
                host.report_activity(recent_activity.popleft())

        argv = self.build_argv(request, host.temp_directory)
        with host.start_agent(argv, self.extra_environment, stdin=request.prompt) as agent_process:
            stream_end = agent_process.stream_output(
                handle_output,
                timeout=request.timeout_seconds,
                idle_timeout=request.idle_timeout_seconds if self.streams_output else None,
                cancel=host.cancel,
            )
            exit_code = agent_process.exit_status
        handle_output(b"\n")
        timeout_result = SessionResult(
            ExitReason.IDLE_TIMEOUT if stream_end is StreamEndReason.IDLE else ExitReason.TIMED_OUT
        )
        return parser.build_result(exit_code) or timeout_result
