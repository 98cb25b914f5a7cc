"""The client side of one ACP session: send the prompt and answer permission requests."""

import json
import re
from collections import defaultdict
from contextlib import suppress
from typing import Any, cast

from acp import PROTOCOL_VERSION, Client, RequestError, connect_to_agent
from acp.client import ClientSideConnection
from acp.schema import (
    AgentMessageChunk,
    AllowedOutcome,
    Cost,
    DeniedOutcome,
    NewSessionResponse,
    PermissionOption,
    RequestPermissionResponse,
    TextContentBlock,
    ToolCallProgress,
    ToolCallStart,
    ToolCallUpdate,
    UsageUpdate,
)
from pydantic import ValidationError

from scaffold.agents.acp.policy import PermissionPolicy
from scaffold.agents.acp.tool_calls import ToolCallReport, describe_tool_call, extract_tool_action
from scaffold.agents.acp.transport import PipeTransport
from scaffold.agents.base import (
    ExitReason,
    SessionRequest,
    SessionResult,
    classify_error_message,
    classify_http_status,
)
from scaffold.agents.host import SessionHost
from scaffold.agents.spec import AcpSpec
from scaffold.templates import render_template

MAX_REPROMPTS = 8
_ERROR_CODE_REASONS = {
    RequestError.auth_required().code: ExitReason.LOGGED_OUT,
    RequestError.quota_exceeded().code: ExitReason.RATE_LIMITED,
    RequestError.overloaded().code: ExitReason.OUTAGE,
}
# Some programs send their own errors and notices as if the model had written them.
_ERROR_PREFIX, _NOTICE_PREFIX = "Error: ", "Info: "


