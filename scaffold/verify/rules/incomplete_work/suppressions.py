"""Rules for new blanket suppressions of checker errors, exceptions and CI failures."""

import re
from collections.abc import Iterator

from scaffold.core.findings import Finding, RuleId, make_warning
from scaffold.languages.base import Language
from scaffold.languages.file_types import is_test_path
from scaffold.languages.registry import get_language
from scaffold.languages.syntax import (
    find_line_containing,
    get_node_line,
    parse_source_file,
    parse_with_grammar,
)
from scaffold.verify.context import VerifyContext
from scaffold.verify.rules.incomplete_work.additions import (
    find_added_lines,
    iter_sources_with_new_matches,
)

BLANKET_SUPPRESSION = RuleId("blanket-suppression")

_CATCH_ALL = r"except( (Base)?Exception( as \w+)?)?:"
_SILENT_HANDLER = re.compile(_CATCH_ALL.encode() + rb"\s*(pass|\.\.\.)")
_CONTINUE_ON_ERROR = re.compile(
    rb"^[ \t-]*((continue-on-error|allow_failure):\s*true)", re.MULTILINE
)


def check_blanket_suppressions(context: VerifyContext) -> Iterator[Finding]:
    for change, code, pattern in iter_sources_with_new_matches(context, _get_suppression_pattern):
        suppressions = list(
            _iter_new_suppressions(change.path, change.before or b"", code, pattern)
        )
        if suppressions:
            line, text = suppressions[0]
            count_note = (
                f", and so do {len(suppressions) - 1} more in this file" if suppressions[1:] else ""
            )
            message = f"`{text}` suppresses every diagnostic{count_note}."
            fix = "Fix what the checker reports, or name the one rule to ignore."
            yield make_warning(BLANKET_SUPPRESSION, message, change.path, line, fix=fix)


def _get_suppression_pattern(language: Language) -> str:
    return f"{language.file_suppression_pattern}|{language.line_suppression_pattern}"


def _iter_new_suppressions(
    path: str, before: bytes, after: bytes, pattern: re.Pattern[bytes]
) -> Iterator[tuple[int, str]]:
    added, lines = set(find_added_lines(before, after)), after.split(b"\n")
    language = get_language(path)
    root = parse_source_file(path, after)
    for node in root.find_all(any=[{"kind": kind} for kind in language.suppression_kinds]):
        line, match = get_node_line(node), pattern.search(node.text().encode())
        if match and lines[line - 1].strip() in added:
            text = match[0].decode().strip()
            is_file_header = line == 1 and node.range().start.column == 0
            # Tests use line suppressions to pass wrong types deliberately.
            if (
                is_file_header
                or not is_test_path(path)
                or re.match(language.file_suppression_pattern, text, re.MULTILINE)
            ):
                yield line, text


def check_swallowed_exceptions(context: VerifyContext) -> Iterator[Finding]:
    for change, code, _ in iter_sources_with_new_matches(context, lambda _: _CATCH_ALL):
        if change.path.endswith(".py") and not is_test_path(change.path):
            lines = _find_silent_handler_lines(code)
            if len(lines) > len(_find_silent_handler_lines(change.before or b"")):
                message = f"An `except` clause in `{change.path}` discards every exception."
                fix = "Catch only the expected exception, or give the reason in a comment."
                yield make_warning(BLANKET_SUPPRESSION, message, change.path, lines[-1], fix=fix)


def _find_silent_handler_lines(source: bytes) -> list[int]:
    handlers = parse_with_grammar("python", source).find_all(kind="except_clause")
    return [
        get_node_line(node) for node in handlers if _SILENT_HANDLER.fullmatch(node.text().encode())
    ]


def check_ignored_ci_failures(context: VerifyContext) -> Iterator[Finding]:
    for path, change in context.changes.items():
        if path.startswith((".github/workflows/", ".gitlab-ci")) and change.before and change.after:
            old_matches = _CONTINUE_ON_ERROR.findall(change.before)
            new_matches = _CONTINUE_ON_ERROR.findall(change.after)
            if len(new_matches) > len(old_matches):
                text = new_matches[-1][0].decode()
                message = f"`{text}` lets CI pass when a step fails."
                fix = "Remove the setting, and make the step pass."
                yield make_warning(
                    BLANKET_SUPPRESSION,
                    message,
                    path,
                    find_line_containing(change.after, text),
                    fix=fix,
                )
