"""The rule ids that the source declares are exactly those that docs/rules/ lists."""

import ast
import re

import pytest

from tests.support import REPOSITORY_ROOT

SOURCE_PACKAGES = ("scaffold", "gates", "playbooks", "tui")
# A critic's rule id is composed from its perspective and the kind of its objection.
CRITIC_RULE_MODULE = "scaffold/review/reviewer.py"


@pytest.fixture(scope="module")
def rule_id_arguments():
    """The module path and argument node of every `RuleId(...)` call in the source."""
    return [
        (path.relative_to(REPOSITORY_ROOT).as_posix(), node.args[0])
        for package in SOURCE_PACKAGES
        for path in (REPOSITORY_ROOT / package).rglob("*.py")
        if "RuleId" in (source := path.read_text())
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Call) and ast.unparse(node.func).split(".")[-1] == "RuleId"
    ]


def iter_documented_rule_ids():
    """Yield each code span in the first column of the reference's `Rule` tables."""
    for page in (REPOSITORY_ROOT / "docs/rules").glob("*.md"):
        for table_body in re.findall(r"(?m)^\| Rule \|.*\n((?:\|.*\n)+)", page.read_text()):
            for row in table_body.splitlines():
                yield from re.findall(r"`([^`]+)`", row.split("|")[1])


def test_rule_ids_are_literals_except_for_critics(rule_id_arguments):
    modules_with_computed_ids = [
        path for path, argument in rule_id_arguments if not isinstance(argument, ast.Constant)
    ]
    assert modules_with_computed_ids == [CRITIC_RULE_MODULE]


def test_declared_rule_ids_equal_documented_rule_ids(rule_id_arguments):
    declared_ids = {
        argument.value for _, argument in rule_id_arguments if isinstance(argument, ast.Constant)
    }
    assert declared_ids == set(iter_documented_rule_ids())
