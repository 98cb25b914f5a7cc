"""Find the named functions in a source file and classify their bodies."""

from __future__ import annotations

import re
from collections.abc import Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

from scaffold.languages.base import Language
from scaffold.languages.memoize import memoize_per_run
from scaffold.languages.registry import get_language
from scaffold.languages.syntax import (
    get_field_text,
    get_node_line,
    is_parsable,
    list_code_children,
    parse_source_file,
)

if TYPE_CHECKING:
    from ast_grep_py import SgNode


class BodyKind(Enum):
    IMPLEMENTED = auto()
    CONSTANT = auto()
    EMPTY = auto()
    UNFINISHED = auto()  # Marked as such, by a TODO or a "not implemented" error.


class FunctionInfo(NamedTuple):
    name: str  # Qualified with the class name.
    line: int
    body_kind: BodyKind
    has_parameters: bool
    may_be_noop: bool  # An override, handler or constructor, which is often empty.


UNFINISHED_MARKER = re.compile(
    r"not[ _]?(yet )?implemented"
    r"|\b(unimplemented|todo|fixme|stub|placeholder|implement (me|this))\b",
    re.IGNORECASE,
)
PLACEHOLDER_COMMENT = re.compile(r"(#|//|/\*).*\b(implement|placeholder|stub)\b", re.IGNORECASE)
_RETURNS_IDENTIFIER = re.compile(r"return \w+( as .*)?")
_LOG_CALL = re.compile(r"(print\w*!?|(console|log\w*|warnings|fmt)\.\w+)\(")
_UNSUPPORTED_MESSAGE = re.compile(
    r"support|subclass|overrid|abstract|can(no|')t|must|only|\buse\b", re.I
)
ABSTRACT_CLASS = re.compile(r"Protocol|ABC|Abstract|Interface|Mixin|(^|\W|_)Base[A-Z]|Base$")
HOOK_NAME = re.compile(r"__\w+__|constructor|_?(on|before|after|pre|post)[_A-Z].*|a?close|init")
_LITERAL = re.compile(
    r"""(null|undefined|nil|true|false|-?[\d.]+|\[\]|\{\}|"[^"]*"|'[^']*'|[, ])*"""
)
_NO_USED_PARAMETERS = re.compile(r"\((&?self,? ?)?(_[^,]*(, _[^,]*)*)?\)")


@memoize_per_run()
def find_functions(path: str, source: bytes) -> Sequence[FunctionInfo]:
    """Return the functions in `source`, except abstract methods, overloads and declarations."""
    language = get_language(path)
    if language.find_functions:
        return language.find_functions(source)
    if not is_parsable(path, source):
        return ()
    nodes = parse_source_file(path, source).find_all(
        any=[{"kind": kind} for kind in language.function_kinds]
    )
    return tuple(function for node in nodes if (function := _parse_function_node(language, node)))


def has_unfinished_marker(code: str) -> bool:
    return bool(UNFINISHED_MARKER.search(code)) and not _UNSUPPORTED_MESSAGE.search(code)


def logs_unfinished_marker(code: str) -> bool:
    """Return whether `code` logs that work remains. Lowercase "todo" may be a domain term."""
    return bool(_LOG_CALL.match(code)) and has_unfinished_marker(re.sub("[Tt]odo", "", code))


def _parse_function_node(language: Language, node: SgNode) -> FunctionInfo | None:
    body, parent = node.field("body"), node.parent()
    is_assigned = parent and parent.kind() in ("variable_declarator", "public_field_definition")
    name_node = parent if parent and is_assigned else node
    name = get_field_text(name_node, "name")
    if body is None or not name:
        return None
    owner = name_node.ancestors()[:2][-1]  # A class, trait or export, if there is one.
    owner_name = get_field_text(owner, "name") if owner.kind() == "class_declaration" else ""
    is_abstract = owner.kind() in language.abstract_owner_kinds
    if is_abstract or ABSTRACT_CLASS.search(owner_name):
        return None
    return FunctionInfo(
        f"{owner_name}.{name}" if owner_name else name,
        get_node_line(node),
        _classify_body_node(language, body),
        not _NO_USED_PARAMETERS.fullmatch(get_field_text(node, "parameters")),
        not _is_standalone_function(language, name_node, owner) or bool(HOOK_NAME.fullmatch(name)),
    )


def _is_standalone_function(language: Language, name_node: SgNode, owner: SgNode) -> bool:
    """Return whether the function is neither an interface implementation nor a callback."""
    if owner.kind() == "class_declaration":
        return all(child.kind() != "class_heritage" for child in owner.children())
    if name_node.kind() == "variable_declarator":
        return owner.kind() == "export_statement"
    is_free_function = name_node.kind() in language.free_function_kinds
    return is_free_function and owner.kind() in ("program", "source_file")


def _classify_body_node(language: Language, body: SgNode) -> BodyKind:
    is_block = body.kind() in ("statement_block", "block")
    statements = list_code_children(body) if is_block else [body]
    first_statement = statements[0].text().rstrip(";") if statements else ""
    if first_statement.startswith(language.raise_prefixes):
        return (
            BodyKind.UNFINISHED if has_unfinished_marker(first_statement) else BodyKind.IMPLEMENTED
        )
    if logs_unfinished_marker(first_statement) and all(
        is_literal_result(statement.text()) for statement in statements[1:]
    ):
        return BodyKind.UNFINISHED
    if _RETURNS_IDENTIFIER.fullmatch(first_statement) and PLACEHOLDER_COMMENT.search(body.text()):
        return BodyKind.UNFINISHED
    is_result = not is_block or first_statement.startswith("return") or len(statements) == 1
    if first_statement and not (is_result and is_literal_result(first_statement)):
        return BodyKind.IMPLEMENTED
    if UNFINISHED_MARKER.search(body.text()):
        return BodyKind.UNFINISHED
    has_comment = len(body.named_children()) > 0
    return BodyKind.CONSTANT if first_statement or has_comment else BodyKind.EMPTY


def is_literal_result(code: str) -> bool:
    return (
        _LITERAL.fullmatch(code.rstrip(";").removeprefix("return").partition(" as ")[0]) is not None
    )
