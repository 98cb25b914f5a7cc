"""Distinguish a deleted seal from a build that never had one."""

import shlex
from pathlib import Path

from scaffold.core.errors import ScaffoldError
from scaffold.documents.build import Build
from scaffold.progress.seal.model import get_seal_path
from scaffold.storage.git import is_git_repository, query_git_checked
from scaffold.storage.project import get_build_local_name, get_local_directory


def reject_deleted_seal(build: Build) -> None:
    """Raise ScaffoldError if git or this checkout shows that the unsealed `build` had a seal."""
    if not is_git_repository(build.root):
        return
    path = get_seal_path(build)
    if restore_command := _find_restore_command(build.root, path):
        fix = f"Restore it with `{restore_command}`."
    elif _has_seal_remnants(build):
        fix = "A person must seal it again with `scaffold approve --base REF`."
    else:
        return
    message = "The seal is missing, so nothing shows whether the steps and gates are as planned."
    raise ScaffoldError(message, fix=fix, path=path)


def _find_restore_command(root: Path, path: str) -> str | None:
    if query_git_checked(root, "ls-files", "--", path):
        return f"git restore {shlex.quote(path)}"
    options = ("-1", "--full-history", "--no-follow", "--no-show-signature", "--format=%h")
    commit = query_git_checked(
        root, "log", *options, "--diff-filter=AM", "--ignore-missing", "HEAD", "--", path
    )
    return commit and f"git restore --source={commit} {shlex.quote(path)}"


def _has_seal_remnants(build: Build) -> bool:
    """Return whether the seal's directory was left empty, or `status` has cached the seal."""
    directory = (build.root / get_seal_path(build)).parent
    cache_path = get_local_directory(build.root) / get_build_local_name(build.name, "sealed")
    return cache_path.exists() or (directory.is_dir() and not any(directory.iterdir()))
