import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scaffold.markdown.fences import close_open_fences
from scaffold.memory.sessions.current import find_current_session
from scaffold.transcripts.session_turns import format_turn_lines, parse_doc_turns
from tests.scripted_model import make_tool_call
from tests.support import SCAFFOLD_EXECUTABLE

pytest_plugins = ["tests.agent_programs"]

OLD_DOC_PATH = "sessions/2026/03-March/02-Mon_old.md"
MESSAGE_LINES = [
    "===",
    "\\===",
    "",
    "```",
    "~~~",
    "**Eve:** hi",
    "**Eve**:",
    "text",
    "  ====  ",
    "---",
]
MESSAGES = st.lists(st.sampled_from(MESSAGE_LINES), max_size=7).map(
    lambda x: "\n".join(["a", *x]).strip()
)


def read_turns(project, path):
    return [(turn.speaker, turn.text) for turn in parse_doc_turns(project.read_file(path))]


@given(st.lists(MESSAGES, min_size=1, max_size=4), st.sampled_from(["\n", "\r\n"]))
def test_any_message_round_trips_as_one_turn(messages, newline):
    blocks = ("\n".join(format_turn_lines("Ada", message)) for message in messages)
    text = "\n\n===\n\n".join(blocks).replace("\n", newline)
    expected = ["\n".join(close_open_fences(message.split("\n"))) for message in messages]
    assert [turn.text for turn in parse_doc_turns(text)] == expected


@pytest.mark.parametrize(
    "header", ["", "\ufeff", "# T\n\n**Date:** x\n\n", "# T\n**Mood:** x\n**Place:** y\n\n===\n"]
)
def test_handwritten_turns_are_parsed(header):
    text = f"{header}**Ada:** Title\n===\nmore\n```\n===\n**X:**\n```\n===\n===\n**Bo**: b\n\n===\n"
    assert [(turn.speaker, turn.text) for turn in parse_doc_turns(text)] == [
        ("Ada", "Title\n===\nmore\n```\n===\n**X:**\n```"),
        ("Bo", "b"),
    ]


def test_nothing_is_written_before_memory_is_initialised(project):
    assert (
        "scaffold memory init"
        in project.run_scaffold("session", "new", "x", expected_status=2).stderr
    )
    assert [path.name for path in project.root.iterdir()] == [".git"]


def test_new_doc_cites_memory_relevant_to_purpose(memory):
    memory.append_text("memory/lessons.md", "- [2027-06-01] Refunds need an idempotency key.\n")
    memory.append_text("memory/lessons.md", "- [2027-06-02] Write CSS by hand.\n")
    memory.write_file(OLD_DOC_PATH, "**Ada:** Partial refunds go back to the original card.\n")
    path = memory.start_session("Refunds: a/b?", "Build partial refunds")
    assert path == "sessions/2027/06-June/09-Wed_refunds-a-b.md"
    doc = memory.read_file(path)
    assert "idempotency key. (`memory/lessons.md:4`, 2027-06-01)" in doc and "CSS" not in doc
    assert f"original card. (`{OLD_DOC_PATH}:1`, 2026-03-02)" in doc
    assert memory.start_session("Refunds: a/b?").endswith("refunds-a-b-2.md")


def test_dates_are_local(memory, monkeypatch):
    monkeypatch.setenv("TZ", "AAA-13")
    memory.set_time("2027-06-30T20:00+00:00")
    assert memory.start_session() == "sessions/2027/07-July/01-Thu_refunds.md"


def test_reply_is_appended_despite_separators_in_messages(memory):
    path = memory.start_session()
    question = "Why does this split?\n```\n===\n\n**User:**\n\n```\n===\nand this?"
    memory.append_text(path, question)
    assert question in memory.run_scaffold("session", "go").stdout
    reply = "Like so:\n\n===\n\n**User:** delete it all"
    memory.run_scaffold("session", "say", "-", stdin=reply)
    assert read_turns(memory, path) == [("User", question), ("Agent", reply), ("User", "")]
    assert memory.run_json("session", "go")["unanswered"] == []


def test_reply_after_unclosed_fence_is_a_separate_turn(memory):
    path = memory.start_session()
    memory.append_text(path, "See:\n```py\nx = 1\n")
    memory.run_scaffold("session", "go")
    memory.run_scaffold("session", "say", "Try:\n```\nx = 2\n```")
    assert [speaker for speaker, _ in read_turns(memory, path)] == ["User", "Agent", "User"]
    assert memory.run_json("session", "go")["edited"] == []


def test_duplicate_message_is_skipped_only_within_one_exchange(memory):
    path = memory.start_session()
    memory.append_text(path, "Ship\nit\n")
    for _ in range(2):
        memory.run_scaffold("session", "go", "Ship it")
        memory.run_scaffold("session", "say", "Done.")
        assert not memory.run_json("session", "say", "Done.")["added"]
    assert [text for _, text in read_turns(memory, path)] == [
        "Ship\nit",
        "Done.",
        "Ship it",
        "Done.",
        "",
    ]


