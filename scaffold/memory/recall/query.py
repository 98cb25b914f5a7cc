"""Convert arbitrary text to search terms. Input is never interpreted as FTS syntax."""

import unicodedata
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from scaffold.memory.recall.english import STOP_WORDS, get_word_forms
from scaffold.memory.recall.tokenizer import fold_unicode, is_cjk_character, split_camel_case

MAX_QUERY_LENGTH = 10_000
_MAX_TERMS = 64
_MAX_PROXIMITY_WORDS = 10
_JOINERS = "_./-"
_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_MIN_PREFIX_LENGTH = 4
_TYPO_WORD_LENGTHS = range(6, 16)
_SUBWORD_WEIGHT = 0.6
_LOW_WEIGHT = 0.3


class SearchTerm(NamedTuple):
    """A word and its FTS `expression`. Derived terms have less `weight` than literal ones."""

    word: str
    expression: str
    weight: float = 1.0
    is_literal: bool = True


def parse_query_terms(text: str) -> list[SearchTerm]:
    """Return the terms of `text`. Stop words are used only if there are no other terms."""
    terms = [term for word in iter_query_words(text) for term in build_word_terms(word)]
    significant_terms = [term for term in terms if term.word not in STOP_WORDS]
    return deduplicate_terms(significant_terms or terms)[:_MAX_TERMS]


def deduplicate_terms(terms: list[SearchTerm]) -> list[SearchTerm]:
    """Return each expression's highest-weighted term, in descending order of weight."""
    terms_by_expression: dict[str, SearchTerm] = {}
    for term in sorted(terms, key=lambda term: -term.weight):
        terms_by_expression.setdefault(term.expression, term)
    return list(terms_by_expression.values())


def build_proximity_terms(terms: list[SearchTerm]) -> list[SearchTerm]:
    """Return NEAR terms for adjacent query words, so that proximity raises the score."""
    words = [term.word for term in terms if term.is_literal and term.word.isalpha()]
    return [
        SearchTerm(
            f"{first} {second}", f'NEAR("{first}" "{second}", 3)', _LOW_WEIGHT, is_literal=False
        )
        for first, second in pairwise(words[:_MAX_PROXIMITY_WORDS])
    ]


def build_fuzzy_term(term: SearchTerm) -> SearchTerm:
    """Expand an unmatched `term` to a prefix match and likely typos."""
    word = term.word
    if len(word) < _MIN_PREFIX_LENGTH or not (word.isascii() and word.isalpha()):
        return term
    typo_expressions = (
        [_quote_alternatives(_generate_typos(word))] if len(word) in _TYPO_WORD_LENGTHS else []
    )
    return SearchTerm(
        word,
        join_alternatives([f'"{word}"*', *typo_expressions]),
        term.weight * _SUBWORD_WEIGHT,
        is_literal=False,
    )


def _generate_typos(word: str) -> list[str]:
    """Return `word` with one deletion, insertion or transposition after its first letter."""
    splits = [(word[:index], word[index:]) for index in range(1, len(word))]
    return [
        *(head + tail[1:] for head, tail in splits),
        *(head + tail[1:2] + tail[0] + tail[2:] for head, tail in splits),
        *(head + letter + tail for head, tail in splits for letter in _LETTERS),
    ]


def join_alternatives(expressions: list[str]) -> str:
    return " OR ".join(expressions)


def iter_query_words(text: str) -> Iterator[str]:
    """Yield the words, identifiers, paths and runs of unspaced script in `text`."""
    for kind, characters in groupby(fold_unicode(text[:MAX_QUERY_LENGTH]), _classify_character):
        if kind and (word := "".join(characters).strip(_JOINERS)):
            yield word


def _classify_character(character: str) -> str:
    if is_cjk_character(character):
        return "unspaced"
    return "word" if character in _JOINERS or unicodedata.category(character)[0] in "LNM" else ""


def build_word_terms(word: str) -> list[SearchTerm]:
    """Return terms for `word`: the whole identifier in any naming style, and each subword."""
    spaced = word.translate(dict.fromkeys(map(ord, _JOINERS), " ")).strip()
    if spaced and is_cjk_character(spaced[0]):
        return _build_cjk_terms(spaced)
    subwords = split_camel_case(spaced).lower().split()
    terms = [
        SearchTerm(subword, _quote_alternatives(get_word_forms(subword))) for subword in subwords
    ]
    if len(terms) < 2:
        return terms
    spellings = [" ".join(subwords), spaced.lower(), "".join(subwords)]
    subword_terms = (term._replace(weight=_SUBWORD_WEIGHT, is_literal=False) for term in terms)
    return [SearchTerm(word, _quote_alternatives(spellings)), *subword_terms]


def _quote_alternatives(phrases: list[str]) -> str:
    return join_alternatives([f'"{phrase}"' for phrase in dict.fromkeys(phrases)])


def _build_cjk_terms(run: str) -> list[SearchTerm]:
    """Use bigrams as words. Hiragana-only terms are mostly grammar and are dropped."""
    bigrams = [
        SearchTerm(first + second, f'"{first} {second}"', is_literal=len(run) == 2)
        for first, second in pairwise(run)
    ]
    unigrams = [SearchTerm(first, f'"{first}"', _LOW_WEIGHT, is_literal=False) for first in run]
    significant_terms = [term for term in bigrams + unigrams if not _is_hiragana(term.word)]
    return (significant_terms or bigrams) if bigrams else [SearchTerm(run, f'"{run}"')]


def _is_hiragana(text: str) -> bool:
    return all("ぁ" <= character <= "ゟ" for character in text)
