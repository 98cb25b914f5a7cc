"""Fuzz target: any summary makes exactly one daily log block, and logging it is idempotent."""

import atexit
import shutil
import tempfile
from pathlib import Path
from types import SimpleNamespace

from tests.fuzz.harness import MARKDOWN_TOKENS, instrument_imports, run_fuzzer

with instrument_imports():
    from scaffold.memory.daily_log import iter_log_blocks
    from scaffold.memory.daily_log_writer import LogSession, write_log_block
    from scaffold.memory.summary import parse_session_summary

SEEDS = [
    "# Day\n\n## Summary\nIt works.\n\n## Decisions\n- A\n  - Reason: b\n\n## Mood\nGood\n\n"
    "**Shipped:** c\n\n## Extract Queue\n- → threads: [CLOSE] d\n",
    '{"summary": "a", "decisions": [{"title": "b", "why": ["c"]}], "queue": [{"text": "d"}]}',
]
TOKENS = [*MARKDOWN_TOKENS, "\n---\n", "\n### Notes\n", "null", "\\n", "\\r", "\\ud800", "**"]
LAYOUT = SimpleNamespace(logs_directory=Path(tempfile.mkdtemp()))
atexit.register(shutil.rmtree, LAYOUT.logs_directory)


def check_input(text):
    for log in LAYOUT.logs_directory.iterdir():
        log.unlink()
    parsed = parse_session_summary(text)
    session = LogSession(parsed.summary, "", "Session")
    block = write_log_block(LAYOUT, session, parsed, None)
    assert [logged_block.id for logged_block in iter_log_blocks(LAYOUT)] == [session.id]
    logged = block.path.read_bytes()
    write_log_block(LAYOUT, session, parsed, block)
    assert block.path.read_bytes() == logged


if __name__ == "__main__":
    run_fuzzer(check_input, SEEDS, TOKENS)