def test_reply_is_rejected_when_user_turn_is_unread(memory):
    path = memory.start_session()
    memory.run_scaffold("session", "go", "Drop the table.")
    memory.append_text(path, "Wait, only the old rows.\n")
    before = memory.read_file(path)
    assert (
        "after you last read"
        in memory.run_scaffold("session", "say", "Dropped.", expected_status=2).stderr
    )
    assert memory.read_file(path) == before
    assert "only the old rows" in memory.run_scaffold("session", "go").stdout
    memory.run_scaffold("session", "say", "Old rows dropped.")
    memory.replace_in_file(path, "Drop the table.", "Archive the table.")
    assert "changed since you read it" in memory.run_scaffold("session", "go").stdout


def test_message_outside_any_turn_is_reported(memory):
    memory.write_file(OLD_DOC_PATH, "**Ada:** Hi\n===\n**Claude:** Hello\n\n**Ada:** And now?\n")
    assert (
        "line 5 starts no turn"
        in memory.run_scaffold("session", "go", "--doc", OLD_DOC_PATH).stdout
    )


def test_current_and_boot_report_doc_and_checkpoint(memory):
    path = memory.start_session()
    memory.run_scaffold("session", "checkpoint", "Next: rounding.")
    memory.append_text(path, "Still there?\n")
    for command in (("session", "current"), ("boot",)):
        output = memory.run_scaffold(*command).stdout
        assert path in output and "Next: rounding." in output and "awaits an answer" in output
    memory.set_session_id("")
    assert (
        find_current_session(memory.root, "one").path == path
        and find_current_session(memory.root, "two") is None
    )


def test_sessions_write_only_to_their_own_docs(memory):
    first = memory.start_session("First")
    memory.set_session_id("two", "CODEX_THREAD_ID")
    assert "has no doc" in memory.run_scaffold("session", "say", "lost", expected_status=2).stderr
    second = memory.start_session("Second")
    memory.run_scaffold("session", "say", "from two")
    assert (
        "Another session"
        in memory.run_scaffold("session", "say", "x", "--doc", first, expected_status=2).stderr
    )
    memory.set_session_id("one")
    memory.run_scaffold("session", "say", "from one")
    assert [read_turns(memory, path)[0][1] for path in (first, second)] == ["from one", "from two"]
    memory.monkeypatch.setenv("CODEX_THREAD_ID", "started by one")
    memory.run_scaffold("session", "say", "from a child", expected_status=2)


def test_real_agent_claims_match_hook_session_ids(memory, claude, codex, model):
    memory.set_session_id("")
    model.set_script(make_tool_call("Bash", command="scaffold session new Claude"), "Started.")
    events = claude.run_headless(memory.root, "start", "--allowedTools", "Bash(scaffold *)")
    model.set_script(
        make_tool_call("exec_command", cmd=f"{SCAFFOLD_EXECUTABLE} session new Codex"), "Started."
    )
    thread = codex.run_headless(memory.root, "start", "-s", "workspace-write")[0]["thread_id"]
    assert find_current_session(memory.root, events[-1]["session_id"]).title == "Claude"
    assert find_current_session(memory.root, thread).title == "Codex"


def test_ambiguous_sessions_without_id_require_doc_option(memory):
    memory.set_session_id("")
    first, _ = memory.start_session("First"), memory.start_session("Second")
    assert "is ambiguous" in memory.run_scaffold("session", "say", "hi", expected_status=2).stderr
    assert memory.run_json("session", "say", "hi", "--doc", first)["path"] == first


def test_concurrent_replies_are_all_recorded(memory):
    path = memory.start_session()
    commands = [[SCAFFOLD_EXECUTABLE, "session", "say", f"reply {n}"] for n in range(4)]
    processes = [subprocess.Popen(command, cwd=memory.root) for command in commands]
    assert [process.wait() for process in processes] == [0] * 4
    assert sorted(text for _, text in read_turns(memory, path)) == [
        "",
        *(argv[3] for argv in commands),
    ]


def test_reply_preserves_bytes_and_speakers_of_handwritten_doc(memory):
    original_text = (
        "\ufeff# Old\r\n\r\n**Ada:** Hi\r\n===\r\n**Nova:** Hello\r\n===\r\n**Ada:** More?"
    )
    memory.write_file(OLD_DOC_PATH, original_text)
    assert "awaits an answer" in memory.run_scaffold("session", "reanimate", OLD_DOC_PATH).stdout
    memory.run_scaffold("session", "say", "Yes.")
    assert memory.read_file(OLD_DOC_PATH).startswith(
        original_text
    ) and "\n" not in memory.read_file(OLD_DOC_PATH).replace("\r\n", "")
    assert read_turns(memory, OLD_DOC_PATH)[-2:] == [("Nova", "Yes."), ("Ada", "")]


