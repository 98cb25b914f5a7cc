"""Run one gate and evaluate its expectations."""

import os
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from gates.environment import add_project_programs, build_gate_environment, read_go_flags
from gates.expectations import build_expectations
from gates.launcher import CommandFailure, launch_gate, needs_terminal
from gates.lint import find_syntax_error
from gates.models import GateOutcome, GateResult, GateSpec, Mismatch, get_gate_script
from gates.output import OutputBuffer, OutputSanitizer, format_output_excerpt
from gates.process.session import StreamEndReason
from gates.process.terminal import PromptResponder
from gates.shell.parser import check_syntax_with_bash, list_simple_commands, split_simple_command
from gates.shell.searches import SEARCH_ERROR_PATTERN, is_indirect_search
from gates.test_commands import ScriptResolver, list_gate_commands
from gates.test_counts import ExecutedTestCounter


def run_gate_spec(
    spec: GateSpec,
    root: Path,
    *,
    log_path: Path | None = None,
    on_output: Callable[[str], None] | None = None,
    cancel: threading.Event | None = None,
    environment: Mapping[str, str] | None = None,
    resolve_scripts: ScriptResolver | None = None,
    redact: Callable[[str], str] = str,
) -> GateResult:
    """Run `spec` under `root` and return its result. Thread-safe; never leaves a child running.

    `log_path` is written only if there is output, and the gate did not pass or the excerpt is
    truncated. `environment` overrides variables of this process. `resolve_scripts` finds the test
    runners behind tasks such as `make test`. `redact` is applied to the output that the result
    quotes, and not to the log.
    """
    if cancel and cancel.is_set():
        return GateResult(GateOutcome.CANCELLED)
    if message := _find_directory_error(spec.directory, root):
        return GateResult(GateOutcome.BROKEN, hint=message, missing_name=spec.directory)
    if message := find_syntax_error(spec):
        return _make_syntax_error_result(message)
    if log_path:  # A stale log could be mistaken for this run's, or match a search of the project.
        with suppress(OSError):
            log_path.unlink()
    start_time = time.monotonic()
    with _capture_test_output(spec, root, resolve_scripts) as command:
        execution = _GateExecution(
            spec, command, root, environment or {}, on_output, cancel, resolve_scripts, redact
        )
        result = (
            execution.run_with_server(*spec.serve)
            if spec.serve
            else execution.run_script(spec.timeout)
        )
    return result._replace(
        seconds=time.monotonic() - start_time,
        mismatches=tuple(item._replace(actual=redact(item.actual)) for item in result.mismatches),
        hint=redact(result.hint),
        log=_save_log_if_needed(execution.output_buffer, result, log_path),
    )


@contextmanager
def _capture_test_output(
    spec: GateSpec, root: Path, resolve_scripts: ScriptResolver | None
) -> Iterator[str]:
    """Yield the command of `spec`, rewritten to save the test output that it would hide."""
    if spec.pipe_to or not ("|" in spec.command or "/dev/null" in spec.command):
        yield spec.command
        return
    import tempfile

    from gates.test_capture import capture_hidden_output

    with tempfile.TemporaryDirectory(prefix="gate-", ignore_cleanup_errors=True) as directory:
        yield capture_hidden_output(
            get_gate_script(spec), root / spec.directory, Path(directory), resolve_scripts
        )


def _find_directory_error(directory: str, root: Path) -> str | None:
    path = root / directory
    if not os.path.isdir(path):
        return f"The gate's directory `{directory}` does not exist."
    if directory != "." and not path.resolve().is_relative_to(root.resolve()):
        return f"The gate's directory `{directory}` is outside the project."
    return None


def _make_syntax_error_result(message: str) -> GateResult:
    return GateResult(GateOutcome.BROKEN, hint=f"The gate is invalid: {message}")


