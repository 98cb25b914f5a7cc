"""Invalid input gives one message with a location and a fix, exits 2, and loses no data."""

import errno
import json
import os
import resource
import subprocess

import pytest

from scaffold.storage import transaction
from scaffold.storage.files import update_file
from tests.builds import make_phase
from tests.support import SCAFFOLD_EXECUTABLE

MERGE_CONFLICT = "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n"
PLAN_WITH_OUTSIDE_PATH = json.dumps({"title": "x", "phases": [make_phase("create ../a.py")]})


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (None, "no such file"),
        ("", "empty"),
        (b"\x89PNG\r\n\x1a\n\0\0", "text"),
        ('{"title": "x", "phases": [}', "JSON"),
        ('{"title": "x", "phases": []}', "no steps"),
        (f"# Plan\n\n- Create `a.py`\n{MERGE_CONFLICT}", "conflict"),
        (PLAN_WITH_OUTSIDE_PATH, "outside the project"),
    ],
)
def test_invalid_plan_writes_nothing(project, content, expected_message):
    if content is not None:
        project.write_file("plan.md", content)
    original_contents = project.read_all_files()
    message = project.run_scaffold("plan", "plan.md", "--offline", expected_status=2).stderr
    assert expected_message in message
    assert message.count("\n") == 1
    assert project.read_all_files() == original_contents


@pytest.mark.parametrize("invalid_text", [MERGE_CONFLICT, "```\nnever closed\n", "\0"])
def test_unparsable_file_is_not_modified(billing, invalid_text):
    billing.implement_phase(1)
    billing.edit_document("PROGRESS", "## Phase 2", f"{invalid_text}\n## Phase 2")
    original_contents = billing.read_all_files()
    for command in (["done", "1.1"], ["note", "hello"], ["status"]):
        assert (
            "plans/PROGRESS_demo.md:16:" in billing.run_scaffold(*command, expected_status=2).stderr
        )
    billing.run_scaffold("audit", "--fix", expected_status=1)
    assert billing.read_all_files() == original_contents


@pytest.mark.parametrize(
    ("command", "expected_message"),
    [
        (["done", "9.9"], "no step"),
        (["done", "2"], "--phase 2"),
        (["done", "billing/mony.py"], "Did you mean billing/money.py?"),
        (["gate", "9.9"], "The gates are 1.1, 2.1, 3.1 and F.1"),
        (["status", "--plan", "other"], "This project has demo"),
        (["signoff", "1.1"], "not a manual gate"),
        (["block"], "--reason"),
    ],
)
def test_invalid_argument_error_suggests_valid_values(billing, command, expected_message):
    assert expected_message in billing.run_scaffold(*command, expected_status=2).stderr


@pytest.mark.parametrize("text", ["{", "[]", '{"version": 1}', '{"version": 99}', MERGE_CONFLICT])
def test_corrupt_seal_is_reported_and_block_still_works(billing, text):
    billing.write_file(".scaffold/demo/seal.json", text)
    assert "seal.json" in billing.run_json("verify", expected_status=2)["error"]["path"]
    billing.run_scaffold("block", "--reason", "the seal is damaged")


@pytest.mark.parametrize(
    "command", [["note", "x" * 900], ["add", "new.py"], ["plan", "plan.md", "--name", "b"]]
)
def test_write_over_file_size_limit_leaves_files_unchanged(billing, command):
    original_contents = billing.read_all_files()
    process = subprocess.run(
        [SCAFFOLD_EXECUTABLE, *command],
        cwd=billing.root,
        capture_output=True,
        text=True,
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
    )
    assert process.returncode == 2
    assert "plans/" in process.stderr
    assert "Traceback" not in process.stderr
    assert billing.read_all_files() == original_contents


def test_unwritable_directory_aborts_transaction_before_any_write(billing, monkeypatch):
    original_contents = billing.read_all_files()
    # CI runs as root, which ignores file modes, so `os.access` is patched.
    monkeypatch.setattr(os, "access", lambda path, mode: path.name != "demo")
    with pytest.raises(OSError) as error_info:
        billing.add_step("new.py")
    assert error_info.value.errno == errno.EACCES
    assert billing.read_all_files() == original_contents


def test_next_command_completes_interrupted_transaction(billing, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(transaction, "_apply_staged_files", lambda *_: None)
        billing.add_step("new.py")
    assert "new.py" not in billing.read_file("plans/PROGRESS_demo.md")
    billing.run_scaffold("audit")
    assert all(
        "new.py" in billing.read_file(path)
        for path in ("plans/BUILD_demo.md", "plans/PROGRESS_demo.md")
    )


def test_transaction_recovery_preserves_later_edit(billing, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(transaction, "_apply_staged_files", lambda *_: None)
        billing.add_step("new.py")
    billing.replace_in_file("plans/PROGRESS_demo.md", "## Phase 2", "By hand.\n\n## Phase 2")
    original_contents = billing.read_all_files()
    billing.run_scaffold("audit")
    assert billing.read_all_files() == original_contents


def test_update_preserves_concurrent_write(tmp_path):
    path = tmp_path / "notes.md"
    path.write_text("a\n")

    def append_line(text):
        if "saved" not in text:
            path.write_text("a\nsaved\n")
        return text + "ours\n"

    update_file(path, append_line)
    assert path.read_text() == "a\nsaved\nours\n"


def test_cache_write_does_not_follow_symlink(billing):
    link_target = billing.write_file("../precious", "keep")
    cache_file = billing.root / ".scaffold/.local/parsed/PROGRESS_demo.md.snapshot"
    cache_file.unlink()
    cache_file.symlink_to(link_target)
    billing.run_scaffold("status")
    assert link_target.read_text() == "keep"
