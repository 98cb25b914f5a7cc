"""The Kotlin adapter: kotlin.test, JUnit, TestNG and Kotest. Java's lists the test runners."""

import re
from functools import partial

from scaffold.languages.base import Language
from scaffold.languages.case_finder import find_cases
from scaffold.languages.class_syntax import ClassSyntax
from scaffold.languages.idioms.model import CONSTANT_PATTERN, Idioms
from scaffold.languages.java import JUNIT_CASES
from scaffold.languages.methods import find_methods

_TEST_FILE_PATTERN = r"^(?!.*src/\w*[mM]ain/).*[a-z0-9](Tests?|Spec|IT)\.kt$"
_KOTEST_KEYWORD = r"(?i:test|it|should|then|expect|scenario)"

_CLASSES = ClassSyntax(
    "kotlin",
    class_kinds=("class_declaration", "object_declaration"),
    method_kinds=("function_declaration",),
    block_kinds=("lambda_literal",),
    abstract_class_pattern=r"\binterface\b",
    optional_method_pattern=r"@|\b(override|open|actual|operator)\b",
    unfinished_pattern=r"(return )?TODO\(",
    unexplained_error_pattern=r"throw UnsupportedOperationException\(\)",
)

_CASES = JUNIT_CASES._replace(
    classes=_CLASSES,
    test_patterns=(
        JUNIT_CASES.test_patterns[0],
        ("", rf'^[xf]?{_KOTEST_KEYWORD} ?\("|^"!?"( ?\{{?$|\.config\()|^withData\b'),
    ),
    assertion_pattern=rf"{JUNIT_CASES.assertion_pattern}|\b(should([A-Z]\w*)?|coVerify\w*)\b",
    skip_header_pattern=(
        rf'{JUNIT_CASES.skip_header_pattern}|@Ignored\b|^(\w+ ?\()?"!"'
        rf"|^x({_KOTEST_KEYWORD}|(?i:describe|context|given|when|and|feature)) ?\("
        r"|\.config\(.*\benabled ?= ?false"
    ),
    conditional_skip_pattern=rf"{JUNIT_CASES.conditional_skip_pattern}|\.config\(.*\benabled",
    parametrized_pattern=rf"{JUNIT_CASES.parametrized_pattern}|^withData\b",
    parameter_set_pattern=r'(?:""|\d)(?=\s*[,\]])',
)

IDIOMS = Idioms(
    branch_kinds=("if_expression", "when_entry"),
    constant_handler_pattern=(
        rf"\bcatch \(\w+: (?:Exception|Throwable)\) \{{\s*"
        rf"(?:return )?(?!.*\$){CONSTANT_PATTERN}\s*\}}"
    ),
    mock_library_pattern=r"^import (?:io\.mockk|org\.mockito)\b",
    environment_read_pattern=r"\bSystem\.getenv\(\"(\w+)\"",
)

LANGUAGE = Language(
    name="Kotlin",
    grammars={".kt": "kotlin"},
    test_path_pattern=rf"{_TEST_FILE_PATTERN}|(^|/)src/(\w+Test|test[A-Z]\w*)/",
    is_test_file=lambda path: bool(re.search(_TEST_FILE_PATTERN, path)),
    find_tests=partial(find_cases, _CASES),
    may_miss_tests=True,
    assertion_pattern=_CASES.assertion_pattern,
    function_kinds=_CLASSES.method_kinds,
    find_functions=partial(find_methods, _CLASSES),
    idioms_module=__name__,
)
