"""Parse the `Depends on:` line of a phase in BUILD."""

import re
from collections.abc import Iterable

from scaffold.documents.models import normalize_id

_LINE = re.compile(r"(?im)^[-*+_> ]*depends on[*_ ]*:(.*(?:,\n.*)*)")
_PHASE_ID = r"\d+[a-z]?(?:\.\d+[a-z]?)*"


def find_dependency_text(passages: Iterable[str]) -> str | None:
    """Return the text after the first `Depends on:`, if it precedes every subheading."""
    for passage in passages:
        if passage.startswith("#"):
            break
        if not passage.startswith(("```", "~~~", "<!--")) and (match := _LINE.search(passage)):
            return match[1]
    return None


def parse_dependency_ids(text: str) -> tuple[str, ...] | None:
    """Return the phase ids that `text` lists, or None if it is prose."""
    text = re.sub(r"\([^()]*\)|\b(phases?|and)\b|[*_`\\\[\],;&]", " ", text.lower())
    words = text.strip().removesuffix(".").split()
    if words in (["none"], ["nothing"], ["-"], ["—"]):
        return ()
    if not words or not all(re.fullmatch(_PHASE_ID, word) for word in words):
        return None
    return tuple(dict.fromkeys(map(normalize_id, words)))
