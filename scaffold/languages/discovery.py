"""Find the tests that a file defines, in any supported language."""

from collections.abc import Sequence

from scaffold.languages.cases import DiscoveredTest
from scaffold.languages.file_types import is_test_path
from scaffold.languages.memoize import memoize_per_run
from scaffold.languages.registry import get_language
from scaffold.languages.syntax import MAX_SOURCE_BYTES


def is_collected_test_file(path: str) -> bool:
    """Return whether a test runner collects `path` by name. Helpers and fixtures are excluded."""
    return get_language(path).is_test_file(path)


@memoize_per_run()
def find_test_cases(path: str, source: bytes | None) -> Sequence[DiscoveredTest] | None:
    """Return the tests in `source`, or None if it is too large or cannot be parsed."""
    if not source:
        return ()
    if len(source) > MAX_SOURCE_BYTES:
        return None
    language = get_language(path)
    if language.find_tests and (language.has_inline_tests or is_test_path(path)):
        return language.find_tests(path, source)
    return ()
