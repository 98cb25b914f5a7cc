"""Rule for new tests that cannot fail on a wrong result."""

import re
from collections import defaultdict
from collections.abc import Iterator

from scaffold.core.findings import Finding, RuleId, make_warning
from scaffold.core.text import pluralize
from scaffold.languages.cases import AssertionLevel, DiscoveredTest, SkipLevel, format_test_titles
from scaffold.verify.context import VerifyContext
from scaffold.verify.rules.case_matching import match_tests

TEST_ASSERTS_NOTHING = RuleId("test-asserts-nothing")

# A smoke test only has to run to completion, so it needs no assertion.
_SMOKE_TEST = re.compile(
    r"(not|n'?t|no|never|without)[ _](\w+[ _])?(rais|throw|crash|fail|error|exception|panic|hang)"
    r"|smoke|compiles|importable|type[ _-]?check",
    re.IGNORECASE,
)


def check_vacuous_tests(context: VerifyContext) -> Iterator[Finding]:
    cases_by_path = defaultdict(list)
    for change, case in match_tests(context).added:
        if case.is_collected and _is_vacuous_test(case):
            cases_by_path[change.path].append(case)
    for path, cases in cases_by_path.items():
        cases.sort(key=lambda case: case.line)
        names = format_test_titles(cases)
        message = f"{pluralize(len(cases), 'new test')} cannot fail on a wrong result: {names}."
        fix = "Assert on the result of the code under test, and do not skip the test."
        yield make_warning(TEST_ASSERTS_NOTHING, message, path, cases[0].line, fix=fix)


def _is_vacuous_test(case: DiscoveredTest) -> bool:
    if case.skip is SkipLevel.ALWAYS:
        return True
    return case.classify_assertions() is AssertionLevel.NONE and not _SMOKE_TEST.search(
        f"{case.title} {case.text}"
    )
