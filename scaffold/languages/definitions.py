"""Find the functions, classes and methods that a source file defines."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ast_grep_py import SgNode

from scaffold.languages.idioms.model import Idioms, get_idioms
from scaffold.languages.memoize import memoize_per_run
from scaffold.languages.syntax import get_field_text, is_parsable, parse_source_file

_WRAPPER_KINDS = ("export_statement", "decorated_definition", "lexical_declaration")
_FUNCTION_VALUE_KINDS = ("arrow_function", "function_expression")


class Definition(NamedTuple):
    name: str
    node: SgNode
    is_public: bool
    is_method: bool
    is_called_implicitly: bool  # Through a decorator, a base class or a naming convention.

    @property
    def body(self) -> SgNode | None:
        return (self.node.field("value") or self.node).field("body")

    @property
    def span(self) -> range:
        node_range = self.node.range()
        return range(node_range.start.index, node_range.end.index)


@memoize_per_run()
def find_definitions(path: str, source: bytes) -> tuple[Definition, ...]:
    """Return the definitions in `source`, except those nested in functions."""
    idioms = get_idioms(path)
    if not idioms.definition_kinds or not is_parsable(path, source):
        return ()
    export_lists = re.findall(idioms.export_list_pattern.encode(), source)
    exports = set(re.findall(r"\w+", b" ".join(export_lists).decode()))
    return tuple(
        definition._replace(is_public=True) if definition.name in exports else definition
        for definition in _iter_definitions(idioms, parse_source_file(path, source), None)
    )


def _iter_definitions(
    idioms: Idioms, scope: SgNode, is_owner_implicit: bool | None
) -> Iterator[Definition]:
    """Yield the definitions in `scope`. `is_owner_implicit` is None outside a type."""
    implicit_call, public, conventional_name = map(
        re.compile,
        (idioms.implicit_call_pattern, idioms.public_pattern, idioms.conventional_name_pattern),
    )
    has_attribute = False
    for statement in scope.named_children():
        if "comment" in (statement_kind := statement.kind()):
            continue
        text = statement.text()
        is_implicit = has_attribute or bool(is_owner_implicit or implicit_call.match(text))
        has_attribute = is_implicit and statement_kind in ("attribute_item", "decorator")
        for node in _unwrap_statement(statement):
            kind, name = node.kind(), get_field_text(node, "name")
            is_type = kind in idioms.type_kinds
            if name and kind != "mod_item" and (is_type or _is_function(idioms, node)):
                header = node.text() if statement_kind == "decorated_definition" else text
                yield Definition(
                    name,
                    node,
                    bool(public.match(header)),
                    is_owner_implicit is not None,
                    is_implicit or bool(conventional_name.fullmatch(name)),
                )
            if is_type and (body := node.field("body")):
                yield from _iter_definitions(
                    idioms, body, None if kind == "mod_item" else is_implicit
                )


def _unwrap_statement(node: SgNode) -> list[SgNode]:
    if node.kind() not in _WRAPPER_KINDS:
        return [node]
    return [inner for child in node.named_children() for inner in _unwrap_statement(child)]


def _is_function(idioms: Idioms, node: SgNode) -> bool:
    value = node.field("value")
    has_body = value.kind() in _FUNCTION_VALUE_KINDS if value else node.field("body") is not None
    return has_body and node.kind() in idioms.definition_kinds


def find_enclosing_definition(path: str, source: bytes, offset: int) -> Definition | None:
    """Return the innermost definition that contains the character at `offset`."""
    definitions = reversed(find_definitions(path, source))
    return next((definition for definition in definitions if offset in definition.span), None)
