"""Find the sections of a plan that are its phases."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from scaffold.plan.markdown_parser.structure.headings import (
    CHECK_ROLES,
    DESCRIPTIVE_ROLES,
    IGNORED_ROLES,
    parse_label_action,
    parse_numbered_heading,
)
from scaffold.plan.markdown_parser.structure.outline import OutlineNode
from scaffold.plan.markdown_parser.structure.phrase import strip_label_markup
from scaffold.plan.markdown_parser.vocabulary import compile_keyword_pattern, is_keyword

_FILE_INSTRUCTION = r"\W*(?:<actions.any>|<columns.file>)[\s:：]*\x02"
_NON_WORK_ROLES = IGNORED_ROLES | DESCRIPTIVE_ROLES


class PhaseSection(NamedTuple):
    """The nodes of one phase, which may recur under several headings."""

    title: str
    number: str
    nodes: list[OutlineNode]
    has_title_node: bool = True  # Whether the nodes' own text is the phase's title.


def find_phase_sections(root: OutlineNode) -> list[PhaseSection]:
    for strategy in (
        _find_named_phases,
        _find_numbered_phases,
        _find_list_phases,
        _find_subsection_phases,
        _find_unnumbered_phases,
    ):
        if nodes := strategy(root):
            return _group_sections(nodes)
    return []


def _find_named_phases(root: OutlineNode) -> list[OutlineNode]:
    """Find `Phase 1` or `Task 2` headings.

    A single one, or a group, is replaced by its nested ones.
    """
    headings = list(_find_outermost(root, _is_named_heading))
    candidates = headings or list(_find_outermost(root, _is_named_pseudo_heading))
    phases = []
    for node in candidates:
        nested = list(_find_outermost(node, _is_named_heading))
        numbered_heading = parse_numbered_heading(node.text)
        is_group = numbered_heading and is_keyword("titles.bundle", numbered_heading.keyword)
        phases += (
            nested if (nested and is_group) or (len(candidates) == 1 < len(nested)) else [node]
        )
    return phases


def _find_numbered_phases(root: OutlineNode) -> list[OutlineNode]:
    """Find numbered headings, unless they are the chapters of a design document."""
    candidates = list(_find_outermost(root, _is_numbered_heading))
    if any(node.role in _NON_WORK_ROLES for node in candidates):
        nested = [
            child
            for node in candidates
            if node.role == "work"
            for child in _find_outermost(node, _is_numbered_heading)
        ]
        candidates = nested or candidates
    candidates = [
        node
        for node in candidates
        if not node.has_any_role(_NON_WORK_ROLES) and not _is_file_summary(node)
    ]
    candidates = [
        node for node in candidates if node.parent and not node.parent.has_any_role(CHECK_ROLES)
    ]
    return candidates if len(candidates) > 1 else []


def _find_list_phases(root: OutlineNode) -> list[OutlineNode]:
    """Find numbered checkboxes, and list items titled `Phase 1` that have children."""

    def is_phase(node: OutlineNode) -> bool:
        numbered_heading = parse_numbered_heading(node.text) if node.kind == "item" else None
        numbered = node.checkbox and re.match(r"\**\d+\\?\. ", node.text)
        return bool(numbered or (numbered_heading and numbered_heading.keyword and node.children))

    return [
        node for node in _find_outermost(root, is_phase) if not node.has_any_role(_NON_WORK_ROLES)
    ]


def _find_subsection_phases(root: OutlineNode) -> list[OutlineNode]:
    """Find the headings under `Implementation` or `Changes`."""
    sections = _find_outermost(root, lambda node: node.kind == "heading" and node.role == "work")
    candidates = [
        child
        for node in sections
        for child in node.children
        if child.kind == "heading"
        and not child.has_any_role(_NON_WORK_ROLES | {"checks", "manual", "files"})
    ]
    return candidates if len(candidates) > 1 else []


def _find_unnumbered_phases(root: OutlineNode) -> list[OutlineNode]:
    """Find unnumbered headings that each list the files they change."""

    def lists_files(node: OutlineNode) -> bool:
        entries = (entry for child in node.children for entry in (child, *child.children[:1]))
        return any(
            entry.phrase.path_spans
            and compile_keyword_pattern(_FILE_INSTRUCTION).match(entry.phrase.masked)
            for entry in entries
        )

    def is_phase(node: OutlineNode) -> bool:
        return node.kind == "heading" and not (node.is_title or node.roles) and lists_files(node)

    candidates = list(_find_outermost(root, is_phase))
    return candidates if len(candidates) > 1 else []


def _is_file_summary(node: OutlineNode) -> bool:
    """Return True for `Files changed`, but not for `New files`, which is part of the work."""
    return node.role == "files" and not parse_label_action(node.label)


def _is_named_heading(node: OutlineNode) -> bool:
    return node.kind == "heading" and _has_phase_keyword(node)


def _is_named_pseudo_heading(node: OutlineNode) -> bool:
    has_numbered_ancestor = any(
        _is_numbered_heading(ancestor) and not ancestor.role for ancestor in node.iter_ancestors()
    )
    return bool(node.level) and not has_numbered_ancestor and _has_phase_keyword(node)


def _has_phase_keyword(node: OutlineNode) -> bool:
    numbered_heading = parse_numbered_heading(node.text)
    if not numbered_heading or not numbered_heading.keyword or not node.parent or node.is_title:
        return False
    return not node.parent.has_any_role(IGNORED_ROLES | {"checks", "manual"})


def _is_numbered_heading(node: OutlineNode) -> bool:
    return (
        node.kind == "heading"
        and not node.is_title
        and parse_numbered_heading(node.text) is not None
    )


def _find_outermost(
    node: OutlineNode, predicate: Callable[[OutlineNode], bool]
) -> Iterator[OutlineNode]:
    for child in node.children:
        if predicate(child):
            yield child
        else:
            yield from _find_outermost(child, predicate)


def _group_sections(nodes: list[OutlineNode]) -> list[PhaseSection]:
    sections: list[PhaseSection] = []
    sections_by_key: dict[tuple[str, str], PhaseSection] = {}
    for node in nodes:
        keyword, number, title = parse_numbered_heading(node.text) or ("", "", node.text)
        existing = (
            sections_by_key.get((keyword, number))
            if is_keyword("titles.recurring", keyword)
            else None
        )
        if existing and existing.nodes[0].parent is not node.parent:
            existing.nodes.append(node)
            continue
        title = strip_label_markup(re.sub(r"[✅🎯⏸️]", "", title)) or strip_label_markup(node.text)
        sections.append(PhaseSection(title, number, [node]))
        sections_by_key[keyword, number] = sections[-1]
    return sections
