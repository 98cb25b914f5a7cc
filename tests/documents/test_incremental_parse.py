"""Parsing with an earlier version of a document gives the same result as parsing without it."""

import random

import pytest

from scaffold.documents.loader import parse_document_text

INSERTED_LINES = (
    *(
        "",
        "```",
        "<!--",
        "-->",
        "---",
        "===",
        "Title",
        "- [x] `new.py`",
        "-",
        "> quote",
        "    code",
    ),
    *("## Phase 1: Again", "### Details", "# Top", "| 1.9 | [ ] | create | `a.py` | |", "|-|-|"),
)


@pytest.mark.parametrize("kind", ["BUILD", "PROGRESS"])
def test_random_edits_parse_as_from_scratch(billing, kind):
    generator, original = random.Random(1), billing.build.documents[kind]
    for _ in range(60):
        previous = original
        for _ in range(3):
            lines = previous.text.replace("[ ]", "[x]", generator.randrange(2)).split("\n")
            index = generator.randrange(len(lines))
            inserted = generator.sample(INSERTED_LINES, generator.randrange(3))
            lines[index : index + generator.randrange(2)] = inserted
            text = "\n".join(lines)
            previous = parse_document_text(kind, original.path, text, previous)
            assert previous == parse_document_text(kind, original.path, text)


def test_unchanged_phases_are_not_parsed_again(billing):
    previous = billing.build.progress
    document = parse_document_text(
        "PROGRESS", previous.path, f"{previous.text}\n- Note\n", previous
    )
    assert document.steps[0] is previous.steps[0]
    assert document.notes[-1] == "Note"
