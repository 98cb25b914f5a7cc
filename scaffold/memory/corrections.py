"""Extract the user's corrections of the agent from a session doc.

Only a self-contained rule becomes a lesson without review. Other corrections are candidates for
the agent to reword, and a plain "no" that answers a question is ignored.
"""

import re
from typing import NamedTuple

from scaffold.core.secrets import redact_secrets
from scaffold.core.text import truncate_text
from scaffold.markdown.fences import scan_fences
from scaffold.markdown.inline import collapse_whitespace
from scaffold.memory.recall.english import STOP_WORDS
from scaffold.memory.sessions.document import SessionDoc
from scaffold.memory.similarity import extract_word_stems

_SENTENCE_START_PATTERN = r"(?:\A|(?<=[.!?] ))"
_PUNCTUATION_PATTERN = r"[,.:;!—– -]+"
_OBJECTION_PATTERN = (
    rf"(?:no+|nope|wait){_PUNCTUATION_PATTERN}actually\b|actually{_PUNCTUATION_PATTERN}no\b(?=[,.:;!—–])"
    rf"|(?:no{_PUNCTUATION_PATTERN})?(?:that|this)(?:['’]s| is| was) (?:wrong|incorrect|backwards"
    r"|not (?:right|correct|true|it|what I \w+(?: for)?|how (?:it works|we do it)))"
    r"(?=[,.:;!]| [—–-])"
    r"|correction(?=:)|wrong(?=[,.:!])|not quite(?=[,.:;!]| [—–-])"
    r"|I (?:already )?told you\b(?: that| to)?|how many times\b[^.?!:]*[?:]"
)
_WEAK_OBJECTION_PATTERN = r"(?:no+|nope|actually)(?=[,.:;!—–]| -)|(?=(?:please )?stop \w+ing\b)"
_RULE_PATTERN = r"(?i)\b(?:never|always|instead|don['’]t|do not|stop|must|should|use)\b|, not\b"
_NON_RULE_PATTERN = r"(?i)never ?mind|don['’]t (?:worry|bother|know|mind|think|care)|\?$"
_IMPERATIVE_WORDS = (
    "always",
    "never",
    "use",
    "keep",
    "run",
    "put",
    "stop",
    "store",
    "write",
    "please",
)
_STANDING_RULE_PATTERN = (
    r"(?i)\b(?:never|always|must)\b"
    r"|\A(?:please |we )?(?:use|keep|store|stop \w+ing|don['’]t|do not)\b"
)
# Words that refer to the conversation or to one occasion, and are meaningless in a later session.
_CONTEXTUAL_PATTERN = (
    r"(?i)\b(?:it|that|this|these|those|them|they|ones?|other|same|former|latter|first|second|third"
    r"|last|previous|earlier|above|below|here|there|yet|now|today|again|meant|said|option|mine|yours)\b"
)
_MIN_RULE_STEMS = 2
_MIN_LESSON_WORDS = 2
_MAX_LESSON_LENGTH = 400


class Correction(NamedTuple):
    text: str
    line: int  # The line of the user's turn.

    @property
    def is_standing_rule(self) -> bool:
        """Whether the first sentence states a rule that needs no context from the conversation."""
        sentence = re.split(r"(?<=[.!?]) |,? (?:because|since) ", self.text)[0]
        return bool(
            re.search(_STANDING_RULE_PATTERN, sentence)
            and not re.search(_CONTEXTUAL_PATTERN, sentence)
            and not re.search(_NON_RULE_PATTERN, sentence)
            and len(extract_word_stems(re.sub(_STANDING_RULE_PATTERN, "", sentence)))
            >= _MIN_RULE_STEMS
        )


def extract_corrections(doc: SessionDoc, start_index: int = 0) -> list[Correction]:
    """Return the corrections in the messages of `doc` from `start_index` onward."""
    corrections, last_reply = list[Correction](), ""
    for index, turn in enumerate(doc.messages):
        if doc.is_agent_turn(turn):
            last_reply = turn.text
        elif last_reply and index >= start_index:
            follows_question = last_reply.rstrip("*_ )").endswith("?")
            message = turn.text.removeprefix(f"**{turn.speaker}:**")  # Typed below the prompt.
            for paragraph in _split_user_paragraphs(message):
                if lesson := _extract_lesson(paragraph, follows_question):
                    corrections.append(Correction(lesson, turn.line))
    return corrections


def _split_user_paragraphs(message: str) -> list[str]:
    """Return the paragraphs of `message`, without block quotes and fenced code."""
    source_lines = redact_secrets(message).split("\n")
    fenced, _ = scan_fences(source_lines)
    user_lines = (
        "" if index in fenced or line.startswith(">") else line
        for index, line in enumerate(source_lines)
    )
    text = re.sub(rf"(?im)^((?:{_OBJECTION_PATTERN})\W*)\n\s*\n", r"\1 ", "\n".join(user_lines))
    return [collapse_whitespace(paragraph) for paragraph in re.split(r"\n\s*\n", text)]


def _extract_lesson(paragraph: str, follows_question: bool) -> str:
    explicit_objection = re.search(
        rf"(?i){_SENTENCE_START_PATTERN}(?:{_OBJECTION_PATTERN})", paragraph
    )
    objection = explicit_objection or re.match(rf"(?i)(?:{_WEAK_OBJECTION_PATTERN})", paragraph)
    if not objection:
        return ""
    lesson = re.sub(r"\A(?:[,.:;!—– ]|-+ )+", "", paragraph[objection.end() :])
    rule_match = re.search(
        r"(?i)\b(?:never|always)\b" if follows_question else _RULE_PATTERN, lesson
    )
    is_too_short = len(lesson.split()) < _MIN_LESSON_WORDS and lesson.isascii()
    states_rule = rule_match and not re.search(_NON_RULE_PATTERN, lesson)
    if is_too_short or not (explicit_objection or states_rule):
        return ""
    return truncate_text(_capitalize_lesson(lesson), _MAX_LESSON_LENGTH)


def _capitalize_lesson(lesson: str) -> str:
    """Capitalize only a common first word, because others may be names such as `pnpm`."""
    first_word = re.split("[ ,'’]", lesson)[0]
    return (
        lesson[0].upper() + lesson[1:]
        if first_word in STOP_WORDS or first_word in _IMPERATIVE_WORDS
        else lesson
    )
