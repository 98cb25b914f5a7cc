"""The Ruby adapter: RSpec, minitest and Rails' test cases."""

import re
from functools import partial

from scaffold.languages.base import Language
from scaffold.languages.case_finder import CaseSyntax, find_cases
from scaffold.languages.class_syntax import ClassSyntax
from scaffold.languages.idioms.model import CONSTANT_PATTERN, Idioms
from scaffold.languages.methods import find_methods
from scaffold.languages.tools import Tool, ToolCategory

_TEST_FILE_PATTERN = r"_(tests?|spec)\.rb$|(^|/)(test|spec)/(.*/)?(test|spec)_(?!helper)\w+\.rb$"

_CLASSES = ClassSyntax(
    "ruby",
    class_kinds=("class", "module"),
    method_kinds=("method", "singleton_method"),
    block_kinds=("do_block", "block"),
    comment_pattern=r"#(?!\{).*",
    subclass_pattern=r"<|^module\b",
    optional_method_pattern=r"^def (initialize\b|\w+\?)",
)

_CASES = CaseSyntax(
    _CLASSES,
    test_patterns=(
        ("", r"^def test_|^[xf]?(it|specify|example|scenario|its)\b(?! ?[.=])"),
        ("", r'^(test|should|skip|pending)[ (]"'),
    ),
    assertion_pattern=(
        r"\b(assert|refute|must_|wont_|flunk|is_expected|should\b|should_(not|receive)\b)"
        r"|\bexpects?(_any_instance_of)? ?[({]|\bexpect do\b"
    ),
    skip_header_pattern=(
        r"^(RSpec\.)?(x(it|specify|example|scenario|describe|context|feature)|skip|pending)\b"
        r'|, (:(skip|pending)\b(?! =>)|(skip|pending): (true|"))'
    ),
    skip_statement_pattern=r"(skip|pending|omit)\b(?! ?[.=])(?!.*\b(if|unless)\b)",
    conditional_skip_pattern=(
        r"^\s*(skip|pending|omit)\b(?! ?[.=:])|, (skip|pending|if|unless): (?!false)"
    ),
    setup_pattern=r"^(def setup|setup|before)\b",
)

IDIOMS = Idioms(
    branch_kinds=("if", "when", "conditional"),
    constant_handler_pattern=(
        r"^[ \t]*rescue(?: StandardError| Exception)?(?: => \w+)?\s+"
        rf"(?:return )?(?!nil|.*#\{{){CONSTANT_PATTERN}\s+end\b"
    ),
    environment_read_pattern=r"\bENV(?:\[|\.fetch\()[\"'](\w+)[\"']",
)

LANGUAGE = Language(
    name="Ruby",
    grammars={".rb": "ruby"},
    tools=(
        Tool(
            "rspec",
            ToolCategory.TEST,
            narrowing_options=r"-[eEtP]|--(example|tag|pattern|exclude-pattern|only-failures)",
            value_options=r"-[frIo]|--(format|require|out|order|seed)",
        ),
        Tool("rails test", ToolCategory.TEST, narrowing_options=r"-[ne]|--(name|exclude)"),
        Tool("rake test", ToolCategory.TEST, is_task=True),
        Tool("rake spec", ToolCategory.TEST, is_task=True),
        Tool("rubocop", ToolCategory.LINT),
    ),
    test_path_pattern=_TEST_FILE_PATTERN,
    is_test_file=lambda path: bool(re.search(_TEST_FILE_PATTERN, path)),
    find_tests=partial(find_cases, _CASES),
    may_miss_tests=True,
    assertion_pattern=_CASES.assertion_pattern,
    function_kinds=_CLASSES.method_kinds,
    find_functions=partial(find_methods, _CLASSES),
    idioms_module=__name__,
    dependency_file_pattern="Gemfile",
    script_command_pattern=r"ruby [\w./-]+\.rb",
)
