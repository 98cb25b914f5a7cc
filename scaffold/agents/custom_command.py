"""Adapter for any shell command that reads its prompt from stdin."""

import os
import shlex
import shutil
from collections import deque
from pathlib import Path

from gates.environment import find_bash
from scaffold.agents.base import ExitReason, SessionRequest, SessionResult
from scaffold.agents.headless import HeadlessAdapter, OutputParser

_EXIT_CODE_REASONS = {
    0: ExitReason.FINISHED,
    os.EX_TEMPFAIL: ExitReason.RATE_LIMITED,
    126: ExitReason.NOT_STARTED,
    127: ExitReason.NOT_STARTED,
}
_MAX_OUTPUT_LINES = 2_000
_MAX_LINE_LENGTH = 200_000


class CustomCommandAdapter(HeadlessAdapter):
    streams_output = False  # Many programs print nothing until they exit.
    reports_cost = False
    has_command_allowlist = False
    api_key_env_var = ""
    permissions = "do whatever you can: scaffold does not confine it"

    def __init__(self, command: str) -> None:
        self.name = command
        self._argv = build_shell_argv(command)

    def build_argv(self, request: SessionRequest, temp_directory: Path) -> list[str]:
        return self._argv

    def create_output_parser(self) -> OutputParser:
        return _PlainOutputParser()


def build_shell_argv(command: str) -> list[str]:
    """Return the argv that runs `command`, a shell script or an unquoted path of an executable.

    A path is relative to the working directory, not the project root.
    """
    is_path = os.sep in command and shutil.which(command)
    return [find_bash(), "-c", shlex.quote(os.path.abspath(command)) if is_path else command]


class _PlainOutputParser:
    def __init__(self) -> None:
        self._lines: deque[str] = deque(maxlen=_MAX_OUTPUT_LINES)

    def parse_line(self, line: str) -> str:
        self._lines.append(line[:_MAX_LINE_LENGTH])
        return line

    def build_result(self, exit_code: int | None) -> SessionResult | None:
        if exit_code is None:
            return None
        message = "\n".join(self._lines).strip() or (
            f"Exit status {exit_code}." if exit_code else ""
        )
        return SessionResult(_EXIT_CODE_REASONS.get(exit_code, ExitReason.FAILED), message)
