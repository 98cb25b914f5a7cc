"""Repeated `--agent`: a rate limit moves the run to the next agent."""

import os
import time

import pytest

from scaffold.agents.custom_command import CustomCommandAdapter
from scaffold.runner.fallback import AgentPool
from tests.runner.parallel.support import make_file_phase, plan_phases

_RATE_LIMITED_CLAUDE = """\
echo session >>"$HOME/claude.log"
echo '{"type": "result", "is_error": true, "api_error_status": 429}'
"""
_WORKING_CODEX = """\
echo done >"$SCAFFOLD_PHASE.txt"
echo '{"type": "turn.completed"}'
"""


@pytest.fixture
def three_phase_build(planned, tmp_path, monkeypatch):
    (bin_directory := tmp_path / "bin").mkdir()
    for name, script in (("claude", _RATE_LIMITED_CLAUDE), ("codex", _WORKING_CODEX)):
        (bin_directory / name).write_text(f"#!/bin/sh\n{script}")
        (bin_directory / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{bin_directory}{os.pathsep}{os.environ['PATH']}")
    return plan_phases(planned, *(make_file_phase(f"{phase}.txt") for phase in (1, 2, 3)))


@pytest.mark.parametrize("jobs", [1, 2])
def test_rate_limit_moves_every_worker_to_the_next_agent(three_phase_build, home, jobs):
    arguments = ("--agent", "claude", "--agent", "codex", "--commit", "-j", str(jobs))
    limits = ("--wait-minutes", "0", "--attempts", "1")
    completed = three_phase_build.run_scaffold("run", *arguments, *limits)
    output = completed.stdout + completed.stderr
    assert "If rate-limited: codex." in output and "3 phases finished" in output
    assert "`claude` was rate-limited. Continuing with `codex`" in output
    assert len((home / "claude.log").read_text().split()) <= jobs


def test_agent_that_was_not_named_is_never_used(three_phase_build):
    arguments = ("run", "--agent", "claude", "--wait-minutes", "0")
    assert three_phase_build.run_json(*arguments, expected_status=1)["status"] == "rate-limited"
    assert not (three_phase_build.root / "1.txt").exists()


def test_unknown_fallback_is_rejected_before_any_session(three_phase_build, home):
    arguments = ("run", "--agent", "claude", "--agent", "auto")
    assert "'auto'" in three_phase_build.run_scaffold(*arguments, expected_status=2).stderr
    assert not (home / "claude.log").exists()


def test_pool_waits_for_the_earliest_reset_and_returns_to_the_first_agent(monkeypatch):
    first, second = CustomCommandAdapter("first"), CustomCommandAdapter("second")
    pool, now = AgentPool([first, second]), time.time()
    pool.record_rate_limit(first, now + 200)
    assert pool.select_agent() == (second, True)
    pool.record_rate_limit(second, now + 100)
    assert pool.select_agent() == (second, False)
    monkeypatch.setattr(time, "time", lambda: now + 201)
    assert pool.select_agent() == (first, True)
