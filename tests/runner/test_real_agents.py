"""The real `claude` and `codex`, with a scripted model behind them."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from scaffold.agents.registry import find_agent_adapter
from scaffold.agents.settings import RunSettings
from scaffold.install.doctor import diagnose_installation
from scaffold.install.installer import install_agents
from scaffold.memory.initialize import init_memory
from scaffold.render.run import format_gate_failures
from scaffold.runner import budget
from scaffold.runner.loop import run_build
from scaffold.runner.models import RunRequest
from tests.builds import BILLING_EXAMPLE, make_phase
from tests.runner.support import RecordingObserver, has_exited, wait_for_pid, wait_until
from tests.scripted_model import ScriptedFailure, ScriptedReply, make_text_block, make_tool_call
from tests.support import SCAFFOLD_EXECUTABLE

RATE_LIMIT_FAILURE = ScriptedFailure(429, "rate_limit_error")


def run_real_agent(project, agent, observer=None, allow=(), **limits):
    request = RunRequest(RunSettings(**limits), allow=allow)
    return run_build(
        project.location,
        find_agent_adapter(agent, ""),
        request,
        observer or RecordingObserver(),
        format_gate_failures,
    )


def build_phase_commands(project, phase_id):
    """Return the shell commands that implement the phase `phase_id`."""
    commands = []
    for step in project.build.phases[phase_id]:
        if removed_path := step.path if step.action == "delete" else step.source:
            commands.append(f"rm {removed_path}")
        if step.action != "delete":
            content = shlex.quote((BILLING_EXAMPLE / "after" / step.path).read_text())
            commands.append(f"printf %s {content} > {step.path}")
    return commands


def make_write_call(project, path, content):
    return make_tool_call("Write", file_path=str(project.root / path), content=content)


def make_shell_call(agent, command):
    return (
        make_tool_call("Bash", command=command)
        if agent == "claude"
        else make_tool_call("exec_command", cmd=command)
    )


@pytest.fixture
def one_step_build(planned):
    planned.create_build({"phases": [make_phase("create a.txt", gates=["grep -q a a.txt"])]})
    return planned


@pytest.fixture(params=["claude", "codex"])
def agent(request):
    request.getfixturevalue(request.param)
    return request.param


def test_claude_builds_the_example(billing, claude, model):
    replies = []
    for phase_id, steps in billing.build.phases.items():
        paths = [step.path for step in steps if step.action != "delete"]
        replies += [[make_tool_call("Read", file_path=str(billing.root / path)) for path in paths]]
        replies += [
            [
                make_write_call(billing, path, (BILLING_EXAMPLE / "after" / path).read_text())
                for path in paths
            ]
        ]
        replies += [
            make_tool_call("Bash", command=command)
            for command in build_phase_commands(billing, phase_id)
            if command.startswith("rm ")
        ]
        replies += [make_tool_call("Bash", command=f"scaffold done --phase {phase_id}"), "Done."]
    model.set_script(*replies)
    result = billing.run_json("run", "--agent", "claude")
    assert (result["status"], result["sessions"]) == ("verified", 3)
    assert result["spend"]["dollars"] > 0 and "Proven: 1.1" in model.received_text
    assert "Start Phase 1 " not in str(model.requests[-1])


def test_codex_builds_the_example(billing, codex, model):
    phase_commands = [
        (*build_phase_commands(billing, phase_id), f"scaffold done --phase {phase_id}")
        for phase_id in billing.build.phases
    ]
    model.set_script(
        *(
            reply
            for commands in phase_commands
            for reply in (make_shell_call("codex", " && ".join(commands)), "Done.")
        )
    )
    result = billing.run_json("run", "--agent", "codex")
    assert (result["status"], result["sessions"]) == ("verified", 3)
    assert (
        result["spend"] == {"dollars": None, "unpriced": 3} and "Proven: 1.1" in model.received_text
    )


def test_claude_may_run_the_gates_and_no_more(planned, claude, model):
    gate = """python3 -c "print(42, 'a,b')" && python3 -m this"""
    planned.create_build({"phases": [make_phase("create a.txt", gates=[gate, "python3 *.py"])]})
    denied_commands = [
        "python3 -m site --user-base a.py",
        "python3 -m this --more",
        "scaffold approve --yes --reason x",
    ]
    allowed_commands = [gate, "python3 -m this", "scaffold next", "python3 -m timeit -n1 pass"]
    model.set_script(
        *(
            make_tool_call("Bash", command=command)
            for command in (*denied_commands, *allowed_commands)
        ),
        "May I?",
    )
    result = run_real_agent(planned, "claude", allow=["python3 -m timeit"], attempts=1)
    assert result.last_turn.denied_actions == tuple(
        f"Bash {command}" for command in denied_commands
    )
    assert "42 a,b" in model.received_text and result.last_turn.message == "May I?"


def test_claude_is_not_sent_a_file_that_a_prompt_mentions(one_step_build, claude, model):
    one_step_build.write_file("private.txt", "CANARY")
    one_step_build.run_scaffold("note", "see @private.txt for more")
    run_real_agent(one_step_build, "claude", attempts=1)
    assert "@private.txt" in model.received_text and "CANARY" not in model.received_text


def test_the_budget_stops_claude(one_step_build, claude, model):
    model.set_script(
        *[ScriptedReply([make_tool_call("Bash", command="ls")], output_tokens=50_000)] * 9
    )
    result = run_real_agent(one_step_build, "claude", budget=0.05)
    assert (result.status, result.sessions) == ("out-of-budget", 1)


@pytest.mark.parametrize("service_error", [RATE_LIMIT_FAILURE, ScriptedFailure(503)])
def test_session_is_retried_after_service_error(
    one_step_build, agent, model, monkeypatch, service_error
):
    monkeypatch.setattr(budget, "_BACKOFF_SECONDS", (0.01,))
    model.set_script(service_error, make_shell_call(agent, "echo a > a.txt"), "Done.")
    result = run_real_agent(one_step_build, agent, attempts=1)
    assert (result.status, result.sessions) == ("verified", 2)


@pytest.mark.parametrize(
    ("failure", "status"),
    [
        (RATE_LIMIT_FAILURE, "rate-limited"),
        (ScriptedFailure(500), "outage"),
        (ScriptedFailure(401, "authentication_error"), "logged-out"),
    ],
)
def test_each_service_error_has_its_own_stop_reason(one_step_build, agent, model, failure, status):
    model.set_script(*[failure] * 9)
    result = run_real_agent(one_step_build, agent, wait_minutes=0)
    assert (result.status, result.sessions) == (status, 1)


def test_idle_agent_is_terminated_and_its_work_evaluated(one_step_build, agent, model):
    one_step_build.write_file("a.txt", "a\n")
    model.set_script(ScriptedReply([make_text_block("Hm")], stream_fault="stalled"))
    observer = RecordingObserver()
    assert run_real_agent(one_step_build, agent, observer, idle_minutes=0.025).ok
    assert "The agent went silent." in observer.messages


def test_a_kill_ends_what_claude_started(one_step_build, claude, model):
    one_step_build.write_file("slow.sh", "echo $$ >../child; exec sleep 600")
    model.set_script(make_tool_call("Bash", command="sh slow.sh"))
    with subprocess.Popen(
        [SCAFFOLD_EXECUTABLE, "run", "--allow", "sh slow.sh"], cwd=one_step_build.root
    ) as process:
        try:
            child_pid = wait_for_pid(one_step_build.root.parent / "child")
        finally:
            process.kill()
    wait_until(lambda: has_exited(child_pid), 10)


def test_a_run_works_with_the_server_that_init_installs(one_step_build, claude, model):
    install_agents(one_step_build.root, ["claude"])
    record = make_tool_call("mcp__scaffold__done")
    model.set_script(
        make_shell_call("claude", "echo a > a.txt"),
        record,
        make_shell_call("claude", "scaffold done"),
        "Done.",
    )
    result = run_real_agent(one_step_build, "claude", attempts=1)
    assert result.ok and "Proven: 1.1" in str(model.requests[2]["messages"][-2:])
    assert "No step is left" in str(model.requests[3]["messages"][-2:])


def trust_codex_hooks():
    link = Path(shutil.which("codex"))
    program, flags = shlex.quote(str(link.readlink())), "--trust --dangerously-bypass-hook-trust"
    link.unlink()
    link.write_text(f'#!/bin/sh\nshift; exec {program} exec {flags} "$@"\n')
    link.chmod(0o755)


def test_hooks_fire_inside_a_turn_though_scaffold_is_not_on_path(
    one_step_build, agent, model, monkeypatch
):
    progress = one_step_build.get_document_path("PROGRESS")
    one_step_build.write_file(
        "ticked.txt", one_step_build.read_file(progress).replace("1.1 | [ ]", "1.1 | [x]")
    )
    init_memory(one_step_build.root)
    install_agents(one_step_build.root, [agent])
    one_step_build.commit_all()
    if agent == "codex":
        trust_codex_hooks()
    monkeypatch.setenv(
        "PATH", os.environ["PATH"].replace(f"{Path(SCAFFOLD_EXECUTABLE).parent}:", "")
    )
    mark_done_call = make_shell_call(agent, f"cp ticked.txt {progress}")
    model.set_script(
        mark_done_call,
        "All done.",
        make_shell_call(agent, "echo a > a.txt; scaffold done 1.1"),
        "Now it is.",
    )
    result = run_real_agent(one_step_build, agent, attempts=1)
    assert (result.status, result.sessions) == ("verified", 1)
    assert "has a scaffold build in progress" in json.dumps(model.requests[0])
    assert "no passing gate run" in json.dumps(model.requests[2])
    (agent_status,) = diagnose_installation(one_step_build.root).agents
    assert [hook.event for hook in agent_status.hooks if hook.last_fired] == [
        "session-start",
        "stop",
    ]


def test_run_warns_that_api_key_may_be_billed(one_step_build, claude, model, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    model.set_script(
        make_tool_call("Bash", command="scaffold block --reason stuck"), make_text_block("Blocked.")
    )
    assert (
        "ANTHROPIC_API_KEY is set"
        in one_step_build.run_scaffold("run", "--agent", "claude", expected_status=1).stderr
    )
