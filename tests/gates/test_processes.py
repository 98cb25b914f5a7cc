import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from gates.environment import get_user_environment
from gates.models import GateOutcome, GateSpec
from gates.process import session
from gates.process.session import StreamEndReason, start_process
from gates.runner import run_gate_spec

CHILD_COMMAND = "sh -c 'echo $$ > pid; echo started; exec sleep 60'"


@pytest.fixture(autouse=True)
def short_kill_grace(monkeypatch):
    monkeypatch.setattr(session, "KILL_GRACE_SECONDS", 0.2)


def wait_until(condition):
    deadline = time.monotonic() + 10
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def wait_for_child_exit(root):
    pid = int((root / "pid").read_text())

    def has_exited():
        try:
            os.kill(pid, 0)
            with open(f"/proc/{pid}/stat") as stat_file:
                return ") Z " in stat_file.read()
        except OSError as error:
            return isinstance(error, ProcessLookupError)

    return wait_until(has_exited)


@pytest.mark.parametrize(
    "start_command", [f"{CHILD_COMMAND} &", f"set -m; {CHILD_COMMAND} >/dev/null 2>&1 &"]
)
def test_background_child_is_terminated_with_gate(tmp_path, start_command):
    assert run_gate_spec(
        GateSpec(f"{start_command}\nuntil test -s pid; do sleep 0.01; done"), tmp_path
    ).passed
    assert wait_for_child_exit(tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows a process's environment")
@pytest.mark.parametrize("terminal", [False, True])
def test_daemon_is_terminated_without_affecting_concurrent_gate(tmp_path, terminal):
    script = f"setsid -f {CHILD_COMMAND} >/dev/null 2>&1\nuntil test -s pid; do sleep 0.01; done"
    with ThreadPoolExecutor() as pool:
        concurrent_run = pool.submit(
            run_gate_spec, GateSpec("sleep 0.1; sleep 0.5", timeout=10), tmp_path
        )
        assert run_gate_spec(GateSpec(script, terminal=terminal, timeout=10), tmp_path).passed
    assert wait_for_child_exit(tmp_path)
    assert concurrent_run.result().passed


def test_timeout_kills_process_ignoring_sigterm_and_keeps_output(tmp_path):
    result = run_gate_spec(GateSpec(f"trap '' TERM; {CHILD_COMMAND}", timeout=0.5), tmp_path)
    assert (result.outcome, result.excerpt) == (GateOutcome.TIMED_OUT, "started")
    assert wait_for_child_exit(tmp_path)


def test_a_gate_that_closes_its_output_is_still_waited_for(tmp_path):
    assert run_gate_spec(GateSpec("exec >&- 2>&-; sleep 0.1; exit 3"), tmp_path).exit == 3


@pytest.mark.parametrize("terminal", [False, True])
def test_cancelling_stops_the_gate(tmp_path, terminal):
    cancel = threading.Event()
    spec = GateSpec(CHILD_COMMAND, terminal=terminal)
    result = run_gate_spec(spec, tmp_path, cancel=cancel, on_output=lambda _: cancel.set())
    assert result.outcome is GateOutcome.CANCELLED
    assert wait_for_child_exit(tmp_path)


def test_ctrl_c_leaves_no_child(tmp_path):
    def raise_interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_gate_spec(GateSpec(f"{CHILD_COMMAND}; true"), tmp_path, on_output=raise_interrupt)
    assert wait_for_child_exit(tmp_path)


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGTERM])
def test_gate_is_terminated_when_runner_is_killed(tmp_path, signal_number):
    code = (
        f"from gates.runner import *; run_gate_spec(GateSpec({CHILD_COMMAND!r}), "
        "Path(), on_output=print)"
    )
    with subprocess.Popen(
        [sys.executable, "-uc", code], cwd=tmp_path, stdout=subprocess.PIPE
    ) as runner:
        runner.stdout.readline()
        runner.send_signal(signal_number)
    assert wait_for_child_exit(tmp_path)


def test_concurrent_gates_have_separate_output(tmp_path):
    specs = [
        GateSpec(f"echo {index} | cat", output=str(index), terminal=index % 8 == 0)
        for index in range(40)
    ]
    with ThreadPoolExecutor(8) as pool:
        assert all(
            result.passed for result in pool.map(lambda spec: run_gate_spec(spec, tmp_path), specs)
        )


