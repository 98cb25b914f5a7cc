"""Derive a gate's title and description, preferring the plan's own text."""

import re

from scaffold.core.text import format_list, truncate_text
from scaffold.markdown.inline import collapse_whitespace, format_code_span
from scaffold.plan.markdown_parser.gates.commands import describe_command_checks, is_search_command
from scaffold.plan.markdown_parser.gates.invocations import Invocation
from scaffold.plan.markdown_parser.vocabulary import compile_keyword_pattern, contains_keyword
from scaffold.plan.models import PlanGate

MAX_GATE_TITLE_LENGTH = 100
_FRAGMENT = r"(?:and|to|must|should|with|PASS|green)\b|[a-z]+s |[\W\d]"
_TRIVIAL_OUTCOME = r"\W*(?:<paths.joiner>|<outcomes.passes>|<titles.verifying> with)?"


def derive_gate_title(invocation: Invocation) -> str:
    """Return the purpose that the plan states, or else a title based on the kind of command."""
    outcome = invocation.expected
    if not outcome and contains_keyword("outcomes.passes", invocation.trailing_text):
        outcome = invocation.trailing_text
    for candidate in (invocation.purpose, outcome.partition(". ")[0]):
        min_space_count = 1 if candidate == invocation.purpose else 2
        is_sentence = candidate.count(" ") >= min_space_count and not re.match(_FRAGMENT, candidate)
        if is_sentence and len(candidate) <= MAX_GATE_TITLE_LENGTH:
            return candidate[0].upper() + candidate[1:].rstrip(".")
    command = format_code_span(truncate_text(collapse_whitespace(invocation.statement.command), 60))
    if descriptions := describe_command_checks(invocation.statement.command):
        targets = re.findall(r"(?<= )(?:tests?|spec|src)[/.][\w./-]+", invocation.statement.command)
        description = format_list([descriptions[0], *(other.lower() for other in descriptions[1:])])
        return (
            f"{description} in {format_code_span(targets[0])}" if len(targets) == 1 else description
        )
    if is_search_command(invocation.statement.command):
        finds_nothing = contains_keyword("outcomes.nothing", invocation.outcome)
        return f"{command} finds {'nothing' if finds_nothing else 'a match'}"
    if invocation.statement.shown_output is None:
        return f"{command} succeeds"
    return f"{command} prints what is expected"


def derive_gate_description(invocation: Invocation, gate: PlanGate) -> str:
    """Return the plan's text about the command, unless the title or expectation covers it."""
    outcome = invocation.outcome.rstrip(".")
    if gate.expect.contains or gate.expect.tests or outcome.lower() == gate.title.lower():
        return ""
    words = re.findall(r"\w+", re.sub(r"`[^`]*`", "", invocation.sentence))
    if not invocation.expected and len(words) > len(invocation.purpose.split()) + 2:
        return invocation.sentence
    return "" if compile_keyword_pattern(_TRIVIAL_OUTCOME).fullmatch(outcome) else outcome
