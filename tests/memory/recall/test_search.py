import unicodedata
from datetime import date, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scaffold.core.errors import ScaffoldError
from scaffold.markdown.lines import split_lines
from scaffold.memory.recall.dates import find_file_date, parse_query_dates
from scaffold.memory.recall.search import search_memory
from scaffold.memory.sessions.create import create_session

FILLER = "The weather was mild and nothing much happened on the way home.\n\n"


def search_result_paths(archive, query, **options):
    return [passage.path for passage in search_memory(archive.root, query, **options).results]


def is_at_cited_line(archive, passage):
    remaining_lines = split_lines(archive.read_file(passage.path))[passage.line - 1 :]
    return 0 <= "\n".join(remaining_lines).find(passage.text) < len(remaining_lines[0])


def test_default_search_covers_exactly_the_memory_sources(plain_project, tmp_path):
    expected = [
        "sessions/2027/06-June/09-Wed_talk.md",
        "memory/lessons.md",
        "memory/decisions.md",
        "memory/daily-logs/2027-06-09.md",
        "plans/BUILD_money.md",
        "plans/PROGRESS_money.md",
        str(tmp_path / "vault/10-sessions/note.md"),
    ]
    excluded = ["README.md", "docs/BUILD_INSTRUCTIONS.md", "sessions/.trash/old.md"]
    for number, path in enumerate([*expected, *excluded]):
        plain_project.write_file(path, f"- Keep ledger {number}.\n")
    plain_project.write_file("scaffold.toml", '[memory]\nvault = "../vault"\n')
    assert sorted(search_result_paths(plain_project, "ledger")) == sorted(expected)


def test_a_passage_has_its_line_its_date_and_its_speaker(plain_project):
    turn = "**Ada:**\n\nWe round half to even."
    plain_project.write_file(
        "sessions/2027/06-June/09-Wed_talk.md", f"{FILLER * 20}===\n\n{turn}\n"
    )
    page = search_memory(plain_project.root, "how do we do rounding?")
    assert page.results == [
        ("sessions/2027/06-June/09-Wed_talk.md", 43, turn, "2027-06-09", False, None)
    ]
    assert (page.words_shown, page.words_searched, page.files_searched) == (6, 247, 1)


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("call parse_invoice first", "parse_invoice"),
        ("call parse_invoice first", "parseInvoice"),
        ("call parseInvoice first", "parse_invoice"),
        ("call parseInvoice first", "invoice"),
        ("the HTTPServer restarts", "server"),
        ("hosted on GitHub", "github"),
        ("hosted on github", "GitHub"),
        ("see billing/money.py:12", "money.py"),
        ("\x1b[31merror\x1b[0m", "error"),
        ("we met at the café", "CAFE"),
        (unicodedata.normalize("NFD", "Zoë prüft"), "prüft"),
        ("die Straße", "strasse"),
        ("ПРИВЕТ мир", "привет"),
        ("हिन्दी में लिखा", "हिन्दी"),
        ("我们决定使用数据库迁移", "为什么要迁移数据库"),
        ("東京でＡＰＩの会議をしました", "会議はどこ"),
        ("東京でＡＰＩの会議をしました", "api"),
        ("うちの猫が好き", "猫はどこ"),
        ("서울에서 배포했습니다", "배포"),
        (unicodedata.normalize("NFD", "서울에서 만나요"), "서울은"),
        ("we chose Redis", "what did we choose"),
        ("we run PostgreSQL", "postgresq"),
        ("the migration failed", "migartion"),
        ("to be or not to be", "to be"),
    ],
)
def test_query_matches_spelling_variants(plain_project, text, query):
    plain_project.write_file("sessions/one.md", text)
    plain_project.write_file("sessions/two.md", "Unrelated gardening. 天気 날씨")
    assert search_result_paths(plain_project, query) == ["sessions/one.md"]


