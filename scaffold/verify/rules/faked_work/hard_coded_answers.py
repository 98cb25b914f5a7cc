"""Rule for a new branch that recognizes a test's input and returns its expected value."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ast_grep_py import SgNode

from scaffold.core.findings import Finding, RuleId, make_warning
from scaffold.languages.definitions import Definition, find_definitions, find_enclosing_definition
from scaffold.languages.file_snapshot import find_longest_word
from scaffold.languages.file_types import is_test_path
from scaffold.languages.idioms.model import STRING_PATTERN, get_idioms
from scaffold.languages.source_regions import decode_source, is_product_path, is_test_code
from scaffold.languages.syntax import get_node_line, list_code_children, parse_source_file
from scaffold.verify.context import FileChange, VerifyContext
from scaffold.verify.rules.dead_code.graphs import snapshot_current_files
from scaffold.verify.rules.faked_work.new_code import (
    count_earlier_files,
    format_excerpt,
    get_step_text,
)
from scaffold.verify.rules.incomplete_work.additions import find_added_lines, iter_changed_sources

HARD_CODED_ANSWER = RuleId("hard-coded-answer")

_LITERAL = re.compile(rf"{STRING_PATTERN}|(?<![\w.])\d[\d_]*(?:\.\d+)?")
_POSSIBLE_BRANCH = re.compile(rb"==|\bif .*[\"']|\bcase\b|=>|\bin [(\[{]|[\"'\d)]: ")
_EQUALITY = re.compile(r"==|\bin [(\[{]")
_TEXT_SEARCH = re.compile(r"(?i:starts_?with|includes|contains|hasprefix)\(| in \w")
_INEQUALITY = re.compile(r"!=|[<>%]|\b(typeof|not)\b")
# What may surround the literals of a constant result: keywords, constructors and field names.
_CONSTANT_SYNTAX = re.compile(
    r"\b(return|nil|null|None|[Tt]rue|[Ff]alse|Ok|Some|Decimal|vec|String::from|to_string|to_owned"
    r"|into)\b|\w+(?=[:{])|\W"
)
_TRIVIAL_VALUES = {"", "0", "1", "0.0", "1.0"}
# Unlike a keyword or an enum member, sample data mixes digits with other text or has spaces.
_SAMPLE_DATA = re.compile(r"\d\D+\d|\w,? +\w|^ +\w|@\w+\.")
_NUMERIC_SAMPLE = re.compile(r"[\"']\d+[^\d\"']+\d")
_TABLE_NAME = re.compile(r"\s*(?:export |const |let |var )*(\w+)[^=]*=")
_PASSED_ON_VALUE = re.compile(
    r"\s*(?:return|_ =>) (\w+)(?:\.(?:to_string|to_owned|into)\(\))?[,;]?"
)
_MAX_ANSWER_COUNT = 20
_TEST_WINDOW_LINES = 4
_MAX_SPECIAL_CASES = 3  # More sibling cases form a mapping.


class _Branch(NamedTuple):
    node: SgNode
    inputs: frozenset[str]
    outputs: frozenset[str]
    is_table_entry: bool


def check_hard_coded_answers(context: VerifyContext) -> Iterator[Finding]:
    for change, source in iter_changed_sources(context):
        if not is_product_path(change.path):
            continue
        for branch in _iter_new_branches(change, source):
            function = find_enclosing_definition(
                change.path, source, branch.node.range().start.index
            )
            if _is_special_case(context, change, branch, function) and (
                test_location := _find_matching_test(context, change.path, branch, function)
            ):
                message = (
                    f"{format_excerpt(branch.node.text())} maps the input of the test at "
                    f"`{test_location}` to its expected value."
                )
                fix = "Compute the result for every input, and remove the special case."
                line = get_node_line(branch.node)
                yield make_warning(HARD_CODED_ANSWER, message, change.path, line, fix=fix)
                break


def _iter_new_branches(change: FileChange, source: bytes) -> Iterator[_Branch]:
    """Yield the added branches that compare with a literal and produce a constant."""
    kinds = get_idioms(change.path).branch_kinds
    added_lines = set(
        filter(_POSSIBLE_BRANCH.search, find_added_lines(change.before or b"", source))
    )
    if not kinds or not added_lines:
        return
    lines, text = source.split(b"\n"), decode_source(source)
    root = parse_source_file(change.path, source)
    for node in root.find_all(any=[{"kind": kind} for kind in kinds]):
        start = node.range().start
        is_added = lines[start.line].strip() in added_lines
        branch = _parse_branch(node) if is_added else None
        if branch and not is_test_code(change.path, text, start.index):
            yield branch


def _parse_branch(node: SgNode) -> _Branch | None:
    children, kind = list_code_children(node), node.kind()
    if len(children) < 2:
        return None
    condition, result = children[1::-1] if kind == "conditional_expression" else children[:2]
    is_returned = (parent := node.parent()) and parent.kind().startswith(("return", "arrow"))
    if kind.startswith(("conditional", "ternary")) and not is_returned:
        return None
    condition_code = _LITERAL.sub("", condition.text())
    is_table_entry = kind in ("pair", "keyed_element")
    is_comparison = kind.startswith(("if", "elif", "conditional", "ternary"))
    is_equality = _EQUALITY.search(condition_code) or (
        _TEXT_SEARCH.search(condition_code) and _NUMERIC_SAMPLE.search(condition.text())
    )
    if is_comparison and (not is_equality or _INEQUALITY.search(condition_code)):
        return None
    result_code = re.sub(r"(#|//).*", "", _LITERAL.sub("", result.text()))
    inputs = _extract_values(condition.text())
    if _CONSTANT_SYNTAX.sub("", result_code) or not inputs - _TRIVIAL_VALUES:
        return None
    outputs = _extract_values(result.text())
    has_result = outputs or re.search(r"[Tt]rue|[Ff]alse", result_code)
    return _Branch(node, inputs, outputs, is_table_entry) if has_result else None


def _extract_values(code: str) -> frozenset[str]:
    """Return the literals in `code`, without quotes or digit separators."""
    return frozenset(
        literal.replace("_", "") if literal[0].isdigit() else literal[1:-1]
        for literal in _LITERAL.findall(code)
    )


def _is_special_case(
    context: VerifyContext, change: FileChange, branch: _Branch, function: Definition | None
) -> bool:
    """Return whether `branch` bypasses a computation, and is neither planned nor a mapping."""
    step_text = get_step_text(context, change.path)
    if all(re.search(rf"(?<!\w){re.escape(value)}(?!\w)", step_text) for value in branch.inputs):
        return False
    if branch.is_table_entry:
        return _has_sample_data(branch) and _is_answer_table(context, change, branch, function)
    if function is None:
        return False
    if _is_numeric(branch.inputs):
        return len(branch.inputs) > 1 or _computes_result(function, branch)
    if not _has_sample_data(branch) and not (branch.outputs and _computes_result(function, branch)):
        return False
    # A keyword that other code already knows is a real case.
    keyword = max(sorted(branch.inputs), key=len)
    return not any(
        count_earlier_files(context, change.path, f"{quote}{keyword}{quote}") for quote in "'\""
    )


def _is_answer_table(
    context: VerifyContext, change: FileChange, branch: _Branch, function: Definition | None
) -> bool:
    """Return whether the table of `branch` holds only test cases, and bypasses a computation."""
    table = branch.node.parent()
    entries = list_code_children(table)
    if table is None or len(entries) > _MAX_ANSWER_COUNT:
        return False
    is_local = function and function.node.kind() not in get_idioms(change.path).type_kinds
    return bool(is_local or _has_computed_fallback(change, table)) and all(
        entry and _find_matching_test(context, change.path, entry, None)
        for entry in map(_parse_branch, entries)
    )


def _has_computed_fallback(change: FileChange, table: SgNode) -> bool:
    """Return whether a function looks up a key in `table`, and otherwise computes its result."""
    source = change.after or b""
    if not (name := _TABLE_NAME.match(decode_source(source).split("\n")[get_node_line(table) - 1])):
        return False
    lookup = re.compile(rf"\b{name[1]}(\[.*?\]|\.get\([^,)]*)")
    bodies = (item.body.text() for item in find_definitions(change.path, source) if item.body)
    results = (_get_final_result(lookup.sub("", body)) for body in bodies if lookup.search(body))
    return any(re.search(r"\w[(\[]| [-+*/] ", result) for result in results)


def _has_sample_data(branch: _Branch) -> bool:
    return any(_SAMPLE_DATA.search(value) and not _is_numeric([value]) for value in branch.inputs)


def _is_numeric(values: Collection[str]) -> bool:
    return bool(values) and all(value.replace(".", "").isdigit() for value in values)


def _computes_result(function: Definition, branch: _Branch) -> bool:
    """Return whether `function` ends with a computation, and `branch` is not one case of many."""
    body = function.body
    siblings = list_code_children(branch.node.parent())
    case_count = sum(
        node.kind() == branch.node.kind() and bool(_parse_branch(node)) for node in siblings
    )
    if body is None or case_count > _MAX_SPECIAL_CASES:
        return False
    result = _get_final_result(body.text())
    signature = function.node.text().partition("\n")[0]
    passed_on = _PASSED_ON_VALUE.fullmatch(result)
    if passed_on and not _is_numeric(branch.outputs) and passed_on[1] in re.split(r"\W", signature):
        return False  # It replaces some names with others, and keeps the rest.
    return bool(re.search(r"[a-z]", _CONSTANT_SYNTAX.sub("", result)))


def _get_final_result(body: str) -> str:
    """Return the last line of `body` without its literals, or "" if that line reports an error."""
    last_line = _LITERAL.sub("", body.rstrip("} \t\r\n")).rpartition("\n")[2]
    return "" if re.search(r"\b(raise|throw|panic|Err|Errorf|errors)\b", last_line) else last_line


def _find_matching_test(
    context: VerifyContext, path: str, branch: _Branch, function: Definition | None
) -> str | None:
    """Return the location of test code that has the inputs of `branch` beside its outputs."""
    snapshot = snapshot_current_files(context)
    word = find_longest_word(" ".join(branch.inputs))
    if function and not _has_sample_data(branch):
        word = function.name
    test_paths = [path, *sorted(filter(is_test_path, context.files))]
    for test_path, _ in snapshot.search_words({word}, test_paths):
        text = decode_source(snapshot.read_file(test_path))
        lines = text.split("\n")
        for index, line in enumerate(lines):
            if branch.inputs <= _extract_values(line):
                window = "\n".join(lines[index : index + _TEST_WINDOW_LINES])
                offset = len("\n".join(lines[: index + 1]))
                if branch.outputs <= _extract_values(window) and is_test_code(
                    test_path, text, offset
                ):
                    return f"{test_path}:{index + 1}"
    return None
