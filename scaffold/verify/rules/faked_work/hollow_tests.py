"""Rules for new tests that pass without checking the product's behavior."""

import re
from collections import defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from posixpath import normpath

from scaffold.core.findings import Finding, RuleId, make_warning
from scaffold.languages.cases import AssertionLevel, format_test_titles
from scaffold.languages.definitions import Definition, find_definitions
from scaffold.languages.discovery import find_test_cases
from scaffold.languages.file_types import get_file_stem
from scaffold.languages.idioms.model import STRING_PATTERN, get_idioms
from scaffold.languages.registry import get_language
from scaffold.languages.source_regions import decode_source, is_product_path, is_test_code
from scaffold.languages.syntax import get_node_line
from scaffold.verify.context import FileChange, VerifyContext
from scaffold.verify.rules.case_matching import LocatedTest, match_tests
from scaffold.verify.rules.faked_work.new_code import NewMatch, iter_new_matches, report_per_file
from scaffold.verify.rules.incomplete_work.additions import iter_changed_sources

TEST_ACCEPTS_ANY_ERROR = RuleId("test-accepts-any-error")
TEST_OF_COPY = RuleId("test-of-copy")
TEST_READS_SOURCE = RuleId("test-reads-source")

_ASSERTION = re.compile(r"\bassert|\bexpect\(|\bt\.(Error|Fatal)|\brequire\.")
_TEXT_SEARCH = re.compile(
    r"(?<!not)\.to(Contain|Match)\(|\.(includes|contains|Contains|match)\(|assert(In|Regex)\("
    r"|assert .*(?<! not) in \w|re\.search\("
)
_TEMPORARY_PATH = re.compile(r"te?mp|out(put)?_?(dir|path)|dest|generated", re.IGNORECASE)
_MIN_NAMESAKE_SIMILARITY = 0.5
_MIN_RENAMED_SIMILARITY = 0.85
_MIN_RENAMED_TOKEN_COUNT = 15


def check_tests_accepting_any_error(context: VerifyContext) -> Iterator[Finding]:
    matches = iter_new_matches(context, "test", lambda idioms: idioms.any_error_pattern)
    return report_per_file(
        TEST_ACCEPTS_ANY_ERROR,
        filter(_accepts_any_error, matches),
        "lets the test pass on any error",
        "Let unexpected errors fail the test, or assert on the expected error's type or message.",
    )


def check_loosened_error_assertions(context: VerifyContext) -> Iterator[Finding]:
    """Report existing tests that asserted which error occurs, and now only that one does."""
    cases_by_path = defaultdict(list)
    for old_test, new_test in match_tests(context).pairs:
        if old_test.case.text != new_test.case.text:
            old_bare_count, old_specific_count = _count_error_assertions(old_test)
            bare_count, specific_count = _count_error_assertions(new_test)
            if bare_count > old_bare_count and specific_count < old_specific_count:
                cases_by_path[new_test.change.path].append(new_test.case)
    for path, cases in cases_by_path.items():
        message = f"The build changed {format_test_titles(cases)} to pass on any error."
        fix = "Assert on the expected error's type or message, as before."
        yield make_warning(TEST_ACCEPTS_ANY_ERROR, message, path, cases[0].line, fix=fix)


def _count_error_assertions(test: LocatedTest) -> tuple[int, int]:
    """Return how many assertions in `test` accept any error, and how many a specific one."""
    pattern = get_idioms(test.change.path).error_assertion_pattern
    matches = list(re.finditer(pattern, test.case.text, re.MULTILINE))
    specific_count = sum(match.lastindex is not None for match in matches)
    return len(matches) - specific_count, specific_count


def _accepts_any_error(match: NewMatch) -> bool:
    cases = find_test_cases(match.change.path, match.source) or ()
    case = max(
        (case for case in cases if case.line <= match.line),
        default=None,
        key=lambda case: case.line,
    )
    if match.comment or not case or match.match[0].strip() not in case.text:
        return False
    if case.classify_assertions() is AssertionLevel.NONE:
        return False  # `test-asserts-nothing` reports it.
    handler = match.match.groupdict().get("handler")
    if handler is None:
        return True
    statement = next(
        (node for node in match.nodes[::-1] if node.kind() in ("try_statement", "match_block")),
        None,
    )
    if statement is None:
        return False
    text = match.match.string
    guarded_code = text[statement.range().start.index : match.match.start()]
    remaining_code = text[match.match.end() : statement.range().end.index].partition("finally")[0]
    if _ASSERTION.search(remaining_code):
        return False
    # A handler around cleanup code discards no assertion.
    return bool(_ASSERTION.search(guarded_code) or _ASSERTION.search(handler))


