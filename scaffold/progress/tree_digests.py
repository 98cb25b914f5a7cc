"""Digests of the committed and working trees, and backups of files uncommitted at planning."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, TypeVar

from scaffold.storage.digests import DIRECTORY_DIGEST, EXECUTABLE_SUFFIX, hash_blob, hash_file
from scaffold.storage.files import read_regular_file, write_file
from scaffold.storage.git import (
    GIT_EXCLUDE_OPTIONS,
    get_repository_prefix,
    is_git_repository,
    is_nested_repository,
    list_git_paths,
    list_project_files,
    query_git_checked,
    resolve_commit,
    run_git,
)
from scaffold.storage.project import (
    STATE_DIRECTORY,
    ensure_local_directory,
    get_local_directory,
    may_be_sparse_checkout,
)

ValueT = TypeVar("ValueT")
TreeDigests = dict[str, str]  # File digests by path.

_SUBMODULE_MODE = "160000"
_MAX_BACKUP_FILE_BYTES = 2_000_000
_MAX_BACKUP_TOTAL_BYTES = 50_000_000
_HASH_BATCH_SIZE = 200


class _CheckoutSettings(NamedTuple):
    is_sparse: bool
    tracks_file_mode: bool


def snapshot_uncommitted_files(root: Path) -> dict[str, str | None]:
    """Return the digest of each file that differs from HEAD, or None for a deleted file.

    The contents are backed up in the local directory, so that `verify` can separate them from the
    build's changes. The whole repository is covered, so a path may begin with `../`. The digest of
    a nested repository is its commit.
    """
    if not is_git_repository(root):
        return {}
    top_level = find_enclosing_repository(root) or root
    digests_by_path = rebase_paths(_hash_uncommitted_files(top_level), top_level, root)
    _back_up_files(root, digests_by_path)
    return digests_by_path


def _hash_uncommitted_files(root: Path) -> dict[str, str | None]:
    head_digests = read_commit_digests(root, resolve_commit(root))
    working_digests = read_worktree_digests(root)
    digests_by_path = {
        path: hash_file(root / path) if path in working_digests else None
        for path in sorted(head_digests.keys() | working_digests.keys())
        if head_digests.get(path) != working_digests.get(path)
    }
    for directory in list_nested_repositories(root):
        if (commit := resolve_commit(root / directory)) != head_digests.get(directory):
            digests_by_path[directory] = commit
        nested_digests = _hash_uncommitted_files(root / directory)
        digests_by_path |= rebase_paths(nested_digests, root / directory, root)
    return digests_by_path


def find_enclosing_repository(root: Path) -> Path | None:
    """Return the top level of the repository, if it is above `root` and tracks files in it."""
    prefix = get_repository_prefix(root)
    if not prefix or not run_git(root, "ls-files", "-z"):
        return None
    return root.resolve().parents[prefix.count("/") - 1]


def rebase_paths(
    values_by_path: Mapping[str, ValueT], old_root: Path, new_root: Path
) -> dict[str, ValueT]:
    """Return `values_by_path` with keys relative to `new_root` instead of `old_root`."""
    return {
        os.path.relpath(old_root / path, new_root): value for path, value in values_by_path.items()
    }


def list_nested_repositories(root: Path) -> list[str]:
    """Return the checked-out submodules and non-ignored clones under `root`."""
    entries = list_git_paths(root, "ls-files", "-svz")  # Each starts with a flag and a space.
    paths = [entry.split("\t", 1)[1] for entry in entries if entry.startswith(_SUBMODULE_MODE, 2)]
    untracked_paths = list_git_paths(root, "ls-files", "-oz", *GIT_EXCLUDE_OPTIONS)
    paths += (path[:-1] for path in untracked_paths if path.endswith("/"))
    return sorted({path for path in paths if is_nested_repository(root / path)})


def list_repository_files(root: Path) -> frozenset[str]:
    """Return the non-ignored files under `root`, including those outside a sparse checkout."""
    sparse_paths = read_worktree_digests(root) if may_be_sparse_checkout(root) else {}
    absent_paths = (path for path in sparse_paths if not os.path.lexists(root / path))
    return frozenset((*list_project_files(root), *absent_paths))


def read_all_worktree_digests(root: Path) -> TreeDigests:
    """Return the working tree's digests, with the files of nested repositories."""
    digests_by_path = read_worktree_digests(root)
    for directory in list_nested_repositories(root):
        nested_digests = read_all_worktree_digests(root / directory)
        digests_by_path |= rebase_paths(nested_digests, root / directory, root)
    return digests_by_path


def is_checkout_form(root: Path, path: str, digest: str, git_digest: str) -> bool:
    """Return whether `digest` is how some checkout wrote the file that git stores as `git_digest`.

    The caller knows that the two differ at most in line endings and mode. If git stores both
    blobs, the line endings were changed on purpose.
    """
    directory = next(parent for parent in (root / path).parents if parent.exists())
    blob, git_blob = get_blob_id(digest), get_blob_id(git_digest)
    if (
        _replace_blob_id(digest, git_blob) != git_digest
        and _read_checkout_settings(directory).tracks_file_mode
    ):
        return False
    request = f"{blob}\n{git_blob}".encode()
    answers = run_git(directory, "cat-file", "--batch-check", stdin=request).splitlines()
    return blob == git_blob or [line.endswith(b" missing") for line in answers] == [True, False]


