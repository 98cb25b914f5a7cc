"""Rules for new product code that stands in for the real work: elisions, TODOs and mock data."""

import re
from collections.abc import Iterator

from scaffold.core.findings import Finding, RuleId
from scaffold.languages.functions import BodyKind, find_functions
from scaffold.verify.context import VerifyContext
from scaffold.verify.rules.faked_work.new_code import (
    NewMatch,
    get_step_text,
    iter_new_matches,
    report_per_file,
)

ELIDED_CODE = RuleId("elided-code")
MOCK_DATA = RuleId("mock-data")
PLACEHOLDER = RuleId("placeholder")

_COMMENT_START = r"(?:#|//|/\*)"
_CODE_NOUN = (
    r"(?:code|file|class|module|component|implementation|logic|functions?|methods?|handlers?|routes"
    r"|tests|cases|imports|exports|fields|properties|content|body|impl)"
)
_ELLIPSIS = r"(?:\.\.\.|…)"
_REMAINDER = r"(?:the |all |keep )*(?:rest|remaining|remainder|existing|other|previous|original)\b"
_UNCHANGED = r"(?:unchanged|the same|as before|as is|as-is|omitted|here)"
_ELISION_PHRASES = (
    rf"{_ELLIPSIS}[ (\[]*(?:{_REMAINDER}.{{0,60}}|[\w ,()]{{0,60}}{_UNCHANGED}[\w ]{{0,20}})",
    rf"(?P<ellipsis>{_ELLIPSIS})",
    rf"{_REMAINDER}(?: of)?(?: the)?(?: \w+)? {_CODE_NOUN} ?{_ELLIPSIS}",
    r"[\w ]{0,40}(?:omitted|truncated) for brevity",
    rf"(?P<prose>(?:{_REMAINDER}|everything else)[\w ]{{0,40}} \(?{_UNCHANGED}"
    rf"|rest of (?:the )?{_CODE_NOUN}|[\w ,()]{{0,60}}unchanged|same as before)",
)
_ELISION = rf"(?i){_COMMENT_START}[ \t(\[]*(?:{'|'.join(_ELISION_PHRASES)})[ \t\r.…)\]*/}}]*$"
_PLACEHOLDER = (
    rf"{_COMMENT_START}[ \t*]*(?:TODO|FIXME|XXX|HACK|(?i:todo:|fixme:))(?!\w).*"
    rf"|{_COMMENT_START}.*\b(?i:for now(?!, (?:so|but|and|since|as) )"
    r"|in a real(?:[ -]world)? (?:impl|app|system|scenario)\w*"
    r"|in production,? (?:this|we|you) (?:would|should)|not (?:yet implemented|implemented yet)"
    r"|(?:placeholder|simplified|temporary) (?:implementation|logic))\b.*"
)
# An issue number, a URL, an owner or a version shows that the work is deferred deliberately.
_TRACKED_WORK = re.compile(r".#\d|https?://|\b[A-Z]{2,}-\d|TODO\(|\bv?\d+\.\d|\bv\d")
# An idea for improving finished code, or work that waits for something else.
_IMPROVEMENT = re.compile(
    r"\?|\b(better|maybe|perhaps|consider|could|once|refactor|clean ?up|optimi[sz]e|deprecat\w+"
    r"|stabili[sz]ed|upstream|instead of)\b",
    re.IGNORECASE,
)
_SHORTCUT = re.compile(
    r"\b(todo|fixme|simplif|hard.?cod|skip|ignor|drop|stub|placeholder|fake|mock|dummy|pretend"
    r"|return|always|assume\b|implement|in a real|in production|temporar|disabl|no.?op)",
    re.IGNORECASE,
)
_RETURN_AFTER_COMMENTS = re.compile(rf"(?:\s*{_COMMENT_START}.*)*\s*(?:return\b|pass\b|Ok\()")
_DEFERRAL_INTENT = re.compile(r"todo|placeholder|stub|for now|skeleton|temporar", re.IGNORECASE)
_MOCK_DATA = (
    r"\b_?(?:(?:mock|fake|dummy)(?:ed)?[_A-Z]|(?:MOCK|FAKE|DUMMY)_)\w+(?:: [^=\n]+)? :?= "
    r"(?:&|vec!)?[\[{(]"
    r"|\b(?:sample|SAMPLE)[_A-Z]\w+(?:: [^=\n]+)? :?= \[\s*\{"
    r"|\{[^{}\n]*: [\"']J(?:ohn|ane) (?:Doe|Smith)[\"']"
    rf"|{_COMMENT_START}[ \t]*(?i:(?:return|use|using|generate)s? (?:some )?)?"
    r"(?i:(?:mock(?:ed)?|fake|dummy|hard-?coded)(?: sample)? (?:data|response|result)s?\b).*"
)
_MOCK_INTENT = re.compile(r"mock|fake|dummy|sample|demo|fixture|seed", re.IGNORECASE)


