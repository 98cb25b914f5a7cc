import pytest

from scaffold.core.errors import ScaffoldError
from scaffold.plan.markdown_parser.directory import list_plan_documents, parse_plan_directory
from tests.plan.markdown_parser.support import format_steps


def write_spec_directory(tmp_path, documents):
    directory = tmp_path / "tax"
    for name, text in documents.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
    return directory


def list_document_names(directory):
    return [path.relative_to(directory).as_posix() for path in list_plan_documents(directory)]


def test_numbered_specs_become_phases_in_order(tmp_path):
    directory = write_spec_directory(
        tmp_path,
        {
            "00-main-context.md": "# Sales tax\n\nCarts ignore tax today.\n\n- Update `README.md`",
            "2-rates.md": "# Rates\n\n- Create `shop/vat.py`\n\n## Verification\n\n`make test`",
            "10-totals.md": "# Totals\n\n- Add a total to `vat.py`\n- Update `none/*.py`",
        },
    )
    plan = parse_plan_directory(directory, ["README.md"])
    assert (plan.title, plan.goal) == ("Sales tax", "Carts ignore tax today.")
    assert [phase.title for phase in plan.phases] == ["Rates", "Totals"]
    assert format_steps(plan) == ["create shop/vat.py", "modify shop/vat.py"]
    assert [gate.command for gate in plan.phases[0].gates] == ["make test"]
    assert plan.unplaced[0].reason == "it matches no file (in 10-totals.md)"


def test_documents_other_than_task_list_are_background(tmp_path):
    directory = write_spec_directory(
        tmp_path,
        {
            "design.md": "## Phase 0: Research\n- Create `research.md`",
            "proposal.md": "## Why\n\nCarts ignore tax.",
            "specs/tax/spec.md": "Totals SHALL include tax.",
            "notes.md": "Lunch.",
            "tasks.md": "## 1. Rates\n- [ ] Create `a.py`\n## 2. Totals\n- [ ] Create `b.py`",
        },
    )
    plan = parse_plan_directory(directory, [])
    assert list_document_names(directory) == [
        "proposal.md",
        "design.md",
        "specs/tax/spec.md",
        "tasks.md",
    ]
    assert (plan.title, plan.goal) == ("tax", "Carts ignore tax.")
    assert format_steps(plan) == ["create a.py", "create b.py"]
    assert "Totals SHALL include tax." in plan.context


def test_reports_of_finished_plans_are_not_read(tmp_path):
    names = ["02-01-PLAN.md", "02-01-SUMMARY.md", "02-02-PLAN.md", "02-CONTEXT.md"]
    directory = write_spec_directory(tmp_path, dict.fromkeys(names, ""))
    assert list_document_names(directory) == ["02-CONTEXT.md", "02-01-PLAN.md", "02-02-PLAN.md"]


def test_directory_without_markdown_is_rejected(tmp_path):
    with pytest.raises(ScaffoldError, match="no plan"):
        parse_plan_directory(write_spec_directory(tmp_path, {"a.txt": ""}), [])


def test_nested_task_lists_are_read_except_archived_ones(tmp_path):
    for directory, name in ((".", "shared"), ("api", "api"), ("archive/old", "old")):
        (tmp_path / directory).mkdir(parents=True, exist_ok=True)
        (tmp_path / directory / "tasks.md").write_text(f"- [ ] Create `{name}/refund.py`\n")
    plan = parse_plan_directory(tmp_path, [])
    assert format_steps(plan) == ["create shared/refund.py", "create api/refund.py"]
