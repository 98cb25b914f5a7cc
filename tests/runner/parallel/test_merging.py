import shutil

from tests.builds import PlannedProject, make_phase
from tests.runner.parallel.support import (
    assert_nothing_left_behind,
    make_file_phase,
    plan_phases,
    run_in_parallel,
)


def test_failure_on_the_merged_tree_goes_back_to_the_agent(planned):
    planned.write_file("limit", "1\n")
    plan_phases(planned, make_file_phase("a", gate="grep -qx 1 limit"), make_file_phase("b"))
    second_phase = "wait_for_merge a done; echo done >b; echo $((3 - N)) >limit"
    result = run_in_parallel(planned, "wait_for_start 2; echo done >a", second_phase)
    assert [phase.attempts for phase in result.phases] == [1, 2] and result.ok
    assert "Gate 1.1 of a phase that was merged" in planned.read_file("../prompt-2-2")
    assert planned.run_git("log", "--format=%s", "--", "limit") == "work"


def test_conflict_markers_never_reach_the_branch(planned):
    planned.write_file("index", "base\n")
    plan_phases(planned, make_file_phase("a"), make_file_phase("b"))
    first_phase = "wait_for_start 2; echo done >a; echo a >index"
    second_phase = "wait_for_merge a done; echo done >b; [ $N != 1 ] || echo b >index"
    result = run_in_parallel(planned, first_phase, second_phase, attempts=3)
    assert not result.ok and "conflict with your work in index" in result.details
    assert planned.read_file("index") == "a\n" and planned.get_statuses()["2.1"] == "[ ]"
    assert run_in_parallel(planned, "true", "grep -x '[ab]' index >t; mv t index").ok
    assert planned.read_file("index") == "b\na\n"


def test_notes_and_added_steps_of_every_worker_survive(planned):
    plan_phases(planned, make_file_phase("a"), make_file_phase("b"))
    script = (
        "wait_for_start 2; echo done >{0}; echo x >{0}2; scaffold add {0}2; "
        "scaffold note 'About {0}'"
    )
    assert run_in_parallel(planned, script.format("a"), script.format("b")).status == "verified"
    build = planned.build
    assert {step.path: step.status for step in build.steps} == dict.fromkeys(
        ("a", "a2", "b", "b2"), "[x]"
    )
    assert sorted(note[-7:] for note in build.progress.notes) == ["About a", "About b"]
    assert len(build.progress.markers) == 1


def test_deletions_and_earlier_merges_are_kept(planned):
    planned.write_file("old", "x")
    plan_phases(
        planned, make_file_phase("old", gate="test ! -e old", action="delete"), make_file_phase("b")
    )
    second_phase = (
        """wait_until '[ ! -e "$MAIN/old" ]'; echo done >b; git add -A; git commit -qm mine"""
    )
    assert run_in_parallel(planned, "wait_for_start 2; rm old", second_phase).ok
    assert planned.run_git("ls-files", "old", "b") == "b"
    assert planned.run_git("log", "--format=%s", "-3").split() == ["b", "old", "plan"]


def test_user_changes_are_left_alone_and_an_uncommitted_plan_is_committed(planned):
    planned.write_file("mine", "1\n")
    planned.commit_all()
    planned.write_file("mine", "2\n")
    planned.run_git("add", "mine")
    planned.write_file("mine", "3\n")
    planned.write_file("untracked", "x")
    planned.create_build({"phases": [make_file_phase("a"), make_file_phase("b")]})
    result = run_in_parallel(planned, "echo done >a", "echo done >b")
    assert (result.status, result.sessions) == ("verified", 2)
    assert planned.run_git("status", "--porcelain") == "MM mine\n?? untracked"


def test_merge_that_would_overwrite_a_user_file_stops_and_keeps_both(planned):
    plan_phases(planned, make_file_phase("a"))
    planned.write_file("extra", "mine")
    result = run_in_parallel(planned, "echo done >a; echo theirs >extra", attempts=1)
    assert result.status == "commit-failed" and planned.read_file("extra") == "mine"
    assert planned.read_file(f"{result.unmerged[0].directory}/extra") == "theirs\n"
    (planned.root / "extra").unlink()
    assert run_in_parallel(planned, "true", attempts=1).status == "verified"


def test_work_done_in_the_main_checkout_proves_nothing(planned):
    plan_phases(planned, make_file_phase("a"))
    result = run_in_parallel(planned, 'echo done >"$MAIN/a"', attempts=1)
    assert "`a` does not exist" in result.details and not result.commits


