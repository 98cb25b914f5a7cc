import fcntl
import time

import pytest

from scaffold.status.run_state import (
    RUN_LOCK_FILE,
    RunState,
    WorkerState,
    get_run_file_name,
    get_run_file_path,
    serialize_run_state,
)
from scaffold.storage.project import prepare_local_path
from tests.tui.driver import SMALL_TERMINAL, open_app

pytestmark = pytest.mark.anyio


async def test_parallel_run_shows_lanes_and_waiting_phases_and_rings_when_it_ends(
    billing, monkeypatch
):
    workers = (
        WorkerState(1, "1", 2, "Edit [b]money.py", 1.5),
        WorkerState(2, "2", 1, "running gate 2.1", None),
    )
    waiting = {
        "3": "waits for phase 1",
        "4": "waits for phase 1",
        "5": "stopped: Step 5.1 is blocked.",
    }
    lock_path = prepare_local_path(billing.root, get_run_file_name(billing.build, RUN_LOCK_FILE))
    lock_path.parent.mkdir(parents=True, exist_ok=True)
    get_run_file_path(billing.build).write_text(
        serialize_run_state(RunState(3, 2.25, time.time(), workers, waiting))
    )
    with lock_path.open("ab") as lock_file:
        fcntl.flock(lock_file, fcntl.LOCK_EX)
        async with open_app(billing, SMALL_TERMINAL) as driver:
            await driver.wait_for_text("Run: 2 phases in progress")
            lines = [" ".join(line.split()) for line in driver.screen_text.split("\n")]
            assert "Worker 1 phase 1, attempt 2 of 3 Edit [b]money.py $1.50" in lines
            assert "Worker 2 phase 2, attempt 1 of 3 running gate 2.1" in lines
            assert "Phase 3, 4: waits for phase 1" in lines
            assert "Phase 5: stopped: Step 5.1 is blocked." in lines
            assert driver.screen_text.count("RESUME HERE") == 1
            bells = []
            monkeypatch.setattr(driver.app, "bell", lambda: bells.append(1))
            lock_file.close()
            await driver.wait_until(lambda: bells == [1] and "Worker" not in driver.screen_text)
