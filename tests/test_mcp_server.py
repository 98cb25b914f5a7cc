import asyncio
import json
import signal
import subprocess

import pytest
from mcp import Client

from scaffold.mcp_server import create_mcp_server
from tests.builds import make_phase
from tests.runner.support import has_exited, wait_until
from tests.support import SCAFFOLD_EXECUTABLE


@pytest.fixture
def call_tool(tmp_path, monkeypatch):
    async def call_tool_async(name, arguments):
        async with Client(create_mcp_server()) as client:
            return await client.call_tool(name, arguments)

    def call_tool_sync(name, **arguments):
        monkeypatch.chdir(tmp_path / "my project")
        result = asyncio.run(call_tool_async(name, arguments))
        return not result.is_error, result.content[0].text

    return call_tool_sync


def test_there_are_seven_short_tools_that_codex_may_call():
    tools = asyncio.run(create_mcp_server().list_tools())
    names = {"next", "done", "block", "note", "audit", "verify", "recall"}
    assert {tool.name for tool in tools} == names
    serialized = json.dumps([(tool.name, tool.description, tool.input_schema) for tool in tools])
    assert len(serialized) < 3_000  # A token is three characters or more, even of JSON.
    for hints in (tool.annotations for tool in tools):
        assert hints.read_only_hint or hints.destructive_hint is hints.open_world_hint is False


def test_read_only_tools_match_cli_output(billing, call_tool):
    assert call_tool("next") == (True, billing.run_scaffold("next").stdout.rstrip())
    assert call_tool("audit") == (True, billing.run_scaffold("audit").stdout.rstrip())
    recalled = billing.run_scaffold("recall", "half cents").stdout.rstrip()
    assert call_tool("recall", query="half cents") == (True, recalled)


def test_build_can_be_completed_through_tools(billing, call_tool):
    ok, output = call_tool("done", steps=["billing/money.py"])
    assert not ok and "does not exist" in output
    assert call_tool("block", reason="Needs a key")[0] and billing.get_statuses()["1.1"] == "[!]"
    assert (
        call_tool("note", text="Amounts are cents")[0]
        and "Amounts are cents" in call_tool("next")[1]
    )
    assert not call_tool("verify")[0]
    billing.run_scaffold("reopen", "1.1")
    for number in "123":
        billing.implement_phase(number)
        assert call_tool("done", phase=number)[0]
    assert call_tool("verify")[0]


def test_tool_error_includes_fix(project, call_tool):
    ok, output = call_tool("next")
    assert not ok and "There is no build here. Start one with" in output


def test_a_closed_build_is_reported_and_takes_no_note(billing, call_tool):
    billing.run_scaffold("close", "--abandon", "--reason", "Not needed")
    assert call_tool("next") == (True, billing.run_scaffold("next").stdout.rstrip())
    assert not call_tool("note", text="Too late")[0]


class ServerProcess:
    """A line-based client for a real `scaffold mcp` process. Non-protocol output fails the test."""

    def __init__(self, directory):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(
            [SCAFFOLD_EXECUTABLE, "mcp"], cwd=directory, text=True, **pipes
        )
        client = {"name": "test", "version": "1"}
        self.send_message(
            "initialize", 0, protocolVersion="2025-06-18", capabilities={}, clientInfo=client
        )
        assert self.read_reply()["result"]["serverInfo"]["name"] == "scaffold"
        self.send_message("notifications/initialized")

    def send_message(self, method, request_id=None, **params):
        message = {"jsonrpc": "2.0", "method": method, "params": params}
        line = json.dumps(message if request_id is None else message | {"id": request_id})
        print(line, file=self.process.stdin, flush=True)

    def read_reply(self):
        return json.loads(self.process.stdout.readline())


@pytest.mark.parametrize("termination", ["cancelled", "client leaves", "terminated"])
def test_running_gate_does_not_block_server_and_ends_with_its_call(planned, termination):
    gate = "echo noise; sh -c 'echo $$ > pid.tmp; mv pid.tmp pid; exec sleep 60'"
    planned.create_build({"phases": [make_phase("create a.py", gates=[gate])]})
    planned.write_file("a.py", "A = 1\n")
    server = ServerProcess(planned.root)
    with server.process:
        server.send_message("tools/call", 1, name="done", arguments={})
        wait_until((planned.root / "pid").exists)
        server.send_message("tools/call", 2, name="next", arguments={})
        assert server.read_reply()["id"] == 2
        if termination == "cancelled":
            server.send_message("notifications/cancelled", requestId=1)
        elif termination == "terminated":
            server.process.send_signal(signal.SIGTERM)
            server.process.wait(20)
        else:
            server.process.stdin.close()
        wait_until(lambda: has_exited(int(planned.read_file("pid"))))
    assert planned.get_statuses() == {"1.1": "[~]"}
