import pytest

from scaffold.progress.digest_cache import DigestCache
from scaffold.progress.run_history import read_run_history
from scaffold.progress.seal.model import read_seal
from scaffold.progress.signoffs import has_valid_signoff
from tests.builds import make_phase
from tests.runner.support import has_exited
from tests.tui.driver import SMALL_TERMINAL, open_app
from tui.output_stream import MAX_OUTPUT_LINES

pytestmark = pytest.mark.anyio
LONG_RUNNING_COMMAND = "sleep 300 & echo $! > child; printf 'so far'; wait"


def plan_with_gates(planned, *gates):
    planned.create_build({"phases": [make_phase("create a.py", gates=gates)]})
    return planned


def is_child_alive(project):
    return not has_exited(int(project.read_file("child")))


async def test_a_failed_gate_shows_expected_against_actual(planned):
    gate = {"command": "printf 'same\\nwrong\\n'", "expect": {"output": "same\nright"}}
    async with open_app(plan_with_gates(planned, gate, "echo second")) as driver:
        await driver.press("j", "r")
        await driver.wait_for_workers()
        assert driver.screen.output_pane.text.endswith("  same\n- right\n+ wrong")
        assert list(read_run_history(planned.build).runs) == ["1.1"]
        await driver.press("R")
        await driver.wait_for_text("1 of 2 gates passed")


async def test_output_is_literal_and_bounded(planned):
    command = r"seq 50000; printf '[bold]a[/] [/x] \033[31mred\033]0;title\007 \b\tend\n'"
    async with open_app(plan_with_gates(planned, command), SMALL_TERMINAL) as driver:
        await driver.press("r")
        await driver.wait_for_workers()
        await driver.wait_for_text(r"[bold]a[/] [/x] red \x08")
        assert driver.screen.output_pane.virtual_size.height <= 2 * MAX_OUTPUT_LINES


async def test_output_streams_and_cancel_terminates_child_processes(planned):
    async with open_app(plan_with_gates(planned, LONG_RUNNING_COMMAND)) as driver:
        await driver.press("r")
        await driver.wait_until(lambda: driver.screen.output_pane.text.endswith("\nso far"))
        await driver.press("d")
        await driver.wait_for_notification("still running")
        assert is_child_alive(planned)
        await driver.press("x")
        await driver.wait_for_text("Gate 1.1 cancelled")
        assert not is_child_alive(planned)


async def test_quit_terminates_a_running_gate(planned):
    async with open_app(plan_with_gates(planned, LONG_RUNNING_COMMAND)) as driver:
        await driver.press("r")
        await driver.wait_until(lambda: driver.screen.output_pane.text.endswith("\nso far"))
        await driver.press("q")
    await driver.wait_until(lambda: not is_child_alive(planned))


async def test_recording_blocking_and_reopening(billing):
    async with open_app(billing) as driver:
        await driver.press("d")
        await driver.wait_for_text("Not recorded: step 1.1")
        await driver.wait_for_workers()
        billing.implement_phase(1)
        await driver.press("d")
        await driver.wait_for_workers()
        assert billing.get_statuses()["1.1"] == "[~]"
        assert driver.selected == ("step", "1.2")
        await driver.press("g", "d")
        await driver.wait_for_workers()
        assert billing.get_statuses()["1.2"] == "[x]"
        await driver.press("b")
        await driver.wait_for_notification("Select a step")
        await driver.press("m", "b", "enter")
        await driver.type_text("needs [a] key")
        await driver.press("enter")
        await driver.wait_for_text("! 2.1")
        assert billing.build.get_step("2.1").text.endswith("key")
        await driver.press("k", "o")
        await driver.wait_for_text("· 2.1")
        assert billing.get_statuses()["2.1"] == "[ ]"


async def test_signing_off_needs_an_explicit_yes(planned):
    plan_with_gates(planned, {"kind": "manual", "title": "It looks right"}).write_file(
        "a.py", "x = 1\n"
    )
    planned.complete_steps("1.1")
    async with open_app(planned, SMALL_TERMINAL) as driver:
        await driver.press("s")
        await driver.wait_for_text("does it hold?")
        await driver.press("y", "enter", "enter")
        await driver.wait_for_workers()
        assert not has_valid_signoff(
            planned.build, planned.build.get_gate("1.1"), DigestCache(planned.root)
        )
        await driver.press("s")
        await driver.wait_for_text("does it hold?")
        await driver.press("enter", "y")
        await driver.wait_for_workers()
    assert planned.get_statuses() == {"1.1": "[x]"}


