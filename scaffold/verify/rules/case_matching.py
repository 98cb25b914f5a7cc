"""Match the tests before a build with the tests after it."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

from scaffold.languages.cases import DiscoveredTest
from scaffold.languages.discovery import find_test_cases
from scaffold.languages.memoize import memoize_per_run
from scaffold.verify.context import FileChange, VerifyContext

_MIN_SIMILARITY = 0.5  # The Jaccard similarity of tokens that identifies a renamed and edited test.
_MIN_CONTAINMENT = 0.6  # The fraction of a test's tokens found in the test that absorbed it.
_MAX_COMPARISONS = 200_000  # Above this, edited tests are matched only within their own file.
_STOP_TOKENS = frozenset(
    re.findall(r"\w+", "assert assertEqual async await const def expect it self test toBe toEqual")
)


class LocatedTest(NamedTuple):
    change: FileChange
    case: DiscoveredTest


class MatchedTests(NamedTuple):
    pairs: list[tuple[LocatedTest, LocatedTest]]
    removed: list[LocatedTest]
    added: list[LocatedTest]


def match_tests(context: VerifyContext) -> MatchedTests:
    """Pair the tests in changed files by name, then by content, across files."""
    matching = MatchedTests([], [], [])
    for change in context.changes.values():
        before = find_test_cases(change.source or change.path, change.before)
        after = find_test_cases(change.path, change.after)
        if before is not None and after is not None:
            matching.removed.extend(LocatedTest(change, case) for case in before)
            matching.added.extend(LocatedTest(change, case) for case in after)
        else:
            context.record_unread(change.path, "its tests cannot be parsed")
    keys: Sequence[Callable[[LocatedTest], Hashable]] = (
        lambda test: (test.change.path, test.case.name, test.case.text),
        lambda test: (test.change.path, test.case.name),
        lambda test: (test.case.title, tokenize_test(test.case.text)),
        lambda test: tokenize_test(test.case.text),
        lambda test: test.case.name,
        lambda test: (test.change.path, test.case.title),
        # A change of framework may drop the prefix, as from `testAdds` to `@Test func adds`.
        lambda test: (test.change.path, test.case.title.lower().removeprefix("test").lstrip("_")),
    )
    for key in keys:
        matching = _pair_by_key(matching, key)
    return _pair_by_similarity(matching)


@memoize_per_run(max_size=4096)
def tokenize_test(text: str) -> frozenset[str]:
    """Return the identifiers and values in `text`, except those common to all tests."""
    return frozenset(re.findall(r"\w+", text)) - _STOP_TOKENS


def _pair_by_key(matching: MatchedTests, key: Callable[[LocatedTest], Hashable]) -> MatchedTests:
    if not matching.removed:
        return matching
    unmatched_by_key = defaultdict(list)
    for test in matching.added:
        unmatched_by_key[key(test)].append(test)
    removed = []
    for test in matching.removed:
        if candidates := unmatched_by_key.get(key(test)):
            matching.pairs.append((test, candidates.pop(0)))
        else:
            removed.append(test)
    return MatchedTests(
        matching.pairs, removed, [test for tests in unmatched_by_key.values() for test in tests]
    )


def _pair_by_similarity(matching: MatchedTests) -> MatchedTests:
    removed, added = dict(enumerate(matching.removed)), dict(enumerate(matching.added))
    for _, old_index, new_index in sorted(_iter_similarities(matching), reverse=True):
        if old_index in removed and (
            new_index in added or matching.added[new_index].case.is_parametrized
        ):
            matching.pairs.append((removed.pop(old_index), matching.added[new_index]))
            added.pop(new_index, None)
    return MatchedTests(matching.pairs, list(removed.values()), list(added.values()))


def _iter_similarities(matching: MatchedTests) -> Iterator[tuple[float, int, int]]:
    exceeds_limit = len(matching.removed) * len(matching.added) > _MAX_COMPARISONS
    groups = defaultdict(list)
    for new_index, test in enumerate(matching.added):
        groups[exceeds_limit and test.change.path].append(
            (new_index, tokenize_test(test.case.text), test.case)
        )
    for old_index, test in enumerate(matching.removed):
        old_tokens = tokenize_test(test.case.text)
        for new_index, new_tokens, case in groups[exceeds_limit and test.change.path]:
            shared_count = len(old_tokens & new_tokens)
            similarity = shared_count / (len(old_tokens) + len(new_tokens) - shared_count or 1)
            threshold = _MIN_SIMILARITY / 2 if case.title == test.case.title else _MIN_SIMILARITY
            is_contained = shared_count > _MIN_CONTAINMENT * len(old_tokens)
            if similarity >= threshold or (
                is_contained and (case.is_parametrized or _extends_title(case, test.case))
            ):
                yield similarity, old_index, new_index


def _extends_title(new_test: DiscoveredTest, old_test: DiscoveredTest) -> bool:
    """Return whether the new title only adds words, as `test_async_login` does to `test_login`."""
    return set(re.split(r"[\W_]+", old_test.title)) <= set(re.split(r"[\W_]+", new_test.title))
