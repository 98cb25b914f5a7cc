"""Find tests as pytest and unittest collect them."""

import ast
import re
from collections.abc import Iterator, Sequence
from functools import partial
from posixpath import basename

from scaffold.languages.cases import DiscoveredTest, SkipLevel
from scaffold.languages.python.assertions import FunctionNode, PythonTestModule
from scaffold.languages.syntax import evaluate_truthiness, get_dotted_name, parse_python

_COLLECTED_FILE = re.compile(r"test.*\.py|.*_tests?\.py")
_SHARED_CLASS = re.compile(r"Mixin|Base|Abstract")
_SETUP_FUNCTION = re.compile(r"set_?up(_?(method|class|module|function))?", re.IGNORECASE)
_UNCONDITIONAL_SKIP_NAMES = {"skip", "skipTest", "SkipTest", "xfail", "expectedFailure"}
_SKIP_KEYWORD = re.compile(r"skip|xfail|expectedFailure", re.IGNORECASE)


def is_python_test_file(path: str) -> bool:
    return _COLLECTED_FILE.fullmatch(basename(path)) is not None


def find_python_tests(path: str, source: bytes) -> Sequence[DiscoveredTest] | None:
    tree = parse_python(source)
    if tree is None:
        return None
    tests = _iter_tests(
        PythonTestModule(tree, source), tree.body, "", SkipLevel.NEVER, is_python_test_file(path)
    )
    # A second definition of a name replaces the first.
    return tuple({case.name: case for case in tests}.values())


def classify_module_skip(source: bytes) -> SkipLevel:
    """Return whether importing `source` skips its tests or, for a conftest, those below it."""
    tree = parse_python(source)
    return (
        _classify_scope_skip(PythonTestModule(tree, source), tree.body) if tree else SkipLevel.NEVER
    )


def _iter_tests(
    module: PythonTestModule, body: list[ast.stmt], prefix: str, skip: SkipLevel, is_collected: bool
) -> Iterator[DiscoveredTest]:
    skip = max(skip, _classify_scope_skip(module, body))
    hidden_names = _find_hidden_names(body)
    is_collected = is_collected and "__test__" not in hidden_names
    for node in _iter_definitions(body):
        own_skip = max([skip, *(_classify_mark(module, mark) for mark in node.decorator_list)])
        is_node_collected = is_collected and node.name not in hidden_names
        if isinstance(node, ast.ClassDef):
            is_node_collected = is_node_collected and _is_test_class(module, node)
            yield from _iter_tests(
                module, node.body, f"{prefix}{node.name}.", own_skip, is_node_collected
            )
        elif node.name.startswith("test") and not _is_fixture(node):
            yield _build_test(module, node, prefix, own_skip, is_node_collected)


def _build_test(
    module: PythonTestModule, node: FunctionNode, prefix: str, skip: SkipLevel, is_collected: bool
) -> DiscoveredTest:
    text = module.get_source_text(node).replace(node.name, "", 1)
    calls = (mark for mark in node.decorator_list if isinstance(mark, ast.Call))
    parameter_lists = [
        argument
        for call in calls
        if "parametrize" in get_dotted_name(call)
        for argument in call.args[1:2]
    ]
    return DiscoveredTest(
        prefix + node.name,
        node.name,
        node.lineno,
        text,
        max(skip, _classify_skip_calls(module, node)),
        partial(module.classify_assertions, node),
        is_collected,
        is_parametrized="parametrize" in text or "subTest" in text,
        parameter_set_count=sum(
            len(getattr(parameter_list, "elts", ())) for parameter_list in parameter_lists
        ),
    )


def _iter_definitions(body: list[ast.stmt]) -> Iterator[FunctionNode | ast.ClassDef]:
    for node in body:
        if isinstance(node, FunctionNode | ast.ClassDef):
            yield node
        elif isinstance(node, ast.If):
            condition = evaluate_truthiness(node.test)
            yield from _iter_definitions(node.orelse if condition is not True else [])
            yield from _iter_definitions(node.body if condition is not False else [])
        elif isinstance(node, ast.Try | ast.With):
            yield from _iter_definitions(node.body + getattr(node, "orelse", []))


