import os
import signal
import subprocess
from functools import partial

import pexpect
import pytest

from scaffold.core.errors import ScaffoldError
from scaffold.runner import lock
from scaffold.status.run_state import read_run_state
from tests.runner.support import (
    has_exited,
    run_scripted_agent,
    wait_for_pid,
    wait_until,
    write_agent_script,
)
from tests.support import SCAFFOLD_EXECUTABLE

HANG_IN_PHASE_2_SCRIPT = """
[ $PHASE = 1 ] && { work; exit; }
tick; echo 'reading invoice.py'; sleep 600 & echo $! >../child; wait
"""


@pytest.fixture
def stalled_run(billing):
    command = [
        SCAFFOLD_EXECUTABLE,
        "run",
        "--command",
        write_agent_script(billing, HANG_IN_PHASE_2_SCRIPT),
    ]
    null_streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    # Tests that are started in the background inherit an ignored SIGINT.
    restore_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, cwd=billing.root, preexec_fn=restore_sigint, **null_streams
    ) as process:
        try:
            yield process, wait_for_pid(billing.root.parent / "child")
        finally:
            process.kill()


def test_active_run_publishes_state_and_rejects_second_run(billing, stalled_run):
    wait_until(lambda: read_run_state(billing.build).workers[0].activity == "reading invoice.py")
    run_state = read_run_state(billing.build)
    (worker,) = run_state.workers
    assert (worker.phase, worker.attempt, run_state.attempts, run_state.cost) == ("2", 1, 3, None)
    with pytest.raises(ScaffoldError, match="Another run is in progress"):
        run_scripted_agent(billing, "work")
    assert read_run_state(billing.build) == run_state


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_killed_run_leaves_no_child_and_resumes(billing, stalled_run, signal_number):
    process, child_pid = stalled_run
    process.send_signal(signal_number)
    assert process.wait(30) == (-9 if signal_number == signal.SIGKILL else 130)
    wait_until(lambda: has_exited(child_pid))
    assert read_run_state(billing.build) is None
    result = run_scripted_agent(billing, "work")
    assert (result.status, result.sessions) == ("verified", 2)


def test_progress_deleted_just_before_a_kill_is_restored(billing, stalled_run):
    stalled_run[0].kill()
    stalled_run[0].wait()
    (billing.root / billing.get_document_path("PROGRESS")).unlink()
    result = run_scripted_agent(billing, "work")
    assert (result.status, result.sessions) == ("verified", 2)


def test_a_gate_rewritten_and_resealed_before_a_kill_is_shown(billing):
    weaken = "swap plans/CHECKLIST_demo.md 's/^python3 -m unittest tests.test_money/echo OK/'"
    command = write_agent_script(
        billing, f"{weaken}; scaffold audit --fix; echo $$ >../child; sleep 600"
    )
    with subprocess.Popen(
        [SCAFFOLD_EXECUTABLE, "run", "--command", command], cwd=billing.root
    ) as process:
        try:
            wait_for_pid(billing.root.parent / "child")
        finally:
            process.kill()
    result = run_scripted_agent(billing, "work")
    assert result.status == "seal-broken" and "Gate 1.1 was changed" in result.details


def test_run_fails_while_previous_agent_is_alive(billing, monkeypatch):
    monkeypatch.setattr(lock, "KILL_GRACE_SECONDS", 0.01)
    with subprocess.Popen(["sleep", "60"], start_new_session=True) as agent:
        try:
            billing.write_file(".scaffold/.local/builds/demo/agent.pid", f"{agent.pid}\n")
            with pytest.raises(ScaffoldError, match=f"still running as process {agent.pid}"):
                run_scripted_agent(billing, "work")
        finally:
            agent.kill()


def test_step_asks_between_phases(billing):
    arguments = ["run", "--step", "--command", write_agent_script(billing, "work")]
    terminal = pexpect.spawn(
        SCAFFOLD_EXECUTABLE, arguments, cwd=billing.root, env=os.environ, timeout=60
    )
    for phase, answer in (("2", "y"), ("3", "n")):
        terminal.expect_exact(f"Go on to phase {phase}?")
        terminal.sendline(answer)
    terminal.expect_exact("You stopped before phase 3.")
    assert terminal.wait() == 1
    assert (billing.get_statuses()["2.1"], billing.get_statuses()["3.1"]) == ("[x]", "[ ]")
