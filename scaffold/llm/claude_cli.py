"""Model backend that runs the `claude` CLI without tools, for users with a login but no API key."""

import json
import math
import os
import tempfile
from pathlib import Path

from gates.process.session import StreamEndReason, start_process
from scaffold.core.errors import ScaffoldError
from scaffold.core.text import truncate_text
from scaffold.llm.base import (
    InvalidReplyError,
    ModelRequest,
    ModelSettings,
    make_idle_timeout_error,
    make_stop_reason_error,
)
from scaffold.llm.json_stream import LineBuffer, StreamEvent, parse_stream_event

CLAUDE_HEADLESS_FLAGS = ("-p", "--output-format", "stream-json", "--verbose")
CLAUDE_ISOLATION_FLAGS = (
    *("--strict-mcp-config", "--safe-mode", "--disable-slash-commands"),
    "--no-session-persistence",
)
# Otherwise `@path` in a prompt would send that file, unredacted.
CLAUDE_NO_ATTACHMENTS_ENV = {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}
_FLAGS = (
    *CLAUDE_HEADLESS_FLAGS,
    "--include-partial-messages",
    "--tools",
    "",
    *CLAUDE_ISOLATION_FLAGS,
)


class ClaudeCliBackend:
    def __init__(self, executable: str, settings: ModelSettings) -> None:
        self._executable = os.path.abspath(executable)
        self._settings = settings
        self.destination = f"{settings.name or 'Claude'} through your `claude` command"

    def generate_reply(self, request: ModelRequest) -> str:
        results: list[StreamEvent] = []
        last_output_line = "no output"

        def handle_line(line: str) -> None:
            nonlocal last_output_line
            match parse_stream_event(line):
                case {"type": "result"} as event:
                    results.append(event)
                case {"type": "stream_event", "event": {"delta": dict(delta)}}:
                    request.on_text(len(delta.get("partial_json", "")))
                case event if not event and line.strip():
                    last_output_line = line.strip()

        self._run_process(request, LineBuffer(handle_line))
        if not results:
            raise _make_cli_error(last_output_line)
        _record_token_usage(results[-1], request)
        return _extract_reply(results[-1])

    def _run_process(self, request: ModelRequest, line_buffer: LineBuffer) -> None:
        """Run `claude` in an empty directory, so that it loads no project settings."""
        # The heading keeps a prompt that starts with a slash from being run as a command.
        prompt, timeout_seconds = f"# Request\n\n{request.prompt}", self._settings.timeout
        with tempfile.TemporaryDirectory() as temp_directory:
            directory = Path(temp_directory)
            argv, environment = self._build_argv(request, directory), self._build_environment()
            with start_process(argv, directory, environment, stdin=prompt) as claude_process:
                end_reason = claude_process.stream_output(
                    line_buffer.feed, timeout=math.inf, idle_timeout=timeout_seconds
                )
                if end_reason is StreamEndReason.IDLE:
                    raise make_idle_timeout_error(timeout_seconds)
        line_buffer.flush()

    def _build_argv(self, request: ModelRequest, temp_directory: Path) -> list[str]:
        system_prompt_path = temp_directory / "system.md"
        system_prompt_path.write_bytes(request.system_prompt.encode())
        schema = json.dumps(request.reply_type.model_json_schema())
        model_flags = [f"--model={self._settings.name}"] if self._settings.name else []
        request_flags = ["--system-prompt-file", str(system_prompt_path), "--json-schema", schema]
        return [self._executable, *_FLAGS, *request_flags, *model_flags]

    def _build_environment(self) -> dict[str, str]:
        return {
            "CLAUDE_CODE_MAX_RETRIES": "2",
            **os.environ,
            "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(self._settings.max_tokens),
            **CLAUDE_NO_ATTACHMENTS_ENV,
        }


def extract_result_message(result: StreamEvent) -> str:
    """Return the final message of a `result` event, or its errors."""
    return str(result.get("result") or "; ".join(result.get("errors") or ()))


def _record_token_usage(result: StreamEvent, request: ModelRequest) -> None:
    usage = result.get("usage") or {}
    request.usage.input_tokens += sum(
        token_count for key, token_count in usage.items() if key.endswith("input_tokens")
    )
    request.usage.output_tokens += usage.get("output_tokens", 0)


def _extract_reply(result: StreamEvent) -> str:
    if result.get("terminal_reason") == "prompt_too_long":
        raise make_stop_reason_error("model_context_window_exceeded")
    if result.get("stop_reason") in ("refusal", "max_tokens"):
        raise make_stop_reason_error(result["stop_reason"])
    if result.get("is_error"):
        message = extract_result_message(result) or "no error message"
        raise _make_cli_error(message, is_rate_limited=result.get("api_error_status") == 429)
    if result.get("structured_output") is None:
        raise InvalidReplyError("The model's reply did not match the requested schema.")
    return json.dumps(result["structured_output"])


def _make_cli_error(message: str, *, is_rate_limited: bool = False) -> ScaffoldError:
    default_fix = "Check that `claude` is up to date and logged in, or set ANTHROPIC_API_KEY."
    return ScaffoldError(
        f"`claude` failed: {truncate_text(message.rstrip('.'), 300)}.",
        fix="Wait until the limit resets, then try again." if is_rate_limited else default_fix,
    )
