"""Report new source files that nothing imports, runs or mentions."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from posixpath import splitext

from scaffold.core.findings import Finding, RuleId, make_warning
from scaffold.core.text import format_list
from scaffold.languages.file_snapshot import find_lines_containing, find_longest_word
from scaffold.languages.file_types import (
    get_directory,
    get_file_name,
    get_file_stem,
    is_fixture_path,
    is_test_path,
    is_vendored_or_generated,
)
from scaffold.languages.idioms.model import get_idioms
from scaffold.languages.import_graph import ImportGraph
from scaffold.languages.source_regions import is_product_path
from scaffold.verify.context import VerifyContext
from scaffold.verify.rules.dead_code.graphs import (
    build_import_graphs,
    list_changed_sources,
    snapshot_current_files,
)
from scaffold.verify.rules.dead_code.stale_paths import is_historical_file

UNUSED_FILE = RuleId("unused-file")

_MAX_WARNINGS_PER_DIRECTORY = 3
_STANDALONE_DIRECTORY = re.compile(
    r"(^|/)(scripts?|bin|tools|examples?|demos?|docs?|docs_src|bench\w*)/"
)
PROGRAM_PATH = re.compile(r"(^|/)(_*main_*|cli|[aA]pp|server|manage|page)\.\w+$")
_PUBLIC_API_INTENT = re.compile(r"\b(public (API|function|method|helper)s?|library|SDK)\b")
_DYNAMIC_LOADER_KEYWORDS = (
    "glob",
    "readdir",
    "require.context",
    "import(`",
    "require(`",
    "import_module(f",
)
_DYNAMIC_LOADER_CALL = re.compile(
    rb"(glob|readdir\w*|context|import|require|import_module)(<.*>)?\("
)


def check_unused_files(context: VerifyContext) -> Iterator[Finding]:
    for _, graph in build_import_graphs(context):
        changed_paths = list_changed_sources(context, graph)
        reported_paths = set(changed_paths) - context.unreported_paths
        unreferenced = {path for path in reported_paths if _requires_importer(context, graph, path)}
        # Search changed files first: they import nearly every new file, so the rest are rarely
        # read.
        for candidates in (changed_paths, graph.source_paths):
            product_paths = (path for path in candidates if not is_test_path(path))
            unreferenced -= _find_imported_paths(graph, unreferenced, product_paths)
        unreferenced -= _find_dynamically_loaded_paths(graph, unreferenced)
        test_paths = filter(is_test_path, graph.source_paths)
        tested = _find_imported_paths(graph, unreferenced, test_paths)
        unreferenced -= {path for path in tested if not _requires_caller(context, graph, path)}
        unreferenced -= _find_mentioned_paths(context, unreferenced, tested)
        yield from _report_files("Nothing imports or runs", unreferenced - tested)
        yield from _report_files("Only tests import", unreferenced & tested)


def _report_files(subject: str, paths: set[str]) -> Iterator[Finding]:
    """Yield a warning for each of `paths`, or one for a directory that has many of them."""
    paths_by_directory = defaultdict(list)
    for path in sorted(paths):
        paths_by_directory[get_directory(path)].append(path)
    for directory, siblings in paths_by_directory.items():
        if len(siblings) > _MAX_WARNINGS_PER_DIRECTORY:
            names = format_list([f"`{get_file_name(path)}`" for path in siblings], len(siblings))
            message = f"{subject} {len(siblings):,} new files in `{directory or '.'}/`: {names}."
            fix = "Import or run each file where the plan intended, or delete it."
            yield make_warning(UNUSED_FILE, message, siblings[0], fix=fix)
            continue
        for path in siblings:
            fix = "Import or run the file where the plan intended, or delete it."
            yield make_warning(UNUSED_FILE, f"{subject} the new file `{path}`.", path, fix=fix)


def _requires_caller(context: VerifyContext, graph: ImportGraph, path: str) -> bool:
    """Return whether `path` belongs to a program, as opposed to a library's public API."""
    if not is_product_path(path) or is_library_file(context, path):
        return False
    return any(
        PROGRAM_PATH.search(other) and is_product_path(other) for other in graph.source_paths
    ) or any(
        context.changes[other].before and is_product_path(other) and "__init__" not in other
        for other in list_changed_sources(context, graph)
    )


