"""Memoized syntax trees and helpers for inspecting their nodes."""

from __future__ import annotations

import ast
import warnings
from typing import TYPE_CHECKING

from scaffold.languages.memoize import memoize_per_run
from scaffold.languages.registry import get_grammar, get_language

if TYPE_CHECKING:
    from ast_grep_py import SgNode

# Larger files are bundles or data, not hand-written source.
MAX_SOURCE_BYTES = 2_000_000


@memoize_per_run()
def parse_python(source: bytes) -> ast.Module | None:
    """Parse `source`, or return None if this interpreter cannot.

    The project may target a newer Python, so None must not be reported as an error.
    """
    if len(source) > MAX_SOURCE_BYTES:
        return None
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(source)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None


def is_parsable(path: str, source: bytes) -> bool:
    """Return whether rules analyze the language of `path`, and `source` is not too large."""
    language = get_language(path)
    is_analyzed = bool(language.function_kinds or language.find_functions)
    return is_analyzed and len(source) <= MAX_SOURCE_BYTES


def parse_source_file(path: str, source: bytes) -> SgNode:
    """Parse `source` with the grammar for `path`, which must satisfy `is_parsable`."""
    grammar = get_grammar(path)
    if grammar is None:
        raise ValueError(f"No grammar is registered for {path}.")
    return parse_with_grammar(grammar, source)


@memoize_per_run()
def parse_with_grammar(grammar: str, source: bytes) -> SgNode:
    """Parse `source` with `grammar`. Invalid syntax becomes ERROR nodes."""
    from ast_grep_py import SgRoot

    return SgRoot(source.decode("utf-8-sig", errors="replace"), grammar).root()


def get_node_line(node: SgNode) -> int:
    return node.range().start.line + 1


def get_field_text(node: SgNode, name: str) -> str:
    child = node.field(name)
    return child.text() if child else ""


def list_code_children(node: SgNode | None) -> list[SgNode]:
    """Return the named children of `node`, such as arguments or statements, without comments."""
    children = node.named_children() if node else []
    code_children = [
        child for child in children if not child.kind().endswith(("comment", "empty_statement"))
    ]
    is_wrapped = len(code_children) == 1 and code_children[0].kind() == "statement_list"
    return list_code_children(code_children[0]) if is_wrapped else code_children


def list_reachable_statements(block: SgNode) -> list[SgNode]:
    """Return the statements of `block` up to and including the first return."""
    statements = []
    for statement in list_code_children(block):
        statements.append(statement)
        if statement.kind() == "return_statement" or statement.text() == "return;":
            break
    return statements


def get_dotted_name(node: ast.AST) -> str:
    """Return `a.b.c` for that name, or for a call or subscript of it."""
    if isinstance(node, ast.Call):
        return get_dotted_name(node.func)
    if isinstance(node, ast.Subscript):
        return get_dotted_name(node.value)
    if isinstance(node, ast.Attribute):
        return f"{get_dotted_name(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def evaluate_truthiness(node: ast.expr) -> bool | None:
    """Return the truth value of `node`, or None if it is not a literal."""
    if isinstance(node, ast.List | ast.Tuple):
        return bool(node.elts)
    return bool(node.value) if isinstance(node, ast.Constant) else None


def get_string_literal(node: ast.AST | None) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def find_line_containing(content: bytes | None, text: str) -> int | None:
    before, separator, _ = (content or b"").partition(text.encode(errors="replace") or b"\0")
    return before.count(b"\n") + 1 if separator else None
