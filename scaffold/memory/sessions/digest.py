"""Select the citations that a new session doc starts with.

Domain entries are current. Conversations and logs are historical, so they come last and are flagged
if they state an entry that was later superseded.
"""

import re
from typing import Literal, NamedTuple

from scaffold.core.secrets import redact_secrets
from scaffold.core.text import truncate_text
from scaffold.markdown.inline import collapse_whitespace
from scaffold.markdown.lines import split_lines
from scaffold.memory.entries import (
    MemoryEntry,
    find_iso_dates,
    parse_entries,
    read_entries,
    strip_date_prefix,
)
from scaffold.memory.layout import DOMAIN_NAMES, FRAMEWORK_NAMES, MemoryLayout
from scaffold.memory.recall.lessons import find_relevant_lessons
from scaffold.memory.recall.models import Passage
from scaffold.memory.recall.relevance import find_relevant_entries
from scaffold.memory.recall.search import search_memory
from scaffold.memory.sections import parse_section_heading
from scaffold.memory.similarity import contains_all_stems, extract_word_stems, is_similar_text
from scaffold.storage.files import read_text_or_empty

CitationKind = Literal["lesson", "entry", "history"]

_HEADINGS = {
    "lesson": "Lessons that apply",
    "entry": "Decided and known",
    "history": "Said earlier",
}
_MAX_ENTRY_CITATIONS = 5
_MAX_ENTRIES_PER_FILE = 3
_MAX_HISTORY_CITATIONS = 3
_SEARCH_PAGE_WORDS = 3000
_MAX_QUOTE_LENGTH = 280
_BUILD_DOCUMENT_PATTERN = r"(?:^|/)(?:BUILD|PROGRESS|CHECKLIST|PLAYBOOK)_[^/]+$"
_AUTHORED_SECTION_PATTERN = r"(?i)context|(?:key )?decisions|non-goals|gotchas"
_METADATA_LINE_PATTERN = (
    r"\s*(?:#|<!--|Doc: |- (?:Purpose|Started|Agent|Source|Git|Uncommitted|Was|Supersedes):"
    r"|- (?:Filed in|Declined for|Decided:|Open:|Closed:) |- `.*` \((?:added|modified|deleted)\)$)"
)


class Citation(NamedTuple):
    """A quotation of `text` from `line` of `path`."""

    kind: CitationKind
    path: str
    line: int
    text: str
    date: str | None
    superseded: bool = False
    reason: str = ""  # The rationale of a decision.


def collect_citations(layout: MemoryLayout, purpose: str) -> list[Citation]:
    citations = [
        _cite_entry("lesson", lesson) for lesson in find_relevant_lessons(layout.root, purpose)
    ]
    passages = search_memory(layout.root, purpose, max_words=_SEARCH_PAGE_WORDS).results
    domain_paths = {layout.format_path(layout.resolve_file(name)) for name in DOMAIN_NAMES}
    # Entries are ranked apart, because a conversation that repeats `purpose` would outscore them.
    entry_citations = [
        _cite_entry("entry", passage)
        for path in map(layout.resolve_file, DOMAIN_NAMES)
        if path != layout.lessons_path and path.is_file()
        for passage in find_relevant_entries(layout.root, path, purpose, _MAX_ENTRIES_PER_FILE)
        if _is_active_entry(passage)
    ]
    citations += _select_distinct(entry_citations, citations, _MAX_ENTRY_CITATIONS)
    history_by_path: dict[str, Citation] = {}
    # The framework files are in the boot context already.
    excluded_paths = domain_paths | {
        layout.format_path(layout.resolve_file(name)) for name in FRAMEWORK_NAMES
    }
    for passage in passages:
        if (
            passage.path not in excluded_paths
            and passage.status != "rejected"
            and (citation := _cite_best_line(layout, passage, purpose))
        ):
            history_by_path.setdefault(passage.path, citation)
    history = _select_distinct(list(history_by_path.values()), citations, _MAX_HISTORY_CITATIONS)
    return [*citations, *_flag_superseded(layout, history)]


def group_citations(citations: list[Citation]) -> dict[str, list[Citation]]:
    """Group `citations` by heading, omitting empty groups."""
    groups: dict[str, list[Citation]] = {}
    for citation in citations:
        groups.setdefault(_HEADINGS[citation.kind], []).append(citation)
    return groups


def _is_active_entry(passage: Passage) -> bool:
    parsed_entries = parse_entries(passage.text)
    return (
        not passage.superseded
        and bool(parsed_entries)
        and parsed_entries[0].line == 1
        and parsed_entries[0].is_active
    )