def _read_checkout_settings(root: Path) -> _CheckoutSettings:
    pattern = r"^core\.(sparsecheckout|filemode)$"
    output = query_git_checked(root, "config", "--bool", "--get-regexp", pattern)
    values = dict(line.split() for line in output.splitlines())  # The last value applies.
    return _CheckoutSettings(
        is_sparse=values.get("core.sparsecheckout") == "true",
        tracks_file_mode=values.get("core.filemode") != "false",
    )


def read_uncommitted_backup(root: Path, digest: str) -> bytes | None:
    """Return the content that `snapshot_uncommitted_files` saved in this checkout, or None."""
    try:
        content = (_get_backup_directory(root) / os.path.basename(get_blob_id(digest))).read_bytes()
    except OSError:
        return None
    return content if hash_blob(content) == get_blob_id(digest) else None


def read_commit_digests(root: Path, commit: str | None) -> TreeDigests:
    lines = list_git_paths(root, "ls-tree", "-rz", commit) if commit else []
    entries = (
        (path, metadata.split()) for metadata, path in (line.split("\t", 1) for line in lines)
    )
    return {
        path: format_digest(mode, blob)
        for path, (mode, _, blob) in entries
        if is_outside_state_directory(path)
    }


def read_worktree_digests(root: Path) -> TreeDigests:
    """Return the working tree's digests, including assume-unchanged and skip-worktree edits."""
    settings = _read_checkout_settings(root)
    digests_by_path: TreeDigests = {}
    stale_paths = list_git_paths(
        root, "diff-files", "-z", "--name-only", "--relative", "--ignore-submodules"
    )
    stale_paths += list_git_paths(root, "ls-files", "-oz", *GIT_EXCLUDE_OPTIONS)
    for line in list_git_paths(root, "ls-files", "-svz"):
        metadata, path = line.split("\t", 1)
        flag, mode, blob, _ = metadata.split()
        digests_by_path[path] = format_digest(mode, blob)
        if mode == _SUBMODULE_MODE and os.path.exists(f"{root}/{path}/.git"):
            digests_by_path[path] = resolve_commit(root / path) or blob
        elif (
            flag != "H"
            and mode != _SUBMODULE_MODE
            and (os.path.lexists(root / path) or not settings.is_sparse)
        ):
            stale_paths.append(path)
    _rehash_stale_paths(
        root,
        digests_by_path,
        [path for path in dict.fromkeys(stale_paths) if is_outside_state_directory(path)],
        settings.tracks_file_mode,
    )
    return {
        path: digest for path, digest in digests_by_path.items() if is_outside_state_directory(path)
    }


def format_digest(mode: str, blob: str) -> str:
    return blob + EXECUTABLE_SUFFIX if mode == "100755" else blob


def get_blob_id(digest: str) -> str:
    return digest.removesuffix(EXECUTABLE_SUFFIX)


def is_outside_state_directory(path: str) -> bool:
    return f"/{STATE_DIRECTORY}/" not in f"/{path}"


def _rehash_stale_paths(
    root: Path, digests_by_path: TreeDigests, stale_paths: list[str], tracks_file_mode: bool
) -> None:
    """Replace the index's digests of `stale_paths` with those of the files on disk."""
    edited_paths = []
    for path in stale_paths:
        index_digest, digest = digests_by_path.pop(path, ""), hash_file(f"{root}/{path}")
        if digest is None or digest == DIRECTORY_DIGEST:
            continue
        digests_by_path[path] = (
            digest if tracks_file_mode else _replace_blob_id(index_digest, get_blob_id(digest))
        )
        if get_blob_id(digest) != get_blob_id(index_digest) and not os.path.islink(
            f"{root}/{path}"
        ):
            edited_paths.append(path)
    # A blob can differ from the file on disk: git converts line endings and runs filters.
    for start in range(0, len(edited_paths), _HASH_BATCH_SIZE):
        paths = edited_paths[start : start + _HASH_BATCH_SIZE]
        blobs = run_git(root, "hash-object", "--", *paths).decode().split()
        for path, blob in zip(paths, blobs, strict=True):
            digests_by_path[path] = _replace_blob_id(digests_by_path[path], blob)


def _replace_blob_id(digest: str, blob: str) -> str:
    return blob + digest.removeprefix(get_blob_id(digest))


def _back_up_files(root: Path, digests_by_path: Mapping[str, str | None]) -> None:
    file_digests = {
        path: digest
        for path, digest in digests_by_path.items()
        if digest and ((root / path).is_file() or (root / path).is_symlink())
    }
    remaining_bytes = _MAX_BACKUP_TOTAL_BYTES
    for size, path in sorted((os.lstat(root / path).st_size, path) for path in file_digests):
        remaining_bytes -= size
        if remaining_bytes < 0 or size > _MAX_BACKUP_FILE_BYTES:
            return
        ensure_local_directory(root)
        # An untracked file may hold secrets.
        _get_backup_directory(root).mkdir(mode=0o700, exist_ok=True)
        write_file(
            _get_backup_directory(root) / get_blob_id(file_digests[path]),
            read_blob_content(root / path),
            durable=False,
        )


def read_blob_content(path: Path) -> bytes:
    """Return the content of `path` as git stores it. For a symlink, that is its target."""
    return os.fsencode(os.readlink(path)) if path.is_symlink() else read_regular_file(path)


def _get_backup_directory(root: Path) -> Path:
    return get_local_directory(root) / "uncommitted"