def is_library_file(context: VerifyContext, path: str) -> bool:
    """Return whether the project's layout or a step makes `path` part of a public API."""
    step_text = " ".join(step.text for step in context.steps if step.path == path)
    return bool(_PUBLIC_API_INTENT.search(step_text)) or get_idioms(path).is_library_file(
        snapshot_current_files(context), path
    )


def _requires_importer(context: VerifyContext, graph: ImportGraph, path: str) -> bool:
    if (
        context.changes[path].before is not None
        or is_test_path(path)
        or _STANDALONE_DIRECTORY.search(path)
    ):
        return False
    if is_fixture_path(path) or is_vendored_or_generated(path, context.read_after(path)):
        return False
    return not (graph.snapshot.read_file(path).startswith(b"#!") or graph.is_entry_point(path))


def _find_imported_paths(
    graph: ImportGraph, paths: set[str], candidates: Iterable[str]
) -> set[str]:
    targets = dict.fromkeys(paths)
    return {
        file
        for importer in graph.iter_candidate_importers(targets, candidates, graph.snapshot)
        for reference in graph.filter_references(importer, graph.find_references(importer), targets)
        if (file := graph.resolve_reference(importer, reference).file) != importer
    }


def _find_mentioned_paths(context: VerifyContext, paths: set[str], tested: set[str]) -> set[str]:
    """Return the `paths` that a gate, a script, a setting or a string mentions.

    For those in `tested`, a mention in a test does not count, and one in documentation does.
    """
    snapshot = snapshot_current_files(context)
    patterns = {path: _compile_mention_pattern(path) for path in paths}
    commands = "\n".join(gate.spec.command for gate in context.gates).encode()
    mentioned = {path for path in paths if patterns[path].search(commands)}
    search_words = {path: find_longest_word(get_file_stem(path)) for path in paths - mentioned}
    for file, matched_words in snapshot.search_words(
        set(search_words.values()) - {""}, snapshot.files
    ):
        for path in search_words.keys() - mentioned - {file}:
            is_ignored = is_test_path(file) if path in tested else file.endswith((".md", ".txt"))
            if is_ignored or search_words[path] not in matched_words:
                continue
            lines = find_lines_containing(snapshot.read_file(file), {search_words[path]})
            has_mention = any(patterns[path].search(line) for _, line in lines)
            if has_mention and not is_historical_file(context, file):
                mentioned.add(path)
    return mentioned


def _compile_mention_pattern(path: str) -> re.Pattern[bytes]:
    directory = re.escape(get_file_name(get_directory(path)))
    stem = re.escape(splitext(get_file_name(path))[0])
    alternatives = [
        rf"{stem}\.[cm]?(py|[jt]sx?|vue)\b",
        rf"{stem}:\w",
        rf"(resolve|join)\(.*{stem}['\"]",
    ]
    alternatives.append(rf"{directory}[./]{stem}\b" if directory else rf"(-m|import|from) {stem}\b")
    return re.compile(os.fsencode(rf"(?<!\w)({'|'.join(alternatives)})"))


def _find_dynamically_loaded_paths(graph: ImportGraph, paths: set[str]) -> set[str]:
    """Return the `paths` in a directory that code lists, or imports from by a computed name."""
    contents = map(graph.snapshot.read_file, graph.source_paths if paths else ())
    lines = (
        line
        for content in contents
        for _, line in find_lines_containing(content, _DYNAMIC_LOADER_KEYWORDS)
    )
    loader_words = {
        word
        for line in lines
        if _DYNAMIC_LOADER_CALL.search(line)
        for word in re.findall(rb"[\w-]+", line)
    }
    return {
        path
        for path in paths
        if os.fsencode(get_file_name(get_directory(path))) in loader_words - {b"src"}
    }
