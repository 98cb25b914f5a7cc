import sys

import pytest

from tests.support import SCAFFOLD_EXECUTABLE

DOC_PATH = "sessions/2027/06-June/09-Wed_talk.md"


@pytest.fixture
def populated_project(project):
    project.write_file(DOC_PATH, "# Talk\n\n===\n\n**Ada:**\n\nNever pass --force to the ledger.\n")
    project.write_file("memory/decisions.md", "- [2027-01-05] [SUPERSEDED 2027-06-09] Force it.\n")
    return project


def test_output_cites_passages_and_reports_totals(populated_project):
    populated_project.write_file("sessions/old.md", b"\xff")
    assert populated_project.run_scaffold("recall", "force kafka").stdout == (
        f"{DOC_PATH}:5  2027-06-09\n"
        "    **Ada:**\n"
        "    Never pass --force to the ledger.\n\n"
        "memory/decisions.md:1  2027-01-05  superseded\n"
        "    - [2027-01-05] [SUPERSEDED 2027-06-09] Force it.\n\n"
        "Skipped sessions/old.md: The file is not UTF-8 text. Save it as UTF-8.\n"
        "Found nowhere: kafka.\n"
        "Condensed 16 words in 2 files to 13 in 2 passages.\n"
        "Next: scaffold recall QUERY --in PATH  (more from one file or directory)\n"
    )


def test_json_is_identical_from_subdirectory_and_with_options(populated_project):
    expected = populated_project.run_json("recall", "ledger")["results"]
    assert [(result["path"], result["line"]) for result in expected] == [(DOC_PATH, 5)]
    for directory in ("2027", "sessions"):
        assert (
            populated_project.run_json("recall", "ledger", "--in", directory, cwd="sessions")[
                "results"
            ]
            == expected
        )


def test_a_query_may_start_with_a_dash_or_be_unquoted(populated_project):
    assert f"{DOC_PATH}:5" in populated_project.run_scaffold("recall", "--", "--force").stdout
    assert f"{DOC_PATH}:5" in populated_project.run_scaffold("recall", "the", "ledger").stdout


def test_no_match_exits_zero(populated_project):
    assert populated_project.run_scaffold("recall", "").stdout.startswith(
        "Nothing matches in 2 files."
    )


def test_missing_directory_is_an_error(populated_project):
    assert (
        "sesions: The search path does not exist"
        in populated_project.run_scaffold(
            "recall", "x", "--in", "sesions", expected_status=2
        ).stderr
    )


def test_search_leaves_working_tree_unchanged(populated_project):
    before = populated_project.read_all_files()
    populated_project.run_scaffold("recall", "ledger")
    assert populated_project.read_all_files() == before


def test_search_in_empty_project_writes_no_files(plain_project):
    assert "nothing to search" in plain_project.run_scaffold("recall", "ledger").stdout
    assert list(plain_project.root.iterdir()) == []


def test_a_plain_query_loads_no_heavy_library(populated_project):
    imports = populated_project.run_command(
        sys.executable, "-X", "importtime", SCAFFOLD_EXECUTABLE, "recall", "ledger"
    ).stderr
    assert "sqlite3" in imports
    assert not [name for name in ("typer", "pydantic", "mistletoe", "jinja2") if name in imports]
