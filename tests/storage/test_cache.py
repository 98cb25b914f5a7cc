"""Cached data is used only by the code that wrote it, for the same key, in the expected shape."""

import marshal
import shutil
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

import scaffold
from scaffold.documents.parse_cache import load_cached_document, store_cached_document
from scaffold.storage.file_stamp import is_stamp_stable, make_file_stamp
from scaffold.storage.project import get_local_directory

SOURCE_ROOT = Path(scaffold.__file__).parents[1]


def cache_output(project, *arguments):
    time.sleep(0.05)  # A file is cacheable only once its stamp is stable.
    return project.run_scaffold(*arguments).stdout


def test_source_edit_invalidates_cached_output(billing, tmp_path):
    source_root = tmp_path / "source"
    for package in ("scaffold", "gates", "playbooks"):
        shutil.copytree(SOURCE_ROOT / package, source_root / package)
    command = (sys.executable, "-P", source_root / "scaffold/__main__.py", "status")
    assert "Resume at" in billing.run_command(*command).stdout
    assert (get_local_directory(billing.root) / "answers/status-text--").exists()

    with (source_root / "scaffold/render/status.py").open("a") as module:
        module.write("def format_status(summary):\n    return 'edited'\n")

    assert billing.run_command(*command).stdout == "edited\n"


def test_build_name_with_a_slash_has_its_own_cache_entry(billing):
    cache_output(billing, "status", "--plan", "demo")
    assert (get_local_directory(billing.root) / "answers/status-text--demo").exists()
    assert "'de/mo'" in billing.run_scaffold("status", "--plan", "de/mo", expected_status=2).stderr


@pytest.mark.parametrize(
    "reshape",
    [
        lambda value: 5,
        lambda value: dict.fromkeys(value, 5) if isinstance(value, dict) else value[:-1],
        lambda value: (5, *value[1:]) if isinstance(value, tuple) else [5],
        lambda value: (*value[:-2], 5, 5) if isinstance(value, tuple) else "text",
    ],
)
def test_cached_value_of_the_wrong_shape_is_ignored(billing, reshape):
    billing.write_file("memory/lessons.md", "- [2027-01-01] money.py: no floats\n")
    cache_output(billing, "next")
    expected_output = cache_output(billing, "next")
    local_directory = get_local_directory(billing.root)
    names = ("answers/next-text--", "builds/demo/sealed", "digests", "lessons")
    for path in (*(local_directory / name for name in names), *local_directory.glob("parsed/*")):
        header, _, content = path.read_bytes().partition(b"\n")
        path.write_bytes(header + b"\n" + marshal.dumps(reshape(marshal.loads(content))))
    assert billing.run_scaffold("next").stdout == expected_output


@pytest.mark.parametrize(
    ("ctime_ns", "age_ms", "expected"),
    [(10**9 + 1, 10, False), (10**9 + 1, 30, True), (10**9, 30, False), (10**9, 2001, True)],
)
def test_stamp_is_stable_after_the_timestamp_resolution(ctime_ns, age_ms, expected):
    file_stat = SimpleNamespace(st_ctime_ns=ctime_ns, st_mtime_ns=0, st_ino=1, st_size=1)
    assert is_stamp_stable(make_file_stamp(file_stat), ctime_ns + age_ms * 10**6) is expected


def test_parsed_documents_round_trip_through_the_cache(billing):
    for document in billing.build.documents.values():
        store_cached_document(billing.root, document)
        cached = load_cached_document(billing.root, document.kind, document.path)
        assert cached == document
