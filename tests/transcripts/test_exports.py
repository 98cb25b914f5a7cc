import json
import zipfile
from pathlib import Path

import pytest

from scaffold.core.errors import ScaffoldError
from scaffold.transcripts.reader import read_chat


def make_claude_export(title="Refunds", day=1):
    def make_message(name, parent, sender, minute, *content, **extra_fields):
        return {
            "uuid": name,
            "parent_message_uuid": parent or "00000000-0000-4000-8000-000000000000",
            "sender": sender,
            "created_at": f"2027-01-0{day}T10:0{minute}:00Z",
            "text": "This block is not supported",
            "content": [
                {"type": "text", "text": block} if isinstance(block, str) else block
                for block in content
            ],
            **extra_fields,
        }

    document = {"type": "tool_use", "name": "artifacts", "input": {"content": "# Plan"}}
    messages = [
        make_message(
            "a", None, "human", 0, "question", attachments=[{"extracted_content": "spec"}]
        ),
        make_message(
            "c", "a", "assistant", 2, {"type": "thinking", "thinking": "hm"}, "new", document
        ),
        make_message("b", "a", "assistant", 1, "retried"),
    ]
    return {"uuid": f"id-{day}", "name": title, "chat_messages": messages}


def make_chatgpt_export():
    def make_node(parent, role, *parts, **metadata):
        content = {"content_type": "multimodal_text", "parts": list(parts)}
        message = {"author": {"role": role}, "content": content, "metadata": metadata}
        return {"parent": parent, "message": message | {"create_time": 1.8e9}}

    mapping = {
        "root": {"parent": None, "message": None},
        "hidden": make_node("root", "user", "profile", is_visually_hidden_from_conversation=True),
        "a": make_node("hidden", "user", {"content_type": "image_asset_pointer"}, "question"),
        "tool": make_node("a", "tool", "search results"),
        "kept": make_node("tool", "assistant", "answer"),
        "other": make_node("a", "assistant", "retried"),
    }
    return {"title": "Refunds", "current_node": "kept", "mapping": mapping}


def list_turns(chat):
    return [(turn.role, turn.text) for turn in chat.turns]


def test_claude_export_reads_newest_branch_with_attachments_and_artifacts(project):
    chat = read_chat(
        project.write_file("conversations.json", "\ufeff" + json.dumps([make_claude_export()]))
    )
    assert list_turns(chat) == [("user", "question\n\nspec"), ("assistant", "new\n\n# Plan")]
    assert (chat.kind, chat.title) == ("claude.ai export", "Refunds")


def test_chatgpt_export_reads_current_branch_from_zip(tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("user.json", "{}")
        archive.writestr("conversations-000.json", json.dumps([make_chatgpt_export()]))
    chat = read_chat(tmp_path / "export.zip")
    assert list_turns(chat) == [("user", "question"), ("assistant", "answer")]


@pytest.fixture
def multi_chat_export(project):
    chats = [
        make_claude_export("Refunds", 1),
        make_claude_export("My health", 3),
        make_claude_export("Refunds a/b", 2),
    ]
    return project.write_file("conversations.json", json.dumps(chats, indent=1))


def test_export_with_several_chats_requires_selector(multi_chat_export):
    with pytest.raises(ScaffoldError) as raised:
        read_chat(multi_chat_export)
    assert "holds 3 conversations" in str(raised.value)
    assert "conversations.json#1" in str(raised.value)
    assert str(raised.value).endswith("1  My health\n  2  Refunds a/b\n  3  Refunds")


@pytest.mark.parametrize(
    ("selector", "number"), [("2", 2), ("refunds", 3), ("a/b", 2), ("id-1", 3)]
)
def test_selector_matches_number_title_or_id(multi_chat_export, selector, number):
    assert (
        read_chat(Path(f"{multi_chat_export}#{selector}")).omission_note
        == f"conversation {number} of 3"
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json.dumps([make_claude_export()])[:-40], "export cannot be read"),
        ('[{"chat_messages": [3]}]', "export cannot be read"),
        ('[{"chat_messages": []}]', "no conversation"),
        ('{"data_files": [{"export_url": "x"}]}', "only the index"),
        (b"PK\x03\x04broken", "cannot be opened"),
    ],
)
def test_corrupt_export_raises_specific_error(project, content, message):
    with pytest.raises(ScaffoldError, match=message):
        read_chat(project.write_file("export.json", content))


@pytest.mark.parametrize("content", ['{"title": "T", "phases": []}', "# Plan\n", b"\xff\0", ""])
def test_other_files_are_not_chats(project, content):
    assert read_chat(project.write_file("file", content)) is None
