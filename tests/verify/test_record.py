import pytest

from scaffold.verify.record import record_steps
from tests.builds import make_phase
from tests.runner.support import read_prompts, run_scripted_agent


def list_findings(result):
    return [(finding.rule, finding.path) for finding in result.findings]


def plan_phases(project, *phase_steps):
    phases = [make_phase(*steps, gates=["test -d .git"]) for steps in phase_steps]
    project.commit_all("start")
    project.create_build({"phases": phases})
    project.commit_all("plan")


def test_findings_are_reported_only_when_the_phase_completes(planned):
    planned.write_file("caller.txt", "1")
    plan_phases(planned, ["create a.txt", "create b.txt"])
    for path, text in {"a.txt": "", "b.txt": "b", "caller.txt": "2"}.items():
        planned.write_file(path, text)
    assert not record_steps(planned.build, ["a.txt"]).findings

    result = record_steps(planned.build, ["b.txt"])
    assert result.ok
    assert list_findings(result) == [("empty-file", "a.txt"), ("outside-plan", "caller.txt")]


def test_finding_that_a_later_step_can_resolve_waits_for_that_step(planned):
    planned.write_file("old.py", "x = 1\n")
    for path in ("planned_caller.py", "forgotten_caller.py"):
        planned.write_file(path, "import old\n\nprint(old.x)\n")
    plan_phases(planned, ["delete old.py", "create new.py"], ["modify planned_caller.py"])
    (planned.root / "old.py").unlink()
    planned.write_file("new.py", "def get_total():\n    return sum(range(3))\n")
    assert list_findings(record_steps(planned.build, phase="1")) == [
        ("dead-import", "forgotten_caller.py")
    ]

    planned.write_file("planned_caller.py", "import old\n\nprint(old.x + 1)\n")
    assert list_findings(record_steps(planned.build, phase="2")) == [
        ("dead-import", "planned_caller.py"),
        ("unused-file", "new.py"),
    ]


@pytest.mark.parametrize(
    "git_arguments",
    [("merge", "-m", "merge", "main"), ("merge", "--no-commit", "main"), ("rebase", "main")],
)
def test_change_that_came_from_main_is_not_the_work_of_a_step(planned, git_arguments):
    planned.write_file("CHANGES.md", "old\n")
    planned.commit_all("start")
    planned.run_git("branch", "-M", "main")
    planned.run_git("checkout", "-b", "feature")
    planned.create_build({"phases": [make_phase("modify CHANGES.md", gates=["test -d .git"])]})
    planned.commit_all("plan")
    planned.run_git("checkout", "main")
    planned.write_file("CHANGES.md", "old\nupstream\n")
    planned.commit_all("upstream")
    planned.run_git("checkout", "feature")
    planned.run_git(*git_arguments)

    (rejection,) = record_steps(planned.build).rejected
    assert rejection.reason == "`CHANGES.md` was changed only outside the build"
    assert "scaffold drop 1.1" in rejection.fix
    planned.write_file("CHANGES.md", "old\nupstream\nthe build\n")
    assert record_steps(planned.build).ok


def test_run_gives_the_findings_to_the_agent_once_before_the_next_phase(billing):
    result = run_scripted_agent(billing, "work; echo note >scratch.txt")
    prompts = read_prompts(billing)
    assert [phase.attempts for phase in result.phases] == [2, 1, 1]
    assert "Start Phase 1" in prompts[1] and "`scratch.txt` was created" in prompts[1]
