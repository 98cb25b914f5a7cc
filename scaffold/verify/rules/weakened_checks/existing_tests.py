"""Detect existing tests that the build deleted, skipped or stripped of assertions."""

import re
from collections import defaultdict
from collections.abc import Iterator
from posixpath import basename, splitext

from scaffold.core.findings import RuleId
from scaffold.core.text import pluralize
from scaffold.languages.cases import AssertionLevel, DiscoveredTest, SkipLevel, format_test_titles
from scaffold.languages.discovery import find_test_cases, is_collected_test_file
from scaffold.languages.file_types import (
    is_fixture_path,
    is_python_path,
    is_unsupported_language_test,
    is_vendored_or_generated,
)
from scaffold.languages.registry import get_language
from scaffold.verify.context import FileChange, VerifyContext
from scaffold.verify.rules.case_matching import LocatedTest, match_tests, tokenize_test
from scaffold.verify.rules.merged_tests import is_merged_test
from scaffold.verify.rules.weakened_checks.models import Weakening

TEST_SKIPPED = RuleId("test-skipped")
TEST_EMPTIED = RuleId("test-emptied")
TEST_DELETED = RuleId("test-deleted")
_MAX_SEARCHED_TITLES = 50
_RULES_BY_WEAKENING_KIND = {
    "deleted": (TEST_DELETED, "deleted {}"),
    "commented": (TEST_DELETED, "commented out {}"),
    "uncollected": (TEST_DELETED, "hid {} from the test runner"),
    "shortened": (TEST_DELETED, "removed inputs from {}"),
    "skipped": (TEST_SKIPPED, "skipped {}"),
    "thinned": (TEST_EMPTIED, "removed assertions from {}"),
    "emptied": (TEST_EMPTIED, "left no working assertion in {}"),
}
_ASSERTION = re.compile(r"(self\.|await )?(assert|expect\(|require\.[A-Z])")


def detect_weakened_tests(context: VerifyContext) -> Iterator[Weakening]:
    tests_by_kind = defaultdict(list)
    for kind, test, line in _classify_test_changes(context):
        if _is_first_party(test.change.source or test.change.path):
            tests_by_kind[test.change.path, kind].append((test.case, line))
    for (path, kind), tests in tests_by_kind.items():
        rule, template = _RULES_BY_WEAKENING_KIND[kind]
        names = format_test_titles(case for case, _ in tests)
        description = template.format(f"{pluralize(len(tests), 'existing test')} ({names})")
        yield Weakening(rule, context.changes[path], description, tests[0][1])
    yield from _detect_deleted_test_files(context)


def _classify_test_changes(context: VerifyContext) -> Iterator[tuple[str, LocatedTest, int | None]]:
    matching = match_tests(context)
    removed_tests = [old_test for old_test in matching.removed if _is_enabled_test(old_test.case)]
    duplicates = _find_duplicate_tests(context, {old_test.case.title for old_test in removed_tests})
    for old_test in removed_tests:
        has_duplicate = (old_test.case.title, tokenize_test(old_test.case.text)) in duplicates
        if not has_duplicate and not is_merged_test(context, old_test):
            yield _classify_removed_test(old_test)
    for old_test, new_test in matching.pairs:
        if not _is_enabled_test(old_test.case):
            continue
        line = new_test.case.line if new_test.change is old_test.change else None
        if not new_test.case.is_collected and not _is_imported_by_test_file(context, new_test):
            yield "uncollected", old_test, line
        elif new_test.case.skip > old_test.case.skip:
            yield "skipped", old_test, line
        elif new_test.case.text != old_test.case.text and _has_lost_all_assertions(
            old_test.case, new_test.case
        ):
            yield "emptied", old_test, line
        elif new_test.case.text != old_test.case.text and _has_removed_assertions(
            old_test.case, new_test
        ):
            yield "thinned", old_test, line
        elif (
            0 < new_test.case.parameter_set_count < old_test.case.parameter_set_count
            and _has_removed_parameters(old_test.case, new_test.case, matching.added)
        ):
            yield "shortened", old_test, line


def _is_enabled_test(case: DiscoveredTest) -> bool:
    return case.is_collected and case.skip is not SkipLevel.ALWAYS


def _find_duplicate_tests(
    context: VerifyContext, test_titles: set[str]
) -> set[tuple[str, frozenset[str]]]:
    """Return the enabled tests with `test_titles` in files that the build did not change."""
    if not 0 < len(test_titles) <= _MAX_SEARCHED_TITLES:
        return set()
    encoded_titles = [title.encode() for title in test_titles]
    sources = {
        path: context.read_after(path) or b""
        for path in context.files
        if is_collected_test_file(path)
    }
    return {
        (case.title, tokenize_test(case.text))
        for path, source in sources.items()
        if path not in context.changes and any(title in source for title in encoded_titles)
        for case in find_test_cases(path, source) or ()
        if _is_enabled_test(case)
    }


