"""Read the classes, methods and blocks of a language whose syntax a `ClassSyntax` describes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from scaffold.languages.base import NEVER_MATCHES
from scaffold.languages.syntax import get_node_line, list_code_children

if TYPE_CHECKING:
    from ast_grep_py import SgNode

STRING_PATTERN = r""""{3}(?s:.*?)"{3}|"(?:\\.|[^"\\\n])*"|(?<!\w)'(?:\\.|[^'\\\n])*'"""

# Nodes that hold a body's statements, and nodes between a call and its block.
_BODY_KINDS = ("function_body", "class_body", "enum_class_body")
_STATEMENT_LIST_KINDS = ("statements", "body_statement", "block_body")
_BLOCK_WRAPPER_KINDS = ("annotated_lambda", "call_suffix")


class ClassSyntax(NamedTuple):
    """A grammar's declarations. Patterns are searched in a `Declaration.header` or a statement."""

    grammar: str
    class_kinds: tuple[str, ...]
    method_kinds: tuple[str, ...]
    block_kinds: tuple[str, ...] = ()  # Closures that are passed to a call.
    comment_pattern: str = r"//.*|/\*(?s:.*?)\*/"
    abstract_class_pattern: str = NEVER_MATCHES  # Its methods may have placeholder bodies.
    subclass_pattern: str = NEVER_MATCHES  # Its methods may override others without saying so.
    optional_method_pattern: str = NEVER_MATCHES  # A method that may do nothing by design.
    unfinished_pattern: str = NEVER_MATCHES  # A statement that stands for missing code.
    unexplained_error_pattern: str = NEVER_MATCHES  # A statement that fails and gives no reason.

    def mask_code(self, code: str) -> str:
        """Remove comments, and empty each string except for a leading `!`, Kotest's skip mark."""
        return re.sub(
            f"({STRING_PATTERN})|{self.comment_pattern}",
            lambda match: ('"!"' if match[1][1] == "!" else '""') if match[1] else "",
            code,
        )


class Declaration(NamedTuple):
    """A class, a method, or a call with a block."""

    node: SgNode
    name_node: SgNode | None  # None for a call.
    body: SgNode | None
    header_text: str  # The source before the body, including annotations.
    header: str  # `header_text` masked, on one line.
    owners: tuple[Declaration, ...]  # The enclosing declarations, outermost first.

    @property
    def name(self) -> str:
        """The declared name, or the first string or else the arguments of a call."""
        if self.name_node:
            return self.name_node.text().strip("`")
        title = re.search(STRING_PATTERN, self.header_text)
        return title[0][1:-1].lstrip("!") if title else self.header.partition(" ")[2]

    @property
    def line(self) -> int:
        return get_node_line(self.name_node or self.node)

    @property
    def span(self) -> range:
        return range(self.node.range().start.index, self.node.range().end.index)


def iter_declarations(
    syntax: ClassSyntax, root: SgNode, include_blocks: bool = False
) -> Iterator[Declaration]:
    """Yield the declarations under `root`, each before those that it encloses."""
    block_kinds = syntax.block_kinds if include_blocks else ()
    kinds = (*syntax.class_kinds, *syntax.method_kinds, *block_kinds)
    owners: tuple[Declaration, ...] = ()
    for match in root.find_all(any=[{"kind": kind} for kind in kinds]):
        if not match.is_named():  # Ruby's keywords `class` and `module` have their node's kind.
            continue
        node, name_node, body = (
            (_find_call(match), None, match)
            if match.kind() in block_kinds
            else (match, _find_name(match), _find_body(match))
        )
        start = node.range().start.index
        owners = tuple(owner for owner in owners if match.range().start.index in owner.span)
        text = node.text()[: body.range().start.index - start if body else None]
        header = " ".join(syntax.mask_code(text).split())
        owners += (Declaration(node, name_node, body, text, header, owners),)
        yield owners[-1]


def list_statements(body: SgNode | None) -> list[SgNode]:
    """Return the statements of `body`, or its expression if it is not a block."""
    if body is None or not body.kind().endswith(("body", "block", "statement", "lambda_literal")):
        is_arrow = body is not None and body.kind() == "arrow_expression_clause"
        return list_code_children(body) if is_arrow or body is None else [body]
    children = list_code_children(body)
    is_wrapped = bool(children) and children[-1].kind() in _STATEMENT_LIST_KINDS
    return list_code_children(children[-1]) if is_wrapped else children


def _find_call(block: SgNode) -> SgNode:
    return next(node for node in block.ancestors() if node.kind() not in _BLOCK_WRAPPER_KINDS)


def _find_name(node: SgNode) -> SgNode | None:
    """Return the name of `node`. Kotlin's grammar has no fields."""
    names = (child for child in node.named_children() if child.kind().endswith("_identifier"))
    return node.field("name") or next(names, None)


def _find_body(node: SgNode) -> SgNode | None:
    bodies = (child for child in node.named_children() if child.kind() in _BODY_KINDS)
    return node.field("body") or next(bodies, None)
