"""Recognize text, in any file, that states a fact whose entry is superseded."""

import re
from contextlib import suppress
from zlib import crc32

from scaffold.core.errors import ScaffoldError
from scaffold.memory.layout import DOMAIN_NAMES, MemoryLayout
from scaffold.memory.recall.facts import make_fact_key
from scaffold.storage.cache import read_cache, write_cache
from scaffold.storage.files import read_text_file

_CACHE_NAME = "superseded"
_MARK_PATTERN = r"(?i)\\?[\[(]\**superseded[^\])]*[\])]|\bsuperseded\b:?|~~"
_SENTENCE_BOUNDARY_PATTERN = r"(?<=[.!?。]) +"
_MIN_STEM_COUNT = 2

# A fact's key, its word stems, the date on which it was superseded, and its successors' stems.
_Fact = tuple[str, frozenset[str], str, list[frozenset[str]]]
# The key and date of a line under an entry's title, such as `- Choice: csv`.
_Detail = tuple[str, str]


class SupersededFacts:
    """The superseded entries of a project's domain files."""

    def __init__(self, layout: MemoryLayout) -> None:
        self._facts, self._details = _load_facts(layout)

    def is_stated_in(self, line: str, date: str | None) -> bool:
        """Return whether `line`, written on `date`, states one of the facts.

        A verbatim copy counts on any date. A rewording counts until the fact was superseded,
        unless it also states the successor, as `moved from port 8080 to 8443` does.
        """
        if not self._facts:
            return False
        if (make_fact_key(line), date) in self._details:
            return True
        from scaffold.memory.similarity import extract_word_stems

        for text in {line, *re.split(_SENTENCE_BOUNDARY_PATTERN, line)}:
            text_key, text_stems = make_fact_key(text), extract_word_stems(text)
            for key, stems, superseded_date, successors in self._facts:
                if key == text_key or (
                    len(stems) >= _MIN_STEM_COUNT
                    and stems <= text_stems
                    and (text != line or ". " not in line)
                    and (date or "") <= superseded_date
                    and not any(successor <= text_stems for successor in successors)
                ):
                    return True
        return False


def _load_facts(layout: MemoryLayout) -> tuple[list[_Fact], set[_Detail]]:
    texts = []
    for name in DOMAIN_NAMES if layout.is_initialized else ():
        with suppress(OSError, ScaffoldError):  # The search reports an unreadable file.
            text = read_text_file(layout.resolve_file(name))
            if "~~" in text or "superseded" in text.lower():
                texts.append(text)
    if not texts:
        return [], set()
    cache_key = crc32("\0".join(texts).encode())
    match read_cache(layout.root, _CACHE_NAME):
        case (cached_key, list(cached_facts), set(cached_details)) if cached_key == cache_key:
            return cached_facts, cached_details
    facts = [fact for text in texts for fact in _parse_facts(text)]
    details = {detail for text in texts for detail in _parse_details(text)}
    write_cache(layout.root, _CACHE_NAME, (cache_key, facts, details))
    return facts, details


def _parse_details(text: str) -> set[_Detail]:
    """Return the detail lines that only superseded entries have."""
    from scaffold.memory.entries import parse_entries

    details: dict[bool, set[_Detail]] = {True: set(), False: set()}
    for entry in parse_entries(text):
        keys = filter(None, map(make_fact_key, entry.text.split("\n")[1:]))
        details[entry.superseded].update((key, entry.date) for key in keys)
    return details[True] - details[False]


def _parse_facts(text: str) -> list[_Fact]:
    from scaffold.memory.entries import find_iso_dates, parse_entries
    from scaffold.memory.similarity import extract_word_stems

    entries = parse_entries(text)
    current_entries = [entry for entry in entries if not entry.superseded]
    current_keys = {make_fact_key(entry.title) for entry in current_entries}
    facts: list[_Fact] = []
    for entry in entries:
        title = re.sub(_MARK_PATTERN, "", entry.title).strip() if entry.superseded else ""
        if (key := make_fact_key(title)) and key not in current_keys:
            superseded_date = max(map(str, find_iso_dates(entry.title)), default="9999")
            stems = extract_word_stems(title)
            successors = [
                extract_word_stems(other.title)
                for other in current_entries
                if other.date == superseded_date
            ]
            facts.append((key, stems, superseded_date, successors))
    return facts
