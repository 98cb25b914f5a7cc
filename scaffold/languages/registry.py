"""The supported languages. To add one, write its module and list it in `LANGUAGE_MODULES`."""

from collections.abc import Callable
from functools import cache
from importlib import import_module

from scaffold.languages.base import Language
from scaffold.languages.other import OTHER_LANGUAGES

# Each module defines `LANGUAGE`. They are imported on first use, which most commands never reach.
LANGUAGE_MODULES = (
    "scaffold.languages.python.language",
    "scaffold.languages.javascript.language",
    "scaffold.languages.go",
    "scaffold.languages.rust",
    "scaffold.languages.java",
    "scaffold.languages.kotlin",
    "scaffold.languages.csharp",
    "scaffold.languages.swift",
    "scaffold.languages.ruby",
)

_UNKNOWN_LANGUAGE = Language("unknown")


@cache
def get_languages() -> tuple[Language, ...]:
    """Return every language, in order of precedence."""
    return (*(import_module(name).LANGUAGE for name in LANGUAGE_MODULES), *OTHER_LANGUAGES)


def get_language(path: str) -> Language:
    """Return the language of `path`. An unknown extension gets one with every feature off."""
    extension = _get_extension(path)
    for language in get_languages():
        if extension in language.grammars:
            return language
    return _UNKNOWN_LANGUAGE


def join_language_patterns(get_pattern: Callable[[Language], str]) -> str:
    """Return a regular expression that matches what the pattern of any language matches."""
    return "|".join(f"(?:{get_pattern(language)})" for language in get_languages())


def get_grammar(path: str) -> str | None:
    """Return the name of the ast-grep grammar for `path`, if it has one."""
    return get_language(path).grammars.get(_get_extension(path))


def _get_extension(path: str) -> str:
    return path[path.rfind(".") :]