def _save_log_if_needed(
    output_buffer: OutputBuffer, result: GateResult, log_path: Path | None
) -> str | None:
    is_needed = not result.passed or result.excerpt.startswith("…")
    return (
        output_buffer.save_log(log_path) if log_path and output_buffer.size and is_needed else None
    )


class _GateExecution:
    """The state of one run: output listeners, expectations and the test count."""

    def __init__(
        self,
        spec: GateSpec,
        command: str,
        root: Path,
        environment: Mapping[str, str],
        on_output: Callable[[str], None] | None,
        cancel: threading.Event | None,
        resolve_scripts: ScriptResolver | None,
        redact: Callable[[str], str],
    ) -> None:
        """`command` is executed in place of `spec.command`, which messages quote."""
        self._spec = spec._replace(command=command)
        self._root = root
        self._environment = environment
        self._directory = root / spec.directory
        self._redact = redact
        self._cancel = cancel
        self._script = get_gate_script(spec)
        self._commands = list_simple_commands(self._script)
        self._sanitizer = OutputSanitizer()
        self._expectations = build_expectations(spec)
        self._test_counter = ExecutedTestCounter(
            spec,
            list_gate_commands(get_gate_script(self._spec), self._directory, resolve_scripts),
            self._directory,
        )
        self.output_buffer = OutputBuffer()
        self._listeners: list[Callable[[str], None]] = [
            self.output_buffer.feed,
            self._test_counter.feed,
            *(expectation.feed for expectation in self._expectations),
            *([on_output] if on_output else []),
        ]

    def run_with_server(self, command: str, ready_text: str) -> GateResult:
        """Run the gate while `command` serves. Server output is logged but never matched."""
        from gates.server import GateServer

        server, timeout = GateServer(command, ready_text, self._redact), self._spec.timeout
        deadline = time.monotonic() + timeout
        try:
            with server.run_in_background(
                self._directory, self._build_environment(), timeout, self._cancel
            ) as startup_failure:
                result = startup_failure or self.run_script(deadline - time.monotonic())
        except OSError as error:
            return GateResult(GateOutcome.BROKEN, hint=f"The server could not be started: {error}")
        if server.output_buffer.size and not result.passed:
            self.output_buffer.feed(f"\n[the server's output]\n{server.output_buffer.get_text()}")
        return result

    def run_script(self, timeout: float) -> GateResult:
        with ExitStack() as stack:
            try:
                gate = stack.enter_context(
                    launch_gate(self._spec, self._directory, self._build_script_environment())
                )
            except OSError as error:
                return GateResult(GateOutcome.BROKEN, hint=f"The command could not start: {error}")
            responder = PromptResponder(self._spec.answers, gate.process.output_fd)
            self._listeners.append(responder.feed)
            end_reason = gate.process.stream_output(
                self._dispatch_output, timeout=timeout, cancel=self._cancel
            )
            exit_status, failures = gate.process.exit_status, gate.read_failures()
        self._listeners.remove(responder.feed)
        self._dispatch_output(b"", final=True)
        output_tail = format_output_excerpt(self.output_buffer.get_text(), self._redact)
        prompt_mismatches = [
            Mismatch(f"the command prompts: {prompt}", "no such prompt")
            for prompt, _ in responder.pending_answers
        ]
        if end_reason is StreamEndReason.CANCELLED:
            return GateResult(GateOutcome.CANCELLED, excerpt=output_tail)
        if end_reason is StreamEndReason.TIMED_OUT or exit_status is None:
            timeout_mismatch = Mismatch(
                f"the command exits within {self._spec.timeout:g} s", "still running"
            )
            from gates.hints import explain_timeout

            hint = explain_timeout(self._spec, output_tail)
            return GateResult(
                GateOutcome.TIMED_OUT,
                mismatches=(timeout_mismatch, *prompt_mismatches),
                hint=hint,
                excerpt=output_tail,
            )
        return self._evaluate_result(exit_status, failures, prompt_mismatches, output_tail)

    def _build_environment(self, *, terminal: bool = False) -> dict[str, str]:
        variables = build_gate_environment(terminal=terminal) | dict(self._environment)
        return add_project_programs(variables, self._root, self._spec.directory)

    def _build_script_environment(self) -> dict[str, str]:
        variables = self._build_environment(terminal=needs_terminal(self._spec))
        if self._test_counter.needs_verbose_go and (
            (go_flags := read_go_flags(variables, self._directory)) is not None
        ):
            variables["GOFLAGS"] = f"{go_flags} -test.v=true".strip()
            self._test_counter.expect_verbose_go()
        return variables

    def _dispatch_output(self, chunk: bytes, *, final: bool = False) -> None:
        if text := self._sanitizer.feed(chunk, final=final):
            for listener in self._listeners:
                listener(text)

    def _evaluate_result(
        self,
        exit_status: int,
        failures: list[CommandFailure],
        prompt_mismatches: list[Mismatch],
        output_tail: str,
    ) -> GateResult:
        # Bash exits 2 on a syntax error that the grammar let through; bash 3.2 exits 1.
        needs_parsing = split_simple_command(self._script) is None
        if (
            exit_status in (1, 2)
            and needs_parsing
            and (message := check_syntax_with_bash(self._script))
        ):
            return _make_syntax_error_result(message)._replace(
                exit=exit_status, excerpt=output_tail
            )
        expected_failure = (self._spec.exit, "last")
        failure = next(
            (item for item in failures if (item.exit_status, item.origin) != expected_failure), None
        )
        status_mismatch = self._check_exit_status(exit_status, failure) or self._check_search_error(
            output_tail
        )
        evidence_failure = self._test_counter.finish(succeeded=exit_status == 0)
        candidates = (
            status_mismatch,
            *prompt_mismatches,
            *(item.finish() for item in self._expectations),
            evidence_failure.mismatch if evidence_failure else None,
        )
        mismatches = tuple(filter(None, candidates))
        result = GateResult(
            GateOutcome.PASSED,
            exit=exit_status,
            mismatches=mismatches,
            excerpt=output_tail,
            test_count=self._test_counter.test_count,
            is_summary_hidden=self._test_counter.is_summary_hidden,
        )
        if not mismatches:
            return result
        from gates.hints import explain_failure, explain_start_failure, find_missing_program

        failed_status = failure.exit_status if failure else exit_status
        if status_mismatch and (start_hint := explain_start_failure(failed_status, output_tail)):
            return result._replace(
                outcome=GateOutcome.BROKEN,
                hint=start_hint,
                missing_name=find_missing_program(failed_status, output_tail),
            )
        hint = evidence_failure.hint if evidence_failure else ""
        return result._replace(
            outcome=GateOutcome.FAILED, hint=hint or explain_failure(failed_status, output_tail)
        )

    def _check_exit_status(
        self, exit_status: int, failure: CommandFailure | None
    ) -> Mismatch | None:
        expected = f"exit status {self._spec.exit}"
        if failure is None:
            return (
                Mismatch(expected, f"exit status {exit_status}")
                if exit_status != self._spec.exit
                else None
            )
        lines = self._script.rstrip().split("\n")
        actual = f"exit status {failure.exit_status}"
        if len(lines) > 1 and 0 < failure.line <= len(lines):
            actual += f" from line {failure.line}: {lines[failure.line - 1].strip()[:200]}"
        if failure.origin == "search":
            return Mismatch("the search reads its input without error", actual)
        if exit_status == self._spec.exit:
            expected = f"every {'earlier ' if self._spec.exit else ''}command succeeds"
        return Mismatch(expected, actual)

    def _check_search_error(self, output_tail: str) -> Mismatch | None:
        has_search = any(map(is_indirect_search, self._commands))
        if has_search and (match := re.search(SEARCH_ERROR_PATTERN, output_tail)):
            return Mismatch("the search reads its input without error", match[0])
        return None
