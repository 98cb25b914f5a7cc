"""Parse plain-text chats: browser or terminal copies, and session docs.

Plans also have labelled lines (`**Goal:**`) and may quote a dialogue, so text counts as a chat only
if both a user and an assistant have turns, starting near the top.
"""

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from scaffold.agents.chat import Chat, ChatRole, ChatTurn
from scaffold.agents.registry import AGENTS
from scaffold.agents.spec import AgentSpec
from scaffold.markdown.fences import scan_fences
from scaffold.markdown.lines import split_lines
from scaffold.transcripts.session_turns import TURN_SEPARATOR, parse_doc_turns
from scaffold.transcripts.specstory import SPECSTORY_MARKER, split_tool_calls

_ASSISTANT_NAME_PATTERN = (
    rf"(?i)(?:github )?(?:assistant|ai|agent|chatgpt|gpt|cursor|{'|'.join(AGENTS)})"
    r"(?:[ -](?:code|opus|sonnet|haiku|pro|\d[\w.]*))*"
)
_USER_NAMES = {"user", "human", "you", "me"}
_PLAN_FIELD_NAMES = {
    *("goal", "files", "file", "note", "notes", "run", "expected", "context", "task", "status"),
    *("test", "tests", "create", "modify", "delete", "why", "purpose", "summary", "owner", "plan"),
    *("architecture", "description", "verify", "date", "scope", "prompt", "input", "output"),
}
_LABEL_PATTERN = (
    r"(?:\[[\d :./APM-]{4,22}\] )?(?P<open>#{1,6} |_?\*\*|)(?:[^\w\s*>`|-]{1,2} )?"
    r"(?P<name>[^\W\d_][\w.-]{0,20}(?: [\w.-]{1,20}){0,2}?)(?: said)?(?: \([^()]{1,80}\))?"
    r"(?:(?P<colon>:\*\*|\*\*:|:(?=\s|$))[ \t]*|(?:\*\*_?)?\s*$)"
)
_MAX_HEADER_LINES = 12
_SPECSTORY_LABEL = r"_\*\*(?:(?P<user>User)|Agent|Assistant)\b.{0,200}\*\*_\s*$"
_EXPORTER_LABEL = r"## (?:(?P<user>Prompt)|Response):\s*$"
# ChatGPT Exporter adds a time below each label, and a footer.
_EXPORTER_METADATA = r"(?:\d[\d/.-]{7,9},? [\d:]{4,8}(?:\s[AP]M)?|Powered by \[\w+ Exporter\].*)\s*"


class _SpeakerLabel(NamedTuple):
    """The start of a turn by `name`. `line_index` and `column` are 0-based."""

    line_index: int
    column: int
    name: str
    style: str  # Opening character plus any colon; constant within a chat.


def parse_text_chat(text: str) -> Chat | None:
    """Return the chat in `text`, or None if `text` is not a chat."""
    source_lines = split_lines(text)
    title = next((line[2:].strip() for line in source_lines[:3] if line.startswith("# ")), "")
    if SPECSTORY_MARKER in text[:200] and (turns := _parse_specstory_turns(source_lines)):
        return Chat("SpecStory history", turns, title)
    if "## Response:" in text and (turns := _parse_exporter_turns(source_lines)):
        return Chat("ChatGPT Exporter file", turns, title)
    if turns := _parse_session_doc_turns(text):
        return Chat("session doc", turns, title)
    for spec in AGENTS.values():
        if spec.screen_label_pattern and (turns := _parse_terminal_turns(source_lines, spec)):
            return Chat(f"copy of {spec.display_name}'s screen", turns, is_rendered=True)
    if turns := _parse_labelled_turns(source_lines):
        return Chat("pasted chat", turns, title if turns[0].line > 2 else "")
    return None


def infer_speaker_role(speaker: str) -> ChatRole:
    return "assistant" if re.fullmatch(_ASSISTANT_NAME_PATTERN, speaker) else "user"


def _parse_specstory_turns(source_lines: list[str]) -> tuple[ChatTurn, ...]:
    turns = _split_turns(source_lines, _find_fixed_labels(source_lines, _SPECSTORY_LABEL))
    return tuple(part for turn in turns for part in split_tool_calls(turn))


def _parse_exporter_turns(source_lines: list[str]) -> tuple[ChatTurn, ...]:
    labels = _find_fixed_labels(source_lines, _EXPORTER_LABEL)
    if len({label.name for label in labels}) < 2 or labels[0].name != "User":
        return ()
    if not _is_chat_header(source_lines[: labels[0].line_index]):
        return ()
    lines = ["" if re.fullmatch(_EXPORTER_METADATA, line) else line for line in source_lines]
    return _split_turns(lines, labels)


def _find_fixed_labels(source_lines: list[str], pattern: str) -> list[_SpeakerLabel]:
    """Find the lines that match `pattern`, in which the group `user` marks the user's turn."""
    return [
        _SpeakerLabel(index, match.end(), "User" if match["user"] else "Assistant", "")
        for index, line in enumerate(source_lines)
        if (match := re.match(pattern, line))
    ]


