"""Find git-ignored runner configuration, which takes effect but appears in no diff."""

import os
from dataclasses import replace
from posixpath import dirname, join, normpath, relpath

from scaffold.languages.file_types import collect_directories
from scaffold.languages.tool_table import TOOL_CONFIG_SPECS
from scaffold.storage.git import get_repository_prefix, run_git
from scaffold.verify.context import FileChange, VerifyContext

_CONFIG_FILE_NAMES = frozenset(
    {"conftest.py", *(name for tool in TOOL_CONFIG_SPECS for name in tool.config_files)}
)


def include_ignored_config(context: VerifyContext) -> VerifyContext:
    """Return `context` with git-ignored configuration files added to its changes."""
    ignored_changes = {}
    for path in _find_ignored_config_files(context):
        existing_change = context.changes.get(path)
        before = existing_change.before if existing_change else None
        after = (context.root / path).read_bytes()
        ignored_changes[path] = FileChange(
            path, before, after, is_certain=_was_ignored_by_build(context, path)
        )
    return (
        replace(context, changes={**context.changes, **ignored_changes})
        if ignored_changes
        else context
    )


def _find_ignored_config_files(context: VerifyContext) -> list[str]:
    directories = {"", *collect_directories(context.files)}
    paths = (
        join(directory, name)
        for directory in sorted(directories)
        for name in _list_config_names(context, directory)
    )
    return [path for path in paths if path not in context.files and (context.root / path).is_file()]


def _list_config_names(context: VerifyContext, directory: str) -> list[str]:
    try:
        return sorted(_CONFIG_FILE_NAMES.intersection(os.listdir(f"{context.root}/{directory}")))
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError:
        context.record_unread(directory, "the directory cannot be listed")
        return []


def _was_ignored_by_build(context: VerifyContext, path: str) -> bool:
    """Return whether the build added the ignore rule for `path`.

    Git's exclude files have no history.
    """
    command = ("--no-literal-pathspecs", "check-ignore", "--verbose", "-z", "--stdin")
    file = context.root / path  # Git must run in its directory, which may be in a submodule.
    stdin = os.fsencode(f"./{file.name}\0")
    if not (output := run_git(file.parent, *command, stdin=stdin, allowed_statuses=(0, 1))):
        return False
    source, _, pattern, *_ = output.split(b"\0")
    # Git prints the path relative to the repository root, which may not be the project root.
    relative_source = relpath(f"/{os.fsdecode(source)}", f"/{get_repository_prefix(file.parent)}")
    ignore_file = normpath(join(dirname(path), relative_source))
    change = context.changes.get(ignore_file)
    return bool(change and change.is_certain and pattern not in (change.before or b"").splitlines())
