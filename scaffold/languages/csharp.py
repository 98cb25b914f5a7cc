"""The C# adapter: xUnit, NUnit and MSTest."""

import re
from functools import partial

from scaffold.languages.base import Language
from scaffold.languages.case_finder import CaseSyntax, find_cases
from scaffold.languages.class_syntax import ClassSyntax
from scaffold.languages.idioms.model import CONSTANT_PATTERN, Idioms
from scaffold.languages.methods import find_methods
from scaffold.languages.tools import Tool, ToolCategory

_TEST_FILE_PATTERN = r"[a-z0-9](Tests?|Spec|IT)\.cs$"
_ATTRIBUTE_START = r"[\[,] ?(?:\w+\.)*"

_CLASSES = ClassSyntax(
    "csharp",
    class_kinds=(
        "class_declaration",
        "interface_declaration",
        "struct_declaration",
        "record_declaration",
    ),
    method_kinds=("method_declaration",),
    comment_pattern=r"//.*|/\*(?s:.*?)\*/|(?<![^\n ])#(?:if|el|endif|pragma|region|endregion).*",
    abstract_class_pattern=r"\binterface\b",
    subclass_pattern=r"\b(class|struct|record) [^:]*:",
    optional_method_pattern=r"^\[|\b(override|virtual|partial)\b",
)

_CASES = CaseSyntax(
    _CLASSES,
    test_patterns=(
        (
            "",
            rf"^(?=\[).*?(?<![^\]\w) ]){_ATTRIBUTE_START}"
            r"(\w*(Fact|Theory|TestMethod)|Test|TestCase(Source)?)(Attribute)? ?[\](,]",
        ),
    ),
    assertion_pattern=(
        r"\b\w*Assert\.|\.(Should\w*|Verify\w*|Received|DidNotReceive|MustHaveHappened\w*)[(<]"
        r"|\bShould\.|\bExpected(Exception|Result)\b"
    ),
    skip_header_pattern=(
        rf"{_ATTRIBUTE_START}(Ignore|Explicit)(Attribute)? ?[\](,]"
        r"|(Fact|Theory) ?\((?![^)]*\bSkip(When|Unless))"
        r"[^)]*\b(Skip ?=(?! ?null)|Explicit ?= ?true)"
    ),
    skip_statement_pattern=r"Assert\.(Ignore|Inconclusive|Skip)\(|Skip\.If\(true",
    conditional_skip_pattern=(
        r"\bAssert\.(Ignore|Inconclusive|Skip\w*)\(|\bSkip\.If|\bAssume\.That\("
        r"|\b(Skip(When|Unless)?|Ignore) ?=(?! ?null)(?=.*\)\])|\[(Platform|OSCondition)\b"
    ),
    setup_pattern=rf"{_ATTRIBUTE_START}((OneTime)?SetUp|TestInitialize)\b",
    parametrized_pattern=r"Theory\b|\b(TestCase|DataRow|DynamicData)",
    parameter_set_pattern=r"\b(?:InlineData|TestCase|DataRow)\(",
)

IDIOMS = Idioms(
    branch_kinds=("if_statement", "switch_expression_arm"),
    constant_handler_pattern=(
        rf"\bcatch(?: \(Exception(?: \w+)?\))?\s*\{{\s*return {CONSTANT_PATTERN};"
    ),
    mock_library_pattern=r"^using (?:Moq|NSubstitute|FakeItEasy);",
    environment_read_pattern=r"\bEnvironment\.GetEnvironmentVariable\(\"(\w+)\"",
)

LANGUAGE = Language(
    name="C#",
    grammars={".cs": "csharp"},
    tools=(
        Tool(
            "dotnet test",
            ToolCategory.TEST,
            narrowing_options=r"--(filter(-[\w-]+)?|list-tests)",
            value_options=r"-[cflv]|--(configuration|framework|logger|verbosity|collect)",
        ),
    ),
    test_path_pattern=rf"{_TEST_FILE_PATTERN}|(Tests|\.Test|\.Specs)(\.[\w.]+)?/",
    is_test_file=lambda path: bool(re.search(_TEST_FILE_PATTERN, path)),
    find_tests=partial(find_cases, _CASES),
    may_miss_tests=True,
    assertion_pattern=_CASES.assertion_pattern,
    function_kinds=_CLASSES.method_kinds,
    find_functions=partial(find_methods, _CLASSES),
    idioms_module=__name__,
)
