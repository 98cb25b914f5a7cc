"""Run the `Serve:` command for the duration of one gate."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from gates.environment import find_bash
from gates.expectations import ContainsExpectation
from gates.hints import explain_failure, explain_start_failure, find_missing_program
from gates.models import GateOutcome, GateResult, Mismatch
from gates.output import OutputBuffer, OutputSanitizer, format_output_excerpt
from gates.process.session import ProcessSession, StreamEndReason, start_process


class GateServer:
    def __init__(self, command: str, ready_text: str, redact: Callable[[str], str]) -> None:
        self._redact = redact
        self._command = command
        self._ready_text = ready_text.strip()
        self._ready_expectation = ContainsExpectation(self._ready_text)
        self._sanitizer = OutputSanitizer()
        self.output_buffer = OutputBuffer()

    @contextmanager
    def run_in_background(
        self,
        directory: Path,
        variables: dict[str, str],
        timeout: float,
        cancel: threading.Event | None,
    ) -> Iterator[GateResult | None]:
        """Start the server; yield None once it is ready, or else the gate's failure result."""
        # Python buffers output on a pipe, which would delay the ready text.
        variables = variables | {"PYTHONUNBUFFERED": "1"}
        # `wait` keeps bash alive for a server that was put in the background.
        script = f"{self._command}\nstatus=$?; [ $status = 0 ] || exit $status; wait"
        with start_process(
            [find_bash(), "-c", script, "bash"], directory, variables
        ) as server_process:
            end_reason = server_process.stream_output(
                self._handle_output, timeout=timeout, cancel=cancel, until=self._is_ready
            )
            if self._is_ready() and not server_process.exit_status:
                with self._drain_in_background(server_process):
                    yield None
            else:
                yield self._make_startup_failure(end_reason, server_process.exit_status, timeout)

    def _is_ready(self) -> bool:
        return self._ready_expectation.is_satisfied

    def _handle_output(self, chunk: bytes) -> None:
        text = self._sanitizer.feed(chunk)
        self._ready_expectation.feed(text)
        self.output_buffer.feed(text)

    @contextmanager
    def _drain_in_background(self, server_process: ProcessSession) -> Iterator[None]:
        """Read the server's output on a thread, since a full pipe would block the server."""
        stop_event = threading.Event()
        reader_thread = threading.Thread(
            target=lambda: server_process.stream_output(
                self._handle_output, timeout=float("inf"), cancel=stop_event
            ),
            daemon=True,
        )
        reader_thread.start()
        try:
            yield
        finally:
            stop_event.set()
            reader_thread.join()

    def _make_startup_failure(
        self, end_reason: StreamEndReason, exit_status: int | None, timeout: float
    ) -> GateResult:
        output_tail = format_output_excerpt(self.output_buffer.get_text(), self._redact)
        expected = f"the server prints: {self._ready_text}"
        if end_reason is StreamEndReason.CANCELLED:
            return GateResult(GateOutcome.CANCELLED, excerpt=output_tail)
        if end_reason is StreamEndReason.TIMED_OUT:
            timeout_mismatch = Mismatch(expected, f"not printed in {timeout:g} s")
            hint = "Compare the `Serve:` line's text with what the server prints."
            return GateResult(
                GateOutcome.TIMED_OUT,
                mismatches=(timeout_mismatch,),
                hint=hint,
                excerpt=output_tail,
            )
        start_hint = explain_start_failure(exit_status, output_tail)
        return GateResult(
            GateOutcome.BROKEN if start_hint else GateOutcome.FAILED,
            mismatches=(Mismatch(expected, f"the server exited with status {exit_status}"),),
            hint=start_hint or explain_failure(exit_status, output_tail),
            missing_name=find_missing_program(exit_status, output_tail),
            excerpt=output_tail,
        )
