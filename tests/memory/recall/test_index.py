import os
import shutil
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scaffold.memory.recall.file_scan import UNSTABLE_STAMP, FileScan
from scaffold.memory.recall.search import search_memory
from scaffold.storage import cache
from tests.support import SCAFFOLD_EXECUTABLE, Project


def search_texts(archive, query="ledger", **options):
    return {
        passage.path: passage.text
        for passage in search_memory(archive.root, query, **options).results
    }


def wait_for_stable_stamps():
    """Sleep until the files' timestamps are older than the file system's resolution."""
    time.sleep(0.03)


def find_index_path(archive):
    (path,) = archive.root.glob(".scaffold/.local/recall/*.sqlite")
    return path


@pytest.fixture
def indexed_project(plain_project):
    plain_project.write_file("sessions/a/talk.md", "ledger one")
    wait_for_stable_stamps()
    assert search_texts(plain_project) == {"sessions/a/talk.md": "ledger one"}
    return plain_project


def test_only_changed_files_are_read_again(indexed_project, monkeypatch):
    indexed_project.write_file("sessions/new.md", "ledger two")
    wait_for_stable_stamps()
    read_names = []
    monkeypatch.setattr(
        "scaffold.memory.recall.indexer.read_text_file",
        lambda path: read_names.append(path.name) or path.read_text(),
    )
    assert len(search_texts(indexed_project)) == len(search_texts(indexed_project)) == 2
    assert read_names == ["new.md"]


def test_edit_with_same_size_and_mtime_is_detected(indexed_project):
    path = indexed_project.root / "sessions/a/talk.md"
    before = path.stat()
    path.write_text("ledger two")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    wait_for_stable_stamps()
    assert search_texts(indexed_project) == {"sessions/a/talk.md": "ledger two"}
    assert search_texts(indexed_project, "one") == {}


def test_just_modified_file_has_unstable_stamp(plain_project, monkeypatch):
    ctime_ns = plain_project.write_file("sessions/talk.md", "ledger").stat().st_ctime_ns
    monkeypatch.setattr(time, "time_ns", lambda: ctime_ns + 1000)
    stamps = FileScan(plain_project.root, [Path("sessions")]).stamps
    assert stamps == {"sessions/talk.md": UNSTABLE_STAMP}


def test_renamed_directory_is_detected(indexed_project):
    (indexed_project.root / "sessions/a").rename(indexed_project.root / "sessions/b")
    assert search_texts(indexed_project) == {"sessions/b/talk.md": "ledger one"}


FILE_NAMES = st.sampled_from(["a.md", "b.md", "lessons.md"])
FILE_CHANGES = st.tuples(
    FILE_NAMES, st.sampled_from(["- ledger one", "- ledgerTwo 数", "- other", None])
)


@given(st.lists(st.tuples(FILE_CHANGES, st.sampled_from([[], [Path("sessions")]])), max_size=4))
def test_results_match_files_after_arbitrary_changes(plain_project, steps):
    for (name, text), search_paths in steps:
        path = plain_project.write_file(f"sessions/{name}", f"{text} {name}")
        if text is None:
            path.unlink()
        on_disk = {f"sessions/{file.name}": file.read_text() for file in path.parent.iterdir()}
        assert search_texts(plain_project, search_paths=search_paths) == {
            file_path: file_text
            for file_path, file_text in on_disk.items()
            if "ledger" in file_text
        }


