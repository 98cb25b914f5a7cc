"""Report removed paths that docs, scripts or settings still mention, in any language."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from posixpath import normpath, splitext

from scaffold.core.findings import Finding, RuleId, make_warning
from scaffold.core.text import format_list
from scaffold.languages.file_snapshot import find_lines_containing, find_longest_word
from scaffold.languages.file_types import (
    collect_directories,
    get_directory,
    get_file_name,
    get_file_stem,
    is_fixture_path,
    is_javascript_path,
    is_python_path,
    is_test_path,
    is_vendored_or_generated,
    iter_parent_directories,
    join_path,
)
from scaffold.languages.registry import get_languages
from scaffold.verify.context import VerifyContext
from scaffold.verify.managed_files import is_workflow_file
from scaffold.verify.rules.dead_code.graphs import snapshot_current_files

STALE_PATH = RuleId("stale-path")

_HISTORICAL_FILE = re.compile(
    r"""(^|/)( change-?log | changes | history | news | release[-_]?notes | releases | upgrad(e|ing)
             | migrat(ion|ing)(-guide)? | whats-?new )([-_.][\w.-]*)?\.(mdx?|rst|txt|adoc)$
      | (^|/)( changelog | changes | history | news )$
      | (^|/)( \.changeset | changelogs?(\.d)? | newsfragments | release[-_]?notes | adrs? | blog
             | decisions | plans | versioned_docs )/
      | (^|/)( build | progress | checklist | playbook )_[^/]*\.md$
      | [.-]lock(\.\w+)?$ | \.(snap|map|patch|diff|log|svg)$ | (^|/)\.gitignore$""",
    re.VERBOSE | re.IGNORECASE,
)
_PATH_BYTES = rb"\w\x80-\xff@.+/-"
_PATH_TOKEN = re.compile(rb"[%b]+" % _PATH_BYTES)
_IMPORT_LINE = re.compile(rb"^\s*(from|import) |\bfrom\s*['\"]|\b(import|require|mock)\(")
_HISTORICAL_PHRASE = re.compile(
    rb"\b(removed|deleted|renamed|moved|formerly|previously|no longer|replaces|used to)\b", re.I
)
_PINNED_REVISION = re.compile(r"/([0-9a-f]{7,40}|v?\d+\.\d+[\w.-]*)/")
_COMMON_STEMS = {"index", "main", "app", "config", "setup", "test", "mod", "lib", "package", "foo"}


def check_stale_paths(context: VerifyContext) -> Iterator[Finding]:
    if not context.removed_files:
        return
    removed_index, snapshot = _RemovedPathIndex(context), snapshot_current_files(context)
    for path, matched_words in snapshot.search_words(
        removed_index.search_words, sorted(snapshot.files)
    ):
        content = snapshot.read_file(path)
        if b"\0" in content or is_historical_file(context, path):
            continue
        mentions = removed_index.find_mentions(path, content, matched_words)
        if mentions and not is_vendored_or_generated(path, content):
            path_list = format_list([f"`{removed_path}`" for removed_path in mentions], max_count=4)
            message = f"`{path}` still refers to {path_list}, which the build removed or moved."
            line = content.count(b"\n", 0, min(mentions.values())) + 1
            yield make_warning(
                STALE_PATH, message, path, line, fix=_suggest_fix(context, list(mentions))
            )


def is_historical_file(context: VerifyContext, path: str) -> bool:
    """Return whether `path` is a changelog, plan or similar file, where old names are expected."""
    return (
        path in context.managed_files
        or is_workflow_file(path)
        or _HISTORICAL_FILE.search(path) is not None
        or ".scaffold/" in path
    )


def _suggest_fix(context: VerifyContext, mentions: list[str]) -> str:
    change = context.removed_files.get(mentions[0])
    if len(mentions) == 1 and change and change.source:
        return f"Change the reference to `{change.path}`."
    return "Update or remove the reference."


class _RemovedPathIndex:
    """The removed files and directories, indexed by the forms in which text may mention them."""

    def __init__(self, context: VerifyContext) -> None:
        self._context = context
        self._existing_paths = context.files | collect_directories(context.files)
        missing_paths = {
            *context.removed_files,
            *collect_directories(context.removed_files),
        } - self._existing_paths
        self._removed_paths = {
            path for path in missing_paths if not os.path.lexists(context.root / path)
        }
        self._paths_with_special_characters = [
            path for path in self._removed_paths if not _PATH_TOKEN.fullmatch(os.fsencode(path))
        ]
        self._stems = {
            stem: find_longest_word(stem) for stem in map(get_file_stem, self._removed_paths)
        }
        self.search_words = set(self._stems.values()) - {""}

    def find_mentions(self, path: str, content: bytes, matched_words: set[str]) -> dict[str, int]:
        """Return the offset of the first mention in `content` of each removed path."""
        mentions: dict[str, int] = {}
        is_code = (
            is_python_path(path) or is_javascript_path(path) or path.endswith((".vue", ".svelte"))
        )
        stems = [stem for stem, word in self._stems.items() if word in matched_words]
        for offset, line in find_lines_containing(content, stems):
            if is_code and (
                not (b"/" in line or is_python_path(path)) or _IMPORT_LINE.search(line)
            ):
                continue
            raw_tokens = (
                text for text in _PATH_TOKEN.findall(line) if b"." in text or b"/" in text
            )
            tokens = (os.fsdecode(text).rstrip(".") for text in raw_tokens)
            resolved_paths = [
                self._resolve_mention(path, token, is_code)
                for token in tokens
                if any(word in token for word in matched_words)
            ]
            resolved_paths += (
                special_path
                for special_path in self._paths_with_special_characters
                if os.fsencode(special_path) in line
            )
            for removed_path in filter(None, resolved_paths):
                if not _HISTORICAL_PHRASE.search(line.replace(os.fsencode(removed_path), b"")):
                    mentions.setdefault(removed_path, offset)
        return mentions

    def _resolve_mention(self, path: str, text: str, is_code: bool) -> str | None:
        if _PINNED_REVISION.search(text):
            return None
        if "/" not in text and (module := self._resolve_module_name(text)):
            return module
        # In code, a bare file name is more often data than a project path.
        if is_code and "/" not in text:
            return None
        for directory in self._list_base_directories(path, text):
            candidate = normpath(join_path(directory, text.lstrip("/")))
            if candidate in self._existing_paths:
                return None
            if candidate in self._removed_paths and (
                candidate in self._context.removed_files or "/" in text.lstrip("/")
            ):
                return candidate
        return self._resolve_by_suffix(text.strip("/").removeprefix("./"))

    def _list_base_directories(self, path: str, text: str) -> list[str]:
        """Return the file, package and root directories that `text` may be relative to."""
        parent, *ancestors = iter_parent_directories(path)
        if "/" not in text and get_file_stem(text) in _COMMON_STEMS:
            return [parent]
        return [
            parent,
            *(directory for directory in ancestors if directory in self._package_directories),
        ]

    def _resolve_by_suffix(self, text: str) -> str | None:
        """Resolve a path suffix, or a path at the end of a URL or after a variable."""
        if text in self._unique_suffixes:
            return self._unique_suffixes[text]
        suffixes = (text.split("/", depth)[-1] for depth in range(1, text.count("/")))
        for suffix in (text, *suffixes):
            if suffix in self._existing_suffixes:
                return None
            if suffix in self._removed_paths and "/" in suffix:
                return suffix
        return None

    def _resolve_module_name(self, text: str) -> str | None:
        parts = text.split(".")
        prefixes = (".".join(parts[:length]) for length in range(len(parts), 1, -1))
        return next(
            (
                self._removed_modules[prefix]
                for prefix in prefixes
                if prefix in self._removed_modules
            ),
            None,
        )

    @cached_property
    def _package_directories(self) -> set[str]:
        manifest_names = tuple(
            name for language in get_languages() for name in language.manifest_names
        )
        return {
            "",
            *(get_directory(path) for path in self._context.files if path.endswith(manifest_names)),
        }

    @cached_property
    def _existing_suffixes(self) -> set[str]:
        names = {get_file_name(path) for path in self._removed_paths}
        return {
            suffix
            for path in self._existing_paths
            if get_file_name(path) in names
            for suffix in _list_path_suffixes(path)
        }

    @cached_property
    def _unique_suffixes(self) -> dict[str, str]:
        """Removed files by each path suffix that identifies them unambiguously."""
        files = self._removed_paths & self._context.removed_files.keys()
        counts = Counter(suffix for path in files for suffix in _list_path_suffixes(path))
        return {
            suffix: path
            for path in files
            for suffix in _list_path_suffixes(path)
            if counts[suffix] == 1 and suffix not in self._existing_suffixes
            if "/" in suffix or _has_distinctive_name(path)
        }

    @cached_property
    def _removed_modules(self) -> dict[str, str]:
        """Removed Python modules by their dotted names, unless one of that name remains."""
        remaining = {
            _derive_module_name(path) for path in self._context.files if is_python_path(path)
        }
        removed = {
            _derive_module_name(path): path for path in self._removed_paths if path.endswith(".py")
        }
        return {name: path for name, path in removed.items() if name not in remaining}


def _has_distinctive_name(path: str) -> bool:
    """Return whether the file name alone, in another directory, probably refers to `path`."""
    is_auxiliary = is_test_path(path) or is_fixture_path(path) or "example" in get_directory(path)
    return not (
        is_auxiliary or get_file_stem(path) in _COMMON_STEMS or get_file_name(path).startswith(".")
    )


def _derive_module_name(path: str) -> str:
    module_path = get_directory(path) if get_file_stem(path) == "__init__" else splitext(path)[0]
    return f"/{module_path}".rpartition("/src/")[2].strip("/").replace("/", ".")


def _list_path_suffixes(path: str) -> list[str]:
    return [path.split("/", depth)[-1] for depth in range(path.count("/") + 1)]
