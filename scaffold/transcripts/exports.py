"""Parse claude.ai and ChatGPT data exports, as a zip archive or the JSON file in it."""

import json
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

from scaffold.agents.chat import Chat, ChatTurn, extract_message_text, parse_timestamp
from scaffold.core.errors import ScaffoldError
from scaffold.core.text import pluralize, truncate_text
from scaffold.transcripts.documents import DocumentEditor

MAX_EXPORT_BYTES = 500_000_000
_MAX_LISTED_CHATS = 8

ExportNode = dict[str, Any]


def read_export_zip(stream: IO[bytes], source_name: str) -> list[Chat]:
    try:
        with zipfile.ZipFile(stream) as archive:
            chats = []
            for member in archive.infolist():
                if re.fullmatch(r"(?:.*/)?conversations(?:-\d+)?\.json", member.filename):
                    check_export_size(member.file_size, source_name)
                    chats += parse_export_json(archive.read(member), source_name)
            return chats
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise ScaffoldError(
            f"The zip file cannot be opened: {error}.", fix="Download it again.", path=source_name
        ) from None


def parse_export_json(content: bytes, source_name: str) -> list[Chat]:
    try:
        # Convert each conversation during parsing, so that its raw data is freed at once.
        parsed = json.loads(content, object_hook=_convert_node)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ScaffoldError(
            f"The chat export cannot be read: {error}.",
            fix="Export it again, or paste the chat into a text file.",
            path=source_name,
        ) from None
    items = parsed if isinstance(parsed, list) else [parsed]
    return [chat for chat in items if isinstance(chat, Chat) and chat.turns]


def check_export_size(size: int, source_name: str) -> None:
    if size > MAX_EXPORT_BYTES:
        raise ScaffoldError(
            f"The export is over the limit of {MAX_EXPORT_BYTES // 1_000_000} MB.",
            fix="Paste the one chat into a text file.",
            path=source_name,
        )


def select_chat(chats: list[Chat], selector: str, source_name: str) -> Chat:
    """Return the one chat whose number, id or title matches `selector`.

    An export also holds private chats, so there is no default among several.
    """
    chats_by_number = dict(enumerate(sorted(chats, key=_get_last_activity_time, reverse=True), 1))
    folded_selector = selector.casefold()
    exact_matches = {
        number: candidate
        for number, candidate in chats_by_number.items()
        if folded_selector == str(number)
    } or {
        number: candidate
        for number, candidate in chats_by_number.items()
        if folded_selector and folded_selector in (candidate.title.casefold(), candidate.id)
    }
    matches = exact_matches or {
        number: candidate
        for number, candidate in chats_by_number.items()
        if folded_selector in candidate.title.casefold()
    }
    if len(matches) != 1:
        raise _make_selection_error(matches, chats_by_number, selector, source_name)
    ((number, chat),) = matches.items()
    return chat._replace(
        omission_note=f"conversation {number} of {len(chats)}" if chats[1:] else ""
    )


def _make_selection_error(
    matches: dict[int, Chat], chats_by_number: dict[int, Chat], selector: str, source_name: str
) -> ScaffoldError:
    listed_chats = list((matches or chats_by_number).items())[:_MAX_LISTED_CHATS]
    titles = "".join(
        f"\n  {number}  {truncate_text(candidate.title, 70) or '(untitled)'}"
        for number, candidate in listed_chats
    )
    title_clause = f' with "{selector}" in the title' if selector else ""
    return ScaffoldError(
        f"This export holds {pluralize(len(matches), 'conversation')}{title_clause}.",
        fix=f"Add # and a number or words of a title, as in '{source_name}#{listed_chats[0][0]}'. "
        f"Newest first:{titles}",
        path=source_name,
    )


def _get_last_activity_time(chat: Chat) -> float:
    return max((turn.timestamp.timestamp() for turn in chat.turns if turn.timestamp), default=0)


