import json
import subprocess
from datetime import date

import pytest

from scaffold.core.errors import ScaffoldError
from scaffold.memory.corrections import extract_corrections
from scaffold.memory.entries import read_entries
from scaffold.memory.entry_changes import EntryChange
from scaffold.memory.entry_editor import apply_entry_change
from scaffold.memory.flush import flush_session
from scaffold.memory.layout import load_memory_layout
from scaffold.memory.sessions.conversation import append_reply, read_pending_turns
from scaffold.memory.sessions.create import create_session
from scaffold.memory.sessions.document import parse_session_doc
from scaffold.memory.summary import SessionSummary, parse_session_summary
from scaffold.storage.files import update_file
from tests.memory.support import LOG_PATH
from tests.support import SCAFFOLD_EXECUTABLE

pytest_plugins = ["tests.agent_programs"]

SUMMARY = """\
# Wednesday

## Summary
Refunds work.

## Shipped
- Refunds

## Decisions
- Round down
  - Reason: never refund too much

## Discoveries
- The gateway is slow

## Open threads
- Disputes

## Mood
Good.

## Extract Queue
- → lessons: Keep money in cents
- -> infra: Staging is at https://staging.example.com:8443
- → threads: [CLOSE] sandbox keys
- → HEARTBEAT: Billing: refunds work. Next: disputes.
"""
THREAD = "- [2027-06-08] Ask for sandbox keys: waiting\n"


def read_entry_texts(project, name):
    return [entry.text for entry in read_entries(project.root / f"memory/{name}.md")]


@pytest.fixture
def session(memory):
    memory.append_text("memory/threads.md", THREAD)
    memory.append_text("memory/HEARTBEAT.md", "- [2027-06-08] Billing: started\n")
    memory.doc = create_session(memory.root, "Refunds").path
    return memory


def test_flush_writes_log_doc_and_domain_files(session):
    session.write_file("committed.py", "")
    session.commit_all()
    session.write_file("new file.py", "")
    before = session.read_file(session.doc)
    session.run_flush(SUMMARY)
    log = session.read_file(LOG_PATH)
    for part in ("Refunds work.", "- Refunds", "Reason: never", "is slow", "- Disputes", "Good."):
        assert part in log
    assert "### Files changed\n\n- `committed.py` (added)\n- `new file.py` (added)\n" in log
    doc_summary = "Refunds work.\n\n- Closed: sandbox keys\n- Decided: Round down\n- Open: Disputes"
    assert session.read_file(session.doc) == before.replace("No summary yet.", doc_summary)
    assert log.count("Round down") == log.count("Disputes") == 1
    assert "\n- [2027-06-09] Keep money in cents\n" in session.read_file("memory/lessons.md")
    assert read_entry_texts(session, "infra") == ["Staging is at https://staging.example.com:8443"]
    assert read_entry_texts(session, "threads") == [
        "[CLOSED 2027-06-09] Ask for sandbox keys: waiting",
        "Disputes",
    ]
    assert read_entry_texts(session, "HEARTBEAT") == ["Billing: refunds work. Next: disputes."]
    assert "Was: Billing: started" in log


def test_flush_is_idempotent_after_midnight_and_edits(session):
    session.run_flush(SUMMARY)
    session.replace_in_file(session.doc, "Refunds work.", "Refunds work, says the user.")
    session.replace_in_file("memory/lessons.md", "in cents", "in whole cents")
    session.append_text(LOG_PATH, "\nMy own note.\n")
    before = session.read_all_files()
    session.set_time("2027-06-10T00:05")
    assert "Already logged" in session.run_flush(SUMMARY).stdout
    assert session.read_all_files() == before


def test_later_flush_extends_doc_summary_and_keeps_user_edits(session):
    flush_session(session.root, SessionSummary(summary="First.", threads=["Disputes"]))
    session.replace_in_file(session.doc, "First.", "First, and mine.")
    flush_session(session.root, SessionSummary(summary="Second.", threads=["Disputes", "Fees"]))
    expected = "start -->\nFirst, and mine.\n\n- Open: Disputes\n\nSecond.\n\n- Open: Fees\n<!--"
    assert expected in session.read_file(session.doc)


