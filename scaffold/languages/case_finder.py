"""Find the tests of a language whose frameworks a `CaseSyntax` describes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from scaffold.languages.base import NEVER_MATCHES
from scaffold.languages.cases import (
    ASSERTION_HELPER_PATTERN,
    AssertionLevel,
    DiscoveredTest,
    SkipLevel,
)
from scaffold.languages.class_syntax import (
    ClassSyntax,
    Declaration,
    iter_declarations,
    list_statements,
)
from scaffold.languages.syntax import parse_with_grammar

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_DISABLED_REGION = re.compile(r"^[ \t]*#if (false|0)\s*$.*?^[ \t]*#(endif|el)", re.M | re.S)
_RETURN_STATEMENT = re.compile(r"(return(@\w+)?|next);?|if ?\(?true\)? \{? ?return;? ?\}?")
_TAUTOLOGY = re.compile(
    r"([\w.]*(?i:assert)[\w.]*|#expect)(\((true|(\w+), \4)(, \"\")?\)| true\b)|Assert\.Pass\(.*\)"
    r"|(expect|assertThat)\(true\)\.(to \w+[ (]true\)?|isTrue\(\))|\btrue shouldBe true"
)


class CaseSyntax(NamedTuple):
    """A language's test frameworks. Patterns are searched in masked code, so strings are empty."""

    classes: ClassSyntax
    # Pairs of patterns for the header of the enclosing declaration and the header of a test.
    test_patterns: tuple[tuple[str, str], ...]
    assertion_pattern: str  # In the header or the body.
    skip_header_pattern: str  # On a test or on anything that encloses it.
    skip_statement_pattern: str  # Matches the start of a statement of the test or its setup.
    conditional_skip_pattern: str  # In any of those headers or bodies.
    setup_pattern: str  # The header of what runs before each neighboring test.
    hidden_pattern: str = NEVER_MATCHES  # The header of a test or class that is not collected.
    fallible_pattern: str = NEVER_MATCHES  # Code that fails the test if it raises an error.
    parametrized_pattern: str = NEVER_MATCHES
    parameter_set_pattern: str = NEVER_MATCHES  # Occurs in the header once for each input.


def find_cases(syntax: CaseSyntax, _path: str, source: bytes) -> Sequence[DiscoveredTest] | None:
    """Return the tests in `source`, or None if a syntax error may hide some."""
    root = parse_with_grammar(syntax.classes.grammar, source)
    declarations = list(iter_declarations(syntax.classes, root, include_blocks=True))
    tests = _select_tests(syntax, declarations)
    if root.find(kind="ERROR") and _count_test_markers(syntax, root) > len(tests):
        return None
    setups = [item for item in declarations if re.search(syntax.setup_pattern, item.header)]
    offset = root.range().start.index
    disabled_regions = [
        range(offset + match.start(), offset + match.end())
        for match in _DISABLED_REGION.finditer(root.text())
    ]
    return tuple(
        DiscoveredTest(
            ".".join(filter(None, map(_get_title, (*test.owners, test)))),
            _get_title(test),
            test.line,
            _get_text_without_name(test),
            SkipLevel.ALWAYS
            if any(test.span.start in region for region in disabled_regions)
            else _classify_skip(syntax, test, setups),
            partial(_classify_assertions, syntax, test, declarations),
            is_collected=not any(
                re.search(syntax.hidden_pattern, item.header)
                for item in (*test.owners, test)
                if item is test or item.node.kind() in syntax.classes.class_kinds
            ),
            is_parametrized=bool(re.search(syntax.parametrized_pattern, test.header)),
            parameter_set_count=len(re.findall(syntax.parameter_set_pattern, test.header)),
        )
        for test in tests
    )


def _select_tests(syntax: CaseSyntax, declarations: list[Declaration]) -> list[Declaration]:
    """Return the tests. A block that encloses a test is a suite; a test method encloses none."""
    tests: list[Declaration] = []
    for item in declarations:
        owner_header = item.owners[-1].header if item.owners else ""
        if item.node.kind() in syntax.classes.class_kinds or not any(
            re.search(test_pattern, item.header) and re.search(owner_pattern, owner_header)
            for owner_pattern, test_pattern in syntax.test_patterns
        ):
            continue
        if not tests or item.span.start not in tests[-1].span:
            tests.append(item)
        elif tests[-1].name_node is None and item.name_node is None:
            tests[-1] = item
    return tests


