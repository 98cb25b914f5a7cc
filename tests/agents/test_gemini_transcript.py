import json

from scaffold.transcripts.reader import read_chat


def test_repeated_injected_and_rewound_messages_are_dropped(tmp_path):
    records = [
        {"sessionId": "one", "projectHash": "0"},
        {"id": "1", "type": "user", "content": [{"text": "<hook_context>a</hook_context>\nPlan."}]},
        {"id": "2", "type": "gemini", "content": "Reading."},
        {"id": "2", "type": "gemini", "content": "Reading.", "toolCalls": []},
        {"id": "3", "type": "user", "content": [{"functionResponse": {}}]},
        {"id": "4", "type": "user", "content": "Use Perl."},
        {"id": "5", "type": "gemini", "content": "A Perl plan."},
        {"$rewindTo": "4"},
        {
            "id": "6",
            "type": "gemini",
            "content": [{"text": "Hm", "thought": True}, {"text": "Go."}],
        },
    ]
    (path := tmp_path / "chat.jsonl").write_text("\n".join(map(json.dumps, records)))
    assert [(turn.speaker, turn.text) for turn in read_chat(path).turns] == [
        ("User", "Plan."),
        ("Gemini", "Reading."),
        ("Gemini", "Go."),
    ]
