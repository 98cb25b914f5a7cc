"""Adapter that runs Codex in headless mode, inside Codex's own sandbox."""

import json
from pathlib import Path

from scaffold.agents.base import (
    ExitReason,
    SessionRequest,
    SessionResult,
    classify_error_message,
)
from scaffold.agents.headless import HeadlessAdapter, OutputParser
from scaffold.agents.spec import AgentSpec
from scaffold.llm.json_stream import StreamEvent, parse_stream_event


class CodexAdapter(HeadlessAdapter):
    streams_output = True
    reports_cost = False
    has_command_allowlist = False
    api_key_env_var = "CODEX_API_KEY"
    permissions = "edit the project and run commands, in its workspace-write sandbox"

    def __init__(self, spec: AgentSpec, model: str) -> None:
        self.name = spec.name
        self._model_flags = [f"--model={model}"] if model else []

    def build_argv(self, request: SessionRequest, temp_directory: Path) -> list[str]:
        # A login shell would reset PATH, losing `scaffold` and the tools that the gates use.
        access_flags = ["--sandbox", "workspace-write", "--config", "allow_login_shell=false"]
        if request.schema:
            schema_path = temp_directory / "schema.json"
            schema_path.write_text(json.dumps(request.schema))
            access_flags = [
                "--sandbox",
                "read-only",
                "--ephemeral",
                "--output-schema",
                str(schema_path),
            ]
        return [
            self.name,
            "exec",
            "--json",
            "--skip-git-repo-check",
            *access_flags,
            *self._model_flags,
            "-",
        ]

    def create_output_parser(self) -> OutputParser:
        return _CodexOutputParser()


class _CodexOutputParser:
    def __init__(self) -> None:
        self._exit_reason: ExitReason | None = None
        self._has_started = False
        self._final_message = ""
        self._last_output_line = ""

    def parse_line(self, line: str) -> str:
        event = parse_stream_event(line)
        self._has_started |= bool(event)
        match event:
            case {"type": "turn.completed"}:
                self._exit_reason = ExitReason.FINISHED
            case {"type": "turn.failed", "error": {"message": str(message)}}:
                self._exit_reason, self._final_message = classify_error_message(message), message
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                self._final_message = text
                return text
            case {"type": "error", "message": str(message)}:
                return message
            case {"item": dict(item)}:
                return _describe_item(item)
            case _ if not event and line.strip():
                self._last_output_line = line.strip()
        return ""

    def build_result(self, exit_code: int | None) -> SessionResult | None:
        if self._exit_reason:
            return SessionResult(self._exit_reason, self._final_message)
        exit_reason = ExitReason.FAILED if self._has_started else ExitReason.NOT_STARTED
        return (
            None
            if exit_code is None
            else SessionResult(exit_reason, self._last_output_line or self._final_message)
        )


def _describe_item(item: StreamEvent) -> str:
    match item:
        case {"type": "command_execution", "command": str(command)}:
            return command
        case {"type": "file_change", "changes": [{"path": str(path)}, *_]}:
            return f"Edit {path}"
        case {"type": "mcp_tool_call", "tool": str(tool)}:
            return tool
    return ""
