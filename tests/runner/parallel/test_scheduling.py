import pytest

from scaffold.agents.base import ExitReason, SessionResult
from scaffold.agents.settings import RunSettings
from scaffold.core.errors import ScaffoldError
from scaffold.runner import budget
from scaffold.runner.budget import RunBudget
from scaffold.runner.models import RunStopped
from scaffold.status.run_state import read_run_state
from tests.runner.parallel.support import (
    assert_nothing_left_behind,
    make_file_phase,
    plan_phases,
    read_events,
    run_in_parallel,
    write_parallel_agent,
)
from tests.runner.support import RecordingObserver


def test_phase_starts_once_its_dependency_is_merged_while_others_run(planned):
    plan_phases(planned, make_file_phase("a"), make_file_phase("b"), make_file_phase("c", ["2"]))
    result = run_in_parallel(
        planned, "wait_for_merge c done; echo done >a", "echo done >b", "cp b c"
    )
    assert (result.status, len(result.commits)) == ("verified", 3)
    assert [phase.phase for phase in result.phases] == ["2", "3", "1"]
    assert planned.run_git("log", "--format=%s", "-4").split() == ["a", "c", "b", "plan"]
    assert planned.run_git("status", "--porcelain") == ""
    assert "claimed" not in planned.run_scaffold("status").stdout
    assert_nothing_left_behind(planned)


def test_sessions_never_exceed_jobs_and_have_distinct_worker_numbers(planned):
    plan_phases(planned, *map(make_file_phase, "abcd"))
    record = '[ "$PWD" = "$(pwd -P)" ] && echo "done $SCAFFOLD_WORKER" >'
    scripts = [f"wait_for_start 2; {record}{path}" for path in "abcd"]
    assert run_in_parallel(planned, *scripts, jobs=2).ok
    running_count = 0
    for event in read_events(planned):
        running_count += 1 if event.startswith("start") else -1
        assert running_count <= 2
    assert (planned.read_file("a"), planned.read_file("b")) == ("done 1\n", "done 2\n")


def test_phases_that_share_a_file_run_in_order(planned):
    plan_phases(
        planned, make_file_phase("a"), make_file_phase("a", gate="grep -q 2 a", action="modify")
    )
    assert run_in_parallel(planned, "sleep 0.3; echo done >a", "echo 2 >>a").ok
    assert read_events(planned) == ["start 1", "end 1", "start 2", "end 2"]


@pytest.mark.parametrize(
    ("script", "status"),
    [("echo no >a", "out-of-attempts"), ("scaffold block --reason 'needs a key'", "blocked")],
)
def test_stopped_phase_holds_only_its_dependents_and_resumes(planned, script, status):
    plan_phases(planned, make_file_phase("a"), make_file_phase("b", ["1"]), make_file_phase("c"))
    result = run_in_parallel(
        planned, f"echo draft >notes; {script}", "true", "echo done >c", attempts=1
    )
    assert (result.status, [unmerged.phase for unmerged in result.unmerged]) == (status, ["1"])
    assert "start 2" not in read_events(planned)
    assert (planned.root / "c").exists() and not (planned.root / "a").exists()
    if status == "blocked":
        assert planned.build.get_step("1.1").reason == "needs a key"
        assert run_in_parallel(planned, "echo done >a").sessions == 0
        planned.run_scaffold("reopen", "1.1")
    assert run_in_parallel(planned, "echo done >a", "cp a b", attempts=1).status == "verified"
    assert planned.read_file("notes") == "draft\n"
    assert_nothing_left_behind(planned)


def test_sequential_run_continues_past_a_blocked_phase(planned):
    plan_phases(planned, make_file_phase("a"), make_file_phase("b", ["1"]), make_file_phase("c"))
    result = run_in_parallel(planned, "scaffold block --reason x", "true", "echo done >c", jobs=1)
    assert (result.status, result.subject) == ("blocked", "1.1")
    assert planned.get_statuses() == {"1.1": "[!]", "2.1": "[ ]", "3.1": "[x]"}


