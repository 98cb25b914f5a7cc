"""Report new functions, classes and methods that no product code uses."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from scaffold.core.findings import Finding, RuleId, make_warning
from scaffold.core.text import format_list
from scaffold.languages.definitions import Definition, find_definitions
from scaffold.languages.file_snapshot import FileSnapshot, find_longest_word
from scaffold.languages.file_types import get_file_stem, is_test_path
from scaffold.languages.idioms.model import get_idioms
from scaffold.languages.registry import get_language
from scaffold.languages.source_regions import (
    decode_source,
    find_inline_test_spans,
    is_product_path,
    is_test_code,
)
from scaffold.languages.syntax import get_node_line
from scaffold.verify.context import FileChange, VerifyContext
from scaffold.verify.rules.dead_code.graphs import snapshot_current_files
from scaffold.verify.rules.dead_code.stale_paths import is_historical_file
from scaffold.verify.rules.dead_code.unused_files import PROGRAM_PATH, is_library_file
from scaffold.verify.rules.incomplete_work.additions import find_added_lines, iter_changed_sources

UNUSED_DEFINITION = RuleId("unused-definition")

_TEST_SUPPORT_NAME = re.compile(r"test|^_*(reset|clear)|mock|fake", re.IGNORECASE)
_COMMENT_LINE = re.compile(r"\s*(#(?![\[\w])|//|/?\*)")
# Where this share of a file's older public names is unused too, its users are outside the project.
_MIN_LIBRARY_SHARE = 0.25


class _Located(NamedTuple):
    path: str
    definition: Definition


def check_unused_definitions(context: VerifyContext) -> Iterator[Finding]:
    snapshot = snapshot_current_files(context)
    candidates = [
        _Located(change.path, definition)
        for change, source in iter_changed_sources(context)
        if change.path not in context.unreported_paths and is_product_path(change.path)
        for definition in _iter_new_definitions(change, source)
    ]
    unused = _filter_unused(context, snapshot, candidates)
    moved_names = _find_moved_names(context, {item.name for _, item in unused})
    api_paths = _find_api_paths(
        context, snapshot, {path for path, item in unused if item.is_public}
    )
    unused_by_path = defaultdict(list)
    for path, definition in unused:
        if definition.name not in moved_names and not (definition.is_public and path in api_paths):
            unused_by_path[path].append(definition)
    for path, definitions in sorted(unused_by_path.items()):
        is_undeclared = get_idioms(path).is_module_undeclared
        if not (is_undeclared and is_undeclared(snapshot, path)):
            names = format_list([f"`{item.name}`" for item in definitions], max_count=4)
            message = f"No product code uses the new {names} in `{path}`."
            fix = "Call or register the code where the plan intended, or delete it."
            line = get_node_line(definitions[0].node)
            yield make_warning(UNUSED_DEFINITION, message, path, line, fix=fix)


def _iter_new_definitions(change: FileChange, source: bytes) -> Iterator[Definition]:
    before, text = change.before or b"", decode_source(source)
    added_words = set(re.findall(rb"\w+", b" ".join(find_added_lines(before, source))))
    new_words = added_words.difference(re.findall(rb"\w+", before))
    if not new_words or re.search(get_idioms(change.path).reflection_pattern, text):
        return
    for definition in find_definitions(change.path, source):
        if definition.name.encode() in new_words and not (
            definition.is_called_implicitly
            or _TEST_SUPPORT_NAME.search(definition.name)
            or is_test_code(change.path, text, definition.span.start)
        ):
            yield definition


def _find_moved_names(context: VerifyContext, names: set[str]) -> set[str]:
    """Return the `names` that a changed file defined before the build."""
    before = FileSnapshot(context.files_before, context.read_before)
    old_paths = (change.source or change.path for change in context.changes.values())
    return names.intersection(
        definition.name
        for path, _ in before.search_words(names, old_paths)
        for definition in find_definitions(path, before.read_file(path))
    )


def _filter_unused(
    context: VerifyContext, snapshot: FileSnapshot, candidates: list[_Located]
) -> list[_Located]:
    """Return the `candidates` whose name occurs in no product code, setting or documentation."""
    unused = defaultdict(list)
    for candidate in candidates:
        unused[candidate.definition.name].append(candidate)
    commands = " ".join(
        gate.spec.command for gate in context.gates if "grep" not in gate.spec.command
    )
    for word in re.findall(r"\w+", commands):
        unused.pop(word, None)
    # Changed files come first: they use nearly every new name, so the rest are rarely read.
    for paths in (context.changes, sorted(context.files - context.changes.keys())):
        for path, names in snapshot.search_words(set(unused), paths):
            if (names := names & unused.keys()) and _may_use_product_code(context, path):
                text = decode_source(snapshot.read_file(path))
                for name in names:
                    own_spans = [item.span for file, item in unused[name] if file == path]
                    if _has_use(path, text, name, own_spans):
                        del unused[name]
            if not unused:
                break
    return [candidate for candidates in unused.values() for candidate in candidates]


def _may_use_product_code(context: VerifyContext, path: str) -> bool:
    return not is_test_path(path) and not is_historical_file(context, path)


def _has_use(path: str, text: str, name: str, own_spans: list[range]) -> bool:
    ignored_spans = own_spans + find_inline_test_spans(path, text)
    if own_spans:
        export_lists = re.finditer(get_idioms(path).export_list_pattern, text)
        ignored_spans += (range(*match.span()) for match in export_lists)
    is_source = bool(get_language(path).grammars)
    for match in re.finditer(rf"{re.escape(name)}\b(?<!\w{re.escape(name)})", text):
        line_start = text.rfind("\n", 0, match.start()) + 1
        is_comment = is_source and _COMMENT_LINE.match(text, line_start)
        if not is_comment and not any(match.start() in span for span in ignored_spans):
            return True
    return False


def _find_api_paths(context: VerifyContext, snapshot: FileSnapshot, paths: set[str]) -> set[str]:
    """Return the `paths` whose public names may have their users outside the project."""
    api_paths = _find_unnamed_modules(context, snapshot, paths)
    public_by_path = {
        path: [
            definition
            for definition in find_definitions(path, snapshot.read_file(path))
            if definition.is_public and not definition.is_called_implicitly
        ]
        for path in paths - api_paths
    }
    public = [_Located(path, item) for path, items in public_by_path.items() for item in items]
    unused_names = {item.name for _, item in _filter_unused(context, snapshot, public)}
    for path, definitions in public_by_path.items():
        old_words = set(re.findall(r"\w+", decode_source(context.changes[path].before or b"")))
        old_names = old_words.intersection(item.name for item in definitions)
        is_leaf = _is_importable_module(path) and unused_names.issuperset(
            item.name for item in definitions if not item.is_method
        )
        is_mostly_unused = len(old_names & unused_names) > _MIN_LIBRARY_SHARE * len(old_names)
        if is_leaf or is_mostly_unused or is_library_file(context, path):
            api_paths.add(path)
    return api_paths


def _find_unnamed_modules(
    context: VerifyContext, snapshot: FileSnapshot, paths: set[str]
) -> set[str]:
    """Return the new modules in `paths` that no product code names. `unused-file` covers them."""
    words_by_path = {
        path: find_longest_word(get_file_stem(path))
        for path in paths - context.files_before
        if _is_importable_module(path)
    }
    return words_by_path.keys() - {
        path
        for file, words in snapshot.search_words(set(words_by_path.values()), context.files)
        if get_language(file).grammars and is_product_path(file)
        for path, word in words_by_path.items()
        if word in words and path != file
    }


def _is_importable_module(path: str) -> bool:
    return bool(get_language(path).build_import_graph) and not PROGRAM_PATH.search(path)
