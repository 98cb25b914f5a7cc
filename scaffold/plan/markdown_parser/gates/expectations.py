"""Parse a command's expected result. Only unambiguously literal text is matched literally."""

import re

from scaffold.plan.markdown_parser.gates.commands import (
    is_check_command,
    is_search_command,
    reports_test_count,
)
from scaffold.plan.markdown_parser.structure.phrase import parse_phrase
from scaffold.plan.markdown_parser.vocabulary import (
    compile_keyword_pattern,
    contains_keyword,
    is_keyword,
)
from scaffold.plan.models import Expect

_EXIT_STATUS = re.compile(r"(?i)\bexit(?:s|ed)?(?: with)?(?: code| status)?[ :=]+`?(\d{1,3})\b`?")
_OR_ECHO = re.compile(r"\|\| echo ([^|&;$]+)$")
_ERROR_FILTER = re.compile(r"(?i)\| *(?:grep|rg)(?: -[iEn]+)* [\"']?\^?errors?\W*$")
_TEST_COUNT = re.compile(r"\b([1-9]\d{0,5}) (?:tests? )?pass|\bRan ([1-9]\d{0,5}) test")
# Counts, durations and placeholders vary between passing runs.
_VOLATILE_OUTPUT = re.compile(r"\d (?:tests?|pass|fail|examples?)|\d ?m?s\b|<\w[^<>]*>|\b[NX] \w|…")
_UNNEGATED_FAILURE = r"(?<!if )(?<!any )(?<!fix )(?<!no )<outcomes.fails>"
_NEW_TESTS_FAIL = r"(?i)(?<!no )\bnew (?:[\w-]+ ){0,3}(?:tests?|cases?|specs?) (?:\w+ )?fail"
_LATER_SUCCESS = r"(?i)\b(?:if|then|before|after|until|once)\b"
_LITERALS_ONLY = r"(?:\W|<outcomes.prints>|<paths.joiner>|<outcomes.lacks>|<outcomes.filler>)*+"


def describes_failure(outcome: str) -> bool:
    """Return whether `outcome` says that the command fails, and not also that it passes later."""
    masked = parse_phrase(outcome).masked
    verdict = re.match(r"\W*(?:still )?`?(FAIL|PASS)", outcome)
    if verdict and not re.search(r"(?i)then pass|pass\w* after", outcome):
        return verdict[1] == "FAIL"
    text = masked if re.search(r"\w", masked) else outcome
    if re.search(_NEW_TESTS_FAIL, text) and not re.search(_LATER_SUCCESS, text):
        return True
    failure = compile_keyword_pattern(_UNNEGATED_FAILURE).search(text)
    is_conditional = re.search(r"(?i)\b(?:if|fix|pre-?existing|unrelated|known)\b", text)
    return bool(failure) and not is_conditional and not contains_keyword("outcomes.passes", text)


def parse_plan_expectation(
    command: str, outcome: str, shown_output: str | None, is_labelled: bool
) -> Expect:
    """Build an `Expect` from the prose `outcome` and the output block `shown_output`.

    `is_labelled` is true if `outcome` follows `Expected:`.
    """
    if is_search_command(command) and _expects_no_match(outcome):
        counts = re.search(r" -\w*c", command)
        return Expect(contains=["0"]) if counts else Expect(output="")
    if _ERROR_FILTER.search(command[-200:]):
        return Expect(output="")
    if fallback := _OR_ECHO.search(command[-200:]):
        return _parse_echo_fallback(fallback[1].strip("\"' "))
    if shown_output is not None:
        expect = _parse_output_block(command, shown_output)
    else:
        expect = _parse_inline_literals(command, _EXIT_STATUS.sub("", outcome), is_labelled)
    if status := _EXIT_STATUS.search(outcome):
        expect.exit = int(status[1])
    return expect


def _expects_no_match(outcome: str) -> bool:
    """Return False for "`a` is listed; no `b` entries", which also expects a match."""
    first_clause, _, remainder = outcome.partition(";")
    return contains_keyword("outcomes.nothing", first_clause) or (
        "`" not in first_clause and contains_keyword("outcomes.nothing", remainder)
    )


def _parse_echo_fallback(fallback: str) -> Expect:
    """Build an output expectation for `a || echo FAIL`, which always exits 0."""
    if compile_keyword_pattern("<outcomes.passes>|<outcomes.nothing>").search(fallback):
        return Expect(contains=[fallback])
    is_failure = compile_keyword_pattern("<outcomes.fails>|<outcomes.absent>").search(fallback)
    return Expect(lacks=[fallback]) if is_failure else Expect()


def _parse_output_block(command: str, shown_output: str) -> Expect:
    if is_check_command(command) or _VOLATILE_OUTPUT.search(shown_output):
        return Expect(tests=_parse_min_test_count(shown_output, command))
    return Expect(output=shown_output)


def _parse_inline_literals(command: str, outcome: str, is_labelled: bool) -> Expect:
    """Expect the code spans in `outcome`, if its other words only say that they are printed."""
    phrase = parse_phrase(outcome)
    is_about_output = is_labelled or contains_keyword("outcomes.prints", phrase.masked)
    if not is_about_output or not compile_keyword_pattern(_LITERALS_ONLY).fullmatch(phrase.masked):
        return Expect()
    negation = compile_keyword_pattern("<outcomes.lacks>").search(phrase.masked)
    expected_texts = [
        span.text for span in phrase.code_spans if not negation or span.start < negation.start()
    ]
    return Expect(
        contains=[text for text in expected_texts if _is_literal(text)],
        lacks=[
            span.text for span in phrase.code_spans[len(expected_texts) :] if _is_literal(span.text)
        ],
        tests=_parse_min_test_count(" ".join(expected_texts), command),
    )


def _parse_min_test_count(output: str, command: str) -> int | None:
    """Parse `3 passed` as a minimum, since a later phase may add tests."""
    counts = [int(match[1] or match[2]) for match in _TEST_COUNT.finditer(output)]
    return counts[-1] if counts and reports_test_count(command) else None


def _is_literal(text: str) -> bool:
    is_verdict = is_keyword("outcomes.passes", text) and text not in ("OK", "ok")
    return bool(text.strip()) and not (is_verdict or "..." in text or _VOLATILE_OUTPUT.search(text))
