import json
import os

import pytest

from scaffold.memory.summary import parse_session_summary
from tests.memory.support import LOG_PATH


@pytest.mark.parametrize(
    ("queue", "expected"),
    [
        ([{"destination": "lessons", "text": "Use UTC"}], ["→ lessons: Use UTC"]),
        ([{"to": "lessons", "item": "Use UTC"}], ["→ lessons: Use UTC"]),
        ([{"Target": "infra", "Content": "Port 80"}], ["→ infra: Port 80"]),
        ([{"lessons": "Use UTC"}], ["→ lessons: Use UTC"]),
        (
            {"lessons": ["Use UTC", "Use cents"], "HEARTBEAT": "Shop: live", "infra": []},
            ["→ lessons: Use UTC", "→ lessons: Use cents", "→ HEARTBEAT: Shop: live"],
        ),
        ([{"to": "threads", "action": "CLOSE", "text": "Keys"}], ["→ threads: [CLOSE] Keys"]),
        ([{"to": "threads", "close": True, "text": "Keys"}], ["→ threads: [CLOSE] Keys"]),
        ([{"to": "infra", "text": "Port 80", "why": "DNS"}], ["→ infra: Port 80\n- Why: DNS"]),
    ],
)
def test_json_queue_preserves_destinations_and_fields(queue, expected):
    assert (
        parse_session_summary(json.dumps({"summary": "Done", "extract_queue": queue})).queue
        == expected
    )


def test_fifo_without_writer_is_an_empty_summary(memory):
    os.mkfifo(memory.root / "s.md")
    assert "The summary is empty" in memory.run_scaffold("flush", "s.md", expected_status=2).stderr


@pytest.mark.parametrize("title", ["- ~~~", "1. ```", "**Code** ~~~"])
def test_titles_that_look_like_fences_are_logged_once(memory, title):
    text = f"## Summary\nDone.\n# {title}\nOne\n# {title}\nTwo\n## Shipped\n- Refunds\n"
    memory.run_flush(text)
    logged = memory.read_file(LOG_PATH)
    memory.run_flush(text)
    assert memory.read_file(LOG_PATH) == logged
    assert (logged.count("One"), logged.count("Two")) == (1, 1)


def test_correction_is_extracted_after_repeated_speaker_label(memory):
    path = memory.start_session()
    memory.run_scaffold("session", "say", "I will use floats.")
    memory.append_text(path, "**User:** No, actually keep money in cents\n")
    memory.run_flush("## Summary\nDone.")
    assert "- [2027-06-09] Keep money in cents\n" in memory.read_file("memory/lessons.md")


@pytest.mark.parametrize("bullet", ["-\u00a0", "*\u202f", "\u200b- ", "◦ ", "•\u2003", "– "])
def test_unicode_space_or_bullet_starts_an_item(bullet):
    text = f"## Summary\nWork.\n\n##\u00a0Extract Queue\n- -> lessons: A\n{bullet}-> threads: B\n"
    assert parse_session_summary(text).queue == ["-> lessons: A", "-> threads: B"]
