"""Parse the imports and module references of one JavaScript or TypeScript file."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from ast_grep_py import SgNode

from scaffold.languages.import_graph import DEFAULT_EXPORT, STAR_IMPORT, ImportReference
from scaffold.languages.memoize import memoize_per_run
from scaffold.languages.syntax import get_field_text, get_node_line, is_parsable, parse_source_file

COMPONENT_EXTENSIONS = (".vue", ".svelte", ".astro")
_LOADER_CALLEES = (
    r"import|require|require\.resolve"
    r"|(jest|vi)\.(mock|doMock|unmock|requireActual|importActual|unstable_mockModule)"
)

_CODE_BLOCK = re.compile(
    rb"""<script\b(?:"[^"]*"|'[^']*'|[^>"'])*>(.*?)</script>|\A---\r?$(.*?)^---""", re.S | re.M
)
_EXPECTS_ERROR = re.compile(r"@ts-(expect-error|ignore)")
_IDENTIFIER_KINDS = (
    *("identifier", "type_identifier"),
    *("shorthand_property_identifier", "shorthand_property_identifier_pattern"),
)


class JavaScriptBinding(NamedTuple):
    """A name that an import or a `require` binds."""

    name: str
    reference: ImportReference
    node: SgNode
    statement: SgNode


class JavaScriptSource:
    def __init__(self, root: SgNode, text: str) -> None:
        self.root = root
        self.text = text  # Includes a component's markup, which `root` omits.

    @cached_property
    def statements(self) -> list[SgNode]:
        return self.root.named_children()

    @cached_property
    def has_parse_errors(self) -> bool:
        """Whether part of the file failed to parse, so that a use or an export may be missed."""
        return self.root.find(kind="ERROR") is not None

    @cached_property
    def bindings(self) -> list[JavaScriptBinding]:
        imports = (node for node in self.statements if node.kind() == "import_statement")
        static_bindings = [
            binding for node in imports for binding in self._iter_import_bindings(node)
        ]
        return static_bindings + [
            binding for call in self._loader_calls for binding in self._iter_loader_bindings(call)
        ]

    @cached_property
    def references(self) -> list[ImportReference]:
        module_references = [
            self._build_reference(node, module)
            for node in self._loader_calls
            if (module := _get_loader_specifier(node))
        ]
        module_references += (
            member for call in self._loader_calls if (member := self._find_member_reference(call))
        )
        for node in self.statements:
            if node.kind() in ("import_statement", "export_statement") and (
                module := _get_import_specifier(node)
            ):
                module_references.append(self._build_reference(node, module))
                module_references += self._iter_reexports(node, module)
        binding_references = [binding.reference for binding in self.bindings]
        return list(
            dict.fromkeys(
                (*module_references, *binding_references, *self._iter_namespace_references())
            )
        )

    def find_identifiers(self, names: set[str]) -> dict[str, list[SgNode]]:
        """Return the identifier nodes for each of `names`."""
        nodes_by_name = defaultdict(list)
        pattern = f"^({'|'.join(map(re.escape, names))})$"
        identifiers = self.root.find_all(
            any=[{"kind": kind} for kind in _IDENTIFIER_KINDS], regex=pattern
        )
        for node in identifiers:
            nodes_by_name[node.text()].append(node)
        return nodes_by_name

    def get_context_lines(self, node: SgNode) -> str:
        """Return the lines of `node` and the line above it."""
        span = node.range()
        return "\n".join(self._lines[max(span.start.line - 1, 0) : span.end.line + 1])

    @cached_property
    def _expects_errors(self) -> bool:
        return "@ts-" in self.text

    @cached_property
    def _lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _loader_calls(self) -> list[SgNode]:
        if not re.search(r"import\s*\(|require|\b(?:jest|vi)\.", self.text):
            return []
        loader = {"field": "function", "regex": f"^(await\\s+)?({_LOADER_CALLEES})$"}
        return self.root.find_all(kind="call_expression", has=loader)  # type: ignore[call-overload, no-any-return]

    def _build_reference(self, node: SgNode, module: str, *names: str) -> ImportReference:
        is_optional = self._expects_errors and bool(
            _EXPECTS_ERROR.search(self.get_context_lines(node))
        )
        if node.kind() == "call_expression":
            is_optional |= "virtual: true" in node.text() or _is_failure_handled(node)
        return ImportReference(module, names, get_node_line(node), is_optional)

    def _iter_import_bindings(self, statement: SgNode) -> Iterator[JavaScriptBinding]:
        module = _get_import_specifier(statement)

        def build_binding(node: SgNode, *names: str) -> JavaScriptBinding:
            return JavaScriptBinding(
                node.text(), self._build_reference(node, module, *names), node, statement
            )

        for clause in statement.named_children():
            if clause.kind() == "import_require_clause":
                yield build_binding(clause.named_children()[0])
            for child in clause.named_children() if clause.kind() == "import_clause" else ():
                if child.kind() == "identifier":
                    yield build_binding(child, DEFAULT_EXPORT)
                elif child.kind() == "namespace_import":
                    yield build_binding(child.named_children()[-1])
                for item in child.named_children() if child.kind() == "named_imports" else ():
                    if name := item.field("name"):
                        yield build_binding(item.field("alias") or name, unquote_node(name))

    def _iter_loader_bindings(self, call: SgNode) -> Iterator[JavaScriptBinding]:
        """Yield the variables that are initialized by `require(...)` or `await import(...)`."""
        parent = call.parent()
        if parent and parent.kind() == "await_expression":
            parent = parent.parent()
        elif not call.text().startswith("require("):
            return
        target = parent and parent.kind() == "variable_declarator" and parent.field("name")
        if not parent or not target or not (module := _get_loader_specifier(call)):
            return
        reference, statement = self._build_reference(call, module), parent.parent() or parent
        if target.kind() == "identifier":
            yield JavaScriptBinding(target.text(), reference, target, statement)
        for child in target.named_children() if target.kind() == "object_pattern" else ():
            key, local = child.field("key") or child, child.field("value") or child
            if local.kind() in _IDENTIFIER_KINDS:
                named_reference = reference._replace(names=(unquote_node(key),))
                yield JavaScriptBinding(local.text(), named_reference, local, statement)

    def _find_member_reference(self, call: SgNode) -> ImportReference | None:
        """Parse `require(...).name`, `(await import(...)).name` or `import(...).Type`."""
        parent, module = call.parent(), _get_loader_specifier(call)
        while parent and parent.kind() in ("await_expression", "parenthesized_expression"):
            parent = parent.parent()
        name = get_field_text(parent, "property") if parent else ""
        is_load = call.text().startswith(("require(", "import("))
        if module and is_load and name not in ("", "then", "catch", "finally"):
            return self._build_reference(call, module, name)
        return None

    def _iter_reexports(self, statement: SgNode, module: str) -> Iterator[ImportReference]:
        for child in statement.children():
            if child.kind() == STAR_IMPORT:
                yield self._build_reference(statement, module, STAR_IMPORT)
            for item in child.named_children() if child.kind() == "export_clause" else ():
                if name := item.field("name"):
                    yield self._build_reference(item, module, unquote_node(name))

    def _iter_namespace_references(self) -> Iterator[ImportReference]:
        """Yield uses such as `module.name`, unless `module` is declared more than once."""
        modules = {b.name: b for b in self.bindings if not b.reference.names}
        for name, nodes in self.find_identifiers(set(modules)).items() if modules else ():
            parents = [parent for node in nodes if (parent := node.parent())]
            if sum(map(_is_declaration, parents, nodes)) > 1:
                continue
            for parent in parents:
                member = parent.field("property") or parent.field("name")
                is_member = parent.kind() in ("member_expression", "nested_type_identifier")
                if (
                    is_member
                    and member
                    and member.text() != name
                    and not _is_assignment_or_existence_check(parent)
                ):
                    binding = modules[name].reference
                    reference = self._build_reference(parent, binding.module, member.text())
                    yield reference._replace(
                        is_optional=reference.is_optional or binding.is_optional
                    )