class AcpClient:
    def __init__(
        self, spec: AcpSpec, request: SessionRequest, host: SessionHost, model: str
    ) -> None:
        """`model` is selected through the protocol unless it is empty."""
        self._spec = spec
        self._request = request
        self._host = host
        self._model = model
        self._policy = PermissionPolicy(host.root, request)
        self._connection: ClientSideConnection | None = None
        self._session_id = ""
        self._tool_calls: defaultdict[str, list[ToolCallReport]] = defaultdict(list)
        self._message_chunks: list[str] = []  # The text since the last tool call.
        self._last_activity = ""
        self._has_unanswered_denial = False
        self._is_cancelled = False
        self._denied_actions: list[str] = []
        self._cost: float | None = None

    async def run_session(self, transport: PipeTransport) -> SessionResult | None:
        """Return the result, or None if the agent closed the connection first."""
        self._connection = connection = connect_to_agent(cast(Client, self), transport)
        try:
            await connection.initialize(PROTOCOL_VERSION)
            session = await connection.new_session(str(self._host.root))
            if self._model:
                await self._select_model(connection, session)
            self._session_id = session.session_id
            return await self._run_turns(connection)
        except RequestError as error:
            details = f" {json.dumps(error.data)}" if error.data else ""
            message = f"{error}{details}"
            return self.build_result(_classify_request_error(error.code, message), message)
        except ValidationError as error:
            return self.build_result(ExitReason.FAILED, f"Invalid ACP response: {error}")
        except ConnectionError:
            return None
        finally:
            await connection.close()

    async def cancel_turn(self) -> None:
        self._is_cancelled = True
        if self._connection and self._session_id:
            with suppress(ConnectionError):
                await self._connection.cancel(self._session_id)

    def build_result(self, exit_reason: ExitReason, message: str = "") -> SessionResult:
        if exit_reason is ExitReason.FAILED and not self._session_id:
            exit_reason = ExitReason.NOT_STARTED
        message = message or "".join(self._message_chunks)
        return SessionResult(exit_reason, message, self._cost, tuple(self._denied_actions))

    async def request_permission(
        self, session_id: str, tool_call: ToolCallUpdate, options: list[PermissionOption], **_: Any
    ) -> RequestPermissionResponse:
        """Select a one-time option; a permanent one would change the user's settings."""
        option_ids = {option.kind: option.option_id for option in options}
        if self._is_cancelled:
            return _build_permission_response(None)
        reports = self._record_tool_call(tool_call)
        is_allowed = self._policy.allows(extract_tool_action(reports, self._spec))
        if is_allowed and "allow_once" in option_ids:
            return _build_permission_response(option_ids["allow_once"])
        description = describe_tool_call(reports, self._spec)
        self._denied_actions.append(description)
        self._has_unanswered_denial = True
        self._report_activity(f"refused: {description}")
        return _build_permission_response(option_ids.get("reject_once"))

    async def session_update(self, session_id: str, update: object, **_: Any) -> None:
        match update:
            case AgentMessageChunk(content=TextContentBlock(text=text)):
                if text.startswith(_NOTICE_PREFIX):
                    self._report_activity(text)
                    return
                self._message_chunks.append(text)
                self._has_unanswered_denial = False
                if "\n" in text or text.endswith("."):  # A chunk may be a single token.
                    message = "".join(self._message_chunks[-100:]).strip()
                    self._report_activity(message.rpartition("\n")[2])
            case ToolCallStart() | ToolCallProgress():
                self._record_tool_call(update)
            case UsageUpdate(cost=Cost(amount=dollars, currency="USD")):
                self._cost = dollars
                if self._is_over_budget:
                    await self.cancel_turn()

    @property
    def _is_over_budget(self) -> bool:
        return self._cost is not None and self._cost >= self._request.budget

    async def _select_model(
        self, connection: ClientSideConnection, session: NewSessionResponse
    ) -> None:
        options = (option for option in session.config_options or () if option.category == "model")
        if not (option := next(options, None)):
            raise RequestError(0, "The agent offers no model option; omit --model.")
        await connection.set_config_option(option.id, session.session_id, self._model)

    async def _run_turns(self, connection: ClientSideConnection) -> SessionResult:
        """Send the prompt, and prompt again after each turn that a refusal ended."""
        prompt = self._request.prompt
        for _ in range(1 + MAX_REPROMPTS):
            self._has_unanswered_denial = False
            self._message_chunks.clear()
            self._tool_calls.clear()
            response = await connection.prompt(
                self._session_id, [TextContentBlock(type="text", text=prompt)]
            )
            is_interrupted = self._has_unanswered_denial or response.stop_reason == "cancelled"
            if is_interrupted and self._is_over_budget:
                return self.build_result(ExitReason.OVER_BUDGET)
            if self._is_cancelled or not self._has_unanswered_denial:
                break
            prompt = render_template(
                self._host.root,
                "run/refused.md",
                action=self._denied_actions[-1],
                read_only=self._request.is_read_only,
                commands=self._request.allowed_commands,
                prefixes=self._request.allowed_prefixes,
            )
        if error_message := self._find_error_message():
            return self.build_result(classify_error_message(error_message), error_message)
        if response.stop_reason == "end_turn":
            return self.build_result(ExitReason.FINISHED)
        return self.build_result(ExitReason.FAILED, f"The turn ended with {response.stop_reason}.")

    def _find_error_message(self) -> str:
        """Return the service error that the agent sent as the last text of a normal turn, or "".

        After a tool call the model may be describing an error, so `error_pattern` must match.
        """
        last_chunk = "".join(self._message_chunks[-1:])
        if not last_chunk.startswith(_ERROR_PREFIX):
            return ""
        pattern = self._spec.error_pattern
        is_known_error = pattern and re.match(pattern, last_chunk.removeprefix(_ERROR_PREFIX))
        return last_chunk if is_known_error or not self._tool_calls else ""

    def _record_tool_call(self, report: ToolCallReport) -> list[ToolCallReport]:
        reports = self._tool_calls[report.tool_call_id]
        if not reports:
            self._message_chunks.clear()
        if report.status in ("completed", "failed") and reports:
            reports.clear()  # Nothing is left to judge, and the reports can hold whole files.
        else:
            reports.append(report.model_copy(update={"raw_output": None}))
            self._report_activity(describe_tool_call(reports, self._spec))
        return reports

    def _report_activity(self, activity: str) -> None:
        if activity != self._last_activity:
            self._last_activity = activity
            self._host.report_activity(activity)


def _build_permission_response(option_id: str | None) -> RequestPermissionResponse:
    if option_id is None:
        return RequestPermissionResponse(outcome=DeniedOutcome(outcome="cancelled"))
    outcome = AllowedOutcome(outcome="selected", option_id=option_id)
    return RequestPermissionResponse(outcome=outcome)


def _classify_request_error(code: int, message: str) -> ExitReason:
    """Classify a JSON-RPC error. Some agents use the HTTP status of the model's API as `code`."""
    exit_reason = _ERROR_CODE_REASONS.get(code) or classify_http_status(code)
    return classify_error_message(message) if exit_reason is ExitReason.FAILED else exit_reason
