"""List the files and directories that `recall` searches by default."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from scaffold.agents.notes import AGENT_NOTE_PATHS
from scaffold.core.errors import ScaffoldError
from scaffold.memory.layout import DOMAIN_NAMES, FRAMEWORK_NAMES, MemoryLayout
from scaffold.memory.recall.dates import find_file_date
from scaffold.memory.recall.file_scan import FileScan
from scaffold.storage.project import find_document_sets, list_document_directories

_DOCUMENTATION_DIRECTORIES = ("docs", "doc", "documentation", "architecture", "design")
_DOCUMENTATION_DEPTH = 2  # Reaches `docs/architecture/decisions`.
_RECORD_NAME_WORDS = {"adr", "adrs", "decision", "decisions"}


def scan_search_paths(layout: MemoryLayout, search_paths: Sequence[Path]) -> FileScan:
    """Scan `search_paths`, which are relative to the root, or else the default paths."""
    for path in search_paths:
        if not (layout.root / path).exists():
            raise ScaffoldError(
                "The search path does not exist.", fix="Correct the --in path.", path=path
            )
    return FileScan(layout.root, search_paths or _list_default_search_paths(layout))


def _list_default_search_paths(layout: MemoryLayout) -> list[Path]:
    """Return paths that exist, and every configured one so that a missing one is reported."""
    root = layout.root
    candidates = [
        layout.sessions_directory,
        *_list_memory_paths(layout),
        *_list_build_files(root),
        *_iter_record_paths(os.fspath(root), depth=0),
        *_list_agent_notes(root),
        *([layout.vault_directory] if layout.vault_directory else []),
    ]
    paths = [*filter(os.path.lexists, candidates), *layout.extra_search_paths]
    return list(dict.fromkeys(paths))


def is_record_name(name: str) -> bool:
    """Return whether a file or directory name denotes decision records, as `adr-001.md` does."""
    words = name.lower().replace("_", "-").replace(".", "-").replace(" ", "-").split("-")
    return not _RECORD_NAME_WORDS.isdisjoint(word.rstrip("0123456789") for word in words)


def _list_memory_paths(layout: MemoryLayout) -> list[Path]:
    if layout.directory != layout.root:
        return [layout.directory]
    # The root also holds the project's code and docs, so only the memory files are selected.
    return [
        *map(layout.resolve_file, (*DOMAIN_NAMES, *FRAMEWORK_NAMES)),
        layout.logs_directory,
        layout.root / "memory",
        *(path for path in layout.root.glob("[12]*.md") if find_file_date(path.name)),
    ]


def _list_build_files(root: Path) -> list[Path]:
    return [
        root / directory / name
        for directory in list_document_directories(root)
        for build in find_document_sets(root / directory).values()
        for name in build.values()
    ]


def _list_agent_notes(root: Path) -> list[Path]:
    """Omit symlinks: CLAUDE.md often links to AGENTS.md, and a clone's link could go anywhere."""
    paths = (os.path.join(root, name) for name in AGENT_NOTE_PATHS)
    return [Path(path) for path in paths if os.path.exists(path) and not os.path.islink(path)]


def _iter_record_paths(directory: str, depth: int) -> Iterator[Path]:
    """Yield the decision records in the root and in its documentation directories."""
    try:
        entries = list(os.scandir(directory))
    except OSError:
        return
    for entry in entries:
        name = entry.name.lower()
        is_directory = entry.is_dir(follow_symlinks=False)
        if name.startswith(".") or not (is_directory or name.endswith(".md")):
            continue
        if ("adr" in name or "decision" in name) and is_record_name(name):
            yield Path(entry.path)
        elif is_directory and (
            0 < depth < _DOCUMENTATION_DEPTH or (depth == 0 and name in _DOCUMENTATION_DIRECTORIES)
        ):
            yield from _iter_record_paths(entry.path, depth + 1)
