"""The language-independent model of a test case."""

import re
from collections.abc import Callable, Iterable
from enum import IntEnum
from typing import NamedTuple

from scaffold.core.text import format_list, truncate_text

# A function with such a name may assert on behalf of a test.
ASSERTION_HELPER_PATTERN = re.compile(
    r"assert|expect|check|verify|valid|ensure|should|must|match|compare|equal|snapshot|raise|fail"
    r"|throw|test|round_?trip|wait_?for",
    re.IGNORECASE,
)
TEST_SUPPORT_PATTERN = re.compile(r"test|spec|helper|support|fixture|harness", re.IGNORECASE)


class SkipLevel(IntEnum):
    NEVER = 0
    CONDITIONAL = 1
    ALWAYS = 2


class AssertionLevel(IntEnum):
    NONE = 0
    POSSIBLE = 1  # It calls a function that is defined outside this file.
    DEFINITE = 2


class DiscoveredTest(NamedTuple):
    name: str  # Qualified by the enclosing classes or suites.
    title: str
    line: int
    text: str  # Its source, without the name.
    skip: SkipLevel
    classify_assertions: Callable[[], AssertionLevel]  # Slow, so called only for changed tests.
    is_collected: bool = True  # Whether a runner finds it by its usual naming rules.
    is_parametrized: bool = False  # Whether it runs once for each of several inputs.
    parameter_set_count: int = 0  # The number of inputs, if they are literals.


def format_test_titles(cases: Iterable[DiscoveredTest]) -> str:
    return format_list(
        [f"`{truncate_text(' '.join(case.title.split()), 60)}`" for case in cases], max_count=3
    )
