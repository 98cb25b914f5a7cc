import sqlite3
import sys
from contextlib import closing

import pytest

from scaffold.memory.recall.file_scan import FileScan
from scaffold.memory.recall.lessons import find_relevant_lessons
from scaffold.memory.recall.search import search_memory

LESSONS = """# Lessons

Money and dates are what this project gets wrong.

- [2027-03-01] Keep money in integer cents.
  Floats lost a cent in March.
- [2027-03-02] [SUPERSEDED 2027-03-09] Round money with floats.
- [2027-03-03] Always run the tests before you add a new file.
- [2027-03-04] billing/report.py must stream its rows.
- [2027-03-05] Retry webhooks with a backoff.
- [2027-03-06] Call `parseInvoice` once per upload.
- [2027-03-07] 数据库迁移前先备份。
- [2027-03-08] Keep web/src/index.ts free of side effects.
"""


@pytest.fixture
def root(plain_project):
    plain_project.write_file("memory/lessons.md", LESSONS)
    return plain_project.root


def test_lesson_has_full_text_location_and_date(root):
    text = "- [2027-03-01] Keep money in integer cents.\n  Floats lost a cent in March."
    assert find_relevant_lessons(root, "money") == [
        ("memory/lessons.md", 5, text, "2027-03-01", False, None)
    ]


@pytest.mark.parametrize(
    ("purpose", "lines"),
    [
        ("Add a type billing/money.py tests/test_money.py", [5]),
        ("Money billing/report.py", [9, 5]),
        ("webhook retries", [10]),
        ("Speed up lib/parse_invoice.rb", [11]),
        ("迁移数据库", [12]),
        ("Entry web/src/index.ts", [13]),
        ("Entry api/index.ts", []),
        ("Add tests for new files billing/dates.py tests/test_dates.py", []),
        ("Updating the README", []),
        ("前端数量", []),
        ("sort out colours, fonts, margins, icons, logos, menus, footers, banners and rows", []),
        ("", []),
        ('the " OR * ... a/__.py e.g. x/.y', []),
    ],
)
def test_only_relevant_lessons_are_returned(root, purpose, lines):
    assert [lesson.line for lesson in find_relevant_lessons(root, purpose)] == lines


def test_results_are_limited_to_max_count_newest_first(plain_project):
    other_lessons = "".join(f"- Other {number}.\n" for number in range(9))
    plain_project.write_file(
        "memory/lessons.md", "- Money one.\n- Money two.\n- Money six.\n" + other_lessons
    )
    assert [
        lesson.line for lesson in find_relevant_lessons(plain_project.root, "money", max_count=2)
    ] == [3, 2]


def test_a_word_in_most_lessons_selects_none(plain_project):
    plain_project.write_file("memory/lessons.md", "".join(f"- Acme rule {n}.\n" for n in range(9)))
    assert find_relevant_lessons(plain_project.root, "Acme login") == []


def test_edit_invalidates_cached_lessons(plain_project, root):
    assert find_relevant_lessons(root, "webhooks")
    plain_project.replace_in_file(
        "memory/lessons.md", "Retry webhooks", "[SUPERSEDED] Retry webhooks"
    )
    assert find_relevant_lessons(root, "webhooks") == []


def test_lesson_search_neither_scans_nor_unindexes_session_docs(plain_project, root, monkeypatch):
    plain_project.write_file("sessions/talk.md", "- Money talk.")
    search_memory(root, "money")
    monkeypatch.delattr(FileScan, "_add_directory")
    assert [lesson.path for lesson in find_relevant_lessons(root, "money")] == ["memory/lessons.md"]
    (index,) = root.glob(".scaffold/.local/recall/*.sqlite")
    with closing(sqlite3.connect(index)) as connection:
        assert connection.execute("SELECT count(*) FROM files").fetchone() == (2,)


def test_lesson_search_does_not_block_on_locked_index(root):
    assert find_relevant_lessons(root, "money")
    (index,) = root.glob(".scaffold/.local/recall/*.sqlite")
    with closing(sqlite3.connect(index, isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert [lesson.line for lesson in find_relevant_lessons(root, "the money")] == [5]
    assert index.exists()


def test_index_is_opened_only_on_cache_miss_with_entries(plain_project):
    script = (
        "import pathlib, sys; from scaffold.memory.recall.lessons import find_relevant_lessons;"
        "print([p.line for p in find_relevant_lessons(pathlib.Path.cwd(), "
        "'money')], 'sqlite3' in sys.modules)"
    )
    for text, expected_output in [
        ("# Lessons\n", "[] False"),
        ("# Lessons\n- Keep money in cents\n", "[2] True"),
        ("# Lessons\n- Keep money in cents\n", "[2] False"),
        ("# Lessons\n- Keep honey in cents\n", "[] True"),
    ]:
        plain_project.write_file("memory/lessons.md", text)
        assert (
            plain_project.run_command(sys.executable, "-c", script).stdout == f"{expected_output}\n"
        )


def test_with_no_memory_nothing_is_loaded_or_written(plain_project):
    script = (
        "import pathlib, sys; from scaffold.memory.recall.lessons import find_relevant_lessons;"
        "print(find_relevant_lessons(pathlib.Path.cwd(), 'money'), 'sqlite3' in sys.modules)"
    )
    assert plain_project.run_command(sys.executable, "-c", script).stdout == "[] False\n"
    assert list(plain_project.root.iterdir()) == []
