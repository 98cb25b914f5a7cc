"""Find the existing tests, fixtures and snapshots that a build changed."""

import re
from collections import Counter
from dataclasses import dataclass, field

from scaffold.languages.cases import DiscoveredTest, SkipLevel
from scaffold.languages.discovery import find_test_cases, is_collected_test_file
from scaffold.languages.equivalence import is_comment_only_change
from scaffold.languages.file_types import get_directory, is_fixture_path, is_test_path
from scaffold.languages.registry import get_grammar, get_language
from scaffold.verify.context import FileChange, VerifyContext
from scaffold.verify.rules.case_matching import match_tests

_SUPPORT_PATH = re.compile(
    r"(^|/)(_*snapshots?_*|__mocks__|golden|cassettes|[\w.]+Tests|Tests)/|\.(snap|ambr|golden)$"
    r"|(^|/)((jest|vitest)\.setup|setupTests|test[-_.]?(setup|utils?|helpers?))\.\w+$"
)
# A module of a package may have such a name, and be product code.
_AMBIGUOUS_PATH = re.compile(r"/(tests?|test_\w+|\w+_spec)\.(py|[jt]s)$")
_DOCUMENTATION_PATH = re.compile(r"(^|/)README[^/]*$|^(docs?|specs?)/.*\.(md|rst)$")
# A new file with such content changes how existing tests run, although none imports it.
_IMPLICIT_FIXTURE = re.compile(rb"autouse|sys\.modules|^[\w.]+\.\w+ = |^setattr\(", re.MULTILINE)
_IMPORT_LINE = re.compile(r"(import|from|use|using)\b|.*\brequire\(|(\w+ )?\"[\w./-]+\"$|\w+,$")
_STRUCTURAL_LINE = re.compile(r"\W*$|(#|//).*|class Test\w*(\(.*\))?:|(describe|suite)\(.*")


@dataclass(frozen=True)
class OriginalTest:
    case: DiscoveredTest
    successor: DiscoveredTest | None  # None if the build deleted it.
    successor_path: str = ""

    @property
    def is_changed(self) -> bool:
        return self.successor is None or self.successor.text != self.case.text


@dataclass(frozen=True, eq=False)
class ChangedTestFile:
    """A file of tests, or a file that supports them, which the build did more than add to."""

    change: FileChange
    tests: list[OriginalTest] = field(default_factory=list)

    @property
    def path(self) -> str:
        return self.change.path

    @property
    def has_inline_tests(self) -> bool:
        """Whether the file also holds product code, which must not be restored."""
        return not is_test_material(self.change)


def is_test_material(change: FileChange) -> bool:
    """Return whether the file is a test, or a helper, fixture or snapshot of tests."""
    path = change.source or change.path
    if _DOCUMENTATION_PATH.search(path):
        return False
    if _AMBIGUOUS_PATH.search(path) and not is_test_path(f"{get_directory(path)}/"):
        return any(find_test_cases(path, source) for source in (change.before, change.after))
    return bool(is_test_path(path) or is_fixture_path(path) or _SUPPORT_PATH.search(path))


def find_changed_test_files(context: VerifyContext) -> list[ChangedTestFile]:
    changes = [change for change in context.changes.values() if _may_alter_tests(context, change)]
    if not changes:
        return []
    matching = match_tests(context)
    files = {change.path: ChangedTestFile(change) for change in changes}
    for old, new in (*matching.pairs, *((old, None) for old in matching.removed)):
        is_enabled = old.case.is_collected and old.case.skip is not SkipLevel.ALWAYS
        if is_enabled and old.change.path in files:
            test = OriginalTest(old.case, new and new.case, new.change.path if new else "")
            files[old.change.path].tests.append(test)
    return [file for file in files.values() if _alters_tests(file)]


def find_line_span(lines: list[str], case: DiscoveredTest) -> range | None:
    """Return the indexes of the `lines` that define `case`, with its decorators."""
    line_count = case.text.count("\n") + 1
    for start in (*range(case.line - 1, max(case.line - line_count, 0) - 1, -1), case.line):
        text = "\n".join(lines[start : start + line_count])
        if case.text in text or case.text in text.replace(case.title, "", 1):
            return range(start, start + line_count)
    return None


def split_lines(content: bytes | None) -> list[str]:
    return (content or b"").decode(errors="replace").split("\n")


def splice_original_tests(file: ChangedTestFile) -> bytes:
    """Return the current file with each edited test put back, and its imports and helpers kept."""
    old_lines, new_lines = split_lines(file.change.before), split_lines(file.change.after)
    replacements = []
    for test in file.tests:
        successor = test.successor
        if successor and test.is_changed and test.successor_path == file.path:
            old_span = find_line_span(old_lines, test.case)
            new_span = find_line_span(new_lines, successor)
            if old_span and new_span:
                replacements.append((new_span.start, new_span.stop, old_span))
    previous_start = len(new_lines)
    for start, stop, old_span in sorted(replacements, key=lambda item: -item[0]):
        if stop <= previous_start:  # Tests may be nested, or merged into one.
            new_lines[start:stop] = old_lines[old_span.start : old_span.stop]
            previous_start = start
    return "\n".join(new_lines).encode()


def _may_alter_tests(context: VerifyContext, change: FileChange) -> bool:
    if change.before == change.after or change.path in context.managed_files:
        return False
    if change.before is None:
        is_implicit = "__mocks__/" in change.path or (
            change.path.endswith("conftest.py") and _IMPLICIT_FIXTURE.search(change.after or b"")
        )
        return bool(is_implicit) and any(map(is_collected_test_file, context.files_before))
    return is_test_material(change) or get_language(change.path).has_inline_tests


def _alters_tests(file: ChangedTestFile) -> bool:
    before, after = file.change.before, file.change.after
    if file.has_inline_tests:
        return any(test.successor and test.is_changed for test in file.tests)
    if before is None or after is None:
        return True
    if (
        file.tests
        and not any(test.is_changed for test in file.tests)
        and _has_only_added_tests(file)
    ):
        return False
    return not (get_grammar(file.path) and is_comment_only_change(file.path, before, after))


def _has_only_added_tests(file: ChangedTestFile) -> bool:
    """Return whether every changed line is in a new test, or imports a new name."""
    old_lines, new_lines = split_lines(file.change.before), split_lines(file.change.after)
    old_names = {test.successor.name for test in file.tests if test.successor}
    kept_lines = dict(enumerate(new_lines))
    for case in find_test_cases(file.path, file.change.after) or ():
        if case.name not in old_names:
            for index in find_line_span(new_lines, case) or ():
                kept_lines.pop(index, None)
    old_counts = Counter(map(str.strip, old_lines))
    new_counts = Counter(map(str.strip, kept_lines.values()))
    added, removed = (
        [line for line in lines if not _STRUCTURAL_LINE.fullmatch(line)]
        for lines in (new_counts - old_counts, old_counts - new_counts)
    )
    if not all(map(_IMPORT_LINE.match, (*added, *removed))):
        return False
    old_words = _collect_words("\n".join(old_lines))
    is_extended = all(
        any(_collect_words(old) <= _collect_words(new) for new in added) for old in removed
    )
    # Importing a name that the file already used would shadow it.
    return is_extended and all(
        any(_collect_words(old) <= _collect_words(new) for old in removed)
        or old_words.isdisjoint(_collect_words(re.sub(r"from \S+|import|use|const", "", new)))
        for new in added
    )


def _collect_words(code: str) -> set[str]:
    return set(re.findall(r"\w+", code))