@pytest.mark.parametrize(
    ("exact", "scattered", "query"),
    [
        ("we use parse_invoice", "an invoice to parse", "parseInvoice"),
        ("数据库很大", "根据库存数量", "数据库"),
        ("rate limit a b c d e f", "rate a b c d e f limit", "rate limit"),
    ],
)
def test_exact_phrase_outranks_scattered_words(plain_project, exact, scattered, query):
    plain_project.write_file("sessions/one.md", exact)
    plain_project.write_file("sessions/two.md", scattered)
    assert search_result_paths(plain_project, query)[0] == "sessions/one.md"


def test_a_passage_ends_with_its_section(plain_project):
    plain_project.write_file(
        "sessions/talk.md", "## Money  \n\nUse the ledger.\n\n## Dates\n\nUse UTC.\n"
    )
    assert (
        search_memory(plain_project.root, "ledger").results[0].text
        == "## Money  \n\nUse the ledger."
    )


def test_a_doc_is_found_by_its_name(plain_project):
    plain_project.write_file("sessions/2027/06-June/09-Wed_webhook-retries.md", FILLER)
    assert search_memory(plain_project.root, "webhooks").results[0].text == FILLER.strip()


@pytest.mark.parametrize(
    "date_text",
    ["on 9 June 2021", "on June 9th, 2021", "2021-06-09", "in June 2021", "2021年6月9日"],
)
def test_date_in_query_boosts_that_day(plain_project, date_text):
    for day in ("2021-03-09", "2021-06-09", "2021-08-01"):
        plain_project.write_file(
            f"sessions/{day}.md", f"We deployed.\n\n{FILLER * (day == '2021-06-09')}"
        )
    page = search_memory(plain_project.root, f"deploy {date_text}")
    assert page.results[0].date == "2021-06-09"
    assert (len(page.results), page.unmatched_words) == (3, [])


def test_date_only_query_ranks_that_day_first(plain_project):
    for days_ago in range(40):
        plain_project.write_file(f"sessions/{date.today() - timedelta(days_ago)}.md", FILLER * 100)
    assert search_memory(plain_project.root, "yesterday").results[0].date == str(
        date.today() - timedelta(1)
    )
    expected = date.today() - timedelta(30)
    assert search_memory(plain_project.root, f"{expected:%d %B %Y}").results[0].date == str(
        expected
    )


@pytest.mark.parametrize("query", ["we may march on", "30 February 2027", "9999-12", "0000-01-01"])
def test_invalid_dates_yield_no_range(query):
    assert parse_query_dates(query, date(2027, 6, 9)) == []


def test_file_date_is_read_from_front_matter():
    assert find_file_date("note.md", "---\ntags: []\ndate: '2027-06-09'\n---\n") == "2027-06-09"
    assert find_file_date("note.md", "---\ntags: []\n---\ndate: 2027-06-09\n") is None


def test_a_superseded_entry_is_marked_and_follows_its_successor(plain_project):
    old, new = "- [2027-03-01] [SUPERSEDED 2027-04-01] Use Redis.", "- [2027-04-01] Drop Redis now."
    plain_project.write_file("memory/decisions.md", f"# Decisions\n\n{old}\n{new}\n")
    results = [passage[1:5] for passage in search_memory(plain_project.root, "redis").results]
    assert results == [(4, new, "2027-04-01", False), (3, old, "2027-03-01", True)]


def test_digest_and_markers_are_not_indexed(plain_project):
    plain_project.write_file("memory/lessons.md", "- Use the ledger.\n")
    plain_project.write_file("memory/decisions.md", "")
    session = create_session(plain_project.root, "Books", "ledger")
    assert "Use the ledger" in plain_project.read_file(session.path)
    plain_project.write_file(
        session.path, plain_project.read_file(session.path) + "Try a journal.\n"
    )
    assert search_result_paths(plain_project, "use") == ["memory/lessons.md"]
    assert search_result_paths(plain_project, "scaffold") == []
    assert is_at_cited_line(plain_project, search_memory(plain_project.root, "journal").results[0])


