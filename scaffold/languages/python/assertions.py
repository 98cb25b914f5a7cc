"""Determine whether a Python test can fail on a wrong result."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from scaffold.languages.cases import ASSERTION_HELPER_PATTERN, TEST_SUPPORT_PATTERN, AssertionLevel
from scaffold.languages.syntax import evaluate_truthiness, get_dotted_name

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef
_ASSERTION = re.compile(r"assert\w*|fail\w*|raises|warns|deprecated_call")
_ASSERTION_ERROR_BASES = {"AssertionError", "BaseException", "Exception"}
_PURE_CALLS = {"bool", "int", "len", "str"}


class PythonTestModule:
    """A test module, with its imports, assignments and functions resolved by name."""

    def __init__(self, tree: ast.Module, source: bytes) -> None:
        self._tree = tree
        self._lines = source.splitlines()
        self._assertion_levels: dict[FunctionNode, AssertionLevel] = {}
        self.may_skip = b"skip" in source.lower() or b"xfail" in source

    def get_source_text(self, node: ast.stmt | ast.expr) -> str:
        first_line = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
        return b"\n".join(self._lines[first_line - 1 : node.end_lineno]).decode(errors="replace")

    @cached_property
    def assigned_values(self) -> Mapping[str, ast.expr]:
        assignments = (node for node in self._tree.body if isinstance(node, ast.Assign))
        return {get_dotted_name(node.targets[0]): node.value for node in assignments}

    @cached_property
    def base_class_names(self) -> set[str]:
        classes = (node for node in self._tree.body if isinstance(node, ast.ClassDef))
        return {get_dotted_name(base) for node in classes for base in node.bases}

    def resolve_name(self, node: ast.AST) -> str:
        """Return the dotted name of `node` with its import alias expanded."""
        first, dot, rest = get_dotted_name(node).partition(".")
        return self._imports.get(first, first) + dot + rest

    def classify_assertions(self, function: FunctionNode) -> AssertionLevel:
        if function not in self._assertion_levels:
            self._assertion_levels[function] = AssertionLevel.NONE  # Helpers may call each other.
            # A decorator of this module may assert on the result of the test.
            decorators = [
                mark for mark in function.decorator_list if get_dotted_name(mark) in self._functions
            ]
            for node in _iter_reachable_nodes([*decorators, *function.body]):
                level = max(self._assertion_levels[function], self._classify_node(node, function))
                self._assertion_levels[function] = level
                if level is AssertionLevel.DEFINITE:
                    break
        return self._assertion_levels[function]

    def _classify_node(self, node: ast.AST, function: FunctionNode) -> AssertionLevel:
        if isinstance(node, ast.Assert):
            return AssertionLevel.NONE if _is_tautology(node.test) else AssertionLevel.DEFINITE
        if isinstance(node, ast.Raise):
            return AssertionLevel.POSSIBLE
        if not isinstance(node, ast.Call):
            return AssertionLevel.NONE
        name = self.resolve_name(node)
        receiver, _, method = name.rpartition(".")
        if _ASSERTION.fullmatch(method):
            is_vacuous = (
                receiver == "self"
                and method.startswith("assert")
                and _is_vacuous_assertion(node, method)
            )
            return AssertionLevel.NONE if is_vacuous else AssertionLevel.DEFINITE
        if receiver in ("", "self", "cls") and method in self._functions:
            return self.classify_assertions(self._functions[method])
        is_inherited = receiver in ("self", "super") and method not in (
            "subTest",
            "skipTest",
            "addCleanup",
        )
        is_fixture = name in (argument.arg for argument in function.args.args)
        package = self._imports.get(get_dotted_name(node).partition(".")[0], "")
        is_test_helper = package.startswith(".") or TEST_SUPPORT_PATTERN.search(
            package.rpartition(".")[0]
        )
        if package.partition(".")[0] in ("pytest", "unittest") or method in ("subTest", "skipTest"):
            return AssertionLevel.NONE
        may_assert = (
            is_inherited or is_fixture or is_test_helper or ASSERTION_HELPER_PATTERN.search(method)
        )
        return AssertionLevel.POSSIBLE if may_assert else AssertionLevel.NONE

    @cached_property
    def _functions(self) -> Mapping[str, FunctionNode]:
        scopes = [
            self._tree.body,
            *(n.body for n in self._tree.body if isinstance(n, ast.ClassDef)),
        ]
        return {n.name: n for scope in scopes for n in scope if isinstance(n, FunctionNode)}

    @cached_property
    def _imports(self) -> Mapping[str, str]:
        names: dict[str, str] = {}
        for node in self._tree.body:
            if isinstance(node, ast.Import):
                names |= {alias.asname: alias.name for alias in node.names if alias.asname}
            elif isinstance(node, ast.ImportFrom):
                origin = "." * node.level + (node.module or "")
                names |= {a.asname or a.name: f"{origin}.{a.name}" for a in node.names}
        return names


def _iter_reachable_nodes(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Yield the nodes that can run and whose failure is not suppressed."""
    stack = _take_until_return(nodes)
    while stack:
        node = stack.pop()
        yield node
        if (
            isinstance(node, ast.If | ast.While)
            and (condition := evaluate_truthiness(node.test)) is not None
        ):
            stack += _take_until_return(node.body if condition else node.orelse)
        elif isinstance(node, ast.Try) and any(map(_swallows_assertion_error, node.handlers)):
            stack += node.orelse + node.finalbody
        elif not (isinstance(node, ast.With) and any(map(_suppresses_assertion_error, node.items))):
            stack += ast.iter_child_nodes(node)


