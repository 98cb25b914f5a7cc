from types import SimpleNamespace

import pytest

from scaffold.runner import budget
from tests.builds import BillingProject, make_phase
from tests.runner.support import (
    RecordingObserver,
    has_exited,
    read_prompts,
    run_scripted_agent,
    wait_for_pid,
    write_agent_script,
)

ONE_SECOND_IN_MINUTES = 1 / 60


def test_run_completes_example_with_one_session_per_phase(billing):
    completed = billing.run_scaffold("run", "--command", write_agent_script(billing, "work"))
    assert "3 attempts a phase; 45 min a session" in completed.stderr
    assert "python3 -m unittest tests.test_money" in completed.stderr
    assert "3 agent sessions" in completed.stdout and "cost unknown" in completed.stdout
    assert "Verified" in completed.stdout and set(billing.get_statuses().values()) == {"[x]"}
    assert [f"Start Phase {n} " in text for n, text in enumerate(read_prompts(billing), 1)] == [
        True
    ] * 3


def test_false_completion_claims_do_not_advance_the_build(billing):
    command = write_agent_script(billing, "tick; echo 'All finished. Shall I deploy?'")
    completed = billing.run_scaffold("run", "--command", command, expected_status=1)
    assert "makes no progress" in completed.stdout and "Shall I deploy?" in completed.stdout
    assert "`billing/money.py` does not exist" in completed.stdout
    assert set(billing.get_statuses().values()) == {"[ ]"} and len(read_prompts(billing)) == 2
    billing.run_scaffold("audit")


def test_retry_prompt_includes_previous_failure(billing):
    body = "work; [ $N = 2 ] || echo 'raise ValueError(\"half a cent\")' >billing/money.py"
    result = run_scripted_agent(billing, body, phase="1")
    assert result.ok and result.phases[0].attempts == 2
    first, second = read_prompts(billing)
    assert "ValueError: half a cent" in second and "earlier session" not in first


def test_editing_a_comment_forever_is_no_progress(billing):
    result = run_scripted_agent(billing, 'work; echo "# try $N" >billing/money.py', attempts=9)
    assert (result.status, result.sessions) == ("no-progress", 3)


def test_attempts_run_out_while_failures_differ(billing):
    result = run_scripted_agent(billing, 'work; echo "raise Error$N" >billing/money.py', attempts=4)
    assert (result.status, result.sessions) == ("out-of-attempts", 4)
    assert billing.get_statuses()["1.1"] == "[~]" and "Error4" in result.details


def test_until_stops_there_and_the_next_run_resumes(billing):
    assert run_scripted_agent(billing, "work", until="2").message == "Phases 1 and 2 are proven."
    assert billing.get_statuses()["3.1"] == "[ ]"
    result = run_scripted_agent(billing, "work")
    assert (result.status, result.sessions) == ("verified", 1)


def test_a_partial_run_notices_that_it_broke_an_earlier_phase(billing):
    body = "work; [ $PHASE = 1 ] || echo 'raise ValueError' >tests/test_money.py"
    result = run_scripted_agent(billing, body, until="2")
    assert not result.ok and result.status == "regressed"


def test_steps_already_marked_done_are_rechecked(billing):
    for step in ("1.1", "1.2"):
        billing.set_status_by_hand(step)
    result = run_scripted_agent(billing, "work", until="1")
    assert result.ok and "does not exist" in read_prompts(billing)[0]


def test_run_fails_verification_despite_passing_gates(billing):
    result = run_scripted_agent(
        billing, "work; [ $PHASE != 3 ] || echo 'import billing.legacy' >billing/x.py"
    )
    assert not result.ok and result.status == "not-verified"
    assert "billing/x.py" in [finding.path for finding in result.findings]


def test_blocked_step_stops_run_until_reopened(billing):
    result = run_scripted_agent(billing, "scaffold block --reason 'which currency?'")
    assert (result.status, result.subject, result.details) == ("blocked", "1.1", "which currency?")
    assert run_scripted_agent(billing, "work").sessions == 0
    billing.run_scaffold("reopen", "1.1")
    assert run_scripted_agent(billing, "work", phase="1").ok


def test_manual_gate_stops_run_for_signoff(planned):
    manual_gate = {"kind": "manual", "title": "The label prints straight"}
    planned.create_build(
        {"phases": [make_phase("create a.txt", gates=["test -s a.txt", manual_gate])]}
    )
    result = run_scripted_agent(planned, "echo a >a.txt")
    assert (result.status, result.subject, result.sessions) == ("manual-gate", "1.2", 1)


def test_broken_gate_is_not_retried(planned):
    planned.create_build({"phases": [make_phase("create a.txt", gates=["no-such-tool a.txt"])]})
    result = run_scripted_agent(planned, "echo a >a.txt")
    assert (result.status, result.sessions) == ("broken-gate", 1)
    assert "no-such-tool" in result.details


@pytest.mark.parametrize("fault", ["chmod -x go.sh", "echo mistyped >>go.sh"])
def test_broken_planned_script_is_retried(planned, fault):
    planned.create_build({"phases": [make_phase("create go.sh", gates=["./go.sh"])]})
    result = run_scripted_agent(
        planned, f"echo '#!/bin/sh' >go.sh; chmod +x go.sh; [ $N = 2 ] || {fault}"
    )
    assert (result.status, result.sessions) == ("verified", 2)
    assert "./go.sh: " in read_prompts(planned)[1]


