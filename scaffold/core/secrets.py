"""Detect and redact credentials in text that is sent to a model or committed."""

import os
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from scaffold.core.secret_patterns import (
    LABEL_RULES,
    PREFIXED_TOKEN_PATTERNS,
    PRIVATE_KEY_PATTERN,
    LabelRule,
    LabelStrength,
)
from scaffold.core.secret_words import is_plain_credential


class SecretSpan(NamedTuple):
    kind: str
    start: int
    end: int


# Word processors and chat windows substitute these characters.
_ASCII_EQUIVALENTS = {
    "\u00a0": " ",
    "\u202f": " ",
    "“": '"',
    "”": '"',
    "‘": "'",
    "’": "'",
    "：": ":",
}
# A quoted phrase with one of these words is a message about a password.
_MESSAGE_PATTERN = (
    r"(?i)\b(?:pass\w*|must|should|is|are|not|be|required|enter|please|least|too|the|an?|or|of|to)\b"
    r"|[:=(){}<>]|\.$|^(?-i:[A-Z][a-z]++) \D*+$"
)
_MIN_VARIABLE_LENGTH = 8
_ENVIRONMENT_LABEL_PATTERN = r"[A-Z]{3}=$"
# These precede a literal password: a connection string key, a flag or an opening quote.
_LITERAL_LABEL_PATTERN = (
    r"""(?:Pwd|Password|_password)=$|(?:--password[= ]| -p|[=:>] ?["']|is [`"'])$"""
)
_PROSE_PATTERN = r"\]\(|^\d++[-+–]\d*+$|^\d++-[a-z]++$"  # A link, a range or `12-character`.
_PLACEHOLDER_PATTERN = (
    r"(?i)x{5}|your|example|placeholder|dummy|redacted|change-?me|\.\.\.|…|\*\*\*"
)
_PLACEHOLDER_WORDS = {
    "test",
    "testing",
    "fake",
    "mock",
    "sample",
    "invalid",
    "wrong",
    "dev",
    "demo",
}
_GENERIC_WORDS = {
    *("pass", "password", "passwd", "pw", "pwd", "secret", "token", "key", "api", "user", "admin"),
    *("my", "new", "old", "abc", "foo", "bar", "valid", "secure", "strong", "root", "guest"),
    *("postgres", "mysql", "redis", "mongo", "app", "db", "local", "ci", "testpass", "mypassword"),
    *(
        "string",
        "str",
        "text",
        "required",
        "optional",
        "none",
        "null",
        "true",
        "false",
        "yes",
        "no",
    ),
    *("hashed", "hash", "hidden", "value", "here", "current", "confirm", "some", "the", "word"),
    *(
        "sha",
        "md",
        "argon",
        "id",
        "pbkdf",
        "bcrypt",
        "base",
        "utf",
        "aes",
        "oauth",
        "v",
        "undefined",
        "supersecret",
    ),
}
_REFERENCE_PATTERN = (
    r"^\$(?!\w++[!#%^*]\w*+$)|^[%<{\[(~]"
    r"|^\.\.?/|^/(?:\^|[A-Za-z][a-z]++/)|\$[{(]|\{\{|\{[\w.]++\}|://"
)
_CODE_PATTERN = (
    r"[\w.?!:]++[(\[<].*"  # A call, an index or a generic type.
    r"|(?:[A-Za-z_]\w*+(?:[?!]?\.[A-Za-z_]\w*+)++"  # An attribute.
    r"|[a-z]++(?:_[a-z]++)++\d?|\w+(?:Key|Token)(?:Types?)?)\W*+"  # A variable or a type.
)
_PREFIXES = {prefix for _, prefixes, _ in PREFIXED_TOKEN_PATTERNS for prefix in prefixes.split()}
_KEYWORDS = {keyword for rule in LABEL_RULES for keyword in rule.keywords.split()}


def find_secrets(text: str) -> list[SecretSpan]:
    """Return the suspected credentials in `text` as sorted, non-overlapping spans."""
    if not _may_contain_secret(text):
        return []
    spans: list[SecretSpan] = []
    candidates = [
        *_iter_private_keys(text),
        *_iter_prefixed_tokens(text),
        *_iter_labelled_secrets(text),
    ]
    for secret in sorted(candidates, key=lambda secret: secret.start):
        if spans and secret.start < spans[-1].end:
            spans[-1] = spans[-1]._replace(end=max(secret.end, spans[-1].end))
        else:
            spans.append(secret)
    return spans


def redact_secrets(
    text: str, make_placeholder: Callable[[str], str] = lambda _: "[REDACTED]"
) -> str:
    """Replace each credential in `text` with `make_placeholder(credential)`. Idempotent."""
    pieces, position = [], 0
    for secret in find_secrets(text):
        pieces += [text[position : secret.start], make_placeholder(text[secret.start : secret.end])]
        position = secret.end
    return "".join(pieces) + text[position:]


def redact_output(text: str) -> str:
    """Redact a program's output, including the unlabelled values of secret variables."""
    if not text:
        return text
    for name, value in os.environ.items():
        is_quoted = len(value) >= _MIN_VARIABLE_LENGTH and value in text
        if (
            is_quoted
            and re.search("TOKEN|SECRET|PASS|KEY", name)
            and find_secrets(f"{name}={value}")
        ):
            text = text.replace(value, "[REDACTED]")
    return redact_secrets(text)


