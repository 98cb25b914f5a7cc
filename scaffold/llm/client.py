"""Request structured data from a model. Every prompt passes through here and is redacted."""

import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from scaffold.core.errors import ScaffoldError
from scaffold.core.secrets import redact_secrets
from scaffold.llm.base import (
    InvalidReplyError,
    ModelBackend,
    ModelRequest,
    ModelSettings,
    TokenUsage,
)
from scaffold.storage.config import CONFIG_FILE_NAME, load_settings

MAX_PROMPT_LENGTH = 2_500_000
_BACKEND_NAMES = ("auto", "api", "claude", "none")
_PROGRESS_INTERVAL_SECONDS = 10
_MAX_TIMEOUT_SECONDS = 86_400

ReplyT = TypeVar("ReplyT", bound=BaseModel)


class ModelClient:
    def __init__(self, backend: ModelBackend, on_progress: Callable[[str], None]) -> None:
        self.destination = backend.destination
        self.usage = TokenUsage()
        self._backend = backend
        self._on_progress = on_progress

    def request_reply(self, system_prompt: str, prompt: str, reply_type: type[ReplyT]) -> ReplyT:
        """Send one stateless request and parse the reply as `reply_type`.

        Retry an invalid reply once.
        """
        if len(prompt) > MAX_PROMPT_LENGTH:
            raise ScaffoldError(
                f"The prompt has {len(prompt):,} characters, over the limit of "
                f"{MAX_PROMPT_LENGTH:,}.",
                fix="Save the relevant part as a file, and pass that file instead.",
            )
        system_prompt, prompt = _sanitize_prompt(system_prompt), _sanitize_prompt(prompt)
        try:
            return self._send_request(system_prompt, prompt, reply_type)
        except InvalidReplyError as error:
            self._on_progress(f"{error.message} Retrying once.")
            return self._send_request(system_prompt, prompt, reply_type)

    def _send_request(self, system_prompt: str, prompt: str, reply_type: type[ReplyT]) -> ReplyT:
        request = ModelRequest(
            system_prompt,
            prompt,
            reply_type,
            self.usage,
            _StreamProgressReporter(self._on_progress),
        )
        try:
            return reply_type.model_validate_json(self._backend.generate_reply(request))
        except ValidationError as error:
            message = (
                "The model's reply did not match the requested schema "
                f"({format_validation_error(error)})."
            )
            raise InvalidReplyError(message) from None


class _StreamProgressReporter:
    """Periodically reports how many characters of a streamed reply have arrived."""

    def __init__(self, on_progress: Callable[[str], None]) -> None:
        self._on_progress = on_progress
        self._received_length = 0
        self._last_report_at = time.monotonic()

    def __call__(self, chunk_length: int) -> None:
        self._received_length += chunk_length
        if time.monotonic() - self._last_report_at >= _PROGRESS_INTERVAL_SECONDS:
            self._last_report_at = time.monotonic()
            count_text = f"{self._received_length:,} characters so far"
            self._on_progress(f"  {count_text if self._received_length else 'thinking'}")


def format_validation_error(error: ValidationError) -> str:
    first_error = error.errors()[0]
    return f"{'.'.join(map(str, first_error['loc'])) or 'top level'}: {first_error['msg']}"


def is_model_available(root: Path | None = None) -> bool:
    """Return whether `create_model_client` would succeed.

    With `root`, apply the project's settings.
    """
    return bool(_select_backend(_load_model_settings(root) if root else ModelSettings()))


def create_model_client(
    root: Path, on_progress: Callable[[str], None], model_name: str = ""
) -> ModelClient:
    """Create a client for the configured backend. `model_name` overrides `[model] name`."""
    settings = _load_model_settings(root)
    settings = settings._replace(name=model_name or settings.name)
    match _select_backend(settings):
        case "api":
            from scaffold.llm.anthropic_api import AnthropicApiBackend

            return ModelClient(AnthropicApiBackend(settings), on_progress)
        case "claude":
            from scaffold.llm.claude_cli import ClaudeCliBackend

            return ModelClient(
                ClaudeCliBackend(shutil.which("claude") or "", settings), on_progress
            )
    fix = {
        "auto": "Set ANTHROPIC_API_KEY, or install `claude` and log in.",
        "api": "Set ANTHROPIC_API_KEY.",
        "claude": "Install `claude` and log in.",
        "none": "Set [model] backend in scaffold.toml to auto, api or claude.",
    }[settings.backend]
    raise ScaffoldError("This command needs a model, and none is available.", fix=fix)


def _load_model_settings(root: Path) -> ModelSettings:
    settings = load_settings(root, "model", ModelSettings())
    path = root / CONFIG_FILE_NAME
    if settings.backend not in _BACKEND_NAMES:
        fix = f"Use one of: {', '.join(_BACKEND_NAMES)}."
        raise ScaffoldError(
            f"[model] backend is {settings.backend!r}, which is not a known backend.",
            fix=fix,
            path=path,
        )
    if settings.max_tokens <= 0 or not 0 < settings.timeout <= _MAX_TIMEOUT_SECONDS:
        raise ScaffoldError(
            f"[model] max_tokens ({settings.max_tokens}) or timeout ({settings.timeout:g}) "
            "is out of range.",
            fix=f"Set both above 0, and timeout to at most {_MAX_TIMEOUT_SECONDS} seconds.",
            path=path,
        )
    return settings


def _select_backend(settings: ModelSettings) -> str:
    has_key = os.environ.get("ANTHROPIC_API_KEY") or os.environ.get("ANTHROPIC_AUTH_TOKEN")
    if has_key and settings.backend in ("auto", "api"):
        return "api"
    return "claude" if settings.backend in ("auto", "claude") and shutil.which("claude") else ""


def _sanitize_prompt(text: str) -> str:
    # File names and transcripts can hold lone surrogates, which no request can carry.
    return redact_secrets(text.encode(errors="replace").decode())
