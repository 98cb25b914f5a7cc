"""Extract file actions from a line of prose, using the text on each side of a path."""

import re
from collections.abc import Iterator
from dataclasses import replace
from posixpath import dirname, splitext

from scaffold.core.kinds import StepAction
from scaffold.plan.markdown_parser.steps.conditions import is_conditional_mention
from scaffold.plan.markdown_parser.steps.file_actions import (
    UNCHANGED_ACTION,
    Confidence,
    FileAction,
    downgrade_partial_delete,
    parse_action_annotation,
)
from scaffold.plan.markdown_parser.steps.mentions import (
    FILLER_PATTERN,
    MENTION_CONTEXT_LENGTH,
    REFERENCE_PATTERN,
    PathMention,
    iter_sentence_mentions,
)
from scaffold.plan.markdown_parser.steps.renames import (
    convert_to_rename,
    is_file_conversion,
    is_rename_destination,
)
from scaffold.plan.markdown_parser.structure.headings import (
    CHECK_ROLES,
    classify_title,
    parse_label_action,
    parse_numbered_heading,
)
from scaffold.plan.markdown_parser.structure.outline import OutlineNode
from scaffold.plan.markdown_parser.structure.paths import looks_like_file
from scaffold.plan.markdown_parser.structure.phrase import strip_label_markup
from scaffold.plan.markdown_parser.vocabulary import (
    compile_keyword_pattern,
    contains_keyword,
    find_verb_action,
    is_keyword,
    starts_with_keyword,
)

_FILE_ACTIONS = (StepAction.CREATE, StepAction.MODIFY, StepAction.DELETE, StepAction.RENAME)
_LIST_SEPARATOR = r"(?:\s*\([^()]*\))?(?:[\s,&+/、，]|<paths.joiner>)*+(?:the )?(?:root )?$"
_VERB_BEFORE_PATH = rf"(<actions.any>){FILLER_PATTERN}"
_VERB_AND_NOUN_BEFORE_PATH = (
    r"(?:^\W*+|\b(?:then|and) )(<actions.any>)"
    r"(?: +(?!<paths.location>|<paths.preposition>)[\w-]+){1,4}\s*$"
)
_NEGATED_OR_HYPOTHETICAL = r"(?:<paths.denial>|<paths.supposing>)\W*(?:\w+ )?$"
# A verb after these words describes something, and is not an instruction.
_DESCRIPTIVE_SUBJECT = r"\b(?:which|that|who|already|was|were|has|have|had|been|previously)\s+$"
_PASSIVE = (
    r"\s*(?:is|are|gets|(?:will|can|should|must|to) be) (<actions.any>)(?<=ed)\s*(?:$|[^\w\s])"
)
_NO_CHANGE = (
    r"\W*(?:changes?\W+)?(?:<paths.unchanged>|none)(?: needed| required)?[\s*_]*(?:$|[.—–(]|- )"
)
_FILE_DELETION = (
    r"\W*(?:<columns.change>\W+)?<actions.delete> (?:this|the(?: entire| whole)?) file"
    r"\s*(?:$|[.(—–]|entirely)"
)
_SUBJECT_VERB = r"\s*<paths.receives>(?! (?:not|exist|already|stay|remain|still))"
_LOCATION_PREPOSITION = rf"<paths.location>(?: \w+ and)?{FILLER_PATTERN}"
_IMPERATIVE = r"(?:^\W*+|[:,—–] +|\b(?:then|and|also|will|to) )(<actions.any>)(?<!ed)(?<!new)"
# After `Remove` and a path, anything else makes the path an adjective: "the `a.py` import".
_WHOLE_FILE_SUFFIX = (
    r"\s*(?:$|[^\w\s'’\x01]|<paths.joiner>|(?:files?|folder|directory|entirely|completely|once|after"
    r"|since|because|if|as|now)\b(?! +(?:references?|imports?|from)))"
)


def extract_prose_actions(node: OutlineNode) -> Iterator[FileAction]:
    if not node.phrase.path_spans:
        return
    directory = _find_named_directory(node) or node.parent_directory
    for sentence, mentions in iter_sentence_mentions(node):
        change = (
            _strip_heading_number(node)
            if node.level or node.checkbox
            else strip_label_markup(sentence)
        )
        for file_action in _parse_sentence(node, mentions):
            file_action.directory_hint = file_action.directory_hint or directory
            file_action.change = file_action.change if file_action.covers_node else change
            if file_action.covers_node and _is_followed_by(node, _NO_CHANGE):
                file_action.action = UNCHANGED_ACTION
            elif file_action.covers_node and _is_followed_by(node, _FILE_DELETION):
                file_action.action = file_action.action or StepAction.DELETE
            yield file_action


