"""Read commits and their file edits from `git log`."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from scaffold.progress.tree_digests import format_digest
from scaffold.storage.git import get_repository_prefix, run_git

# These options keep a user's configuration from changing what is printed.
_GIT_LOG_ARGS = (
    *("-c", "log.showRoot=true", "log", "--topo-order", "--reverse", "--no-show-signature"),
    *("--raw", "-c", "-z", "--no-abbrev", "--no-renames", "--no-relative", "--no-color"),
    "--ignore-submodules=none",
    "--format=%x01%H%x02%P%x02%ae%x02%s",
)


class CommitEdit(NamedTuple):
    old_digest: str | None  # None if the file does not exist on that side.
    new_digest: str | None


class Commit(NamedTuple):
    id: str
    parents: tuple[str, ...]
    author: str
    subject: str
    edits: dict[str, CommitEdit]  # For a merge, only the files that differ from every parent.


def read_commits(root: Path, *revisions: str) -> dict[str, Commit]:
    """Return the commits in `revisions` by id, parents first.

    Paths are relative to `root`; those outside it are omitted.
    """
    prefix = get_repository_prefix(root)
    fields = iter(os.fsdecode(run_git(root, *_GIT_LOG_ARGS, *revisions, "--")).split("\0"))
    commits: list[Commit] = []
    for field in (field.lstrip("\n") for field in fields):
        if field.startswith("\x01"):
            commit_id, parents, author, subject = field[1:].split("\x02", 3)
            commits.append(Commit(commit_id, tuple(parents.split()), author, subject, {}))
        elif field.startswith(":") and (path := next(fields)).startswith(prefix):
            commits[-1].edits[path.removeprefix(prefix)] = _parse_raw_edit(field)
    return {commit.id: commit for commit in commits}


def collect_ancestors(commits: Mapping[str, Commit], tips: Iterable[str]) -> set[str]:
    """Return the ids of `tips` and their ancestors that are in `commits`."""
    ancestor_ids: set[str] = set()
    pending_ids = list(tips)
    while pending_ids:
        commit_id = pending_ids.pop()
        if commit_id in commits and commit_id not in ancestor_ids:
            ancestor_ids.add(commit_id)
            pending_ids += commits[commit_id].parents
    return ancestor_ids


def iter_first_parents(commits: Mapping[str, Commit], commit_id: str) -> Iterator[Commit]:
    while commit_id in commits:
        yield commits[commit_id]
        commit_id = next(iter(commits[commit_id].parents), "")


def _parse_raw_edit(raw_line: str) -> CommitEdit:
    """Parse `:mode mode blob blob status`; a merge has one more mode and blob per extra parent."""
    *fields, _ = raw_line.lstrip(":").split()
    modes, blobs = fields[: len(fields) // 2], fields[len(fields) // 2 :]
    old, new = (
        format_digest(modes[index], blobs[index]) if int(modes[index]) else None
        for index in (0, -1)
    )
    return CommitEdit(old, new)