def _convert_node(node: ExportNode) -> ExportNode | Chat:
    if isinstance(node.get("chat_messages"), list):
        turns = _iter_claude_turns(_trace_claude_branch(node["chat_messages"]))
        kind, title, chat_id = "claude.ai export", node.get("name"), node.get("uuid")
    elif "current_node" in node and isinstance(node.get("mapping"), dict):
        branch = _trace_branch(
            node["mapping"], node["current_node"], lambda entry: entry.get("parent")
        )
        turns = _iter_chatgpt_turns(entry["message"] for entry in branch if entry.get("message"))
        kind, title, chat_id = "ChatGPT export", node.get("title"), node.get("id")
    else:
        return node
    return Chat(
        kind,
        tuple(turn for turn in turns if turn.text),
        extract_message_text(title),
        extract_message_text(chat_id),
    )


def _trace_branch(
    nodes: dict[str, ExportNode], leaf_id: str, get_parent_id: Callable[[ExportNode], Any]
) -> Iterator[ExportNode]:
    """Return the nodes from the root to `leaf_id`, which excludes edited and retried replies."""
    unvisited, path = dict(nodes), []
    while leaf_id in unvisited:
        path.append(unvisited.pop(leaf_id))
        leaf_id = get_parent_id(path[-1])
    return reversed(path)


def _trace_claude_branch(messages: list[ExportNode]) -> Iterator[ExportNode]:
    if not any(message.get("parent_message_uuid") for message in messages):
        return iter(messages)
    parent_ids = {message.get("parent_message_uuid") for message in messages}
    leaves = [message for message in reversed(messages) if message["uuid"] not in parent_ids]
    newest_leaf = max(leaves, key=lambda message: message.get("created_at", ""))
    messages_by_id = {message["uuid"]: message for message in messages}
    return _trace_branch(
        messages_by_id, newest_leaf["uuid"], lambda message: message.get("parent_message_uuid")
    )


def _iter_claude_turns(messages: Iterable[ExportNode]) -> Iterator[ChatTurn]:
    """Yield each message with its new documents, then each document that it revised."""
    editor = DocumentEditor()
    for message in messages:
        blocks = message.get("content") or [message.get("text")]
        earlier_ids = set(editor.texts)
        written_ids = list(dict.fromkeys(filter(None, map(editor.apply_claude_block, blocks))))
        new_texts = [editor.texts[id] for id in written_ids if id not in earlier_ids]
        attachments = [file.get("extracted_content") for file in message.get("attachments") or ()]
        text = extract_message_text([*blocks, *new_texts, *attachments])
        timestamp = parse_timestamp(message.get("created_at"))
        if message["sender"] == "human":
            yield ChatTurn("user", "User", text, timestamp)
        else:
            yield ChatTurn("assistant", "Claude", text, timestamp)
        for id in filter(earlier_ids.__contains__, written_ids):
            revision = extract_message_text(editor.texts[id])
            yield ChatTurn("assistant", "Claude", revision, timestamp, is_revision=True)


def _iter_chatgpt_turns(messages: Iterable[ExportNode]) -> Iterator[ChatTurn]:
    editor = DocumentEditor()
    for message in messages:
        if _is_visible_message(message):
            yield _parse_chatgpt_turn(message)
        elif str(message.get("recipient")).startswith("canmore."):
            content, earlier_names = message["content"], set(editor.texts)
            arguments_json = extract_message_text(content.get("parts") or content.get("text"))
            if (name := editor.apply_canvas_call(arguments_json)) is not None:
                yield _parse_chatgpt_turn(message)._replace(
                    text=extract_message_text(editor.texts[name]), is_revision=name in earlier_names
                )


def _is_visible_message(message: Any) -> bool:
    return bool(
        message
        and message["author"]["role"] in ("user", "assistant")
        and message.get("recipient") in ("all", None)
        and message["content"].get("content_type") in ("text", "multimodal_text")
        and not (message.get("metadata") or {}).get("is_visually_hidden_from_conversation")
    )


def _parse_chatgpt_turn(message: Any) -> ChatTurn:
    role = message["author"]["role"]
    text = extract_message_text(message["content"].get("parts"))
    timestamp = parse_timestamp(message.get("create_time"))
    return ChatTurn(role, "User" if role == "user" else "ChatGPT", text, timestamp)
