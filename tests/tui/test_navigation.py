import pexpect
import pytest

from scaffold.progress.edit_steps import drop_step
from tests.builds import make_phase
from tests.support import SCAFFOLD_EXECUTABLE
from tests.tui.driver import LARGE_TERMINAL, SMALL_TERMINAL, open_app
from tests.tui.sample_build import PAGE_PATH

pytestmark = pytest.mark.anyio
MARKER = ">>> RESUME HERE <<<"


@pytest.mark.parametrize("size", [SMALL_TERMINAL, LARGE_TERMINAL])
async def test_app_selects_the_marker_step_and_shows_one_marker(showcase, size):
    showcase.edit_document("PLAYBOOK", "Start Phase 3", f"Find {MARKER}. Start Phase 3")
    drop_step(showcase.build, "3.5", "no settings yet")
    async with open_app(showcase, size) as driver:
        await driver.press("4")
        await driver.wait_for_text("Start Phase 3")
        assert driver.selected == ("step", "3.4")
        assert driver.screen_text.count(MARKER) == 1
        assert f"Phase 3, Step 4: modify {PAGE_PATH}" in driver.screen_text
        for row in ("↻ 2.1", "? 3.1", "~ 3.2", "! 3.3", "· 3.4", "- 3.5"):
            assert row in driver.screen_text


async def test_opening_runs_no_gate_and_changes_no_file(planned):
    planned.create_build({"phases": [make_phase("create a.py", gates=["touch ran"])]})
    before = planned.read_all_files()
    async with open_app(planned, wait_for_watcher=True) as driver:
        await driver.press("j", "j", "g")
        await driver.wait_for_workers()
    assert planned.read_all_files() == before


async def test_selection_shows_spec_gate_diff_and_prompt(showcase):
    async with open_app(showcase) as driver:
        await driver.wait_for_text("+ import { requireRole }")
        await driver.wait_for_text("Start Phase 3")
        assert "Answer 404, not 403" in driver.screen_text
        assert "Gate 3.1 not run" in driver.screen_text
        await driver.press("g", "j")
        await driver.wait_for_text("Gate 1.1 passed just now")
        await driver.press("c")
        await driver.wait_for_notification("Copied")
        assert driver.app.clipboard.startswith("Start Phase 1")


@pytest.mark.parametrize("marker_count", [0, 2])
async def test_missing_or_duplicate_marker_is_reported_and_fixed(billing, marker_count):
    line = f"`{MARKER}`\n"
    billing.edit_document("PROGRESS", line, f"{line}\n" * marker_count)
    async with open_app(billing, SMALL_TERMINAL) as driver:
        assert ("2 resume markers" if marker_count else "No resume marker") in driver.screen_text
        assert MARKER not in driver.screen_text
        await driver.press("f")
        await driver.wait_for_workers()
        assert driver.screen_text.count(MARKER) == 1
    assert billing.read_file(billing.get_document_path("PROGRESS")).count(MARKER) == 1


async def test_keys_and_mouse_move_fold_and_search(showcase):
    async with open_app(showcase, SMALL_TERMINAL) as driver:
        await driver.press("G")
        assert driver.selected == ("gate", "F.1")
        await driver.press("m", "h")
        assert driver.selected == ("phase", "3")
        assert "middleware.ts" not in driver.screen_text
        await driver.press("l", "j")
        assert driver.selected == ("step", "3.1")
        await driver.press("/")
        await driver.press("p", "/")
        await driver.type_text("[slug] WRITTEN")
        assert driver.screen.focused.value == "p/[slug] WRITTEN"
        await driver.press("enter")
        assert [entry.id for entry in driver.screen.outline_view.entries] == ["3", "3.2"]
        await driver.press("escape")
        assert driver.selected == ("step", "3.2")
        await driver.press("g")
        await driver.pilot.click("#steps", offset=(8, 3))
        assert driver.selected == ("step", "1.2")


async def test_panes_switch_zoom_and_resize(showcase):
    async with open_app(showcase, SMALL_TERMINAL) as driver:
        await driver.press("3")
        await driver.wait_for_text("+4 -2")
        assert driver.screen.focused.id == "steps"
        await driver.press("3", "z")
        await driver.wait_for_text('- import { OWNER } from "@/lib/single-user";')
        await driver.press("z", "|")
        await driver.wait_until(lambda: "middleware.ts" not in driver.screen_text)
        await driver.press("1")
        await driver.wait_for_text("middleware.ts")
        await driver.pilot.click("#diff", offset=(24, 0))
        await driver.wait_for_text("Start Phase 3")
        await driver.pilot.resize_terminal(*LARGE_TERMINAL)
        await driver.wait_for_text("+4 -2")


async def test_command_palette_help_and_theme_switch(billing):
    async with open_app(billing, SMALL_TERMINAL) as driver:
        await driver.press("t", "?")
        assert not driver.app.current_theme.dark
        await driver.wait_for_text("Cancel what is running")
        await driver.press("escape", ":")
        await driver.type_text("block the step")
        await driver.wait_until(
            lambda: (
                "Block the step" in driver.screen_text and "Verify the" not in driver.screen_text
            )
        )
        await driver.press("enter")
        await driver.wait_for_text("Block step 1.1")


async def test_picker_lists_multiple_builds(billing):
    for kind in ("BUILD", "PROGRESS", "CHECKLIST", "PLAYBOOK"):
        text = billing.read_file(billing.get_document_path(kind)).replace(
            "Exact money", "Other [b]work"
        )
        billing.write_file(f"plans/{kind}_other.md", text)
    async with open_app(billing, SMALL_TERMINAL) as driver:
        await driver.wait_for_text("Other [b]work")
        await driver.press("j", "enter")
        await driver.wait_for_text("no seal")
        await driver.press("p")
        await driver.wait_for_text("Builds")
        await driver.press("enter")
        await driver.wait_for_text("scaffold  Exact money")


async def test_welcome_screen_opens_a_newly_planned_build(planned):
    async with open_app(planned, SMALL_TERMINAL) as driver:
        assert "scaffold plan PLAN.md" in driver.screen_text
        planned.create_build({"phases": [make_phase("create a.py", gates=["true"])]})
        await driver.wait_for_text("Phase 1, Step 1: create a.py")


async def test_long_build_opens_scrolled_to_the_marker(planned):
    planned.create_build(
        {"phases": [make_phase(*(f"create f{n}.py" for n in range(200)), gates=["true"])]}
    )
    text = planned.read_file(planned.get_document_path("PROGRESS"))
    planned.write_file(
        planned.get_document_path("PROGRESS"), text.replace("| [ ] |", "| [~] |", 120)
    )
    async with open_app(planned, SMALL_TERMINAL) as driver:
        await driver.wait_for_text("▶  · 1.121 f120.py")


def test_tui_requires_a_terminal(billing):
    assert "needs a terminal" in billing.run_scaffold("tui", expected_status=2).stderr


def test_app_suspends_for_the_editor_and_quits_on_a_pty(billing, editor_arguments):
    child = pexpect.spawn(SCAFFOLD_EXECUTABLE, ["tui"], cwd=billing.root, encoding="utf-8")
    child.expect_exact("RESUME HERE")
    child.send("e")
    child.expect_exact("\x1b[?1049l")  # The app leaves the alternate screen.
    child.expect_exact("RESUME HERE")
    child.send("q")
    child.expect(pexpect.EOF)
    assert child.wait() == 0
    assert editor_arguments()[1].endswith("PROGRESS_demo.md")
