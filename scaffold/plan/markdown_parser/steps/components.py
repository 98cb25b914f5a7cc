"""Match the names in a list or table of components, such as `NavBar`, to the project's files."""

import re
from collections.abc import Iterator

from scaffold.markdown.inline import split_table_row
from scaffold.plan.markdown_parser.state import ParserState
from scaffold.plan.markdown_parser.steps.file_actions import (
    Confidence,
    FileAction,
    parse_action_annotation,
)
from scaffold.plan.markdown_parser.structure.headings import NON_WORK_ROLES
from scaffold.plan.markdown_parser.structure.outline import OutlineNode
from scaffold.plan.markdown_parser.structure.phrase import parse_phrase, strip_label_markup
from scaffold.plan.markdown_parser.vocabulary import compile_keyword_pattern, contains_keyword

_ENTRY = re.compile(r"[\s*`]*([A-Za-z][\w-]+)[*`]*(?:\s*$|\s*[:(—–|]|\s-)(.*)", re.DOTALL)
_EDIT_WORD = r"<actions.modify>|<actions.delete>|<columns.change>"


def infer_component_actions(state: ParserState) -> Iterator[FileAction]:
    """Yield an inferred action for each listed name that is the stem of exactly one file."""
    for parent in filter(_lists_components_to_change, state.nodes):
        for node in (child for child in parent.children if child.kind in ("row", "item")):
            text = " | ".join(split_table_row(node.text)) if node.kind == "row" else node.text
            entry = _ENTRY.fullmatch(text)
            paths = state.project.paths_by_stem.get(entry[1], []) if entry else []
            if entry and len(paths) == 1:
                note = strip_label_markup(entry[2])
                action = parse_action_annotation(parse_phrase(note).masked)
                yield FileAction(paths[0], action, Confidence.LISTED, node, note, is_inferred=True)


def _lists_components_to_change(node: OutlineNode) -> bool:
    if not node.children or node.has_any_role(NON_WORK_ROLES) or node.is_title:
        return False
    if node.kind == "table":
        subject = next(iter(split_table_row(node.text)), "")
        introduction = f"{node.parent.phrase.masked if node.parent else ''} {node.text}"
    else:
        subject = introduction = node.phrase.masked[:100]
    is_edit = compile_keyword_pattern(_EDIT_WORD).search(introduction)
    return bool(is_edit) and contains_keyword("columns.component", subject)
