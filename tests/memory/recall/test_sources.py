import pytest

from scaffold.agents.notes import AGENT_NOTE_PATHS
from scaffold.agents.registry import AGENTS
from scaffold.core.errors import ScaffoldError
from scaffold.memory.recall.search import search_memory

ROOT_MEMORY_FILES = ["SOUL.md", "USER.md", "HEARTBEAT.md", "MEMORY.md"]


def find_ledger_paths(project, paths):
    for number, path in enumerate(paths):
        project.write_file(path, f"Ledger {number}.\n")
    return sorted(passage.path for passage in search_memory(project.root, "ledger").results)


@pytest.mark.parametrize(
    "expected",
    [
        ["memory/2027-06-01.md", "memory/projects/billing.md", "memory/USER.md"],
        [*ROOT_MEMORY_FILES, "memory/2027-06-01.md", "2027-06-02.md", "daily-logs/2027-06-03.md"],
        ["docs/adr/1.md", "doc/architecture/decisions/2.md", "docs/architecture/adr-003-x.md"],
        ["ADRs/1.md", "DECISIONS.md", "docs/decision_records/2.md"],
        ["AGENTS.md", "CLAUDE.md", ".claude/rules/style.md", "memory-bank/progress.md"],
    ],
)
def test_default_search_covers_existing_notes(plain_project, expected):
    excluded = ["README.md", "docs/guide.md", "docs/quadrant.md", "CLAUDE.local.md", "src/adr/1.md"]
    assert find_ledger_paths(plain_project, [*expected, *excluded]) == sorted(expected)


def test_agent_notes_include_every_committed_guide():
    guides = {path for spec in AGENTS.values() if spec.guide for path in spec.guide.paths}
    assert "CLAUDE.md" in guides
    assert not {path for path in guides if "override" not in path} - set(AGENT_NOTE_PATHS)


def test_search_setting_adds_paths_and_reports_a_missing_one(plain_project):
    plain_project.write_file("scaffold.toml", '[memory]\nsearch = ["wiki", "TODO.md", "wikki"]\n')
    expected = ["TODO.md", "sessions/a.md", "wiki/a.md"]
    assert find_ledger_paths(plain_project, expected) == expected
    assert [path for path, _ in search_memory(plain_project.root, "ledger").skipped] == ["wikki"]


def test_search_setting_rejects_other_types(plain_project):
    plain_project.write_file("scaffold.toml", "[memory]\nsearch = [1]\n")
    with pytest.raises(ScaffoldError, match=r"search is \[1\]"):
        search_memory(plain_project.root, "ledger")


def test_generated_instructions_are_not_searched(project):
    project.write_file("AGENTS.md", "Greet in French.\n")
    project.run_scaffold("memory", "init")
    assert "Before you guess" in project.read_file("AGENTS.md")
    results = search_memory(project.root, "guess French").results
    assert [p.text for p in results if p.path == "AGENTS.md"] == ["Greet in French."]


@pytest.mark.parametrize(
    ("header", "date", "status"),
    [
        ("Date: 2021-03-02\n\n## Status\n\nSuperseded by [9](9.md)", "2021-03-02", "superseded"),
        ("## Status\n\nAccepted\n\nSuperceded by [9](9.md)", None, "superseded"),
        ("## Status\n\n~~Accepted~~ Superseded", None, "superseded"),
        ("## Status\n\nAccepted\n\nSupersedes [1](1.md)", None, "accepted"),
        ("## Status\n\nPartly superseded by 9", None, "partly superseded"),
        ("## Status\n\n> May be superseded by another.\n\nProposed.", None, "proposed"),
        ("* **Status:** Deprecated\n* **Date:** March 2, 2021", "2021-03-02", "deprecated"),
        ("| Status | Rejected |\n| Date | 2021/03/02 |", "2021-03-02", "rejected"),
        ('---\nstatus: "superseded by 9"\ndate: 2021-03-02\n---', "2021-03-02", "superseded"),
        ("## Changelog\n\n- 01-Apr-2021: Edit\n- 02-Mar-2021: Draft", "2021-03-02", None),
        ("Status: [proposed | superseded by X]\nDate: YYYY-MM-DD", None, None),
    ],
)
def test_record_date_and_status_are_read(plain_project, header, date, status):
    plain_project.write_file("docs/adr/0004-x.md", f"{header}\n\n## Decision\n\nOne zone.\n")
    (passage,) = search_memory(plain_project.root, "zone").results
    assert (passage.date, passage.status) == (date, status)
    assert passage.superseded == (status in ("superseded", "deprecated"))


def test_status_heading_in_a_session_doc_is_not_a_record_status(plain_project):
    plain_project.write_file(
        "sessions/2027-06-09_a-decision.md", "## Status\n\nDeprecated calls use one zone.\n"
    )
    (passage,) = search_memory(plain_project.root, "zone").results
    assert (passage.status, passage.superseded) == (None, False)
