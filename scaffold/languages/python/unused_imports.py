"""Find unused imports in a Python file."""

import ast
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from fnmatch import fnmatch

from scaffold.languages.file_snapshot import FileSnapshot
from scaffold.languages.file_types import (
    get_file_name,
    is_test_path,
    iter_parent_directories,
    join_path,
)
from scaffold.languages.import_graph import STAR_IMPORT
from scaffold.languages.python.source import DefinitionNode, PythonBinding, PythonSource
from scaffold.languages.syntax import get_string_literal

_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp

_SUPPRESSION_PATTERN = (
    rb"noqa(?! *:)|noqa *:[^\n]*F401|unused-import|W0611|reportUnusedImport|pyflakes|nopycln"
)
_LINE_SUPPRESSION = re.compile(rb"#[^\n]*(%b|side.effect)" % _SUPPRESSION_PATTERN, re.IGNORECASE)
_FILE_SUPPRESSION = re.compile(
    rb"^# *(ruff|flake8|pylint|pyright) *:[^\n]*(%b)" % _SUPPRESSION_PATTERN, re.M
)
_LINTER_CONFIG_NAMES = (
    "pyproject.toml",
    "ruff.toml",
    ".ruff.toml",
    "setup.cfg",
    "tox.ini",
    ".flake8",
)
_PER_FILE_IGNORE = re.compile(r"""([\w*./-]*(?:\*|\.pyi?))["']? *[:=] *(?:\[[^\]]*|[\w, ]*)F401""")
_STRING_TYPE_CALLEES = {
    "cast",
    "TypeVar",
    "NewType",
    "NamedTuple",
    "TypedDict",
    "assert_type",
    "eval",
}
_SIDE_EFFECT_MODULES = {"readline", "rlcompleter", "site", "this", "antigravity"}
_COLLECTED_NAME = re.compile(r"[Tt]est|.*Tests?$|.*TestCase$|pytest|setUp|tearDown|load_tests")
_IDENTIFIER = re.compile(r"\w+")


def find_unused_python_bindings(
    snapshot: FileSnapshot, path: str, source: PythonSource
) -> list[PythonBinding]:
    unused = _find_unread_bindings(source)
    if (
        not unused
        or _FILE_SUPPRESSION.search(source.content)
        or _is_ignored_by_linter(snapshot, path)
    ):
        return []
    if _may_reexport_imports(path, source):
        unused = [binding for binding in unused if is_stdlib_import(binding)]
    indirectly_used = set(_iter_indirect_uses(path, source))
    return [
        b
        for b in unused
        if b.name not in indirectly_used and not _is_intentionally_unused(path, source, b)
    ]


def is_stdlib_import(binding: PythonBinding) -> bool:
    return binding.reference.module.partition(".")[0] in sys.stdlib_module_names


def _find_unread_bindings(source: PythonSource) -> list[PythonBinding]:
    read_lines_by_name = defaultdict(list)
    for name in source.find_nodes(ast.Name):
        if not isinstance(name.ctx, ast.Store):
            read_lines_by_name[name.id].append(name.lineno)
    nonlocal_names = {name for node in source.find_nodes(ast.Global) for name in node.names}
    nonlocal_names.update(name for node in source.find_nodes(ast.Nonlocal) for name in node.names)
    top_level = {binding.statement for binding in source.top_level_bindings}

    def is_binding_read(binding: PythonBinding) -> bool:
        if binding.statement in top_level:
            read_lines = read_lines_by_name.get(binding.name, [])
            if read_lines and binding.name in source.assigned_names:
                return _is_import_read(source.tree, binding.name, binding.statement, read_lines)
            return bool(read_lines)
        scope = _find_enclosing_scope(source, binding)
        if scope is None or isinstance(scope, ast.ClassDef) or binding.name in nonlocal_names:
            return True
        return any(
            line in _get_line_range(scope) for line in read_lines_by_name.get(binding.name, ())
        )

    return [b for b in source.bindings if b.name != STAR_IMPORT and not is_binding_read(b)]


def _find_enclosing_scope(source: PythonSource, binding: PythonBinding) -> DefinitionNode | None:
    definitions: list[DefinitionNode] = [
        *source.find_nodes(ast.FunctionDef),
        *source.find_nodes(ast.AsyncFunctionDef),
        *source.find_nodes(ast.ClassDef),
    ]
    enclosing = (node for node in definitions if binding.statement.lineno in _get_line_range(node))
    return max(enclosing, key=lambda node: node.lineno, default=None)


def _get_line_range(node: ast.stmt) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def _may_reexport_imports(path: str, source: PythonSource) -> bool:
    """Return whether `path` exists to re-export names, possibly to code outside the project."""
    if get_file_name(path) in ("__init__.py", "__init__.pyi", "conftest.py"):
        return True
    is_shim = not source.defined_names and not any(
        isinstance(node, ast.Expr)
        and not get_string_literal(node.value)
        and "warn" not in ast.dump(node)
        for node in source.top_level_statements
    )
    return is_shim or any(name.id in ("globals", "locals") for name in source.find_nodes(ast.Name))


def _is_ignored_by_linter(snapshot: FileSnapshot, path: str) -> bool:
    for directory in iter_parent_directories(path):
        config_paths = (join_path(directory, name) for name in _LINTER_CONFIG_NAMES)
        text = b"\n".join(
            snapshot.read_file(file) for file in config_paths if file in snapshot.files
        )
        for pattern in _PER_FILE_IGNORE.findall(text.decode(errors="replace")):
            if fnmatch(path, join_path(directory, pattern)) or fnmatch(
                get_file_name(path), pattern
            ):
                return True
    return False


