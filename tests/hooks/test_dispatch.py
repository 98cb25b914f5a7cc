"""`scaffold hook`, as an agent runs it."""

import json
import sys

import pytest

from scaffold.install.agent_files import format_hook_command
from tests.hooks.support import HookSession
from tests.support import SCAFFOLD_EXECUTABLE


@pytest.mark.parametrize(
    "argv", [[], ["from-the-future"], ["stop", "--new-flag"], ["stop", "--agent"], ["--json"]]
)
def test_any_arguments_exit_0_without_output(project, argv):
    result = project.run_scaffold("hook", *argv, stdin="{}")
    assert result.stdout == result.stderr == ""


@pytest.mark.parametrize(
    "payload",
    ["", "{", "[1]", '{"cwd": 3, "session_id": []}', '{"cwd": "\\u0000"}', "[" * 100_000],
    ids=lambda payload: payload[:12],
)
def test_any_payload_exits_0(project, payload):
    for event in ("session-start", "stop"):
        result = project.run_scaffold("hook", event, stdin=payload)
        assert result.stdout == result.stderr == ""


def test_closed_streams_exit_0(billing):
    assert (
        billing.run_command(
            "sh", "-c", '"$0" hook session-start <&- >&-', SCAFFOLD_EXECUTABLE
        ).returncode
        == 0
    )


def test_payload_cwd_selects_the_project(billing):
    payload = json.dumps({"cwd": str(billing.root / "tests")})
    result = billing.run_scaffold("hook", "session-start", stdin=payload, cwd="..")
    assert "Phase 1, Step 1" in json.loads(result.stdout)["hookSpecificOutput"]["additionalContext"]


def test_a_session_id_is_never_a_path(billing):
    before = billing.read_all_files()
    session = HookSession(billing.root, "../../../../" + "x" * 500).start()
    assert billing.read_all_files() == before
    billing.set_status_by_hand("1.1")
    assert session.request_stop()


def test_hooks_can_be_switched_off(billing, monkeypatch):
    monkeypatch.setenv("SCAFFOLD_HOOKS", "off")
    assert billing.run_scaffold("hook", "session-start").stdout == ""


def test_a_failure_is_silent_and_shown_by_doctor(billing):
    billing.run_scaffold("init", "--agent", "claude")
    billing.write_file("scaffold.toml", "[build")
    result = billing.run_scaffold("hook", "stop", stdin='{"session_id": "one"}')
    assert result.stdout == result.stderr == ""
    (billing.root / "scaffold.toml").unlink()
    assert "The stop hook last failed" in billing.run_scaffold("doctor").stdout


@pytest.mark.parametrize("old_script", [None, "echo 'No such command' >&2; exit 2"])
def test_the_installed_command_exits_0_when_scaffold_is_missing_or_older(project, old_script):
    if old_script:
        project.write_file("bin/scaffold", f"#!/bin/sh\n{old_script}\n").chmod(0o755)
    result = project.run_command(
        "env", "PATH=bin", "/bin/sh", "-c", format_hook_command("codex", "stop")
    )
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_the_command_that_codex_users_trusted_never_changes():
    command = "scaffold hook stop --agent codex 2>/dev/null || true"
    assert format_hook_command("codex", "stop") == command


@pytest.mark.parametrize("event", ["session-start", "stop", "plan-approved"])
def test_hooks_import_no_slow_modules(billing, event):
    HookSession(billing.root).start()
    billing.complete_phases(1).run_scaffold("next")
    command = (sys.executable, "-X", "importtime", "-m", "scaffold", "hook", event)
    report = billing.run_command(*command, stdin='{"session_id": "one"}').stderr
    loaded = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "scaffold.documents.loader" in loaded
    assert not loaded & {"typer", "dataclasses", "pydantic", "jinja2", "subprocess", "mistletoe"}
