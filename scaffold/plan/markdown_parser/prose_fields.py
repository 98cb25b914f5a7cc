"""Extract a plan's goals, decisions, gotchas, remaining prose and code."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from textwrap import dedent

from scaffold.plan.markdown_parser.state import ParserState
from scaffold.plan.markdown_parser.structure.outline import OutlineNode
from scaffold.plan.markdown_parser.structure.phrase import capitalize_first_word, strip_label_markup
from scaffold.plan.markdown_parser.vocabulary import contains_keyword

_MAX_PATTERN_LENGTH = 300


def add_prose_fields(state: ParserState) -> None:
    plan = state.plan
    plan_level_nodes = [node for node in state.nodes if node not in state.phase_by_node]
    plan.goal = (
        _extract_goal(plan_level_nodes, state)
        or _get_front_matter_goal(state)
        or _extract_opening_paragraph(state)
    )
    plan.decisions = _extract_list_items(plan_level_nodes, "decisions", state)
    plan.non_goals = _extract_list_items(plan_level_nodes, "non_goals", state)
    for section, phase, nodes in zip(
        state.sections, state.phases, state.nodes_by_phase, strict=True
    ):
        phase.goal = _extract_goal(nodes, state)
        phase.gotchas = _extract_list_items(nodes, "gotchas", state)
        phase.pattern = " ".join(
            _extract_list_items(nodes, "pattern", state)
            or _extract_pattern_references(nodes, state)
        )
        top_nodes = [
            node
            for top_node in section.nodes
            for node in (top_node.children if section.has_title_node else [top_node])
        ]
        phase.details = _render_remaining_source(top_nodes, state, lambda node: True)
    plan.context = _render_remaining_source(
        state.root.children, state, lambda node: node not in state.phase_by_node
    )


def _extract_goal(nodes: list[OutlineNode], state: ParserState) -> str:
    for node in nodes:
        if node.role == "goal" and not node.has_any_role({"workflow", "later"}):
            content_node = node if _has_inline_text(node) else next(iter(node.children), node)
            if content_node.kind == "text" and not content_node.children and not content_node.level:
                state.consumed_nodes.add(content_node)
                return capitalize_first_word(strip_label_markup(content_node.body))
    return ""


def _get_front_matter_goal(state: ParserState) -> str:
    front_matter = state.source.front_matter
    overview = front_matter.get("overview") or front_matter.get("description")
    return overview.strip() if isinstance(overview, str) else ""


def _extract_opening_paragraph(state: ParserState) -> str:
    """Return the first paragraph of prose, if it precedes the phases."""
    for node in state.nodes:
        if node in state.phase_by_node:
            break
        is_prose = node.kind == "text" and not (
            node.level or node.role or node.children or node.text[:2] == "**"
        )
        if (
            is_prose
            and not any(ancestor.kind == "item" for ancestor in node.iter_ancestors())
            and set(node.roles) <= {"background", "goal"}
            and len(node.text.split()) > 3
            and not re.search(r"\]\(http", node.text[:150])
        ):
            state.consumed_nodes.add(node)
            return strip_label_markup(node.text)
    return ""


def _extract_list_items(nodes: list[OutlineNode], role: str, state: ParserState) -> list[str]:
    """Return the items under each label with `role`, unless it has headings, code or tables."""
    items = []
    for label in nodes:
        if label.role != role or label in state.consumed_nodes:
            continue
        descendants = list(label.iter_subtree())[1:]
        if not any(node.level or node.kind in ("code", "table") for node in descendants):
            content_nodes = [label] if _has_inline_text(label) else label.children
            items += [_flatten_text(content_node, label) for content_node in content_nodes]
            state.consumed_nodes.update([label, *descendants])
    return [capitalize_first_word(item) for item in items if item]


def _flatten_text(content_node: OutlineNode, label: OutlineNode) -> str:
    texts = [
        strip_label_markup(node.body if node is label else node.text)
        for node in content_node.iter_subtree()
    ]
    return f"{texts[0]}: {'; '.join(texts[1:])}" if texts[1:] else texts[0]


def _extract_pattern_references(nodes: list[OutlineNode], state: ParserState) -> list[str]:
    references = [
        node
        for node in nodes
        if node.phrase.path_spans
        and node not in state.handled_nodes
        and not node.level
        and not node.children
        if len(node.text) < _MAX_PATTERN_LENGTH
        and contains_keyword("paths.follow", node.phrase.masked)
    ]
    state.consumed_nodes.update(references)
    return [strip_label_markup(node.text) for node in references]


def _has_inline_text(label: OutlineNode) -> bool:
    return not label.level and bool(strip_label_markup(label.body))


def _render_remaining_source(
    top_nodes: Iterable[OutlineNode],
    state: ParserState,
    should_include: Callable[[OutlineNode], bool],
) -> str:
    """Return the source lines of the nodes that no step, gate or field has consumed."""
    lines = state.source.lines
    remaining = [
        node
        for top_node in top_nodes
        for node in _iter_remaining_nodes(top_node, state, should_include)
    ]
    text = lines[remaining[0].line - 1 : remaining[0].end] if remaining else []
    for previous, node in pairwise(remaining):
        in_one_list = node.kind in ("item", "row") and node.parent in (previous, previous.parent)
        if node.line > previous.end + 1 and not (in_one_list and lines[node.line - 2].strip()):
            text.append("")
        text += lines[max(node.line - 1, previous.end) : node.end]
    return dedent("\n".join(text)).strip("\n")


def _iter_remaining_nodes(
    node: OutlineNode, state: ParserState, should_include: Callable[[OutlineNode], bool]
) -> Iterator[OutlineNode]:
    if not should_include(node) or node.role == "workflow":
        return
    descendants = [
        descendant
        for child in node.children
        for descendant in _iter_remaining_nodes(child, state, should_include)
    ]
    is_label = node.level or node.kind == "table" or (node.role and not _has_inline_text(node))
    is_consumed = node in state.consumed_nodes or (is_label and (node.children or node.role))
    if not node.is_title and (descendants or not is_consumed):
        yield node
    yield from descendants
