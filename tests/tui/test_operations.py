"""The operations and formatters that the TUI uses, tested without running the app."""

import shutil
import threading
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gates.models import Mismatch
from scaffold.core.errors import ScaffoldError
from scaffold.progress.diffs import diff_against_seal, diff_mismatch
from scaffold.progress.seal.model import read_seal
from scaffold.status import file_events
from scaffold.status.file_events import find_watched_directories, watch_file_changes
from scaffold.status.snapshot import take_build_snapshot
from scaffold.status.summary import StepState
from scaffold.verify.unplanned_files import find_unplanned_files
from tests.builds import make_phase
from tests.support import Project
from tui.editor import build_editor_argv
from tui.styled_text import style_inline_markdown
from tui.views.indicators import format_progress_bar


def get_step_diff(project, step_id):
    return diff_against_seal(
        project.root, read_seal(project.build), project.build.get_step(step_id)
    )


def test_diff_of_each_action_is_correct_after_a_commit(billing):
    assert get_step_diff(billing, "1.1").note == "The file does not exist."
    assert get_step_diff(billing, "3.2").note == "Unchanged."
    billing.complete_phases().commit_all()
    assert (
        get_step_diff(billing, "1.1").count_lines("-")
        == 0
        < get_step_diff(billing, "1.1").count_lines("+")
    )
    assert (
        get_step_diff(billing, "3.1").count_lines("+")
        == 0
        < get_step_diff(billing, "3.1").count_lines("-")
    )
    assert get_step_diff(billing, "3.2").note == "Renamed, with the same content."
    billing.write_file("README.md", b"\0")
    assert "binary" in get_step_diff(billing, "3.4").note


def test_a_diff_starts_from_what_was_uncommitted_at_the_seal(planned):
    planned.write_file("a.py", "first\n")
    planned.create_build({"phases": [make_phase("modify a.py", gates=["true"])]})
    planned.write_file("a.py", "first\nsecond\n")
    assert get_step_diff(planned, "1.1").lines[1:] == [" first", "+second"]


def test_a_diff_reads_nothing_outside_the_project(billing, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/money.py").write_text("private\n")
    shutil.rmtree(billing.root / "billing")
    (billing.root / "billing").symlink_to(tmp_path / "elsewhere")
    assert get_step_diff(billing, "1.1") == (
        "billing/money.py",
        [],
        "The file is outside the project.",
    )


def test_removed_step_needs_approval_but_truncated_file_is_an_error(billing):
    before = take_build_snapshot(billing.location)
    billing.remove_lines("PROGRESS", "| 3.4 |")
    assert "Step 3.4" in take_build_snapshot(billing.location, before).pending_approvals[0]
    path = billing.get_document_path("PROGRESS")
    billing.write_file(path, billing.read_file(path).partition("| 3.2 |")[0])
    with pytest.raises(ScaffoldError, match="is truncated"):
        take_build_snapshot(billing.location, before)


def test_unplanned_files_exclude_lockfiles_memory_and_transient_files(billing):
    written_paths = (
        "stray.py",
        "package-lock.json",
        "README.md",
        "memory/lessons.md",
        "sessions/a.md",
    )
    for path in written_paths:
        billing.write_file(path, "x\n")
    billing.write_file("pkg/__init__.py", "")
    (billing.root / "billing/customers.py").unlink()
    changed_paths = {*written_paths, "pkg/__init__.py", "billing/customers.py", "came-and-went"}
    unplanned_paths = find_unplanned_files(billing.build, read_seal(billing.build), changed_paths)
    assert unplanned_paths == ["billing/customers.py", "stray.py"]


@pytest.mark.parametrize("git", [True, False])
def test_ignored_directories_are_not_scanned(tmp_path, git, monkeypatch):
    project = Project(tmp_path / "project", git=git)
    project.write_file(".gitignore", "out/\n*.log\n")
    for path in ("node_modules/a/x", "out/a/x", "out/b/x", "app/[id]/x", "logs/a.log", ":odd/x"):
        project.write_file(path, "")
    scanned_paths, real_scandir = [], file_events.os.scandir
    monkeypatch.setattr(
        file_events.os, "scandir", lambda path: scanned_paths.append(path) or real_scandir(path)
    )
    directories = find_watched_directories(project.root, ["out/b/planned.py"])
    assert directories - {"out/a"} == {".", "app", "app/[id]", "logs", ":odd", "out", "out/b"}
    assert project.root / "node_modules" not in scanned_paths
    assert (project.root / "out" in scanned_paths) == ("out/a" in directories) == (not git)


def test_watcher_detects_changes_in_recreated_directories_and_ignores_caches(project):
    project.write_file(".gitignore", "*.log\n")
    stop = threading.Event()
    deadline = threading.Timer(20, stop.set)
    deadline.start()
    change_batches = watch_file_changes(project.root, lambda: {".scaffold/a/kept"}, stop)
    changed_paths = set()
    next(change_batches)
    try:
        for path in ("new/deep/a.py", "new/deep/b.py", "new/deep/c.py", ".scaffold/a/kept"):
            shutil.rmtree(project.root / "new", ignore_errors=True)
            for ignored_path in ("x.log", ".scaffold/a/cache", "a.py.tmp.12"):
                project.write_file(ignored_path, path)
            project.write_file(path, "")
            while path not in changed_paths:
                changed_paths |= next(change_batches)
    finally:
        deadline.cancel()
        change_batches.close()
    assert not changed_paths & {"x.log", ".scaffold/a/cache", "a.py.tmp.12"}


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("nvim -p", "nvim -p +7 /a.md"),
        ("/bin/code --wait", "/bin/code --wait --goto /a.md:7"),
        ("zed", "zed /a.md:7"),
        ("", "vi +7 /a.md"),
    ],
)
def test_editor_argv_uses_each_editors_line_syntax(monkeypatch, program, expected):
    monkeypatch.setenv("EDITOR", program)
    assert build_editor_argv(Path("/a.md"), 7) == expected.split()


@given(
    st.dictionaries(st.sampled_from(StepState), st.integers(1, 6_000), min_size=1),
    st.integers(7, 40),
)
def test_progress_bar_fills_its_width_and_shows_every_state(counts, width):
    bar = format_progress_bar(counts, width)
    assert (bar.cell_length, len(bar.spans)) == (width, len(counts))


@given(st.text(st.sampled_from("[]/b`\\$@ \x1b\x07\x9b\r\t")))
def test_styled_text_escapes_control_characters_and_keeps_brackets(source_text):
    rendered_text = style_inline_markdown(source_text).plain
    assert rendered_text.isprintable()
    assert rendered_text.count("[") == source_text.count("[")


@pytest.mark.parametrize(
    ("expected", "actual", "expected_diff"),
    [
        ("...|OK", "...|Ran 3|FAILED", " ...| Ran 3|-OK|+FAILED"),
        ("took ...s|2 rows", "took 0.3s|1 row", " took 0.3s|-2 rows|+1 row"),
        ("start|...|end", "begin|a|b|end", "-start|+begin| a| b| end"),
        ("a|...|b|...|c", "a|x|y|c", " a| x| y|-b| c"),
        ("a|...|b", "a|b|c", " a| b|+c"),
        ("a|...|b", "x", "-a|+x|-b"),
    ],
)
def test_mismatch_diff_ignores_text_matched_by_a_wildcard(expected, actual, expected_diff):
    mismatch = Mismatch(expected.replace("|", "\n"), actual.replace("|", "\n"))
    assert diff_mismatch(mismatch) == expected_diff.split("|")
