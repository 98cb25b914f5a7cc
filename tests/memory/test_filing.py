"""A flush, an import, a digest or a promotion loses nothing and invents nothing."""

import json
import re

import pytest

from scaffold.memory import entry_editor
from scaffold.memory.corrections import Correction
from scaffold.memory.daily_log import iter_log_blocks
from scaffold.memory.entries import read_entries
from scaffold.memory.flush import flush_session
from scaffold.memory.layout import load_memory_layout
from scaffold.memory.reflect.review import list_pending_proposals
from scaffold.memory.sessions.chat_import import import_chats
from scaffold.memory.sessions.conversation import append_reply, read_pending_turns
from scaffold.memory.sessions.create import create_session
from scaffold.memory.summary import SessionSummary, parse_session_summary
from scaffold.memory.vault.generalize import generalize_text


def read_active_texts(project, name):
    entries = read_entries(project.root / f"memory/{name}.md")
    return sorted(entry.text for entry in entries if entry.is_active)


@pytest.mark.parametrize(
    "queue",
    [
        "## Extract Queue\n### Morning\n- → lessons: A\n### Evening\n- → infra: B",
        "## Extract Queue\n### Lessons\n- A\n### Infra\n- → infra: B",
        "## Extract Queue\n**Morning**\n- → lessons: A\n\nEvening:\n- → infra: B",
        "## Extract Queue\n- Morning\n  - → lessons: A\n  - → infra: B",
        "## Extract Queue\n- → lessons: A\n## Evening\n- → infra: B",
    ],
)
def test_grouped_queue_items_are_parsed(queue):
    parsed = parse_session_summary(f"## Summary\nWork.\n{queue}")
    assert [item.lower() for item in parsed.queue] == ["→ lessons: a", "→ infra: b"]


def test_pending_queue_item_never_ages_out(memory):
    memory.write_file("memory/daily-logs/2025-01-01.md", "## Extract Queue\n### PM\n- → infra: Old")
    assert [item.text for item in list_pending_proposals(memory.root).proposals] == ["Old"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Never push to main.", True),
        ("We keep money in cents, because floats lost one.", True),
        ("The other one.", False),
        ("Use the second approach.", False),
        ("Don't touch the report yet.", False),
        ("Always do that.", False),
        ("The blue button.", False),
    ],
)
def test_only_a_self_contained_rule_is_a_standing_rule(text, expected):
    assert Correction(text, 1).is_standing_rule is expected


def test_fragment_is_offered_once_and_never_filed(memory):
    create_session(memory.root, "Icons")
    append_reply(memory.root, "Exported the logo.")
    read_pending_turns(memory.root, "No, actually, the other one.")
    for summary, expected in (("One.", ["The other one."]), ("Two.", [])):
        result = flush_session(memory.root, SessionSummary(summary=summary))
        assert [candidate.text for candidate in result.correction_candidates] == expected
    assert read_active_texts(memory, "lessons") == []


def test_flushes_on_two_branches_merge_without_reopening_a_thread(memory):
    flush_session(memory.root, SessionSummary(summary="Base.", threads=["Keys"]))
    memory.commit_all()
    memory.run_command("git", "branch", "base")
    memory.set_time("2027-06-10T09:00")
    for branch, queue_item in (("a", "→ threads: [CLOSE] Keys"), ("b", "→ threads: Fees")):
        memory.run_command("git", "checkout", "-b", branch, "base")
        summary = SessionSummary(summary=f"On {branch}.", queue=[queue_item, f"→ infra: {branch}"])
        flush_session(memory.root, summary)
        memory.commit_all()
    assert memory.run_command("git", "merge", "a").returncode == 0
    assert read_active_texts(memory, "threads") == ["Fees"]
    assert read_active_texts(memory, "infra") == ["a", "b"]
    blocks = iter_log_blocks(load_memory_layout(memory.root))
    assert sorted(block.summary for block in blocks) == ["Base.", "On a.", "On b."]


