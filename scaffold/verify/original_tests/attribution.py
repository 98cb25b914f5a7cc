"""Match the failures in a runner's output to original tests, and to the files that hid them."""

import re
from collections.abc import Iterator, Sequence

from scaffold.languages.cases import DiscoveredTest
from scaffold.languages.discovery import find_test_cases, is_collected_test_file
from scaffold.languages.file_types import get_file_name, get_file_stem
from scaffold.languages.registry import get_language
from scaffold.languages.runner_output import ReportedFailure
from scaffold.verify.context import VerifyContext
from scaffold.verify.original_tests.selection import ChangedTestFile, OriginalTest

_TITLE_PLACEHOLDER = re.compile(r"%[sdifjop#]|\$\{[^}]*\}|\$[\w.]+")


def names_current_test(context: VerifyContext, failures: list[ReportedFailure]) -> bool:
    return any(
        _find_failures(case, failures)
        for path, change in context.changes.items()
        for case in find_test_cases(path, change.after) or ()
    )


def match_failures(
    context: VerifyContext, files: Sequence[ChangedTestFile], failures: list[ReportedFailure]
) -> Iterator[tuple[ChangedTestFile, OriginalTest | None, str]]:
    """Yield each failed original test, with the file to blame and the runner's report."""
    candidates = [(file, file.path, test) for file in files for test in file.tests]
    if support_files := [file for file in files if not file.tests]:
        candidates += _iter_dependent_tests(context, files, support_files, failures)
    matches = [
        (file, path, test, test_failures)
        for file, path, test in candidates
        if (test_failures := _find_failures(test.case, failures))
    ]
    best_ranks: dict[str, tuple[bool, ...]] = {}
    ranked = []
    for file, path, test, test_failures in matches:  # Tests in several files may share a title.
        text = "\n".join(failure.text for failure in test_failures)
        scopes = re.split(r" > |\.|::", test.case.name)
        rank: tuple[bool, ...] = (get_file_stem(path) in text, all(map(text.__contains__, scopes)))
        rank += (not rank[1] and test.is_changed,)  # An inherited test runs under another class.
        best_ranks[test.case.title] = max(rank, best_ranks.get(test.case.title, rank))
        ranked.append((file, test, text, rank))
    for file, test, text, rank in ranked:
        if rank == best_ranks[test.case.title]:
            yield file, test, text


def _iter_dependent_tests(
    context: VerifyContext,
    files: Sequence[ChangedTestFile],
    support_files: list[ChangedTestFile],
    failures: list[ReportedFailure],
) -> Iterator[tuple[ChangedTestFile, str, OriginalTest]]:
    """Yield the unchanged tests that may have failed on a restored fixture or snapshot."""
    changed_paths = {file.change.source or file.path for file in files}
    report = "\n".join(failure.text for failure in failures)
    words = set(re.findall(r"\w+", report))
    for path in sorted(filter(is_collected_test_file, context.files_before - changed_paths)):
        source = context.read_before(path) or b""
        is_reported = words.issuperset(re.findall(r"\w+", get_file_stem(path)))
        if is_reported or not get_language(path).reports_test_file:
            text = source.decode(errors="replace") + path + report
            file = (filter_mentioned(support_files, text) or support_files)[0]
            for case in find_test_cases(path, source) or ():
                yield file, path, OriginalTest(case, case, path)


def filter_mentioned(files: Sequence[ChangedTestFile], text: str) -> list[ChangedTestFile]:
    words = set(re.findall(r"[\w-]+", text))
    return [file for file in files if get_file_name(file.path) in text] or [
        file for file in files if get_file_stem(file.path) in words
    ]


def _find_failures(case: DiscoveredTest, failures: list[ReportedFailure]) -> list[ReportedFailure]:
    parts = _TITLE_PLACEHOLDER.split(case.title)
    if not any(part.strip() for part in parts):
        return []
    # The title is followed by the end of the line, a duration or a parameter, but not by a word.
    pattern = rf"(?<![\w/]){'.*'.join(map(re.escape, parts))}(?![\w.-]| (?!FAILED|stdout)[a-zA-Z])"
    return [
        failure
        for failure in failures
        if parts[0] in failure.heading and re.search(pattern, failure.heading)
    ]