@memoize_per_run()
def parse_javascript_source(suffix: str, content: bytes) -> JavaScriptSource | None:
    name, code = (
        ("code.ts", _extract_script_blocks(content))
        if suffix in COMPONENT_EXTENSIONS
        else (f"code{suffix}", content)
    )
    if not is_parsable(name, code):
        return None
    return JavaScriptSource(
        parse_source_file(name, code), content.decode("utf-8-sig", errors="replace")
    )


def unquote_node(node: SgNode) -> str:
    return node.text().strip("\"'`")


def _extract_script_blocks(component: bytes) -> bytes:
    """Return the script blocks of `component`, preserving their line numbers."""
    pieces: list[bytes] = []
    offset = 0
    for block in _CODE_BLOCK.finditer(component):
        start, end = block.span(block.lastindex or 0)
        pieces += (b"\n" * component.count(b"\n", offset, start), component[start:end], b";")
        offset = end
    return b"".join(pieces)


def _get_import_specifier(statement: SgNode) -> str:
    source = statement.field("source")
    if source is None and statement.kind() == "import_statement":
        source = statement.find(kind="string")
    return unquote_node(source) if source else ""


def _get_loader_specifier(call: SgNode) -> str:
    arguments = call.field("arguments")
    argument_nodes = (
        [a for a in arguments.named_children() if a.kind() != "comment"] if arguments else []
    )
    is_literal = argument_nodes and argument_nodes[0].kind() in ("string", "template_string")
    return (
        unquote_node(argument_nodes[0])
        if is_literal and "${" not in argument_nodes[0].text()
        else ""
    )


def _is_failure_handled(call: SgNode) -> bool:
    """Return whether the file catches or expects a failure of `call`."""
    for ancestor in call.ancestors():
        if ancestor.kind() == "try_statement" and ancestor.field("handler"):
            return call.text().startswith("require")
        if ancestor.kind() == "member_expression" and ancestor.text().endswith(
            ("rejects", "toThrow")
        ):
            return True
    return False


def _is_declaration(parent: SgNode, node: SgNode) -> bool:
    if parent.kind() in ("variable_declarator", "arrow_function"):
        return parent.text().startswith(node.text())
    return parent.kind().endswith(("_parameter", "_pattern", "_import", "_clause", "_statement"))


def _is_assignment_or_existence_check(member: SgNode) -> bool:

    parent = member.parent()
    if parent and parent.kind() == "assignment_expression":
        return parent.text().startswith(member.text())
    if parent and parent.kind() == "arguments":
        return any("Undefined" in node.text() for node in parent.ancestors()[1:2])
    return bool(parent and parent.kind() in ("unary_expression", "parenthesized_expression"))
