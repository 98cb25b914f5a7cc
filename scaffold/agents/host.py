"""The directory, environment and activity reporting that an adapter gets for one session."""

import os
import shlex
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from gates.environment import get_user_environment
from gates.process.session import ProcessSession, start_process
from scaffold.agents.environment import RUN_ENV_VAR
from scaffold.core.secrets import redact_secrets
from scaffold.core.text import truncate_text

_WRITE_PID_WRAPPER = ("/bin/sh", "-c", 'echo $$ >"$0"; exec "$@"')


@dataclass(frozen=True)
class SessionHost:
    root: Path
    temp_directory: Path  # Deleted after the session.
    environment: Mapping[str, str]  # Overrides the user's variables.
    on_activity: Callable[[str], None]
    pid_file: Path | None  # Receives the process group id before the agent starts.
    cancel: threading.Event | None

    def start_agent(
        self,
        argv: Sequence[str],
        extra_environment: Mapping[str, str],
        *,
        stdin: str | IO[bytes],
        stderr: IO[bytes] | None = None,
    ) -> ProcessSession:
        environment = {**get_user_environment(), **self.environment, **extra_environment}
        search_path = (str(self._create_launcher().parent), environment.get("PATH", os.defpath))
        environment |= {
            "PATH": os.pathsep.join(search_path),
            "PWD": str(self.root),
            RUN_ENV_VAR: "1",
        }
        argv = [*_WRITE_PID_WRAPPER, str(self.pid_file or os.devnull), *argv]
        return start_process(argv, self.root, environment, stdin=stdin, stderr=stderr)

    def report_activity(self, activity: str) -> None:
        """Pass `activity` to `on_activity` as one short line without secrets."""
        activity = redact_secrets(activity[:2_000]).replace(f"{self.root}/", "")
        if words := activity.split():
            self.on_activity(truncate_text(" ".join(words), 160))

    def _create_launcher(self) -> Path:
        """Write a `scaffold` executable, which may not be on PATH when started by uvx or a path."""
        launcher = self.temp_directory / "bin/scaffold"
        launcher.parent.mkdir()
        entry_point = Path(__file__).parents[1] / "__main__.py"
        launcher.write_text(
            f'#!/bin/sh\nexec {shlex.join([sys.executable, "-P", str(entry_point)])} "$@"\n'
        )
        launcher.chmod(0o755)
        return launcher