def drop_chunk_table(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("DROP TABLE parts")


@pytest.mark.parametrize(
    "corrupt_index",
    [
        lambda path: path.write_bytes(b"not a database" * 100),
        lambda path: path.write_bytes(path.read_bytes()[:6000]),
        lambda path: path.write_bytes(path.read_bytes()[:4096].ljust(path.stat().st_size, b"\xff")),
        drop_chunk_table,
        lambda path: shutil.rmtree(path.parent),
    ],
)
def test_corrupt_index_is_rebuilt(indexed_project, corrupt_index):
    corrupt_index(find_index_path(indexed_project))
    assert search_texts(indexed_project) == {"sessions/a/talk.md": "ledger one"}
    assert b"ledger one" in find_index_path(indexed_project).read_bytes()


def test_code_change_replaces_the_index(indexed_project, monkeypatch):
    old = find_index_path(indexed_project)
    monkeypatch.setattr(cache, "_compute_code_stamp", lambda: 1)
    assert search_texts(indexed_project)
    assert find_index_path(indexed_project) != old


def test_index_copied_from_another_checkout_is_discarded(indexed_project, tmp_path):
    clone = Project(shutil.copytree(indexed_project.root, tmp_path / "clone"), git=False)
    copied_index = find_index_path(clone)
    assert search_texts(clone) == {"sessions/a/talk.md": "ledger one"}
    assert not copied_index.exists()


@pytest.mark.parametrize("link", [".scaffold", ".scaffold/.local", ".scaffold/.local/recall"])
def test_nothing_is_written_or_removed_through_a_link(plain_project, tmp_path, link):
    outside_file = plain_project.write_file(tmp_path / "elsewhere/kept", "mine")
    plain_project.write_file("sessions/talk.md", "ledger")
    (plain_project.root / link).parent.mkdir(parents=True, exist_ok=True)
    (plain_project.root / link).symlink_to(outside_file.parent)
    assert search_texts(plain_project)
    assert list(outside_file.parent.iterdir()) == [outside_file]


def test_search_works_when_index_cannot_be_created(plain_project):
    plain_project.write_file("sessions/talk.md", "ledger")
    plain_project.write_file(".scaffold", "in the way")
    assert search_texts(plain_project) == {"sessions/talk.md": "ledger"}


def test_search_works_when_index_is_read_only(indexed_project, monkeypatch):
    connect, on_disk = sqlite3.connect, find_index_path(indexed_project)

    def connect_read_only(path, **options):
        return connect(f"{path.as_uri()}?mode=ro" if path == on_disk else path, uri=True, **options)

    monkeypatch.setattr(sqlite3, "connect", connect_read_only)
    indexed_project.write_file("sessions/a/talk.md", "ledger two")
    assert search_texts(indexed_project) == {"sessions/a/talk.md": "ledger two"}
    assert b"ledger one" in on_disk.read_bytes()


def test_unreadable_files_are_reported_on_every_search(indexed_project, tmp_path):
    directory = indexed_project.root / "sessions"
    indexed_project.write_file("sessions/latin.md", b"ledger caf\xe9")
    os.mkfifo(directory / "pipe.md")
    (directory / "broken.md").symlink_to("gone.md")
    (directory / "key.md").symlink_to(indexed_project.write_file(tmp_path / "key", "ledger secret"))
    (directory / "loop").symlink_to(directory)
    wait_for_stable_stamps()
    for _ in range(2):
        page = search_memory(indexed_project.root, "ledger")
        assert [passage.path for passage in page.results] == ["sessions/a/talk.md"]
        assert dict(page.skipped) == {
            "sessions/broken.md": "No such file or directory.",
            "sessions/key.md": "The path is a symlink to a file that is not markdown.",
            "sessions/latin.md": "The file is not UTF-8 text. Save it as UTF-8.",
            "sessions/loop": "The path is a symlink to a directory. Search it with --in.",
            "sessions/pipe.md": "The path is not a regular file.",
        }


def test_file_is_retried_after_permission_error(plain_project, monkeypatch):
    def raise_permission_error(path):
        raise PermissionError(13, "Permission denied")

    plain_project.write_file("sessions/talk.md", "ledger")
    wait_for_stable_stamps()
    with monkeypatch.context() as patch:
        patch.setattr("scaffold.memory.recall.indexer.read_text_file", raise_permission_error)
        assert search_memory(plain_project.root, "x").skipped == [
            ("sessions/talk.md", "Permission denied.")
        ]
    assert search_texts(plain_project)


def write_session_docs(archive, count):
    for number in range(count):
        archive.write_file(f"sessions/{number}.md", f"ledger n{number} " + "and so on. " * 400)


def test_concurrent_queries_succeed(plain_project):
    write_session_docs(plain_project, 100)

    def write_and_search(number):
        plain_project.write_file(f"sessions/late-{number}.md", f"x{number}")
        return [
            passage["path"] for passage in plain_project.run_json("recall", f"x{number}")["results"]
        ]

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(write_and_search, range(6))) == [
            [f"sessions/late-{n}.md"] for n in range(6)
        ]


def test_index_recovers_from_kill_during_indexing(plain_project):
    write_session_docs(plain_project, 800)
    with subprocess.Popen(
        [SCAFFOLD_EXECUTABLE, "recall", "ledger"], cwd=plain_project.root
    ) as process:
        while not list(plain_project.root.glob(".scaffold/.local/recall/*-journal")):
            assert process.poll() is None
            time.sleep(0.001)
        process.kill()
    page = search_memory(plain_project.root, "n799")
    assert (page.results[0].path, page.files_searched) == ("sessions/799.md", 800)
