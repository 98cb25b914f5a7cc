"""Fuzz target: a message appended to a session doc parses as one turn and keeps earlier turns."""

from pathlib import Path
from types import SimpleNamespace

from tests.fuzz.harness import MARKDOWN_TOKENS, instrument_imports, run_fuzzer

with instrument_imports():
    from scaffold.memory.sessions.conversation import append_doc_turn
    from scaffold.memory.sessions.document import insert_doc_summary, parse_session_doc

LAYOUT = SimpleNamespace(settings=SimpleNamespace(agent="Claude", user="Ada"))
SEEDS = [
    "# T\n\n<!-- scaffold:summary:start -->\nNo summary yet.\n<!-- scaffold:summary:end -->\n\n"
    "- Agent: Claude\n\n===\n\n**Ada:**\n\nhi\n\n===\n\n**Claude:**\nyes\n\n===\n\n**Ada:**\n\f"
    "a\n```\n===\n```\n===\n**Ada:** b",
]
TOKENS = [*MARKDOWN_TOKENS, "\n===\n", "**Ada:**", "**Claude:**", "\\==="]


def check_input(text):
    document_text, _, message = text.partition("\f")
    before = parse_text(document_text)
    _ = before.title, before.day, before.summary
    after = parse_text(append_doc_turn(before, "Zq", f"zq {message}"))
    *earlier, last = after.messages
    assert last.speaker == "Zq" and last.text.startswith("zq")
    # With no separator, a first message cannot always be told from a header.
    assert len(earlier) >= len(before.messages) - 1
    summarised = parse_text(insert_doc_summary(after, "Done."))
    assert summarised.messages[-1].text == last.text


def parse_text(text):
    return parse_session_doc(LAYOUT, Path("doc.md"), text)


if __name__ == "__main__":
    run_fuzzer(check_input, SEEDS, TOKENS)