def test_duplicate_summary_is_returned_once(plain_project):
    summary = "Moved the ledger to integer cents and fixed the report."
    plain_project.write_file("sessions/talk.md", f"# Talk\n\n{summary}\n")
    plain_project.write_file("sessions/log.md", f"### Summary\n\n{summary}\n")
    plain_project.write_file("sessions/note.md", f"- {summary}\n")
    assert len(search_result_paths(plain_project, "ledger")) == 1


@pytest.mark.parametrize("filler", [FILLER * 3, "汉字很多没有空格" * 30, "x" * 3000], ids=len)
def test_page_respects_max_words(plain_project, filler):
    for number in range(30):
        plain_project.write_file(f"sessions/{number}.md", f"ledger {number} {filler}\n\n")
    page = search_memory(plain_project.root, "ledger", max_words=400)
    assert len(page.results) > 1
    assert page.words_shown <= 400
    assert sum(len(passage.text) for passage in page.results) < 400 * 13


def test_unmatched_words_are_reported(plain_project):
    plain_project.write_file("sessions/talk.md", "We chose Redis.")
    assert search_memory(plain_project.root, "why redis and not kafka").unmatched_words == ["kafka"]


def test_search_paths_restrict_results(plain_project):
    for path in ("sessions/a/1.md", "sessions/b/2.md", "sessions/c/3.md", "notes/4.txt"):
        plain_project.write_file(path, "ledger")
    assert len(search_result_paths(plain_project, "ledger")) == 3
    search_paths = [Path("sessions/a"), Path("sessions/c"), Path("notes/4.txt")]
    result_paths = sorted(search_result_paths(plain_project, "ledger", search_paths=search_paths))
    assert result_paths == ["notes/4.txt", "sessions/a/1.md", "sessions/c/3.md"]
    assert (
        search_memory(plain_project.root, "ledger", search_paths=search_paths).files_searched == 3
    )
    assert len(search_result_paths(plain_project, "ledger")) == 3
    with pytest.raises(ScaffoldError, match="nowhere: The search path does not exist"):
        search_result_paths(plain_project, "ledger", search_paths=[Path("nowhere")])


FTS_SYNTAX_TOKENS = [
    '"',
    "*",
    "(",
    ")",
    "NEAR",
    "AND",
    "NOT",
    "^",
    ":",
    "-",
    "_",
    ".",
    "/",
    "\0",
    "\udcff",
]
EDGE_CASE_TOKENS = ["\u0301", "İ", "数", "ゝ", "may", "2027-", "9", "12", "年", " ", "x" * 70_000]


@given(
    st.lists(st.text(max_size=5) | st.sampled_from(FTS_SYNTAX_TOKENS + EDGE_CASE_TOKENS)).map(
        "".join
    )
)
def test_any_text_is_a_valid_query(plain_project, text):
    if not plain_project.root.joinpath("sessions").exists():
        plain_project.write_file("sessions/talk.md", "The ledger is NEAR.")
    assert search_result_paths(plain_project, f"ledger {text}") == ["sessions/talk.md"]
    assert search_result_paths(plain_project, text) in ([], ["sessions/talk.md"])


TEXT_FRAGMENTS = [
    "\n",
    "\r\n",
    "\n\n",
    "\r",
    "\f",
    "\u2028",
    "===\n",
    "- ",
    "# ",
    "**Ada:**",
    "数",
    FILLER,
]


@given(
    st.sampled_from(["sessions/talk.md", "sessions/lessons.md"]),
    st.sampled_from(["", "\ufeff"]),
    st.lists(st.sampled_from([*TEXT_FRAGMENTS, " ledger ", "long " * 900]), max_size=30).map(
        "".join
    ),
)
def test_every_passage_is_at_its_line(plain_project, path, bom, text):
    plain_project.write_file(path, f"{bom}{text} ledger")
    results = search_memory(plain_project.root, "ledger", search_paths=[Path(path)]).results
    assert results
    assert all(is_at_cited_line(plain_project, passage) for passage in results)
