"""The code that makes a Python function return a trivial value at once."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from scaffold.languages.early_returns import Insertion, find_trivial_value
from scaffold.languages.syntax import get_field_text, list_code_children

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_PYTHON_VALUES = {
    r".*\b(None|Optional)\b(?!.*\]).*|Optional\[.*": "None",
    r"bool": "False",
    r"int": "0",
    r"float": "0.0",
    r"str": '""',
    r"bytes": 'b""',
    r"(list|List|(Mutable)?Sequence|Iterable|Collection)\b.*": "[]",
    r"(dict|Dict|(Mutable)?Mapping)\b.*": "{}",
    r"(set|Set|frozenset)\b.*": "set()",
    r"(tuple|Tuple)\b.*": "()",
    r"Iterator\b.*": "iter(())",
}
_PYTHON_PLACEHOLDER = re.compile(r"pass|\.\.\.|return|raise NotImplementedError\b.*", re.DOTALL)


def build_python_return(_path: str, function: SgNode) -> Insertion | None:
    statements = list_python_statements(function)
    is_generator = any(
        next(item for item in node.ancestors() if item.field("parameters")) == function
        for node in function.find_all(kind="yield")
    )
    return_type = re.sub(r"['\"]|\b\w+\.", "", get_field_text(function, "return_type"))
    value = find_trivial_value(_PYTHON_VALUES, return_type, "None")
    code = "return" if is_generator else f"return {value}"
    first_statement = statements[0].text() if statements else "pass"
    if first_statement == code or _PYTHON_PLACEHOLDER.fullmatch(first_statement):
        return None
    return insert_python_statement(function, code)


def list_python_statements(function: SgNode) -> list[SgNode]:
    """Return the statements of `function` after its docstring."""
    statements = list_code_children(function.field("body"))
    has_docstring = statements and statements[0].children()[0].kind() == "string"
    return statements[1:] if has_docstring else statements


def insert_python_statement(function: SgNode, code: str) -> Insertion:
    start, origin = list_python_statements(function)[0].range().start, function.range().start
    prefix = function.text()[: start.index - origin.index].rpartition("\n")[2]
    return Insertion(start.index, f"{code}; " if prefix.strip() else f"{code}\n{prefix}")