def _is_followed_by(node: OutlineNode, template: str) -> bool:
    """Return whether the next line is a note that starts with the keyword `template`."""
    next_siblings = node.get_next_siblings(max_count=1) if node.kind == "text" else []
    return any(compile_keyword_pattern(template).match(other.text[:60]) for other in next_siblings)


def _strip_heading_number(node: OutlineNode) -> str:
    numbered_heading = parse_numbered_heading(node.text) if node.level else None
    return strip_label_markup((numbered_heading.title if numbered_heading else node.body)[:1000])


def _parse_sentence(node: OutlineNode, mentions: list[PathMention]) -> list[FileAction]:
    file_actions: list[FileAction] = []
    last: FileAction | None = None
    list_start = 0
    for previous, mention in zip([None, *mentions], mentions, strict=False):
        if previous and not last and is_file_conversion(previous.path, mention):
            file_actions.append(
                FileAction(previous.path, StepAction.RENAME, Confidence.STATED, node)
            )
        if (
            file_actions
            and not file_actions[-1].source
            and is_rename_destination(file_actions[-1], mention)
        ):
            convert_to_rename(file_actions[-1], mention.path)
            continue
        if previous and compile_keyword_pattern(_LIST_SEPARATOR).match(mention.before):
            last = last and _continue_path_list(last, mention)
        else:
            last = _parse_leading_path(node, mention) or _parse_verb_object(node, mention)
            list_start = len(file_actions)
        if last:
            # Copied, so that its annotation does not apply to the next path in a list.
            file_actions.append(replace(last, is_conditional=is_conditional_mention(mention)))
            _apply_annotation(file_actions[-1], mention.after)
            _apply_shared_predicate(file_actions[list_start:], mention.after)
    if len(file_actions) == 1:
        (only_action,) = file_actions
        if mentions[0].path in (only_action.path, only_action.source):
            _set_change_description(only_action, mentions[: 1 + bool(only_action.source)])
    return file_actions


def _apply_shared_predicate(listed_actions: list[FileAction], after: str) -> None:
    """Apply the words after a list of paths to all of them: "`a` and `b` need no changes"."""
    *earlier_actions, last_action = listed_actions
    if not re.match(r"\s+[a-z]", after):
        return
    for file_action in earlier_actions:
        file_action.is_conditional |= last_action.is_conditional
        if last_action.action == UNCHANGED_ACTION:
            file_action.action = UNCHANGED_ACTION


def _continue_path_list(last: FileAction, mention: PathMention) -> FileAction:
    """Repeat the action of `last`. In "`a/b.py`, `c.py`", the second file is probably in `a/`."""
    path = mention.path
    is_short = "/" not in path and not is_keyword("paths.at_root", path) and path[0] != "."
    is_same_kind = splitext(path)[1] == splitext(last.path)[1] or not looks_like_file(last.path)
    directory = (dirname(last.path) or last.directory_hint) if is_short and is_same_kind else ""
    return replace(last, path=path, directory_hint=directory)


def _parse_leading_path(node: OutlineNode, mention: PathMention) -> FileAction | None:
    """Return the action for a path that starts its line, optionally after a label."""
    if not mention.is_first or len(mention.sentence_prefix) < mention.span.start:
        return None
    if mention.is_parenthesized:
        return None
    label, is_listed = _extract_label(mention), _is_in_file_list(node)
    role = classify_title(label) if label else ""
    action = parse_label_action(label) or _get_inherited_action(node)
    _, sentence_end = node.phrase.find_sentence_range(mention.span.start)
    action = downgrade_partial_delete(action, node.phrase.masked[mention.span.end : sentence_end])
    is_test = is_listed and compile_keyword_pattern(r"\W*<paths.tests>\W*").fullmatch(label)
    if (is_listed or role == "files") and _is_partial_delete(action, mention, node):
        return FileAction(mention.path, StepAction.MODIFY, Confidence.DECLARED, node)
    if role == "files" or is_test:
        is_verb = label[-1].isalnum()
        if (is_verb or action == StepAction.DELETE) and not _is_change_target(label, mention.after):
            return None
        confidence = Confidence.STATED if is_verb and not is_listed else Confidence.DECLARED
        return FileAction(mention.path, "test" if is_test else action, confidence, node)
    is_labelled = label.endswith((":", "：")) and len(label) < 30 and role in ("", "work")
    if (
        is_labelled
        and not is_listed
        and compile_keyword_pattern("<actions.any>|<columns.change>").search(label)
    ):
        return FileAction(mention.path, "", Confidence.LISTED, node)
    if re.search(r"\w", label) and not (is_listed and is_labelled):
        return None
    if is_listed:
        return FileAction(mention.path, action, Confidence.DECLARED, node)
    if passive := compile_keyword_pattern(_PASSIVE).match(mention.after):
        return FileAction(mention.path, find_verb_action(passive[1]), Confidence.STATED, node)
    is_subject = node.kind == "item" and compile_keyword_pattern(_SUBJECT_VERB).match(mention.after)
    if node.level or is_subject or re.match(r"\s*(?:$|[:：(（—–,+→]|-+ |and \Z)", mention.after):
        is_title = node.level or (node.kind == "text" and not mention.after.strip(" :："))
        return FileAction(
            mention.path, "", Confidence.STATED if is_title else Confidence.LISTED, node
        )
    return None


