"""Adapter that runs Claude Code in headless mode."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from scaffold.agents.base import (
    ExitReason,
    SessionRequest,
    SessionResult,
    classify_http_status,
)
from scaffold.agents.headless import HeadlessAdapter, OutputParser
from scaffold.agents.permissions import SECRET_FILE_PATTERNS
from scaffold.agents.spec import AgentSpec
from scaffold.llm.claude_cli import (
    CLAUDE_HEADLESS_FLAGS,
    CLAUDE_ISOLATION_FLAGS,
    CLAUDE_NO_ATTACHMENTS_ENV,
    extract_result_message,
)
from scaffold.llm.json_stream import StreamEvent, parse_stream_event

_USER_ONLY_COMMANDS = ("approve", "signoff", "amend", "close")
_READ_ONLY_FLAGS = ("--tools", "Read,Grep,Glob", "--permission-mode", "dontAsk")
_TOOL_SUMMARY_KEYS = ("command", "file_path", "pattern", "url", "description")


class ClaudeAdapter(HeadlessAdapter):
    streams_output = True
    reports_cost = True
    has_command_allowlist = True
    api_key_env_var = "ANTHROPIC_API_KEY"
    permissions = "edit the project, and run only the commands below"
    extra_environment: Mapping[str, str] = CLAUDE_NO_ATTACHMENTS_ENV

    def __init__(self, spec: AgentSpec, model: str) -> None:
        self.name = spec.name
        self._model_flags = [f"--model={model}"] if model else []

    def build_argv(self, request: SessionRequest, temp_directory: Path) -> list[str]:
        # Pass rules in a file: --allowedTools would split them at commas and brackets.
        settings_path = temp_directory / "settings.json"
        settings_path.write_text(json.dumps({"permissions": _build_permission_rules(request)}))
        access_flags = ["--permission-mode", "acceptEdits"]
        if request.schema:
            access_flags = [*_READ_ONLY_FLAGS, *CLAUDE_ISOLATION_FLAGS, "--setting-sources", "user"]
            access_flags += ["--json-schema", json.dumps(request.schema)]
        session_flags = [
            "--settings",
            str(settings_path),
            "--max-budget-usd",
            f"{max(request.budget, 1e-4):.4f}",
        ]
        return [
            self.name,
            *CLAUDE_HEADLESS_FLAGS,
            *access_flags,
            *session_flags,
            *self._model_flags,
        ]

    def create_output_parser(self) -> OutputParser:
        return _ClaudeOutputParser()


def _build_permission_rules(request: SessionRequest) -> dict[str, list[str]]:
    if request.schema:
        return {"deny": [f"Read(**/{pattern})" for pattern in SECRET_FILE_PATTERNS]}
    # Rules cannot escape `*`, and as a wildcard it would allow far more than the gate's command.
    exact_rules = [
        f"Bash({_escape_rule_text(command)})"
        for command in request.allowed_commands
        if "*" not in command
    ]
    prefix_rules = [f"Bash({_escape_rule_text(prefix)} *)" for prefix in request.allowed_prefixes]
    return {
        "allow": [*exact_rules, *prefix_rules, "mcp__scaffold"],
        "deny": [f"Bash(scaffold {command} *)" for command in _USER_ONLY_COMMANDS],
    }


def _escape_rule_text(command: str) -> str:
    return re.sub(r"[\\()]", r"\\\g<0>", command)


class _ClaudeOutputParser:
    def __init__(self) -> None:
        self._result: StreamEvent = {}
        self._is_working = True
        self._has_started = False
        self._rate_limit: StreamEvent = {}
        self._error = ""
        self._last_output_line = ""

    def parse_line(self, line: str) -> str:
        event = parse_stream_event(line)
        self._has_started |= bool(event)
        match event:
            case {"type": "result"}:  # Background subagents emit several results; use the last.
                self._result, self._is_working = event, False
            case {"type": "rate_limit_event", "rate_limit_info": dict(rate_limit)}:
                self._rate_limit = rate_limit if rate_limit.get("status") == "rejected" else {}
            case {"type": "system", "subtype": "api_retry"}:
                return "retrying its service"
            case {"type": "assistant", "message": {"content": [*_, dict(block)]}}:
                self._is_working, self._error = True, str(event.get("error") or "")
                return _describe_content_block(block)
            case _ if not event and line.strip():
                self._last_output_line = line.strip()
        return ""

    def build_result(self, exit_code: int | None) -> SessionResult | None:
        result = self._result
        if exit_code is None and self._is_working:
            return None
        if not result:
            exit_reason = ExitReason.FAILED if self._has_started else ExitReason.NOT_STARTED
            return SessionResult(
                exit_reason,
                self._last_output_line or f"Claude Code exited with status {exit_code}.",
            )
        structured_output = result.get("structured_output")
        denials = result.get("permission_denials") or ()
        return SessionResult(
            self._classify_exit(),
            extract_result_message(result)
            if structured_output is None
            else json.dumps(structured_output),
            result.get("total_cost_usd"),
            tuple(
                _describe_tool_use(denial.get("tool_name"), denial.get("tool_input"))
                for denial in denials
            ),
            self._rate_limit.get("resetsAt"),
        )

    def _classify_exit(self) -> ExitReason:
        """Classify from the result event only, since the agent's text may mention rate limits."""
        result = self._result
        if not result.get("is_error"):
            return ExitReason.FINISHED
        if result.get("subtype") == "error_max_budget_usd":
            return ExitReason.OVER_BUDGET
        if self._error in ("authentication_failed", "billing_error"):
            return ExitReason.LOGGED_OUT
        if http_status := result.get("api_error_status"):
            return classify_http_status(http_status)
        if self._rate_limit:
            return ExitReason.RATE_LIMITED
        return ExitReason.OUTAGE if self._error == "server_error" else ExitReason.FAILED


def _describe_content_block(block: StreamEvent) -> str:
    if block.get("type") == "tool_use":
        return _describe_tool_use(block.get("name"), block.get("input"))
    return str(block.get("text") or "")


def _describe_tool_use(tool: object, tool_input: Any) -> str:
    values = (
        tool_input[key]
        for key in _TOOL_SUMMARY_KEYS
        if isinstance(tool_input, dict) and key in tool_input
    )
    return f"{tool} {next(values, '')}".strip()
