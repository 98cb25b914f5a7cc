import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from scaffold.audit.auditor import audit_build
from scaffold.core.errors import ScaffoldError
from scaffold.progress.edit_steps import add_note, block_step, drop_step, reopen_steps
from scaffold.progress.gate_runner import GateObserver, run_selected_gates
from scaffold.progress.resume_point import find_current_step
from scaffold.render.next_step import format_next_step
from scaffold.render.style import finalize_text
from scaffold.status.next_step import build_next_step
from scaffold.status.prompts import select_prompt
from scaffold.status.summary import summarize_status
from scaffold.verify.verifier import verify_build
from tests.builds import make_phase


def get_step_states(project):
    return {id: str(state) for id, state in summarize_status(project.build).steps.items()}


def test_step_stays_written_until_its_gate_passes(billing):
    assert billing.complete_steps("1.1").rejected[0].reason == "`billing/money.py` does not exist"
    billing.implement_phase(1)
    assert billing.complete_steps("1.1").runs == []
    assert billing.get_statuses()["1.1"] == "[~]"

    billing.replace_in_file("billing/money.py", "{cents:,}", "{cents}")
    failed = billing.complete_steps("1.2")
    assert (failed.ok, failed.proven, failed.pointer) == (
        False,
        [],
        "Phase 1, Step 1: pass gate 1.1",
    )

    billing.implement_phase(1)
    assert [step.id for step in billing.complete_steps().proven] == ["1.1", "1.2"]
    assert billing.build.progress.markers[0].pointer.startswith("Phase 2, Step 1: modify")


def test_each_action_is_checked_against_its_file(billing):
    billing.complete_phases(2).write_file("billing/dates.py", "copied, not moved")
    assert [rejection.reason for rejection in billing.complete_steps(phase="3").rejected] == [
        "`billing/legacy.py` still exists",
        "`billing/utils.py` still exists",
        "`billing/__main__.py` has not changed since the plan was sealed",
        "`README.md` has not changed since the plan was sealed",
    ]


def test_a_file_removed_after_it_was_recorded_is_not_proven(planned):
    planned.create_build({"phases": [make_phase("create a", "create b", gates=["test -f b"])]})
    planned.write_file("a", "1")
    planned.complete_steps("a")
    (planned.root / "a").unlink()
    planned.write_file("b", "1")
    assert not planned.complete_steps("b").ok
    assert planned.get_statuses() == {"1.1": "[ ]", "1.2": "[~]"}


def test_single_step_gate_runs_when_its_step_is_recorded(planned):
    gates = [
        {"command": f"test -f {name}", "covers": [id]} for id, name in (("1.1", "a"), ("1.2", "b"))
    ]
    planned.create_build({"phases": [make_phase("create a", "create b", gates=gates)]})
    planned.write_file("a", "1")
    assert [run.gate.id for run in planned.complete_steps("a").runs] == ["1.1"]
    assert planned.get_statuses() == {"1.1": "[x]", "1.2": "[ ]"}


def test_done_rejects_gate_that_violates_seal(billing):
    billing.implement_phase(1)
    billing.edit_document("CHECKLIST", "python3 -m unittest tests.test_money\n", "echo OK\n")
    result = billing.complete_steps(phase="1")
    assert (result.ok, result.runs, [violation.id for violation in result.violations]) == (
        False,
        [],
        ["1.1"],
    )
    assert "[x]" not in billing.get_statuses().values()


def test_edit_during_gate_run_is_preserved(planned):
    gate = "echo 'Typed meanwhile.' >> plans/PROGRESS_demo.md; test -f a"
    planned.create_build({"phases": [make_phase("create a", gates=[gate])]})
    planned.write_file("a", "1")
    planned.complete_steps()
    assert planned.get_statuses() == {"1.1": "[x]"}
    assert planned.build.progress.text.endswith("Typed meanwhile.\n")


def test_concurrent_done_processes_lose_no_update(planned):
    names = [f"f{n}" for n in range(9)]
    planned.create_build(
        {"phases": [make_phase(*(f"create {name}" for name in names), gates=["test -f f8"])]}
    )
    for name in names[:8]:
        planned.write_file(name, name)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: planned.run_scaffold("done", name), names[:8]))
    assert list(planned.get_statuses().values()) == ["[~]"] * 8 + ["[ ]"]


def test_phase_ids_are_compared_as_strings(planned):
    ids = ["0", "2", "2.1", "2.10", "2b", "10"]
    planned.create_build(
        {
            "phases": [
                {**make_phase(f"create f{id}", gates=[f"test -f f{id}"]), "id": id} for id in ids
            ]
        }
    )
    for id in ids:
        planned.write_file(f"f{id}", id)
    assert [step.path for step in planned.complete_steps("02.1").proven] == ["f2"]
    assert [step.path for step in planned.complete_steps(phase="2.1").proven] == ["f2.1"]
    assert find_current_step(planned.build).id == "0.1"
    with pytest.raises(ScaffoldError, match="no phase '7'"):
        planned.complete_steps(phase="7")


