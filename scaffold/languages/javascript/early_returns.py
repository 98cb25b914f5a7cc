"""The code that makes a JavaScript or TypeScript function return a trivial value at once."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from scaffold.languages.early_returns import Insertion, find_trivial_value
from scaffold.languages.syntax import get_field_text, list_code_children

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_JAVASCRIPT_VALUES = {
    r"boolean|\w+ is .*": "false",
    r"number": "0",
    r"string": '""',
    r"[^|]*\[\]|(Readonly)?Array<.*": "[]",
    r"Record<.*": "{}",
}


def build_javascript_return(path: str, function: SgNode) -> Insertion | None:
    body = function.field("body")
    if body is None:
        return None
    is_block = body.kind() == "statement_block"
    statements = list_code_children(body) if is_block else [body]
    return_type = get_field_text(function, "return_type").lstrip(": ")
    keywords = {child.kind() for child in function.children()}
    promise = re.fullmatch(r"Promise<(.*)>", return_type)
    value = find_trivial_value(
        _JAVASCRIPT_VALUES, promise[1] if promise else return_type, "undefined"
    )
    if promise and "async" not in keywords:
        value = f"Promise.resolve({value})"
    if statements and re.match(r"super\(", statements[0].text()):
        index, statements = statements[0].range().end.index, statements[1:]
    else:
        index = body.range().start.index + is_block
    if not statements or statements[0].text().rstrip(";") in (value, f"return {value}"):
        return None
    value = f"({value} as never)" if re.search(r"\.[cm]?tsx?$", path) else f"({value})"
    if not is_block:
        return Insertion(index, f"Math.PI ? {value} : ")
    has_no_result = "set" in keywords or get_field_text(function, "name") == "constructor"
    return Insertion(index, f";if (Math.PI) return {'' if has_no_result else value};")
