"""Parse transcripts written by the real agents, and synthetic interactive-only records."""

import json
import re
import subprocess
import tracemalloc
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from scaffold.agents.claude.transcript import parse_claude_transcript
from scaffold.agents.codex.transcript import parse_codex_transcript
from scaffold.transcripts.discovery import iter_project_chats
from scaffold.transcripts.reader import read_chat
from tests.scripted_model import make_thinking_block, make_tool_call
from tests.support import Project

pytest_plugins = ["tests.agent_programs"]


def find_latest_chat(root):
    return next(iter_project_chats(root))


def list_turns(chat):
    return [("plan" if turn.is_plan else turn.role, turn.text) for turn in chat.turns]


def make_write_plan_call(request):
    path = re.search(r"create your plan at (\S+)", json.dumps(request))[1]
    return make_tool_call("Write", file_path=path, content="# Plan")


def make_record(role, content, parent=None, **extra_fields):
    return {"type": role, "parentUuid": parent, "message": {"content": content}, **extra_fields}


def test_claude_turns_span_tool_calls_and_compaction(claude, model, project):
    model.set_script(
        [make_thinking_block("hm"), "Looking.", make_tool_call("Bash", command="ls")], "One."
    )
    session = claude.run_headless(project.root, "first")[-1]["session_id"]
    model.set_script("<summary>Sum.</summary>")
    events = claude.run_headless(project.root, "/compact", "--resume", session)
    assert any(event.get("subtype") == "compact_boundary" for event in events)
    model.set_script("Two.")
    claude.run_headless(project.root, "second", "--resume", session)
    path, chat = find_latest_chat(project.root)
    assert [text for _, text in list_turns(chat)] == ["first", "Looking.", "One.", "second", "Two."]
    assert chat.id == session and chat.turns[0].timestamp and read_chat(path) == chat


def test_claude_plan_mode_yields_plans_rejections_and_answers(claude, model, project):
    options = [{"label": label, "description": label} for label in ("Up", "Down")]
    question = {"question": "Round?", "header": "Round", "multiSelect": False, "options": options}
    question_call = make_tool_call("AskUserQuestion", questions=[question])
    model.set_script(
        question_call, make_write_plan_call, make_tool_call("ExitPlanMode"), "Understood."
    )
    choice = {"questions": [question], "answers": {"Round?": "Up"}}
    replies = [
        {"behavior": "allow", "updatedInput": choice},
        {"behavior": "deny", "message": "use decimals"},
    ]
    flags = "--input-format stream-json --permission-mode plan --permission-prompt-tool stdio"
    command = [*claude.argv_prefix, *flags.split()]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=project.root, **pipes) as process:
        prompt = {"type": "user", "message": {"role": "user", "content": "plan it"}}
        print(json.dumps(prompt), file=process.stdin, flush=True)
        for event in map(json.loads, process.stdout):
            if event["type"] == "control_request":
                reply = {"subtype": "success", "request_id": event["request_id"]}
                answer = {"type": "control_response", "response": reply}
                reply["response"] = replies.pop(0)
                print(json.dumps(answer), file=process.stdin, flush=True)
            elif event["type"] == "result":
                process.stdin.close()
    assert list_turns(find_latest_chat(project.root).chat) == [
        ("user", "plan it"),
        ("user", "Round? Up"),
        ("plan", "# Plan"),
        ("user", "use decimals"),
        ("assistant", "Understood."),
    ]


def test_latest_chat_includes_current_plan_file(claude, model, project):
    model.set_script(make_write_plan_call, "Saved.")
    claude.run_headless(project.root, "plan it", "--permission-mode", "plan")
    chat = find_latest_chat(project.root).chat
    assert ("plan", "# Plan") in list_turns(chat)
    Path(chat.plan_file).write_text("# Edited")
    assert list_turns(find_latest_chat(project.root).chat)[-1] == ("plan", "# Edited")


