"""Apply the `outside-plan` rule to the working tree while a build is in progress."""

import os
from collections.abc import Collection

from scaffold.core.errors import ScaffoldError
from scaffold.core.kinds import StepAction
from scaffold.documents.build import Build
from scaffold.progress.add_steps import FileAction
from scaffold.progress.seal.model import Seal, read_seal
from scaffold.progress.substitution import bind_placeholders
from scaffold.storage.digests import hash_blob, hash_file
from scaffold.storage.git import query_git
from scaffold.verify.context import FileChange, VerifyContext
from scaffold.verify.managed_files import find_managed_files
from scaffold.verify.rules.incomplete_work.files import (
    check_unplanned_changes,
    list_unplanned_paths,
)

_EMPTY_DIGEST = hash_blob(b"")


def find_unplanned_files(build: Build, seal: Seal | None, paths: Collection[str]) -> list[str]:
    """Return the `paths` that no step declares, except temporary and scaffold-managed files."""
    root = build.root
    managed_paths = find_managed_files(root, seal, paths)
    missing_paths = {path for path in paths if not os.path.lexists(root / path)}
    transient_paths = missing_paths and missing_paths - set(
        (query_git(root, "ls-files", "-dz") or "").split("\0")
    )

    def is_unplanned(path: str) -> bool:
        change = FileChange(path, None, b"" if hash_file(root / path) == _EMPTY_DIGEST else b"\0")
        context = VerifyContext(root, (), (), {path: change}, frozenset(), managed_paths)
        return path not in build.steps_by_path and any(check_unplanned_changes(context))

    return sorted(filter(is_unplanned, set(paths) - transient_paths))


def list_unplanned_actions(build: Build) -> list[FileAction]:
    """Return an action for each change that `verify` would report as outside the plan."""
    from scaffold.verify.context_builder import build_verify_context

    seal = read_seal(build)
    build = bind_placeholders(build, seal, build.steps)
    if (context := build_verify_context(build, seal)) is None:
        fix = "Name the files, as in `scaffold add PATH PATH`."
        raise ScaffoldError("Finding the changed files needs git and a seal.", fix=fix)
    actions = []
    for path in list_unplanned_paths(context):
        source = context.changes[path].source
        if source and path in build.steps_by_path:
            actions.append(FileAction(source, StepAction.DELETE))
        elif source and source not in build.steps_by_path:
            actions.append(FileAction(path, StepAction.RENAME, source))
        else:
            actions.append(FileAction(path))
    return actions
