import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gates import expectations
from gates.expectations import ContainsExpectation, LacksExpectation, RegexExpectation
from gates.models import GateOutcome, GateSpec
from gates.output import OutputSanitizer
from gates.runner import run_gate_spec
from gates.wildcards import OutputExpectation


def is_satisfied_by(expectation, text, chunk_size=1):
    for start in range(0, len(text), chunk_size):
        expectation.feed(text[start : start + chunk_size])
    return expectation.finish() is None


@pytest.mark.parametrize("chunk_size", [1, 3, 100])
@pytest.mark.parametrize(
    ("literal", "text", "expected"),
    [
        ("3 passed", "13 passed", False),
        ("3 passed", "13 passed, then 3 passed", True),
        ("OK", "TOKEN NOT_OK OKAY", False),
        ("OK", "(OK).", True),
        ("OK", "結果OKです", True),
        ("10", "10.50 10,000 1.10", False),
        ("500", "1,500", False),
        ("10", "It is 10.", True),
        ("2", "1,2,3", True),
        ("Python 3.11", "Python 3.11.7", True),
        (".py", "a.py", True),
        ("a.*", "abc", False),
    ],
)
def test_contains_matches_only_whole_words_and_numbers(literal, text, expected, chunk_size):
    assert is_satisfied_by(ContainsExpectation(literal), text, chunk_size) is expected


def test_lacks_matches_inside_words():
    assert not is_satisfied_by(LacksExpectation("OK"), "a TOKEN")
    assert is_satisfied_by(LacksExpectation("OK"), "O K")


OUTPUT_FRAGMENTS = ["a", "é", " ", "\t", "\r", "\n", "\x1b[1;32m", "\x1b]8;;link\x1b\\", "\x1b(B"]


@given(st.lists(st.sampled_from(OUTPUT_FRAGMENTS)), st.integers(1, 7))
def test_sanitizer_is_independent_of_chunk_boundaries(fragments, chunk_size):
    raw, sanitizer = "".join(fragments).encode(), OutputSanitizer()
    chunked_result = "".join(
        sanitizer.feed(raw[offset : offset + chunk_size])
        for offset in range(0, len(raw), chunk_size)
    )
    assert chunked_result == OutputSanitizer().feed(raw)
    assert not re.search(r"[\r\x1b]|[ \t]$", chunked_result, re.MULTILINE)


def test_carriage_return_starts_new_line():
    assert OutputSanitizer().feed(b"\r1\r3 passed \r\n\xff") == "1\n3 passed\n\ufffd"


@given(
    st.lists(st.sampled_from(["a", "b", "...", "a...", "...b", "a...a"]), max_size=5),
    st.lists(st.sampled_from(["a", "b", "ab", "aa", ""]), max_size=6),
    st.integers(1, 9),
)
def test_wildcards_agree_with_a_regular_expression(pattern, lines, chunk_size):
    regex = "".join(
        "(?:.*\n)*" if line == "..." else line.replace("...", ".*") + "\n" for line in pattern
    )
    text = "\n".join(lines)
    trimmed = text.strip("\n") and text.strip("\n") + "\n"
    assert is_satisfied_by(OutputExpectation("\n".join(pattern)), text, chunk_size) is bool(
        re.fullmatch(regex, trimmed)
    )


def test_blank_lines_inside_the_output_count():
    assert is_satisfied_by(OutputExpectation("a\n\nb"), "\na\n\nb\n\n")
    assert not is_satisfied_by(OutputExpectation("a\nb"), "a\n\nb\n")


def test_many_wildcards_do_not_backtrack():
    assert not is_satisfied_by(OutputExpectation("...a" * 40 + "b"), "a" * 100_000, 10_000)


def test_large_output_is_fully_checked_and_log_is_truncated(tmp_path):
    spec = GateSpec(
        "seq 1200000",
        contains=("600000",),
        lacks=("x",),
        matches=(r"^700000\n700001$", r"\A1$"),
        output="1\n...\n1200000",
    )
    result = run_gate_spec(spec, tmp_path, log_path=tmp_path / "logs/a.log")
    assert result.passed
    assert result.excerpt.endswith("1200000") and len(result.excerpt) < 1600
    log_text = (tmp_path / "logs/a.log").read_text()
    assert len(log_text) < 2_300_000 and "characters left out" in log_text


@pytest.mark.parametrize("pattern", ["^b", "b$", r"\Ab"])
def test_anchors_do_not_match_at_window_boundary(pattern):
    assert not is_satisfied_by(RegexExpectation(pattern), "a" + "b" * 6_000_000 + "c", 500_000)


def test_catastrophic_backtracking_times_out(tmp_path, monkeypatch):
    monkeypatch.setattr(expectations, "REGEX_TIMEOUT_SECONDS", 1)
    result = run_gate_spec(GateSpec(f"echo {'a' * 60}b", matches=("^(a+)+$",)), tmp_path)
    assert result.outcome is GateOutcome.FAILED
    assert "stopped after 1 s" in result.mismatches[0].actual


def test_mismatch_reports_expected_and_actual(tmp_path):
    assert run_gate_spec(GateSpec("seq 3", output="1\n2"), tmp_path).mismatches == (
        ("1\n2", "1\n2\n3"),
    )


def test_log_is_written_for_failure_but_not_for_short_pass(tmp_path):
    log_path = tmp_path / "a.log"
    assert run_gate_spec(GateSpec("echo no; false"), tmp_path, log_path=log_path).log == str(
        log_path
    )
    assert run_gate_spec(GateSpec("echo yes"), tmp_path, log_path=log_path).log is None
    assert not log_path.exists()


def test_an_unwritable_log_does_not_fail_the_gate(tmp_path):
    (tmp_path / "file").touch()
    result = run_gate_spec(GateSpec("seq 100"), tmp_path, log_path=tmp_path / "file/a.log")
    assert result.passed and result.log is None