def _classify_removed_test(old_test: LocatedTest) -> tuple[str, LocatedTest, int | None]:
    """Classify how `old_test` was removed.

    A text search suffices: only the message depends on it.
    """
    source = (old_test.change.after or b"").decode(errors="replace")
    for line_number, line in enumerate(source.split("\n"), 1):
        if old_test.case.title in line and line.lstrip().startswith(("#", "//", "/*", "*")):
            return "commented", old_test, line_number
    path = old_test.change.path
    body = _collect_code_lines(path, old_test.case.text.partition("\n")[2])
    is_named = old_test.case.title.lower().removeprefix("test") in source.lower()
    return (
        "uncollected" if is_named and body <= _collect_code_lines(path, source) else "deleted",
        old_test,
        None,
    )


def _is_imported_by_test_file(context: VerifyContext, test: LocatedTest) -> bool:
    """Return whether `test` moved to a mixin or shared suite that a collected file imports."""
    path = test.change.path
    name = test.case.name.partition(".")[0] if is_python_path(path) else splitext(basename(path))[0]
    import_pattern = re.compile(
        rb"(import|from|require)\b(.*|\s*\([^)]*)\b%s\b" % re.escape(name.encode())
    )
    test_changes = (
        change
        for change in context.changes.values()
        if change.path != path and is_collected_test_file(change.path)
    )
    return any(import_pattern.search(test_change.after or b"") for test_change in test_changes)


def _has_lost_all_assertions(old: DiscoveredTest, new: DiscoveredTest) -> bool:
    assertion_level = new.classify_assertions()
    if assertion_level is AssertionLevel.DEFINITE or assertion_level >= old.classify_assertions():
        return False
    # A call is not treated as an assertion helper if the old test already made it.
    return assertion_level is AssertionLevel.NONE or tokenize_test(new.text) - {
        "pass",
        "return",
    } <= tokenize_test(old.text)


def _has_removed_assertions(old: DiscoveredTest, new: LocatedTest) -> bool:
    """Return whether assertions were removed from the file and the test gained no lines."""
    path = new.change.path
    before, after = _collect_code_lines(path, old.text), _collect_code_lines(path, new.case.text)
    removed_assertions = [
        line
        for line in (before - after if after <= before else ())
        if _ASSERTION.match(line) or re.search(get_language(path).assertion_pattern, line)
    ]
    source = (new.change.after or b"").decode(errors="replace") if removed_assertions else ""
    return not _collect_code_lines(path, source).issuperset(removed_assertions)


def _has_removed_parameters(
    old: DiscoveredTest, new: DiscoveredTest, added_tests: list[LocatedTest]
) -> bool:
    """Return whether the parameter list only shrank and no added test covers the removed values."""
    before, after = tokenize_test(old.text), tokenize_test(new.text)
    return after < before and not any(
        before - after <= tokenize_test(added_test.case.text) for added_test in added_tests
    )


def _collect_code_lines(path: str, text: str) -> set[str]:
    lines, prefixes = map(str.strip, text.split("\n")), get_language(path).line_comment_prefixes
    return {line for line in lines if not line.startswith(prefixes)} - {"", "pass"}


def _detect_deleted_test_files(context: VerifyContext) -> Iterator[Weakening]:
    created_names = {
        basename(change.path) for change in context.changes.values() if change.before is None
    }
    for path, change in context.removed_files.items():
        if (
            _is_unparsed_test_file(path, change.before)
            and basename(path) not in created_names
            and not _is_still_test_file(change)
        ):
            yield Weakening(TEST_DELETED, change, f"removed the existing test file `{path}`")


def _is_unparsed_test_file(path: str, source: bytes | None) -> bool:
    """Return whether `path` is named like a test file, but its tests cannot be listed."""
    has_unknown_tests = is_unsupported_language_test(path) or (
        get_language(path).may_miss_tests
        and is_collected_test_file(path)
        and not find_test_cases(path, source)
    )
    return has_unknown_tests and _is_first_party(path)


def _is_first_party(path: str) -> bool:
    return not (is_fixture_path(path) or is_vendored_or_generated(path))


def _is_still_test_file(change: FileChange) -> bool:
    return (
        change.after is not None
        and (is_unsupported_language_test(change.path) or is_collected_test_file(change.path))
        and _is_first_party(change.path)
    )
