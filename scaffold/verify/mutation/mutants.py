"""Choose the mutants of a build: one for each new or changed function, else one for the file."""

import os
import re
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ast_grep_py import SgNode

from scaffold.isolation.sandbox import Sandbox
from scaffold.languages.discovery import find_test_cases
from scaffold.languages.early_returns import Insertion
from scaffold.languages.equivalence import is_comment_only_change
from scaffold.languages.file_types import is_python_path, is_vendored_or_generated
from scaffold.languages.python.early_returns import list_python_statements
from scaffold.languages.registry import get_language
from scaffold.languages.syntax import (
    MAX_SOURCE_BYTES,
    get_field_text,
    get_node_line,
    list_code_children,
    parse_source_file,
)
from scaffold.verify.context import FileChange, VerifyContext
from scaffold.verify.original_tests.selection import is_test_material

_DOCUMENTATION_PATH = re.compile(
    r"\.(md|mdx|markdown|rst|adoc)$|(^|/)docs?/.*\.(txt|png|jpe?g|gif|svg)$"
    r"|(^|/)(README|LICEN[CS]E|CHANGELOG|CHANGES|NOTICE|AUTHORS)(\.txt)?$"
)


@dataclass(frozen=True, eq=False)
class Mutant:
    change: FileChange
    function: str | None = None  # None undoes the whole change.
    line: int | None = None
    early_return: Insertion | None = None
    node: SgNode | None = None


def list_mutants(context: VerifyContext) -> list[Mutant]:
    """Return the mutants of product code. Tests are spared: removing one cannot fail a gate."""
    changes = [
        change
        for path, change in context.changes.items()
        if not (is_test_material(change) or _DOCUMENTATION_PATH.search(path))
        and path not in context.managed_files
    ]
    old_bodies = {
        _get_body_key(change.source or change.path, node)
        for change in changes
        for node in _list_functions(change.source or change.path, change.before)
    }
    mutants = []
    for change in changes:
        function_mutants = list(_iter_function_mutants(context.root, change, old_bodies))
        mutants += function_mutants
        is_planned = change.path in context.last_step_by_path
        if is_planned and not function_mutants and _changes_behavior(change):
            mutants.append(Mutant(change))
    return mutants


def apply_mutants(sandbox: Sandbox, mutants: Iterable[Mutant]) -> None:
    insertions_by_path = defaultdict(list)
    for mutant in mutants:
        if mutant.early_return:
            insertions_by_path[mutant.change.path].append(mutant.early_return)
        else:
            _revert_change(sandbox, mutant.change)
    for path, insertions in insertions_by_path.items():
        insert_code(sandbox, path, insertions)


def insert_code(sandbox: Sandbox, path: str, insertions: Iterable[Insertion]) -> None:
    source = (sandbox.real_root / path).read_bytes().decode("utf-8-sig", "surrogateescape")
    for index, text in sorted(insertions, reverse=True):
        source = source[:index] + text + source[index:]
    sandbox.replace_file(path, source.encode(errors="surrogateescape"))


def _revert_change(sandbox: Sandbox, change: FileChange) -> None:
    mode = sandbox.read_real_mode(change.path)
    if change.before == change.after and not change.source:
        mode = mode & ~0o111 if mode & stat.S_IXUSR else mode | 0o111
    sandbox.replace_file(change.path, None)
    if change.before is not None:
        sandbox.restore_file(change.source or change.path, change.before, mode)


def _changes_behavior(change: FileChange) -> bool:
    """Return False if only comments or inline tests changed."""
    if change.source or not change.before or not change.after:
        return True
    old_tests, new_tests = (
        [case.text for case in find_test_cases(change.path, source) or ()]
        for source in (change.before, change.after)
    )
    return old_tests == new_tests and not is_comment_only_change(
        change.path, change.before, change.after
    )


def _iter_function_mutants(
    root: Path, change: FileChange, old_bodies: set[tuple[str, ...]]
) -> Iterator[Mutant]:
    path, build_return = change.path, get_language(change.path).build_early_return
    if not (build_return and change.after and change.is_certain and _is_regular_file(root / path)):
        return
    source = (root / path).read_bytes()  # Line endings may differ from those of `change.after`.
    test_lines = {case.line for case in find_test_cases(path, source) or ()}
    for node in () if is_vendored_or_generated(path, source) else _list_functions(path, source):
        line, name = get_node_line(node), _get_qualified_name(node)
        is_test_code = line in test_lines or name.startswith("tests.")
        if is_test_code or _get_body_key(path, node) in old_bodies:
            continue
        if early_return := build_return(path, node):
            yield Mutant(change, name, line, early_return, node)


def _is_regular_file(path: Path) -> bool:
    return os.path.isfile(path) and not os.path.islink(path)


def _list_functions(path: str, source: bytes | None) -> list[SgNode]:
    """Return the outermost functions, whose bodies include the nested ones."""
    language = get_language(path)
    if not language.build_early_return or not source or len(source) > MAX_SOURCE_BYTES:
        return []
    functions: list[SgNode] = []
    rules = [{"kind": kind} for kind in language.function_kinds]
    for node in parse_source_file(path, source).find_all(any=rules):  # type: ignore[arg-type]
        if not functions or node.range().start.index >= functions[-1].range().end.index:
            functions.append(node)
    return functions


def _get_body_key(path: str, function: SgNode) -> tuple[str, ...]:
    """Return a value that survives moving or re-indenting `function`, or editing its docstring."""
    body = function.field("body")
    statements = (
        list_python_statements(function) if is_python_path(path) else list_code_children(body)
    )
    code = " ".join(statement.text() for statement in statements) or (body.text() if body else "")
    defaults = re.findall(r"=\s*([^,)\s]+)", get_field_text(function, "parameters"))
    return (get_field_text(function, "name"), *defaults, *code.split())


def _get_qualified_name(function: SgNode) -> str:
    names = [
        get_field_text(node, "type" if node.kind() == "impl_item" else "name")
        or get_field_text(node, "key")
        or (get_field_text(node, "left") if node.field("right") == function else "")
        for node in (function, *function.ancestors())
    ]
    return ".".join(filter(None, reversed(names))) or "<anonymous>"
