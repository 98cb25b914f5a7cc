"""Preprocess text for SQLite's tokenizer, which splits neither camelCase nor CJK text."""

import re
import unicodedata
from functools import cache

FTS_TOKENIZER = "porter unicode61 remove_diacritics 2"
_ANSI_COLOR_PATTERN = r"\x1b\[[\d;]*m"  # Occurs in pasted terminal output.

# Each starts with a plain character class, which the regex engine skips to quickly.
_CAMEL_CASE_BOUNDARY = re.compile(r"[A-Z](?:(?<=[a-z0-9].)|(?<=[A-Z].)(?=[a-z]{2}))")
_NON_ASCII_RUN = re.compile(r"[^\x00-\x7f]+")


def prepare_search_text(text: str) -> str:
    """Expand `parseInvoice` to `parse Invoice parseInvoice`, and make each ideograph a word."""
    if "\x1b" in text:
        text = re.sub(_ANSI_COLOR_PATTERN, " ", text)
    if not text.isascii():
        text = _NON_ASCII_RUN.sub(_separate_cjk_characters, fold_unicode(text))
    split_text = split_camel_case(text)
    if len(split_text) == len(text):
        return text
    split_words = set(split_text.split())
    return " ".join([split_text, *(word for word in text.split() if word not in split_words)])


def fold_unicode(text: str) -> str:
    """Normalize full-width, decomposed and ligature forms."""
    return unicodedata.normalize("NFKC", text).replace("ß", "ss")


def split_camel_case(text: str) -> str:
    return _CAMEL_CASE_BOUNDARY.sub(lambda match: f" {match[0]}", text)


@cache
def is_cjk_character(character: str) -> bool:
    """Return whether `character` is Chinese, Japanese or Korean."""
    return character.isalpha() and unicodedata.east_asian_width(character) == "W"


def count_words(text: str) -> int:
    """Count the words in `text`; two CJK characters count as one word."""
    if text.isascii():
        return len(text.split())
    return (
        len(text.split()) + sum(map(is_cjk_character, "".join(_NON_ASCII_RUN.findall(text)))) // 2
    )


def estimate_page_words(text: str) -> int:
    """Return the page space of `text` in words; a long token such as a hash counts as several."""
    return max(count_words(text), len(text) // 12)


def _separate_cjk_characters(match: re.Match[str]) -> str:
    return "".join(
        f" {character} " if is_cjk_character(character) else character for character in match[0]
    )