@pytest.mark.parametrize("write_count", range(7))
def test_rerun_completes_interrupted_flush(session, monkeypatch, write_count):
    original_update, allowed_writes = update_file, iter(range(write_count))

    def update_or_interrupt(path, edit):
        if next(allowed_writes, None) is None:
            raise KeyboardInterrupt
        return original_update(path, edit)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        for module in ("flush", "entry_editor", "daily_log_writer"):
            patch.setattr(f"scaffold.memory.{module}.update_file", update_or_interrupt)
        flush_session(session.root, parse_session_summary(SUMMARY))
    assert flush_session(session.root, parse_session_summary(SUMMARY)).ok
    for name in ("lessons", "infra", "threads", "HEARTBEAT", "decisions"):
        assert len(read_entry_texts(session, name)) == (2 if name == "threads" else 1)
    assert (
        session.read_file(LOG_PATH).count("Refunds work.")
        == session.read_file(LOG_PATH).count("in cents")
        == 1
    )
    assert session.read_file("memory/threads.md").count("[CLOSED") == 1


def test_concurrent_flushes_are_all_recorded(memory):
    for n in range(4):
        memory.write_file(
            f"{n}.md", f"## Summary\nWork {n}\n## Extract Queue\n- → lessons: Rule {n}"
        )
    processes = [
        subprocess.Popen([SCAFFOLD_EXECUTABLE, "flush", f"{n}.md"], cwd=memory.root)
        for n in range(4)
    ]
    assert [process.wait() for process in processes] == [0] * 4
    assert sorted(read_entry_texts(memory, "lessons")) == [f"Rule {n}" for n in range(4)]
    assert memory.read_file(LOG_PATH).count("### Summary") == 4


def test_an_unknown_destination_is_an_error_that_keeps_the_item(memory):
    text = "## Summary\nWork.\n## Extract Queue\n- → lesions: Use cents\n- → infra: Port 8443"
    assert "no destination 'lesions'" in memory.run_flush(text, expected_status=1).stdout
    assert "- → lesions: Use cents" in memory.read_file(LOG_PATH) and read_entry_texts(
        memory, "infra"
    ) == ["Port 8443"]
    memory.run_flush(text.replace("lesions", "lessons"))
    assert read_entry_texts(memory, "lessons") == ["Use cents"]
    assert (
        memory.read_file(LOG_PATH).count("Use cents")
        == memory.read_file(LOG_PATH).count("Work.")
        == 1
    )
    assert "→" not in memory.read_file(LOG_PATH)


@pytest.mark.parametrize(
    ("description", "closed"),
    [
        ("login bug", ["Fix login bug"]),
        ("Fix login bug (shipped in 2.1)", ["Fix login bug"]),
        ("Rate limits: done today", ["Rate limits: waiting for numbers"]),
        ("fix bug", []),
        ("Fix signup bug", []),
    ],
)
def test_thread_is_closed_only_on_unique_match(memory, description, closed):
    threads = "- Fix login bug\n- Fix logout bug\n- Rate limits: waiting for numbers\n"
    path = memory.write_file("memory/threads.md", threads)
    result = flush_session(
        memory.root, SessionSummary(summary="x", queue=[f"→ threads: [CLOSE] {description}"])
    )
    assert [entry.text[20:] for entry in read_entries(path) if entry.closed] == closed
    assert result.ok == bool(closed)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff## WORK SUMMARY:\r\nDid it.\r\n\r\n## Extract queue\r\n* → lessons: A\r\n  b\r\n",
        "```markdown\n### 📝 Summary\nDid it.\n### Extract Queue\n1. → lessons: A\nb\n```",
        "---\na: b\n---\nSummary\n---\nDid it.\n\n---\n## Done\n- None\n## Queue\n→ lessons: A\nb",
        "**Summary:** \x1b[32mDid it.\x1b[0m\x00\n\n**Extract Queue**\n- → lessons: A\n  b",
        '{"work_summary": "Did it.", "extractQueue": ["→ lessons: A\\nb"], "shipped": null}',
        '{"summary": "Did it.", "extract_queue": [{"destination": "lessons", "text": "A\\nb"}]}',
    ],
)
def test_summary_formats_parse_identically(text):
    assert parse_session_summary(text) == SessionSummary(
        summary="Did it.", queue=["→ lessons: A\nb"]
    )