def test_process_receives_stdin_and_hits_idle_timeout(tmp_path):
    chunks = []
    with start_process(
        ["sh", "-c", "wc -c; sleep 60"], tmp_path, os.environ, stdin="x" * 10**6
    ) as session:
        assert (
            session.stream_output(chunks.append, timeout=30, idle_timeout=0.5)
            is StreamEndReason.IDLE
        )
    assert b"".join(chunks).strip() == b"1000000"


def test_prompts_are_answered_in_order(tmp_path):
    script = "read -p 'Name? ' a </dev/tty; read -sp 'Name? ' b; echo; test -t 1; echo $a-$b"
    answers = (("Name? ", "Ada"), ("Name?", "L $x"))
    assert run_gate_spec(
        GateSpec(script, answers=answers, contains=("Ada-L $x",), timeout=9), tmp_path
    ).passed


def test_missing_prompt_fails_gate(tmp_path):
    result = run_gate_spec(
        GateSpec("echo hi", terminal=True, answers=(("Name?", "Ada"),)), tmp_path
    )
    assert result.mismatches == (("the command prompts: Name?", "no such prompt"),)


def test_an_unanswered_prompt_is_explained(tmp_path):
    result = run_gate_spec(GateSpec("read -p 'Name? ' a", terminal=True, timeout=0.3), tmp_path)
    assert result.outcome is GateOutcome.TIMED_OUT and "waiting for input" in result.hint


def test_terminal_gate_handles_sigpipe_and_early_failure(tmp_path):
    assert run_gate_spec(
        GateSpec("yes | head -1; stty size", terminal=True, output="y\n24 80"), tmp_path
    ).passed
    assert (
        run_gate_spec(GateSpec("false; true", terminal=True), tmp_path).outcome
        is GateOutcome.FAILED
    )


def test_server_runs_only_during_gate(tmp_path):
    server = "echo $$ > pid; echo already; sleep 0.1; touch up; echo ready"
    server += "; seq 99999; touch on; sleep 60"
    script = "test -f up; until test -f on; do sleep 0.01; done"
    assert run_gate_spec(
        GateSpec(script, serve=(server, "ready"), output="", timeout=9), tmp_path
    ).passed
    assert wait_for_child_exit(tmp_path)


@pytest.mark.parametrize(
    ("server", "outcome"),
    [
        ("exit 1", GateOutcome.FAILED),
        ("nosuchprogram", GateOutcome.BROKEN),
        ("sleep 9", GateOutcome.TIMED_OUT),
    ],
)
def test_the_gate_does_not_run_without_its_server(tmp_path, server, outcome):
    result = run_gate_spec(GateSpec("touch ran", serve=(server, "ready"), timeout=0.5), tmp_path)
    assert result.outcome is outcome and not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("marker_file", "expected_on_path"), [("uv-receipt.toml", False), ("pyvenv.cfg", True)]
)
def test_only_isolated_tool_environment_is_removed_from_path(
    tmp_path, monkeypatch, marker_file, expected_on_path
):
    (tmp_path / marker_file).touch()
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:/usr/bin")
    assert (str(tmp_path) in get_user_environment()["PATH"]) is expected_on_path


def test_a_plain_command_behaves_as_it_does_in_bash(tmp_path):
    (tmp_path / "script").write_text("echo no shebang")
    (tmp_path / "script").chmod(0o755)
    assert run_gate_spec(GateSpec("./script", output="no shebang"), tmp_path).passed
    assert run_gate_spec(GateSpec("printenv PWD", output=str(tmp_path)), tmp_path).passed
    assert run_gate_spec(GateSpec("A=1 printenv A", output="1"), tmp_path).passed
    assert run_gate_spec(GateSpec("ls scr*", output="script"), tmp_path).passed


def test_a_plain_gate_loads_no_parser_and_no_pexpect(tmp_path):
    code = (
        "import sys; from gates.runner import *; assert "
        "run_gate_spec(GateSpec('echo a'), Path()).passed;"
        "assert not {'ast_grep_py', 'pexpect'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == 0
