import pytest

from scaffold.audit.auditor import audit_build
from scaffold.audit.preflight import run_preflight
from scaffold.progress.run_history import read_run_history
from tests.builds import make_phase


def run_audit_with_gates(project):
    return run_preflight(project.build, audit_build(project.build))


def get_preflight_severities(project):
    """Return the severity, by rule id, of each finding that running the gates adds."""
    result = run_audit_with_gates(project)
    return {
        finding.rule: finding.severity
        for finding in result.findings
        if finding not in result.audit.findings
    }


def test_preflight_changes_no_file_and_records_no_run(billing):
    before = billing.read_all_files()
    report = billing.run_json("audit", "--run")
    assert report["ok"] and report["runs"] and not report["work_begun"]
    assert {finding["rule"] for finding in report["findings"]} == {
        "no-typecheck-gate",
        "proves-nothing",
    }
    assert billing.read_all_files() == before
    assert read_run_history(billing.build).runs == {}


@pytest.mark.parametrize(
    "gate",
    [
        "no-such-program a.py",
        "bash scripts/absent.sh",
        "python3 scripts/absent.py",
        "./scripts/absent.sh",
        {"command": "test -f a.py", "directory": "nowhere"},
    ],
)
def test_a_gate_that_can_never_start_is_an_error(planned, gate):
    planned.create_build({"phases": [make_phase("create a.py", gates=[gate])]})
    assert get_preflight_severities(planned) == {"gate-broken": "error"}


@pytest.mark.parametrize(
    ("path", "gate"),
    [
        ("scripts/check.sh", "./scripts/check.sh"),
        ("scripts/check.sh", "bash scripts/check.sh --all"),
        ("check.py", "python3 check.py"),
        ("bin/tool", "tool --version"),
        ("web/a.js", {"command": "node a.js", "directory": "web"}),
        ("tests/test_a.py", {"command": "python3 -m pytest tests/test_a.py", "kind": "guard"}),
    ],
)
def test_planned_file_is_not_reported_missing(planned, path, gate):
    planned.create_build({"phases": [make_phase(f"create {path}", gates=[gate])]})
    assert get_preflight_severities(planned) == {}


@pytest.mark.parametrize(("path", "gate"), [("package.json", "vitest run"), ("a.c", "./out/app")])
def test_a_program_that_may_be_installed_or_built_is_a_warning(planned, path, gate):
    planned.write_file(".gitignore", "out/\n")
    planned.create_build({"phases": [make_phase(f"create {path}", gates=[gate])]})
    assert get_preflight_severities(planned) == {"gate-not-ready": "warning"}


def test_a_phase_whose_gates_all_pass_proves_nothing(planned):
    planned.write_file("old", "1")
    passing_phase = make_phase("create a", gates=["test -s old"])
    planned.create_build(
        {"phases": [passing_phase, make_phase("create b", gates=["test -s old", "test -s b"])]}
    )
    (finding,) = [
        finding
        for finding in run_audit_with_gates(planned).findings
        if finding.rule == "proves-nothing"
    ]
    assert "phase 1" in finding.message


@pytest.mark.parametrize(
    ("operand", "expected"),
    [("tests/test_a.py", {}), ("tests/test_b.py", {"proves-nothing": "warning"})],
)
def test_passing_gate_is_accepted_if_the_phase_adds_tests_to_it(planned, operand, expected):
    source = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): assert 1\n"
    planned.write_file("tests/__init__.py", "")
    planned.write_file("tests/test_a.py", source)
    planned.write_file("tests/test_b.py", source)
    gate = f"python3 -m unittest {operand}"
    planned.create_build({"phases": [make_phase("modify tests/test_a.py", gates=[gate])]})
    assert get_preflight_severities(planned) == expected


def test_a_gate_that_writes_a_planned_file_is_reported(planned):
    planned.create_build({"phases": [make_phase("create a", gates=["touch a && test -s a"])]})
    assert get_preflight_severities(planned) == {"changed-meanwhile": "warning"}


def test_a_gate_that_hangs_is_reported(planned):
    gate = {"command": "sleep 9 && test -f a", "timeout": 0.1}
    planned.create_build({"phases": [make_phase("create a", gates=[gate])]})
    assert get_preflight_severities(planned) == {"gate-timed-out": "warning"}


def test_failing_guard_is_reported_only_before_work_begins(planned):
    guard = {"command": "test -s old", "kind": "guard"}
    planned.create_build(
        {"phases": [make_phase("create a", gates=["test -s a"])], "final_gates": [guard]}
    )
    assert get_preflight_severities(planned) == {"already-failing": "warning"}
    planned.write_file("a", "1")
    assert get_preflight_severities(planned) == {}
    assert "Work has already begun" in planned.run_scaffold("audit", "--run").stdout
