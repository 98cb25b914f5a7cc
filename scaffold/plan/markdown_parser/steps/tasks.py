"""Handle instructions that name no file."""

from scaffold.core.kinds import StepAction
from scaffold.core.text import truncate_text
from scaffold.plan.markdown_parser.state import ParserState
from scaffold.plan.markdown_parser.steps.conditions import (
    is_in_optional_section,
    is_optional_section,
)
from scaffold.plan.markdown_parser.structure.headings import (
    CHECK_ROLES,
    DESCRIPTIVE_ROLES,
    IGNORED_ROLES,
    parse_numbered_heading,
)
from scaffold.plan.markdown_parser.structure.outline import OutlineNode
from scaffold.plan.markdown_parser.structure.phrase import strip_label_markup
from scaffold.plan.markdown_parser.vocabulary import contains_keyword, starts_with_keyword
from scaffold.plan.models import PlanPhase, PlanStep

_NON_ACTION_ROLES = IGNORED_ROLES | DESCRIPTIVE_ROLES | {"checks", "manual"}


def add_task_steps(state: ParserState) -> None:
    """Add task steps to phases with no file.

    In other phases such instructions describe file steps.
    """
    has_files = any(step.path for phase in state.phases for step in phase.steps)
    is_plan = has_files or _is_task_list(state)
    for section, phase, nodes in zip(
        state.sections, state.phases, state.nodes_by_phase, strict=True
    ):
        is_fileless = not any(step.path for step in phase.steps)
        file_list_nodes = {node.parent for node in nodes if node in state.handled_nodes}
        actions = [
            node
            for node in nodes
            if node not in section.nodes and _is_unhandled_instruction(node, state)
            if is_fileless or node.checkbox or node.parent in file_list_nodes
        ]
        for node in actions:
            state.reject_node(node, _summarize_node(node), "it names no file")
        if (
            is_plan
            and is_fileless
            and not contains_keyword("titles.only_checking", phase.title[:14])
        ):
            phase.steps += _build_task_steps(phase, actions, section.nodes[0], state)


def _is_task_list(state: ParserState) -> bool:
    """Return whether the document has open tasks and a command that checks them."""
    gates = (*state.plan.final_gates, *(gate for phase in state.phases for gate in phase.gates))
    return any(gate.command for gate in gates) and any(
        node.checkbox and not node.is_checked and _is_unhandled_instruction(node, state)
        for node in state.phase_by_node
    )


def _build_task_steps(
    phase: PlanPhase, actions: list[OutlineNode], heading: OutlineNode, state: ParserState
) -> list[PlanStep]:
    """Return one task per checkbox, or else one for the whole phase."""
    checkbox_nodes = [
        node
        for node in actions
        if node.checkbox and not starts_with_keyword("titles.checking", node.text)
    ]
    tasks = [(node, _summarize_node(node)) for node in checkbox_nodes]
    is_check = not actions and (
        heading.has_any_role(CHECK_ROLES) or starts_with_keyword("titles.checking", phase.title)
    )
    is_work = not is_check and not contains_keyword("paths.unchanged", phase.title)
    if not tasks and not phase.steps and is_work and (actions or not phase.gates):
        tasks = [(heading, phase.title)]
    return [
        PlanStep(
            action=StepAction.TASK,
            change=change,
            optional=is_optional_section(node) or is_in_optional_section(node),
            started=node.is_checked,
            line=state.get_source_line(node),
        )
        for node, change in tasks
    ]


def _summarize_node(node: OutlineNode) -> str:
    return truncate_text(strip_label_markup(node.text), 200)


def _is_unhandled_instruction(node: OutlineNode, state: ParserState) -> bool:
    if (
        node.kind != "item"
        or node.level
        or node.has_any_role(_NON_ACTION_ROLES)
        or not strip_label_markup(node.text)
    ):
        return False
    is_file_action = starts_with_keyword("actions.any", node.phrase.masked)
    is_imperative = is_file_action or starts_with_keyword("titles.errands", node.text)
    if not is_imperative and not (node.checkbox and not node.has_any_role({"criteria"})):
        return False
    ancestors = (related for related in node.iter_ancestors() if related.kind != "heading")
    is_detail = any(
        related in state.handled_nodes or (related.level and parse_numbered_heading(related.text))
        for related in ancestors
    )
    return not is_detail and not any(
        related in state.handled_nodes or related in state.consumed_nodes
        for related in node.iter_subtree()
    )
