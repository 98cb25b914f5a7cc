"""List the files that a session changed, according to git."""

import os
from datetime import date

from scaffold.markdown.inline import format_code_span
from scaffold.memory.layout import DOMAIN_NAMES, FRAMEWORK_NAMES, MemoryLayout
from scaffold.memory.merge_attributes import get_attributes_path
from scaffold.storage.git import list_git_paths, query_git, resolve_commit
from scaffold.storage.project import STATE_DIRECTORY

_MAX_LISTED_FILES = 40
_STATUS_LABELS = {"A": "added", "D": "deleted"}


def describe_changed_files(layout: MemoryLayout, base: str) -> list[str]:
    """Return list items for the files that differ from `base`, excluding memory files."""
    root = layout.root
    if query_git(root, "rev-parse", "--is-inside-work-tree") != "true":
        return []
    base_commit = resolve_commit(root, base or "HEAD") or resolve_commit(root)
    status_by_path = dict.fromkeys(
        list_git_paths(root, "ls-files", "-oz" if base_commit else "-coz", "--exclude-standard"),
        "added",
    )
    if base_commit:
        fields = list_git_paths(
            root, "diff", "--name-status", "--no-renames", "--relative", "-z", base_commit
        )
        status_by_path |= {
            path: _STATUS_LABELS.get(code, "modified")
            for code, path in zip(fields[::2], fields[1::2], strict=True)
        }
    memory_paths = [layout.sessions_directory, layout.logs_directory, root / STATE_DIRECTORY]
    memory_paths += map(layout.resolve_file, (*DOMAIN_NAMES, *FRAMEWORK_NAMES))
    memory_paths.append(get_attributes_path(layout))
    prefixes = tuple(f"{layout.format_path(path)}/" for path in memory_paths)
    paths = sorted(path for path in status_by_path if not f"{path}/".startswith(prefixes))
    items = [
        f"{format_code_span(_escape_path(path))} ({status_by_path[path]})"
        for path in paths[:_MAX_LISTED_FILES]
    ]
    if len(paths) > _MAX_LISTED_FILES:
        items.append(f"and {len(paths) - _MAX_LISTED_FILES:,} more")
    return items


def find_commit_before(layout: MemoryLayout, day: date) -> str:
    """Return the last commit before `day`, the fallback for a session with no recorded base."""
    return query_git(layout.root, "rev-list", "-1", f"--before={day}T00:00:00", "HEAD") or ""


def _escape_path(path: str) -> str:
    return os.fsencode(path).decode(errors="replace").replace("\n", "\\n").replace("\r", "\\r")
