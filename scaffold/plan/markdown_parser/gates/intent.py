"""Infer from the surrounding text whether a command is meant to verify the work."""

import re
from itertools import islice

from scaffold.plan.markdown_parser.gates.commands import (
    NEVER_EXITS_REASON,
    is_check_command,
    is_search_command,
)
from scaffold.plan.markdown_parser.gates.expectations import (
    describes_failure,
    parse_plan_expectation,
)
from scaffold.plan.markdown_parser.gates.invocations import Invocation
from scaffold.plan.markdown_parser.structure.headings import parse_numbered_heading
from scaffold.plan.markdown_parser.vocabulary import contains_keyword, starts_with_keyword


def find_intent_rejection(invocation: Invocation) -> str:
    """Return why a safe command is still not a gate, or an empty string."""
    is_check_run = is_check_command(invocation.statement.command)
    if is_expected_to_fail(invocation):
        return "it is meant to fail"
    surrounding_text = f"{invocation.leading_text} {invocation.outcome.partition('. ')[0]}"
    if _acts_on_production(invocation):
        return "it acts on production"
    if not is_check_run and (
        contains_keyword("outcomes.serving", surrounding_text) or _precedes_browsing(invocation)
    ):
        return NEVER_EXITS_REASON
    if re.search(r"[(,]\s*or\s+$", invocation.leading_text):
        return "it is an alternative to another command"
    workflow_nodes = [
        ancestor for ancestor in invocation.node.iter_ancestors() if ancestor.role == "workflow"
    ]
    if workflow_nodes and (workflow_nodes[0].kind == "heading" or not is_check_run):
        return "it is part of the plan's own workflow"
    return "" if is_check_run or _is_requested_verification(invocation) else "it is not a check"


def _acts_on_production(invocation: Invocation) -> bool:
    node = invocation.node
    if is_search_command(invocation.statement.command):
        return False
    titles = [
        ancestor.label for ancestor in islice(node.iter_ancestors(), 2) if not ancestor.is_title
    ]
    texts = (
        invocation.purpose,
        invocation.leading_text,
        invocation.trailing_text.partition(". ")[0],
    )
    return any(
        contains_keyword("outcomes.production", text) and not contains_keyword("paths.denial", text)
        for text in (*texts, *titles, _get_introduction(invocation))
    )


def _get_introduction(invocation: Invocation) -> str:
    """Return the sentence that leads into the code block of `invocation`, if there is one."""
    parent = invocation.node.parent
    is_introduced = parent and invocation.node.kind == "code" and not parent.level
    return parent.phrase.masked[-200:].rpartition(". ")[2] if parent and is_introduced else ""


def _precedes_browsing(invocation: Invocation) -> bool:
    """Return whether the plan's next instruction is to open a browser, which implies a server."""
    node, command = invocation.node, invocation.statement.command
    if is_search_command(command) or invocation.statement.shown_output or " -c " in command:
        return False
    texts = [invocation.outcome]
    if command.rpartition("&& ")[2] in node.text.rstrip().rpartition("\n")[2]:
        anchor = node.parent if node.parent and not node.get_next_siblings(max_count=1) else node
        followers = [] if anchor.level else anchor.get_next_siblings(max_count=1)
        texts += [_get_introduction(invocation), *(other.text[:100] for other in followers)]
    return any(contains_keyword("outcomes.browsing", text) for text in texts)


def _is_requested_verification(invocation: Invocation) -> bool:
    """Return whether the command is a requested check, and neither exploratory nor manual."""
    headings = (
        parse_numbered_heading(ancestor.text)
        for ancestor in invocation.node.iter_ancestors()
        if ancestor.is_pseudo_heading
    )
    is_exploratory = any(
        heading and starts_with_keyword("titles.looking", heading.title) for heading in headings
    )
    is_manual = invocation.node.has_any_role({"manual"}) and not invocation.expected
    return invocation.is_requested and not is_exploratory and not is_manual


def is_expected_to_fail(invocation: Invocation) -> bool:
    """Return whether the command should fail temporarily, as a new test does.

    A permanent failure, such as rejecting bad input, does not count.
    """
    command, outcome = invocation.statement.command, invocation.outcome
    expect = parse_plan_expectation(command, outcome, None, is_labelled=True)
    is_check_run = is_check_command(command)
    expects_non_zero = contains_keyword("outcomes.non_zero", outcome)
    if expect.exit or (expects_non_zero and not is_check_run):
        return False
    if expects_non_zero or _is_in_failing_step(invocation):
        mentions_success = contains_keyword("outcomes.passes", outcome)
        return contains_keyword("outcomes.fails", outcome) or not mentions_success
    if expect.contains and not is_check_run:
        return contains_keyword("outcomes.verdict", outcome)
    if invocation.expected or contains_keyword("outcomes.passes", invocation.trailing_text):
        return describes_failure(outcome)
    return describes_failure(f"{invocation.purpose} {invocation.trailing_text}")


def _is_in_failing_step(invocation: Invocation) -> bool:
    step_texts = [
        ancestor.text[:300]
        for ancestor in invocation.node.iter_ancestors()
        if ancestor.is_pseudo_heading or not ancestor.level
    ]
    return any(
        describes_failure(text) and contains_keyword("titles.checking", text)
        for text in step_texts[:2]
    )
