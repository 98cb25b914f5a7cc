"""Detect when two paths in a sentence are a file's old and new names."""

import re
from posixpath import basename, dirname, splitext

from scaffold.core.kinds import StepAction
from scaffold.plan.markdown_parser.steps.file_actions import Confidence, FileAction
from scaffold.plan.markdown_parser.steps.mentions import PathMention
from scaffold.plan.markdown_parser.structure.paths import looks_like_file
from scaffold.plan.markdown_parser.structure.phrase import PATH_MASK
from scaffold.plan.markdown_parser.vocabulary import contains_keyword, find_verb_action

_ARROW = re.compile(r"\s*(?:→|⇒|-+>|=>)\s*")
_REPLACE_WITH = re.compile(rf"(?i)\W*replace +{PATH_MASK}+ +with +")


def is_rename_destination(file_action: FileAction, mention: PathMention) -> bool:
    before = mention.before
    if StepAction.RENAME in (file_action.action, find_verb_action(before[:24])):
        return bool(_ARROW.search(before)) or contains_keyword("paths.becomes", before)
    if _REPLACE_WITH.fullmatch(mention.sentence_prefix):
        return (
            looks_like_file(file_action.path)
            and looks_like_file(mention.path)
            and not mention.after.strip(" .")
        )
    is_listed = file_action.confidence is Confidence.DECLARED and not file_action.action
    is_arrow = bool(_ARROW.fullmatch(mention.before))
    return (is_listed and is_arrow) or is_file_conversion(file_action.path, mention)


def is_file_conversion(old_path: str, mention: PathMention) -> bool:
    """Return whether the sentence has the form `Convert a.js → a.ts`."""
    has_same_stem = splitext(basename(old_path))[0] == splitext(basename(mention.path))[0]
    return (
        has_same_stem
        and bool(_ARROW.fullmatch(mention.before))
        and contains_keyword("paths.converting", mention.sentence_prefix)
    )


def convert_to_rename(file_action: FileAction, destination: str) -> None:
    file_action.action, file_action.source = StepAction.RENAME, file_action.path
    if (
        looks_like_file(file_action.path)
        and "*" not in file_action.path
        and not looks_like_file(destination)
    ):
        destination = f"{destination.rstrip('/')}/{basename(file_action.path)}"
    elif "/" not in destination and "/" in file_action.path:
        destination = f"{dirname(file_action.path)}/{destination}"
    file_action.path = destination
