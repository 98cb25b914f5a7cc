"""After a deliberate change: pytest tests/tui/test_snapshots.py --snapshot-update"""

import os

import pytest

from tests.tui.driver import LARGE_TERMINAL, SMALL_TERMINAL, AppDriver, remove_web_fonts
from tests.tui.sample_build import freeze_displayed_times
from tui.app import ScaffoldApp

# Read before each test empties the environment.
SNAPSHOT_REPORT_DIRECTORY = os.environ["TEXTUAL_SNAPSHOT_TEMPDIR"]
PLAYBOOK = """\
# Playbook

## Phase 3: Team pages

```text
Start Phase 3. Change `app/[slug]/page.tsx`, then run `scaffold done`.
```
"""


@pytest.fixture
def matches_snapshot(snap_compare, monkeypatch):
    monkeypatch.setenv("TEXTUAL_SNAPSHOT_TEMPDIR", SNAPSHOT_REPORT_DIRECTORY)
    freeze_displayed_times(monkeypatch.setattr)

    def compare_snapshot(project, size=SMALL_TERMINAL, *, light=False, interact=None):
        app = ScaffoldApp(project.root, light=light, at_terminal=True)
        export = app.export_screenshot
        app.export_screenshot = lambda **_: remove_web_fonts(export(simplify=True))

        async def run_before(pilot):
            driver = AppDriver(pilot)
            await pilot.pause()
            await (
                driver.wait_for_watcher()
                if hasattr(driver.screen, "build_watcher")
                else driver.wait_for_workers()
            )
            if interact:
                await interact(driver)

        return snap_compare(app, terminal_size=size, run_before=run_before)

    return compare_snapshot


@pytest.mark.parametrize("theme", ["dark", "light"])
@pytest.mark.parametrize("size", [SMALL_TERMINAL, LARGE_TERMINAL], ids=["80x24", "200x50"])
def test_dashboard_after_a_failed_gate(matches_snapshot, showcase, size, theme):
    showcase.write_file(showcase.get_document_path("PLAYBOOK"), PLAYBOOK)

    async def run_the_gate(driver):
        await driver.press("r")
        await driver.wait_for_workers()
        await driver.wait_for_workers()

    assert matches_snapshot(showcase, size, light=theme == "light", interact=run_the_gate)


def test_no_marker(matches_snapshot, showcase):
    showcase.remove_lines("PROGRESS", "RESUME HERE")
    assert matches_snapshot(showcase)


def test_amendment(matches_snapshot, showcase):
    showcase.edit_document("CHECKLIST", "grep -q teams db/schema.sql", "true")

    async def open_approval_dialog(driver):
        dashboard = driver.screen
        await driver.press("A")
        # Reading the dialog's text before its first paint would cache it without the backdrop.
        await driver.wait_until(lambda: driver.screen is not dashboard and driver.screen.focused)
        await driver.pilot.pause()

    assert matches_snapshot(showcase, light=True, interact=open_approval_dialog)


def test_help(matches_snapshot, showcase):
    assert matches_snapshot(showcase, interact=lambda driver: driver.press("?"))


def test_no_build(matches_snapshot, project):
    assert matches_snapshot(project)
