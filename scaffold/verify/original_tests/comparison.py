"""Compare the assertions of an original test with those of its successor, without running them."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from scaffold.languages.assertion_text import (
    Statement,
    count_literals,
    iter_statements,
    list_tokens,
)
from scaffold.languages.registry import get_grammar
from scaffold.verify.original_tests.selection import ChangedTestFile, OriginalTest, split_lines

_EXPECTED_VALUE = re.compile(r"\b(want|expected)\w*\s*(:?=|:)", re.IGNORECASE)
_TABLE_ROW = re.compile(r"[(\[{].*[)\]}],$")
_MIN_SIMILARITY = 0.5
_MAX_COMPARISONS = 2_500


class AssertionChange(NamedTuple):
    old: str
    new: str  # Empty if nothing took its place.


def find_changed_assertion(old_text: str, new_text: str, hint: str = "") -> AssertionChange | None:
    """Return the change that best shows how `new_text` differs.

    An assertion that the runner's output `hint` quotes is preferred.
    """
    removed, added = _diff_statements(old_text, new_text)
    if not removed:
        assertions = (item.text for item in iter_statements(old_text) if item.is_assertion)
        return AssertionChange(next(assertions, ""), added[0].text) if added else None
    old = max(removed, key=lambda item: (item.is_assertion, item.text in hint))
    candidates = [item for item in added if item.is_assertion] or added
    new = max(candidates, key=lambda item: _measure_similarity(old, item), default=None)
    return AssertionChange(old.text, new.text if new else "")


def iter_weakened_assertions(
    file: ChangedTestFile, retired_names: set[str]
) -> Iterator[tuple[OriginalTest | None, AssertionChange]]:
    """Yield each test of `file` that expects another value, or checks its value more loosely.

    A language whose tests cannot be told apart is compared as a whole, and yields no test.
    """
    before, after = (
        "\n".join(split_lines(text)) for text in (file.change.before, file.change.after)
    )
    pairs: list[tuple[OriginalTest | None, str, str]] = [
        (test, test.case.text, test.successor.text)
        for test in file.tests
        if test.successor and test.is_changed
    ]
    if not file.tests and get_grammar(file.path):
        pairs = [(None, before, after)]
    added_in_file = _diff_statements(before, after)[1] if pairs else []
    for test, old_text, new_text in pairs:
        removed, added = _diff_statements(old_text, new_text)
        if len(removed) * len(added) > _MAX_COMPARISONS:
            continue  # The test was rewritten, so no pairing of its statements is reliable.
        for old in filter(_states_expectation, removed):
            candidates = filter(_states_expectation, added)
            new = max(candidates, key=lambda item: _measure_similarity(old, item), default=None)
            if new and _is_weakened(old, new, added_in_file, retired_names):
                yield test, AssertionChange(old.text, new.text)
                break


def _is_weakened(
    old: Statement, new: Statement, added_in_file: list[Statement], retired_names: set[str]
) -> bool:
    if _measure_similarity(old, new) < _MIN_SIMILARITY:
        return False
    old_values, new_values = count_literals(old.text), count_literals(new.text)
    is_loosened = old.is_exact and new.is_loose
    is_kept_elsewhere = old_values and any(
        old_values <= count_literals(item.text) and not (is_loosened and item.is_loose)
        for item in added_in_file
    )
    if is_kept_elsewhere or is_loosened:
        return not is_kept_elsewhere
    lost_values = old_values - new_values
    if any(retired_names.intersection(list_tokens(value)) for value in lost_values):
        return False
    # If only values differ, the same expression is now expected to give another result.
    return bool(lost_values and new_values - old_values) and (
        _count_names(old) - Counter(retired_names) <= _count_names(new)
    )


def _states_expectation(statement: Statement) -> bool:
    text = statement.text
    return bool(statement.is_assertion or _EXPECTED_VALUE.search(text) or _TABLE_ROW.match(text))


def _count_names(statement: Statement) -> Counter[str]:
    value_tokens = Counter(list_tokens(" ".join(count_literals(statement.text).elements())))
    names = Counter(token.lower() for token in list_tokens(statement.text) if token.isidentifier())
    names.subtract(token.lower() for token in value_tokens.elements())
    return Counter(name for name in +names if not name.endswith(("true", "false")))


def _diff_statements(old_text: str, new_text: str) -> tuple[list[Statement], list[Statement]]:
    """Return the statements that only `old_text` has, and those that only `new_text` has."""
    old, new = (
        {tuple(list_tokens(item.text)): item for item in iter_statements(text)}
        for text in (old_text, new_text)
    )
    return (
        [item for tokens, item in old.items() if tokens and tokens not in new],
        [item for tokens, item in new.items() if tokens and tokens not in old],
    )


def _measure_similarity(old: Statement, new: Statement) -> float:
    return SequenceMatcher(None, list_tokens(old.text), list_tokens(new.text)).ratio()