def _count_test_markers(syntax: CaseSyntax, root: SgNode) -> int:
    """Count the lines that look like the start of a test, whatever encloses them."""
    pattern = re.compile("|".join(test for owner, test in syntax.test_patterns if not owner))
    lines = syntax.classes.mask_code(root.text()).split("\n")
    return sum(bool(pattern.search(line.strip())) for line in lines)


def _get_title(item: Declaration) -> str:
    """Return the name of `item`, or the code of an example that has no description."""
    is_anonymous = item.name_node is None and item.header.isidentifier() and item.body
    statements = list_statements(item.body) if is_anonymous else []
    return " ".join(statements[0].text().split())[:80] if len(statements) == 1 else item.name


def _get_text_without_name(test: Declaration) -> str:
    """Return the source of `test`, with its annotations joined onto the line of its name."""
    text = test.node.text()
    if test.name_node is None:
        return text.replace(test.name, "", 1) if test.name in test.header_text else text
    name_range = test.name_node.range()
    annotations = " ".join(text[: name_range.start.index - test.span.start].split())
    return f"{annotations} {text[name_range.end.index - test.span.start :]}"


def _list_reachable_code(syntax: CaseSyntax, item: Declaration) -> list[str]:
    """Return the masked statements of `item` before its first unconditional return."""
    statements = list_statements(item.body)
    is_expression_body = item.body is not None and item.body.text().startswith("= run")
    if is_expression_body and (block := statements[0].find(kind="lambda_literal")):
        statements = list_statements(block)  # As in Kotlin's `fun adds() = runTest { ... }`.
    code = []
    for statement in statements:
        text = syntax.classes.mask_code(statement.text())
        # Swift's grammar reads the line after a bare `return` as the returned value.
        if _RETURN_STATEMENT.fullmatch(" ".join(text.split())) or re.match(r"return\r?\n", text):
            break
        code.append(text)
    return code


def _classify_skip(syntax: CaseSyntax, test: Declaration, setups: list[Declaration]) -> SkipLevel:
    headers = [item.header for item in (*test.owners, test)]
    own_setups = [
        setup for setup in setups if not setup.owners or test.span.start in setup.owners[-1].span
    ]
    statements = [
        code for item in (*own_setups, test) for code in _list_reachable_code(syntax, item)
    ]
    if any(re.search(syntax.skip_header_pattern, header) for header in headers) or any(
        re.match(syntax.skip_statement_pattern, statement) for statement in statements
    ):
        return SkipLevel.ALWAYS
    is_conditional = re.search(
        syntax.conditional_skip_pattern, "\n".join((*headers, *statements)), re.MULTILINE
    )
    return SkipLevel.CONDITIONAL if is_conditional else SkipLevel.NEVER


def _classify_assertions(
    syntax: CaseSyntax, test: Declaration, declarations: list[Declaration]
) -> AssertionLevel:
    code = _TAUTOLOGY.sub("", "\n".join(_list_reachable_code(syntax, test)))
    annotations = test.header.replace(test.name, "")
    if re.search(syntax.assertion_pattern, f"{annotations}\n{code}"):
        return AssertionLevel.DEFINITE
    # Ruby calls need no parentheses, so the first word of a line may also be a callee.
    callees = set(re.findall(r"\w+(?=(?:<[^()\n]*>)?\(| \{| do\b)|^\s*\w+\b(?! ?[=.])", code, re.M))
    callees = {callee.strip() for callee in callees}
    local_helpers = {
        item.name
        for item in declarations
        if item.name in callees and re.search(syntax.assertion_pattern, item.node.text())
    }
    may_assert = local_helpers or any(map(ASSERTION_HELPER_PATTERN.search, callees))
    is_fallible = re.search(syntax.fallible_pattern, code)
    return AssertionLevel.POSSIBLE if may_assert or is_fallible else AssertionLevel.NONE