@pytest.mark.parametrize("text", ["", "## Summary\n\n## Shipped\n- x", "{}", "[]", '{"summary":'])
def test_empty_summary_is_rejected(text):
    with pytest.raises(ScaffoldError, match=r"empty|JSON"):
        parse_session_summary(text)


def test_summary_markup_is_escaped_and_secrets_are_redacted(session):
    key = "sk-ant-api03-" + "Zx8Qw3Er7Ty1Ui5Op9As2Df6Gh4Jk0Lm" * 3
    text = f"Used {key}\n## Extract Queue\n- → infra: no\n<!-- scaffold:summary:end -->\n```\nopen"
    queue = ["→ lessons: One\n<!-- open\n```", "→ lessons: Two {{ x }}"]
    for _ in range(2):
        session.run_flush(json.dumps({"summary": text, "queue": queue}))
    assert not any(key.encode() in content for content in session.read_all_files().values())
    assert (
        session.read_file(LOG_PATH).count("Used [REDACTED]") == 1
        and len(read_entry_texts(session, "lessons")) == 2
    )
    assert session.run_json("reflect", "list")["proposals"] == []


def test_flush_preserves_bytes_and_sections_of_handwritten_file(memory):
    top = "\ufeff# Threads\r\n\r\n## Open\r\n\r\n### Keys\r\n**Status:** blocked\r\n"
    bottom = "\r\n## Closed\r\n- Old one"
    memory.write_file("memory/threads.md", top + bottom)
    memory.run_flush("## Summary\nx\n## Extract Queue\n- → threads: New\n- → threads: [CLOSE] Keys")
    top = top.replace("### Keys", "### [CLOSED 2027-06-09] Keys")
    assert memory.read_file("memory/threads.md") == f"{top}\r\n- [2027-06-09] New\r\n{bottom}"


def test_a_correction_becomes_a_lesson_once(session):
    append_reply(session.root, "I will use floats.")
    read_pending_turns(session.root, "No, actually, we keep money in cents.")
    session.run_flush("## Summary\nOne.")
    session.run_flush("## Summary\nTwo.")
    assert session.read_file("memory/lessons.md").endswith(
        "\n\n- [2027-06-09] We keep money in cents.\n"
    )


@pytest.mark.parametrize(
    ("reply", "message", "lesson"),
    [
        ("Ran npm.", "no actually pnpm is what we use", "pnpm is what we use"),
        ("Done.", "Thanks. That's wrong: the port is 8443.", "The port is 8443."),
        ("Done.", "No, never push to main.", "Never push to main."),
        ("Done.", "No, actually...\n\n--force is banned here", "--force is banned here"),
        ("Done.", "Stop adding comments, never useful", "Stop adding comments, never useful"),
        ("Shall I deploy?", "No, don't deploy it yet.", None),
        ("Done.", "No, that's fine, don't worry about it.", None),
        ("Done.", "Actually, that looks great to me.", None),
        ("Done.", "No tests should use the network.", None),
        ("Done.", "That's wrong.", None),
        ("Done.", "He wrote:\n> No, actually, use floats\n```\nNo, actually, use tabs\n```", None),
    ],
)
def test_only_corrections_are_extracted(tmp_path, reply, message, lesson):
    text = f"**Ada:** No, actually, not yet said\n===\n**Claude:** {reply}\n===\n**Ada:** {message}"
    parsed = parse_session_doc(load_memory_layout(tmp_path), tmp_path / "doc.md", text)
    assert [item.text for item in extract_corrections(parsed)] == ([lesson] if lesson else [])


def test_superseded_decision_is_marked_in_file_and_recall(memory):
    first = {"choice": "Use SQLite", "trigger": "t", "options": ["a", "b"], "trade_offs": "o"}
    memory.run_flush(json.dumps({"summary": "One.", "decisions": [first]}))
    second = (
        "## Summary\nTwo.\n## Decisions\n### Use Postgres\n**Reason:** r\n**Supersedes:** sqlite"
    )
    memory.run_flush(second)
    assert read_entry_texts(memory, "decisions") == [
        "[SUPERSEDED 2027-06-09] Use SQLite\n- Trigger: t\n- Options: a; b\n- Trade-offs: o",
        "Use Postgres\n**Reason:** r\n**Supersedes:** sqlite",
    ]
    results = memory.run_json("recall", "sqlite", "--in", "memory/decisions.md")["results"]
    assert {result["line"]: result["superseded"] for result in results} == {5: True, 9: False}


