"""Extract the constraints that a user states in a chat, before its plan and in closing."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from scaffold.agents.chat import ChatTurn
from scaffold.core.kinds import StepAction
from scaffold.core.text import truncate_text
from scaffold.markdown.fences import scan_fences
from scaffold.plan.models import Plan, PlanStep

_MAX_QUOTE_LENGTH = 400
_SENTENCE_BOUNDARY = r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+"
_CONSTRAINT = (
    r"(?i)\b(?:no|not|never|always|must|should|shall|cannot|only|avoid|without|instead|rather"
    r"|prefer|keep|leave|stick|stay|skip|drop|use|requires?|required|at (?:most|least)|make sure"
    r"|ha(?:s|ve) to|needs? to|out of scope|actually|wrong|dont|let['’]s go with)\b|n['’]t\b"
)
_CORRECTION = r"(?i)\W*(?:no|nope|actually|wait|wrong|correction)\b"
_QUESTION = r"(?i)(?:how|what|which|where|when|who|should|is|are|do|does)\b.*\?$"
_SMALL_TALK = r"(?i)\W*(?:no(?:pe)?|no (?:problem|worries)|not bad|keep going|(?:i'm )?not sure)\W*"
_PROHIBITION = (
    r"(?i)\b(?:(?:do not|don['’]?t|never) (?:touch|change|modify|edit|alter|rename|refactor|break)"
    r"|no changes? to|without (?:touching|changing|modifying)"
    r"|(?:leave|keep) .{1,80}? (?:alone|untouched|unchanged|as[ -](?:it )?is|as they are))\b.*"
)
_FURTHER_REQUEST = (
    r"(?i)(?:[,;:—]|\b(?:and|but|then)) ?(?:also|instead|please|just|add|use|make|create|remove"
    r"|delete|drop|skip|put|move|update|rename|write|change|replace|switch)\b|\binstead\b"
)
_ACKNOWLEDGEMENT = (
    r"(?i)(?:you(?:['’]re| are) (?:\w+ )?(?:right|correct)|(?:good|great|fair) "
    r"(?:catch|point|call|question|idea)|sorry|apologies|my mistake)"
    r"|(?:agreed|understood|got it|sure|ok(?:ay)?|right|yes|great|perfect|thanks|absolutely"
    r"|certainly|of course|makes sense|noted|here(?:['’]s| is| are)|below is)\b[^`/]*$"
)


def list_constraint_quotes(turns: Sequence[ChatTurn]) -> list[str]:
    """Return the user's sentences in `turns` that constrain or correct the work, oldest first."""
    quotes = (
        f'The user said: "{truncate_text(sentence, _MAX_QUOTE_LENGTH)}"'
        for turn in turns
        if turn.role == "user"
        for sentence in _iter_sentences(turn.text)
        if (re.match(_CORRECTION, turn.text) or re.search(_CONSTRAINT, sentence))
        and not re.match(_QUESTION, sentence)
        and not re.fullmatch(_SMALL_TALK, sentence)
    )
    return list(dict.fromkeys(quotes))


def split_prohibitions(text: str, plan: Plan) -> tuple[list[str], str]:
    """Return the prohibitions in `text` that `plan` already obeys, and the rest of `text`."""
    steps = [step for phase in plan.phases for step in phase.steps]
    prohibitions, remainder = [], []
    for sentence in re.split(rf"{_SENTENCE_BOUNDARY}|\n", text):
        match = re.search(_PROHIBITION, sentence)
        if (
            match
            and not re.search(_FURTHER_REQUEST, match[0])
            and not any(_names_step(match[0], step) for step in steps)
        ):
            prohibitions.append(match[0][0].upper() + match[0][1:])
            remainder.append(sentence[: match.start()])
        else:
            remainder.append(sentence)
    return prohibitions, " ".join(remainder)


def remove_acknowledgement(text: str) -> str:
    """Remove sentences such as "You're right." from the first line of a reply."""
    first_line, newline, rest = text.partition("\n")
    sentences = re.split(_SENTENCE_BOUNDARY, first_line)
    kept = (sentence for sentence in sentences if not re.match(_ACKNOWLEDGEMENT, sentence))
    return " ".join(kept) + newline + rest


def _iter_sentences(text: str) -> Iterator[str]:
    """Yield the sentences of `text` outside code, quotations, tables and headings."""
    lines = text.split("\n")
    fenced_indexes, _ = scan_fences(lines)
    prose = "\n".join(
        "" if index in fenced_indexes or line.startswith((">", "#", "|", "    ")) else line
        for index, line in enumerate(lines)
    )
    for part in re.split(rf"(?m)^ *(?:[-*+•]|\d+[.)]) |\n(?![a-z])|{_SENTENCE_BOUNDARY}", prose):
        if part.strip():
            yield " ".join(part.split())


def _names_step(text: str, step: PlanStep) -> bool:
    """Return whether `text` names the file of `step`, or a directory whose files it alters."""
    words = {word.strip("./") for word in re.findall(r"[\w./-]+", text.lower())}
    for path in (PurePosixPath(path.lower()) for path in (step.path, step.source) if path):
        names = {str(path), path.name, path.stem}
        if step.action != StepAction.CREATE or "/" in text:
            names |= {*map(str, path.parents), *path.parts}
        if not words.isdisjoint(names):
            return True
    return False