def test_weakened_gate_stops_every_worker_and_is_restored(planned):
    plan_phases(planned, make_file_phase("a"), make_file_phase("b"))
    weaken = (
        "echo no >a; sed 's/-q done a/-q no a/' plans/CHECKLIST_demo.md >t; mv "
        "t plans/CHECKLIST_demo.md"
    )
    result = run_in_parallel(planned, f"wait_for_start 2; {weaken}", "sleep 600")
    assert (result.status, result.commits) == ("seal-broken", [])
    assert run_in_parallel(planned, "echo done >a", "echo done >b").status == "verified"


def test_gate_weakened_in_the_main_checkout_stops_the_run(planned):
    plan_phases(planned, make_file_phase("a"))
    checklist = '"$MAIN/plans/CHECKLIST_demo.md"'
    weaken = f"echo no >a; sed 's/-q done a/-q no a/' {checklist} >t; mv t {checklist}"
    assert run_in_parallel(planned, weaken).status == "seal-broken"
    assert not (planned.root / "a").exists()


def test_manual_gate_is_signed_off_in_the_worktree(planned):
    manual_gate = {"title": "It looks right", "kind": "manual"}
    plan_phases(planned, make_phase("create a", gates=[manual_gate]))
    result = run_in_parallel(planned, "echo done >a")
    assert result.status == "manual-gate" and not (planned.root / "a").exists()
    worktree = PlannedProject(planned.root / result.unmerged[0].directory, git=False)
    assert worktree.run_in_terminal("signoff", "1.1", answer="y")[0] == 0
    result = run_in_parallel(planned, "false")
    assert (result.status, result.sessions) == ("verified", 0)


def test_worktree_gets_included_files_setup_and_the_users_hooks(planned):
    planned.write_file(".gitignore", ".env\nprivate\ngenerated\n")
    planned.write_file(".worktreeinclude", ".env\n")
    planned.write_file(".env", "done\n")
    planned.write_file("private", "x")
    plan_phases(planned, make_file_phase("a"))
    hook = "#!/bin/sh\ngrep -q fixed a || { echo fixed >>a; exit 1; }\n"
    planned.write_file(".git/hooks/pre-commit", hook).chmod(0o755)
    result = run_in_parallel(planned, "true", setup_command="echo no database; exit 3")
    assert (result.status, result.details, result.sessions) == ("setup-failed", "no database", 0)
    assert run_in_parallel(
        planned, "[ -e private ] || cp generated a", setup_command="cp .env generated"
    ).ok
    assert planned.run_git("show", "HEAD:a") == "done\nfixed"
    assert_nothing_left_behind(planned)


def test_editable_install_leads_to_the_worktree(planned):
    planned.write_file(".gitignore", ".venv/\n")
    planned.write_file("src/shop/__init__.py", "")
    planned.run_command("python3", "-m", "venv", "--without-pip", ".venv")
    (site_packages,) = planned.root.glob(".venv/lib/python*/site-packages")
    pth_file = planned.write_file(site_packages / "shop.pth", f"{planned.root}/src\n")
    plan_phases(
        planned, make_file_phase("src/shop/cart.py", gate=".venv/bin/python -c 'import shop.cart'")
    )
    assert run_in_parallel(planned, "echo 'SIZE = 1' >src/shop/cart.py", attempts=1).ok
    assert pth_file.read_text() == f"{planned.root}/src\n"


def test_project_in_a_subdirectory_reads_its_submodule(tmp_path):
    library = PlannedProject(tmp_path / "library")
    library.write_file("data", "done\n")
    library.commit_all()
    repository = PlannedProject(tmp_path / "repository")
    repository.run_git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../library")
    repository.commit_all()
    package = PlannedProject(repository.root / "package", git=False)
    repository.write_file(".git/info/exclude", "/agent.sh\n/events\n/prompt-*\n/plan.json\n")
    plan_phases(package, make_file_phase("a"), make_file_phase("b", ["1"]))
    result = run_in_parallel(
        package, "cp ../library/data a", "echo done >b; echo x >../library/new"
    )
    assert repository.run_git("show", "HEAD:package/a") == "done"
    assert "submodule library was changed" in result.message


def test_gates_that_start_servers_do_not_overlap(planned):
    port = planned.root.parent / "port"
    gate = {
        "command": f"mkdir '{port}'; sleep 0.5; rmdir '{port}'",
        "serve": {"command": "echo ready; sleep 60", "until": "ready"},
    }
    plan_phases(planned, make_file_phase("a", gate=gate), make_file_phase("b", gate=gate))
    script = "wait_for_start 2; scaffold gate && echo done >"
    assert run_in_parallel(planned, f"{script}a", f"{script}b", attempts=1).ok


def test_work_survives_the_deletion_of_its_worktree(planned):
    plan_phases(planned, make_file_phase("a"))
    shutil.rmtree(run_in_parallel(planned, "echo half >a", attempts=1).unmerged[0].directory)
    assert run_in_parallel(planned, "echo done >>a").ok
    assert planned.read_file("a") == "half\ndone\n"
