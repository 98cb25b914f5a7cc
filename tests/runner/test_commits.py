import pytest

from scaffold.core.errors import ScaffoldError
from tests.builds import PlannedProject, make_phase
from tests.runner.support import run_scripted_agent

PROGRESS = "plans/PROGRESS_demo.md"


def list_commit_files(project, commit):
    return set(
        project.run_git("show", "--name-only", "--no-renames", "--format=", commit).split("\n")
    )


def test_each_phase_is_committed_with_only_its_files(billing):
    billing.write_file("staged.txt", "mine")
    billing.run_git("add", "staged.txt")
    billing.write_file("staged.txt", "mine, and more")
    billing.write_file(
        "billing/customers.py", billing.read_file("billing/customers.py") + "# mine\n"
    )
    before = billing.run_git("status", "--porcelain")
    body = "[ $PHASE != 3 ] || git mv billing/utils.py billing/dates.py; work; echo x >stray.txt"
    first, _, third = run_scripted_agent(billing, body, commit=True).commits
    assert list_commit_files(billing, first) == {
        "billing/money.py",
        "tests/test_money.py",
        PROGRESS,
    }
    assert {"billing/legacy.py", "billing/utils.py", "billing/dates.py"} < list_commit_files(
        billing, third
    )
    assert billing.run_git("status", "--porcelain") == f"{before}\n?? stray.txt"
    assert billing.run_git("show", ":staged.txt") == "mine"
    assert billing.run_git("log", "-1", "--format=%s", first) == "Add the money formatter"


def test_uncommitted_work_in_a_planned_file_is_refused_up_front(billing):
    billing.write_file("README.md", "My draft\n")
    with pytest.raises(ScaffoldError, match=r"uncommitted changes to README\.md"):
        run_scripted_agent(billing, "work", commit=True)
    assert run_scripted_agent(billing, "work", commit=True, until="2").ok


def test_failed_phase_is_committed_only_by_a_later_successful_run(billing):
    assert not run_scripted_agent(billing, "take billing/money.py", commit=True).commits
    assert len(run_scripted_agent(billing, "work", commit=True, phase="1").commits) == 1


def test_a_hook_that_refuses_stops_the_run_and_the_next_one_commits(billing):
    hook = billing.write_file(".git/hooks/pre-commit", "#!/bin/sh\necho 'lint failed'; exit 1\n")
    hook.chmod(0o755)
    result = run_scripted_agent(billing, "work", commit=True)
    assert (result.status, result.details) == ("commit-failed", "lint failed")
    hook.unlink()
    assert len(run_scripted_agent(billing, "work", commit=True, until="2").commits) == 2


def test_a_phase_is_committed_only_once_proven_and_paths_are_literal(planned):
    later_phase = make_phase("create b.txt", gates=["test -s b.txt"])
    planned.create_build({"phases": [make_phase("create app/[id].txt"), later_phase]})
    planned.commit_all()
    planned.write_file("app/i.txt", "mine")
    body = "[ $PHASE = 1 ] && echo a >'app/[id].txt' || echo b >b.txt"
    assert not run_scripted_agent(planned, body, commit=True, until="1").commits
    first, second = run_scripted_agent(planned, body, commit=True).commits
    assert list_commit_files(planned, first) == {"app/[id].txt", PROGRESS}
    assert list_commit_files(planned, second) == {"b.txt"}


def test_monorepo_package_commits_only_its_own_files(project):
    package = PlannedProject(project.root / "apps/shop", git=False)
    package.create_build({"phases": [make_phase("create a.txt", gates=["test -s a.txt"])]})
    project.commit_all()
    project.write_file("a.txt", "mine")
    (commit,) = run_scripted_agent(package, "echo a >a.txt", commit=True).commits
    assert list_commit_files(project, commit) == {"apps/shop/a.txt", f"apps/shop/{PROGRESS}"}


def test_commit_is_retried_once_after_a_hook_fixes_files(planned):
    planned.create_build({"phases": [make_phase("create a.txt", gates=["grep -q a a.txt"])]})
    hook = "#!/bin/sh\ngrep -q fixed a.txt || { echo fixed >>a.txt; exit 1; }\n"
    planned.write_file(".git/hooks/pre-commit", hook).chmod(0o755)
    assert run_scripted_agent(planned, "echo a >a.txt", commit=True).ok
    assert planned.run_git("show", "HEAD:a.txt") == "a\nfixed"


@pytest.mark.parametrize("switch_options", ["main", "--detach"])
def test_nothing_is_committed_after_the_agent_switches_branch(billing, switch_options):
    billing.run_git("switch", "-qc", "feature")
    start_commit = billing.run_git("rev-parse", "HEAD")
    result = run_scripted_agent(billing, f"git switch -q {switch_options}; work", commit=True)
    assert result.status == "commit-failed" and "switched from `feature`" in result.message
    assert billing.run_git("rev-parse", "HEAD") == start_commit


def test_work_in_a_submodule_is_committed_there_and_then_in_the_parent(planned, tmp_path):
    library = PlannedProject(tmp_path / "library")
    library.write_file("limit", "1\n")
    library.commit_all()
    planned.run_git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../library")
    planned.commit_all()
    gates = ["grep -q 2 library/limit"]
    planned.create_build({"phases": [make_phase("modify library/limit", gates=gates)]})
    assert run_scripted_agent(planned, "echo 2 >library/limit", commit=True).ok
    assert planned.run_git("-C", "library", "show", "HEAD:limit") == "2"
    assert planned.run_git("status", "--porcelain") == ""
