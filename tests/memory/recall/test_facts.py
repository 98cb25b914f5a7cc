from datetime import date
from pathlib import Path

import pytest

from scaffold.memory.recall.dates import parse_query_dates
from scaffold.memory.recall.search import search_memory

INFRA = """# Infra

- [2027-06-07] [SUPERSEDED 2027-06-09] Staging is on port 8080
- [2027-06-09] Staging is on port 8443
"""


@pytest.fixture
def flush_on_day(project, monkeypatch, tmp_path):
    project.run_scaffold("memory", "init")

    def flush_sections(day, sections):
        monkeypatch.setenv("SCAFFOLD_NOW", f"2027-06-{day:02}T09:00")
        source = tmp_path / "summary.md"
        source.write_text(f"## Summary\nRoutine work, part {day}.\n\n{sections}\n")
        project.run_scaffold("flush", str(source), "--offline")

    return flush_sections


def test_flushed_fact_is_returned_once_from_its_entry(project, flush_on_day):
    flush_on_day(7, "## Extract Queue\n- → infra: Staging is on port 8080\n- → people: Bo is QA")
    flush_on_day(
        9, "## Extract Queue\n- → infra: [SUPERSEDES staging port] Staging is on port 8443"
    )
    results = search_memory(project.root, "staging port").results
    assert [(p.path, p.text[-4:], p.superseded) for p in results] == [
        ("memory/infra.md", "8443", False),
        ("memory/infra.md", "8080", True),
    ]


@pytest.mark.parametrize("search_paths", [(), [Path("sessions")]])
@pytest.mark.parametrize(
    ("day", "text", "expected"),
    [
        (7, "I put staging on port 8080 for now.", True),
        (12, "Checked it. Staging is on port 8080.", True),
        (9, "Moved staging from port 8080 to 8443.", False),
        (12, "Staging no longer answers on port 8080.", False),
        (7, "Staging is slow. The proxy has port 8080.", False),
    ],
)
def test_superseded_fact_is_marked_in_other_files(plain_project, search_paths, day, text, expected):
    plain_project.write_file("memory/infra.md", INFRA)
    plain_project.write_file(f"sessions/2027-06-{day:02}.md", text)
    results = search_memory(plain_project.root, "staging", search_paths=search_paths).results
    assert [p.superseded for p in results if p.text == text] == [expected]


def test_only_the_superseded_line_of_a_passage_is_marked(plain_project):
    plain_project.write_file("memory/infra.md", INFRA)
    lines = ["- We run staging on port 8080", "- Staging needs a VPN"]
    plain_project.write_file("memory/2027-06-07.md", "\n".join(lines))
    results = search_memory(plain_project.root, "staging").results
    assert sorted((p.line, p.text, p.superseded) for p in results if "06-07" in p.path) == [
        (1, lines[0], True),
        (2, lines[1], False),
    ]


def test_details_of_a_superseded_decision_are_never_shown_as_current(plain_project):
    details = "\n  - Choice: csv\n  - Reason: Excel opens it\n"
    entry = f"- [2027-06-07] [SUPERSEDED 2027-06-09] Export format{details}"
    plain_project.write_file("memory/decisions.md", entry)
    plain_project.write_file("memory/2027-06-07.md", f"- Export format{details}")
    for search_paths, expected_path in (
        ((), "memory/decisions.md"),
        ([Path("memory/2027-06-07.md")], "memory/2027-06-07.md"),
    ):
        results = search_memory(plain_project.root, "csv Excel", search_paths=search_paths).results
        assert [(p.path, p.superseded) for p in results] == [(expected_path, True)]


def test_readopted_fact_is_not_marked(plain_project):
    plain_project.write_file("memory/infra.md", f"{INFRA}- [2027-06-20] Staging is on port 8080\n")
    plain_project.write_file("sessions/2027-06-07.md", "I put staging on port 8080.")
    results = search_memory(plain_project.root, "staging").results
    assert [(p.path, p.line) for p in results if p.superseded] == [("memory/infra.md", 3)]


def test_decisions_of_yesterday_are_returned_once_and_alone(project, flush_on_day):
    flush_on_day(7, "## Decisions\n- We decided yesterday to use Redis")
    flush_on_day(8, "## Decisions\n- Keep money in cents\n- Round half to even\n- Bill monthly")
    flush_on_day(9, "## Decisions\n- Drop the CSV export")
    page = search_memory(project.root, "What did we decide yesterday?")
    text = "\n".join(passage.text for passage in page.results)
    assert [text.count(word) for word in ("cents", "half", "monthly")] == [1, 1, 1]
    assert {passage.date for passage in page.results} == {"2027-06-08"}
    assert page.unmatched_words == []
    assert search_memory(project.root, "what did we decide 5 days ago").results == []


@pytest.mark.parametrize(
    ("query", "day"),
    [("on Monday", 7), ("last Wednesday", 2), ("3 days ago", 6), ("the day before yesterday", 7)],
)
def test_relative_day_is_resolved(query, day):
    assert parse_query_dates(query, date(2027, 6, 9)) == [(date(2027, 6, day),) * 2]