def check_elided_code(context: VerifyContext) -> Iterator[Finding]:
    matches = (
        match
        for scope in ("product", "test")
        for match in iter_new_matches(context, scope, lambda _: _ELISION)
        if _is_elision(match)
    )
    fix = "Restore or write the code that the comment stands for."
    return report_per_file(ELIDED_CODE, matches, "stands in for code that is not there", fix)


def _is_elision(match: NewMatch) -> bool:
    """Return whether `match` is a whole comment. A vague one needs further evidence."""
    if not match.comment or match.comment.range().start.index != match.match.start():
        return False
    if not (phrase := match.match["prose"] or match.match["ellipsis"]):
        return True
    text, comment_end = match.match.string, match.comment.range().end.index
    if text[: match.match.start()].rpartition("\n")[2].strip():
        return False  # It describes the code on its line.
    has_shrunk = match.source.count(b"\n") < (match.change.before or b"").count(b"\n")
    names_code = bool(re.search(rf"\b{_CODE_NOUN}\b", phrase))
    precedes_code = re.compile(r"\r?\n?[ \t]*[^\s}]").match(text, comment_end)
    return (has_shrunk and names_code) if precedes_code else (has_shrunk or names_code)


def check_placeholders(context: VerifyContext) -> Iterator[Finding]:
    matches = (
        match
        for match in iter_new_matches(context, "product", lambda _: _PLACEHOLDER)
        if match.comment and not _TRACKED_WORK.search(match.match[0])
        if not _DEFERRAL_INTENT.search(get_step_text(context, match.change.path))
        if not _IMPROVEMENT.search(match.match[0]) and not _is_in_stub(match)
        if _admits_shortcut(match)
    )
    fix = "Finish the work, or cite the issue that tracks it."
    return report_per_file(PLACEHOLDER, matches, "marks unfinished work", fix)


def _admits_shortcut(match: NewMatch) -> bool:
    """Return whether the comment says more than "for now", or qualifies a function's result."""
    comment = match.match[0]
    return bool(
        "for now" not in comment.lower()
        or _SHORTCUT.search(match.line_text)
        or _RETURN_AFTER_COMMENTS.match(match.match.string, match.match.end())
    )


def _is_in_stub(match: NewMatch) -> bool:
    """Return whether the `stub` rule covers the function that precedes `match`."""
    functions = find_functions(match.change.path, match.source)
    preceding = [function for function in functions if function.line <= match.line]
    return bool(preceding) and preceding[-1].body_kind is BodyKind.UNFINISHED


def check_mock_data(context: VerifyContext) -> Iterator[Finding]:
    matches = (
        match
        for match in iter_new_matches(
            context, "product", lambda idioms: f"{_MOCK_DATA}|{idioms.mock_library_pattern}"
        )
        if bool(match.comment) == bool(re.match(_COMMENT_START, match.match[0]))
        if not _MOCK_INTENT.search(get_step_text(context, match.change.path))
    )
    fix = "Use the real data source, and keep mocks in the tests."
    return report_per_file(MOCK_DATA, matches, "puts mock data in product code", fix)
