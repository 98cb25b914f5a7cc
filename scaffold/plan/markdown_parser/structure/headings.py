"""Classify headings and labels by the role of the text under them."""

import re
from functools import lru_cache
from typing import NamedTuple

from scaffold.core.kinds import StepAction
from scaffold.plan.markdown_parser.vocabulary import (
    compile_keyword_pattern,
    contains_keyword,
    find_verb_action,
    list_vocabulary_entries,
)

# Text under these roles is never work, whatever its own labels say.
IGNORED_ROLES = frozenset({"non_goals", "later", "workflow", "references", "pattern"})
DESCRIPTIVE_ROLES = frozenset({"goal", "background", "decisions", "gotchas", "expected"})
CHECK_ROLES = frozenset({"checks", "manual", "criteria"})
NON_WORK_ROLES = IGNORED_ROLES | DESCRIPTIVE_ROLES | CHECK_ROLES

_MAX_TITLE_LENGTH = 80
_NUMBER = (
    r"(?P<number>\d{1,3}(?:\.\d{1,3})*[a-z]?|(?-i:[A-Z]\d{0,2}|[IVX]{2,4})|[一二三四五六七八九十])"
)
_NAMED = rf"[\W_]*(?P<word><titles.unit>)[ #-]*{_NUMBER}(?![a-z0-9])"
_ORDINAL = rf"[\W_]*第? ?{_NUMBER} ?(?P<word>阶段|階段|步|단계)"
_NUMBERED = (
    r"[\W_]*(?P<word>)(?P<number>\d{1,2}(?:\.\d{1,2})*[a-z]?|(?-i:[A-Z]\d{0,2})(?=[.):]))[.):、 ]"
)
_EXCLUSION_NOTE = r"[(\[]<titles.excluded>\s*[)\],;—–]"
_ACTION_LABEL = r"(?:to )?<actions.any>(?: ?[/+&] ?\w+)?(?: (?:tests?|new|existing|entirely))?"


class NumberedHeading(NamedTuple):
    """A heading such as `Phase 2b: Title`, or `2. Title`, whose `keyword` is empty."""

    keyword: str
    number: str
    title: str


def parse_numbered_heading(title: str) -> NumberedHeading | None:
    for template in (_NAMED, _ORDINAL, _NUMBERED):
        if match := compile_keyword_pattern(template).match(title[:_MAX_TITLE_LENGTH]):
            remainder = title[match.end() :].lstrip(" .:：)—–-*")
            return NumberedHeading(match["word"].lower(), match["number"], remainder)
    return None


@lru_cache(maxsize=4096)
def classify_title(title: str) -> str:
    """Return the role of the masked `title`, matching all of it and then its first part."""
    if compile_keyword_pattern(_EXCLUSION_NOTE).search(title[:_MAX_TITLE_LENGTH]):
        return "later"
    numbered_heading = parse_numbered_heading(title)
    text = (numbered_heading.title if numbered_heading else title)[:_MAX_TITLE_LENGTH]
    text = re.sub(r"\([^()]*\)|（[^（）]*）", " ", text)
    text = " ".join(re.sub(r"[^\w\s&/:：,'’—–;・-]", " ", text).split()).strip(":： ")
    first_part = re.split(r" (?:&|and|-|und|et|y) |[/:：,—–・与及]", text)[0].strip()
    if compile_keyword_pattern(_ACTION_LABEL).fullmatch(text) and not _match_role(text):
        return "files"
    role = _match_role(text) or _match_role(first_part)
    is_reference = role in ("files", "mentioned") and contains_keyword(
        "titles.cited", title[:_MAX_TITLE_LENGTH]
    )
    return "references" if is_reference and not contains_keyword("actions.any", text) else role


def _match_role(title: str) -> str:
    roles = "|".join(f"(?P<{role}><roles.{role}>)" for role in list_vocabulary_entries("roles"))
    match = compile_keyword_pattern(
        rf"(?:<titles.before> )*?(?:{roles})(?: <titles.after>)*"
    ).fullmatch(title)
    return next(role for role, text in match.groupdict().items() if text) if match else ""


def parse_label_action(label: str) -> str:
    """Return the action of a label such as `Files to create`, if it names exactly one."""
    actions = {
        find_verb_action(verb[0])
        for verb in compile_keyword_pattern("<actions.any>").finditer(label[:_MAX_TITLE_LENGTH])
    }
    if re.search(r"(?i)\bchange[ds]?\b", label):
        actions.discard(StepAction.MODIFY)  # "Files changed" covers new files too.
    return actions.pop() if len(actions) == 1 else ""
