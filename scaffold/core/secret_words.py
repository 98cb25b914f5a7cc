"""Distinguish a credential made of plain words from code or prose that follows the same label."""

import re

# A value that contains one of these is a variable or a type.
_IDENTIFIER_PATTERN = (
    r"pass(?:word|wd|phrase|code)?s?|pwd?|secrets?|tokens?|keys?|cred(?:ential)?s?|auth|hash(?:ed)?"
    r"|str(?:ing)?|bytes?|bool(?:ean)?|number|integer|object|array|buffer|varchar|unknown|type"
    r"|field|self|this|args?|argv|opts?|options?|params?|config|settings?|env|var(?:iable)?|form"
    r"|input|data|value|request|response|result|plain(?:text)?|raw|default|candidate|body"
    r"|name|file|path"
)
# A value that is one of these describes the credential, or says where it is kept.
_DESCRIPTION_PATTERN = (
    r"(?:in|un)?(?:correct|valid|secure|safe|known|set|sent|necessary|sensitive|available|changed)"
    r"|\w*(?:[^e]ed|ly|[ai]ble|less|tion|sitive)|(?:miss|pend|work|fail|noth|anyth|someth|mean)ing"
    r"|empty|blank|absent|present|short(?:er)?|long(?:er)?|weak(?:er)?|strong(?:er)?|simple|complex"
    r"|different|same|identical|random|unique|public|private|mandatory|temporary|static|dynamic"
    r"|(?:hid|writ|forgot|cho|gi|ta|bro|sto)[a-z]en|shown|stale|reset|right|enough|important|common"
    r"|always|never|still|again|below|above|there|elsewhere|minimum|maximum|notes?|e?mail|username"
    r"|vault|keychain|keyring|bitwarden|lastpass|keepass|[bs]crypt|inherit|prompt|enter|please"
)
_CLAUSE_END_PATTERN = (
    r"""(?m)[.!]?[`*"']{0,2}+(?:[.!]?[ \t\r]*+$|[.,;] |\)|</| ++(?:[(#–—]|- |\|[ \r]*+$)"""
    r"| (?:for|on|and|until|now)\b| ++[A-Za-z]++: )"
)
# An argument list or object literal that is still open, a declaration, or an indented assignment.
_CODE_PREFIX_PATTERN = (
    r"(?:\w\(|\{)[^)}]*+$|\b(?:const|let|var|self|this)\b[ .]\w++ ?[:=]|^\s++[\w.]++ = $"
    r"|^\|.*\|.*\|"  # The label is one of a table's column headings.
)
_MIN_LENGTH = 5
_MAX_CONTEXT_LENGTH = 200


def is_plain_credential(text: str, start: int, end: int) -> bool:
    """Return whether `text[start:end]`, an unquoted value after a label, is a literal."""
    value, suffix = text[start:end], text[end : end + _MAX_CONTEXT_LENGTH]
    prefix = text[max(start - _MAX_CONTEXT_LENGTH, 0) : start].rpartition("\n")[2]
    if len(value) < _MIN_LENGTH or not re.fullmatch(r"[^\W_]++(?:[_.-][^\W_]++)*+!?", value):
        return False
    is_attribute = "." in value and not value[-1].isdigit()
    is_constant = "_" in value and value.isupper()
    words = re.findall(r"[A-Z]?[a-z]++|[A-Z]++(?![a-z])", value)
    if is_attribute or is_constant or not words or re.match(r"\d++-", value):
        return False
    if any(re.fullmatch(_IDENTIFIER_PATTERN, word.lower()) for word in words):
        return False
    if re.search(_CODE_PREFIX_PATTERN, prefix) or re.match(r"[,;][ \r]*+(?:\n|$)", suffix):
        return False
    if re.search(r"\w=$|(?:--[\w-]++|[a-z]pass|_PASSWORD) $", prefix):
        return True  # A setting or an option, which others may follow.
    is_description = re.fullmatch(_DESCRIPTION_PATTERN, words[-1].lower()) and value[-1].isalpha()
    return not is_description and bool(re.match(_CLAUSE_END_PATTERN, suffix))
