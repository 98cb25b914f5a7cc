"""The model backend protocol, with the settings, request type and errors that backends share."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from pydantic import BaseModel

from scaffold.core.errors import ScaffoldError
from scaffold.storage.config import SettingsTable

_SHORTEN_INPUT_FIX = "Shorten the input to one part of the chat or plan."
_STOP_REASON_ERRORS = {
    "max_tokens": (
        "The model's reply was truncated at the max_tokens limit.",
        "Raise max_tokens under [model] in scaffold.toml, or shorten the input.",
    ),
    "model_context_window_exceeded": (
        "The prompt is too long for the model's context window.",
        _SHORTEN_INPUT_FIX,
    ),
    "refusal": (
        "The model declined to answer.",
        "Remove the text that the model may object to, and try again.",
    ),
    "schema_enforcement_failed": (
        "The model's reply did not match the requested schema.",
        "Try again.",
    ),
}


class ModelSettings(NamedTuple):
    """The `[model]` table. It has no URL key, so a cloned project cannot redirect the API key."""

    backend: str = "auto"
    name: str = ""
    max_tokens: int = 64_000
    timeout: float = 300.0  # Idle timeout, in seconds.

    def merge_table(self, table: SettingsTable) -> "ModelSettings":
        """Return a copy with the values of the `[model]` table applied."""
        return ModelSettings(
            backend=table.get("backend", self.backend),
            name=table.get("name", self.name),
            max_tokens=table.get("max_tokens", self.max_tokens),
            timeout=table.get("timeout", self.timeout),
        )


class TokenUsage:
    """Cumulative token counts, including those of failed replies."""

    def __init__(self) -> None:
        self.input_tokens = 0
        self.output_tokens = 0


class ModelRequest(NamedTuple):
    system_prompt: str
    prompt: str
    reply_type: type[BaseModel]
    usage: TokenUsage
    on_text: Callable[[int], None]  # Called with the length of each streamed chunk.


class ModelBackend(Protocol):
    destination: str

    def generate_reply(self, request: ModelRequest) -> str:
        """Send `request` and return the reply as JSON text."""


class InvalidReplyError(ScaffoldError):
    """The reply was truncated or malformed, so a retry may succeed."""

    def __init__(self, message: str) -> None:
        super().__init__(message, fix="Try again.")


def make_stop_reason_error(stop_reason: str | None) -> ScaffoldError:
    """Return the error for a reply that ended abnormally with `stop_reason`."""
    if stop_reason is None:
        return InvalidReplyError("The model's reply stream was interrupted.")
    message, fix = _STOP_REASON_ERRORS.get(
        stop_reason, (f"The model stopped early ({stop_reason}).", "Try again.")
    )
    return ScaffoldError(message, fix=fix)


def make_idle_timeout_error(timeout_seconds: float) -> ScaffoldError:
    return ScaffoldError(
        f"The model sent nothing for {timeout_seconds:g} seconds.",
        fix="Try again, or raise timeout under [model] in scaffold.toml.",
    )
