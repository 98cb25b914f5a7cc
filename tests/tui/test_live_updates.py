import fcntl
import subprocess
import time

import pytest

from scaffold.progress.gate_runner import run_selected_gates
from scaffold.status.run_state import (
    RUN_LOCK_FILE,
    RunState,
    WorkerState,
    get_run_file_name,
    get_run_file_path,
    serialize_run_state,
)
from scaffold.storage.project import prepare_local_path
from tests.builds import make_phase
from tests.tui.driver import SMALL_TERMINAL, open_app

pytestmark = pytest.mark.anyio


async def test_external_changes_update_outline_and_activity_pane(billing):
    async with open_app(billing, wait_for_watcher=True) as driver:
        billing.implement_phase(1)
        await driver.wait_for_text("Changed billing/money.py")
        billing.complete_steps(phase="1")
        await driver.wait_for_text("Phase 2, Step 1")
        await driver.wait_for_text("Steps 1.1 and 1.2 proven")
        assert "Gate 1.1 passed" in driver.screen.activity_pane.text
        billing.write_file("billing/money.py", "broken = True\n")
        await driver.wait_for_text("↻ 1.1")
        run_selected_gates(billing.build, ["1.1"])
        await driver.wait_for_text("✗ gate 1.1")
        billing.set_status_by_hand("2.1")
        await driver.wait_for_text("Step 2.1 ticked without proof")
        billing.write_file("new/[id]/stray.py", "x = 1\n")
        await driver.wait_for_text("Outside the plan: new/[id]/stray.py")


async def test_selection_follows_the_marker_until_it_is_moved(billing):
    async with open_app(billing, wait_for_watcher=True) as driver:
        billing.complete_phases(1)
        await driver.wait_until(lambda: driver.selected == ("step", "2.1"))
        await driver.press("g")
        billing.implement_phase(2)
        billing.complete_steps(phase="2")
        await driver.wait_for_text("Phase 3, Step 1")
        assert driver.selected == ("phase", "1")


async def test_verify_in_another_process_is_shown_while_it_runs(planned):
    gate = "until test -f ../release; do sleep 0.05; done"
    planned.create_build({"phases": [make_phase("create a", gates=[gate])]})
    async with open_app(planned, wait_for_watcher=True) as driver:
        with subprocess.Popen(["scaffold", "verify"], cwd=planned.root, stdout=subprocess.DEVNULL):
            try:
                await driver.wait_for_text("Verify is running")
            finally:
                planned.write_file("../release", "")
        await driver.wait_until(lambda: "Verify is running" not in driver.screen_text)


async def test_sign_off_is_shown_as_passed_while_another_gate_is_pending(planned):
    gates = [{"kind": "manual", "title": title} for title in ("Layout", "Colors")]
    planned.create_build({"phases": [make_phase("create a", gates=gates)]})
    planned.write_file("a", "1")
    planned.complete_steps()
    async with open_app(planned) as driver:
        await driver.press("s")
        await driver.wait_for_text("Have you checked it")
        await driver.press("enter", "y")
        await driver.wait_for_text("✓ Sign-off of 1.1")


async def test_selection_and_scroll_are_preserved_when_a_step_is_inserted_above(planned):
    steps = [f"create f{n}.py" for n in range(60)]
    planned.create_build(
        {"phases": [make_phase("create a.py", gates=["true"]), make_phase(*steps, gates=["true"])]}
    )
    async with open_app(planned, SMALL_TERMINAL, wait_for_watcher=True) as driver:
        await driver.press("pagedown", "pagedown", "k")
        selected = driver.selected
        visible_lines = [line[:30] for line in driver.screen_text.split("\n")[5:20]]
        planned.add_step("b.py", phase="1")
        await driver.wait_for_text("Step 1.2 added")
        await driver.wait_for_workers()
        assert driver.selected == selected
        assert [line[:30] for line in driver.screen_text.split("\n")[5:20]] == visible_lines


@pytest.mark.parametrize("retained_fraction", [0, 0.6], ids=["emptied", "half written"])
async def test_truncated_file_shows_a_notice_and_the_last_valid_state(
    billing, retained_fraction, editor_arguments
):
    path = billing.get_document_path("PROGRESS")
    original_text = billing.read_file(path)
    async with open_app(billing, wait_for_watcher=True) as driver:
        billing.write_file(path, original_text[: int(len(original_text) * retained_fraction)])
        await driver.wait_for_text("Showing the last good state")
        assert "3.4 README.md" in driver.screen_text
        await driver.press("e")
        assert editor_arguments()[-1] == str(billing.root / path)
        billing.write_file(path, original_text)
        await driver.wait_until(lambda: "last good state" not in driver.screen_text)


async def test_app_opens_an_unreadable_build_and_recovers(billing):
    path = billing.get_document_path("CHECKLIST")
    original_text = billing.read_file(path)
    billing.write_file(path, b"\xff")
    async with open_app(billing, SMALL_TERMINAL, wait_for_watcher=True) as driver:
        assert "not UTF-8" in driver.screen_text
        await driver.press("j", "r", "h", "m")
        await driver.wait_for_notification("not UTF-8")
        billing.write_file(path, original_text)
        await driver.wait_for_text("Phase 1, Step 1")


async def test_run_status_is_shown_while_the_run_lock_is_held(billing):
    def write_run_state(activity):
        run = RunState(3, 1.5, time.time(), (WorkerState(0, "1", 2, activity, None),), {})
        get_run_file_path(billing.build).write_text(serialize_run_state(run))

    lock_path = prepare_local_path(billing.root, get_run_file_name(billing.build, RUN_LOCK_FILE))
    async with open_app(billing, SMALL_TERMINAL, wait_for_watcher=True) as driver:
        lock_path.parent.mkdir(parents=True, exist_ok=True)
        with lock_path.open("w") as lock_file:
            fcntl.flock(lock_file, fcntl.LOCK_EX)
            write_run_state("Edit [b]money.py")
            await driver.wait_for_text("Run: phase 1, attempt 2 of 3  Edit [b]money.py")
            assert "$1.50" in driver.screen_text
            write_run_state("Bash pytest")
            await driver.wait_for_text("Bash pytest")
        await driver.wait_until(lambda: "Run: phase" not in driver.screen_text)


async def test_gate_that_failed_outside_the_app_shows_its_output(planned):
    gate = "seq 1000; echo '[b]>>> RESUME' 'HERE <<<'; test -s a.py"
    planned.create_build({"phases": [make_phase("create a.py", gates=[gate])]})
    async with open_app(planned, wait_for_watcher=True) as driver:
        run_selected_gates(planned.build)
        await driver.wait_for_text("│ [b]RESUME HERE")
        assert "│ 997" in driver.screen_text and "│ 950" not in driver.screen.detail_pane.text
        await driver.press("j")
        await driver.wait_until(lambda: "│ 950" in driver.screen.detail_pane.text)
        planned.write_file("a.py", "x = 1\n")
        run_selected_gates(planned.build)
        await driver.wait_for_text("✓ gate 1.1")
        assert "│ 997" not in driver.screen.detail_pane.text
