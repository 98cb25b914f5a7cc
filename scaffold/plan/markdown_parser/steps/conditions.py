"""Decide whether a plan makes the change to a file conditional or optional.

A condition counts only where it governs the change. In "raise an error if the file is missing" and
"add an optional flag", it describes the product.
"""

from scaffold.plan.markdown_parser.steps.file_actions import Confidence, FileAction
from scaffold.plan.markdown_parser.steps.mentions import PathMention
from scaffold.plan.markdown_parser.structure.outline import OutlineNode
from scaffold.plan.markdown_parser.structure.phrase import CODE_MASK, parse_phrase
from scaffold.plan.markdown_parser.vocabulary import compile_keyword_pattern

_MAX_NOTE_LENGTH = 300
_MAX_NOTE_COUNT = 4
_OPENER = r"(?:^\W*|[(\[（—–:,;] *|\s- )"
# `(optional)`, `Optional:` or `— only if needed`, but not `(optional parameter)`.
_MARKER = (
    rf"{_OPENER}(?:<conditions.optional>(?= *(?:$|[^\w\s\x01\x02]|<conditions.extra>))"
    r"|<conditions.need>)|[(\[（](?:[^()]{0,12}\W)?(?:only |skip )?if "
)
# One clause that describes an edit and ends in a condition: `update the imports if needed`.
_CONDITIONAL_EDIT = (
    r"(?:\W*(?:<actions.modify>|<actions.write>|<actions.delete>)| +(?=\w))"
    r"(?:(?!\b(?:and|that|which|so|to (?!the|it|\x01))\b)[^,;.:()]){0,60}?"
    r"[ ,(]+(?:<conditions.need>|only if)"
)
_LEADING_CONDITION = r"\W*(?:if|in case|should you|optionally|consider|maybe|possibly)\b"
_TENTATIVE = r"<conditions.tentative>(?:\W+\w+){0,4}\W*$"
_ALTERNATIVE_AFTER = r"[\s,(]*or (?:in |to |a new |the )?(?:\Z|similar|equivalent|wherever|inline)"
_ALTERNATIVE_BEFORE = r"[\s,(]*or (?:in |to |a new |the )?$"
_READ_ONLY_NOTE = r"\W*(?:verify|check|confirm|review|inspect|audit)(?: only)?\W*$"


def is_conditional_mention(mention: PathMention) -> bool:
    """Return whether the sentence around `mention` leaves it open that the file changes."""
    prefix = mention.sentence_prefix
    return bool(
        compile_keyword_pattern(_LEADING_CONDITION).match(prefix)
        or compile_keyword_pattern(_MARKER).search(prefix)
        or compile_keyword_pattern(_TENTATIVE).search(mention.before)
        or compile_keyword_pattern(_ALTERNATIVE_AFTER).match(mention.after)
        or (
            not mention.is_first
            and compile_keyword_pattern(_ALTERNATIVE_BEFORE).match(mention.before)
        )
        or is_conditional_note(mention.after)
    )


def is_conditional_note(note: str) -> bool:
    """Return whether the masked `note` that follows a path makes the whole change conditional."""
    # Further into a note, a marker applies to one detail of the change.
    marker = compile_keyword_pattern(_MARKER).search(note)
    subject = note[: marker.start()] if marker else ""
    return bool(
        (marker and len(subject.split()) <= 3 and CODE_MASK not in subject)
        or compile_keyword_pattern(_CONDITIONAL_EDIT).match(note)
        or compile_keyword_pattern(r"\W*<conditions.tentative>| +(?:only )?(?:if|unless) ").match(
            note
        )
        or compile_keyword_pattern(_READ_ONLY_NOTE).match(note)
    )


def is_in_optional_section(node: OutlineNode) -> bool:
    """Return whether `node` is under a heading, task or lead-in that is marked as optional."""
    return node.is_starred or any(map(is_optional_section, node.iter_ancestors()))


def is_optional_section(node: OutlineNode) -> bool:
    """Return whether the text of `node` marks it, and everything under it, as optional."""
    masked = node.phrase.masked[:_MAX_NOTE_LENGTH]
    if node.is_title:
        return False
    is_lead_in = not node.level and compile_keyword_pattern(_LEADING_CONDITION).match(masked)
    is_title = node.level or node.checkbox or len(masked) < 60
    return bool(
        node.is_starred
        or is_lead_in
        or (is_title and compile_keyword_pattern(_MARKER).search(masked))
    )


def is_step_optional(phase_actions: list[FileAction], summary_actions: list[FileAction]) -> bool:
    """Return whether the plan's statements about one file leave the file free to stay unchanged."""
    return (
        all(action.is_conditional or action.is_inferred for action in phase_actions)
        or any(
            action.is_conditional and action.confidence is Confidence.DECLARED
            for action in (*phase_actions, *summary_actions)
        )
        or any(map(_is_waived, phase_actions))
    )


def _is_waived(file_action: FileAction) -> bool:
    """Return whether the text about this file alone says that it may need no change."""
    node = file_action.node
    if len({span.text for span in node.phrase.path_spans}) > 1 or node.kind == "code":
        return False
    notes = [
        node.phrase.masked,
        *(child.phrase.masked for child in node.children[:_MAX_NOTE_COUNT]),
    ]
    if node.kind == "row":
        notes = [parse_phrase(file_action.change).masked]
    waiver = compile_keyword_pattern(r"<conditions.waiver>(?! (?:to|in|for|on|there)\b)")
    # In "`a.py` needs no change" and "Callers: no change needed", the subject is something else.
    return any(
        (match := waiver.search(note[:_MAX_NOTE_LENGTH]))
        and compile_keyword_pattern(r"(?:^\W*|[.(—–;] *|- |<conditions.tentative> )$").search(
            note[: match.start()]
        )
        for note in notes
    )
