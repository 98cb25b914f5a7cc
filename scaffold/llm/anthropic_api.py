"""Model backend for the Anthropic API. Importing the SDK takes about a second."""

from urllib.parse import urlsplit

import anthropic
import httpx2
from anthropic.types import Message

from scaffold.core.errors import ScaffoldError
from scaffold.core.text import pluralize, truncate_text
from scaffold.llm.base import (
    InvalidReplyError,
    ModelRequest,
    ModelSettings,
    make_idle_timeout_error,
    make_stop_reason_error,
)

DEFAULT_MODEL = "claude-sonnet-5-6"
_CONNECT_TIMEOUT_SECONDS = 10
_HTTP_ERROR_MESSAGES = {
    401: ("did not accept the API key", "Check ANTHROPIC_API_KEY, or unset it to use `claude`."),
    402: ("requires payment", "Add credit to the account."),
    403: ("denied permission for this API key", "Check the key's permissions."),
    404: ("did not find the requested model", "Check name under [model] in scaffold.toml."),
    413: ("rejected the prompt as too long", "Shorten the input."),
    429: ("rate-limited the request", "Wait, then try again."),
}


class AnthropicApiBackend:
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._model = settings.name or DEFAULT_MODEL
        timeout = anthropic.Timeout(settings.timeout, connect=_CONNECT_TIMEOUT_SECONDS)
        self._client = anthropic.Anthropic(timeout=timeout)
        self._host = urlsplit(str(self._client.base_url)).netloc.rpartition("@")[2]
        self.destination = f"{self._model} at {self._host}"

    def generate_reply(self, request: ModelRequest) -> str:
        try:
            message = self._stream_message(request)
        except anthropic.APIStatusError as error:
            raise self._convert_status_error(error) from None
        except (anthropic.APITimeoutError, httpx2.TimeoutException):
            raise make_idle_timeout_error(self._settings.timeout) from None
        except anthropic.AnthropicError as error:
            raise ScaffoldError(
                f"Could not reach {self._host}: {str(error.__cause__ or error).rstrip('.')}.",
                fix="Check the network, and ANTHROPIC_BASE_URL if it is set.",
            ) from None
        request.usage.input_tokens += message.usage.input_tokens
        request.usage.output_tokens += message.usage.output_tokens
        if message.stop_reason != "end_turn":
            raise make_stop_reason_error(message.stop_reason)
        return "".join(block.text for block in message.content if block.type == "text")

    def _stream_message(self, request: ModelRequest) -> Message:
        # The SDK's own `output_format` would hide the stop reason of a reply that does not parse.
        schema = anthropic.transform_schema(request.reply_type)
        with self._client.messages.stream(
            model=self._model,
            max_tokens=self._settings.max_tokens,
            system=request.system_prompt,
            messages=[{"role": "user", "content": request.prompt}],
            output_config={"format": {"type": "json_schema", "schema": schema}},
        ) as stream:
            try:
                for event in stream:
                    request.on_text(len(event.text) if event.type == "text" else 0)
                return stream.get_final_message()
            except anthropic.APITimeoutError:
                raise
            except anthropic.APIStatusError as error:
                raise InvalidReplyError(
                    f"The model's reply stream was interrupted: {_extract_error_message(error)}."
                ) from None
            # The SDK asserts that a stream had a message, and lets malformed events raise.
            except (anthropic.APIConnectionError, AssertionError, RuntimeError, ValueError):
                raise make_stop_reason_error(None) from None

    def _convert_status_error(self, error: anthropic.APIStatusError) -> ScaffoldError:
        status = error.status_code
        fallback = ("is failing or overloaded", "Try again later.")
        if status < 500:
            fallback = (
                "rejected the request",
                "Check the [model] settings, or shorten the input.",
            )
        description, fix = _HTTP_ERROR_MESSAGES.get(status, fallback)
        if (retry_after := error.response.headers.get("retry-after", "")).isdigit():
            fix = f"Try again in {pluralize(int(retry_after), 'second')}."
        return ScaffoldError(
            f"{self._host} {description} ({status}: {_extract_error_message(error)}).", fix=fix
        )


def _extract_error_message(error: anthropic.APIStatusError) -> str:
    match error.body:
        case {"error": {"message": str(message)}}:
            return truncate_text(message.rstrip("."), 300)
    return error.response.reason_phrase