def _may_contain_secret(text: str) -> bool:
    """Reject most short strings quickly. A private key's header has the keyword `key`."""
    return any(map(text.lower().__contains__, _KEYWORDS)) or any(map(text.__contains__, _PREFIXES))


def _iter_private_keys(text: str) -> Iterator[SecretSpan]:
    if "PRIVATE KEY" in text:
        yield from (
            SecretSpan("private key", *match.span())
            for match in re.finditer(PRIVATE_KEY_PATTERN, text)
        )


def _iter_prefixed_tokens(text: str) -> Iterator[SecretSpan]:
    for kind, prefixes, suffix_pattern in PREFIXED_TOKEN_PATTERNS:
        for prefix in (re.escape(prefix) for prefix in prefixes.split() if prefix in text):
            # The look-behind comes second so that the search can skip to each prefix.
            pattern = rf"{prefix}(?<!(?<!\\)[\w-]{prefix}){suffix_pattern}"
            yield from (
                SecretSpan(kind, *match.span()) for match in re.finditer(pattern, text, re.ASCII)
            )


def _iter_labelled_secrets(text: str) -> Iterator[SecretSpan]:
    lowered = _fold_to_ascii(text)
    for rule in LABEL_RULES:
        if not any(keyword in lowered for keyword in rule.keywords.split()):
            continue
        for match in re.finditer(rule.pattern, lowered):
            start, end = match.span(match.lastgroup or 0)
            label, value = text[max(match.start() - 2, 0) : start], text[start:end]
            if rule.strength is LabelStrength.EXPLICIT and (
                literal := _find_plain_literal(text, match)
            ):
                yield SecretSpan(rule.kind, start, start + len(literal))
                continue
            if match.lastgroup == "bare":
                value = "" if _is_code(value, label) else value.rstrip(".:)}]")
            elif match.lastgroup == "phrase" and re.search(_MESSAGE_PATTERN, value):
                continue
            if _is_credential(value, label, rule):
                yield SecretSpan(rule.kind, start, start + len(value))


def _find_plain_literal(text: str, match: re.Match[str]) -> str:
    """Return the value of `match` if it is a credential made of plain words, or else ""."""
    start, end = match.span(match.lastgroup or 0)
    value = text[start:end].rstrip(".:)}]*")
    is_literal = is_plain_credential(text, start, start + len(value))
    return value if is_literal and not _is_placeholder(value) else ""


def _fold_to_ascii(text: str) -> str:
    """Return `text` in lowercase ASCII. Unlike `str.lower`, this keeps every offset."""
    for character, equivalent in _ASCII_EQUIVALENTS.items():
        text = text.replace(character, equivalent)
    return text.encode("ascii", "replace").decode().lower()


def _is_code(value: str, label: str) -> bool:
    """Return whether the unquoted `value` is an expression. In `NAME=value`, few are."""
    is_literal = re.search(_ENVIRONMENT_LABEL_PATTERN, label) and value[-1].isdigit()
    return not is_literal and bool(re.fullmatch(_CODE_PATTERN, value))


def _is_credential(value: str, label: str, rule: LabelRule) -> bool:
    """Return whether `value`, which follows `label`, is neither a reference nor a placeholder."""
    if not value or re.search(_REFERENCE_PATTERN, value):
        return False
    if _looks_random(value):
        return True
    if rule.strength is LabelStrength.WEAK or _is_placeholder(value):
        return False
    if rule.strength is LabelStrength.CERTAIN:
        return True
    is_password = rule.kind == "password"
    is_literal = re.search(_ENVIRONMENT_LABEL_PATTERN, label) or (
        is_password and re.search(_LITERAL_LABEL_PATTERN, label)
    )
    if len(value) < (6 if is_password else 8 if is_literal else 12):
        return False
    if is_literal and value.isascii():
        return not re.fullmatch(r"[A-Z_]++", value)  # That names a variable.
    return bool(re.search(r"[0-9]|[!@#$%^*+]\w", value)) and not re.search(_PROSE_PATTERN, value)


def _looks_random(value: str) -> bool:
    """Return whether `value` has a long run that alternates digits and cases more than names do."""
    is_uuid = re.fullmatch(r"(?i)[\da-f]{8}(?:-[\da-f]{4}){4}[\da-f]{8}", value)
    runs = re.findall(r"[A-Za-z0-9]{20,}+", value.replace("-", "") if is_uuid else value)
    return any(len(re.findall(r"[A-Z]?[a-z]++|[A-Z]++|\d++", run)) * 3 > len(run) for run in runs)


def _is_placeholder(value: str) -> bool:
    if value.isdigit():
        return len(value) < 6 or value in "01234567890123456789" or len(set(value)) == 1
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]++|[A-Z]++(?![a-z])", value)}
    return bool(
        re.search(_PLACEHOLDER_PATTERN, value)
        or words & _PLACEHOLDER_WORDS
        or words <= _GENERIC_WORDS
    )
