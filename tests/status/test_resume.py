from scaffold.hooks.resume_context import compute_resume_context
from scaffold.progress.gate_runner import run_selected_gates
from scaffold.render.status import format_status
from scaffold.render.style import finalize_text
from scaffold.status.summary import summarize_status
from tests.builds import make_phase


def get_resume_text(project):
    return finalize_text(compute_resume_context(project.root)[0]["text"])


def plan_shared_file(project, **fields):
    project.write_file("index", "0")
    phases = [
        make_phase(f"create {name}", "modify index", gates=[f"grep -q {name} {name}"])
        for name in "abc"
    ]
    project.create_build({"phases": phases, **fields})
    project.write_file("a", "a")
    project.write_file("index", "1")
    assert project.complete_steps(phase="1").ok


def test_long_decisions_leave_room_for_non_goals_and_point_to_their_lines(planned):
    decisions = [f"Decision number {number} holds for every phase." for number in range(100)]
    plan_shared_file(planned, decisions=decisions, non_goals=["Changing the parser."])
    text = get_resume_text(planned)
    assert "- Changing the parser." in text and f"- {decisions[0]}" in text
    assert "Decisions (plans/BUILD_demo.md:3-105; read them all there first)" in text
    assert len(text) < 2_000


def test_failing_gate_is_named_once_its_work_has_begun(planned):
    plan_shared_file(planned)
    run_selected_gates(planned.build, ["2.1"])
    assert "Failing" not in get_resume_text(planned)
    planned.write_file("a", "1")
    run_selected_gates(planned.build, ["1.1"])
    assert "Failing: gate 1.1" in get_resume_text(planned)
    assert "Failing: gate 1.1" in finalize_text(format_status(summarize_status(planned.build)))


def test_only_an_edit_that_no_later_step_plans_makes_a_phase_stale(planned):
    plan_shared_file(planned)
    planned.write_file("index", "2")
    assert summarize_status(planned.build).steps["1.1"] == "proven"
    planned.write_file("b", "b")
    planned.complete_steps(phase="2")
    assert summarize_status(planned.build).steps["1.1"] == "proven"
    planned.write_file("a", "aa")
    assert summarize_status(planned.build).steps["1.1"] == "stale"


def test_gate_that_an_edit_elsewhere_fixed_is_not_flaky(planned):
    planned.create_build({"phases": [make_phase("create a", gates=["grep -q ok other"])]})
    assert not run_selected_gates(planned.build).ok
    planned.write_file("other", "ok")
    (run,) = run_selected_gates(planned.build).runs
    assert run.passed and not run.flaky
