"""Kill a parallel run at random points. KILL_COUNT sets the number of kills."""

import os
import random
import signal
import subprocess
import time

import pytest

from tests.builds import PlannedProject
from tests.runner.parallel.support import (
    assert_nothing_left_behind,
    make_file_phase,
    plan_phases,
    run_in_parallel,
    write_parallel_agent,
)
from tests.runner.support import has_exited, wait_for_pid, wait_until
from tests.support import SCAFFOLD_EXECUTABLE

KILL_COUNT = int(os.environ.get("KILL_COUNT", "6"))
PATHS = "abcd"


def start_run(project, *scripts):
    agent = write_parallel_agent(project, *scripts)
    argv = [SCAFFOLD_EXECUTABLE, "run", "-j", "3", "--commit", "--command", agent]
    return subprocess.Popen(
        argv,
        cwd=project.root,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGTERM])
def test_no_agent_outlives_the_run_and_its_work_is_resumed(planned, signal_number):
    plan_phases(planned, make_file_phase("a"), make_file_phase("b"))
    scripts = [f'echo half >{path}; echo $$ >"$S/pid-{path}"; sleep 600' for path in "ab"]
    with start_run(planned, *scripts) as process:
        pids = [wait_for_pid(planned.root.parent / f"pid-{path}") for path in "ab"]
        process.send_signal(signal_number)
    wait_until(lambda: all(map(has_exited, pids)))
    assert run_in_parallel(planned, "echo done >>a", "echo done >>b").status == "verified"
    assert planned.read_file("a") == planned.read_file("b") == "half\ndone\n"
    assert_nothing_left_behind(planned)


@pytest.mark.parametrize("seed", range(KILL_COUNT))
def test_kill_at_a_random_point_loses_no_work(tmp_path, seed):
    project = PlannedProject(tmp_path / "project")
    plan_phases(project, *map(make_file_phase, PATHS[:-1]), make_file_phase(PATHS[-1], ["1"]))
    # Each session adds a unique line to its file, and then logs that the line is written.
    scripts = [f'echo "done $$" >>{path}; echo "{path} $$" >>"$S/written"' for path in PATHS]
    scripts[1] += "; echo '- A note' >>plans/PROGRESS_demo.md"
    started_at = time.monotonic()
    with start_run(project, *scripts) as process:
        wait_until((tmp_path / "events").exists)
        # Scale by the start-up time, so that kills cover the whole run on any machine.
        time.sleep(random.Random(seed).uniform(0, 2) * (time.monotonic() - started_at))
        os.killpg(process.pid, signal.SIGKILL)
    assert run_in_parallel(project, *scripts).status == "verified"
    for line in project.read_file("../written").splitlines():
        path, session_id = line.split()
        assert f"done {session_id}" in project.run_git("show", f"HEAD:{path}")
    assert project.run_git("status", "--porcelain") == ""
    assert_nothing_left_behind(project)
