"""Extract from a step's text the identifiers that it promises to add or remove.

Only the direct objects of a verb count, so that examples and mentions of other code do not.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_ARGUMENTS = r"\((?:[^()]|\([^()]*\))*\)"
_CODE_NAME = (
    r"`(?:(?:pub|async|export|def|fn|func|function|class|const) )*(?:[A-Z]\w*(?:\.|::|#))?"
    rf"[A-Za-z_]\w*(?:{_ARGUMENTS}(?: ?(?:->|:) [^`]+)?)?`"
)
_KIND = (
    r"(?:function|method|class|classe|helper|handler|constant|struct|enum|type|interface|trait"
    r"|field|propert(?:y|ie)|component|hook|parameter|argument|export|variable|attribute)s?"
)
# "TypeScript interfaces" and "TypeScript type safety" name no definition.
_SINGULAR_KIND = (
    rf"{_KIND}(?<![^s]s)\b"
    r"(?! (?!(?:to|in|into|from|for|that|which|with|and|as|so|on|\w+ing)\b)\w)"
)
# Without backticks, only its form tells a name from a word. Pascal case may also be a brand.
_BARE_NAME = (
    r"(?:(?:_*[A-Za-z][A-Za-z\d]*_\w+|[a-z]{2,}[A-Z][a-z]\w*"
    rf"|(?:[A-Z][a-z]+){{2,}}(?= {_SINGULAR_KIND}|\(| (?:to|in) `?[\w-]+[/.]\w))"
    rf"(?:{_ARGUMENTS})?|[A-Za-z_]\w*\(\))(?![\w/-]|\.\w)"
)
_NAME = f"(?:{_CODE_NAME}|{_BARE_NAME})"
_MODIFIERS = (
    r"(?:(?:an?|the|both|two|three|four|new|public|private|pure|async|exported|static|old|unused"
    rf"|legacy|deprecated|obsolete|dead|{_KIND}|called|named):? )*"
)
_NAME_LIST = rf"{_NAME}(?:(?: {_KIND})?(?:, |,? and |, plus | & ){_MODIFIERS}{_NAME})*"
_LISTED_NAME = re.compile(rf"{_CODE_NAME}|\w+{_ARGUMENTS}|\w*(?:_|[a-z][A-Z])\w*")
# The next two patterns are slow to compile, so they are compiled on first use.
_PROMISE_PATTERN = (
    r"(?:^|[,:] |\b(?:and|then|also|that|to) )(?i:"
    r"(?P<add>add|create|implement|define|introduce|export|expose|write|new)"
    r"|(?P<remove>remove|delete|drop)|(?P<rename>rename|replace))s?"
    rf" {_MODIFIERS}(?P<names>{_NAME_LIST})(?P<kind> {_KIND}\b)?"
    rf"(?(rename)(?= (?:to|with|by|->|→) (?:{_MODIFIERS}(?P<replacement>{_NAME}))?))"
)
# A step that opens with a signature, or that is a list of names, describes those definitions.
_LEADING_SIGNATURE_PATTERN = (
    rf"(?=`\w+\(){_NAME_LIST}(?=$|[:,]| [a-z])|(?=`){_NAME_LIST}(?=\.?$|, with | {_KIND}\b)"
)
_REMOVAL_WORD = re.compile(r"\b(remov|delet|drop|renam|replac|mov|becom|gone)")
# After these, the name is the object of the verb. Before another noun, it only qualifies the noun.
_OBJECT_END = re.compile(
    r"$|[,;:.)]| [(—–-]| (to|in|into|from|for|that|which|with|and|as|so|using|on|\w+ing|entirely)\b"
)
_HEDGE = re.compile(
    r"\b(e\.g|for example|such as|something like|similar|optional(ly)?\b(?! `)|consider|maybe|might"
    r"|could|if|unless|either|or|later|not|never|no need|instead of|without)\b|n't\b",
    re.IGNORECASE,
)
_ALTERNATIVE = re.compile(r"^,? \(?or\b|\b(if|unless|optional|later|or similar)\b", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)[.;] +|\n|<br>")
_FENCED_CODE = re.compile(r"(?s)```.*?(```|$)")


class Promise(NamedTuple):
    name: str
    should_exist: bool


def iter_promises(text: str) -> Iterator[Promise]:
    signature = text.startswith("`") and re.match(_LEADING_SIGNATURE_PATTERN, text)
    if signature and not _REMOVAL_WORD.search(text):
        yield from (Promise(name, True) for name in _extract_names(signature[0]))
    for sentence in _SENTENCE_END.split(_FENCED_CODE.sub("", text)):
        sentence = sentence.strip(" -*")
        for match in re.finditer(_PROMISE_PATTERN, sentence):
            prefix, suffix = sentence[: match.start("names")], sentence[match.end() :]
            is_object = match["kind"] or match["rename"] or _OBJECT_END.match(suffix)
            is_partial = match["remove"] and re.match(r" (on|for|when)\b", suffix)
            if (
                is_object
                and not is_partial
                and not _HEDGE.search(prefix)
                and not _ALTERNATIVE.search(suffix)
            ):
                yield from (
                    Promise(name, bool(match["add"])) for name in _extract_names(match["names"])
                )
                yield from (
                    Promise(name, True) for name in _extract_names(match["replacement"] or "")
                )


def _extract_names(text: str) -> list[str]:
    """Return the unqualified identifier of each name in `text`."""
    names = _LISTED_NAME.findall(text)
    return [re.findall(r"\w+", name.partition("(")[0])[-1] for name in names]