def test_status_distinguishes_proven_stale_and_claimed(billing):
    billing.complete_phases(1).implement_phase(2)
    billing.set_status_by_hand("2.1")
    assert [get_step_states(billing)[id] for id in ("1.1", "2.1", "2.2")] == [
        "proven",
        "claimed",
        "to do",
    ]
    billing.write_file("tests/test_money.py", "# emptied\n")
    assert get_step_states(billing)["1.1"] == "stale"


def test_status_reports_false_ticks_and_unticked_work(billing):
    billing.implement_phase(1)
    billing.set_status_by_hand("2.2")
    summary = summarize_status(billing.build)
    assert [step.id for step in summary.unticked_steps] == ["1.1", "1.2"]
    assert [finding.rule for finding in summary.findings] == ["false-tick"]


def test_blocked_step_is_skipped_only_within_its_phase(billing):
    billing.edit_document("PROGRESS", "`billing/money.py` | |", "`billing/money.py` | ask ops |")
    assert block_step(billing.build, None, "a | b").pointer.startswith("Phase 1, Step 2")
    billing.implement_phase(1)
    result = billing.complete_steps(phase="1")
    assert result.rejected[0].reason == "it is blocked: a | b"
    assert result.pointer == "Phase 1, Step 1: create `billing/money.py` (blocked)"
    assert reopen_steps(billing.build, ["1.1"]).steps[0].text == "ask ops"


def test_a_kickoff_prompt_follows_added_and_dropped_steps(billing):
    billing.add_step("billing/tax.py")
    drop_step(billing.build, "1.2", "covered elsewhere")
    text = select_prompt(billing.build).text
    assert ("1.3 create `billing/tax.py`" in text, "1.2 create" in text) == (True, False)
    assert "outdated-copy" not in {finding.rule for finding in audit_build(billing.build).findings}


def test_next_includes_spec_gates_notes_and_blockers(billing):
    add_note(billing.build, "prices arrive as strings")
    block_step(billing.build, "3.4", "wording undecided")
    text = finalize_text(format_next_step(build_next_step(billing.build)))
    for expected in (
        "billing/money.py",
        "rounds half up",
        "never from a float",
        "tests.test_money",
        "prices arrive as strings",
        "wording undecided",
        "scaffold done 1.1",
    ):
        assert expected in text


def test_next_truncates_long_phase(planned):
    steps = [f"create f{n}.py" for n in range(200)]
    details = "\n\n".join(f"Paragraph {n} about f{n}.py. " * 5 for n in range(200))
    planned.create_build(
        {"phases": [{**make_phase(*steps, gates=["make"] * 20), "details": details}]}
    )
    text = finalize_text(format_next_step(build_next_step(planned.build)))
    assert len(text) < 2000
    assert "Paragraph 0 about f0.py" in text
    assert "read the rest there" in text


def test_gates_run_concurrently_and_duplicates_run_once(planned):
    rendezvous_command = "touch {0}; until [ -f {1} ]; do sleep 0.02; done; echo x >> runs"
    first, second = (
        {"command": rendezvous_command.format(*pair), "timeout": 20} for pair in ("ab", "ba")
    )
    planned.create_build(
        {
            "phases": [
                make_phase("create x", gates=[first, second]),
                make_phase("create y", gates=[first]),
            ]
        }
    )
    report = run_selected_gates(planned.build, run_all=True, jobs=2)
    assert (report.ok, len(report.runs), planned.read_file("runs")) == (True, 3, "x\nx\n")


def test_a_pass_after_a_failure_on_the_same_files_is_flaky(planned):
    planned.create_build(
        {"phases": [make_phase("create a", gates=["test -f ../second || ! touch ../second"])]}
    )
    runs = [run_selected_gates(planned.build).runs[0] for _ in range(3)]
    assert [(run.passed, run.flaky) for run in runs] == [
        (False, False),
        (True, True),
        (True, False),
    ]


def test_cancelled_gate_leaves_step_written(planned):
    planned.create_build({"phases": [make_phase("create a", gates=["sleep 60; test -f a"])]})
    planned.write_file("a", "1")
    observer = GateObserver()
    threading.Timer(0.3, observer.cancel.set).start()
    assert not planned.complete_steps(observer=observer).ok
    assert planned.get_statuses() == {"1.1": "[~]"}


def test_symlink_can_replace_directory_and_directory_can_replace_file(planned):
    for path in ("docs/a.md", "manual/a.md", "notes"):
        planned.write_file(path, path)
    planned.commit_all()
    steps = ("delete docs/a.md", "create docs", "delete notes", "create notes/a.md")
    planned.create_build({"phases": [make_phase(*steps, gates=["test -L docs"])]})
    planned.run_command("sh", "-c", "rm -r docs notes; ln -s manual docs")
    planned.write_file("notes/a.md", "Moved in.")
    assert planned.complete_steps(phase="1").ok
    assert verify_build(planned.location).ok
