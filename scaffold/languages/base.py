"""The language adapter: everything that plans and rules know about one language.

Every field but `name` has a default that turns its feature off. Patterns are regular expression
source, compiled on first use. An adapter imports its parsers only when they are called.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ast_grep_py import SgNode

    from scaffold.languages.cases import DiscoveredTest
    from scaffold.languages.early_returns import Insertion
    from scaffold.languages.file_snapshot import FileSnapshot
    from scaffold.languages.functions import FunctionInfo
    from scaffold.languages.import_graph import ImportGraph
    from scaffold.languages.tools import Tool
    from scaffold.languages.workspace import Toolchain

# Reads a project file as it was before or after the build.
FileReader = Callable[[str], bytes | None]

NEVER_MATCHES = "(?!)"


class Language(NamedTuple):
    name: str

    # Files. `grammars` maps each extension to its ast-grep grammar, or to None if it has none.
    grammars: Mapping[str, str | None] = MappingProxyType({})
    manifest_names: tuple[str, ...] = ()  # Files that mark the root of a package.
    lockfile_names: tuple[str, ...] = ()  # Only those without `lock` in their name.
    dependency_file_pattern: str = NEVER_MATCHES  # Names of files that declare dependencies.
    declaration_suffixes: tuple[str, ...] = ()  # Files that hold types and no implementation.
    empty_file_names: tuple[str, ...] = ()  # Files that conventionally hold no code.

    # Commands.
    toolchain: Toolchain | None = None
    tools: tuple[Tool, ...] = ()  # Test runners, type checkers and linters.
    script_command_pattern: str = NEVER_MATCHES  # An interpreter, a space and a script path.
    formatter_pattern: str = NEVER_MATCHES  # How a step's text names a formatter.
    compiler_and_output: tuple[str, str] | None = None  # A program and the directory it builds to.

    # Type checker output. Each diagnostic pattern has the groups `path` and `message`.
    diagnostic_patterns: tuple[str, ...] = ()
    aborted_check_pattern: str = NEVER_MATCHES  # The checker stopped before it reported all errors.

    # Tests. `find_tests` takes a path and its source, and returns None if parsing fails.
    test_path_pattern: str = NEVER_MATCHES  # Test code outside a test directory.
    is_test_file: Callable[[str], bool] = lambda _path: False  # Whether a runner collects it.
    has_inline_tests: bool = False  # Whether any source file may define tests.
    find_tests: Callable[[str, bytes], Sequence[DiscoveredTest] | None] | None = None
    may_miss_tests: bool = False  # Whether a test file in which none is found may still hold tests.
    reports_test_file: bool = True  # Whether the report of a failed test names its file.
    assertion_pattern: str = NEVER_MATCHES  # Assertions that do not start with `assert`.
    line_comment_prefixes: tuple[str, ...] = ("#", "//")

    # Functions. Syntax node kinds suffice for most grammars; `find_functions` overrides them.
    function_kinds: tuple[str, ...] = ()
    free_function_kinds: tuple[str, ...] = ("function_declaration",)
    abstract_owner_kinds: tuple[str, ...] = ()  # Their methods may have placeholder bodies.
    raise_prefixes: tuple[str, ...] = ("throw ",)
    find_functions: Callable[[bytes], Sequence[FunctionInfo]] | None = None
    # Takes a path and a function node, and returns the edit that makes its body trivial.
    build_early_return: Callable[[str, SgNode], Insertion | None] | None = None

    # Suppressions of every checker rule, and code that forces tests to pass.
    suppression_kinds: tuple[str, ...] = ("comment",)  # Nodes that may hold a suppression.
    file_suppression_pattern: str = NEVER_MATCHES
    line_suppression_pattern: str = NEVER_MATCHES
    test_run_detection_pattern: str = NEVER_MATCHES
    success_exit_pattern: str = NEVER_MATCHES

    # The module that defines `IDIOMS`, for the rules on faked, unused and incomplete work.
    idioms_module: str | None = None

    # Returns a form of the source without formatting or comments, or None to compare tokens.
    normalize_code: Callable[[str], str | None] | None = None
    directive_pattern: str = NEVER_MATCHES  # Comments that affect a tool, and so count as code.

    build_import_graph: Callable[[FileSnapshot], ImportGraph] | None = None
