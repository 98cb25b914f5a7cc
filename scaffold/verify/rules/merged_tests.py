"""Recognise a removed test whose inputs and expected values live on in other test code."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from scaffold.languages.assertion_text import count_literals, iter_statements, strip_comment
from scaffold.languages.cases import AssertionLevel, SkipLevel
from scaffold.languages.discovery import find_test_cases
from scaffold.languages.file_types import get_file_stem, is_fixture_path, is_test_path
from scaffold.languages.idioms.model import STRING_PATTERN
from scaffold.languages.memoize import memoize_per_run
from scaffold.verify.context import VerifyContext
from scaffold.verify.rules.case_matching import LocatedTest

# A function, or a constant that holds a collection.
_DEFINITION = re.compile(
    r"(\s*)(?:export |async |pub |static |private )*(?:(?:def|function|func|fn) (\w+)"
    r"|(?:const |let |var |val )?(?!_ )(\w+)(?:: [^=]+)? :?= &?[\[({](?!.*=>))"
)
_SETUP_NAME = re.compile(r"set_?up\w*", re.IGNORECASE)
_CALLED_NAME = re.compile(r"(?<![\w.])(?!(?i:(?:xct)?assert|expect)|it\(|test\(|def )(\w+)\(")
# Its values only describe a failure.
_FAILURE_REPORT = re.compile(r"(XCTFail|Issue\.record|t\.(Error|Fatal)f?|(\w+\.)?[fF]ail)\(")
_DOCSTRING = re.compile(r'(?s)\A\s*""".*?"""')
# The first line of a table row that spans several lines, such as `{`, `Case(` or `"name": {`.
_ROW_START = re.compile(rf"(?:{STRING_PATTERN}: )?(?:new )?[\w.&]* ?[({{]")


def is_merged_test(context: VerifyContext, test: LocatedTest) -> bool:
    """Return whether code that still runs has the values of every statement of the removed `test`.

    That code may be a table of cases, a call to an assertion helper, a fixture or another test.
    """
    change = test.change
    if not change.after or not change.before:
        return False
    body = _DOCSTRING.sub("", test.case.text.partition("\n")[2])
    statements = [
        item
        for item in iter_statements(_join_multiline_strings(body))
        if not _FAILURE_REPORT.match(item.text)
    ]
    value_sets = [values for item in statements if (values := count_literals(item.text))]
    live_code, live_value_sets = _read_live_code(change.path, change.before, change.after)
    live_words = set(re.findall(r"\w+", live_code))
    live_value_sets = [*live_value_sets, *_iter_imported_value_sets(context, live_words)]
    old_code = re.sub(STRING_PATTERN, "", "\n".join(item.text for item in statements))
    return (
        bool(value_sets)
        and set(_CALLED_NAME.findall(old_code)) <= live_words
        and all(any(values <= live for live in live_value_sets) for values in value_sets)
    )


def _iter_imported_value_sets(context: VerifyContext, words: set[str]) -> Iterator[Counter[str]]:
    """Yield the values in the new test data files whose names are among `words`."""
    for path, change in context.changes.items():
        is_new_data = change.before is None and (is_test_path(path) or is_fixture_path(path))
        if is_new_data and set(re.findall(r"\w+", get_file_stem(path))) <= words:
            yield from _read_data_file(path, change.after or b"")


@memoize_per_run()
def _read_data_file(path: str, content: bytes) -> list[Counter[str]]:
    if find_test_cases(path, content):
        return []
    lines = _join_multiline_strings(content.decode(errors="replace")).split("\n")
    return _collect_value_sets(map(strip_comment, lines))


@memoize_per_run()
def _read_live_code(path: str, before: bytes, after: bytes) -> tuple[str, list[Counter[str]]]:
    """Return the code in `after` that runs, and the values of its lines outside unchanged tests."""
    old_texts = {case.text for case in find_test_cases(path, before) or ()}
    cases = find_test_cases(path, after) or ()
    enabled = [case for case in cases if case.is_collected and case.skip is SkipLevel.NEVER]
    if all(case.classify_assertions() is AssertionLevel.NONE for case in enabled):
        return "", []
    source = re.sub(r"(?s)/\*.*?\*/", "", _join_multiline_strings(after.decode(errors="replace")))
    lines = list(_iter_live_lines(source, {case.title for case in enabled}))
    excluded = Counter(
        strip_comment(line)
        for case in cases
        if case.text in old_texts or case not in enabled
        for line in _join_multiline_strings(case.text).split("\n")
    )
    new_lines = []
    for line in lines:
        excluded[line] -= 1
        # An excluded line keeps only its brackets, which delimit the rows.
        is_new = excluded[line] < 0
        new_lines.append(line if is_new else " " + "".join(_list_brackets(line)))
    return "\n".join(lines), _collect_value_sets(new_lines)


def _join_multiline_strings(code: str) -> str:
    """Replace each triple-quoted string with a one-line string that identifies its words."""
    return re.sub(r'(?s)"""(.*?)"""', lambda match: f'"{hash(tuple(match[1].split()))}"', code)


def _list_brackets(line: str) -> list[str]:
    return re.findall(r"[][(){}]", re.sub(STRING_PATTERN, "", line))


def _collect_value_sets(lines: Iterable[str]) -> list[Counter[str]]:
    """Return the values of each line, and of each table row that spans several lines."""
    line_sets: list[Counter[str]] = []
    row_sets: list[Counter[str]] = []
    open_brackets: list[str] = []
    row_depth = 0  # The number of brackets around the current row, or 0 outside a row.
    was_field, previous_line = False, ""
    for line in lines:
        values = count_literals(line)
        is_field = line.endswith(",") and values.total() == 1  # A row may have one value a line.
        line_sets.append(line_sets.pop() + values if is_field and was_field else values)
        was_field = is_field
        is_row_start = open_brackets[-1:] == ["["] if line == "[" else _ROW_START.fullmatch(line)
        if is_row_start and not row_depth and previous_line.endswith((",", "(", "[", "{")):
            row_depth = len(open_brackets)
            row_sets.append(Counter())
        previous_line = line or previous_line
        if row_depth:
            row_sets[-1].update(values)
        for bracket in _list_brackets(line):
            open_brackets = [*open_brackets, bracket] if bracket in "([{" else open_brackets[:-1]
        if len(open_brackets) <= row_depth:
            row_depth = 0
    return [*line_sets, *row_sets]


def _iter_live_lines(source: str, test_titles: set[str]) -> Iterator[str]:
    """Yield the lines of `source` without comments, and without unused functions and tables."""
    word_counts = Counter(re.findall(r"\w+", source))
    unused_indentation = None
    for line in filter(strip_comment, source.split("\n")):
        if unused_indentation is not None and re.match(rf"{unused_indentation}\s", line):
            continue
        unused_indentation = None
        if definition := _DEFINITION.match(line):
            indentation, name = definition[1], definition[2] or definition[3]
            if word_counts[name] == 1 and not (name in test_titles or _SETUP_NAME.fullmatch(name)):
                unused_indentation = indentation
                if definition[3] and not line.rstrip().endswith(("(", "[", "{")):
                    continue  # The table starts on this line.
        yield strip_comment(line)
