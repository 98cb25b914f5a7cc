from pathlib import Path

import pytest

from scaffold.audit.auditor import audit_build
from scaffold.plan.gate_paths import relativize_script
from tests.builds import make_phase

ROOTS = [Path("/src/my app/.trees/work"), Path("/src/my app")]


@pytest.mark.parametrize(
    ("script", "directory", "expected_script"),
    [
        ("cd '/src/my app' && grep a b", ".", "cd '.' && grep a b"),
        (r"pytest /src/my\ app/.trees/work/tests", "web", "pytest ../tests"),
        ('cd "/src/my app/web" && cat "/src/my app/a"', ".", 'cd "./web" && cat "../a"'),
        ('(cd web; ls); cat "/src/my app/a"', ".", None),
        ('cd $TARGET && cat "/src/my app/a"', ".", None),
        ('"/src/my app/.venv/bin/python" a.py', ".", None),
        ('diff "/src/my app/a" a', ".", None),
        ('cat "/src/my apps/a" "/mnt/src/my app/a" "file:///src/my app/a"', ".", None),
    ],
)
def test_paths_into_the_project_become_relative(script, directory, expected_script):
    assert relativize_script(script, directory, ROOTS) == (expected_script or script)


def test_remaining_absolute_path_is_reported_in_each_checkout(planned):
    gate = {"command": f"(cd /tmp); test -f '{planned.root}/a.py'"}
    planned.create_build({"phases": [make_phase("create a.py")], "final_gates": [gate]})
    assert list_severities(planned) == ["warning"]
    planned.commit_all()
    planned.run_git("worktree", "add", "../work")
    planned.root = planned.root.parent / "work"
    assert list_severities(planned) == ["error"]


def list_severities(project):
    findings = audit_build(project.build).findings
    return [finding.severity for finding in findings if finding.rule == "gate-absolute-path"]


def test_plan_writes_relative_commands(planned):
    gate = {"command": f"test -f '{planned.root}/a.py'"}
    planned.create_build({"phases": [make_phase("create a.py")], "final_gates": [gate]})
    assert planned.build.get_gate("F.1").spec.command == "test -f './a.py'"
