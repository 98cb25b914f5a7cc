"""Situations that tools of this kind commonly get wrong, through the command line."""

import pytest

from tests.builds import make_phase
from tests.stress.support import run_forked

PROGRESS_PATH = "plans/PROGRESS_demo.md"
SKIPPED_TEST_SOURCE = (
    "import unittest\n@unittest.skip('')\nclass A(unittest.TestCase):\n  def test(s): pass\n"
)


def plan_single_gate(project, gate):
    project.write_file("a.py", "new\n")
    project.create_build({"phases": [make_phase("create b.py", gates=[gate])]})
    return project.root


def test_done_preserves_user_columns_comments_and_notes(billing):
    billing.edit_document("PROGRESS", "| Notes |", "| Notes | Owner |")
    billing.edit_document(
        "PROGRESS", "money.py` | |", r"money.py` | Status: ask ops about \1 and $5 | Al |"
    )
    billing.edit_document("PROGRESS", "## Phase 2", "<!-- ours -->\n\n## Phase 2")
    before = billing.read_file(PROGRESS_PATH)
    billing.implement_phase(1)
    run_forked(billing.root, "done", "1.1")
    pointers = "Step 1: create `billing/money.py`", "Step 2: create `tests/test_money.py`"
    assert billing.read_file(PROGRESS_PATH) == before.replace("1.1 | [ ]", "1.1 | [~]").replace(
        *pointers
    )


def test_an_unknown_status_or_an_empty_phase_is_never_finished(billing):
    billing.complete_phases().set_status_by_hand("2.1", "[?]")
    billing.edit_document("PROGRESS", "## Decisions", "## Phase 4: Later\n\n## Decisions")
    lines_by_rule = {
        finding["rule"]: finding["line"]
        for finding in billing.run_json("verify", expected_status=1)["findings"]
    }
    assert lines_by_rule["unknown-status"] and lines_by_rule["empty-phase"]


def test_an_example_in_a_fence_is_not_state_and_a_fence_may_be_expected(planned):
    root = plan_single_gate(planned, {"command": "cat b.py", "expect": {"output": "```\nx\n```"}})
    example = "~~~\n## Phase 9\n- [ ] 9.1 a.py\n>>> RESUME HERE <<<\n~~~\n"
    planned.edit_document(
        "PROGRESS", "## Phase 1", f"{example}\nSee >>> RESUME HERE <<<.\n\n## Phase 1"
    )
    planned.write_file("b.py", "```\nx\n```\n")
    run_forked(root, "audit")
    run_forked(root, "done", "1.1")
    assert planned.get_statuses() == {"1.1": "[x]"}
    assert example in planned.read_file(PROGRESS_PATH)


def test_a_file_saved_on_windows_in_another_language_keeps_its_form(planned):
    page = "app/[slug]/my page.tsx"
    planned.create_build(
        {"phases": [make_phase({"action": "create", "path": page}, gates=["test -d app"])]}
    )
    planned.edit_document("PROGRESS", "## Phase 1: Work", "## Étape 1 : 請求書")
    planned.write_file(
        PROGRESS_PATH, "\ufeff" + planned.read_file(PROGRESS_PATH).rstrip().replace("\n", "\r\n")
    )
    planned.write_file(page, "x")
    run_forked(planned.root, "done", page)
    text = planned.read_file(PROGRESS_PATH)
    assert planned.get_statuses() == {"1.1": "[x]"}
    assert (text[0], text.count("\n"), text.rstrip()) == ("\ufeff", text.count("\r\n"), text)


def test_a_gate_that_a_formatter_has_wrapped_is_not_outdated(billing):
    billing.edit_document("BUILD", "- Gate 1.1: `python3 -m ", "- Gate 1.1: `python3 -m\n  ")
    assert "outdated-copy" not in run_forked(billing.root, "audit").output
    billing.edit_document("CHECKLIST", "tests.test_money", "-v tests.test_money")
    run_forked(billing.root, "audit", "--fix")
    assert "-m unittest -v tests.test_money`\n\n" in billing.read_file("plans/BUILD_demo.md")


def test_phase_ids_are_labels_in_document_order(planned):
    ids = ["0", "1", "02", "2.1", "2.10", "2b", "10"]
    planned.create_build(
        {"phases": [{**make_phase(f"create f{i}", gates=[f"ls f{i}"]), "id": i} for i in ids]}
    )
    for phase_id in ids:
        planned.write_file(f"f{phase_id}", "x")
    run_forked(planned.root, "done", "--phase", "2")
    run_forked(planned.root, "done", "--phase", "2.1")
    assert (
        "no phase '7'"
        in run_forked(planned.root, "done", "--phase", "7", expected_status=(2,)).output
    )
    assert [phase_id for phase_id, status in planned.get_statuses().items() if status == "[x]"] == [
        "2.1",
        "2.1.1",
    ]


@pytest.mark.parametrize(
    "command",
    [
        "! grep -q old nofile.py",
        "false | tail -1",
        "false; echo done",
        "set -e; ! grep -q a <<<a; echo reached",
        "python -m unittest test_skipped",
        "python -m unittest -k nothing",
        "read x </dev/tty",
    ],
)
def test_invalid_gate_fails_where_plain_bash_would_pass_or_hang(planned, command):
    planned.write_file("test_skipped.py", SKIPPED_TEST_SOURCE)
    run_forked(plan_single_gate(planned, command), "gate", "1.1", expected_status=(1,))


@pytest.mark.parametrize(
    "gate",
    [
        {"command": "grep -c old a.py", "expect": {"output": "0"}},
        {"command": "seq 1000000 | grep -q 1"},
        {"command": "echo 14 passed in 0.52s", "expect": {"output": "14 passed in ...s"}},
        {"command": "sleep 20 & echo up"},
        {"command": "git log", "terminal": True},
        {"command": "ls a.py plans", "expect": {"contains": ["BUILD_demo.md\nCHECKLIST_demo.md"]}},
        {"command": "ls plans", "terminal": True, "expect": {"matches": [r"md\s+CHECK.*PLAY"]}},
    ],
)
def test_valid_gate_passes_where_plain_bash_would_fail_or_hang(planned, gate):
    planned.commit_all("A long history" + "\nmore" * 100)
    run_forked(plan_single_gate(planned, {**gate, "timeout": 15}), "gate", "1.1")


def test_a_terminal_that_cannot_be_opened_breaks_the_gate(planned, monkeypatch):
    def raise_pty_error():
        raise OSError("out of pty devices")

    monkeypatch.setattr("pty.fork", raise_pty_error)
    result = run_forked(
        plan_single_gate(planned, {"command": "ls", "terminal": True}),
        "gate",
        "1.1",
        expected_status=(1,),
    )
    assert "broken" in result.output and "out of pty devices" in result.output


def test_long_failure_output_is_truncated_and_logged(planned):
    output = run_forked(
        plan_single_gate(planned, "seq 5000; test -f b.py"), "gate", "1.1", expected_status=(1,)
    ).output
    (log,) = (planned.root / ".scaffold/.local").rglob("*.log")
    assert len(output) < 2000 and log.name in output
    assert log.read_text().count("\n") == 5000