def test_run_state_has_a_lane_for_each_worker_and_a_reason_for_each_waiting_phase(planned):
    phases = (*map(make_file_phase, "abc"), make_file_phase("d", ["1"]))
    plan_phases(planned, *phases)
    states = []

    class StateObserver(RecordingObserver):
        def on_activity(self, activity, phase=""):
            states.append(read_run_state(planned.build))
            planned.write_file("../seen", "")

    wait = """wait_until '[ -e "$S/seen" ]'"""
    run_in_parallel(
        planned,
        f"wait_for_start 2; echo Reading; {wait}",
        wait,
        jobs=2,
        attempts=1,
        observer=StateObserver(),
    )
    assert [(worker.number, worker.phase, worker.attempt) for worker in states[0].workers] == [
        (1, "1", 1),
        (2, "2", 1),
    ]
    assert states[0].workers[0].activity == "Reading"
    assert states[0].waiting == {"3": "waits for a free worker", "4": "waits for phase 1"}


def test_rate_limit_of_one_worker_uses_no_attempt(planned, monkeypatch):
    monkeypatch.setattr(budget, "_BACKOFF_SECONDS", (0.01,))
    plan_phases(planned, make_file_phase("a"), make_file_phase("b"))
    result = run_in_parallel(
        planned, "[ $N = 2 ] || exit 75; echo done >a", "echo done >b", attempts=1
    )
    assert (result.status, result.sessions) == ("verified", 3)


def test_workers_share_one_wait_for_a_rate_limit():
    run_budget = RunBudget(RunSettings(wait_minutes=0.1), worker_count=3)
    resume_times = {
        run_budget.schedule_retry(SessionResult(ExitReason.RATE_LIMITED)) for _ in range(3)
    }
    assert resume_times == {run_budget.resume_at}


def test_concurrent_sessions_cannot_together_exceed_the_budget():
    run_budget = RunBudget(RunSettings(budget=9), worker_count=3)
    shares = [run_budget.reserve_session().dollars for _ in range(3)]
    assert shares == [3, 3, 3]
    run_budget.record_session(SessionResult(ExitReason.FINISHED, cost=1), 3)
    assert run_budget.reserve_session().dollars == 2
    for share in (3, 3, 2):
        assert not run_budget.is_exhausted
        run_budget.record_session(SessionResult(ExitReason.OVER_BUDGET, cost=share), share)
    with pytest.raises(RunStopped, match="spending limit"):
        run_budget.reserve_session()


@pytest.mark.parametrize(
    ("options", "message"),
    [(("-j", "2"), "-j needs --commit, because"), (("--setup", "make"), "Add -j N --commit")],
)
def test_incompatible_options_are_refused(planned, options, message):
    plan_phases(planned, make_file_phase("a"))
    completed = planned.run_scaffold(
        "run", *options, "--command", write_parallel_agent(planned), expected_status=2
    )
    assert message in completed.stderr


def test_unmergeable_builds_are_refused_before_any_session(planned):
    planned.write_file(".gitignore", "b\n")
    plan_phases(planned, make_file_phase("a"), make_file_phase("b"))
    with pytest.raises(ScaffoldError, match="files that git ignores: b"):
        run_in_parallel(planned)
    planned.write_file("a", "mine")
    with pytest.raises(ScaffoldError, match="uncommitted changes to a"):
        run_in_parallel(planned, phase="1")
    planned.run_git("checkout", "--detach")
    with pytest.raises(ScaffoldError, match="HEAD is detached"):
        run_in_parallel(planned, phase="1")


def test_gate_that_names_the_main_checkout_is_refused(planned):
    plan_phases(planned, make_file_phase("a"))
    planned.edit_document("CHECKLIST", "grep -q done a", f"grep -q done '{planned.root}/a'")
    planned.run_scaffold("audit", "--fix", expected_status=None)
    with pytest.raises(ScaffoldError, match="would not check a worktree"):
        run_in_parallel(planned, "echo done >a")
