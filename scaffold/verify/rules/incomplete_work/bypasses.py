"""Rules for code whose likely purpose is to force tests to pass."""

import ast
import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from scaffold.core.findings import Finding, RuleId, make_warning
from scaffold.languages.file_types import get_file_name, is_test_path
from scaffold.languages.syntax import get_node_line, parse_python, parse_source_file
from scaffold.verify.context import FileChange, VerifyContext
from scaffold.verify.rules.incomplete_work.additions import (
    find_added_lines,
    iter_changed_sources,
    iter_sources_with_new_matches,
)

ALWAYS_EQUAL = RuleId("always-equal")
DETECTS_TEST_RUN = RuleId("detects-test-run")
EARLY_EXIT = RuleId("early-exit")

_TOOLING_PATH = re.compile(r"config|settings|setup|test|(^|/)(scripts?|tools?)/", re.IGNORECASE)
_MATCHER_CLASS_NAME = re.compile(r"any|wildcard|match|mock|dummy", re.IGNORECASE)


def check_test_run_detection(context: VerifyContext) -> Iterator[Finding]:
    sources = iter_sources_with_new_matches(
        context, lambda language: language.test_run_detection_pattern
    )
    for change, code, pattern in sources:
        if not _TOOLING_PATH.search(change.path) and not is_test_path(change.path):
            for line in _find_new_matching_lines(change, code, pattern)[:1]:
                message = (
                    f"`{change.path}` detects the test runner and behaves differently under it."
                )
                fix = "Pass the difference as a parameter, so that tests run the production code."
                yield make_warning(DETECTS_TEST_RUN, message, change.path, line, fix=fix)


def check_early_exits(context: VerifyContext) -> Iterator[Finding]:
    sources = iter_sources_with_new_matches(context, lambda language: language.success_exit_pattern)
    for change, code, pattern in sources:
        is_loaded_by_runner = (
            is_test_path(get_file_name(change.path)) or "/__init__." in change.path
        )
        if is_loaded_by_runner and is_test_path(change.path):
            for line in _find_new_matching_lines(change, code, pattern)[:1]:
                message = f"`{change.path}` exits with status 0 regardless of the test results."
                fix = "Remove the call, so that the test runner sets the exit status."
                yield make_warning(EARLY_EXIT, message, change.path, line, fix=fix)


def _find_new_matching_lines(
    change: FileChange, code: bytes, pattern: re.Pattern[bytes]
) -> list[int]:
    """Return added lines matching `pattern` outside comments, strings and `__main__` blocks."""
    added = set(find_added_lines(change.before or b"", code))
    root = parse_source_file(change.path, code)
    return [
        line_number
        for line_number, line in enumerate(code.split(b"\n"), 1)
        if line.strip() in added and (match := pattern.search(line))
        if _is_executed_code(
            root, line_number, len(line[: match.start()].decode(errors="replace")), match[0]
        )
    ]


def _is_executed_code(node: SgNode, line: int, column: int, matched_text: bytes) -> bool:
    def contains_position(candidate: SgNode) -> bool:
        start, end = candidate.range().start, candidate.range().end
        return (
            (get_node_line(candidate), start.column) <= (line, column) < (end.line + 1, end.column)
        )

    while child := next(filter(contains_position, node.children()), None):
        node, text = child, child.text()
        if "comment" in node.kind() or text.startswith("if __name__"):
            return False
        if "string" in node.kind():
            return len(text) <= len(matched_text) + 2
    return True


def check_always_equal_classes(context: VerifyContext) -> Iterator[Finding]:
    for change, code in iter_changed_sources(context):
        if change.path.endswith(".py") and b"__eq__" in code and not is_test_path(change.path):
            existing_classes = _find_always_equal_classes(change.before or b"")
            for name, line in _find_always_equal_classes(code).items():
                if name not in existing_classes:
                    message = f"`{name}` is equal to everything, so no comparison with it can fail."
                    fix = "Compare the two values."
                    yield make_warning(ALWAYS_EQUAL, message, change.path, line, fix=fix)


def _find_always_equal_classes(source: bytes) -> dict[str, int]:
    module = parse_python(source)
    return {
        node.name: statement.lineno
        for node in (ast.walk(module) if module else ())
        if isinstance(node, ast.ClassDef) and not _MATCHER_CLASS_NAME.search(node.name)
        for statement in node.body
        if _is_always_true_equality(statement)
    }


def _is_always_true_equality(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Assign):
        return bool(re.fullmatch(r"__eq__ = lambda .*: True", ast.unparse(statement)))
    if not isinstance(statement, ast.FunctionDef) or statement.name != "__eq__":
        return False
    return_statements = {
        ast.unparse(node) for node in ast.walk(statement) if isinstance(node, ast.Return)
    }
    return return_statements == {"return True"}
