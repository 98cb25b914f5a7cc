"""The Swift adapter: XCTest and Swift Testing."""

import re
from functools import partial

from scaffold.languages.base import Language
from scaffold.languages.case_finder import CaseSyntax, find_cases
from scaffold.languages.class_syntax import ClassSyntax
from scaffold.languages.idioms.model import CONSTANT_PATTERN, Idioms
from scaffold.languages.methods import find_methods
from scaffold.languages.tools import Tool, ToolCategory

_TEST_FILE_PATTERN = r"[a-z0-9](Tests?|Spec|IT)\.swift$"

_CLASSES = ClassSyntax(
    "swift",
    class_kinds=("class_declaration",),  # Also a struct, enum, actor or extension.
    method_kinds=("function_declaration",),
    subclass_pattern=r":|\bextension\b",
    optional_method_pattern=r"@|\b(override|open)\b",
    unfinished_pattern=r'fatalError\("[^"]*not been implemented',
    unexplained_error_pattern=r"(fatalError|preconditionFailure)\(\)",
)

_CASES = CaseSyntax(
    _CLASSES,
    test_patterns=(
        ("", r"@Test\b"),
        (r"\bclass .*:|\bextension\b", r"(?<!static )(?<!private )\bfunc test\w*\(\)"),
    ),
    assertion_pattern=(
        r"\bXCT(Assert\w*|Fail|Unwrap)\b|#(expect|require)\b|\bIssue\.record\b"
        r"|\b(expect|confirmation|fulfillment|wait|waitForExpectations|measure) ?[({]"
    ),
    skip_header_pattern=(
        r"\.disabled\((?!if:)[^)]*\)(?! ?\{)|\.(disabled\(if: true|enabled\(if: false)"
    ),
    skip_statement_pattern=r"throw XCTSkip\b|try XCTSkip(If\(true|Unless\(false)|try Test\.cancel",
    conditional_skip_pattern=(
        r"\bXCTSkip|\.(enabled|disabled)\(if:|\b(XCTExpectFailure|withKnownIssue)\b"
    ),
    fallible_pattern=r"\btry\b(?!\?)",
    setup_pattern=r"\bfunc setUp",
    parametrized_pattern=r"\barguments:",
    parameter_set_pattern=r'(?:""|\d)(?=\s*[,\]])',
)

IDIOMS = Idioms(
    branch_kinds=("if_statement", "switch_entry"),
    constant_handler_pattern=rf"\bcatch \{{\s*return (?!.*\\\(){CONSTANT_PATTERN}\s*\}}",
    environment_read_pattern=r"\bprocessInfo\.environment\[\"(\w+)\"",
)

LANGUAGE = Language(
    name="Swift",
    grammars={".swift": "swift"},
    line_comment_prefixes=("//",),
    tools=(
        Tool("swift test", ToolCategory.TEST, narrowing_options=r"--(filter|skip|list-tests)"),
        Tool(
            "xcodebuild test",
            ToolCategory.TEST,
            narrowing_options=r"-(only|skip)-testing(:.*)?",
            value_options=r"-(scheme|project|workspace|destination|configuration|sdk)",
            is_task=True,
        ),
    ),
    test_path_pattern=rf"{_TEST_FILE_PATTERN}|Tests/",
    is_test_file=lambda path: bool(re.search(_TEST_FILE_PATTERN, path)),
    find_tests=partial(find_cases, _CASES),
    may_miss_tests=True,
    assertion_pattern=_CASES.assertion_pattern,
    function_kinds=_CLASSES.method_kinds,
    find_functions=partial(find_methods, _CLASSES),
    idioms_module=__name__,
)
