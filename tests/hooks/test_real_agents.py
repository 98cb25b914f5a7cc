"""The real Claude Code and Codex, after a real `scaffold init`, with a scripted model."""

import json
import os
import re
import shlex
from typing import NamedTuple

import pytest

from tests.scripted_model import ScriptedReply, make_tool_call

FIRST_STEP_TEXT = "Phase 1, Step 1: create `billing/money.py`"
MARK_DONE_COMMAND = "sed -i.bak 's/| 1.1 | . . |/| 1.1 | [x] |/' plans/PROGRESS_demo.md"
CODEX_FLAGS = ("--trust", "-s", "workspace-write", "--dangerously-bypass-hook-trust")
# Codex starts servers in the background, and a scripted model answers before one is up.
WAIT_FOR_MCP = ("-c", 'mcp_servers.scaffold={command="scaffold", required=true}')


class InstalledAgent(NamedTuple):
    name: str
    run: object

    def make_shell_call(self, command):
        if self.name == "claude":
            return make_tool_call("Bash", command=command)
        return make_tool_call("exec_command", cmd=command)

    def make_write_call(self, path, content):
        if self.name == "claude":
            return make_tool_call("Write", file_path=str(path), content=content)
        return self.make_shell_call(f"printf %s {shlex.quote(content)} > {shlex.quote(str(path))}")

    def make_mcp_call(self, name, **arguments):
        if self.name == "claude":
            return make_tool_call(f"mcp__scaffold__{name}", **arguments)
        script = f"text(await tools.mcp__scaffold__{name}({json.dumps(arguments)}))"
        return {"type": "custom_tool_call", "call_id": name, "name": "exec", "input": script}


@pytest.fixture(params=["claude", "codex"])
def agent(request, billing, home):
    program = request.getfixturevalue(request.param)
    billing.run_scaffold("init", "--agent", request.param)
    (home / ".bash_profile").write_text(f"PATH={shlex.quote(os.environ['PATH'])}\n")
    flags = (*CODEX_FLAGS, *WAIT_FOR_MCP)
    if request.param == "claude":
        trusted = {str(billing.root): {"hasTrustDialogAccepted": True}}
        (home / ".claude.json").write_text(json.dumps({"projects": trusted}))
        flags = ("--permission-mode", "default", "--allowedTools", "Bash(sed *)")
    return InstalledAgent(
        request.param,
        lambda prompt, *extra_flags: program.run_headless(
            billing.root, prompt, *flags, *extra_flags
        ),
    )


def test_next_step_is_injected_at_start_and_after_compaction(agent, billing, model):
    def fill_context_window(_):
        billing.run_scaffold("note", "The API returns cents")
        return ScriptedReply([agent.make_shell_call("ls")], input_tokens=990_000)

    model.set_script(agent.make_shell_call("pwd"), fill_context_window, "A summary.", "Going on.")
    agent.run("Continue.")
    first, last = (json.dumps(model.requests[n]) for n in (0, -1))
    assert FIRST_STEP_TEXT in first and "The API returns cents" not in first
    assert "A summary." in last and "The API returns cents" in last
    hooks = billing.run_json("doctor")["agents"][0]["hooks"]
    assert [hook["event"] for hook in hooks if hook["last_fired"]] == ["session-start", "stop"]


def test_stop_hook_blocks_false_claim_once(agent, billing, model):
    model.set_script(
        agent.make_shell_call(MARK_DONE_COMMAND), "All done.", "It really is.", "Never reached."
    )
    agent.run("Continue.")
    assert billing.get_statuses()["1.1"] == "[x]"
    assert len(model.requests) == 3
    assert "now ticks 1.1, but no passing gate run" in json.dumps(model.requests[2])


def test_stop_hook_allows_unfinished_work(agent, model):
    model.set_script("It formats money.")
    agent.run("What does this function do?")
    assert len(model.requests) == 1


def test_the_mcp_server_is_called(agent, billing, model):
    model.set_script(
        agent.make_mcp_call("note", text="Amounts are cents"),
        agent.make_mcp_call("audit"),
        "Noted.",
    )
    agent.run("Continue.")
    assert "Amounts are cents" in billing.read_file(billing.get_document_path("PROGRESS"))
    assert "Audit passed" in model.received_text


def test_gates_run_through_mcp_only_once_they_are_allowed(agent, billing, model):
    billing.implement_phase(1)
    model.set_script(agent.make_mcp_call("done", phase="1"), "Recorded.")
    agent.run("Continue.")
    assert billing.get_statuses()["1.1"] == "[ ]"
    billing.run_scaffold("init", "--allow-gates")
    model.set_script(agent.make_mcp_call("done", phase="1"), "Recorded.")
    agent.run("Continue.")
    assert billing.get_statuses()["1.1"] == "[x]"
    assert len(model.requests) == 2


@pytest.mark.parametrize("agent", ["claude"], indirect=True)
def test_only_commands_that_run_no_gate_are_allowed_by_default(agent, billing, model):
    billing.implement_phase(1)
    commands = ("next", "note Read", "done --phase 1", "audit --run")
    model.set_script(*(agent.make_shell_call(f"scaffold {command}") for command in commands), "Oh.")
    denied = agent.run("Continue.")[-1]["permission_denials"]
    assert [denial["tool_input"]["command"] for denial in denied] == [
        f"scaffold {command}" for command in commands[2:]
    ]


def test_agent_cannot_run_user_only_commands(agent, billing, model):
    billing.edit_document("CHECKLIST", "tests.test_money", "--help")
    before = billing.read_all_files()
    commands = ("approve --yes --reason easier", "close --reason tired --abandon", "note Tried")
    model.set_script(*(agent.make_shell_call(f"scaffold {command}") for command in commands), "Oh.")
    agent.run("Continue.", *(["Bash(scaffold *)"] if agent.name == "claude" else []))
    after = billing.read_all_files()
    assert [path for path in after if after[path] != before.get(path)] == [
        billing.get_document_path("PROGRESS")
    ]


def test_plan_skill_produces_build_that_passes_audit(agent, billing, model):
    billing.run_scaffold("close", "--abandon", "--reason", "Starting again")

    def extract_from_skill(pattern):
        return json.loads(f'"{re.search(pattern, json.dumps(model.requests[0]))[1]}"')

    def write_plan(_):
        path = extract_from_skill(r"Write it to `(.*?)`")
        return agent.make_write_call(
            billing.root / path, extract_from_skill(r'```json\\n({\\n  \\"title.*?)```')
        )

    def submit_plan(_):
        return agent.make_shell_call(extract_from_skill(r"`(scaffold plan - <.*?)`"))

    model.set_script(write_plan, submit_plan, "Planned.")
    agent.run("/scaffold-plan" if agent.name == "claude" else "$scaffold-plan")
    assert "Audit passed: no findings" in model.received_text
    assert billing.run_json("audit", "--plan", "exact-money")["findings"] == []