def check_tests_reading_source(context: VerifyContext) -> Iterator[Finding]:
    file_reads = iter_new_matches(
        context, "test", lambda idioms: rf"(?:{idioms.file_read_pattern}).*"
    )
    source_reads = iter_new_matches(context, "test", lambda idioms: idioms.source_read_pattern)
    matches = (
        match
        for match in (
            *(read for read in file_reads if _reads_changed_source(context, read)),
            *source_reads,
        )
        if not match.comment and _TEXT_SEARCH.search(match.match.string, _find_line_start(match))
    )
    return report_per_file(
        TEST_READS_SOURCE,
        sorted(matches, key=lambda match: (match.change.path, match.line)),
        "reads source text, so the test passes whether or not the code works",
        "Run the code, and assert on its result.",
    )


def _find_line_start(match: NewMatch) -> int:
    return match.match.string.rfind("\n", 0, match.match.start()) + 1


def _reads_changed_source(context: VerifyContext, match: NewMatch) -> bool:
    """Return whether the call, or a variable in it, names a product file that the build changed."""
    call = next(
        (node for node in match.nodes[::-1] if re.match("call|macro_inv", node.kind())), None
    )
    code = call.text() if call else ""
    for name in set(re.findall(r"\b[A-Za-z_]\w*", re.sub(STRING_PATTERN, "", code))):
        code += "".join(re.findall(rf"\b{name} :?= .*", match.match.string)[:1])
    literals = (normpath(literal[1:-1]) for literal in re.findall(STRING_PATTERN, code))
    suffixes = tuple(f"/{literal.lstrip('./')}" for literal in literals)
    return not _TEMPORARY_PATH.search(re.sub(STRING_PATTERN, "", code)) and any(
        f"/{change.path}".endswith(suffixes) and is_product_path(change.path)
        for change, _ in iter_changed_sources(context)
    )


def check_tests_of_copies(context: VerifyContext) -> Iterator[Finding]:
    for change, source in iter_changed_sources(context):
        for copy in _iter_new_test_helpers(change, source):
            if original := _find_original(context, change.path, source, copy):
                message = (
                    f"The tests call `{copy.name}`, their own copy of code in `{original}`, "
                    "so they pass whether or not that code works."
                )
                fix = "Import the product's code, and delete the copy."
                line = get_node_line(copy.node)
                yield make_warning(TEST_OF_COPY, message, change.path, line, fix=fix)
                break


def _iter_new_test_helpers(change: FileChange, source: bytes) -> Iterator[Definition]:
    """Yield the new functions and classes in test code that a test calls by name."""
    cases = find_test_cases(change.path, source)
    if not cases:
        return
    text, titles = decode_source(source), {case.title for case in cases}
    old_definitions = find_definitions(change.path, change.before or b"")
    known_names = titles | {definition.name for definition in old_definitions}
    for definition in find_definitions(change.path, source):
        if (
            definition.is_method
            or definition.is_called_implicitly
            or definition.name in known_names
        ):
            continue
        call = re.compile(rf"(?<![\w.]){re.escape(definition.name)}\(")
        if is_test_code(change.path, text, definition.span.start) and any(
            call.search(case.text) for case in cases
        ):
            yield definition


def _find_original(
    context: VerifyContext, test_path: str, test_source: bytes, copy: Definition
) -> str | None:
    """Return the changed or namesake product file that defines what `copy` duplicates."""
    subject = re.sub(r"^test_|_test$", "", get_file_stem(test_path))
    namesakes = (
        path for path in context.files if subject in path and get_file_stem(path) == subject
    )
    test_text = decode_source(test_source)
    for path in sorted({*context.changes, *namesakes}):
        if get_language(path) is not get_language(test_path) or not is_product_path(path):
            continue
        source = context.read_after(path) or b""
        for original in find_definitions(path, source):
            if _is_copy(copy, original, test_text) and not is_test_code(
                path, decode_source(source), original.span.start
            ):
                return path
    return None


def _is_copy(copy: Definition, original: Definition, test_text: str) -> bool:
    copy_tokens, original_tokens = _tokenize_body(copy), _tokenize_body(original)
    if copy.name == original.name:
        is_wrapper = re.search(
            rf"[.:]{re.escape(copy.name)}\(|\b{re.escape(copy.name)} as ", test_text
        )
        threshold = _MIN_NAMESAKE_SIMILARITY
    else:
        # A reference implementation is compared with the original, so the tests name both.
        is_wrapper = re.search(
            rf"\b{re.escape(original.name)}\(", test_text.replace(original.node.text(), "")
        )
        threshold = _MIN_RENAMED_SIMILARITY if len(copy_tokens) >= _MIN_RENAMED_TOKEN_COUNT else 2
    matcher = SequenceMatcher(None, copy_tokens, original_tokens, autojunk=False)
    return not is_wrapper and matcher.quick_ratio() >= threshold and matcher.ratio() >= threshold


def _tokenize_body(definition: Definition) -> list[str]:
    body = definition.body
    code = re.sub(r'(?s:""".*?""")|(#|//) .*', "", body.text() if body else "")
    return re.findall(r"\w+|[^\w\s]", code)
