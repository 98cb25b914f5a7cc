"""Determine whether a JavaScript or TypeScript test can fail on a wrong result."""

import re
from collections.abc import Mapping
from functools import cached_property

from ast_grep_py import SgNode

from scaffold.languages.cases import ASSERTION_HELPER_PATTERN, TEST_SUPPORT_PATTERN, AssertionLevel
from scaffold.languages.syntax import get_field_text, list_code_children, list_reachable_statements

JAVASCRIPT_FUNCTION_KINDS = ("arrow_function", "function_expression", "function_declaration")
_ASSERTION = re.compile(r"(\w+\.)?(assert\w*(\.\w+)*|expect(\.soft)?)")
_CONSTANT = re.compile(r"""(true|false|null|undefined|[\d\s.+*!=<>-]|'[^']*'|"[^"]*")*""")
# Type-level assertions, chai's `should`, and a plain throw.
_IMPLICIT_ASSERTION = re.compile(
    r"@ts-expect-error|\bsatisfies\b|\btype \w+ =|\b(const|let) \w+: |\.should\b|\bthrow\b"
)
_TESTING_LIBRARY_QUERY = re.compile(r"(get|find)(All)?By[A-Z]\w*")


class JavaScriptTestModule:
    """A test file, and the helpers that it defines or imports."""

    def __init__(self, root: SgNode) -> None:
        self._root = root
        self._helper_levels: dict[str, AssertionLevel] = {}

    def classify_assertions(self, function: SgNode | None) -> AssertionLevel:
        body = function.field("body") if function else None
        if function is None or body is None:
            return AssertionLevel.POSSIBLE if function else AssertionLevel.NONE
        parameter_text = get_field_text(function, "parameters") + get_field_text(
            function, "parameter"
        )
        level = AssertionLevel.NONE
        for statement in (
            list_reachable_statements(body) if body.kind() == "statement_block" else [body]
        ):
            for call in statement.find_all(kind="call_expression"):
                level = max(level, self._classify_call(call, re.findall(r"\w+", parameter_text)))
                if level is AssertionLevel.DEFINITE:
                    return level
        return AssertionLevel.POSSIBLE if _IMPLICIT_ASSERTION.search(body.text()) else level

    def _classify_call(self, call: SgNode, parameters: list[str]) -> AssertionLevel:
        callee = get_field_text(call, "function")
        receiver, method = re.split(r"\W", callee)[0], callee.rpartition(".")[2]
        if _ASSERTION.fullmatch(callee):
            return (
                AssertionLevel.NONE
                if _is_ineffective_assertion(call, callee)
                else AssertionLevel.DEFINITE
            )
        if callee.startswith(("expect(", "expect.soft(")):
            return AssertionLevel.NONE  # A matcher is classified with its `expect` call.
        if callee in self._helpers:
            if callee not in self._helper_levels:
                self._helper_levels[callee] = AssertionLevel.NONE  # Helpers may call each other.
                self._helper_levels[callee] = self.classify_assertions(self._helpers[callee])
            return self._helper_levels[callee]
        may_assert = ASSERTION_HELPER_PATTERN.search(
            f"{receiver} {method}"
        ) or _TESTING_LIBRARY_QUERY.fullmatch(method)
        if may_assert or receiver in parameters or receiver in self._imported_helper_names:
            return AssertionLevel.POSSIBLE
        return AssertionLevel.NONE

    @cached_property
    def _helpers(self) -> Mapping[str, SgNode]:
        declared = {
            get_field_text(n, "name"): n
            for n in self._root.find_all(kind=JAVASCRIPT_FUNCTION_KINDS[2])
        }
        for node in self._root.find_all(kind="variable_declarator"):
            if (value := node.field("value")) and value.kind() in JAVASCRIPT_FUNCTION_KINDS:
                declared[get_field_text(node, "name")] = value
        return declared

    @cached_property
    def _imported_helper_names(self) -> set[str]:
        """The names imported from the project's test helper modules."""
        return {
            name.text()
            for node in self._root.find_all(kind="import_statement")
            if (origin := get_field_text(node, "source"))[1:2] in ".~#"
            and TEST_SUPPORT_PATTERN.search(origin)
            for name in node.find_all(kind="identifier")
        }


def _is_ineffective_assertion(call: SgNode, callee: str) -> bool:
    """Return whether `call` compares constants, lacks a matcher, is unreachable or is caught."""
    arguments = [argument.text() for argument in list_code_children(call.field("arguments"))]
    ancestors = call.ancestors()
    if callee == "expect" and ancestors[0].kind() == "expression_statement":
        return True
    is_constant = bool(arguments) and all(map(_CONSTANT.fullmatch, arguments))
    if is_constant and callee.startswith(("assert", "expect")) and not callee.endswith("fail"):
        matcher_arguments = (
            list_code_children(ancestors[1].field("arguments")) if callee == "expect" else []
        )
        return all(_CONSTANT.fullmatch(argument.text()) for argument in matcher_arguments)
    return any(map(_suppresses_failure, ancestors, [call, *ancestors]))


def _suppresses_failure(parent: SgNode, child: SgNode) -> bool:
    if parent.kind() == "if_statement" and child.kind() != "else_clause":
        return get_field_text(parent, "condition") in ("(false)", "(0)")
    if parent.kind() != "try_statement" or child.kind() != "statement_block":
        return False
    handler = parent.field("handler")
    return handler is not None and not list_code_children(handler.field("body"))
