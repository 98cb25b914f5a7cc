"""Locate and parse Claude Code transcripts."""

import os
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import partial
from pathlib import Path

from scaffold.agents.chat import Chat, ChatTurn, extract_message_text, parse_timestamp
from scaffold.agents.transcript import (
    TranscriptFormat,
    TranscriptRecord,
    TurnBuffer,
    find_header_value,
)

_IGNORED_RECORD_FLAGS = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")
_GENERATED_TEXT_PREFIXES = (
    "<local-command-",
    "<bash-",
    "<task-notification",
    "[Request interrupted",
)
_INJECTED_TAG_PATTERN = r"<(system-reminder|ide_selection|ide_opened_file)>.*?(?:</\1>|\Z)"
_DEFAULT_REJECTION_PREFIX = "The user doesn't want to proceed"
_MAX_DIRECTORY_NAME_LENGTH = 200


def find_claude_transcripts(root: Path) -> Iterator[Path]:
    """Yield the transcripts that may belong to `root`.

    Directory names are a lossy encoding of the path, so the caller must check the records.
    """
    config_directory = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    directory_name = re.sub(
        r"[^A-Za-z0-9]", lambda match: "--" if ord(match[0]) > 0xFFFF else "-", str(root)
    )
    return (config_directory / "projects").glob(
        f"{directory_name[:_MAX_DIRECTORY_NAME_LENGTH]}*/*.jsonl"
    )


def get_claude_working_directory(record: TranscriptRecord) -> str | None:
    """Return the session's working directory, or None if `record` has none."""
    match record:
        case {"cwd": str(directory)} if not record.get("isSidechain"):
            return directory
    return None


def parse_claude_transcript(records: Iterable[TranscriptRecord]) -> Chat:
    parser = _TranscriptParser()
    for record in records:
        if not any(map(record.get, _IGNORED_RECORD_FLAGS)):
            parser.parse_record(record)
    turns = parser.turns
    return parser.chat._replace(
        turns=tuple(turns.retained), omission_note=turns.format_omission_note()
    )


class _TranscriptParser:
    def __init__(self) -> None:
        self.chat = Chat("Claude Code transcript", ())
        self.turns = TurnBuffer()
        self._turn_count_by_parent: dict[str, int] = {}
        self._plan_call_ids: set[str] = set()
        self._last_plan = ""

    def parse_record(self, record: TranscriptRecord) -> None:
        match record:
            case {"type": "assistant", "message": {"content": content}}:
                self._parse_reply(content, record)
            case {"type": "user", "message": {"content": content}}:
                self._add_prompt(_extract_user_text(content), record)
                self._parse_tool_result(content, record)
            case {"attachment": {"type": "queued_command", "prompt": content}}:
                self._add_user_turn(_extract_user_text(content), record)
            case {"attachment": {"planFilePath": str(path)}}:
                self.chat = self.chat._replace(plan_file=path)
            case {"customTitle": str(title)} | {"aiTitle": str(title)}:
                self.chat = self.chat._replace(title=extract_message_text(title))
        if not self.chat.id:
            self.chat = self.chat._replace(id=extract_message_text(record.get("sessionId")))

    def _parse_reply(self, content: object, record: TranscriptRecord) -> None:
        self.turns.add_turn(
            ChatTurn(
                "assistant", "Claude", extract_message_text(content), _parse_record_time(record)
            )
        )
        for block in content if isinstance(content, list) else ():
            match block:
                case {"name": "ExitPlanMode", "input": dict(tool_input)}:
                    self._plan_call_ids.add(str(block.get("id")))
                    self._add_plan(extract_message_text(tool_input.get("plan")), record)

    def _add_prompt(self, text: str, record: TranscriptRecord) -> None:
        """Add a user prompt. A second prompt with the same parent rewinds to that parent."""
        if text and isinstance(parent_id := record.get("parentUuid"), str):
            self.turns.truncate_to(self._turn_count_by_parent.get(parent_id, len(self.turns)))
            self._turn_count_by_parent[parent_id] = len(self.turns)
        self._add_user_turn(text, record)

    def _parse_tool_result(self, content: object, record: TranscriptRecord) -> None:
        """Add user input that arrived as a tool result: an edited plan, a rejection or answers."""
        match record.get("toolUseResult"), content:
            case {"plan": str(plan)}, _ if extract_message_text(plan) != self._last_plan:
                self._add_plan(extract_message_text(plan), record)
            case {"answers": dict(answers)}, _:
                self._add_user_turn(
                    extract_message_text(
                        "\n".join(f"{question} {answer}" for question, answer in answers.items())
                    ),
                    record,
                )
            case _, [{"is_error": True, "tool_use_id": str(call_id), "content": result_content}]:
                objection = (
                    extract_message_text(result_content).rpartition("the user said:")[2].strip()
                )
                is_user_text = not objection.startswith(
                    (_DEFAULT_REJECTION_PREFIX, "<tool_use_error>")
                )
                if call_id in self._plan_call_ids and is_user_text:
                    self._add_user_turn(objection, record)

    def _add_plan(self, plan: str, record: TranscriptRecord) -> None:
        self._last_plan = plan
        self.turns.add_turn(
            ChatTurn("assistant", "Claude", plan, _parse_record_time(record), is_plan=True)
        )

    def _add_user_turn(self, text: str, record: TranscriptRecord) -> None:
        self.turns.add_turn(ChatTurn("user", "User", text, _parse_record_time(record)))


def _parse_record_time(record: TranscriptRecord) -> datetime | None:
    return parse_timestamp(record.get("timestamp"))


def _extract_user_text(content: object) -> str:
    """Return the text that the user typed. A slash command needs multi-word arguments."""
    text = re.sub(_INJECTED_TAG_PATTERN, "", extract_message_text(content), flags=re.DOTALL).strip()
    if not text.startswith("<command-"):
        return "" if text.startswith(_GENERATED_TEXT_PREFIXES) else text
    name, arguments = (
        text.partition(f"<command-{tag}>")[2].partition("</command-")[0].strip()
        for tag in ("name", "args")
    )
    return f"{name} {arguments}" if " " in arguments else ""


def _is_claude_record(record: TranscriptRecord) -> bool:
    match record:
        case {"type": str(), "sessionId": str()} | {"type": str(), "message": {"content": _}}:
            return True
    return False


TRANSCRIPT_FORMAT = TranscriptFormat(
    find_files=find_claude_transcripts,
    is_own_record=_is_claude_record,
    read_working_directory=partial(find_header_value, get_claude_working_directory, 200),
    parse_records=parse_claude_transcript,
)
