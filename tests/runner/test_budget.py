import json
import re
import time
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scaffold.agents.base import ExitReason, SessionResult
from scaffold.agents.claude import CLAUDE
from scaffold.agents.claude.adapter import ClaudeAdapter
from scaffold.agents.settings import RunSettings, TotalCost, load_run_settings
from scaffold.core.errors import ScaffoldError
from scaffold.llm.json_stream import LineBuffer
from scaffold.render.run import format_spend
from scaffold.runner.budget import RunBudget
from scaffold.runner.models import RunStopped

SUCCESS_EVENT = {"type": "result", "subtype": "success", "is_error": False, "result": "Added a 429"}


def parse_claude_events(*events, status=0):
    parser = ClaudeAdapter(CLAUDE, "").create_output_parser()
    for event in events:
        parser.parse_line(json.dumps(event))
    return parser.build_result(status)


def make_rate_limited_result(seconds):
    limit = {"status": "rejected", "resetsAt": time.time() + seconds}
    event = {"type": "rate_limit_event", "rate_limit_info": limit}
    return parse_claude_events(event, SUCCESS_EVENT | {"is_error": True}, status=1)


def test_retry_delay_lasts_until_rate_limit_resets():
    assert RunBudget(RunSettings()).schedule_retry(
        make_rate_limited_result(3600)
    ) - time.time() == pytest.approx(3601, abs=30)


def test_run_stops_if_reset_exceeds_wait_limit():
    with pytest.raises(RunStopped, match=r"rate-limited until .* past the 30 minutes"):
        RunBudget(RunSettings(wait_minutes=30)).schedule_retry(make_rate_limited_result(3600))


def test_the_last_result_counts_even_if_the_program_never_exits():
    failed = SUCCESS_EVENT | {"is_error": True, "api_error_status": 429}
    assert (
        parse_claude_events(failed, SUCCESS_EVENT, status=None).exit_reason is ExitReason.FINISHED
    )


@given(
    st.lists(
        st.sampled_from([ExitReason.RATE_LIMITED, ExitReason.OUTAGE]), min_size=60, max_size=60
    )
)
def test_total_wait_never_exceeds_wait_limit(exit_reasons):
    budget, waited = RunBudget(RunSettings(wait_minutes=45)), 0
    clock = SimpleNamespace(time=lambda: waited, localtime=time.localtime, strftime=time.strftime)
    with patch("scaffold.runner.budget.time", clock), pytest.raises(RunStopped):
        for exit_reason in exit_reasons:
            waited = budget.schedule_retry(SessionResult(exit_reason))
    assert 0 < waited <= 45 * 60


def test_unknown_cost_is_not_shown_as_zero():
    unknown = TotalCost().add_session(SessionResult(ExitReason.TIMED_OUT))
    assert format_spend(unknown) == "cost unknown"
    mixed = unknown.add_session(SessionResult(ExitReason.FINISHED, cost=1.5))
    assert format_spend(mixed) == "$1.50 and 1 session of unknown cost"


@given(st.lists(st.text("aé請{ ", min_size=1), max_size=5), st.integers(1, 7))
def test_line_buffer_reassembles_lines_for_any_chunk_size(expected, size):
    actual, output = [], "\n".join(expected).encode()
    lines = LineBuffer(actual.append)
    for start in range(0, len(output), size):
        lines.feed(output[start : start + size])
    lines.flush()
    assert actual == expected


@pytest.mark.parametrize(
    ("overrides", "toml", "message"),
    [
        ({"budget": float("inf")}, "", "--budget is inf"),
        ({"minutes": float("nan")}, "", "--minutes is nan"),
        ({}, "minutes = 0", "[run] minutes is 0"),
        ({}, 'command = "touch ../ran"', "no setting 'command'"),
        ({}, 'allow = ["curl"]', "no setting 'allow'"),
        ({}, 'agent = "./evil.sh"', "Use claude, codex"),
    ],
)
def test_bad_settings_are_refused(tmp_path, overrides, toml, message):
    (tmp_path / "scaffold.toml").write_text(f"[run]\n{toml}\n")
    with pytest.raises(ScaffoldError, match=re.escape(message)):
        load_run_settings(tmp_path, **overrides)
