import pytest

from scaffold.transcripts.plain_text import parse_text_chat

USER_MESSAGE = "Add refunds"
ASSISTANT_MESSAGE = "Two files.\n\n**Goal:** refunds\n**Files:** `a.py`"
LABEL_STYLES = [
    "User: {}\n\nAssistant: {}\n",
    "\ufeffHuman: {}\r\n\r\nClaude: {}\r\n",
    "You said:\n{}\nChatGPT said:\n{}\n",
    "# Refunds\n\n## User\n\n{}\n\n## 🤖 Assistant\n\n{}\n",
    "# Refunds\n_Exported from Cursor_\n\n---\n\n**User**\n\n{}\n\n---\n\n**Cursor**\n\n{}\n",
    "**Dana:** {}\n\n**Claude:** {}\n",
    "_**User (2027-01-02 07:10Z)**_\n\n{}\n\n---\n\n_**Agent (model opus, mode Plan)**_\n\n{}\n",
    "[10:02] Dana: {}\n[10:03] Claude Opus 5.6: {}\n",
    "# Refunds\n\n**Date:** today\n\n===\n\n**Dana:**\n\n{}\n\n===\n\n**Codex:**\n\n{}\n",
    "**Dana:** {}\n\n===\n\n**Robin:** {}\n\n===\n\n**Dana:**\n",
]
DIALOGUE = "User: hello\nAssistant: hi\n"
PLANS = [
    "# Plan\n\n**Goal:** refunds\n\n**Files:**\n- Create: `a.py`\n\n**Agent:** backend\n",
    "**Goal:** refunds\n\n===\n\n**Files:** `a.py`\n\n===\n\n**Run:** `make`\n",
    "# Plan\n\n**Author:** Dana\n**Agent:** Claude\n\n## Phase 1\n\n- Create `a.py`\n",
    "# Plan\n\n## User\n\n- Create `user.py`\n\n## Agent\n\n- Create `agent.py`\n",
    "**Phase 1:** Create `a.py`\n\n===\n\n**Phase 2:** Create `b.py`\n",
    "# Plan\n\n- User: add a field\n- AI: add a prompt\n",
    f"# Bot\n\n```\n{DIALOGUE}```\n",
    f"# Bot\n\n## Phase 1\n\n- Create `bot.py`\n\n{DIALOGUE}",
    f"# Bot\n\nIt should answer like this:\n\n{DIALOGUE}\n## Phase 1\n",
    "# Plan\n\n> Read this first\n\n● Create `a.py`\n",
]


@pytest.mark.parametrize("style", LABEL_STYLES)
def test_speaker_label_styles_parse_identically(style):
    text = style.format(USER_MESSAGE, ASSISTANT_MESSAGE)
    turns = parse_text_chat(text).turns
    assert [(turn.role, turn.text) for turn in turns] == [
        ("user", USER_MESSAGE),
        ("assistant", ASSISTANT_MESSAGE),
    ]
    assert "Two files." in text.split("\n")[turns[1].line - 1]


def test_claude_code_screen_copy_is_dedented():
    chat = parse_text_chat("> Add refunds\n\n⏺ The plan:\n\n  - Create `a.py`\n")
    assert [turn.text for turn in chat.turns] == [USER_MESSAGE, "The plan:\n\n- Create `a.py`"]


def test_a_dialogue_in_a_fence_stays_inside_its_turn():
    chat = parse_text_chat(f"User: test this\n```\n{DIALOGUE}```\nAssistant: done\n")
    assert len(chat.turns) == 2 and DIALOGUE in chat.turns[0].text


def test_text_before_first_label_is_a_user_turn():
    chat = parse_text_chat(
        "Add refunds\nChatGPT said:\nHow?\nYou said:\nIn cents\nChatGPT said:\nOK"
    )
    assert [turn.text for turn in chat.turns] == [USER_MESSAGE, "How?", "In cents", "OK"]


@pytest.mark.parametrize("plan", PLANS)
def test_a_plan_with_labels_is_not_a_chat(plan):
    assert parse_text_chat(plan) is None