def _cite_entry(kind: CitationKind, passage: Passage) -> Citation:
    first_paragraph = re.split(r"\n\s*(?:[-*+] |\*\*|\n)", passage.text)[0]
    reason_match = re.search(r"(?im)^[^\w\n]*(?:reason|why|rationale)\**:\** *(.+)", passage.text)
    reason_text = _format_quote(reason_match[1]) if reason_match else ""
    return Citation(
        kind,
        passage.path,
        passage.line,
        _format_quote(first_paragraph),
        passage.date,
        reason=reason_text,
    )


def _cite_best_line(layout: MemoryLayout, passage: Passage, purpose: str) -> Citation | None:
    """Cite the line that best matches `purpose`, skipping questions.

    A long `purpose` needs two shared words, because one may be coincidence.
    """
    purpose_stems = extract_word_stems(purpose)
    boilerplate_lines = _find_boilerplate_lines(layout, passage.path)
    scored_lines = [
        (len(purpose_stems & extract_word_stems(line)), -number, line)
        for number, line in enumerate(split_lines(passage.text), passage.line)
        if number not in boilerplate_lines
        and not re.match(_METADATA_LINE_PATTERN, line)
        and not line.rstrip().endswith("?")
    ]
    score, number, line = max(scored_lines, default=(0, 0, ""))
    if score < (2 if len(purpose_stems) > 3 else 1):
        return None
    return Citation(
        "history",
        passage.path,
        -number,
        _format_quote(line, purpose_stems),
        passage.date,
        passage.superseded,
    )


def _find_boilerplate_lines(layout: MemoryLayout, path: str) -> set[int]:
    """Return the lines that scaffold generated: its blocks, and a build's steps and prompts."""
    is_build_document = bool(re.search(_BUILD_DOCUMENT_PATTERN, path))
    line_numbers, in_authored_section, in_block = set(), False, False
    for number, line in enumerate(split_lines(read_text_or_empty(layout.root / path)), 1):
        if title := parse_section_heading(line)[1]:
            in_authored_section = bool(re.match(_AUTHORED_SECTION_PATTERN, title))
        if marker := re.match(r"<!-- scaffold:(?!summary)[\w-]+:(start|end) -->", line):
            in_block = marker[1] == "start"
        if in_block or (is_build_document and not in_authored_section):
            line_numbers.add(number)
    return line_numbers


def _select_distinct(
    candidates: list[Citation], citations: list[Citation], max_count: int
) -> list[Citation]:
    """Select up to `max_count` new `candidates`. A flush writes one fact to several files."""
    selected: list[Citation] = []
    for citation in candidates:
        if len(selected) < max_count and not any(
            _is_duplicate(citation, other) for other in (*citations, *selected)
        ):
            selected.append(citation)
    return selected


def _is_duplicate(citation: Citation, other: Citation) -> bool:
    is_restatement = (
        citation.date == other.date
        and citation.kind == "history"
        and contains_all_stems(citation.text, other.text)
    )
    return (
        is_restatement
        or is_similar_text(citation.text, other.text)
        or contains_all_stems(other.text, citation.text)
    )


def _flag_superseded(layout: MemoryLayout, history: list[Citation]) -> list[Citation]:
    """Flag paraphrases too, such as a summary, which recall does not mark."""
    if not history:
        return []
    entries = (entry for name in DOMAIN_NAMES for entry in read_entries(layout.resolve_file(name)))
    superseded_entries = [entry for entry in entries if entry.superseded]
    return [
        citation._replace(
            superseded=citation.superseded
            or any(_states_superseded_entry(citation, entry) for entry in superseded_entries)
        )
        for citation in history
    ]


def _states_superseded_entry(citation: Citation, entry: MemoryEntry) -> bool:
    """Return whether `citation` states `entry` and predates the day it was superseded."""
    superseded_date = max(map(str, find_iso_dates(entry.title)), default="9999")
    is_earlier = (citation.date or "") < superseded_date
    return is_earlier and contains_all_stems(citation.text, entry.title)


def _format_quote(text: str, purpose_stems: frozenset[str] = frozenset()) -> str:
    """Truncate `text`, starting a long line at the sentence with the most `purpose_stems`."""
    quote = collapse_whitespace(
        strip_date_prefix(
            re.sub(r"\A\s*(?:[-*+]|#+) +(?:\[SUPERSEDES [^\]]*\] )?", "", redact_secrets(text))
        )
    )
    if len(quote) > _MAX_QUOTE_LENGTH and purpose_stems:
        sentences = re.split(r"(?<=[.!?。]) ", quote)
        best_sentence = max(
            sentences, key=lambda sentence: len(purpose_stems & extract_word_stems(sentence))
        )
        quote = (
            quote if quote.startswith(best_sentence) else f"…{quote[quote.index(best_sentence) :]}"
        )
    return truncate_text(quote, _MAX_QUOTE_LENGTH)