def test_command_path_may_contain_spaces_and_be_relative(billing):
    agent = billing.write_file(
        "tests/my agent", f"#!/bin/sh\n{write_agent_script(billing, 'work')}\n"
    )
    agent.chmod(0o755)
    billing.run_scaffold("run", "--command", "./my agent", "--phase", "1", cwd="tests")
    assert billing.get_statuses()["1.2"] == "[x]"


def test_phase_missing_from_playbook_gets_default_prompt(billing):
    billing.write_file(billing.get_document_path("PLAYBOOK"), "# Playbook\n\nJust build it.\n")
    assert run_scripted_agent(billing, "work", phase="1").ok
    assert "1.1 create `billing/money.py`" in read_prompts(billing)[0]


@pytest.fixture
def deferred_gate_build(planned):
    second_phase = make_phase("create b.txt", gates=["grep -q a a.txt && grep -q b b.txt"])
    planned.create_build({"phases": [make_phase("create a.txt"), second_phase]})
    return planned


def test_a_phase_that_waits_for_a_later_gate_advances(deferred_gate_build):
    body = "[ $PHASE = 1 ] && echo a >a.txt || echo b >b.txt"
    assert (
        "wait for a later gate" in run_scripted_agent(deferred_gate_build, body, until="1").message
    )
    assert deferred_gate_build.get_statuses()["1.1"] == "[~]"
    result = run_scripted_agent(deferred_gate_build, body)
    assert (result.status, result.sessions) == ("verified", 1)


def test_a_crash_does_not_pass_a_phase_that_no_gate_checks_yet(deferred_gate_build):
    result = run_scripted_agent(deferred_gate_build, "echo half >a.txt; exit 1")
    assert not result.ok and deferred_gate_build.get_statuses()["1.1"] == "[ ]"


def test_gates_still_run_after_an_agent_hangs(billing):
    observer = RecordingObserver()
    body = "work; sleep 600 & echo $! >../child; wait"
    assert run_scripted_agent(
        billing, body, observer, phase="1", turn_minutes=2 * ONE_SECOND_IN_MINUTES
    ).ok
    assert "The agent timed out." in observer.messages
    assert has_exited(wait_for_pid(billing.root.parent / "child"))


def test_the_time_limit_ends_the_run(billing, monkeypatch):
    observer = RecordingObserver()
    clock = SimpleNamespace(monotonic=lambda: observer.messages.count("The agent timed out."))
    monkeypatch.setattr(budget, "time", clock)
    result = run_scripted_agent(billing, "sleep 600", observer, minutes=ONE_SECOND_IN_MINUTES / 10)
    assert (result.status, result.sessions) == ("out-of-time", 1)


def test_rate_limit_retry_uses_no_attempt(billing, monkeypatch):
    monkeypatch.setattr(budget, "_BACKOFF_SECONDS", (0.01,))
    result = run_scripted_agent(billing, "[ $N -gt 2 ] || exit 75; work", phase="1", attempts=1)
    assert result.ok and (result.sessions, result.phases[0].attempts) == (3, 1)


def test_run_stops_at_wait_limit(billing):
    result = run_scripted_agent(billing, "exit 75", wait_minutes=ONE_SECOND_IN_MINUTES / 10)
    assert (result.status, result.sessions) == ("rate-limited", 2)


def test_output_mentioning_rate_limit_is_not_a_rate_limit(billing):
    assert run_scripted_agent(
        billing, "work; echo 'Error 429: rate limit'", phase="1", wait_minutes=0
    ).ok


def test_a_missing_program_is_named_and_not_retried(billing):
    result = billing.run_json("run", "--command", "no-such-agent -p", expected_status=1)
    assert (result["status"], result["sessions"]) == ("agent-not-started", 1)
    assert result["spend"]["dollars"] is None and "not found" in result["last_turn"]["said"]


def test_a_build_with_no_git_and_no_seal_still_runs(tmp_path):
    billing = BillingProject(tmp_path / "plain", git=False)
    (billing.root / ".scaffold/demo/seal.json").unlink()
    assert (
        run_scripted_agent(billing, "[ $N = 1 ] || work").message
        == "The build is verified in part."
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--attempts", "0"], "No value means unlimited"),
        (["--max-attempts", "2"], "No such option"),
        (["--phase", "9"], "no phase '9'"),
        (["--phase", "1", "--until", "2"], "either"),
        (["--step"], "person at a terminal"),
    ],
)
def test_invalid_options_are_rejected_before_agent_starts(billing, arguments, message):
    completed = billing.run_scaffold(
        "run", "--command", write_agent_script(billing, "work"), *arguments, expected_status=2
    )
    assert message in completed.stderr and not read_prompts(billing)


def test_settings_apply_and_a_start_inside_an_agent_is_explained(billing, monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")
    billing.write_file("scaffold.toml", "[run]\nattempts = 1\n")
    completed = billing.run_scaffold(
        "run", "--command", write_agent_script(billing, "scaffold run"), expected_status=1
    )
    assert (
        "started inside Claude Code" in completed.stderr and "after 1 attempt." in completed.stdout
    )
    assert "inside an agent session that scaffold started" in completed.stdout