def _extract_label(mention: PathMention) -> str:
    numbered_heading = parse_numbered_heading(mention.sentence_prefix)
    return (numbered_heading.title if numbered_heading else mention.sentence_prefix).strip()


def _parse_verb_object(node: OutlineNode, mention: PathMention) -> FileAction | None:
    """Return the action for a path that is a verb's object or location."""
    path, before, after = mention.path, mention.before[-60:], mention.after
    if verb := compile_keyword_pattern(_VERB_BEFORE_PATH).search(before):
        is_negated = compile_keyword_pattern(_NEGATED_OR_HYPOTHETICAL).search(
            before[: verb.start()]
        )
        if not is_negated and _is_partial_delete(find_verb_action(verb[1]), mention, node):
            return FileAction(path, StepAction.MODIFY, Confidence.STATED, node)
        is_changed = not is_negated and _is_change_target(verb[1], after)
        # The path is stated to be from the root.
        confidence = Confidence.DECLARED if "root" in verb[0] else Confidence.STATED
        is_adjective = "/" not in path and re.search(r"\bthe (?:new|\w+ed) +$", before)
        is_inferred = bool(is_adjective or re.search(_DESCRIPTIVE_SUBJECT, before[: verb.start()]))
        file_action = FileAction(
            path, find_verb_action(verb[1]), confidence, node, is_inferred=is_inferred
        )
        return file_action if is_changed else None
    if compile_keyword_pattern(REFERENCE_PATTERN).search(before):
        return None
    verb = compile_keyword_pattern(_VERB_AND_NOUN_BEFORE_PATH).search(before)
    if verb and _is_change_target(verb[1], after):
        action = find_verb_action(verb[1])
        if action == StepAction.DELETE:
            return None
        return FileAction(path, action, Confidence.STATED, node)
    if verb := compile_keyword_pattern("<paths.verb_last>").search(after):
        is_object = re.match(r"\s*(?:を|을|를)?\s*$", after[: verb.start()])
        return FileAction(
            path, find_verb_action(verb[0]) if is_object else "", Confidence.STATED, node
        )
    return _parse_verb_location(node, mention)


def _is_partial_delete(action: str, mention: PathMention, node: OutlineNode) -> bool:
    """Return whether only part of a file is deleted, as in `Delete a.py:10-20`."""
    raw_text = node.text[mention.span.start : mention.span.end + 2]
    return action == StepAction.DELETE and bool(re.search(r"\w[:#][:~]?\w|['’]s$", raw_text))


def _is_change_target(verb: str, after: str) -> bool:
    """Return False for `Copy a.py`, `Add a.log to .gitignore` and `Remove the a.py import`."""
    action = find_verb_action(verb)
    if action == StepAction.DELETE:
        return bool(compile_keyword_pattern(_WHOLE_FILE_SUFFIX).match(after))
    if action == "write":
        is_only_mentioned = compile_keyword_pattern(
            rf"\s*(?:<paths.qualified>|(?:to|into){FILLER_PATTERN})"
        ).match(after)
        return not is_only_mentioned and not contains_keyword("paths.taking", verb)
    return True


