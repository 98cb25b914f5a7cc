"""End-to-end behavior of the command line."""

import json
import os
import re
import shutil
import signal
import sys

import pexpect
import pytest

from tests.builds import BILLING_EXAMPLE, make_phase
from tests.runner.support import has_exited, wait_until
from tests.support import SCAFFOLD_EXECUTABLE

PLAN = {"title": "Other", "phases": [make_phase("create a.txt", gates=["test -s a.txt"])]}
TYPER_ENTRY_POINT = "from scaffold.cli.app import create_app; create_app()()"
SLOW_IMPORTS = {
    "typer",
    "pydantic",
    "mistletoe",
    "jinja2",
    "textual",
    "anthropic",
    "mcp",
    "pexpect",
}


def get_imported_packages(project, *arguments):
    """Run the command with `arguments`, and return the top-level packages that it imports."""
    process = project.run_command(
        sys.executable, "-X", "importtime", SCAFFOLD_EXECUTABLE, *arguments
    )
    return set(re.findall(r"\| +(\w+)$", process.stderr, re.M))


def _restore_default_sigint():
    """Restore SIGINT, which is inherited as ignored when the tests run in the background."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_plan_reads_standard_input_and_prints_the_first_prompt(project):
    stdout = project.run_scaffold("plan", "-", stdin=json.dumps(PLAN)).stdout
    assert 'Start Phase 1 of "Other"' in stdout
    assert sorted(path.name for path in (project.root / "plans").iterdir()) == [
        f"{kind}_other.md" for kind in ("BUILD", "CHECKLIST", "PLAYBOOK", "PROGRESS")
    ]


def test_dry_run_writes_nothing_and_prints_valid_json_plan(project):
    project.write_file("plan.md", (BILLING_EXAMPLE / "plan.md").read_text())
    printed_plan = project.run_json("plan", "plan.md", "--dry-run")
    assert sorted(path.name for path in project.root.iterdir()) == [".git", "plan.md"]
    assert (
        project.run_json("plan", "-", "--dry-run", stdin=json.dumps(printed_plan)) == printed_plan
    )
    assert set(printed_plan) <= set(project.run_json("schema")["properties"])


def test_secret_is_redacted_from_committed_files(planned):
    key = "ghp_" + "aZ3k9Qw7Lm2Xv5Rt8Yb1Nc4Hd6Jf0Gs9PeUi"
    planned.create_build({**PLAN, "goal": f"Use {key}."})
    planned.run_scaffold("note", f"The key is {key}")
    assert not [
        name for name, content in planned.read_all_files().items() if key.encode() in content
    ]


@pytest.mark.parametrize("command", [["status"], ["next"], ["audit"], ["done", "1.1"]])
def test_frequent_commands_avoid_slow_imports(billing, command):
    billing.implement_phase(1)
    assert not SLOW_IMPORTS & get_imported_packages(billing, *command)
    assert not SLOW_IMPORTS & get_imported_packages(billing, "status")


def test_help_loads_neither_the_model_client_nor_the_tui(project):
    assert SLOW_IMPORTS & get_imported_packages(project, "--help") <= {"typer", "pydantic"}


@pytest.mark.parametrize(
    "command",
    ["status", "status --plan demo", "next", "next --plan demo", "audit", "recall money"],
)
@pytest.mark.parametrize("format_options", [[], ["--json"]], ids=["text", "json"])
def test_fast_path_output_equals_typer_output(billing, command, format_options):
    argv = [*command.split(), *format_options]
    assert "typer" not in get_imported_packages(billing, *argv)
    fast_path_output = billing.run_scaffold(*argv).stdout
    # Otherwise typer's handler could print the output that the fast path cached.
    shutil.rmtree(billing.root / ".scaffold/.local")
    process = billing.run_command(sys.executable, "-c", TYPER_ENTRY_POINT, *argv)
    assert (process.returncode, process.stdout) == (0, fast_path_output), process.stderr


def test_commands_work_from_subdirectory_of_linked_worktree(billing):
    billing.run_git("worktree", "add", "-q", "../linked")
    billing.write_file("../linked/billing/money.py", "X = 1\n")
    billing.run_scaffold("done", "money.py", cwd="../linked/billing")
    assert "[~] | create" in billing.read_file("../linked/plans/PROGRESS_demo.md")
    assert billing.get_statuses()["1.1"] == "[ ]"


def test_nearest_build_is_selected_and_ambiguous_builds_are_listed(billing):
    billing.write_file("apps/shop/package.json", "{}")
    billing.write_file("apps/shop/src/a.js", "")
    for name in ("one", "two"):
        billing.run_scaffold("plan", "-", "--name", name, stdin=json.dumps(PLAN), cwd="apps/shop")
    stderr = billing.run_scaffold("status", cwd="apps/shop/src", expected_status=2).stderr
    assert re.findall(r"PROGRESS_(\w+)", stderr) == ["one", "two"]
    assert billing.run_json("status")["name"] == "demo"


def test_project_packages_do_not_shadow_scaffold_packages(billing, monkeypatch):
    for package in ("gates", "tui", "playbooks"):
        billing.write_file(f"{package}/__init__.py", "raise SystemExit('theirs')\n")
    monkeypatch.setenv("PYTHONPATH", str(billing.root))
    billing.implement_phase(1)
    billing.run_scaffold("done", "--phase", "1")


def test_project_overrides_build_directory_and_template(planned):
    planned.write_file("scaffold.toml", '[build]\nfolder = "work/builds"\n')
    planned.write_file(
        ".scaffold/playbooks/documents/kickoff.md", "Do {{ phase.title }} our way.\n"
    )
    assert planned.create_build(PLAN).prompt == "Do Work our way."
    assert planned.get_document_path("BUILD") == "work/builds/BUILD_demo.md"


def test_prompt_copy_uses_system_clipboard_program(billing, monkeypatch):
    billing.write_file("../bin/pbcopy", "#!/bin/sh\ncat > copied\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(billing.root.parent / "bin"), prepend=os.pathsep)
    stdout = billing.run_scaffold("prompt", "recover", "--copy").stdout
    assert "you have no memory" in stdout
    assert billing.read_file("copied") == stdout.rstrip("\n")


@pytest.mark.parametrize(("no_color", "expects_color"), [("", True), ("1", False)])
def test_color_requires_terminal_and_title_control_codes_are_escaped(
    planned, monkeypatch, no_color, expects_color
):
    planned.create_build({**PLAN, "title": "Bell\x1b]0;owned\x07"})
    monkeypatch.setenv("NO_COLOR", no_color)
    stdout = pexpect.run(f"{SCAFFOLD_EXECUTABLE} status", cwd=planned.root, encoding="utf-8")
    assert ("\x1b[1m" in stdout, "\x1b]" in stdout) == (expects_color, False)
    assert "\x1b" not in planned.run_scaffold("status").stdout


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_terminal_shows_progress_and_sigint_terminates_gate_processes(planned, jobs):
    planned.create_build(
        {
            "phases": [
                make_phase("create a", gates=["sleep 60 & echo $! > pid; echo wait''ing; wait"])
            ]
        }
    )
    child = pexpect.spawn(
        SCAFFOLD_EXECUTABLE,
        ["gate", "-j", jobs],
        cwd=planned.root,
        encoding="utf-8",
        preexec_fn=_restore_default_sigint,
    )
    child.expect(r"Gate 1\.1 \(\ds\)  waiting")
    child.sendintr()
    child.read()
    child.close()
    assert child.exitstatus == 128 + signal.SIGINT
    wait_until(lambda: has_exited(int(planned.read_file("pid"))), 10)


def test_agent_commands_do_not_write_to_git_directory(billing):
    """Codex's sandbox keeps .git read-only."""

    def get_git_mtimes():
        return {path: path.stat().st_mtime_ns for path in (billing.root / ".git").rglob("*")}

    billing.implement_phase(1)
    original_mtimes = get_git_mtimes()
    for command in ("next", "done --phase 1", "add new.py", "note hi", "block --reason x", "audit"):
        billing.run_scaffold(*command.split())
    billing.run_scaffold("verify", expected_status=1)
    assert get_git_mtimes() == original_mtimes


@pytest.mark.parametrize(
    "argv", [["1.1", "--reason", "no key"], ["1.1", "no key"], ["1.1", "no", "key"], ["no key"]]
)
def test_block_accepts_reason_as_option_or_arguments(billing, argv):
    (step,) = billing.run_json("block", *argv)["rows"]
    assert (step["id"], step["text"]) == ("1.1", "Blocked: no key")
