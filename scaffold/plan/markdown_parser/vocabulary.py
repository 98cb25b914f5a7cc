"""Match text against the keyword tables in `vocabulary.toml`."""

import re
import tomllib
from functools import cache
from importlib.resources import files

_TABLES: dict[str, dict[str, list[str]]] = tomllib.loads(
    files(__package__).joinpath("vocabulary.toml").read_text("utf-8")
)


def list_vocabulary_entries(table: str) -> list[str]:
    return list(_TABLES[table])


@cache
def compile_keyword_pattern(template: str) -> re.Pattern[str]:
    """Compile a regex in which `<table.entry>` matches any keyword of that entry.

    Only Latin letters and digits continue a word, since Chinese and Japanese have no spaces.
    """

    def expand_reference(match: re.Match[str]) -> str:
        table = _TABLES[match[1]]
        choices = (
            table[match[2]]
            if match[2] != "any"
            else [keyword for keywords in table.values() for keyword in keywords]
        )
        uncaptured = re.sub(r"(?<!\\)\((?!\?)", "(?:", "|".join(choices))
        return f"(?:{_WORD_START}(?:{uncaptured}){_WORD_END})"

    return re.compile(re.sub(r"<(\w+)\.([\w ]+)>", expand_reference, template), re.IGNORECASE)


_WORD_START = r"(?-i:(?<![A-Za-z0-9_À-ÿ])|(?![A-Za-z]))"
_WORD_END = r"(?-i:(?![A-Za-z0-9_À-ÿ])|(?<![A-Za-z]))"


def contains_keyword(entry: str, text: str) -> bool:
    """Return whether `text` contains a keyword of `entry`."""
    return bool(compile_keyword_pattern(f"<{entry}>").search(text))


def starts_with_keyword(entry: str, text: str) -> bool:
    return bool(compile_keyword_pattern(rf"\W*+<{entry}>").match(text))


def is_keyword(entry: str, text: str) -> bool:
    """Return whether all of `text` is a keyword of `entry`."""
    return bool(compile_keyword_pattern(f"<{entry}>").fullmatch(text))


def find_verb_action(text: str) -> str:
    """Return the action of the first verb in `text`, or an empty string."""
    verb = compile_keyword_pattern("<actions.any>").search(text)
    return _look_up_action(verb[0].lower()) if verb else ""


@cache
def _look_up_action(verb: str) -> str:
    names = list_vocabulary_entries("actions")
    return next((name for name in names if is_keyword(f"actions.{name}", verb)), "")
