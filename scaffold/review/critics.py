"""Critic backends that return structured replies: read-only agent sessions or model calls."""

import json
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Protocol, TypeVar

from pydantic import BaseModel, ValidationError

from scaffold.agents.base import AgentAdapter, ExitReason, SessionRequest, SessionResult
from scaffold.agents.registry import AGENT_EXECUTABLES_TEXT, AUTO_AGENT, find_agent_adapter
from scaffold.agents.session import format_final_message, run_agent_session
from scaffold.agents.settings import RunSettings, TotalCost, check_agent_environment
from scaffold.core.errors import ScaffoldError
from scaffold.llm.base import ModelSettings
from scaffold.llm.client import create_model_client, format_validation_error, is_model_available
from scaffold.review.models import REVIEW_PERSPECTIVES
from scaffold.storage.config import load_settings
from scaffold.templates import render_template

ReplyT = TypeVar("ReplyT", bound=BaseModel)
_NO_MODEL_FIX = (
    f"Install {AGENT_EXECUTABLES_TEXT} and log in, set ANTHROPIC_API_KEY, or give --acp or "
    "--command. Without a model, `scaffold audit` still checks a build against the project's files."
)
_EXIT_REASON_FIXES = {
    ExitReason.RATE_LIMITED: "Wait until the limit resets, then try again.",
    ExitReason.OUTAGE: "Try again later.",
    ExitReason.LOGGED_OUT: "Log in to the agent program, or check its API key.",
    ExitReason.OVER_BUDGET: "Raise --budget.",
    ExitReason.TIMED_OUT: "Raise --turn-minutes, or review a smaller part.",
}


class CriticBackend(Protocol):
    name: str
    reads_files: bool
    is_read_only: bool
    spend: TotalCost

    def request_reply(
        self, prompt: str, reply_type: type[ReplyT], cancel: threading.Event
    ) -> ReplyT:
        """Send `prompt` and return the reply as `reply_type`. Must be thread-safe."""


def create_critic_backend(
    root: Path,
    run_settings: RunSettings,
    command: str | None,
    on_message: Callable[[str], None],
    acp_command: str | None = None,
) -> CriticBackend:
    """Select a backend: an agent that can read the code, else a model that gets excerpts."""
    backend = load_settings(root, "model", ModelSettings()).backend
    is_custom = command is not None or acp_command is not None
    is_explicit = is_custom or run_settings.agent != AUTO_AGENT
    if is_explicit or backend not in ("none", "api"):
        if adapter := find_agent_adapter(
            run_settings.agent, run_settings.model, command, acp_command
        ):
            for warning in check_agent_environment(adapter):
                on_message(warning)
            return _AgentCriticBackend(root, adapter, run_settings, is_read_only=not is_custom)
        if not is_model_available(root):
            raise ScaffoldError("A review needs a model, and none is available.", fix=_NO_MODEL_FIX)
    return _ModelCriticBackend(root, run_settings.model, on_message)


class _AgentCriticBackend:
    reads_files = True

    def __init__(
        self, root: Path, adapter: AgentAdapter, run_settings: RunSettings, is_read_only: bool
    ) -> None:
        self._root = root
        self._adapter = adapter
        self._settings = run_settings
        self._spend_lock = threading.Lock()
        self.name = adapter.name
        self.is_read_only = is_read_only
        self.spend = TotalCost()

    def request_reply(
        self, prompt: str, reply_type: type[ReplyT], cancel: threading.Event
    ) -> ReplyT:
        schema, validation_error = reply_type.model_json_schema(), ""
        for _ in range(2):
            format_instructions = render_template(
                self._root, "review/form.md", schema=json.dumps(schema), fault=validation_error
            )
            result = self._run_session(f"{prompt}\n{format_instructions}", schema, cancel)
            reply_data = _find_last_json_object(result.message, key := schema["required"][0])
            try:
                return reply_type.model_validate(reply_data)
            except ValidationError as error:
                validation_error = (
                    format_validation_error(error) if reply_data else f"no JSON object with {key}"
                )
        message = f"The reply of `{self.name}` did not match the schema ({validation_error})."
        raise ScaffoldError(
            message, fix=f"Final message: {format_final_message(result, 300) or 'none'}"
        )

    def _run_session(
        self, prompt: str, schema: dict[str, object], cancel: threading.Event
    ) -> SessionResult:
        run_settings = self._settings
        if (remaining_budget := self.spend.compute_remaining(run_settings.budget)) <= 0:
            message = f"The spending limit of ${run_settings.budget:g} is reached."
            raise ScaffoldError(message, fix=_EXIT_REASON_FIXES[ExitReason.OVER_BUDGET])
        timeouts = (run_settings.turn_minutes * 60, run_settings.idle_minutes * 60)
        request = SessionRequest(
            prompt, *timeouts, remaining_budget / len(REVIEW_PERSPECTIVES), schema=schema
        )
        result = run_agent_session(self._adapter, request, self._root, cancel=cancel)
        with self._spend_lock:
            self.spend = self.spend.add_session(result)
        if result.exit_reason is not ExitReason.FINISHED:
            final_message = format_final_message(result, 300).rstrip(".")
            detail = f": {final_message}" if final_message else ""
            fix = _EXIT_REASON_FIXES.get(result.exit_reason, f"Check that `{self.name}` runs.")
            raise ScaffoldError(f"`{self.name}` {result.exit_reason}{detail}.", fix=fix)
        return result


class _ModelCriticBackend:
    reads_files = False
    is_read_only = True

    def __init__(self, root: Path, model: str, on_message: Callable[[str], None]) -> None:
        self._client = create_model_client(root, on_message, model)
        self._system_prompt = render_template(root, "review/system.md")
        self.name = self._client.destination
        self.spend = TotalCost()

    def request_reply(
        self, prompt: str, reply_type: type[ReplyT], cancel: threading.Event
    ) -> ReplyT:
        self.spend = self.spend.add_session(SessionResult(ExitReason.FINISHED))
        future: Future[ReplyT] = Future()

        def call_model() -> None:
            try:
                future.set_result(
                    self._client.request_reply(self._system_prompt, prompt, reply_type)
                )
            except Exception as error:
                future.set_exception(error)

        # The call cannot be interrupted, so it runs in a daemon thread that Ctrl-C abandons.
        threading.Thread(target=call_model, daemon=True).start()
        while not wait([future], 0.1).done:
            if cancel.is_set():
                raise ScaffoldError("The review was cancelled.")
        return future.result()


def _find_last_json_object(output: str, key: str) -> object:
    """Return the last JSON object in `output` that has a list at `key`, or None."""
    decoder, offset = json.JSONDecoder(), len(output)
    while (offset := output.rfind("{", 0, offset)) >= 0:
        try:
            candidate, _ = decoder.raw_decode(output, offset)
        except (ValueError, RecursionError):
            continue
        if isinstance(candidate.get(key), list):
            return candidate
    return None
