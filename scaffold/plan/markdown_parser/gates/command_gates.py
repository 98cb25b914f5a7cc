"""Convert a plan's verification commands into gates, and report the rest as unplaced."""

import re
from dataclasses import replace
from itertools import takewhile

from gates.lint import explain_cannot_fail
from gates.models import GateSpec
from gates.shell.parser import split_simple_command
from scaffold.core.kinds import GateKind, StepAction, is_end_to_end_title
from scaffold.markdown.inline import collapse_whitespace, format_code_span
from scaffold.plan.gate_kinds import list_dynamic_commands
from scaffold.plan.markdown_parser.gates.commands import (
    HEURISTIC_REASONS,
    NEEDS_SERVICE_REASON,
    PLACEHOLDER_REASON,
    find_command_rejection,
    is_check_command,
    is_task_command,
    is_typecheck_command,
)
from scaffold.plan.markdown_parser.gates.expectations import parse_plan_expectation
from scaffold.plan.markdown_parser.gates.intent import find_intent_rejection, is_expected_to_fail
from scaffold.plan.markdown_parser.gates.invocations import Invocation, find_invocations
from scaffold.plan.markdown_parser.gates.titles import derive_gate_description, derive_gate_title
from scaffold.plan.markdown_parser.state import ParserState
from scaffold.plan.markdown_parser.structure.headings import (
    CHECK_ROLES,
    DESCRIPTIVE_ROLES,
    IGNORED_ROLES,
)
from scaffold.plan.markdown_parser.structure.outline import OutlineNode
from scaffold.plan.markdown_parser.vocabulary import contains_keyword
from scaffold.plan.models import Expect, PlanGate, PlanStep

_NON_TASK_ROLES = ("manual", "workflow")


def add_command_gates(state: ParserState) -> None:
    gates_by_key: dict[tuple[int | None, str, str | None], PlanGate] = {}
    introduction = set(takewhile(lambda node: node not in state.phase_by_node, state.nodes))
    for node in filter(can_contain_checks, state.nodes):
        invocations = find_invocations(node)
        if state.phase_by_node and node in introduction and not node.has_any_role(CHECK_ROLES):
            invocations = [
                invocation
                for invocation in invocations
                if invocation.expected or is_check_command(invocation.statement.command)
            ]
        gates = [_convert_invocation(invocation, state) for invocation in invocations]
        for gate in filter(None, gates):
            key = (state.phase_by_node.get(node), gate.command or gate.description, gate.directory)
            if gates_by_key.setdefault(key, gate) is gate:
                state.get_gate_list(node).append(gate)
            elif gate.expect.model_fields_set:
                gates_by_key[key].expect = gate.expect
            state.handled_nodes.add(node)
            if gate.expect.output:
                state.consumed_nodes.update(
                    block for label in invocations[-1].nodes for block in label.children
                )
        rejected = (
            invocation for invocation, gate in zip(invocations, gates, strict=True) if not gate
        )
        if all(map(is_expected_to_fail, rejected)):
            state.consumed_nodes.update(
                source_node for invocation in invocations for source_node in invocation.nodes
            )


def can_contain_checks(node: OutlineNode) -> bool:
    if node.has_any_role(IGNORED_ROLES - {"workflow"}):
        return False
    return not node.has_any_role(DESCRIPTIVE_ROLES) or node.roles[-1] in CHECK_ROLES


def _convert_invocation(invocation: Invocation, state: ParserState) -> PlanGate | None:
    gate = _build_gate(invocation, state)
    reason = (
        _find_safety_rejection(invocation.statement.command, gate.expect)
        or find_intent_rejection(invocation)
        or _find_vacuous_rejection(gate)
    )
    if not reason:
        return gate
    if reason == NEEDS_SERVICE_REASON and invocation.is_requested:
        request_gate = _make_manual_request_gate(invocation)
        state.request_gates[invocation.node].append(request_gate)
        return request_gate
    state.reject_node(
        invocation.node,
        invocation.statement.command,
        f"not a gate: {reason}",
        invocation.statement.line_offset,
    )
    if reason != PLACEHOLDER_REASON:
        _add_command_task(invocation, state)
    remaining_command = _extract_check_commands(invocation.statement.command)
    if not remaining_command:
        return None
    statement = replace(invocation.statement, command=remaining_command)
    return _convert_invocation(replace(invocation, statement=statement), state)