def test_codex_turns_exclude_injected_text(codex, model, project):
    project.write_file("AGENTS.md", "House rules")
    proposal = "Here:\n<proposed_plan>\n# Plan\n</proposed_plan>"
    model.set_script(["Looking.", make_tool_call("exec_command", cmd="ls")], proposal)
    thread = codex.run_headless(project.root, "first")[0]["thread_id"]
    path, chat = find_latest_chat(project.root)
    assert [text for _, text in list_turns(chat)] == ["first", "Looking.", "Here:", "# Plan"]
    assert chat.turns[-1].is_plan and chat.id == thread and read_chat(path) == chat


def test_latest_chat_excludes_other_projects(claude, codex, project, tmp_path):
    similar_project = Project(tmp_path / "my-project")
    nested = Project(project.root / "vendor")
    assert not list(iter_project_chats(project.root))
    codex.run_headless(project.root, "older")
    claude.run_headless(project.write_file("web/🙂/file", "").parent, "ours")
    claude.run_headless(similar_project.root, "same directory name")
    claude.run_headless(nested.root, "nested")
    codex.run_headless(similar_project.root, "another")
    assert find_latest_chat(project.root).chat.turns[0].text == "ours"


def test_rewound_turns_are_dropped_and_queued_turns_included():
    records = [
        make_record("user", "first"),
        make_record("user", "use floats", "a"),
        make_record("assistant", "floats it is", "b"),
        make_record("user", "<system-reminder>x</system-reminder>use decimals", "a"),
        make_record("assistant", "a subagent", "c", isSidechain=True),
        {"attachment": {"type": "queued_command", "prompt": "and cents"}},
        make_record("user", "<command-name>/spec</command-name><command-args>a b</command-args>"),
    ]
    texts = [text for _, text in list_turns(parse_claude_transcript(records))]
    assert texts == ["first", "use decimals", "and cents", "/spec a b"]


def test_a_large_unfinished_transcript_is_read_in_bounded_memory(tmp_path, monkeypatch):
    monkeypatch.setattr("scaffold.agents.transcript.MAX_TRANSCRIPT_CHARACTERS", 100_000)
    line = json.dumps(make_record("assistant", "x" * 10_000)) + "\n"
    path = tmp_path / "long.jsonl"
    path.write_text(line * 2000 + json.dumps(make_record("user", "last")) + '\n{"type": "us')
    tracemalloc.start()
    chat = read_chat(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 4
    assert (
        chat.turns[-1].text == "last" and "without its first 1,991 messages" in chat.omission_note
    )


RECORD_KEYS = [
    "type",
    "message",
    "content",
    "payload",
    "item",
    "text",
    "name",
    "input",
    "plan",
    "toolUseResult",
    "timestamp",
]
RECORD_STRINGS = [
    "user",
    "assistant",
    "text",
    "event_msg",
    "item_completed",
    "UserMessage",
    "Plan",
    "ExitPlanMode",
]
JSON_VALUES = st.recursive(
    st.none() | st.integers() | st.sampled_from(RECORD_STRINGS),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(RECORD_KEYS), inner)
    ),
)


@given(JSON_VALUES, JSON_VALUES)
def test_arbitrary_records_yield_only_text_turns(content, extra):
    records = [
        make_record(role, content, toolUseResult=extra, timestamp=extra)
        for role in RECORD_STRINGS[:2]
    ]
    records.append({"type": "event_msg", "payload": content})
    turns = parse_claude_transcript(records).turns + parse_codex_transcript(records).turns
    assert all(isinstance(turn.text, str) and turn.text for turn in turns)


def test_lone_surrogate_is_replaced(tmp_path):
    path = tmp_path / "chat.jsonl"
    path.write_text('{"type": "user", "message": {"content": "cut \\ud83d"}}\n')
    assert [turn.text for turn in read_chat(path).turns] == ["cut ?"]
