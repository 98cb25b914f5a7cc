"""The Java adapter: JUnit 3 to 5 and TestNG, run by Maven or Gradle."""

import re
from functools import partial

from scaffold.languages.base import Language
from scaffold.languages.case_finder import CaseSyntax, find_cases
from scaffold.languages.class_syntax import ClassSyntax
from scaffold.languages.idioms.model import CONSTANT_PATTERN, Idioms
from scaffold.languages.methods import find_methods
from scaffold.languages.tools import Tool, ToolCategory

_TEST_FILE_PATTERN = r"^(?!.*src/main/).*[a-z0-9](Tests?|Spec|IT)\.java$"

_CLASSES = ClassSyntax(
    "java",
    class_kinds=(
        "class_declaration",
        "interface_declaration",
        "enum_declaration",
        "record_declaration",
    ),
    method_kinds=("method_declaration",),
    abstract_class_pattern=r"\binterface\b",
    subclass_pattern=r"\b(extends|implements|abstract)\b",
    optional_method_pattern=r"@|\bprotected\b",
    unfinished_pattern=r'throw new UnsupportedOperationException\("Not supported yet',
    unexplained_error_pattern=r"throw new UnsupportedOperationException\(\)",
)

JUNIT_CASES = CaseSyntax(
    _CLASSES,
    test_patterns=(
        ("", r"@(\w+\.)*((?!Before|After)\w*Test|TestFactory|TestTemplate|Theory|Property)\b"),
        (r"\bextends \w*TestCase\b", r"\bpublic void test"),
        (r"@Test\b", r"^(?!.*@(Before|After)).*\bpublic void\b"),  # TestNG's class annotation.
    ),
    assertion_pattern=r"\b(assert\w*|fail|verify\w*|andExpect\w*)\b|\bexpected(Exceptions)? ?=",
    skip_header_pattern=r"@(\w+\.)*(Disabled|Ignore)\b|@Test ?\([^)]*\benabled ?= ?false",
    skip_statement_pattern=(
        r"(\w+\.)*(assumeTrue\(false|assumeFalse\(true|abort\(\"|abort\(\))"
        r"|throw (new )?(Skip|TestAborted|AssumptionViolated)Exception"
    ),
    conditional_skip_pattern=(
        r"@(\w+\.)*(Disabled|Enabled)(If|On|For|In)|\bassume[A-Z]\w*\(|\bSkipException\("
    ),
    setup_pattern=r"@Before(Each|All|Class|Method|Test)?\b",
    hidden_pattern=r"\bprivate ((static|final|suspend) )*(class|fun|void)\b",
    parametrized_pattern=r"@(ParameterizedTest|TestFactory|Theory)\b|\bdataProvider\b",
    parameter_set_pattern=r'(?:""|\d)(?=\s*[,}])',
)

_MAVEN_TOOLS = tuple(
    Tool(
        f"{program} {goal}",
        ToolCategory.TEST,
        narrowing_options=(
            r"-D(skipTests|skipITs|maven\.test\.(skip|failure\.ignore)|(it\.)?test|groups"
            r"|excludedGroups)|-pl|--projects|-fn|--fail-never"
        ),
        value_options=r"-[fPTs]",
        is_task=True,
    )
    for program in ("mvn", "mvnw")
    for goal in ("test", "verify")
)
_GRADLE_TOOLS = tuple(
    Tool(
        f"{program} {task}",
        ToolCategory.TEST,
        narrowing_options=r"--tests|-x|--exclude-task|--test-dry-run",
        value_options=r"-p",
        is_task=True,
    )
    for program in ("gradle", "gradlew")
    for task in ("test", "check")
)

IDIOMS = Idioms(
    branch_kinds=("if_statement", "ternary_expression", "switch_rule"),
    constant_handler_pattern=(
        rf"\bcatch \((?:final )?(?:Exception|Throwable) \w+\) \{{\s*return {CONSTANT_PATTERN};"
    ),
    mock_library_pattern=r"^import (?:static )?org\.mockito\b",
    environment_read_pattern=r"\bSystem\.getenv\(\"(\w+)\"",
)

LANGUAGE = Language(
    name="Java",
    grammars={".java": "java"},
    tools=(*_MAVEN_TOOLS, *_GRADLE_TOOLS),
    test_path_pattern=rf"{_TEST_FILE_PATTERN}|(^|/)src/(\w+Test|test[A-Z]\w*|it)/",
    is_test_file=lambda path: bool(re.search(_TEST_FILE_PATTERN, path)),
    find_tests=partial(find_cases, JUNIT_CASES),
    may_miss_tests=True,
    assertion_pattern=JUNIT_CASES.assertion_pattern,
    function_kinds=_CLASSES.method_kinds,
    find_functions=partial(find_methods, _CLASSES),
    idioms_module=__name__,
)