def _parse_session_doc_turns(text: str) -> tuple[ChatTurn, ...]:
    doc_turns = parse_doc_turns(text) if TURN_SEPARATOR in text else []
    speakers = list(dict.fromkeys(turn.speaker for turn in doc_turns))
    if len(speakers) < 2 or any(speaker.lower() in _PLAN_FIELD_NAMES for speaker in speakers):
        return ()
    roles = {speaker: infer_speaker_role(speaker) for speaker in speakers}
    if "assistant" not in roles.values():
        if len(speakers) == len(doc_turns):  # No label repeats, so these are section titles.
            return ()
        roles[speakers[1]] = "assistant"
    return tuple(
        ChatTurn(
            roles[turn.speaker], turn.speaker, turn.text, line=turn.end - turn.text.count("\n")
        )
        for turn in doc_turns
        if turn.text
    )


def _parse_terminal_turns(source_lines: list[str], spec: AgentSpec) -> tuple[ChatTurn, ...]:
    """Parse an agent's screen or /export, where a symbol starts each indented turn."""
    labels = [
        _SpeakerLabel(line_index, match.end(), "User" if match[1] else spec.name.title(), "")
        for line_index, line in enumerate(source_lines)
        if (match := re.match(spec.screen_label_pattern, line))
    ]
    if len({label.name for label in labels}) < 2:
        return ()
    if any(line.startswith("#") for line in source_lines):
        return ()
    return _split_turns([line.removeprefix("  ") for line in source_lines], labels)


def _parse_labelled_turns(source_lines: list[str]) -> tuple[ChatTurn, ...]:
    labels = _find_speaker_labels(source_lines)
    assistant_labels = [label for label in labels if infer_speaker_role(label.name) == "assistant"]
    if not assistant_labels:
        return ()
    assistant_name, style = Counter(
        (label.name, label.style) for label in assistant_labels
    ).most_common(1)[0][0]
    labels = [label for label in labels if label.style == style]
    user_names = _find_user_names(labels, source_lines, assistant_name)
    labels = [label for label in labels if label.name in user_names or label.name == assistant_name]
    if not user_names or not _is_chat_header(source_lines[: labels[0].line_index]):
        return ()
    # The copy starts inside the first message.
    if labels[0].name == assistant_name and labels[0].line_index:
        labels.insert(0, _SpeakerLabel(0, 0, min(user_names), style))
    return _split_turns(source_lines, labels)


def _find_speaker_labels(source_lines: list[str]) -> list[_SpeakerLabel]:
    fenced, _ = scan_fences(source_lines)
    return [
        _SpeakerLabel(
            index, match.end(), match["name"], match["open"][:1] + ":" * bool(match["colon"])
        )
        for index, line in enumerate(source_lines)
        if index not in fenced and (match := re.match(_LABEL_PATTERN, line))
    ]


def _find_user_names(
    labels: list[_SpeakerLabel], source_lines: list[str], assistant_name: str
) -> set[str]:
    """Return labels such as "User"; else names that open the text or get repeated replies."""
    first_label = labels[0]
    is_ambiguous = assistant_name.lower() in ("agent", "ai")  # Also a plan's heading or field.
    if standard_names := {label.name for label in labels if label.name.lower() in _USER_NAMES}:
        return set() if is_ambiguous and first_label.style in ("#", "*", "") else standard_names
    reply_counts = Counter(
        previous.name for previous, reply in pairwise(labels) if reply.name == assistant_name
    )
    if not is_ambiguous and all(line[:1] in "#" for line in source_lines[: first_label.line_index]):
        reply_counts[first_label.name] *= 2
    names = {name for name, count in reply_counts.items() if count > 1 and ":" in first_label.style}
    return {
        name for name in names if name.lower() not in _PLAN_FIELD_NAMES and name != assistant_name
    }


def _is_chat_header(header_lines: list[str]) -> bool:
    nonblank_lines = [line.rstrip() for line in header_lines if line.strip()]
    introduces_example = (
        bool(nonblank_lines)
        and nonblank_lines[0].startswith("#")
        and nonblank_lines[-1].endswith(":")
    )
    has_sections = any(re.match(r"##|\s*(?:[-*]|\d+\.) .*`", line) for line in nonblank_lines[1:])
    return len(nonblank_lines) <= _MAX_HEADER_LINES and not introduces_example and not has_sections


def _split_turns(source_lines: list[str], labels: list[_SpeakerLabel]) -> tuple[ChatTurn, ...]:
    turns = []
    for label, stop in zip(
        labels,
        [*(next_label.line_index for next_label in labels[1:]), len(source_lines)],
        strict=False,
    ):
        raw_text = "\n".join(
            [
                source_lines[label.line_index][label.column :],
                *source_lines[label.line_index + 1 : stop],
            ]
        )
        blank_line_count = raw_text[: len(raw_text) - len(raw_text.lstrip())].count("\n")
        text = raw_text.strip().removesuffix("\n\n---").rstrip()
        line = label.line_index + 1 + blank_line_count
        turns += (
            [ChatTurn(infer_speaker_role(label.name), label.name, text, line=line)] if text else []
        )
    return tuple(turns)
