"""Rewrite syntax that is newer than this interpreter so that `ast` can parse the file."""

from ast_grep_py import SgNode

from scaffold.languages.syntax import MAX_SOURCE_BYTES, parse_with_grammar

_NEWER_SYNTAX_KINDS = ("type_parameter", "type_alias_statement", "string", "except_clause")


def downgrade_python_syntax(content: bytes) -> bytes:
    """Remove type parameters, `type`, interpolation and `except A, B`, preserving line numbers."""
    if len(content) > MAX_SOURCE_BYTES:
        return content
    text = content.decode("utf-8-sig", errors="replace")
    nodes = parse_with_grammar("python", content).find_all(
        any=[{"kind": kind} for kind in _NEWER_SYNTAX_KINDS]
    )
    pieces: list[str] = []
    offset = 0
    for start, end, replacement in sorted(filter(None, map(_find_replacement, nodes))):
        if start >= offset:
            pieces += (
                text[offset:start],
                replacement.format("\\\n" * text.count("\n", start, end)),
            )
            offset = end
    return "".join((*pieces, text[offset:])).encode()


def _find_replacement(node: SgNode) -> tuple[int, int, str] | None:
    """Return the span of `node` and its replacement, in which `{}` marks the line breaks."""
    start, end = node.range().start.index, node.range().end.index
    match node.kind():
        case "type_parameter" if (parent := node.parent()) and parent.kind().endswith("definition"):
            return start, end, "{}"
        case "type_alias_statement" if name := node.find(kind="identifier"):
            return start, end, name.text() + " = {}0"
        case "string" if any(child.kind() == "interpolation" for child in node.children()):
            return start, end, "'{}' "
        case "except_clause" if any(child.kind() == "," for child in node.children()):
            colon = next((child for child in node.children() if child.kind() == ":"), None)
            return (start, colon.range().start.index, "except {}ImportError") if colon else None
    return None