def _find_hidden_names(body: list[ast.stmt]) -> set[str]:
    """Names hidden by `del name`, `name = None` or `name.__test__ = False`."""
    return {
        get_dotted_name(target).removesuffix(".__test__")
        for node in body
        if isinstance(node, ast.Delete | ast.Assign)
        if isinstance(node, ast.Delete) or evaluate_truthiness(node.value) is False
        for target in node.targets
    }


def _is_test_class(module: PythonTestModule, node: ast.ClassDef) -> bool:
    if (
        any(get_dotted_name(base) != "object" for base in node.bases)
        or node.name in module.base_class_names
    ):
        return True
    has_init = any(isinstance(item, FunctionNode) and item.name == "__init__" for item in node.body)
    return (node.name.startswith("Test") and not has_init) or bool(_SHARED_CLASS.search(node.name))


def _is_fixture(node: FunctionNode) -> bool:
    return any(
        get_dotted_name(mark).endswith(("fixture", "property")) for mark in node.decorator_list
    )


def _classify_scope_skip(module: PythonTestModule, body: list[ast.stmt]) -> SkipLevel:
    """Return the skip level that a module's or class's own statements apply to all of its tests."""
    skips = [SkipLevel.NEVER]
    for node in body:
        if isinstance(node, FunctionNode):
            is_autouse = any(
                "autouse" in module.get_source_text(mark) for mark in node.decorator_list
            )
            if is_autouse or _SETUP_FUNCTION.fullmatch(node.name):
                skips.append(_classify_skip_calls(module, node))
            elif node.name == "load_tests":
                skips.append(SkipLevel.CONDITIONAL)
        elif isinstance(node, ast.Assign) and get_dotted_name(node.targets[0]) == "pytestmark":
            skips += [
                _classify_mark(module, mark) for mark in getattr(node.value, "elts", [node.value])
            ]
        elif isinstance(node, ast.Assign) and get_dotted_name(node.targets[0]).endswith(
            "__unittest_skip__"
        ):
            skips.append(SkipLevel.ALWAYS)
        elif not isinstance(node, ast.ClassDef | ast.Import | ast.ImportFrom):
            skips.append(_classify_skip_calls(module, node))
    return max(skips)


def _classify_mark(module: PythonTestModule, mark: ast.expr) -> SkipLevel:
    mark = module.assigned_values.get(mark.id, mark) if isinstance(mark, ast.Name) else mark
    name = module.resolve_name(mark).rpartition(".")[2]
    arguments = mark.args if isinstance(mark, ast.Call) else []
    if name == "parametrize":
        if arguments[1:] and evaluate_truthiness(arguments[1]) is False:
            return SkipLevel.ALWAYS
        return (
            SkipLevel.CONDITIONAL
            if re.search(r"mark\.(skip|xfail)", module.get_source_text(mark))
            else SkipLevel.NEVER
        )
    if not _SKIP_KEYWORD.search(name):
        return SkipLevel.NEVER
    if name in _UNCONDITIONAL_SKIP_NAMES and not (name == "xfail" and arguments):
        return SkipLevel.ALWAYS
    condition = evaluate_truthiness(arguments[0]) if arguments else None
    if condition is None or name.lower() not in ("skipif", "skipunless", "xfail"):
        return SkipLevel.CONDITIONAL
    return SkipLevel.ALWAYS if condition != (name == "skipUnless") else SkipLevel.NEVER


def _classify_skip_calls(module: PythonTestModule, node: ast.stmt) -> SkipLevel:
    if not module.may_skip or not _SKIP_KEYWORD.search(module.get_source_text(node)):
        return SkipLevel.NEVER
    statements = node.body if isinstance(node, FunctionNode) else [node]
    direct_calls = [
        s.exc if isinstance(s, ast.Raise) else getattr(s, "value", None) for s in statements
    ]
    skips = [SkipLevel.NEVER]
    for child in (child for statement in statements for child in ast.walk(statement)):
        call = child.exc if isinstance(child, ast.Raise) else child
        if isinstance(child, ast.Call | ast.Raise) and call:
            name = module.resolve_name(call)
            if name.endswith(("pytest.skip", "pytest.xfail", ".skipTest", "SkipTest")):
                skips.append(SkipLevel.ALWAYS if call in direct_calls else SkipLevel.CONDITIONAL)
            elif name == "pytest.importorskip":
                skips.append(SkipLevel.CONDITIONAL)
    return max(skips)
