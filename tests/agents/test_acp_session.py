"""The ACP adapter, against a scripted agent on the real SDK."""

import json
import threading

import pytest

from scaffold.agents.acp.client import MAX_REPROMPTS
from scaffold.agents.base import ExitReason, SessionRequest
from scaffold.agents.registry import find_agent_adapter
from scaffold.agents.session import run_agent_session
from tests.agents.support import FakeAcpAgent
from tests.builds import make_phase
from tests.runner.support import has_exited, wait_until

REQUEST = SessionRequest("Go.", 60, 60, 1.0, ["touch allowed"])


def run_turns(project, *turns, model="", **options):
    agent = FakeAcpAgent(project, {"": turns})
    adapter = find_agent_adapter("auto", model, acp_command=agent.command)
    return agent, run_agent_session(adapter, REQUEST, project.root, **options)


def test_real_command_is_judged_and_each_refusal_is_followed_by_a_prompt(project):
    activity = []
    agent, result = run_turns(
        project,
        [["run_command", "touch a", "touch allowed"]],
        [["run_command", "touch b", "touch allowed", False]],
        [["write_file", "../c", ""]],
        [
            ["run_command", "touch allowed"],
            ["write_file", "d", ""],
            ["send_cost", 0.25],
            ["send_text", "All "],
            ["send_text", "done."],
        ],
        model="large",
        on_activity=activity.append,
    )
    assert result[:3] == (ExitReason.FINISHED, "All done.", 0.25)
    assert len(result.denied_actions) == 3 and result.denied_actions[0] == "touch a"
    paths = ("a", "b", "../c", "allowed", "d")
    assert [path for path in paths if (project.root / path).exists()] == ["allowed", "d"]
    assert "refused, and nobody is here to allow it: touch a" in agent.read_events("prompt")[1][0]
    assert {"refused: touch a", "edit d", "All done."} <= set(activity)
    assert agent.read_events("option") == [["llm", "large"]]


def test_reprompts_are_bounded(project):
    agent, result = run_turns(project, *[[["run_command", "touch a"]]] * 20)
    assert len(agent.read_events("prompt")) == len(result.denied_actions) == 1 + MAX_REPROMPTS


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([["write_file", "a", ""], ["send_text", "Error: HTTP 401 in tests"]], ExitReason.FINISHED),
        ([["raise_error", -32603, "Internal error: invalid x-api-key"]], ExitReason.LOGGED_OUT),
        ([["raise_error", 429, "Slow down"]], ExitReason.RATE_LIMITED),
        ([["send_cost", 1.5], ["wait_for_cancel"]], ExitReason.OVER_BUDGET),
    ],
)
def test_end_of_a_turn_is_classified(project, steps, expected):
    assert run_turns(project, steps)[1].exit_reason is expected


def test_crash_reports_stderr(project):
    _, result = run_turns(project, [["exit_process", "out of memory"]])
    assert result.exit_reason is ExitReason.FAILED
    assert "out of memory" in result.message and "status 3" in result.message


@pytest.mark.parametrize("command", ["no-such-program", "echo usage"])
def test_program_that_does_not_serve_acp_is_not_started(project, command):
    adapter = find_agent_adapter("auto", "", acp_command=command)
    result = run_agent_session(adapter, REQUEST, project.root)
    assert result.exit_reason is ExitReason.NOT_STARTED and command.split()[-1] in result.message


def test_silent_program_reaches_the_idle_timeout(project):
    adapter = find_agent_adapter("auto", "", acp_command="sleep 600")
    result = run_agent_session(adapter, REQUEST._replace(idle_timeout_seconds=0.1), project.root)
    assert result.exit_reason is ExitReason.IDLE_TIMEOUT


def test_cancellation_notifies_the_agent_and_terminates_its_children(project):
    cancel = threading.Event()
    agent, result = run_turns(
        project,
        [["send_cost", 0.5], ["send_text", "Working."], ["wait_for_cancel"]],
        cancel=cancel,
        on_activity=lambda _: cancel.set(),
    )
    assert agent.read_events("cancel") == [[]] and result.cost == 0.5
    assert wait_until(lambda: has_exited(agent.read_events("child")[0][0]))


def test_rejected_login_stops_the_run_after_one_session(planned):
    planned.create_build({"phases": [make_phase("create a.txt", gates=["grep -q a a.txt"])]})
    agent = FakeAcpAgent(planned, {"": [[["send_text", "Error: Authentication failed."]]]})
    result = planned.run_json("run", "--acp", agent.command, expected_status=1)
    assert (result["status"], result["sessions"]) == ("logged-out", 1)


def test_critic_cannot_edit(billing):
    billing.write_file("spec.md", "# Refunds\n\nStore each refund as a number.\n")
    reply = json.dumps({"findings": []})
    agent = FakeAcpAgent(billing, {"": [[["write_file", "a.txt", ""]], [["send_text", reply]]]})
    assert billing.run_json("review", "spec.md", "--acp", agent.command)["ok"]
    assert len(agent.read_events("prompt")) == 6 and not (billing.root / "a.txt").exists()
