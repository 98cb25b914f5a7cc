"""Find the failures that a test runner's output reports, without knowing which runner it is."""

import re
from typing import NamedTuple

_FAILURE_HEADING = re.compile(
    r"^[ \t]*(?:(?:SUB)?FAIL(?:ED)?\b|ERROR[: ]|not ok\b|--- FAIL|\(fail\)|\[ERROR\]|Failed |\d+\) "
    r"|[✖✗✕×✘●]|_{2,} \S|-{4} \S+ stdout|rspec \./).*"
    r"|^.*(?:\bFAILED\b|\[FAIL\]|\.\.\. (?:FAIL|ERROR)$|' failed \().*",
    re.MULTILINE,
)
_SECTION_END = re.compile(r"^[ \t]*(?:ok \d|[✔✓]|--- PASS|# Subtest|={5,} )", re.MULTILINE)
_MISSING_NAME = re.compile(
    r"^.*(?:cannot import name|No module named|has no attribute|does not have the attribute"
    r"|is not defined|unexpected keyword|does not provide an export"
    r"|is not a (?:function|constructor)"
    r"|[Cc]annot find (?:module|package)|Failed to (?:load|resolve)|fixture '\w+' not found"
    r"|undefined (?:method|local variable)|uninitialized constant|Export named).*",
    re.MULTILINE,
)
_COMPILE_ERROR = re.compile(
    r"\[build failed\]|could not compile|COMPILATION ERROR|Compilation (?:failed|error)"
    r"|error\W+(?:TS|CS)\d+"
)
_LOAD_ERROR = re.compile(
    r"ERROR collecting|(?:ImportError|Error) while (?:importing|loading)|Failed to import test"
    r"|Test suite failed to run|Failed Suites|\[setup failed\]|error occurred while loading"
    r"|ERR_MODULE_NOT_FOUND|MODULE_NOT_FOUND|does not provide an export|Unhandled error between"
)
_ASSERTION_FAILURE = re.compile(
    r"\bassert|expect|\bwant\b|mismatch|differ|snapshot|^@@ |^\d+c\d+$|\bFAIL", re.I | re.MULTILINE
)
_REASON = re.compile(
    r"^E +(\S.*)|^[ \t]*(\w*(?:Error|Exception)\b.*: .*|assertion .*|\w+_test\.go:\d+: .*)",
    re.MULTILINE,
)


class ReportedFailure(NamedTuple):
    heading: str  # The line that names the test.
    text: str  # The heading and the details after it.


def list_reported_failures(output: str) -> list[ReportedFailure]:
    headings = list(_FAILURE_HEADING.finditer(output))
    ends = [*(heading.start() for heading in headings[1:]), len(output)]
    return [
        ReportedFailure(heading[0], _SECTION_END.split(output[heading.start() : end])[0])
        for heading, end in zip(headings, ends, strict=False)
    ]


def list_missing_name_errors(output: str) -> list[str]:
    """Return the lines that report an unknown module, function, attribute or parameter."""
    return [line for line in _MISSING_NAME.findall(output) if "NoneType" not in line]


def has_load_error(output: str) -> bool:
    """Return whether some test file could not be imported or compiled."""
    return has_compile_error(output) or _LOAD_ERROR.search(output) is not None


def has_compile_error(output: str) -> bool:
    return _COMPILE_ERROR.search(output) is not None


def has_failed_test(output: str) -> bool:
    return not has_compile_error(output) and _FAILURE_HEADING.search(output) is not None


def has_assertion_failure(output: str) -> bool:
    return _ASSERTION_FAILURE.search(output) is not None


def find_failure_reason(output: str) -> str:
    match = _REASON.search(output)
    return (match[1] or match[2]).strip() if match else ""
