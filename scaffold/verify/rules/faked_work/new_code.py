"""Find the matches of a pattern that a build wrote, as opposed to kept, reindented or moved."""

import re
from collections.abc import Callable, Iterable, Iterator
from difflib import SequenceMatcher
from itertools import groupby
from typing import Literal, NamedTuple

from ast_grep_py import SgNode

from scaffold.core.findings import Finding, RuleId, make_warning
from scaffold.core.secrets import redact_secrets
from scaffold.core.text import truncate_text
from scaffold.languages.base import NEVER_MATCHES
from scaffold.languages.file_types import is_test_path
from scaffold.languages.idioms.model import Idioms, get_idioms
from scaffold.languages.memoize import memoize_per_run
from scaffold.languages.registry import get_language
from scaffold.languages.source_regions import (
    decode_source,
    find_comment,
    is_in_string,
    is_product_path,
    is_test_code,
    list_enclosing_nodes,
)
from scaffold.markdown.inline import collapse_whitespace, format_code_span
from scaffold.verify.context import FileChange, VerifyContext
from scaffold.verify.rules.incomplete_work.additions import iter_changed_sources

CodeScope = Literal["product", "test"]


class NewMatch(NamedTuple):
    change: FileChange
    source: bytes
    match: re.Match[str]
    line: int
    nodes: list[SgNode]  # The nodes that contain the start of `match`, outermost first.

    @property
    def comment(self) -> SgNode | None:
        return find_comment(self.nodes)

    @property
    def line_text(self) -> str:
        return self.match.string.split("\n")[self.line - 1]

    def get_excerpt(self) -> str:
        """Return the comment, the lines or the one line that shows the match to a reader."""
        if self.comment:
            return self.comment.text()
        return self.match[0] if "\n" in self.match[0] else self.line_text


def format_excerpt(code: str) -> str:
    # Redact before truncating, since a truncated secret is not recognized.
    return format_code_span(truncate_text(collapse_whitespace(redact_secrets(code)), 80))


def iter_new_matches(
    context: VerifyContext, scope: CodeScope, get_pattern: Callable[[Idioms], str]
) -> Iterator[NewMatch]:
    """Yield the new matches of each language's pattern in `scope`, except those in strings."""
    for change, source in iter_changed_sources(context):
        path, language = change.path, get_language(change.path)
        may_hold_tests = is_test_path(path) or language.has_inline_tests
        is_in_scope = may_hold_tests if scope == "test" else is_product_path(path)
        if not is_in_scope or (pattern := get_pattern(get_idioms(path))) == NEVER_MATCHES:
            continue
        text = decode_source(source)
        for match, line in _iter_added_matches(change, source, pattern):
            if is_test_code(path, text, match.start()) != (scope == "test"):
                continue
            nodes = list_enclosing_nodes(path, source, match.start())
            if not is_in_string(nodes) and _is_more_frequent(context, change, match[0]):
                yield NewMatch(change, source, match, line, nodes)


def report_per_file(
    rule: RuleId, matches: Iterable[NewMatch], predicate: str, fix: str
) -> Iterator[Finding]:
    """Yield one warning for each file, whose message is its first match and `predicate`."""
    for path, file_matches in groupby(matches, key=lambda match: match.change.path):
        first, *others = file_matches
        other_count = len({match.line for match in others} - {first.line})
        count_note = f" ({other_count} more in this file)" if other_count else ""
        message = f"{format_excerpt(first.get_excerpt())} {predicate}{count_note}."
        yield make_warning(rule, message, path, first.line, fix=fix)


def count_earlier_files(context: VerifyContext, path: str, text: str) -> int:
    """Return how many product files in the language of `path` had `text` before the build."""
    language, encoded_text = get_language(path), text.encode()
    return sum(
        encoded_text in (context.read_before(file) or b"") and is_product_path(file)
        for file in context.files_before
        if get_language(file) is language
    )


def get_step_text(context: VerifyContext, path: str) -> str:
    """Return what all steps say about `path`."""
    return "\n".join(step.text for step in context.steps if path in step.paths)


@memoize_per_run()
def find_added_line_numbers(before: bytes, after: bytes) -> frozenset[int]:
    """Return the lines of `after` that a diff ignoring indentation shows as added."""
    old_lines, new_lines = (
        [line.strip() for line in code.split(b"\n")] for code in (before, after)
    )
    opcodes = SequenceMatcher(None, old_lines, new_lines).get_opcodes()
    return frozenset(
        index + 1
        for tag, _, _, start, end in opcodes
        if tag != "equal"
        for index in range(start, end)
    )


def _iter_added_matches(
    change: FileChange, source: bytes, pattern: str
) -> Iterator[tuple[re.Match[str], int]]:
    text, line, offset = decode_source(source), 1, 0
    for match in re.finditer(pattern, text, re.MULTILINE):
        line, offset = line + text.count("\n", offset, match.start()), match.start()
        lines = range(line, line + match[0].count("\n") + 1)
        if not find_added_line_numbers(change.before or b"", source).isdisjoint(lines):
            yield match, line


def _is_more_frequent(context: VerifyContext, change: FileChange, text: str) -> bool:
    """Return whether `text` occurs more often than before, in its file and in the whole build."""
    key = _remove_whitespace(text.encode())

    def count_gain(candidate: FileChange) -> int:
        before, after = (
            _remove_whitespace(code or b"") for code in (candidate.before, candidate.after)
        )
        return after.count(key) - before.count(key)

    return count_gain(change) > 0 and sum(map(count_gain, context.changes.values())) > 0


@memoize_per_run(max_size=8192)
def _remove_whitespace(content: bytes) -> bytes:
    return content.translate(None, b" \t\r\n")