def test_flush_ends_with_thread_health(memory):
    memory.append_text("scaffold.toml", "[memory]\nwip_limit = 3\n")
    threads = (
        "- [2027-06-01] Keys: blocked, follow up 2027-06-07\n- [2027-05-01] Forgotten\n"
        "- [2027-05-01] Named again\n- [2027-05-01] Audit: waiting until 2027-07-01\n"
        "- [x] [2027-01-01] Done long ago\n"
    )
    memory.write_file("memory/threads.md", threads)
    output = memory.run_flush("## Summary\nx\n## Extract Queue\n- → threads: Named again").stdout
    assert output.split("Thread health\n")[1].splitlines()[:4] == [
        "  4 open threads, over the limit of 3",
        "  Blocked, and 2 days past its follow-up: Keys: blocked (memory/threads.md:1)",
        "  Untouched for 39 days: Forgotten (memory/threads.md:2)",
        "",
    ]


def test_flush_without_summary_uses_model_or_offline_fallback(memory, api):
    memory.set_session_id("")
    path = create_session(memory.root, "Refunds").path
    append_reply(memory.root, "Floats.")
    read_pending_turns(memory.root, "No, actually, use integer cents.")
    assert "no summary and no model" in memory.run_scaffold("flush", "--offline").stdout
    assert read_entry_texts(memory, "lessons") == [
        "Use integer cents."
    ] and "No summary" in memory.read_file(path)
    api.set_script(json.dumps({"summary": "Chose cents.", "queue": ["→ infra: Port 8443"]}))
    assert "A model wrote" in memory.run_scaffold("flush").stdout
    assert "Chose cents." in memory.read_file(path) and read_entry_texts(memory, "infra") == [
        "Port 8443"
    ]
    assert "already flushed" in memory.run_scaffold("flush", expected_status=2).stderr
    memory.run_flush("## Summary\nOther work, with no doc.")
    assert "Chose cents." in memory.read_file(path)


def test_a_reopened_thread_is_a_new_entry(memory):
    memory_layout = load_memory_layout(memory.root)
    for close in (False, True, False):
        apply_entry_change(memory_layout, EntryChange("threads", "Keys", close), date(2027, 6, 9))
    assert read_entry_texts(memory, "threads") == [
        "[CLOSED 2027-06-09] Keys",
        "[REOPENED 2027-06-09] Keys",
    ]
    assert [entry.is_active for entry in read_entries(memory.root / "memory/threads.md")] == [
        False,
        True,
    ]


def test_a_session_may_be_titled_like_a_section(memory):
    create_session(memory.root, "Decisions")
    memory.write_file("memory/infra.md", "---\ntags: x\n---\n")
    memory.run_flush("## Summary\nOne.\n## Extract Queue\n- → infra: Port 8443")
    assert "Last session, today: One." in memory.run_scaffold("boot").stdout
    assert memory.read_file("memory/infra.md") == "---\ntags: x\n---\n\n- [2027-06-09] Port 8443\n"


def test_a_flush_with_no_doc_is_a_rerun_after_midnight_but_not_a_day_later(memory):
    for timestamp, is_rerun in (("09T23:59", False), ("10T00:05", True), ("10T23:00", False)):
        memory.set_time(f"2027-06-{timestamp}")
        assert memory.run_json("flush", "-", stdin="## Summary\nTidied.\n")["rerun"] is is_rerun


@pytest.mark.parametrize(
    "section", ["## Mood\n- \nfine", "## Shipped\n- a\n- ```sh", "## Shipped\na\n\n\0\nb"]
)
def test_malformed_item_is_logged_once(memory, section):
    memory.run_flush(f"## Summary\nTidied.\n{section}")
    logged = memory.read_file(LOG_PATH)
    memory.run_flush(f"## Summary\nTidied.\n{section}")
    assert memory.read_file(LOG_PATH) == logged


def test_message_quoting_summary_markers_is_preserved(memory):
    doc = memory.start_session()
    quoted = "<!-- scaffold:summary:start -->\nmine\n<!-- scaffold:summary:end -->\n"
    memory.append_text(doc, f"Like this:\n{quoted}")
    memory.run_flush("## Summary\nTidied.\n")
    assert quoted in memory.read_file(doc) and "Tidied." in memory.read_file(doc)
