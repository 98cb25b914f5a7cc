"""Replay the edits of claude.ai artifacts and ChatGPT canvas documents.

An export records each edit, and never the text that results from it.
"""

import json
import re
from contextlib import suppress


class DocumentEditor:
    """The current text of each document in one conversation."""

    def __init__(self) -> None:
        self.texts: dict[str, str] = {}
        self._canvas_name = ""

    def apply_claude_block(self, block: object) -> str | None:
        """Apply a content block. Return the id of the document that it wrote, if any."""
        match block:
            case {"name": "artifacts", "input": {"old_str": str(old), **arguments}} if old:
                return self._replace_text(str(arguments.get("id")), old, arguments.get("new_str"))
            case {"name": "str_replace", "input": {"old_str": str(old), **arguments}}:
                return self._replace_text(str(arguments.get("path")), old, arguments.get("new_str"))
            case {"name": "artifacts", "input": {"content": str(text), **arguments}}:
                return self._set_text(str(arguments.get("id")), text)
            case {"name": "create_file", "input": {"file_text": str(text), "path": str(path)}}:
                return self._set_text(path, text) if path.endswith(".md") else None
        return None

    def apply_canvas_call(self, arguments_json: str) -> str | None:
        """Apply a `canmore` tool call. Return the name of the document that it wrote, if any."""
        # A call with invalid JSON or an invalid pattern failed in ChatGPT too.
        with suppress(ValueError, LookupError, TypeError, re.error):
            match json.loads(arguments_json, strict=False):
                case {"content": str(text), **arguments}:
                    self._canvas_name = str(arguments.get("name"))
                    return self._set_text(self._canvas_name, text)
                case {"updates": list(updates)}:
                    text = self.texts.get(self._canvas_name, "")
                    for update in updates:
                        pattern = update["pattern"]
                        count = 0 if update.get("multiple") and pattern != ".*" else 1
                        text = re.sub(
                            pattern, update["replacement"], text, count=count, flags=re.S | re.M
                        )
                    return self._set_text(self._canvas_name, text)
        return None

    def _set_text(self, document_id: str, text: str) -> str:
        self.texts[document_id] = text
        return document_id

    def _replace_text(self, document_id: str, old: str, new: object) -> str | None:
        text = self.texts.get(document_id, "")
        if old not in text:
            return None
        return self._set_text(document_id, text.replace(old, str(new or ""), 1))