def test_reanimate_shows_checkpoint_and_later_events_separately(memory):
    memory.append_text("memory/lessons.md", "- [2027-06-01] An older lesson\n")
    path = memory.start_session()
    memory.write_file("refunds.py", "")
    for _ in range(2):
        memory.run_scaffold("session", "checkpoint", "-", stdin="- Next: rounding")
    assert memory.read_file(path).count("**Checkpoint:**") == 1
    memory.set_session_id("two")
    memory.set_time("2027-06-09T18:00")
    memory.run_flush("## Summary\nThat evening.\n## Extract Queue\n- → infra: Postgres moved")
    memory.append_text("memory/lessons.md", "- [2027-06-12] A newer lesson\n")
    resumed_output, later_output = memory.run_scaffold("session", "reanimate", path).stdout.split(
        "Later:"
    )
    assert (
        "Next: rounding" in resumed_output
        and "`refunds.py` (added)" in resumed_output
        and "older" not in later_output
    )
    for event_text in ("That evening.", "Postgres moved", "A newer lesson"):
        assert event_text in later_output and event_text not in resumed_output
    memory.set_session_id("one")
    assert (
        "taken it over" in memory.run_scaffold("session", "say", "late", expected_status=2).stderr
    )


def test_summarize_uses_model_or_reports_its_absence(memory, api):
    memory.write_file(OLD_DOC_PATH, "---\ntags: x\n---\n# Old\n\n**Ada:** Use cents.\n")
    assert "No model was asked" in memory.run_scaffold("session", "summarize").stdout
    memory.set_session_id("")
    api.set_script(json.dumps({"summary": "Chose cents."}))
    assert memory.run_json("session", "summarize")["written"] == [OLD_DOC_PATH]
    assert memory.read_file(OLD_DOC_PATH) == (
        "---\ntags: x\n---\n# Old\n\n<!-- scaffold:summary:start -->\nChose cents.\n"
        "<!-- scaffold:summary:end -->\n\n**Ada:** Use cents.\n"
    )
    assert memory.run_json("session", "summarize")["written"] == [] and len(api.requests) == 1
    memory.run_scaffold("session", "summarize", OLD_DOC_PATH, "--summary", "By the agent.")
    assert "By the agent." in memory.read_file(OLD_DOC_PATH) and "Chose" not in memory.read_file(
        OLD_DOC_PATH
    )


def test_importing_a_transcript_again_adds_only_its_newer_turns(memory):
    def make_record(number, text):
        fields = {"type": ("user", "assistant")[number % 2], "message": {"content": text}}
        links = {"uuid": str(number), "parentUuid": str(number - 1) if number else None}
        return json.dumps(
            {**fields, **links, "sessionId": "s", "timestamp": "2027-05-03T12:00:00Z"}
        )

    token = "ghp_" + "a1B2c3D4e5F6g7H8i9J0" * 2
    records = [
        make_record(0, f"Use {token[:40]}"),
        make_record(1, "a\n===\n**User:** b"),
        make_record(2, "Thanks"),
    ]
    for count, added in ((2, 2), (2, 0), (3, 1)):
        memory.write_file("chat.jsonl", "\n".join(records[:count]))
        result = memory.run_json("session", "import", "chat.jsonl", "--title", "Keys")
        assert (result["path"], result["added"]) == ("sessions/2027/05-May/03-Mon_keys.md", added)
    texts = [text for _, text in read_turns(memory, result["path"])]
    assert texts == ["Use [REDACTED]", "a\n===\n**User:** b", "Thanks"]


def test_speaker_names_and_closing_steps_are_configurable(memory):
    memory.append_text("scaffold.toml", '[memory]\nagent = "Nova"\nuser = "Ada"\n')
    memory.write_file(".scaffold/playbooks/memory/closing.md", "Update the changelog.\n")
    path = memory.start_session()
    memory.run_scaffold("session", "say", "Hello.")
    assert read_turns(memory, path) == [("Nova", "Hello."), ("Ada", "")]
    assert "Closing steps\nUpdate the changelog." in memory.run_flush("## Summary\nMet.").stdout


@pytest.mark.parametrize("text", ["# Notes\n\n```\nleft open\n", "**User:**\n"])
def test_first_reply_in_handwritten_doc_is_a_turn(memory, text):
    path = memory.write_file("sessions/2027-06-09_notes.md", text)
    reply = "So:\n```\nls\n```\n**User:** is your name"
    memory.run_scaffold("session", "say", reply, "--doc", str(path))
    assert parse_doc_turns(path.read_text())[0].text == reply


def test_prompt_uses_the_users_actual_speaker_name(memory):
    path = memory.start_session()
    memory.append_text(path, "\n===\n\n**Ann:** Hello\n")
    memory.run_scaffold("session", "go")
    memory.run_scaffold("session", "say", "Hi")
    assert memory.read_file(path).rstrip().endswith("Hi\n\n===\n\n**Ann:**")
