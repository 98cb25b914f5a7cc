"""Find the functions in a Python module and classify their bodies."""

import ast
import re
from collections.abc import Iterator

from scaffold.languages.functions import (
    ABSTRACT_CLASS,
    HOOK_NAME,
    PLACEHOLDER_COMMENT,
    UNFINISHED_MARKER,
    BodyKind,
    FunctionInfo,
    has_unfinished_marker,
    logs_unfinished_marker,
)
from scaffold.languages.syntax import get_dotted_name, parse_python

_DECLARATION_DECORATOR = re.compile(r"abstract|overload|dispatch|hookspec")
_FRAMEWORK_DECORATOR = re.compile(r"group|callback|setter|override|register")


def find_python_functions(source: bytes) -> tuple[FunctionInfo, ...]:
    module = parse_python(source)
    return tuple(_iter_functions(module.body, source.splitlines(), None)) if module else ()


def _iter_functions(
    body: list[ast.stmt], lines: list[bytes], owner: ast.ClassDef | None
) -> Iterator[FunctionInfo]:
    for node in body:
        if isinstance(node, ast.ClassDef) and not _is_abstract_class(node):
            yield from _iter_functions(node.body, lines, node)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            decorators = " ".join(map(get_dotted_name, node.decorator_list))
            if not _DECLARATION_DECORATOR.search(decorators):
                is_callback = _FRAMEWORK_DECORATOR.search(decorators) or HOOK_NAME.fullmatch(
                    node.name
                )
                yield FunctionInfo(
                    f"{owner.name}.{node.name}" if owner else node.name,
                    node.lineno,
                    _classify_body(node, lines),
                    len(node.args.args + node.args.kwonlyargs) > bool(owner),
                    bool(is_callback or (owner and owner.bases)),
                )


def _is_abstract_class(node: ast.ClassDef) -> bool:
    base_names = " ".join(
        map(get_dotted_name, [*node.bases, *(keyword.value for keyword in node.keywords)])
    )
    return bool(ABSTRACT_CLASS.search(node.name) or re.search(r"Protocol|ABC", base_names))


def _classify_body(node: ast.FunctionDef | ast.AsyncFunctionDef, lines: list[bytes]) -> BodyKind:
    statements = (statement for statement in node.body if not _is_noop_statement(statement))
    first_statement = next(statements, None)
    if isinstance(first_statement, ast.Expr) and logs_unfinished_marker(
        ast.unparse(first_statement)
    ):
        second_statement = next(statements, None)
        return (
            BodyKind.UNFINISHED
            if second_statement is None or _returns_literal(second_statement)
            else BodyKind.IMPLEMENTED
        )
    if isinstance(first_statement, ast.Raise) and first_statement.exc:
        return (
            BodyKind.UNFINISHED
            if has_unfinished_marker(ast.unparse(first_statement.exc))
            else BodyKind.IMPLEMENTED
        )
    returns_identifier = isinstance(first_statement, ast.Return) and isinstance(
        first_statement.value, ast.Name
    )
    if first_statement and not returns_identifier and not _returns_literal(first_statement):
        return BodyKind.IMPLEMENTED
    text = b"\n".join(lines[node.lineno : (first_statement or node).end_lineno]).decode(
        errors="replace"
    )
    if returns_identifier:
        return BodyKind.UNFINISHED if PLACEHOLDER_COMMENT.search(text) else BodyKind.IMPLEMENTED
    if UNFINISHED_MARKER.search(" ".join(re.findall(r"#.*|\bTODO\b|return .\w.*['\"]", text))):
        return BodyKind.UNFINISHED
    return BodyKind.CONSTANT if first_statement else BodyKind.EMPTY


def _is_noop_statement(statement: ast.stmt) -> bool:
    is_constant = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_constant or isinstance(statement, ast.Pass)


def _returns_literal(statement: ast.stmt) -> bool:
    if not isinstance(statement, ast.Return):
        return False
    value = statement.value
    if isinstance(value, ast.List | ast.Tuple | ast.Dict):
        return not (value.keys if isinstance(value, ast.Dict) else value.elts)
    return (
        value is None
        or isinstance(value, ast.Constant)
        or get_dotted_name(value) == "NotImplemented"
    )
