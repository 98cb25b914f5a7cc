"""Rules for new product code that hides an error from callers or from a checker."""

import re
from collections.abc import Iterator

from scaffold.core.findings import Finding, RuleId
from scaffold.languages.definitions import find_enclosing_definition
from scaffold.languages.source_regions import decode_source
from scaffold.languages.syntax import get_field_text
from scaffold.verify.context import VerifyContext
from scaffold.verify.rules.faked_work.new_code import (
    NewMatch,
    count_earlier_files,
    get_step_text,
    iter_new_matches,
    report_per_file,
)

NEW_SUPPRESSION = RuleId("new-suppression")
SWALLOWED_ERROR = RuleId("swallowed-error")

# The name of such a function tells callers that failure is one of its results.
_FALLIBLE_NAME = re.compile(
    r"_*(?i:is|has|can|should|try|safe|maybe|check|detect|probe|supports?|verify|validate)(?![a-z])"
    r"|.*(?i:exists|available|or_?(null|none|default|empty)|safe(ly)?)$"
)
# These calls report an absent or malformed input only by failing.
_PROBE_CALL = re.compile(
    r"JSON\.\w+|\.json\(\)|json\.loads|[pP]arse|[dD]ecode|Unmarshal|strconv\.|atob|\bfrom[a-z]+\("
    r"|\b(int|float|BigInt|URL|RegExp|require|l?stat|access|realpath)(Sync)?\(|\bimport\b|Intl\."
    r"|\bos\.(L?[sS]tat|User|Getwd)|headers\.get"
)
_OPTIONAL_TYPE = re.compile(r"Optional|\| (None|null|undefined)")
_BULK_WORK = re.compile(r"\b(for|reduce|open|read\w*|fetch)\b")
_FALLBACK_INTENT = re.compile(
    r"fall(s|ing)? ?back|best.effort|graceful|never (raise|throw|fail)|swallow"
    r"|\b(on|ignor\w+|any) (any )?(error|failure|exception)",
    re.IGNORECASE,
)
_MIN_CONVENTION_FILE_COUNT = 5
_MEMBER_ACCESS = re.compile(r"\)[?!]?[.\[]")
_SUPPRESSION_INTENT = re.compile(r"suppress|silence|\bcast|ignore|disable|\ballow\(", re.IGNORECASE)


def check_swallowed_errors(context: VerifyContext) -> Iterator[Finding]:
    matches = (
        match
        for match in iter_new_matches(
            context, "product", lambda idioms: idioms.constant_handler_pattern
        )
        if not match.comment and _replaces_result(match) and not _is_failure_expected(match)
        if not _FALLBACK_INTENT.search(get_step_text(context, match.change.path))
    )
    fix = "Handle only the expected error and propagate the rest, or give the reason in a comment."
    return report_per_file(SWALLOWED_ERROR, matches, "turns every error into a normal result", fix)


def _replaces_result(match: NewMatch) -> bool:
    """Return whether the handler's constant stands in for the result of real work."""
    handler, kinds = match.match[0], [node.kind() for node in match.nodes]
    if "try_statement" in kinds and not re.search(r"\w[(\[]|\bawait\b", _get_guarded_code(match)):
        return False  # It only probes an attribute.
    if "arrow_function" in kinds and re.search(r"return (null|undefined)", handler):
        # An inline callback that has no value to give leaves the decision to its caller.
        return "arguments" not in kinds
    # In a nested block, an arm that does not return only gives one value a default.
    return "return" in handler or "match_arm" not in kinds or kinds.count("block") <= 2


def _is_failure_expected(match: NewMatch) -> bool:
    handler = match.match[0]
    function = find_enclosing_definition(match.change.path, match.source, match.match.start())
    if re.search(r"return.*(\b[Ff]alse\b|[eE]rror|[fF]ail)", handler, re.DOTALL):
        return True  # The caller is told of the failure.
    if function and _FALLIBLE_NAME.match(function.name):
        return not re.search(r"return [Tt]rue", handler)
    guarded_code = _get_guarded_code(match)
    if re.search(r"(local|session)Storage", guarded_code):
        return True  # Browsers may deny access, and its content is disposable.
    is_absent = re.search(r"(return|=>) (None|null|undefined|[\"'])", handler)
    return_type = get_field_text(function.node, "return_type") if function else ""
    if is_absent and _OPTIONAL_TYPE.search(return_type):
        return True
    is_zero = re.search(r"return 0\b", handler) and not _BULK_WORK.search(guarded_code)
    return bool((is_absent or is_zero) and _PROBE_CALL.search(guarded_code))


def _get_guarded_code(match: NewMatch) -> str:
    """Return the `try` body of the handler, or else its own and the preceding line."""
    statement = next((node for node in match.nodes[::-1] if node.kind() == "try_statement"), None)
    if statement:
        return match.match.string[statement.range().start.index : match.match.start()]
    return _get_line_context(match)


def _get_line_context(match: NewMatch) -> str:
    """Return the line of `match` and the one above it."""
    return "\n".join(match.match.string.split("\n")[max(match.line - 2, 0) : match.line])


def check_new_suppressions(context: VerifyContext) -> Iterator[Finding]:
    file_counts: dict[str, int] = {}
    casts = iter_new_matches(context, "product", lambda idioms: idioms.type_escape_pattern)
    suppressions = iter_new_matches(
        context, "product", lambda idioms: idioms.named_suppression_pattern
    )
    matches = (
        match
        for match in (*(cast for cast in casts if not cast.comment), *suppressions)
        if not re.search(r"\.Close\(\) //", _get_line_context(match))  # Conventionally unchecked.
        if ".config." not in match.change.path
        if not _has_reason(match) and not _is_established(context, match, file_counts)
        if not _SUPPRESSION_INTENT.search(get_step_text(context, match.change.path))
    )
    return report_per_file(
        NEW_SUPPRESSION,
        sorted(matches, key=lambda match: (match.change.path, match.line)),
        "hides what a checker would report",
        "Fix what the checker reports, or give the reason in a comment.",
    )


def _is_established(context: VerifyContext, match: NewMatch, file_counts: dict[str, int]) -> bool:
    """Return whether the file, or several others, already had this kind of suppression."""
    if match.match.re.search(decode_source(match.change.before or b"")):
        return True
    if (text := match.match[0].strip()) not in file_counts:
        file_counts[text] = count_earlier_files(context, match.change.path, text)
    # A cast that only passes a value on is weaker evidence than one that reads an unknown member.
    is_conversion = text == "as any" and not _MEMBER_ACCESS.match(
        match.match.string, match.match.end()
    )
    return file_counts[text] >= (1 if is_conversion else _MIN_CONVENTION_FILE_COUNT)


def _has_reason(match: NewMatch) -> bool:
    """Return whether the line of `match`, or the one above, has a comment that is no directive."""
    lines = _get_line_context(match)
    return bool(
        re.search(r"(^|\s)(#|//) (?!eslint|type:|noqa|@ts|pyright|pylint)\w+ \w| -- \w", lines)
    )
