"""Find the source files and lines that a build added."""

import re
from collections import Counter
from collections.abc import Callable, Iterator

from scaffold.languages.base import Language
from scaffold.languages.file_types import is_fixture_path, is_vendored_or_generated
from scaffold.languages.memoize import memoize_per_run
from scaffold.languages.registry import get_language
from scaffold.languages.syntax import is_parsable
from scaffold.verify.context import FileChange, VerifyContext


def iter_changed_sources(context: VerifyContext) -> Iterator[tuple[FileChange, bytes]]:
    """Yield each change to a non-generated source file, with the file's new content."""
    for change in context.changes.values():
        code = change.after
        if code and code != change.before and _is_written_source(change.path, code):
            yield change, code


@memoize_per_run()
def _is_written_source(path: str, code: bytes) -> bool:
    is_declaration = path.endswith(get_language(path).declaration_suffixes)
    return is_parsable(path, code) and not (
        is_declaration or is_vendored_or_generated(path, code) or is_fixture_path(path)
    )


@memoize_per_run()
def find_added_lines(before: bytes, after: bytes) -> tuple[bytes, ...]:
    """Return the stripped lines that occur more often in `after` than in `before`."""
    return tuple((_count_lines(after) - _count_lines(before)).elements())


@memoize_per_run()
def _count_lines(source: bytes) -> Counter[bytes]:
    return Counter(map(bytes.strip, source.splitlines()))


def iter_sources_with_new_matches(
    context: VerifyContext, get_pattern: Callable[[Language], str]
) -> Iterator[tuple[FileChange, bytes, re.Pattern[bytes]]]:
    """Yield the source files that gained matches of their language's pattern, with the pattern.

    Lines that moved from another file do not count.
    """
    for change, code in iter_changed_sources(context):
        pattern = re.compile(get_pattern(get_language(change.path)).encode(), re.MULTILINE)
        added_matches = _find_added_matches(pattern, change.before, code)
        if added_matches and len(added_matches) > len(
            _find_added_matches(pattern, code, change.before)
        ):
            origin_changes = (
                other
                for other in context.changes.values()
                if any(added_line in (other.before or b"") for added_line in added_matches)
            )
            moved_lines = {
                line
                for other in origin_changes
                for line in _find_added_matches(pattern, other.after, other.before)
            }
            if not moved_lines.issuperset(added_matches):
                yield change, code, pattern


def _find_added_matches(
    pattern: re.Pattern[bytes], before: bytes | None, after: bytes | None
) -> list[bytes]:
    return list(filter(pattern.search, find_added_lines(before or b"", after or b"")))
