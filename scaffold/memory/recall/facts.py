"""Show each fact once, and mark the text that states a superseded one.

A flush writes one fact to a domain file, a daily log and a session doc. The domain file's entry is
preferred, because only it records whether the fact still holds.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

from scaffold.memory.recall.english import stem_word
from scaffold.memory.recall.models import Passage, ScoredPassage

_LABEL_PREFIXES = ("Filed in ", "Decided:", "Open:", "→")  # Each label ends at a colon.
_PUNCTUATION = "!\"'()*,-./:;<>?[\\]_`|~#"
_PUNCTUATION_TO_SPACE = str.maketrans(dict.fromkeys(_PUNCTUATION, " "))
_MIN_DUPLICATE_LENGTH = 40  # Shorter lines may be equal by coincidence.

SupersededCheck = Callable[[str, str | None], bool]  # Takes a line and its date.


def make_fact_key(line: str) -> str:
    """Return `line` without the bullet, labels, case and punctuation that differ between copies."""
    line = _strip_tags(line.lstrip("-*+#> \t"))
    if line.startswith(_LABEL_PREFIXES):
        line = _strip_tags(line.partition(": ")[2])
    return " ".join([word.strip(_PUNCTUATION) for word in line.lower().split()]).strip()


def _strip_tags(line: str) -> str:
    """Remove leading tags such as `[2027-06-09] [SUPERSEDED 2027-07-01]`, but not a link."""
    while line.startswith("[") and (remainder := line.partition("]")[2]).startswith(" "):
        line = remainder.lstrip()
    return line


def consolidate_facts(
    ranked: list[ScoredPassage],
    unranked_entries: list[Passage],
    query_words: list[str],
    is_superseded: SupersededCheck,
) -> Iterator[Passage]:
    """Yield `ranked` without repeated lines. Newly marked text follows the next current passage.

    One of `unranked_entries` is yielded only to replace a line that copies it.
    """
    entries = [*(scored.passage for scored in ranked if scored.is_entry), *unranked_entries]
    consolidator = _FactConsolidator(entries, query_words, is_superseded)
    deferred: list[Passage] = []
    for scored in ranked:
        for passage in consolidator.iter_unseen_parts(scored):
            if passage.superseded and not scored.passage.superseded:
                deferred.append(passage)
            else:
                yield from (passage, *deferred)
                deferred.clear()
    yield from deferred


class _FactConsolidator:
    def __init__(
        self, entries: list[Passage], query_words: list[str], is_superseded: SupersededCheck
    ) -> None:
        self._query_stems = set(map(stem_word, query_words))
        self._is_superseded = is_superseded
        self._seen_entries: set[Passage] = set()
        self._seen_lines: set[tuple[str, str | None]] = set()
        # An entry's title is keyed without a date. Its other lines only identify it on its day.
        self._entry_by_line: dict[tuple[str, str | None], Passage] = {}
        for entry in reversed(entries):
            title, *details = map(make_fact_key, entry.text.split("\n"))
            self._entry_by_line[title, None] = entry
            self._entry_by_line |= {(key, entry.date): entry for key in details}

    def iter_unseen_parts(self, scored: ScoredPassage) -> Iterator[Passage]:
        passage = scored.passage
        if scored.is_entry:
            yield from self._iter_unseen_entries([passage])
            return
        lines = passage.text.split("\n")
        keys = list(map(make_fact_key, lines))
        states = [
            self._classify_line(line, key, passage.date)
            for line, key in zip(lines, keys, strict=True)
        ]
        self._seen_lines.update((key, passage.date) for key in keys)
        if set(states) == {"current"}:
            yield passage
            return
        entries = filter(None, (self._find_entry(key, passage.date) for key in keys))
        has_query_word = self._has_query_word(passage.text)
        yield from self._iter_unseen_entries(
            entry
            for entry in entries
            if not entry.superseded and (self._has_query_word(entry.text) or not has_query_word)
        )
        for state, part in _split_passage(passage, states):
            if state != "duplicate" and (self._has_query_word(part.text) or not has_query_word):
                yield part._replace(superseded=part.superseded or state == "superseded")

    def _iter_unseen_entries(self, entries: Iterable[Passage]) -> Iterator[Passage]:
        for entry in entries:
            if entry not in self._seen_entries:
                self._seen_entries.add(entry)
                yield entry

    def _find_entry(self, key: str, date: str | None) -> Passage | None:
        entries = self._entry_by_line
        return (entries.get((key, date)) or entries.get((key, None))) if key else None

    def _classify_line(self, line: str, key: str, date: str | None) -> str:
        is_repeated = len(key) >= _MIN_DUPLICATE_LENGTH and (key, date) in self._seen_lines
        if is_repeated or self._find_entry(key, date):
            return "duplicate"
        return "superseded" if self._is_superseded(line, date) else "current"

    def _has_query_word(self, text: str) -> bool:
        words = text.lower().translate(_PUNCTUATION_TO_SPACE).split()
        return not self._query_stems.isdisjoint(map(stem_word, words))


def _split_passage(passage: Passage, states: list[str]) -> Iterator[tuple[str, Passage]]:
    """Yield each run of lines in one state, unless it has only headings and labels."""
    numbered_lines = enumerate(passage.text.split("\n"), passage.line)
    for state, run in groupby(numbered_lines, lambda item: states[item[0] - passage.line]):
        numbers, lines = zip(*run, strict=True)
        content_indexes = [index for index, line in enumerate(lines) if is_content_line(line)]
        if content_indexes:
            first = next(index for index, line in enumerate(lines) if line.strip())
            text = "\n".join(lines[first : content_indexes[-1] + 1])
            yield state, passage._replace(line=numbers[first], text=text)


def is_content_line(line: str) -> bool:
    """Return whether `line` is more than a heading, a marker, a rule or a speaker's name."""
    line = line.strip(" \t=-")
    return bool(line) and not line.startswith(("#", "<!--")) and not line.endswith(":**")
