"""Select the file actions that count as work, by their position in the plan."""

import re
from collections.abc import Iterator

from scaffold.plan.markdown_parser.steps.code_blocks import extract_code_block_actions
from scaffold.plan.markdown_parser.steps.conditions import is_in_optional_section
from scaffold.plan.markdown_parser.steps.file_actions import Confidence, FileAction
from scaffold.plan.markdown_parser.steps.mentions import PathMention, iter_file_mentions
from scaffold.plan.markdown_parser.steps.sentences import extract_prose_actions
from scaffold.plan.markdown_parser.steps.tables import extract_table_actions
from scaffold.plan.markdown_parser.structure.headings import (
    CHECK_ROLES,
    DESCRIPTIVE_ROLES,
    IGNORED_ROLES,
    NON_WORK_ROLES,
    parse_numbered_heading,
)
from scaffold.plan.markdown_parser.structure.outline import OutlineNode
from scaffold.plan.markdown_parser.structure.phrase import PATH_MASK
from scaffold.plan.markdown_parser.vocabulary import (
    compile_keyword_pattern,
    contains_keyword,
    is_keyword,
    starts_with_keyword,
)

_READ_ONLY_INSTRUCTION = (
    r"\W*(?:<titles.looking>|<titles.checking>|<titles.errands>|<outcomes.run>)"
)
_NOT_A_CHANGE = (
    rf"{_READ_ONLY_INSTRUCTION}|<paths.not_imperative>|<actions.any>|<paths.preposition>"
)
_CHECK_INSTRUCTION = r"^\W*(?:verify|check|confirm|ensure) |确认|检查|確認"


def iter_stated_actions(node: OutlineNode, in_phase: bool) -> Iterator[FileAction]:
    if node.has_any_role(IGNORED_ROLES) or node.is_title:
        return
    for file_action in _extract_node_actions(node):
        is_read_only = not file_action.action and (
            _is_in_read_only_list(node) or _is_illustration(file_action)
        )
        if not is_read_only and not is_keyword("paths.bookkeeping", file_action.path):
            file_action.confidence = _adjust_confidence(file_action)
            file_action.is_conditional |= is_in_optional_section(file_action.node)
            file_action.is_inferred |= (
                file_action.confidence is Confidence.CONTEXTUAL and node.kind != "code"
            )
            if _meets_confidence(file_action, node, in_phase):
                yield file_action


def find_work_mentions(node: OutlineNode) -> list[PathMention]:
    """Return the files that `node` mentions, whether or not it says that they change."""
    if node.has_any_role(NON_WORK_ROLES) or node.is_title:
        return []
    return [
        mention
        for mention in iter_file_mentions(node)
        if not is_keyword("paths.bookkeeping", mention.path)
    ]


def infer_file_actions(node: OutlineNode) -> list[FileAction]:
    """Return the actions that `node` implies, for use where none is stated."""
    if not node.phrase.path_spans:
        return []
    heading = parse_numbered_heading(node.text) if node.level else None
    if compile_keyword_pattern(_READ_ONLY_INSTRUCTION).match(
        heading.title if heading else node.text
    ):
        return []
    paths = [mention.path for mention in find_work_mentions(node) if not mention.is_incidental]
    file_actions = (
        FileAction(path, "", Confidence.LISTED, node, is_inferred=True) for path in paths
    )
    return [file_action for file_action in file_actions if not _is_illustration(file_action)]


def infer_implied_actions(node: OutlineNode) -> Iterator[FileAction]:
    """Yield the objects of unknown imperatives, and files that `will` do or `gain` something."""
    if not node.phrase.path_spans or node.has_any_role(IGNORED_ROLES | CHECK_ROLES):
        return
    is_descriptive = node.has_any_role(DESCRIPTIVE_ROLES)
    for mention in iter_file_mentions(node):
        prefix = mention.sentence_prefix.strip()
        is_foretold = not prefix and starts_with_keyword("paths.foretold", mention.after)
        is_object = (
            not is_descriptive
            and re.fullmatch(r"[A-Z][a-z]+", prefix)
            and not compile_keyword_pattern(_NOT_A_CHANGE).match(prefix)
        )
        if (is_foretold or is_object) and not (
            mention.is_incidental or is_keyword("paths.bookkeeping", mention.path)
        ):
            yield FileAction(mention.path, "", Confidence.LISTED, node, is_inferred=True)


def _is_illustration(file_action: FileAction) -> bool:
    """Return whether the path is an undeclared image, which plans show more often than create."""
    is_image = file_action.path.endswith((".png", ".jpg", ".gif"))
    return is_image and file_action.confidence < Confidence.DECLARED


def _adjust_confidence(file_action: FileAction) -> Confidence:
    """Rank an entry with an instruction above one that only names a relevant file."""
    if file_action.node.has_any_role({"mentioned"}) and not (
        file_action.action or _has_instruction(file_action)
    ):
        return Confidence.CONTEXTUAL
    is_instruction = file_action.covers_node and _has_instruction(file_action)
    return (
        max(file_action.confidence, Confidence.STATED) if is_instruction else file_action.confidence
    )


def _meets_confidence(file_action: FileAction, node: OutlineNode, in_phase: bool) -> bool:
    min_confidence = _get_min_confidence(node, in_phase)
    if file_action.confidence is Confidence.CONTEXTUAL:
        return min_confidence <= Confidence.STATED and not node.has_any_role(CHECK_ROLES)
    is_instruction = (
        in_phase
        and file_action.confidence is Confidence.STATED
        and file_action.action
        and not node.level
    )
    is_in_overview = node.roles[-1:] in (("goal",), ("background",))
    return file_action.confidence >= min_confidence or bool(is_instruction and is_in_overview)


def _has_instruction(file_action: FileAction) -> bool:
    notes = [file_action.change, *(child.text[:40] for child in file_action.node.children[:3])]
    return any(
        compile_keyword_pattern(r"<actions.any>(?<!ed)(?<!new) ").match(note) for note in notes
    )


def _is_in_read_only_list(node: OutlineNode) -> bool:
    """Return whether `node` is in a list under `Check that these still work:` or `no change`."""
    parent = node.parent if node.kind == "item" and not node.checkbox else None
    if (
        not parent
        or parent.role == "files"
        or not node.phrase.masked.lstrip().startswith(PATH_MASK)
    ):
        return False
    parent_text = parent.phrase.masked[:200]
    is_check = parent.kind != "heading" and compile_keyword_pattern(_CHECK_INSTRUCTION).search(
        parent_text
    )
    return (
        bool(is_check)
        or contains_keyword("paths.unchanged", parent_text)
        or starts_with_keyword("titles.looking", parent_text)
    )


def _extract_node_actions(node: OutlineNode) -> Iterator[FileAction]:
    if node.kind == "table":
        return extract_table_actions(node)
    if node.kind == "code":
        return iter(extract_code_block_actions(node))
    return extract_prose_actions(node)


def _get_min_confidence(node: OutlineNode, in_phase: bool) -> int:
    """Return the confidence that a file action needs in order to count at `node`."""
    if node.has_any_role(DESCRIPTIVE_ROLES):
        labels = [ancestor.label for ancestor in node.iter_ancestors() if ancestor.role == "files"]
        labels += [node.label] if contains_keyword("columns.file", node.label) else []
        is_change_list = any(contains_keyword("actions.any", label) for label in labels)
        return Confidence.DECLARED if is_change_list else Confidence.DECLARED + 1
    if node.has_any_role({"checks", "manual"}):
        return Confidence.DECLARED
    if in_phase or node.has_any_role({"work", "files"}):
        return Confidence.LISTED
    return Confidence.STATED
