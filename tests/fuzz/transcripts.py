"""Fuzz target: any transcript, export or pasted chat gives encodable text or a ScaffoldError."""

import io
import json

from tests.fuzz.harness import MARKDOWN_TOKENS, instrument_imports, run_fuzzer

with instrument_imports():
    from scaffold.transcripts.reader import read_chat_stream

CLAUDE = {"cwd": "/p", "sessionId": "s", "parentUuid": "a", "timestamp": "2027-06-09T09:30:00Z"}
PLAN = {"name": "ExitPlanMode", "id": "t", "input": {"plan": "p"}}
REFUSAL = {"is_error": True, "tool_use_id": "t", "content": "no"}
MESSAGE = {"author": {"role": "user"}, "content": {"content_type": "text", "parts": ["a"]}}
RECORDS = [
    [
        {**CLAUDE, "type": "user", "message": {"content": "hi <ide_selection>"}},
        {**CLAUDE, "type": "assistant", "message": {"content": [PLAN]}},
        {"type": "user", "message": {"content": [REFUSAL]}, "toolUseResult": {"answers": {}}},
    ],
    [
        {"type": "session_meta", "payload": {"id": "a", "cwd": "/p"}},
        {"type": "event_msg", "timestamp": 1, "payload": {"type": "user_message", "message": "a"}},
    ],
    [[{"name": "n", "chat_messages": [{"uuid": "a", "sender": "human", "text": "hi"}]}]],
    [[{"current_node": "a", "mapping": {"a": {"message": {**MESSAGE, "create_time": 1}}}}]],
]
SEEDS = [
    *("\n".join(map(json.dumps, records)) for records in RECORDS),
    "# T\n\nUser: hi\n\nClaude: yes\n",
    "**Ada:**\nhi\n\n===\n\n**Claude:**\nyes\n",
    "> hi\n\n⏺ yes\n  more\n",
]
TOKENS = [*MARKDOWN_TOKENS, "null", "[]", "{}", "1e999", "true", "\\ud800", "\\u0000", "0001-01-01"]


def check_input(text):
    if chat := read_chat_stream(io.BytesIO(text.encode()), "chat"):
        "".join([chat.title, chat.id, *(turn.text for turn in chat.turns)]).encode()


if __name__ == "__main__":
    run_fuzzer(check_input, SEEDS, TOKENS)
