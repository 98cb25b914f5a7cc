"""The Rust adapter. Tests are found as `cargo test` collects them."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence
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
from scaffold.languages.file_types import is_test_path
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

_TEST_ATTRIBUTE_PATTERN = r"#\[(\w+::)*(test|rstest|test_case)\b"
_ASSERTION_PATTERN = re.compile(r"\b((debug_)?assert\w*|panic|unreachable)!(?!\(true\))")
_FALLIBLE_CALL_PATTERN = re.compile(
    r"\.(unwrap|expect)\w*\(|\?[;.)]|\b(?!assert|e?print|todo|dbg|vec)\w+!"
)
_DEFAULT_TYPE = re.compile(
    r"|\(\)|bool|char|[iuf](\d+|size)|String|PathBuf|&('\w+ )?(str|\[[^;]*\])"
    r"|(Option|Vec|VecDeque|(Hash|BTree)(Map|Set))<.*"
)
_RESULT_TYPE = re.compile(r"(?:\w+::)*Result(?:<(.*?)(?:, [^<>]*(?:<.*>)?)?>)?")


def _find_tests(_path: str, source: bytes) -> Sequence[DiscoveredTest]:
    if not re.search(_TEST_ATTRIBUTE_PATTERN.encode(), source):
        return ()
    return tuple(_iter_tests(parse_with_grammar("rust", source), "", SkipLevel.NEVER))


def _iter_tests(scope: SgNode, prefix: str, inherited_skip: SkipLevel) -> Iterator[DiscoveredTest]:
    attributes = ""
    for node in scope.named_children():
        if node.kind() == "attribute_item":
            attributes += node.text()
        elif "comment" not in node.kind():
            name, body = get_field_text(node, "name"), node.field("body")
            skip = max(inherited_skip, _classify_skip(attributes))
            if body and node.kind() == "mod_item":
                yield from _iter_tests(body, f"{prefix}{name}::", skip)
            elif body and re.search(_TEST_ATTRIBUTE_PATTERN, attributes):
                classify = partial(_classify_assertions, body, attributes)
                yield DiscoveredTest(
                    prefix + name, name, get_node_line(node), body.text(), skip, classify
                )
            attributes = ""


def _classify_skip(attributes: str) -> SkipLevel:
    if re.search(r"#\[(ignore\b|cfg\((any\(\)|false)\))", attributes):
        return SkipLevel.ALWAYS
    conditional = re.search(r"#\[(cfg_attr\([^\]]*\bignore\b|cfg\((?!test\)))", attributes)
    return SkipLevel.CONDITIONAL if conditional else SkipLevel.NEVER


def _classify_assertions(body: SgNode, attributes: str) -> AssertionLevel:
    code = "\n".join(statement.text() for statement in list_reachable_statements(body))
    if "should_panic" in attributes or _ASSERTION_PATTERN.search(code):
        return AssertionLevel.DEFINITE
    callee_names = " ".join(re.findall(r"\w+(?=\(|::<)", code))
    return (
        AssertionLevel.POSSIBLE
        if _FALLIBLE_CALL_PATTERN.search(code) or ASSERTION_HELPER_PATTERN.search(callee_names)
        else AssertionLevel.NONE
    )


def _build_early_return(_path: str, function: SgNode) -> Insertion | None:
    body = function.field("body")
    statements = list_code_children(body)
    if body is None or not statements or re.match(r"(pub\S* )?const ", function.text()):
        return None
    if re.fullmatch(r'None|false|0|""|Ok\(\(\)\)|(Vec|String)::new\(\)', statements[0].text()):
        return None
    return_type = " ".join(get_field_text(function, "return_type").split())
    result = _RESULT_TYPE.fullmatch(return_type)
    if not _DEFAULT_TYPE.fullmatch(result[1] or "" if result else return_type):
        code = "panic!()"  # No value of an arbitrary type can be constructed.
    else:
        code = "return Ok(Default::default())" if result else "return Default::default()"
    return Insertion(body.range().start.index + 1, f"if true {{ {code}; }}")


def _detect_command(workspace: Workspace, task: ToolchainTask) -> str | None:
    scope = " --workspace" if "[workspace]" in workspace.read_files("Cargo.toml") else ""
    commands = {"test": f"cargo test{scope}", "typecheck": f"cargo check{scope} --all-targets"}
    return commands.get(task) if workspace.has_file("Cargo.toml") else None


def _build_test_command(workspace: Workspace, paths: RelativePaths) -> str | None:
    targets = [path.stem for path in paths if path.parent.parts == ("tests",)]
    if not targets or not workspace.has_file("Cargo.toml"):
        return None
    return "cargo test " + " ".join(f"--test {shlex.quote(name)}" for name in targets)


_TOOLS = (
    Tool(
        "cargo test",
        ToolCategory.TEST,
        narrowing_options=r"--(skip|no-run|lib|exclude|list|test)|-p",
        tightening_options=r"--(workspace|all)",
        value_options=r"--features",
    ),
    Tool("cargo nextest", ToolCategory.TEST),
    Tool("cargo check", ToolCategory.TYPECHECK),
    Tool("cargo build", ToolCategory.BUILD, compiles=True),
    Tool("cargo clippy", ToolCategory.LINT, compiles=True),
)

LANGUAGE = Language(
    name="Rust",
    grammars={".rs": "rust"},
    manifest_names=("Cargo.toml",),
    empty_file_names=("mod.rs",),
    tools=_TOOLS,
    toolchain=Toolchain(
        (".rs",), ("Cargo.toml",), r"/tests/[^/]+\.rs$", _detect_command, _build_test_command
    ),
    test_path_pattern=r"_(tests?|spec)\.rs$",
    is_test_file=is_test_path,
    has_inline_tests=True,
    find_tests=_find_tests,
    build_early_return=_build_early_return,
    function_kinds=("function_item",),
    free_function_kinds=("function_item",),
    abstract_owner_kinds=("trait_item",),
    raise_prefixes=("panic!", "todo!", "unimplemented!"),
    suppression_kinds=("line_comment", "inner_attribute_item"),
    file_suppression_pattern=r"#!\[allow\((warnings|unused|clippy::all)\)\]",
    idioms_module="scaffold.languages.idioms.rust",
    success_exit_pattern=r"\bprocess::exit\(0?\)",
    dependency_file_pattern=r"Cargo\.toml",
    formatter_pattern=r"rustfmt|cargo\sfmt",
    compiler_and_output=("cargo", "target/"),
    diagnostic_patterns=(r"^(?P<path>\S.{0,300}?\.rs):\d+:\d+: (?!warning)(?P<message>.+)",),
    aborted_check_pattern=(
        r"internal compiler error|^thread '.*panicked"
        # Errors that precede type checking.
        r"|^error\[E043[23]\]|^error: (?:expected|.*unclosed delimiter)"
    ),
)
