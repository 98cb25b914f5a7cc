"""Gate output is redacted while it streams to a terminal or to the TUI."""

import pexpect

from scaffold.progress.gate_runner import run_selected_gates
from tests.builds import make_phase
from tests.support import SCAFFOLD_EXECUTABLE
from tui.output_stream import OutputStream


def plan_printing_gate(project, monkeypatch, command):
    monkeypatch.setenv("DEPLOY_TOKEN", "riverstone")
    project.write_file("output.txt", "password: plumtree")
    project.create_build({"phases": [make_phase("create a.txt", gates=[command])]})


def test_status_line_is_redacted(planned, monkeypatch):
    command = 'cat output.txt; echo ", using $DEPLOY_TOKEN"; sleep 30'
    plan_printing_gate(planned, monkeypatch, command)
    monkeypatch.setenv("TERM", "xterm")
    with pexpect.spawn(SCAFFOLD_EXECUTABLE, ["gate"], cwd=planned.root, encoding="utf-8") as child:
        child.expect_exact("password: [REDACTED], using [REDACTED]")
        child.sendintr()
        assert "riverstone" not in child.before + child.read()


def test_output_pane_is_redacted(planned, monkeypatch):
    plan_printing_gate(planned, monkeypatch, "echo $DEPLOY_TOKEN; cat output.txt")
    stream = OutputStream("gate")
    run_selected_gates(planned.build, observer=stream)
    lines, _ = stream.drain_lines()
    output_lines = [line for line in lines if isinstance(line, str) and line]
    assert output_lines == ["[REDACTED]", "password: [REDACTED]"]