def _take_until_return(nodes: Iterable[ast.AST]) -> list[ast.AST]:
    statements = []
    for node in nodes:
        statements.append(node)
        last = (
            node.body[-1] if isinstance(node, ast.If) and evaluate_truthiness(node.test) else node
        )
        if isinstance(last, ast.Return):
            break
    return statements


def _swallows_assertion_error(handler: ast.ExceptHandler) -> bool:
    exception_types = getattr(handler.type, "elts", [handler.type]) if handler.type else []
    is_broad = not exception_types or any(
        get_dotted_name(exception_type) in _ASSERTION_ERROR_BASES
        for exception_type in exception_types
    )
    return is_broad and not re.search(r"\b(raise|assert|fail|append)", ast.unparse(handler))


def _suppresses_assertion_error(item: ast.withitem) -> bool:
    call = item.context_expr
    if not isinstance(call, ast.Call) or not get_dotted_name(call).endswith("suppress"):
        return False
    return any(
        get_dotted_name(exception_type) in _ASSERTION_ERROR_BASES for exception_type in call.args
    )


def _is_tautology(test: ast.expr) -> bool:
    if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.Or):
        return any(evaluate_truthiness(value) for value in test.values) or all(
            map(_is_constant, test.values)
        )
    if isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.Eq | ast.Is):
        return _is_constant(test) or _is_same_name(test.left, test.comparators[0])
    return evaluate_truthiness(test) is not False and _is_constant(test)


def _is_vacuous_assertion(call: ast.Call, method: str) -> bool:
    if method == "assertTrue" and call.args:
        return _is_tautology(call.args[0])
    if method in ("assertEqual", "assertIs") and call.args[1:] and _is_same_name(*call.args[:2]):
        return True
    is_standard_method = re.match(r"assert(Not|Is|Equal|False|In$|Greater|Less)", method)
    return bool(is_standard_method and call.args) and all(map(_is_constant, call.args))


def _is_same_name(left: ast.expr, right: ast.expr) -> bool:
    return isinstance(left, ast.Name) and isinstance(right, ast.Name) and left.id == right.id


def _is_constant(node: ast.expr) -> bool:
    return all(part.id in _PURE_CALLS for part in ast.walk(node) if isinstance(part, ast.Name))
