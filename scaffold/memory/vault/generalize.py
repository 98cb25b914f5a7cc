"""Replace a project's particulars in a knowledge note with placeholders."""

import re

from scaffold.core.secrets import redact_secrets

_URL_PATTERN = r"\b[a-z]+://[^\s)>`]*[^\s)>`.,;]"
_PUBLIC_URL_PATTERN = (
    r"(?i)https?://(?![^/]*\b(?:internal|intranet|local|corp|lan|staging|jira|atlassian|slack)\b)"
    r"(?:[\w-]+\.)+[a-z]{2,}(?:[/#?].*)?"
)
_PUBLIC_PREFIXES = (
    "UTF|SHA|ISO|RFC|AES|CVE|CWE|PEP|RSA|IEEE|ECMA|FIPS"
    "|GPT|GLM|BERT|LLAMA|QWEN|CLIP|CIFAR|MPL|BSD|A?L?GPL"
)
_TICKET_PATTERN = (
    rf"(?<![\w&])#\d{{1,5}}\b|\b(?!(?:{_PUBLIC_PREFIXES})-)[A-Z]{{3,}}-\d+\b(?![.-]\d)"
)
_VERSIONED_NAME_PATTERN = r"[A-Z]+-\d"  # Such as `HTTP-2`; a ticket rarely has one digit.
_PLACEHOLDER_PATTERNS = {
    "‹url›": _URL_PATTERN,
    "‹email›": r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[a-z][\w-]*)+",
    "‹path›": r"(?<![\w/.~-])(?:(?:~|/home|/Users|/root|/srv|/opt|/mnt|/var/www)/[\w./-]*\w"
    r"|(?:[\w.-]+/)+[\w-]+\.[a-z]{1,5}\b(?::\d+)?)",
    "‹host›": r"\b(?:[\w-]+\.)+(?:internal|local|corp|lan)\b"
    r"|\b(?!127\.|0\.)\d{1,3}(?:\.\d{1,3}){3}\b",
    "‹commit›": r"\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40}\b",
    "‹ticket›": _TICKET_PATTERN,
}


def generalize_text(
    text: str, name_placeholders: dict[str, str], *, is_rewritten: bool
) -> tuple[str, list[str]]:
    """Return `text` with placeholders, and the substrings that they replaced.

    If `is_rewritten`, its author chose each link and name for publication, so public links and
    versioned names are kept.
    """
    name_rules = [
        (placeholder, rf"(?{'i' * (placeholder == '‹project›')}:(?<!\w){re.escape(name)}(?!\w))")
        for name, placeholder in sorted(name_placeholders.items(), key=lambda pair: -len(pair[0]))
    ]
    rules = [*_PLACEHOLDER_PATTERNS.items(), *name_rules]
    removed: dict[str, None] = {}

    def replace_match(match: re.Match[str]) -> str:
        is_public = re.fullmatch(_PUBLIC_URL_PATTERN, match[0]) and not any(
            re.search(pattern, match[0]) for _, pattern in name_rules
        )
        placeholder = rules[(match.lastindex or 1) - 1][0]
        is_version = placeholder == "‹ticket›" and re.fullmatch(_VERSIONED_NAME_PATTERN, match[0])
        if is_rewritten and (is_public or is_version):
            return match[0]
        removed[match[0]] = None
        return placeholder

    combined_pattern = "|".join(f"({pattern})" for _, pattern in rules)
    return re.sub(combined_pattern, replace_match, redact_secrets(text)), list(removed)
