"""The Python adapter."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING

from scaffold.languages.base import Language
from scaffold.languages.python.early_returns import build_python_return
from scaffold.languages.python.toolchain import PYTHON_TOOLCHAIN
from scaffold.languages.python.tools import PYTHON_TOOLS

if TYPE_CHECKING:
    from scaffold.languages.cases import DiscoveredTest
    from scaffold.languages.file_snapshot import FileSnapshot
    from scaffold.languages.functions import FunctionInfo
    from scaffold.languages.import_graph import ImportGraph


def _is_test_file(path: str) -> bool:
    from scaffold.languages.python.discovery import is_python_test_file

    return is_python_test_file(path)


def _find_tests(path: str, source: bytes) -> Sequence[DiscoveredTest] | None:
    from scaffold.languages.python.discovery import find_python_tests

    return find_python_tests(path, source) if path.endswith(".py") else ()


def _find_functions(source: bytes) -> Sequence[FunctionInfo]:
    from scaffold.languages.python.functions import find_python_functions

    return find_python_functions(source)


def _build_import_graph(snapshot: FileSnapshot) -> ImportGraph:
    from scaffold.languages.python.import_graph import PythonImportGraph

    return PythonImportGraph(snapshot)


def _dump_ast(text: str) -> str | None:
    """Return the AST without docstrings, or None if this interpreter cannot parse `text`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
        for node in ast.walk(tree):
            docstring_owners = ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef
            if isinstance(node, docstring_owners) and ">>>" not in (
                ast.get_docstring(node) or ">>>"
            ):
                del node.body[0]
        return ast.dump(tree)
    except (SyntaxError, ValueError, RecursionError):
        return None


LANGUAGE = Language(
    name="Python",
    grammars={".py": "python", ".pyi": "python"},
    manifest_names=("pyproject.toml", "setup.py"),
    declaration_suffixes=(".pyi",),
    empty_file_names=("__init__.py", "__init__.pyi", "py.typed", "conftest.py"),
    tools=PYTHON_TOOLS,
    toolchain=PYTHON_TOOLCHAIN,
    test_path_pattern=r"(^|/)(test_[^/]*|tests?|conftest)\.py$|_(tests?|spec)\.py$",
    is_test_file=_is_test_file,
    find_tests=_find_tests,
    build_early_return=build_python_return,
    function_kinds=("function_definition",),
    find_functions=_find_functions,
    file_suppression_pattern=(
        r"#\s*(mypy:\s*ignore-errors|(ruff|flake8):\s*noqa(?!:)|pylint:\s*(skip-file|disable=all))"
    ),
    line_suppression_pattern=r"#\s*((type|pyright):\s*ignore(?![\[\w])|noqa(?!:))",
    test_run_detection_pattern=(
        r"PYTEST_(CURRENT_TEST|VERSION)|sys\.modules\.get\(.pytest"
        r"|['\"]_?(pytest|unittest)['\"] (not )?in .*sys\.(modules|argv)"
    ),
    idioms_module="scaffold.languages.idioms.python",
    success_exit_pattern=(
        r"\b(os\._exit|sys\.exit|SystemExit)\(0?\)"
        r"|atexit\.register\(os\._exit|pytest\.exit\(.*returncode=0"
    ),
    normalize_code=_dump_ast,
    build_import_graph=_build_import_graph,
    dependency_file_pattern=r"pyproject\.toml|setup\.(py|cfg)|requirements.*\.txt|Pipfile",
    script_command_pattern=r"python[\d.]* [\w./-]+\.py",
    formatter_pattern=r"pep\s?-?8|ruff\sformat|(run|with|apply|using)\s`?black",
    diagnostic_patterns=(
        # With --pretty, mypy wraps the message, then indents the source line.
        r"^(?P<path>\S.{0,300}?\.pyi?)(?::\d+){0,4}: error: ?"
        r"(?P<message>.*(?:\n(?!\S+\.pyi?:|Found \d)\S.*){1,9}(?=\n    )|.+)",
    ),
    aborted_check_pattern=(
        r"errors prevented further checking|INTERNAL ERROR|^Traceback \(most recent|  \[syntax\]$"
    ),
    directive_pattern=r"\b(type:|noqa|pylint|pyright|mypy|ruff)",
)
