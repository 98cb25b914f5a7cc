"""Find the methods of a language that has a `ClassSyntax`, and classify their bodies."""

import re
from collections.abc import Sequence

from scaffold.languages.class_syntax import (
    ClassSyntax,
    Declaration,
    iter_declarations,
    list_statements,
)
from scaffold.languages.functions import (
    ABSTRACT_CLASS,
    HOOK_NAME,
    PLACEHOLDER_COMMENT,
    UNFINISHED_MARKER,
    BodyKind,
    FunctionInfo,
    has_unfinished_marker,
    is_literal_result,
)
from scaffold.languages.syntax import MAX_SOURCE_BYTES, parse_with_grammar

_RAISE_STATEMENT = re.compile(r"(throw|raise|fail|error|fatalError|preconditionFailure)\b")
_EMPTY_RESULT = re.compile(
    r"(return )?(default|\[:\]|(Collections\.)?empty\w+\(\)|(List|Set|Map)\.of\(\)|Optional\."
    r"empty\(\)|new \w+<[\w, ]*>\(\)|[sS]tring\.Empty|Task\.CompletedTask|-?[\d.]+[LlFfDdMm]|\w+)"
)
_INTERPOLATION = re.compile(r"\\\(|\$[\w{]|#\{")
_NULL_OBJECT_CLASS = re.compile(r"(^|\.)(No_?[oO]p|Nop|Null|Silent|Empty|Dummy|Fake|Mock|Stub)")


def find_methods(syntax: ClassSyntax, source: bytes) -> Sequence[FunctionInfo]:
    """Return the methods and functions in `source`, except abstract ones."""
    if len(source) > MAX_SOURCE_BYTES:
        return ()
    return tuple(
        _describe_method(syntax, method)
        for method in iter_declarations(syntax, parse_with_grammar(syntax.grammar, source))
        if method.node.kind() in syntax.method_kinds and not _is_abstract(syntax, method)
    )


def _is_abstract(syntax: ClassSyntax, method: Declaration) -> bool:
    is_declaration_only = method.body is None and not method.header.endswith(" end")
    return is_declaration_only or any(
        re.search(syntax.abstract_class_pattern, owner.header)
        or ABSTRACT_CLASS.search(owner.name)
        or _NULL_OBJECT_CLASS.search(owner.name)
        for owner in method.owners[-1:]
    )


def _describe_method(syntax: ClassSyntax, method: Declaration) -> FunctionInfo:
    owners = method.owners[-1:]
    may_be_noop = (
        re.search(syntax.optional_method_pattern, method.header)
        or HOOK_NAME.fullmatch(method.name[:1].lower() + method.name[1:])
        or any(re.search(syntax.subclass_pattern, owner.header) for owner in owners)
    )
    signature = method.header.rpartition(f"{method.name}(")[2] if "(" in method.header else ")"
    return FunctionInfo(
        ".".join(declaration.name for declaration in (*owners, method)),
        method.line,
        _classify_body(syntax, method),
        has_parameters=not re.match(r"\s*(\)|[*&]*_\w*\)|\*+\))", signature),
        may_be_noop=bool(may_be_noop),
    )


def _classify_body(syntax: ClassSyntax, method: Declaration) -> BodyKind:
    statements = [node.text().rstrip(";") for node in list_statements(method.body)]
    first_statement = statements[0] if statements else ""
    if re.match(syntax.unfinished_pattern, first_statement):
        return BodyKind.UNFINISHED
    if re.fullmatch(syntax.unexplained_error_pattern, first_statement):
        is_constant = True
    elif _RAISE_STATEMENT.match(first_statement):
        is_unfinished = has_unfinished_marker(first_statement.replace("UnsupportedOperation", ""))
        return BodyKind.UNFINISHED if is_unfinished else BodyKind.IMPLEMENTED
    else:
        is_result = len(statements) < 2 or first_statement.startswith("return")
        is_literal = is_literal_result(first_statement)
        is_constant = is_result and is_literal and not _INTERPOLATION.search(first_statement)
    if not is_constant and not (len(statements) == 1 and _EMPTY_RESULT.fullmatch(first_statement)):
        return BodyKind.IMPLEMENTED
    comments = "\n".join(
        match[0] for match in re.finditer(syntax.comment_pattern, method.node.text())
    )
    if not is_constant:
        is_unfinished = bool(PLACEHOLDER_COMMENT.search(comments))
        return BodyKind.UNFINISHED if is_unfinished else BodyKind.IMPLEMENTED
    if UNFINISHED_MARKER.search(comments):
        return BodyKind.UNFINISHED
    return BodyKind.CONSTANT if first_statement or comments else BodyKind.EMPTY
