"""Adapter for any agent that implements the Agent Client Protocol (ACP) over stdio."""

import asyncio
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import IO

from gates.process.session import ProcessSession, StreamEndReason
from scaffold.agents.acp.client import AcpClient
from scaffold.agents.acp.transport import PipeTransport
from scaffold.agents.base import ExitReason, SessionRequest, SessionResult, classify_error_message
from scaffold.agents.custom_command import build_shell_argv
from scaffold.agents.host import SessionHost
from scaffold.agents.spec import AcpSpec, AgentSpec

_CANCEL_GRACE_SECONDS = 2.0  # Time for the agent to stop its tools and report its cost.
_MAX_STDERR_BYTES = 2_000


class AcpAdapter:
    has_command_allowlist = True

    def __init__(self, name: str, argv: Sequence[str], spec: AcpSpec, model: str) -> None:
        self.name = name
        self.reports_cost = spec.reports_cost
        self.api_key_env_var = spec.api_key_env_var
        self.permissions = "edit the project, and run only the commands below"
        self._spec = spec
        self._argv = list(argv)
        self._protocol_model = "" if spec.model_option else model
        if model and spec.model_option:
            self._argv.append(f"{spec.model_option}={model}")

    def run_session(self, request: SessionRequest, host: SessionHost) -> SessionResult:
        """Run the protocol on a helper thread, while this one reads output and enforces limits."""
        client = AcpClient(self._spec, request, host, self._protocol_model)
        stderr_path = host.temp_directory / "stderr"
        with ExitStack() as stack:
            loop = stack.enter_context(_run_event_loop())
            stderr = stack.enter_context(stderr_path.open("wb"))
            agent_process, agent_stdin = self._start_agent(stack, request, host, stderr)
            transport = PipeTransport(loop, agent_stdin)
            outcome = asyncio.run_coroutine_threadsafe(client.run_session(transport), loop)
            try:
                stream_end = agent_process.stream_output(
                    transport.feed_output,
                    timeout=request.timeout_seconds,
                    idle_timeout=request.idle_timeout_seconds,
                    cancel=host.cancel,
                    until=outcome.done,
                )
            finally:
                if not outcome.done():
                    asyncio.run_coroutine_threadsafe(client.cancel_turn(), loop)
                    agent_process.stream_output(
                        transport.feed_output, timeout=_CANCEL_GRACE_SECONDS, until=outcome.done
                    )
                exit_code = agent_process.exit_status
                agent_process.terminate(scan_session=True)
                transport.end_output()
                result = outcome.result()
        if stream_end is StreamEndReason.IDLE:
            return client.build_result(ExitReason.IDLE_TIMEOUT)
        if stream_end in (StreamEndReason.TIMED_OUT, StreamEndReason.CANCELLED):
            return client.build_result(ExitReason.TIMED_OUT)
        if result:
            return result
        error_text = stderr_path.read_bytes()[-_MAX_STDERR_BYTES:].decode(errors="replace").strip()
        error_text = error_text or "\n".join(transport.text_lines)
        message = f"{error_text}\nThe agent exited with status {exit_code} during the ACP session."
        last_line = error_text.rpartition("\n")[2]
        return client.build_result(classify_error_message(last_line), message.strip())

    def _start_agent(
        self, stack: ExitStack, request: SessionRequest, host: SessionHost, stderr: IO[bytes]
    ) -> tuple[ProcessSession, IO[bytes]]:
        """Return the agent's process and its stdin, both of which `stack` closes."""
        launch = self._spec.review if request.is_read_only else self._spec.run
        argv = [*self._argv, *launch.arguments]
        for option, (file_name, content) in launch.file_options.items():
            (path := host.temp_directory / file_name).write_text(content)
            argv += [option, str(path)]
        read_fd, write_fd = os.pipe()
        stack.enter_context(suppress(BrokenPipeError))  # Closing flushes what the agent never read.
        agent_stdin = stack.enter_context(open(write_fd, "wb"))  # noqa: SIM115
        with open(read_fd, "rb") as pipe:
            agent_process = host.start_agent(argv, launch.environment, stdin=pipe, stderr=stderr)
        return stack.enter_context(agent_process), agent_stdin


def create_registered_adapter(spec: AgentSpec, model: str) -> AcpAdapter:
    return AcpAdapter(spec.name, [spec.name], spec.acp, model)


def create_command_adapter(command: str, model: str) -> AcpAdapter:
    adapter = AcpAdapter(command, build_shell_argv(command), AcpSpec(), model)
    adapter.permissions += ", if it asks before it acts"
    return adapter


@contextmanager
def _run_event_loop() -> Iterator[asyncio.AbstractEventLoop]:
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield loop
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
