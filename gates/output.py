"""Decode process output into plain text and buffer a bounded part of it."""

import codecs
import os
import re
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

MAX_LOG_PART_LENGTH = 1_000_000  # Characters kept from each end of the output.
MAX_EXCERPT_LINES = 20
MAX_EXCERPT_LENGTH = 1_500
_REDACTED_LENGTH = 20_000
_MAX_ESCAPE_LENGTH = 4_096
_ESCAPE_PATTERN = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(?:\a|\x1b\\)|[ -/]*[0-Z\\^-~])"
_PARTIAL_ESCAPE_PATTERN = r"\x1b(?:\[[0-?]*[ -/]*|\][^\a\x1b\n]*\x1b?|[ -/]*)\Z"


class OutputSanitizer:
    """Strips escape sequences, carriage returns and trailing spaces across chunk boundaries.

    A carriage return that redraws a line becomes a newline, so the two texts are never joined.
    """

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._partial_escape = ""
        self._pending_whitespace = ""
        self._is_mid_line = False

    def feed(self, chunk: bytes, *, final: bool = False) -> str:
        text = self._pending_whitespace + self._strip_escapes(self._decoder.decode(chunk, final))
        body = text.rstrip(" \t\r")
        self._pending_whitespace = text[len(body) :]
        if "\r" in body or " \n" in body or "\t\n" in body:
            body = self._normalize_lines(body)
        if len(self._pending_whitespace) > MAX_LOG_PART_LENGTH:
            body, self._pending_whitespace = body + self._pending_whitespace.replace("\r", ""), ""
        if body:
            self._is_mid_line = not body.endswith("\n")
        return body

    def _strip_escapes(self, text: str) -> str:
        text, self._partial_escape = self._partial_escape + text, ""
        if "\x1b" not in text:
            return text
        tail_start = max(0, len(text) - _MAX_ESCAPE_LENGTH)
        if partial := re.compile(_PARTIAL_ESCAPE_PATTERN).search(text, tail_start):
            text, self._partial_escape = text[: partial.start()], partial[0]
        return re.sub(_ESCAPE_PATTERN, "", text)

    def _normalize_lines(self, text: str) -> str:
        placeholder = "x" if self._is_mid_line else ""  # Replaces the part already emitted.
        lines = [line.rstrip(" \t\r") for line in (placeholder + text).split("\n")]
        if "\r" in text:
            lines = [_split_redrawn_line(line) if "\r" in line else line for line in lines]
        return "\n".join(lines)[len(placeholder) :]


def _split_redrawn_line(line: str) -> str:
    return "\n".join(filter(None, (part.rstrip(" \t") for part in line.split("\r"))))


class OutputBuffer:
    """Stores the head and tail of the output and counts the characters omitted between them."""

    def __init__(self) -> None:
        self.size = 0
        self._head: list[str] = []
        self._tail: deque[str] = deque()
        self._tail_size = 0
        self._omitted_length = 0

    def feed(self, text: str) -> None:
        if self.size < MAX_LOG_PART_LENGTH:
            self._head.append(text)
        else:
            self._tail.append(text)
            self._tail_size += len(text)
            while self._tail_size - len(self._tail[0]) >= MAX_LOG_PART_LENGTH:
                dropped_length = len(self._tail.popleft())
                self._tail_size -= dropped_length
                self._omitted_length += dropped_length
        self.size += len(text)

    def get_text(self, omission_format: str = "\n[{:,} characters left out]\n") -> str:
        omission = omission_format.format(self._omitted_length) if self._omitted_length else ""
        return "".join((*self._head, omission, *self._tail))

    def save_log(self, path: Path) -> str | None:
        """Write the output to `path`, for its owner only. Return the path, or None on failure."""
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)  # Do not follow a symlink committed to the project.
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            with open(descriptor, "w", encoding="utf-8") as file:
                file.write(self.get_text())
            return str(path)
        return None


def format_output_excerpt(text: str, redact: Callable[[str], str] = str) -> str:
    """Return the last lines of `text`, prefixed with `…` if truncated."""
    text = text.strip("\n")
    # Redact before truncating, which could separate a secret from its label.
    text = text[:-_REDACTED_LENGTH] + redact(text[-_REDACTED_LENGTH:])
    tail = "\n".join(text[-MAX_EXCERPT_LENGTH:].split("\n")[-MAX_EXCERPT_LINES:])
    return tail if tail == text else f"…\n{tail}"


class LineBuffer:
    """Regroups chunks into complete lines. The middle of an oversized line is dropped."""

    def __init__(self) -> None:
        self._partial = OutputBuffer()

    def feed(self, text: str) -> str:
        """Return the lines that `text` completes, each with its newline."""
        split_index = text.rfind("\n") + 1
        complete_lines = ""
        if split_index:
            complete_lines = self._partial.get_text(omission_format="\0") + text[:split_index]
            self._partial = OutputBuffer()
        if split_index < len(text):
            self._partial.feed(text[split_index:])
        return complete_lines

    def finish(self) -> str:
        return self.feed("\n") if self._partial.size else ""