def test_flush_parses_a_file_once_and_reports_each_line(memory, monkeypatch):
    memory.write_file("memory/threads.md", "## Open\n\n- Old one\n\n## Closed\n- Done one\n")
    parsed_texts, parse_entries = [], entry_editor.parse_entries
    monkeypatch.setattr(
        entry_editor, "parse_entries", lambda text: parsed_texts.append(text) or parse_entries(text)
    )
    texts = [
        "New one\n- detail",
        "[CLOSE] Old one",
        "New two",
        "[CLOSE] Done one",
        "[CLOSE] New two",
    ]
    result = flush_session(memory.root, SessionSummary(summary="x", threads=texts))
    assert len(parsed_texts) == 1 and len(result.applied_changes) == len(texts)
    for change in result.applied_changes:
        assert change.text.split("\n")[0] in memory.read_line(change.path, change.line)


def test_import_takes_a_directory_and_skips_other_files(memory):
    for name in ("tax", "fees"):
        memory.write_file(f"chats/{name}.txt", f"User: About {name}?\n\nAssistant: Yes, {name}.\n")
    memory.write_file("chats/notes.json", '{"a": 1}')
    for added_count in (2, 0):
        result = import_chats(memory.root, [memory.root / "chats"])
        assert [chat.added_count for chat in result.chats] == [added_count] * 2
        assert len({chat.path for chat in result.chats}) == 2 and len(result.errors) == 1


def test_digest_quotes_decisions_of_a_build_but_no_boilerplate(memory):
    memory.write_file("plans/PLAYBOOK_x.md", "## Phase 1\n\nImplement the invoice totals phase.\n")
    memory.write_file("plans/BUILD_x.md", "## Decisions\n\n- Invoice totals are in cents.\n")
    digest = create_session(memory.root, "Invoice totals").digest
    assert [citation.text for citation in digest] == ["Invoice totals are in cents."]


def test_rewritten_body_keeps_model_names_and_public_links():
    public_text = "GPT-4, LLAMA-3.1 and HTTP-2: https://docs.python.org/3/library/os.html#os.stat"
    private_text = "PAY-12 http://wiki.corp/a http://10.0.0.2/b https://example.com/shop/c"
    text, _ = generalize_text(
        f"{public_text} {private_text}", {"shop": "‹project›"}, is_rewritten=True
    )
    assert text == f"{public_text} ‹ticket› ‹url› ‹url› ‹url›"


def test_corrected_close_settles_the_pending_item(memory):
    memory.write_file("memory/threads.md", "- Fix login bug\n- Fix logout bug\n")
    for description, expected_ok in (("fix bug", False), ("fix login bug", True)):
        summary = SessionSummary(summary="x", queue=[f"→ threads: [CLOSE] {description}"])
        assert flush_session(memory.root, summary).ok is expected_ok
    assert list_pending_proposals(memory.root).proposals == []


def test_digest_cites_a_decision_that_conversations_outscore(memory):
    purpose = "Export orders to Excel workbooks for the accountant"
    memory.append_text("memory/decisions.md", "- [2027-06-01] Export with openpyxl\n")
    create_session(memory.root, "Earlier", purpose)
    digest = create_session(memory.root, "Excel", purpose).digest
    assert [item.text for item in digest if item.kind == "entry"] == ["Export with openpyxl"]


def test_import_all_takes_every_chat_of_the_project(memory, home):
    directory = home / ".claude/projects" / re.sub(r"[^a-zA-Z0-9]", "-", str(memory.root))
    directory.mkdir(parents=True)
    for name in ("tax", "fees"):
        record = {"type": "user", "uuid": "0", "parentUuid": None, "sessionId": name}
        record |= {"cwd": str(memory.root), "message": {"content": f"About {name}"}}
        (directory / f"{name}.jsonl").write_text(json.dumps(record))
    assert len(import_chats(memory.root).chats) == 1
    chats = import_chats(memory.root, include_all=True).chats
    assert sorted(chat.added_count for chat in chats) == [0, 1]
