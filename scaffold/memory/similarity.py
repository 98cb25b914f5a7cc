"""Word-based similarity between memory entries."""

import re
import unicodedata
from functools import lru_cache

from scaffold.memory.recall.english import STOP_WORDS, stem_word
from scaffold.memory.recall.tokenizer import prepare_search_text

STATUS_MARK_PATTERN = r"\\?\[(?:SEEN|CLOSED|SUPERSEDED|REOPENED) \d{4}-\d\d-\d\d\\?\]"
_MARKUP_PATTERN = rf"{STATUS_MARK_PATTERN}|\A\[(?:[ xX]|\d{{4}}-\d\d-\d\d)\] |\*\*|~~+|[`\\]"
_MIN_JACCARD_SIMILARITY = 0.6


@lru_cache(maxsize=1 << 14)
def normalize_entry_text(text: str) -> str:
    """Strip status marks, case, wrapping and emphasis. Equal results identify the same entry."""
    unmarked = re.sub(_MARKUP_PATTERN, "", unicodedata.normalize("NFC", text))
    without_bullets = re.sub(r"(?m)^[^\S\n]*+(?:[-*+]|#+) ", "", unmarked)
    return " ".join(without_bullets.lower().split()).rstrip(".!。")


@lru_cache(maxsize=1 << 14)
def extract_word_stems(text: str) -> frozenset[str]:
    raw_words = re.findall(r"\w+(?:\.\d+)*", prepare_search_text(normalize_entry_text(text)))
    return frozenset(stem_word(word) for word in raw_words if word not in STOP_WORDS)


def is_similar_text(first: str, second: str) -> bool:
    """Return whether two texts are likely duplicates: enough to propose, not to delete one."""
    if normalize_entry_text(first) == normalize_entry_text(second):
        return True
    first_stems, second_stems = extract_word_stems(first), extract_word_stems(second)
    min_shared_count = max(2, _MIN_JACCARD_SIMILARITY * len(first_stems | second_stems))
    return len(first_stems & second_stems) >= min_shared_count


def contains_all_stems(longer: str, shorter: str) -> bool:
    required_stems = extract_word_stems(shorter)
    return bool(required_stems) and required_stems <= extract_word_stems(longer)


def extract_entry_subject(text: str) -> str:
    """Return a thread's or project's name: its first line up to any colon or dash."""
    return re.split(
        r"[:;] | [—–-]+ |\n| \(", normalize_entry_text(text.partition("\n")[0]), maxsplit=1
    )[0]
