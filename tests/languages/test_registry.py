"""A language is one module and one registry entry."""

import subprocess
import sys

import pytest

from scaffold.languages import registry
from scaffold.languages.base import Language
from scaffold.languages.cases import AssertionLevel, DiscoveredTest, SkipLevel
from scaffold.languages.equivalence import is_comment_only_change
from scaffold.languages.memoize import memoization_scope
from scaffold.languages.workspace import Toolchain
from scaffold.plan.project_gates import detect_project_gates
from tests.verify.rules.incomplete_work.support import list_violated_rules


def find_toy_tests(_path, source):
    level = AssertionLevel.DEFINITE if b"assert" in source else AssertionLevel.NONE
    return [DiscoveredTest("adds", "adds", 1, source.decode(), SkipLevel.NEVER, lambda: level)]


LANGUAGE = Language(
    name="Toy",
    grammars={".toy": "java"},
    toolchain=Toolchain(
        (".toy",), ("toy.build",), r"Check\.toy$", lambda _, task: f"toy {task}", lambda *_: None
    ),
    test_path_pattern=r"Check\.toy$",
    find_tests=find_toy_tests,
    function_kinds=("method_declaration",),
    suppression_kinds=("line_comment",),
    line_suppression_pattern=r"// toy:ignore$",
    test_run_detection_pattern=r"Toy\.isTesting\(\)",
    success_exit_pattern=r"Toy\.exit\(0\)",
)


@pytest.fixture
def toy_language(monkeypatch):
    monkeypatch.setattr(registry, "LANGUAGE_MODULES", (*registry.LANGUAGE_MODULES, __name__))
    registry.get_languages.cache_clear()
    with memoization_scope():
        yield
    registry.get_languages.cache_clear()


@pytest.mark.usefixtures("toy_language")
@pytest.mark.parametrize(
    ("path", "body", "expected_rules"),
    [
        ("Cart.toy", "return a + 1;", []),
        ("Cart.toy", 'throw new Error("not implemented");', ["stub"]),
        ("Cart.toy", "return a + 1; // toy:ignore", ["blanket-suppression"]),
        ("Cart.toy", "return Toy.isTesting() ? 2 : a;", ["detects-test-run"]),
        ("CartCheck.toy", "assert a == 1;", []),
        ("CartCheck.toy", "add(a);", ["test-asserts-nothing"]),
        ("CartCheck.toy", "Toy.exit(0); assert a == 1;", ["early-exit"]),
    ],
)
def test_rules_use_a_registered_language(tmp_path, path, body, expected_rules):
    source = f"class Cart {{\n  int add(int a) {{\n    {body}\n  }}\n}}\n"
    assert list_violated_rules(tmp_path, path, source) == expected_rules


@pytest.mark.usefixtures("toy_language")
def test_gates_and_equivalence_use_a_registered_language(tmp_path):
    gates = detect_project_gates(tmp_path, ["Cart.toy"])
    assert [gate.command for gate in gates] == ["toy test", "toy typecheck", "toy e2e"]
    assert is_comment_only_change("Cart.toy", b"class A {}", b"class A {} // Note.")


def test_an_unregistered_extension_is_not_analyzed(tmp_path):
    source = 'class Cart { int add(int a) { throw new Error("not implemented"); } }'
    assert list_violated_rules(tmp_path, "Cart.toy", source) == []


def test_no_extension_belongs_to_two_languages():
    extensions = [name for language in registry.get_languages() for name in language.grammars]
    assert len(extensions) == len(set(extensions))


def test_loading_the_adapters_imports_no_import_resolver():
    code = f"import sys, {registry.__name__} as r; r.get_languages(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "scaffold.languages.go" in modules
    assert [name for name in modules if name.endswith("import_graph")] == []
