"""Report existing tests that the build changed, and that the new code no longer satisfies."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from scaffold.core.errors import ScaffoldError
from scaffold.core.findings import Finding, RuleId, make_error, make_warning
from scaffold.core.secrets import redact_secrets
from scaffold.core.text import format_list, pluralize, truncate_text
from scaffold.languages.runner_output import find_failure_reason
from scaffold.markdown.inline import collapse_whitespace, format_code_span
from scaffold.progress.changed_tests import record_changed_tests
from scaffold.progress.digest_cache import DigestCache, Digests
from scaffold.verify.original_tests.comparison import (
    AssertionChange,
    find_changed_assertion,
    iter_weakened_assertions,
)
from scaffold.verify.original_tests.plan_intent import PlanIntent, asks_only_for_new_tests
from scaffold.verify.original_tests.rerun import FailedTest, RerunResult, rerun_original_tests
from scaffold.verify.original_tests.selection import ChangedTestFile, OriginalTest, split_lines
from scaffold.verify.sandbox_gates import GateInputs

ORIGINAL_TEST_FAILS = RuleId("original-test-fails")
ASSERTION_CHANGED = RuleId("assertion-changed")

_MAX_LISTED_TESTS = 20
_MAX_CODE_LENGTH = 160
_FIX = (
    "Make the code satisfy the original test. If the new behaviour is intended, a person runs "
    "`scaffold approve`."
)


class OriginalTestsResult(NamedTuple):
    findings: list[Finding]
    summary: str  # For the report's line, if there are no findings.
    not_checked: list[str]


def check_original_tests(
    inputs: GateInputs, changed_files: Sequence[ChangedTestFile], approved: Digests
) -> OriginalTestsResult:
    """Rerun the originals of `changed_files`, except those `approved` with their current digest."""
    digest_cache = DigestCache(inputs.build.root)
    approved_paths = approved.keys() - digest_cache.find_changed_paths(approved)
    files = [file for file in changed_files if file.path not in approved_paths]
    if not files:
        return OriginalTestsResult([], "changes approved", [])
    intent = PlanIntent(inputs.context)
    try:
        result = rerun_original_tests(inputs, files, approved_paths, intent)
    except (ScaffoldError, OSError) as error:
        result = RerunResult(skip_reasons={file.path: str(error).rstrip(".") for file in files})
    findings = []
    for file in files:
        if failures := [failure for failure in result.failures if failure.file is file]:
            findings.append(_report_failures(inputs, file, failures))
        elif reason := result.skip_reasons.get(file.path):
            findings += _report_changed_assertions(file, intent, reason)
    record_changed_tests(inputs.build, digest_cache.get_digests(item.path for item in findings))
    paths_by_reason: dict[str, list[str]] = {}
    for path, reason in result.skip_reasons.items():
        paths_by_reason.setdefault(reason, []).append(format_code_span(path))
    notes = [
        f"The original {format_list(paths, 3)}, except by comparing assertions: {reason}."
        for reason, paths in paths_by_reason.items()
    ]
    rerun_count = len(files) - len(result.skip_reasons)
    count_text = pluralize(len(files), "changed file")
    summary = (
        f"{rerun_count:,} of {count_text} rerun" if notes else f"originals pass ({count_text})"
    )
    return OriginalTestsResult(findings, summary, notes)


def _report_failures(
    inputs: GateInputs, file: ChangedTestFile, failures: list[FailedTest]
) -> Finding:
    failures = list({item.test and item.test.case.name: item for item in failures}.values())
    tests = [failure.test for failure in failures if failure.test]
    subject = pluralize(len(tests), "original test") if tests else "its original version"
    headline = (
        f"The build changed this file, and with the new code gate {failures[0].gate_id} fails "
        f"on {subject}."
    )
    details = [_describe_failure(failure) for failure in failures]
    # A snapshot or fixture is declared along with the tests that use it.
    paths = {file.path, file.change.source, *(test.successor_path for test in tests)}
    steps = [step for step in inputs.context.steps if not paths.isdisjoint(step.paths)]
    is_error = file.change.is_certain and asks_only_for_new_tests(steps)
    if is_error:
        headline += (
            f" Step {steps[0].id} asks only for new tests."
            if steps
            else " No step declares this file."
        )
    make_finding = make_error if is_error else make_warning
    message = _join_details(headline, details)
    return make_finding(ORIGINAL_TEST_FAILS, message, file.path, _find_line(file, tests), fix=_FIX)


def _describe_failure(failure: FailedTest) -> str:
    test, change = failure.test, None
    if test and test.is_changed:
        new_text = test.successor.text if test.successor else ""
        change = find_changed_assertion(test.case.text, new_text, failure.output)
    if change is None:  # A helper, fixture or snapshot changed.
        file_change = failure.file.change
        before, after = ("\n".join(split_lines(c)) for c in (file_change.before, file_change.after))
        if "\0" not in before + after:
            change = find_changed_assertion(before, after, failure.output)
    return _describe_change(test, change, find_failure_reason(failure.output))


def _report_changed_assertions(
    file: ChangedTestFile, intent: PlanIntent, reason: str
) -> Iterator[Finding]:
    changes = list(iter_weakened_assertions(file, intent.retired_names))
    if changes:
        tests = [test for test, _ in changes if test]
        headline = (
            f"The build changed what {pluralize(len(changes), 'existing test')} must show. "
            f"The original was not rerun, as {reason}."
        )
        message = _join_details(headline, [_describe_change(*change) for change in changes])
        yield make_warning(ASSERTION_CHANGED, message, file.path, _find_line(file, tests), fix=_FIX)


def _describe_change(
    test: OriginalTest | None, change: AssertionChange | None, reason: str = ""
) -> str:
    lines = [f"{_format_code(test.case.name)}:"] if test else []
    change = change and _trim_common_prefix(change)
    if change and change.old:
        lines.append(f"  was: {_format_code(change.old)}")
    if change:
        lines.append(f"  now: {_format_code(change.new) if change.new else 'removed'}")
    if reason:
        lines.append(f"  failure: {_format_code(reason)}")
    return "\n".join(lines)


def _trim_common_prefix(change: AssertionChange) -> AssertionChange:
    """Drop the start of a long assertion, so that truncation does not hide where it differs."""
    old, new = map(redact_secrets, change)
    differences = (
        index for index, character in enumerate(old) if character != new[index : index + 1]
    )
    start = next(differences, len(old)) - _MAX_CODE_LENGTH // 4
    is_long = max(len(old), len(new)) > _MAX_CODE_LENGTH
    return (
        AssertionChange(f"…{old[start:]}", f"…{new[start:]}") if is_long and start > 0 else change
    )


def _format_code(code: str) -> str:
    # Redact before truncating, since a truncated secret is not recognized.
    code = collapse_whitespace(redact_secrets(code))
    return format_code_span(truncate_text(code, _MAX_CODE_LENGTH))


def _join_details(headline: str, details: list[str]) -> str:
    omitted_count = len(details) - _MAX_LISTED_TESTS
    omission = [f"… and {omitted_count:,} more."] if omitted_count > 0 else []
    return "\n".join(filter(None, (headline, *details[:_MAX_LISTED_TESTS], *omission)))


def _find_line(file: ChangedTestFile, tests: list[OriginalTest]) -> int | None:
    lines = (t.successor.line for t in tests if t.successor and t.successor_path == file.path)
    return min(lines, default=None)
