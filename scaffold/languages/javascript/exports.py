"""Find the names that a JavaScript or TypeScript file exports directly."""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from scaffold.languages.import_graph import DEFAULT_EXPORT, STAR_IMPORT, ModuleExports
from scaffold.languages.javascript.source import JavaScriptSource, unquote_node

_UNKNOWN_NAME = "?"
_COMMONJS_EXPORT = re.compile(r"(?:module\.)?exports\.([\w$]+)")


def find_direct_exports(source: JavaScriptSource) -> tuple[ModuleExports, list[str]]:
    """Return the exported names of `source`, and the modules that it re-exports with `*`."""
    names: set[str] = set()
    star_modules = []
    for statement in (node for node in source.statements if node.kind() == "export_statement"):
        exported = set(_iter_exported_names(statement))
        if STAR_IMPORT in exported and (module := statement.field("source")):
            star_modules.append(unquote_node(module))
        names |= exported
    if "exports" in source.text:
        names.update(_iter_commonjs_exports(source))
    is_complete = _UNKNOWN_NAME not in names and not source.has_parse_errors
    return ModuleExports(frozenset(names - {_UNKNOWN_NAME, STAR_IMPORT}), is_complete), star_modules


def _iter_exported_names(statement: SgNode) -> Iterator[str]:
    for child in statement.children():
        match child.kind():
            case "default" | "*":
                yield child.kind()
                return
            case "=":
                yield _UNKNOWN_NAME
            case "namespace_export":
                yield unquote_node(child.children()[-1])
            case "export_clause":
                items = (i.field("alias") or i.field("name") for i in child.named_children())
                yield from (unquote_node(item) for item in items if item)
            case kind if kind.endswith(("declaration", "signature", "module", "alias")):
                yield from _iter_declared_names(child)


def _iter_declared_names(node: SgNode) -> Iterator[str]:
    if name := node.field("name"):
        if name.kind().endswith("_pattern"):
            kinds = ("identifier", "shorthand_property_identifier_pattern")
            yield from (
                identifier.text() for kind in kinds for identifier in name.find_all(kind=kind)
            )
        else:
            yield name.text().partition(".")[0]
    elif node.kind() == "import_alias":
        yield node.named_children()[0].text()
    else:
        yield from (name for child in node.named_children() for name in _iter_declared_names(child))


def _iter_commonjs_exports(source: JavaScriptSource) -> Iterator[str]:
    """Yield the CommonJS exports. An unrecognized use of `exports` yields `_UNKNOWN_NAME`."""
    uses = source.root.find_all(
        any=[{"kind": "identifier"}, {"kind": "member_expression"}], regex=r"^(module\.)?exports$"
    )
    for parent in filter(None, (use.parent() for use in uses)):
        yield DEFAULT_EXPORT
        value = parent.field("right") if parent.kind() == "assignment_expression" else None
        if member := _COMMONJS_EXPORT.fullmatch(parent.text()):
            yield member[1]
        elif value and value.kind() == "object":
            yield from (
                _get_property_key(item)
                for item in value.named_children()
                if item.kind() != "comment"
            )
        else:
            yield _UNKNOWN_NAME


def _get_property_key(item: SgNode) -> str:
    key = item.field("key") or item.field("name") or item
    return unquote_node(key) if key.kind().endswith(("identifier", "string")) else _UNKNOWN_NAME
