"""An ACP agent on the real SDK that plays the turns in the JSON file named by its argument.

The file maps a substring of the first prompt to a list of turns. A turn is a list of steps, each
`[method, *arguments]`. Prompts, options and cancellations are appended to `FILE.log`.
"""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import acp
from acp import schema

SCRIPT_PATH = Path(sys.argv[1])
PERMISSION_OPTIONS = [
    schema.PermissionOption(option_id=kind, name=kind, kind=kind)
    for kind in ("allow_always", "reject_once", "allow_once")
]


def log_event(*event):
    with open(f"{SCRIPT_PATH}.log", "a") as log:
        log.write(json.dumps(event) + "\n")


class FakeAgent:
    turns = None

    def on_connect(self, connection):
        self.connection, self.cancelled = connection, asyncio.Event()

    async def initialize(self, protocol_version, **_):
        return schema.InitializeResponse(protocol_version=protocol_version)

    async def new_session(self, **_):
        option = schema.SessionConfigOptionSelect(
            id="llm", name="Model", category="model", type="select", current_value="a", options=[]
        )
        return schema.NewSessionResponse(session_id="s", config_options=[option])

    async def set_config_option(self, config_id, value, **_):
        log_event("option", config_id, value)
        return schema.SetSessionConfigOptionResponse(config_options=[])

    async def cancel(self, **_):
        log_event("cancel")
        self.cancelled.set()

    async def prompt(self, prompt, **_):
        log_event("prompt", prompt[0].text)
        if self.turns is None:
            scripts = json.loads(SCRIPT_PATH.read_text())
            self.turns = next(turns for key, turns in scripts.items() if key in prompt[0].text)
        for method, *arguments in self.turns.pop(0):
            if stop_reason := await getattr(self, method)(*arguments):
                return schema.PromptResponse(stop_reason=stop_reason)
        return schema.PromptResponse(stop_reason="end_turn")

    async def send_text(self, text):
        content = schema.TextContentBlock(type="text", text=text)
        update = schema.AgentMessageChunk(session_update="agent_message_chunk", content=content)
        await self.connection.session_update("s", update)

    async def send_cost(self, dollars):
        cost = schema.Cost(amount=dollars, currency="USD")
        update = schema.UsageUpdate(session_update="usage_update", used=1, size=9, cost=cost)
        await self.connection.session_update("s", update)

    async def run_command(self, command, title="Run", is_reported=True):
        raw_input = {"command": command} if is_reported else None
        if not await self._request_permission(kind="execute", title=title, raw_input=raw_input):
            await self.send_text("Info: Operation cancelled by user")
            return "end_turn"
        subprocess.run(command, shell=True, stdin=subprocess.DEVNULL, stdout=sys.stderr)
        return None

    async def write_file(self, path, text):
        locations = [schema.ToolCallLocation(path=os.path.abspath(path))]
        if not await self._request_permission(kind="edit", locations=locations):
            return "end_turn"
        Path(path).write_text(text)
        return None

    async def raise_error(self, code, message):
        raise acp.RequestError(code, message)

    async def exit_process(self, message):
        print(message, file=sys.stderr, flush=True)
        os._exit(3)

    async def wait_for_cancel(self):
        log_event("child", subprocess.Popen(["sleep", "600"]).pid)
        await self.cancelled.wait()
        return "cancelled"

    async def _request_permission(self, **fields):
        tool_call = schema.ToolCallUpdate(tool_call_id=os.urandom(4).hex(), **fields)
        response = await self.connection.request_permission(
            session_id="s", tool_call=tool_call, options=PERMISSION_OPTIONS
        )
        return response.outcome.option_id == "allow_once"


print("A banner that is not JSON", flush=True)
asyncio.run(acp.run_agent(FakeAgent()))