async def test_an_amendment_is_approved_with_a_reason_as_attended(billing):
    billing.implement_phase(1)
    billing.edit_document("CHECKLIST", "unittest tests.test_money", "unittest -q tests.test_money")
    async with open_app(billing, SMALL_TERMINAL) as driver:
        assert "Gate 1.1 was changed" in driver.screen_text
        await driver.press("A")
        await driver.wait_for_text("Accept this into the seal?")
        await driver.press("enter", "y")
        await driver.wait_for_text("A reason is needed")
        await driver.type_text("Quieter")
        await driver.press("enter", "y")
        await driver.wait_for_notification("Approved and sealed")
        await driver.press("A")
        await driver.wait_for_notification("Nothing needs approval")
    (amendment,) = read_seal(billing.build).amendments
    assert (amendment.reason, amendment.unattended) == ("Quieter", False)


async def test_approval_is_rejected_if_files_change_during_review(billing):
    billing.edit_document("CHECKLIST", "unittest tests.test_money", "unittest -q tests.test_money")
    async with open_app(billing) as driver:
        await driver.press("A")
        await driver.wait_for_text("Accept this into the seal?")
        billing.edit_document("CHECKLIST", "unittest -q tests.test_money", "unittest --help")
        await driver.press("x", "enter", "y")
        await driver.wait_for_notification("changed while you were reading")
    assert not read_seal(billing.build).amendments


@pytest.mark.parametrize("key", "sA")
async def test_signoff_and_approval_require_a_terminal(planned, key):
    plan_with_gates(planned, {"kind": "manual", "title": "It looks right"}, "test -f a.py")
    planned.edit_document("CHECKLIST", "test -f a.py", "true")
    async with open_app(planned, at_terminal=False) as driver:
        await driver.press(key)
        await driver.wait_for_notification("needs a person at a terminal")


async def test_audit_finding_opens_in_editor_at_its_line(billing, editor_arguments):
    billing.set_status_by_hand("2.2", "[?]")
    async with open_app(billing, SMALL_TERMINAL) as driver:
        await driver.press("a")
        await driver.wait_for_text("unknown-status")
        await driver.press("enter")
    line = billing.build.get_step("2.2").line
    assert editor_arguments() == [
        f"+{line}",
        str(billing.root / billing.get_document_path("PROGRESS")),
    ]


async def test_missing_editor_shows_an_error(billing, monkeypatch):
    monkeypatch.setenv("EDITOR", "no-such-editor")
    async with open_app(billing) as driver:
        await driver.press("e")
        await driver.wait_for_notification("Set $EDITOR")


async def test_verify_shows_the_verdict(planned):
    plan_with_gates(planned, "grep -q x a.py")
    async with open_app(planned, SMALL_TERMINAL) as driver:
        await driver.press("v")
        await driver.wait_for_text("gate-not-passed")
        assert "Not verified" in driver.screen_text
        planned.write_file("a.py", "x = 1\n")
        planned.complete_steps("1.1")
        await driver.press("escape", "v")
        await driver.wait_for_text("Verified in part")


async def test_verify_lists_amendments_and_skipped_checks(planned):
    plan_with_gates(planned, "grep -q x a.py").write_file("a.py", "x = 1\n")
    planned.edit_document("CHECKLIST", "grep -q x", "grep -q 1")
    planned.run_scaffold("approve", "--yes", "--reason", "Easier")
    async with open_app(planned) as driver:
        await driver.press("v")
        await driver.wait_for_text("Easier (unattended)")
        assert "Not checked" in driver.screen_text


async def test_unexpected_exception_is_shown_and_app_keeps_running(planned, monkeypatch):
    monkeypatch.setattr("tui.screens.build.reopen_steps", lambda *_: 1 / 0)
    async with open_app(plan_with_gates(planned, "true"), SMALL_TERMINAL) as driver:
        await driver.press("o")
        await driver.wait_for_notification("ZeroDivisionError")
        await driver.press("j")
        assert driver.selected == ("gate", "1.1")
