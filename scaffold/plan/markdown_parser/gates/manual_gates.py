"""Convert manual checks into manual gates."""

from collections import defaultdict

from scaffold.core.kinds import GateKind, is_end_to_end_title
from scaffold.core.text import truncate_text
from scaffold.plan.markdown_parser.gates.command_gates import can_contain_checks
from scaffold.plan.markdown_parser.gates.not_applicable import record_inapplicable_gates
from scaffold.plan.markdown_parser.gates.titles import MAX_GATE_TITLE_LENGTH
from scaffold.plan.markdown_parser.state import ParserState
from scaffold.plan.markdown_parser.structure.outline import OutlineNode
from scaffold.plan.markdown_parser.structure.phrase import capitalize_first_word, strip_label_markup
from scaffold.plan.markdown_parser.vocabulary import (
    compile_keyword_pattern,
    contains_keyword,
    is_keyword,
    starts_with_keyword,
)
from scaffold.plan.models import PlanGate

_CHECK_INSTRUCTION = r"\W*(?:manually |visually )?<titles.verifying>"


def add_manual_gates(state: ParserState) -> None:
    """Add one manual gate for each section that has manual checks."""
    record_inapplicable_gates(state)
    nodes_by_section: defaultdict[OutlineNode, list[OutlineNode]] = defaultdict(list)
    automated = {
        ancestor for node in state.handled_nodes for ancestor in (node, *node.iter_ancestors())
    }
    for node in state.nodes:
        body = strip_label_markup(node.body)
        is_prose = node.kind in ("text", "item") and not node.level and body
        is_candidate = is_prose and node not in state.consumed_nodes and can_contain_checks(node)
        is_excluded = node.has_any_role({"workflow"}) or is_keyword("outcomes.waived", body)
        if is_candidate and not is_excluded and (section := _find_manual_section(node, automated)):
            nodes_by_section[section].append(node)
    for section, nodes in nodes_by_section.items():
        # The section's gate quotes these requests, so they need no gate of their own.
        quoted_gates = [gate for node in nodes for gate in state.request_gates[node]]
        gates = state.get_gate_list(nodes[0])
        gates[:] = [gate for gate in gates if gate not in quoted_gates]
        gates.append(_build_manual_gate(section, nodes))
        state.consumed_nodes.update(nodes)


def _find_manual_section(node: OutlineNode, automated: set[OutlineNode]) -> OutlineNode | None:
    """Return the section whose gate includes `node`, or None if it is not a manual check."""
    is_manual = contains_keyword("outcomes.by_hand", node.phrase.masked)
    if not node.has_any_role({"checks", "manual"}):
        is_check_instruction = (
            compile_keyword_pattern(_CHECK_INSTRUCTION).match(node.phrase.masked)
            and node not in automated
        )
        return node if is_manual and is_check_instruction else None
    section = next(
        ancestor
        for ancestor in (node, *node.iter_ancestors())
        if ancestor.role in ("checks", "manual")
    )
    has_qualified_title = starts_with_keyword("titles.before", section.label)
    has_no_automated_check = section not in automated and not has_qualified_title
    return section if section.role == "manual" or has_no_automated_check or is_manual else None


def _build_manual_gate(section: OutlineNode, nodes: list[OutlineNode]) -> PlanGate:
    checks = [capitalize_first_word(strip_label_markup(node.body)) for node in nodes]
    if len(checks) == 1:
        title = truncate_text(checks[0], MAX_GATE_TITLE_LENGTH)
        description = checks[0] if title != checks[0] else ""
    else:
        title = "The checks by hand hold" if section.role == "manual" else "The listed checks hold"
        title = "The end-to-end checks hold" if is_end_to_end_title(section.label) else title
        description = "\n".join(f"- {check}" for check in checks)
    return PlanGate(title=title, description=description, kind=GateKind.MANUAL)
