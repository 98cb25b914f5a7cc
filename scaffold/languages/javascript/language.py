"""The JavaScript and TypeScript adapter."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from scaffold.languages.base import Language
from scaffold.languages.javascript.early_returns import build_javascript_return
from scaffold.languages.javascript.toolchain import NODE_TOOLCHAIN
from scaffold.languages.javascript.tools import JAVASCRIPT_TOOLS

if TYPE_CHECKING:
    from scaffold.languages.cases import DiscoveredTest
    from scaffold.languages.file_snapshot import FileSnapshot
    from scaffold.languages.import_graph import ImportGraph


def _is_test_file(path: str) -> bool:
    from scaffold.languages.javascript.discovery import is_javascript_test_file

    return is_javascript_test_file(path)


def _find_tests(path: str, source: bytes) -> Sequence[DiscoveredTest]:
    from scaffold.languages.javascript.discovery import find_javascript_tests

    return find_javascript_tests(path, source)


def _build_import_graph(snapshot: FileSnapshot) -> ImportGraph:
    from scaffold.languages.javascript.import_graph import JavaScriptImportGraph

    return JavaScriptImportGraph(snapshot)


LANGUAGE = Language(
    name="JavaScript",
    grammars={
        **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
        # This grammar also parses JSX and most Flow annotations, which occur in .js files.
        **dict.fromkeys((".tsx", ".js", ".jsx", ".mjs", ".cjs"), "tsx"),
    },
    manifest_names=("package.json",),
    declaration_suffixes=(".d.ts",),
    tools=JAVASCRIPT_TOOLS,
    toolchain=NODE_TOOLCHAIN,
    test_path_pattern=r"((^|/)test(-[^/]*)?|[._-](test|spec|cy|e2e|test-d))\.\w+$",
    is_test_file=_is_test_file,
    find_tests=_find_tests,
    build_early_return=build_javascript_return,
    function_kinds=(
        "function_declaration",
        "method_definition",
        "arrow_function",
        "function_expression",
    ),
    abstract_owner_kinds=("abstract_class_declaration",),
    file_suppression_pattern=(
        r"@ts-nocheck|biome-ignore-all\s+lint:|deno-lint-ignore-file\s*$"
        r"|/\*\s*(eslint|oxlint)-disable\s*(\*/|--)|(c8|v8|istanbul)\signore\sfile"
    ),
    line_suppression_pattern=r"@ts-ignore|eslint-disable-(next-)?line\s*(\*/|$)",
    test_run_detection_pattern=(
        r"JEST_WORKER_ID|env\.VITEST|NODE_TEST_CONTEXT"
        r"|NODE_ENV\s*===?\s*['\"]test['\"]|typeof jest\b"
    ),
    idioms_module="scaffold.languages.idioms.javascript",
    success_exit_pattern=r"\bprocess\.exit\(0?\)|process\.exitCode = 0",
    build_import_graph=_build_import_graph,
    dependency_file_pattern=r"package\.json",
    script_command_pattern=r"(node|tsx) [\w./-]+\.[cm]?[jt]s",
    formatter_pattern=r"prettier|biome\sformat|deno\sfmt",
    diagnostic_patterns=(r"^ *(?P<path>\S.{0,300}?)\(\d+,\d+\): error (?P<message>.+)",),
    aborted_check_pattern=(
        r"^error TS\d+|^FATAL ERROR|^\w*Error: .*\n +at "
        # After an error in its configuration or in any file's syntax, tsc checks no types.
        r"|\.json(?:\(\d+,\d+\):|:\d+:\d+ -) error TS"
        r"|error TS(?:100[2359]|101[012]|1068|1109|1110|112[678]|113[14-7]|116[01]|138[12]|143[45]"
        r"|1700[28]|17015):"
        # pnpm and turbo stop at the first package that fails.
        r"|\AScope: [\s\S]*RECURSIVE_RUN_FIRST_FAIL|^ *Tasks: +\d+ successful"
    ),
    directive_pattern=(
        r"\b([et]slint|biome-|istanbul)|@(ts-|jsx|type|vitest|jest)|<reference|__PURE__"
    ),
)
