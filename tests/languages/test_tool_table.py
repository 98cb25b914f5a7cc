import pytest

from scaffold.languages.tool_arguments import parse_checker_call
from scaffold.languages.tool_table import TOOLS
from scaffold.languages.tools import ToolCategory
from scaffold.plan.markdown_parser.gates.commands import is_check_command, is_typecheck_command
from scaffold.plan.project_gates import infer_gate_kind


@pytest.mark.parametrize(
    "name", [name for name, tool in TOOLS.items() if tool.category is not ToolCategory.FORMAT]
)
def test_planning_and_verification_agree_on_each_tool(name):
    tool = TOOLS[name]
    assert parse_checker_call(name.split()).tool is tool
    assert is_check_command(name)
    assert is_typecheck_command(name) is (tool.category is ToolCategory.TYPECHECK)
    assert (infer_gate_kind(name) == "typecheck") is tool.checks_types


def test_clippy_replaces_cargo_check_but_not_the_reverse():
    assert TOOLS["cargo clippy"].can_replace(TOOLS["cargo check"])
    assert not TOOLS["cargo check"].can_replace(TOOLS["cargo clippy"])
