"""The project's files at one point in time, with a fast word search."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass

from scaffold.languages.memoize import memoize_per_run

_WORD = re.compile(rb"[\w\x80-\xff]+")
_SEPARATOR_TABLE = bytes(byte if _WORD.match(bytes([byte])) else ord(" ") for byte in range(256))
_MAX_LINE_BYTES = 2_000
# Up to this count, substring searches are faster than tokenizing the file.
_MAX_DIRECT_SEARCH_WORDS = 8


@dataclass(frozen=True)
class FileSnapshot:
    files: frozenset[str]
    reader: Callable[[str], bytes | None]

    def read_file(self, path: str) -> bytes:
        return self.reader(path) or b""

    def search_words(
        self, query_words: Collection[str], paths: Iterable[str]
    ) -> Iterator[tuple[str, set[str]]]:
        """Yield each of `paths` with the `query_words` that it may contain. None is missed."""
        words_by_bytes = {os.fsencode(word): word for word in query_words}
        encoded_words = frozenset(words_by_bytes)
        for path in paths if words_by_bytes else ():
            content = self.read_file(path)
            if len(words_by_bytes) <= _MAX_DIRECT_SEARCH_WORDS:
                matches = frozenset(word for word in words_by_bytes if word in content)
            else:
                matches = encoded_words.intersection(_extract_unique_words(content).split())
            if matches:
                yield path, {words_by_bytes[word] for word in matches}


@memoize_per_run(max_size=20_000)
def _extract_unique_words(content: bytes) -> bytes:
    """Return each word of `content` once, which makes later searches several times faster."""
    return b" ".join(set(content.translate(_SEPARATOR_TABLE).split()))


def find_lines_containing(content: bytes, texts: Iterable[str]) -> list[tuple[int, bytes]]:
    """Return the offset and content of each unminified line containing one of `texts`."""
    lines = {}
    for text in map(os.fsencode, texts):
        end = 0
        while (match_offset := content.find(text, end)) >= 0:
            start = content.rfind(b"\n", 0, match_offset) + 1
            end = content.find(b"\n", match_offset) + 1 or len(content)
            if end - start < _MAX_LINE_BYTES:
                lines[start] = content[start:end]
    return sorted(lines.items())


def find_longest_word(text: str) -> str:
    """Return the longest word in `text`, for use as its search key."""
    words = _WORD.findall(os.fsencode(text))
    return os.fsdecode(max(words, key=len, default=b""))