def _parse_verb_location(node: OutlineNode, mention: PathMention) -> FileAction | None:
    path, prefix, before = mention.path, mention.sentence_prefix, mention.before[-60:]
    verb = compile_keyword_pattern(_IMPERATIVE).search(
        node.phrase.masked[:MENTION_CONTEXT_LENGTH] if node.checkbox else prefix
    )
    action = find_verb_action(verb[1]) if verb else ""
    inferred_action = StepAction.MODIFY if action in (StepAction.MODIFY, StepAction.DELETE) else ""
    is_negated = (
        compile_keyword_pattern(r"<paths.denial>(?: \w+){0,2} \w+\s*$").search(before)
        and not node.checkbox
    )
    is_location = (
        compile_keyword_pattern(_LOCATION_PREPOSITION).search(before)
        and not mention.is_parenthesized
        and not is_negated
    )
    is_extraction = action in (StepAction.DELETE, StepAction.RENAME) or contains_keyword(
        "paths.extracting", prefix
    )
    is_extraction_source = is_extraction and compile_keyword_pattern(
        rf"<paths.origin>{FILLER_PATTERN}"
    ).search(before)
    is_aside = re.search(r" (?:-+|[—–]) ", prefix) and "/" not in path
    if (is_location or is_extraction_source) and not is_aside:
        is_check = (
            node.has_any_role(CHECK_ROLES)
            or starts_with_keyword("titles.checking", node.text)
            or starts_with_keyword("titles.looking", node.text)
        )
        is_task = node.checkbox and "/" in path and not is_check
        if (
            verb
            or is_task
            or compile_keyword_pattern(rf"\W*(?:\w+:)?\s*{_LOCATION_PREPOSITION}").match(prefix)
        ):
            return FileAction(path, inferred_action, Confidence.STATED, node)
        if (
            contains_keyword("paths.tests", before)
            and not starts_with_keyword("titles.checking", prefix)
        ) or node.level:
            return FileAction(path, "", Confidence.LISTED, node, is_inferred=not node.level)
    follows_separator = re.search(r"(?:[(\[（:：—–→]|\s-)\s*$", before)
    if looks_like_file(path) and follows_separator and (node.level or (verb and "/" in path)):
        confidence = Confidence.STATED if node.level else Confidence.LISTED
        is_inferred = mention.is_parenthesized and not (node.level or node.checkbox)
        return FileAction(path, inferred_action, confidence, node, is_inferred=is_inferred)
    return None


def _apply_annotation(file_action: FileAction, after: str) -> None:
    is_delimited = re.match(r"\s*[^\w\s,]|\s*[A-Z]{3}", after)
    annotation = parse_action_annotation(after) if is_delimited else ""
    if compile_keyword_pattern(r"\W*(?:\w+ +){0,2}<paths.unchanged>").match(after):
        annotation = UNCHANGED_ACTION
    elif annotation == UNCHANGED_ACTION and file_action.action in _FILE_ACTIONS:
        return
    if annotation == UNCHANGED_ACTION or (
        annotation and file_action.action in ("", "write", "test")
    ):
        file_action.action = annotation


def _set_change_description(file_action: FileAction, mentions: list[PathMention]) -> None:
    """If the line is only a verb, a path and a note, use the note as the change."""
    prefix = _extract_label(mentions[0])
    is_bare = (
        not re.search(r"\w", prefix)
        or classify_title(prefix) == "files"
        or file_action.action == "test"
    )
    end = mentions[-1].span.end
    is_bare = is_bare or bool(
        compile_keyword_pattern(r"\W*<actions.any> <paths.every>\s*").fullmatch(prefix)
    )
    if (
        is_bare
        and mentions[0].is_first
        and not re.match(r"\s*\w", file_action.node.phrase.masked[end:])
    ):
        note = strip_label_markup(file_action.node.text[end:].lstrip("*"))
        is_action_only = len(note) < 14 and parse_action_annotation(note)
        file_action.change = "" if is_action_only or note == "." else note
        file_action.covers_node = True


def _is_in_file_list(node: OutlineNode) -> bool:
    for ancestor in node.iter_ancestors():
        if ancestor.role or ancestor.phrase.path_spans or parse_numbered_heading(ancestor.label):
            names_directory = any(
                not looks_like_file(span.text) for span in ancestor.phrase.path_spans
            )
            if not names_directory:
                return ancestor.role in ("files", "mentioned") and not ancestor.phrase.path_spans
    return False


def _get_inherited_action(node: OutlineNode) -> str:
    return parse_label_action(node.file_label) if _is_in_file_list(node) else ""


def _find_named_directory(node: OutlineNode) -> str:
    """Return the single directory that `node` works in: `In a/: ...`, or `Create b.py in a/`."""
    directory_spans = [span for span in node.phrase.path_spans if span.text.endswith("/")]
    if len(directory_spans) != 1:
        return ""
    before = node.phrase.masked[: directory_spans[0].start][-40:]
    return (
        directory_spans[0].text
        if compile_keyword_pattern(rf"^\W*$|{_LOCATION_PREPOSITION}").search(before)
        else ""
    )