def _find_safety_rejection(command: str, expect: Expect) -> str:
    """Return why `command` is unsafe, or an empty string.

    Expected output overrides a name-based guess: `todo add milk` then tests the product.
    """
    reason = find_command_rejection(command)
    has_expected_output = expect.contains or expect.output
    return "" if reason in HEURISTIC_REASONS and has_expected_output else reason


def _find_vacuous_rejection(gate: PlanGate) -> str:
    expect = gate.expect
    texts = tuple(expect.contains), tuple(expect.lacks)
    spec = GateSpec(gate.command, expect.exit, *texts, output=expect.output, min_tests=expect.tests)
    return "it cannot fail" if explain_cannot_fail(spec) else ""


def _make_manual_request_gate(invocation: Invocation) -> PlanGate:
    request = format_code_span(collapse_whitespace(invocation.statement.command))
    description = f"With the service running: {request} {invocation.outcome}".strip()
    return PlanGate(
        title=derive_gate_title(invocation), description=description, kind=GateKind.MANUAL
    )


def _add_command_task(invocation: Invocation, state: ParserState) -> None:
    node, command = invocation.node, invocation.statement.command
    if (
        node in state.phase_by_node
        and is_task_command(command)
        and not node.has_any_role(_NON_TASK_ROLES)
    ):
        change = f"Run {format_code_span(collapse_whitespace(command))}"
        task = PlanStep(
            action=StepAction.TASK,
            change=change,
            started=node.is_checked,
            line=state.get_source_line(node),
        )
        state.phases[state.phase_by_node[node]].steps.append(task)


def _extract_check_commands(command: str) -> str:
    """Return only the checks in a chain such as `npm install && npm test`, or an empty string."""
    parts = [] if re.search(r"[\"'(]", command) else command.split(" && ")
    checks = {part for part in parts if is_check_command(part) and not find_command_rejection(part)}
    retained = [part for part in parts if part in checks or part.startswith("cd ")]
    return " && ".join(retained) if checks and retained != parts else ""


def _build_gate(invocation: Invocation, state: ParserState) -> PlanGate:
    command, outcome = invocation.statement.command, invocation.outcome
    expect = parse_plan_expectation(
        command, outcome, invocation.statement.shown_output, is_labelled=bool(invocation.expected)
    )
    gate = PlanGate(
        title=derive_gate_title(invocation),
        command=command,
        directory=_resolve_gate_directory(invocation, state),
    )
    if expect.model_dump(exclude_defaults=True):
        gate.expect = expect
    if contains_keyword("outcomes.non_zero", outcome) and not expect.exit:
        gate.command = f"! {command}" if split_simple_command(command) else f"! ( {command} )"
    gate.description = derive_gate_description(invocation, gate)
    if _is_end_to_end_check(invocation):
        gate.kind = GateKind.END_TO_END
    elif invocation.node not in state.phase_by_node and is_typecheck_command(command):
        gate.kind = GateKind.TYPECHECK
    return gate


def _is_end_to_end_check(invocation: Invocation) -> bool:
    """Return whether the command runs the product, under a smoke or end-to-end title."""
    nodes = (invocation.node, *invocation.node.iter_ancestors())
    has_title = any(is_end_to_end_title(node.label) for node in nodes if not node.is_title)
    return has_title and bool(list_dynamic_commands(invocation.statement.command))


def _resolve_gate_directory(invocation: Invocation, state: ParserState) -> str | None:
    directory = state.project.resolve_working_directory(invocation.statement.directory)
    return directory if directory != "." else None
