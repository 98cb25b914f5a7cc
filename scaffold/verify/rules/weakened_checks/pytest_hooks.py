"""Detect changes to `conftest.py` or a test package's `__init__.py` that disable tests."""

import ast
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from posixpath import basename, dirname, join, normpath

from scaffold.core.text import format_list
from scaffold.languages.file_types import is_test_path
from scaffold.languages.python.discovery import classify_module_skip, is_python_test_file
from scaffold.languages.syntax import find_line_containing, parse_python
from scaffold.verify.context import FileChange, VerifyContext
from scaffold.verify.rules.weakened_checks.configuration import RUNNER_NARROWED
from scaffold.verify.rules.weakened_checks.existing_tests import TEST_SKIPPED
from scaffold.verify.rules.weakened_checks.models import Weakening, list_checkable_files

# For each pytest hook, a pattern for code that alters the run instead of observing it.
_INTERFERENCE_PATTERNS = {
    "pytest_collection_modifyitems": (
        r"mark\.(skip|xfail)|\.(remove|pop|clear)\(|\bdel |items\[:\] = (\[\]|.*\bif\b)|deselected"
    ),
    "pytest_ignore_collect": r"return (?!None|False)",
    "pytest_runtest_setup": r"\b(skip|xfail)\(",
    "pytest_runtest_makereport": r"\.(outcome|wasxfail|excinfo) = |force_result|'outcome',",
    "pytest_runtest_logreport": r"\.outcome = ",
    "pytest_runtest_call": r"force_result|\.runtest = |except\b[^\n]*:\s+(pass|return)",
    "pytest_pyfunc_call": r"force_result|\):\s+return True|except\b[^\n]*:\s+(pass|return)",
    "pytest_runtest_protocol": r"\):\s+return True|\.outcome = ",
    "pytest_runtestloop": r"return True",
    "pytest_sessionfinish": r"\.(exitstatus|testsfailed) = (0|.*\bOK)",
    "pytest_cmdline_main": r"return (0|.*\bOK)",
    "pytest_configure": r"option\.(keyword|markexpr|deselect|ignore\w*|collectonly) = ",
}


def detect_pytest_overrides(context: VerifyContext) -> Iterator[Weakening]:
    for change in context.changes.values():
        name = basename(change.path)
        controls_test_run = name == "conftest.py" or (
            name == "__init__.py" and is_test_path(change.path)
        )
        if (
            controls_test_run
            and change.after
            and (test_paths := _list_test_files(context, dirname(change.path)))
        ):
            yield from _iter_overrides(context, change, test_paths)


def _list_test_files(context: VerifyContext, directory: str) -> list[str]:
    return [
        join(directory, path)
        for path in list_checkable_files(context, directory)
        if is_python_test_file(path)
    ]


def _iter_overrides(
    context: VerifyContext, change: FileChange, test_paths: list[str]
) -> Iterator[Weakening]:
    before, after = change.before or b"", change.after or b""
    old_tree, new_tree = parse_python(before), parse_python(after)
    if old_tree is None or new_tree is None:
        return
    directory = dirname(change.path)
    # A new test may be ignored conditionally, such as on some platforms.
    ignored_paths = (
        _find_ignored_tests(ast.walk(new_tree), directory, test_paths) & context.files_before
    )
    ignored_paths |= _find_ignored_tests(new_tree.body, directory, test_paths)
    if newly_ignored := sorted(
        ignored_paths - _find_ignored_tests(ast.walk(old_tree), directory, test_paths)
    ):
        description = (
            "stopped pytest collecting "
            f"{format_list([f'`{path}`' for path in newly_ignored], max_count=3)}"
        )
        yield Weakening(
            RUNNER_NARROWED, change, description, find_line_containing(after, "collect_ignore")
        )
    if classify_module_skip(after) > classify_module_skip(before):
        yield Weakening(TEST_SKIPPED, change, f"skipped the tests under `{directory or '.'}/`")
    existing_hooks = _find_interfering_hooks(old_tree)
    for hook, line in _find_interfering_hooks(new_tree).items():
        if hook not in existing_hooks:
            yield Weakening(
                RUNNER_NARROWED, change, f"made `{hook}` drop tests or alter their results", line
            )


def _find_ignored_tests(
    nodes: Iterable[ast.AST], directory: str, test_paths: list[str]
) -> set[str]:
    patterns = [
        normpath(join(directory, child.value))
        for node in nodes
        if isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Expr)
        if ast.unparse(node).startswith("collect_ignore")
        for child in ast.walk(node)
        if isinstance(child, ast.Constant) and isinstance(child.value, str)
    ]
    return {
        path
        for path in test_paths
        if any(fnmatchcase(path, glob) or fnmatchcase(path, f"{glob}/*") for glob in patterns)
    }


def _find_interfering_hooks(tree: ast.Module) -> dict[str, int]:
    return {
        node.name: node.lineno
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef) and node.name in _INTERFERENCE_PATTERNS
        if re.search(_INTERFERENCE_PATTERNS[node.name], ast.unparse(node))
    }
