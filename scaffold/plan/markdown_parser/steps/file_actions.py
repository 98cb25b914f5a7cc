"""The actions that a plan states for paths, before the paths are resolved."""

from dataclasses import dataclass
from enum import IntEnum

from scaffold.core.kinds import StepAction
from scaffold.plan.markdown_parser.structure.outline import OutlineNode
from scaffold.plan.markdown_parser.vocabulary import (
    compile_keyword_pattern,
    contains_keyword,
    find_verb_action,
)

UNCHANGED_ACTION = "unchanged"
_UNCHANGED_ANNOTATION = r"[\W_]*(?:\w+ ){0,2}<paths.unchanged>|[\W_]*<paths.aside>"
_ACTION_ANNOTATION = (
    r"[\W_]*(?:to be )?(<actions.any>)"
    r"(?: (?:the |this )?(?:files?|tests?|entirely|module|component))?"
    r"(?!-\w)\s*(?:$|[^\w\s\x01\x02`'\"]|from \x02)"
)


class Confidence(IntEnum):
    CONTEXTUAL = 1  # In a tree or a list of relevant files.
    LISTED = 2  # Starts a list item, or occurs in a sentence about other work.
    STATED = 3  # The object of a verb of change.
    DECLARED = 4  # Under a label, or in a column, that is for files to change.


@dataclass
class FileAction:
    """An action on a path.

    `action` is a vocabulary action, `test`, `unchanged`, or empty if unstated.
    """

    path: str
    action: str
    confidence: Confidence
    node: OutlineNode
    change: str = ""
    source: str = ""
    directory_hint: str = ""  # A directory named nearby, used if the path resolves nowhere else.
    line_offset: int = 0  # Lines from the start of its node.
    covers_node: bool = False  # The action captures all the text of its node.
    is_conditional: bool = False  # The plan says that the change is optional, or only if needed.
    is_inferred: bool = False  # The plan names the file, but does not instruct a change to it.


def downgrade_partial_delete(action: str, note: str) -> str:
    """Return `modify` in place of `delete` if `note` refers to only part of the file."""
    is_partial = action == StepAction.DELETE and contains_keyword("paths.parts", note[:200])
    if is_partial and not contains_keyword("paths.whole", note[:200]):
        return StepAction.MODIFY
    return action


def parse_action_annotation(note: str) -> str:
    """Return the action in a masked `note` such as `(new)`, `DELETE` or `no change`.

    `Delete tag` and `Create account` describe features, so they give an empty string.
    """
    prefix = note[:80]
    if compile_keyword_pattern(_UNCHANGED_ANNOTATION).match(prefix):
        return UNCHANGED_ACTION
    if match := compile_keyword_pattern(_ACTION_ANNOTATION).match(prefix):
        return find_verb_action(match[1])
    if "🆕" in prefix or "✨" in prefix:
        return StepAction.CREATE
    is_cited = compile_keyword_pattern(r".{0,24}<paths.aside>\W*$").match(prefix)
    return UNCHANGED_ACTION if is_cited or contains_keyword("paths.unchanged", prefix[:24]) else ""
