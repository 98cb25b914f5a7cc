"""Find tests as jest, vitest, mocha, node, Deno and Playwright declare them."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from ast_grep_py import SgNode

from scaffold.languages.cases import DiscoveredTest, SkipLevel
from scaffold.languages.javascript.assertions import JAVASCRIPT_FUNCTION_KINDS, JavaScriptTestModule
from scaffold.languages.syntax import (
    get_field_text,
    get_node_line,
    list_code_children,
    parse_source_file,
)

_TEST_CALLEE_PATTERN = r"^([xf]?(it|test|describe)|x?(suite|context|specify)|Deno\.test|t\.test)\b"
_SUITE_KEYWORDS = {"describe", "suite", "context"}
_SKIP_KEYWORDS = {"skip", "todo", "fixme", "fail", "fails", "failing", "ignore"}
_CONDITIONAL_KEYWORDS = {"skipIf", "runIf", "if", "todoIf"}
_OTHER_KEYWORDS = {"Deno", "t", "it", "test", "specify", "only", "each", "for", "concurrent"}
_OTHER_KEYWORDS |= {"sequential", "serial", "parallel", "shuffle"}
_SKIP_OPTION = re.compile(r"\b(?:skip|todo|ignore|fails)\s*:\s*(?!false|\s)(true|['\"`])?")
_SKIP_CALL = r"^((this|t|ctx|context|test|it)\.(skip|todo|fixme)|skip|pending)$"
_COLLECTED_FILE = re.compile(
    r"[._-](test|spec|cy|e2e|test-d)\.\w+$|(^|/)(__tests__/|test/|test[.-][^/]*$)"
)


class _TestDeclaration(NamedTuple):
    """A call that declares a test or a suite."""

    node: SgNode
    title: str
    keywords: frozenset[str]  # The parts of the callee, such as `it.skip.each`.
    function: SgNode | None
    skip: SkipLevel


def is_javascript_test_file(path: str) -> bool:
    return _COLLECTED_FILE.search(path) is not None


def find_javascript_tests(path: str, source: bytes) -> Sequence[DiscoveredTest]:
    root = parse_source_file(path, source)
    calls = root.find_all(
        kind="call_expression", has={"field": "function", "regex": _TEST_CALLEE_PATTERN}
    )
    declarations = [declaration for call in calls if (declaration := _parse_declaration(call))]
    return tuple(
        _iter_tests(
            JavaScriptTestModule(root),
            declarations,
            is_javascript_test_file(path),
            _classify_skip_calls(root),
        )
    )


def _iter_tests(
    analyzer: JavaScriptTestModule,
    declarations: list[_TestDeclaration],
    is_collected: bool,
    skip: SkipLevel,
) -> Iterator[DiscoveredTest]:
    has_focused_test = any("only" in declaration.keywords for declaration in declarations)
    enclosing: list[_TestDeclaration] = []
    for declaration in declarations:
        start = declaration.node.range().start.index
        enclosing = [
            *(outer for outer in enclosing if outer.node.range().end.index > start),
            declaration,
        ]
        if declaration.keywords & _SUITE_KEYWORDS:
            continue
        keywords = frozenset().union(*(outer.keywords for outer in enclosing))
        file_skip = SkipLevel.ALWAYS if has_focused_test and "only" not in keywords else skip
        yield DiscoveredTest(
            " > ".join(outer.title for outer in enclosing),
            declaration.title,
            get_node_line(declaration.node),
            declaration.node.text().replace(declaration.title, "", 1),
            max(file_skip, *(outer.skip for outer in enclosing)),
            partial(analyzer.classify_assertions, declaration.function),
            is_collected,
            is_parametrized=bool(keywords & {"each", "for"}) or "${" in declaration.title,
            parameter_set_count=_count_parameter_sets(declaration.node),
        )


def _count_parameter_sets(call: SgNode) -> int:
    """Return the number of inputs that `it.each([...])` lists."""
    callee = call.field("function")
    arguments = list_code_children(callee.field("arguments")) if callee else []
    return (
        len(list_code_children(arguments[0])) if arguments and arguments[0].kind() == "array" else 0
    )


def _parse_declaration(call: SgNode) -> _TestDeclaration | None:
    callee = get_field_text(call, "function")
    keywords = _split_callee(callee)
    arguments = list_code_children(call.field("arguments"))
    if (
        not arguments
        or not keywords
        <= _SUITE_KEYWORDS | _SKIP_KEYWORDS | _CONDITIONAL_KEYWORDS | _OTHER_KEYWORDS
    ):
        return None
    title, *rest = arguments
    is_named = title.kind() in ("string", "template_string")
    bodies = [
        argument for argument in rest if argument.kind() not in ("object", "number", "string")
    ]
    is_curried = bool(keywords & {"each", "for", *_CONDITIONAL_KEYWORDS}) and callee[-1] not in ")`"
    if is_curried or not (is_named or bodies):
        return None
    function = next(
        (argument for argument in bodies if argument.kind() in JAVASCRIPT_FUNCTION_KINDS), None
    )
    options = " ".join(argument.text() for argument in rest if argument.kind() == "object")
    if keywords & _SKIP_KEYWORDS or not bodies or _is_unreachable(call):
        skip = SkipLevel.ALWAYS
    elif option := _SKIP_OPTION.search(options):
        skip = SkipLevel.ALWAYS if option[1] else SkipLevel.CONDITIONAL
    elif keywords & _CONDITIONAL_KEYWORDS:
        skip = (
            SkipLevel.ALWAYS
            if re.search(r"skipIf\(true|If\(false", callee)
            else SkipLevel.CONDITIONAL
        )
    else:
        skip = _classify_skip_calls(
            function.field("body") if function else None, not keywords & _SUITE_KEYWORDS
        )
    if re.search(r"\bonly\s*:\s*true", options):
        keywords |= {"only"}
    name = title.text()[1:-1] if is_named else title.text()
    return _TestDeclaration(call, name, keywords, function or next(iter(bodies), None), skip)


def _split_callee(callee: str) -> frozenset[str]:
    first, *rest = re.findall(r"\w+", re.split(r"[(`<]", callee, maxsplit=1)[0])
    if first[0] in "xf":
        return frozenset(("skip" if first[0] == "x" else "only", first[1:], *rest))
    return frozenset((first, *rest))


def _is_unreachable(call: SgNode) -> bool:
    parent = call.parent()
    for _ in range(3):  # The statement, its block and the block's parent.
        if parent is None:
            return False
        if parent.kind() == "if_statement":
            return get_field_text(parent, "condition") in ("(false)", "(0)")
        parent = parent.parent()
    return False


def _classify_skip_calls(body: SgNode | None, include_nested: bool = False) -> SkipLevel:
    """Classify calls such as `this.skip()`.

    A suite omits `include_nested`: those are its tests'.
    """
    if body is None or not re.search(r"(skip|todo|fixme|pending)\(", body.text()):
        return SkipLevel.NEVER
    skips = [SkipLevel.NEVER]
    for call in body.find_all(
        kind="call_expression", has={"field": "function", "regex": _SKIP_CALL}
    ):
        arguments = list_code_children(call.field("arguments"))
        is_direct = any(ancestor.range() == body.range() for ancestor in call.ancestors()[:2])
        has_title = arguments and arguments[0].kind() in ("string", "template_string")
        if has_title and get_field_text(call, "function").startswith(("test.", "it.")):
            continue
        if is_direct and (has_title or not arguments or arguments[0].text() == "true"):
            skips.append(SkipLevel.ALWAYS)
        elif is_direct or include_nested:
            skips.append(SkipLevel.CONDITIONAL)
    return max(skips)
