"""The Go adapter. Tests are found as `go test` collects them."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from scaffold.languages.base import Language
from scaffold.languages.cases import (
    ASSERTION_HELPER_PATTERN,
    AssertionLevel,
    DiscoveredTest,
    SkipLevel,
)
from scaffold.languages.early_returns import Insertion
from scaffold.languages.syntax import (
    get_field_text,
    get_node_line,
    list_code_children,
    list_reachable_statements,
    parse_with_grammar,
)
from scaffold.languages.tools import Tool, ToolCategory
from scaffold.languages.workspace import RelativePaths, Toolchain, ToolchainTask, Workspace

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_TEST_NAME_PATTERN = r"^(Test|Fuzz)([^a-z]|$)"
_SKIP_CALL_PATTERN = re.compile(r"\w+(\.T\(\))?\.Skip(f|Now)?\(")
_ASSERTION_PATTERN = re.compile(r"\.(Error|Fatal|Fail)(f|Now)?$|^(assert|require)\.|^panic$")


def _is_test_file(path: str) -> bool:
    return path.endswith("_test.go")


def _find_tests(path: str, source: bytes) -> Sequence[DiscoveredTest]:
    if not _is_test_file(path):
        return ()
    build_constraint_skip = (
        SkipLevel.CONDITIONAL
        if re.search(rb"^//go:build ", source, re.MULTILINE)
        else SkipLevel.NEVER
    )
    if re.search(rb"^//go:build ignore\b", source, re.MULTILINE):
        build_constraint_skip = SkipLevel.ALWAYS
    return tuple(
        DiscoveredTest(
            name,
            name,
            get_node_line(node),
            body.text(),
            max(build_constraint_skip, _classify_skip(body)),
            partial(_classify_assertions, body),
            is_parametrized=".Run(" in body.text(),
        )
        for node in parse_with_grammar("go", source).named_children()
        if re.search(_TEST_NAME_PATTERN, name := get_field_text(node, "name"))
        and name != "TestMain"
        if (body := node.field("body"))
    )


def _classify_skip(body: SgNode) -> SkipLevel:
    if not _SKIP_CALL_PATTERN.search(body.text()):
        return SkipLevel.NEVER
    if any(_SKIP_CALL_PATTERN.match(statement.text()) for statement in list_code_children(body)):
        return SkipLevel.ALWAYS
    calls = body.find_all(kind="call_expression")
    return (
        SkipLevel.CONDITIONAL
        if any(_SKIP_CALL_PATTERN.match(call.text()) for call in calls)
        else SkipLevel.NEVER
    )


def _classify_assertions(body: SgNode) -> AssertionLevel:
    level = AssertionLevel.NONE
    for statement in list_reachable_statements(body):
        for call in statement.find_all(kind="call_expression"):
            callee = get_field_text(call, "function")
            if _ASSERTION_PATTERN.search(callee):
                return AssertionLevel.DEFINITE
            receives_testing_t = any(
                argument.text() == "t" for argument in list_code_children(call.field("arguments"))
            )
            if receives_testing_t or ASSERTION_HELPER_PATTERN.search(callee):
                level = AssertionLevel.POSSIBLE
    return level


def _build_early_return(_path: str, function: SgNode) -> Insertion | None:
    body, result = function.field("body"), function.field("result")
    if body is None or not list_code_children(body):
        return None
    if result and result.kind() == "parameter_list":
        parameters = list_code_children(result)
        is_named = any(parameter.field("name") for parameter in parameters)
        types = [] if is_named else [parameter.text() for parameter in parameters]
    else:
        types = [result.text()] if result else []
    if re.fullmatch(r'return( (nil|0|false|""),?)*', list_code_children(body)[0].text()):
        return None
    values = ", ".join(f"*new({name})" for name in types)
    return Insertion(body.range().start.index + 1, f"if true {{ return {values} }};")


def _detect_command(workspace: Workspace, task: ToolchainTask) -> str | None:
    commands = {"test": "go test ./...", "typecheck": "go vet ./..."}
    return commands.get(task) if workspace.has_file("go.mod") else None


def _build_test_command(workspace: Workspace, paths: RelativePaths) -> str | None:
    packages = dict.fromkeys(f"./{path.parent}".removesuffix("/.") for path in paths)
    return f"go test {shlex.join(packages)}" if workspace.has_file("go.mod") else None


_TOOLS = (
    Tool(
        "go test",
        ToolCategory.TEST,
        narrowing_options=r"-(run|skip|short|list|c)",
        tightening_options=r"-race",
        value_options=r"-(tags|count|timeout)",
    ),
    Tool("go build", ToolCategory.BUILD, compiles=True),
    Tool("go vet", ToolCategory.LINT, compiles=True),
    Tool("golangci-lint", ToolCategory.LINT),
    Tool("gofmt", ToolCategory.FORMAT),
)

LANGUAGE = Language(
    name="Go",
    grammars={".go": "go"},
    manifest_names=("go.mod",),
    lockfile_names=("go.sum", "go.work.sum"),
    empty_file_names=("doc.go",),
    tools=_TOOLS,
    toolchain=Toolchain((".go",), ("go.mod",), r"_test\.go$", _detect_command, _build_test_command),
    test_path_pattern=r"_(tests?|spec)\.go$",
    is_test_file=_is_test_file,
    find_tests=_find_tests,
    build_early_return=_build_early_return,
    function_kinds=("function_declaration", "method_declaration"),
    raise_prefixes=("panic(",),
    line_suppression_pattern=r"//\s*nolint(:all)?\s*$",
    test_run_detection_pattern=r'testing\.Testing\(\)|Lookup\("test\.v"\)',
    idioms_module="scaffold.languages.idioms.go",
    success_exit_pattern=r"\bos\.Exit\(0?\)",
    dependency_file_pattern=r"go\.mod",
    formatter_pattern=r"go\s?fmt",
    diagnostic_patterns=(r"^(?P<path>\S.{0,300}?\.go):\d+:\d+: (?!warning)(?P<message>.+)",),
    # Go reports only a package's first type error under vet, and only ten when compiling.
    aborted_check_pattern=(
        r"^panic: |^vet: |: too many errors$|: syntax error: |\.go:\d+:\d+: expected "
    ),
    reports_test_file=False,
    directive_pattern=r"\b(nolint|go:\w)",
)
