"""Find unused imports in a JavaScript or TypeScript file."""

import re
from collections.abc import Iterable

from ast_grep_py import SgNode

from scaffold.languages.javascript.source import JavaScriptBinding, JavaScriptSource

_BLOCK_KINDS = ("statement_block", "switch_body", "for_statement", "program")
# The field that holds the declared name, by node kind. "" matches any child.
_PATTERN_FIELDS = {
    "object_pattern": "",
    "array_pattern": "",
    "rest_pattern": "",
    "pair_pattern": "value",
}

_LINT_RULE_PATTERN = r"no-unused-(vars|imports)|noUnused(Imports|Variables)"
_LINE_SUPPRESSION = re.compile(
    rf"{_LINT_RULE_PATTERN}|@ts-(ignore|expect-error)|lint-disable(-next)?-line\s*($|\*/)", re.M
)
_FILE_SUPPRESSION = re.compile(
    rf"(eslint-disable|oxlint-disable|biome-ignore-all|deno-lint-ignore-file)(\s*\*/|\s[^\n]*({_LINT_RULE_PATTERN}))"
)
_JSX_FACTORIES = ("React", "h", "jsx", "Fragment", "createElement")
_JSDOC_COMMENT = re.compile(r"/\*\*.*?\*/", re.DOTALL)
_IDENTIFIER = re.compile(r"[\w$]+")


def find_unused_javascript_bindings(
    source: JavaScriptSource, config_texts: Iterable[str], *, has_markup: bool
) -> list[JavaScriptBinding]:
    """Return the unused imports. `config_texts` are the tsconfigs that may name a JSX factory."""
    if not source.bindings:
        return []
    if has_markup or source.has_parse_errors:
        unused = [binding for binding in source.bindings if _occurs_once(source, binding.name)]
    else:
        occurrences = source.find_identifiers({binding.name for binding in source.bindings})
        unused = [
            binding
            for binding in source.bindings
            if not _is_import_read(binding.node, occurrences[binding.name])
        ]
    if not unused or _FILE_SUPPRESSION.search(source.text):
        return []
    implicitly_used = _find_jsdoc_names(source) | _find_jsx_factories(source, config_texts)
    return [
        binding
        for binding in unused
        if binding.name not in implicitly_used and not _is_intentionally_unused(source, binding)
    ]


def _occurs_once(source: JavaScriptSource, name: str) -> bool:
    """Return whether `name` occurs only once. Markup may write `MyButton` as `my-button`."""
    pattern = "-?".join(map(re.escape, name))
    text_without_specifiers = re.sub(r"""from\s*["'][^"'\n]*["']""", "", source.text)
    return len(re.findall(rf"(?<!\w){pattern}(?!\w)", text_without_specifiers, re.IGNORECASE)) < 2


def _find_jsdoc_names(source: JavaScriptSource) -> set[str]:
    """Names in JSDoc types and links, which the compiler counts as uses."""
    comments = " ".join(_JSDOC_COMMENT.findall(source.text))
    return set(_IDENTIFIER.findall(" ".join(re.findall(r"\{[^}]*\}|@see\s+\S+", comments))))


def _find_jsx_factories(source: JavaScriptSource, config_texts: Iterable[str]) -> set[str]:
    if "</" not in source.text and "/>" not in source.text:
        return set()
    configured_factories = re.findall(
        r"""(?:@jsx\w*|"jsx\w*Factory":)\s*"?([\w$]+)""", "".join((source.text, *config_texts))
    )
    return {*_JSX_FACTORIES, *configured_factories}


def _is_intentionally_unused(source: JavaScriptSource, binding: JavaScriptBinding) -> bool:
    parent = binding.statement.parent()
    return (
        binding.reference.is_optional
        or (binding.name.startswith("_") and binding.name != "_")
        or (parent is not None and parent.kind() == "export_statement")
        # It is destructured only to omit it from the rest element.
        or "..." in binding.statement.text()
        or _LINE_SUPPRESSION.search(source.get_context_lines(binding.statement)) is not None
    )


_PATTERN_FIELDS |= {"assignment_pattern": "left", "object_assignment_pattern": "left"}
_DECLARATION_FIELDS = {
    "variable_declarator": "name",
    "function_declaration": "name",
    "required_parameter": "pattern",
    "optional_parameter": "pattern",
    "arrow_function": "parameter",
    "catch_clause": "parameter",
}


def _is_import_read(import_node: SgNode, occurrences: list[SgNode]) -> bool:
    """Return False if all other `occurrences` refer to local variables that shadow the import."""
    others = [node for node in occurrences if node.range() != import_node.range()]
    scopes = [
        s
        for node in others
        if (s := _find_declaration_scope(node)) and not _contains_node(s, import_node)
    ]
    return any(
        not any(_contains_node(s, node) for s in scopes) or _ignores_shadowing(node)
        for node in others
    )


def _find_declaration_scope(node: SgNode) -> SgNode | None:
    """Return the scope of the variable that `node` declares, or None if it declares none."""
    while (parent := node.parent()) and _is_in_field(node, parent, _PATTERN_FIELDS):
        node = parent
    if parent is None or not _is_in_field(node, parent, _DECLARATION_FIELDS):
        return None
    if parent.kind().endswith("_parameter"):
        return parent.ancestors()[1]
    if parent.kind() in ("arrow_function", "catch_clause"):
        return parent
    return next((outer for outer in parent.ancestors() if outer.kind() in _BLOCK_KINDS), None)


def _is_in_field(node: SgNode, parent: SgNode, fields: dict[str, str]) -> bool:
    if (name := fields.get(parent.kind())) is None:
        return False
    part = parent.field(name) if name else node
    return part is not None and part.range() == node.range()


def _contains_node(scope: SgNode, node: SgNode) -> bool:
    return scope.range().start.index <= node.range().start.index < scope.range().end.index


def _ignores_shadowing(node: SgNode) -> bool:
    """Return whether `node` is a type or in a decorator, where local variables do not shadow it."""
    kinds = {node.kind(), *(outer.kind() for outer in node.ancestors())}
    return not kinds.isdisjoint(("type_identifier", "nested_type_identifier", "decorator"))
