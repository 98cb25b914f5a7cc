"""Run one agent session within its limits, and terminate every process that it started."""

import tempfile
import threading
from collections.abc import Callable, Mapping
from pathlib import Path

from scaffold.agents.base import AgentAdapter, SessionRequest, SessionResult
from scaffold.agents.host import SessionHost
from scaffold.core.secrets import redact_secrets


def run_agent_session(
    adapter: AgentAdapter,
    request: SessionRequest,
    root: Path,
    *,
    on_activity: Callable[[str], None] = lambda _: None,
    pid_file: Path | None = None,
    cancel: threading.Event | None = None,
    environment: Mapping[str, str] | None = None,
) -> SessionResult:
    """Run a session in `root`, with the extra variables `environment`.

    The process group id is written to `pid_file` before the agent starts.
    """
    prompt = redact_secrets(request.prompt.encode(errors="replace").decode())
    with tempfile.TemporaryDirectory(prefix="scaffold-", ignore_cleanup_errors=True) as directory:
        host = SessionHost(root, Path(directory), environment or {}, on_activity, pid_file, cancel)
        return adapter.run_session(request._replace(prompt=prompt), host)


def format_final_message(result: SessionResult, max_length: int = 600) -> str:
    """Return the last `max_length` characters of the agent's message, with secrets redacted."""
    message = redact_secrets(result.message[-20_000:]).strip()
    return message if len(message) <= max_length else f"…{message[-max_length:]}"
