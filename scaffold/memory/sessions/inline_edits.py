"""Detect text that the user typed inside the agent's turns.

Each reply stores checksums of the agent's lines in the checkout, as the baseline for comparison.
"""

import json
from collections import Counter
from pathlib import Path
from zlib import crc32

from scaffold.markdown.inline import collapse_whitespace
from scaffold.markdown.lines import split_lines
from scaffold.memory.layout import MemoryLayout
from scaffold.memory.naming import make_short_id
from scaffold.memory.sessions.document import SessionDoc
from scaffold.storage.files import write_file
from scaffold.storage.project import get_local_directory, prepare_local_path
from scaffold.storage.schema import read_local_record
from scaffold.transcripts.session_turns import DocTurn

_BASELINE_SCHEMA = [(int, [int])]  # For each turn: its checksum, and those of its lines.


def save_reply_baseline(layout: MemoryLayout, doc: SessionDoc, *, overwrite: bool = True) -> None:
    path = prepare_local_path(layout.root, _get_baseline_name(layout, doc.path))
    if overwrite or not path.exists():
        baseline = [
            (_compute_checksum(turn.text), list(map(_compute_checksum, turn.text.split("\n"))))
            for turn in filter(doc.is_agent_turn, doc.messages)
        ]
        write_file(path, json.dumps(baseline), durable=False)


def find_inline_messages(layout: MemoryLayout, doc: SessionDoc) -> list[DocTurn]:
    """Return the lines added to each agent turn since the last reply, as turns of the user."""
    path = get_local_directory(layout.root) / _get_baseline_name(layout, doc.path)
    baseline = read_local_record(path, _BASELINE_SCHEMA) or []
    turn_checksums = {checksum for checksum, _ in baseline}
    # Turns beyond the baseline came from an import or another checkout.
    turns = list(filter(doc.is_agent_turn, doc.messages))[: len(baseline)]
    current_checksums = {_compute_checksum(turn.text) for turn in turns}
    known_lines = Counter(
        line_checksum
        for checksum, line_checksums in baseline
        if checksum not in current_checksums
        for line_checksum in line_checksums
    )
    messages = []
    for turn in turns:
        if _compute_checksum(turn.text) in turn_checksums:  # Unchanged, or only rewrapped.
            continue
        lines, added_lines = split_lines(turn.text), {}
        for line_number, line in enumerate(lines, turn.end - len(lines) + 1):
            known_lines[checksum := _compute_checksum(line)] -= 1
            if known_lines[checksum] < 0 and line.strip():
                added_lines[line_number] = line
        if added_lines:
            text = "\n".join(added_lines.values())
            messages.append(DocTurn(doc.user_name, text, min(added_lines), max(added_lines)))
    return messages


def _get_baseline_name(layout: MemoryLayout, doc_path: Path) -> str:
    return f"replies/{make_short_id(layout.format_path(doc_path), 12)}.json"


def _compute_checksum(text: str) -> int:
    return crc32(collapse_whitespace(text).encode())