def _is_intentionally_unused(path: str, source: PythonSource, binding: PythonBinding) -> bool:
    reference, statement = binding.reference, binding.statement
    lines = source.content.splitlines()
    if (
        reference.is_optional
        or reference.module == "__future__"
        or reference.module in _SIDE_EFFECT_MODULES
        or binding.alias.asname in (binding.alias.name, "_")
        or re.fullmatch(r"__\w+__", binding.name)
        or any(_LINE_SUPPRESSION.search(lines[number - 1]) for number in _get_line_range(statement))
        or (
            is_test_path(path)
            and not is_stdlib_import(binding)
            and _COLLECTED_NAME.match(binding.name)
        )
    ):
        return True
    # The import itself is under test: that it succeeds, warns or fails.
    guard_blocks: list[ast.stmt] = [block for block in source.find_nodes(ast.Try) if block.handlers]
    guard_blocks += source.find_nodes(ast.With)
    if any(statement.lineno in _get_line_range(block) for block in guard_blocks):
        return True
    if not source.is_exact:
        return len(re.findall(rb"\b%b\b" % binding.name.encode(), source.content)) > 1
    return False


def _iter_indirect_uses(path: str, source: PythonSource) -> Iterator[str]:
    """Yield the names in quoted types, `__all__`, doctests, type comments and fixture requests."""
    for expression in _iter_string_name_contexts(source):
        for node in ast.walk(expression):
            yield from _IDENTIFIER.findall(get_string_literal(node))
    text = source.content.decode(errors="replace")
    for line in re.findall(
        r"(?:# *type:|>>>|^\s*\.\.\. |usefixtures|getfixturevalue).*", text, re.M
    ):
        yield from _IDENTIFIER.findall(line)
    if is_test_path(path) or "fixture" in text:
        yield from (argument.arg for argument in source.find_nodes(ast.arg))


def _iter_string_name_contexts(source: PythonSource) -> Iterator[ast.AST]:
    yield from (node.annotation for node in source.find_nodes(ast.arg) if node.annotation)
    yield from (node.returns for node in source.find_nodes(ast.FunctionDef) if node.returns)
    yield from (node.returns for node in source.find_nodes(ast.AsyncFunctionDef) if node.returns)
    for assignment in source.find_nodes(ast.AnnAssign):
        is_alias = "TypeAlias" in ast.dump(assignment.annotation)
        yield assignment if is_alias else assignment.annotation
    for subscript in source.find_nodes(ast.Subscript):
        name = _get_unqualified_name(subscript.value)
        if name[:1].isupper() or name in ("list", "dict", "set", "frozenset", "tuple", "type"):
            yield subscript.slice
    yield from (
        call
        for call in source.find_nodes(ast.Call)
        if _get_unqualified_name(call.func) in _STRING_TYPE_CALLEES
    )
    if b"__all__" in source.content:
        simple_statements = (n for n in source.top_level_statements if not hasattr(n, "body"))
        yield from (node for node in simple_statements if "'__all__'" in ast.dump(node))


def _get_unqualified_name(node: ast.expr) -> str:
    return getattr(node, "attr", "") or getattr(node, "id", "")


def _is_import_read(
    module: ast.Module, name: str, statement: ast.stmt, read_lines: list[int]
) -> bool:
    """Return False if every read of `name` refers to a local variable or a redefinition.

    `read_lines` are the lines on which `name` is read.
    """
    later_statements = (
        module.body[module.body.index(statement) :] if statement in module.body else []
    )
    redefinition = next(
        (node for node in later_statements if getattr(node, "name", "") == name), None
    )
    if redefinition:
        read_lines = [line for line in read_lines if line <= (redefinition.end_lineno or line)]
    return _reads_global(module, name, read_lines)


def _reads_global(module: ast.Module, name: str, lines: list[int]) -> bool:
    pending: list[ast.AST] = [module]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.stmt) and not _spans_any_line(node, lines):
            continue
        if isinstance(node, ast.Name) and node.id == name and not isinstance(node.ctx, ast.Store):
            return True
        pending += _get_unshadowed_children(node, name)
    return False


def _spans_any_line(node: ast.stmt, lines: list[int]) -> bool:
    first_line = min(child.lineno for child in (node, *getattr(node, "decorator_list", ())))
    return any(first_line <= line <= (node.end_lineno or line) for line in lines)


def _get_unshadowed_children(node: ast.AST, name: str) -> Iterable[ast.AST]:
    if isinstance(node, _Function) and _is_local_variable(node, name):
        # Decorators, defaults and annotations are evaluated in the enclosing scope.
        body = node.body if isinstance(node.body, list) else [node.body]
        return (child for child in ast.iter_child_nodes(node) if child not in body)
    if isinstance(node, _Comprehension) and _binds_name(node.generators[0].target, name):
        return [node.generators[0].iter]
    return ast.iter_child_nodes(node)


def _is_local_variable(function: _Function, name: str) -> bool:
    global_names = (child.names for child in ast.walk(function) if isinstance(child, ast.Global))
    is_bound = any(_binds_name(child, name) for child in ast.iter_child_nodes(function))
    return is_bound and not any(name in names for names in global_names)


def _binds_name(root: ast.AST, name: str) -> bool:
    """Return whether `root` binds `name` in its own scope."""
    pending = [root]
    for node in pending:
        if isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Store):
            return True
        if isinstance(node, ast.arg) and node.arg == name:
            return True
        if not isinstance(node, _Function | _Comprehension | ast.ClassDef):
            pending += ast.iter_child_nodes(node)
    return False
