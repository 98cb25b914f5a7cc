"""What one session stores must reach the next, through the greeting and the context."""

import tomllib
from datetime import date

import pytest

from scaffold.core.errors import ScaffoldError
from scaffold.memory.boot import boot_memory
from scaffold.memory.due_dates import find_due_date
from scaffold.memory.entries import parse_entries
from scaffold.memory.flush import flush_session
from scaffold.memory.initialize import init_memory
from scaffold.memory.layout import load_memory_layout
from scaffold.memory.projects import read_active_projects
from scaffold.memory.sessions.conversation import append_reply, read_pending_turns
from scaffold.memory.sessions.create import create_session
from scaffold.memory.sessions.resume import reanimate_session, write_checkpoint
from scaffold.memory.summary import SessionSummary
from scaffold.render.session_messages import format_pending_messages

HEARTBEAT = """\
# Now

- If nothing needs attention, reply OK
- Note: keep this file short
- Blog: drafting

## Periodic checks
- [ ] Inbox for mentions
- **Lint** — any errors to fix?

## Active projects
- Keep this list to five entries at most.
- Mobile app
### Shop
- **Status:** beta
- **Next:** refunds

## Paused
- [2027-06-01] Forum: waiting
"""


def flush_fields(project, summary="Worked.", **fields):
    return flush_session(project.root, SessionSummary(summary=summary, **fields))


def test_context_has_recent_and_relevant_lessons_when_files_fill_it(memory):
    lessons = ["- [2026-01-01] Refunds need an idempotency key"]
    lessons += (f"- [2026-03-01] Filler number {n} of a long list" for n in range(400))
    lessons.append("- [2027-06-01] [SUPERSEDED 2027-06-02] Refunds are manual")
    memory.write_file("memory/lessons.md", "\n".join(lessons))
    memory.write_file("memory/USER.md", "word " * 1500)
    flush_fields(memory, "Started refunds.", corrections=["Ask before adding a dependency"])
    for max_length in (1500, 4000, 9500):
        context = boot_memory(memory.root, max_length).context
        assert "- Refunds need an idempotency key\n- Ask before adding a dependency\n" in context
        assert len(context) <= max_length and "manual" not in context and " more: " in context


def test_prose_lessons_file_is_loaded_whole(memory):
    memory.write_file("memory/lessons.md", "# Lessons\n\nNever deploy on a Friday.\n")
    assert "Never deploy on a Friday." in boot_memory(memory.root).context


def test_go_shows_only_lessons_that_match_the_message(memory):
    flush_fields(memory, corrections=["Pin Docker images by digest", "Write CSS by hand"])
    create_session(memory.root, "Chores")
    output = format_pending_messages(read_pending_turns(memory.root, "Update the Docker image"))
    assert "by digest" in output and "lessons.md:5" in output and "CSS" not in output


def test_open_thread_is_filed_once_rescheduled_and_due(memory):
    flush_fields(memory, "One.", threads=["Renew TLS, due 2027-08-01", "Renew DNS"])
    memory.set_time("2027-06-10T09:00")
    flush_fields(memory, "Two.", threads=["Renew TLS, due tomorrow", "Renew DNS"])
    flush_fields(memory, "Three.", threads=["Renew TLS"])
    result = boot_memory(memory.root)
    assert result.facts.open_thread_count == 2 and "- Due tomorrow: Renew TLS (" in result.greeting
    assert "- Renew DNS\n" in result.context


@pytest.mark.parametrize(
    ("clause", "expected"),
    [
        ("by Friday", date(2027, 6, 11)),
        ("follow up Wednesday", date(2027, 6, 16)),
        ("due Friday, 2027-06-18", date(2027, 6, 18)),
        ("due January 5th", date(2028, 1, 5)),
        ("expires 1 June", date(2027, 6, 1)),
        ("due June 31", None),
        ("broken by Friday's job", None),
        ("used by 3 markets", None),
    ],
)
def test_due_date_is_relative_to_the_entry(clause, expected):
    assert find_due_date(parse_entries(f"- [2027-06-09] Audit, {clause}")[0]) == expected


def test_greeting_names_a_checkpointed_doc_until_it_is_flushed(memory):
    path = create_session(memory.root, "Report").path
    flush_fields(memory, "Began.")
    memory.set_time("2027-06-09T11:00")
    write_checkpoint(memory.root, "- Done: totals\n- Next: convert the report")
    memory.set_time("2027-06-10T09:00")
    memory.set_session_id("two")
    expected = f"Not flushed, last active yesterday: Report. Next: convert the report ({path})"
    assert expected in boot_memory(memory.root).greeting
    reanimate_session(memory.root, memory.root / path)
    flush_fields(memory, "Converted.")
    reanimate_session(memory.root, memory.root / path)
    memory.set_session_id("three")
    assert boot_memory(memory.root).facts.unflushed_docs == []


def test_heartbeat_prose_is_not_a_project(memory):
    memory.write_file("memory/HEARTBEAT.md", HEARTBEAT)
    assert [project.text for project in read_active_projects(load_memory_layout(memory.root))] == [
        "Blog: drafting",
        "Mobile app",
        "Shop; Status: beta; Next: refunds",
    ]


def test_greeting_resumes_from_the_latest_heartbeat_status(memory):
    memory.append_text("memory/HEARTBEAT.md", "- [2027-06-01] Blog: drafting\n")
    flush_fields(memory, queue=["→ HEARTBEAT: Shop: beta. Next: refunds."])
    assert boot_memory(memory.root).facts.resume_points == ["Shop: beta. Next: refunds."]


@pytest.mark.parametrize(
    "config",
    ["", '[run]\nagent = "codex"', "[memory] # mine\r\nwip_limit = 2\r\n", "[memory]\nagent='Bo'"],
)
def test_init_name_changes_only_the_agent_setting(project, config):
    project.write_file("scaffold.toml", config)
    init_memory(project.root)
    init_memory(project.root, 'No"va')
    expected = tomllib.loads(config)
    expected.setdefault("memory", {})["agent"] = 'No"va'
    assert tomllib.loads(project.read_file("scaffold.toml")) == expected
    assert 'You are No"va.' in project.read_file("memory/RULES.md")
    for invalid_name in ("", "a: b", "user"):
        with pytest.raises(ScaffoldError, match="cannot label"):
            init_memory(project.root, invalid_name)


def test_text_typed_inside_a_reply_is_pending_until_answered(memory):
    path = create_session(memory.root, "Report").path
    append_reply(memory.root, "Totals are done.\nThe report is next.")
    memory.replace_in_file(path, "done.\nThe", "done. The")
    assert read_pending_turns(memory.root).inline == []
    memory.replace_in_file(path, "done. The", "done.\n> Not in euros\nThe")
    with pytest.raises(ScaffoldError, match="after you last read"):
        append_reply(memory.root, "Converted.")
    for _ in range(2):
        (turn,) = read_pending_turns(memory.root).inline
        assert turn.text == memory.read_line(path, turn.line) == "> Not in euros"
    append_reply(memory.root, "In dollars, then.")
    assert read_pending_turns(memory.root).inline == []
