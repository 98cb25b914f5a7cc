"""Recognize the squash merge of a build, which leaves no merge commit."""

import re
from collections.abc import Iterator
from pathlib import Path

from scaffold.storage.git import query_git_checked
from scaffold.verify.history.commits import Commit, iter_first_parents, read_commits

_SQUASH_SUBJECT = re.compile(r"^Squashed commit of the following|^Merged PR \d+|\([#!]\d+\)$")
_MAX_BRANCHES = 50


def has_squash_subject(commit: Commit) -> bool:
    """Return whether git or a forge wrote the subject of `commit` for a squash merge."""
    return _SQUASH_SUBJECT.search(commit.subject) is not None


def iter_squashed_branches(
    root: Path, start: str | None, candidates: list[Commit]
) -> Iterator[tuple[Commit, tuple[str, ...]]]:
    """Yield each of `candidates` that squashes a surviving branch, with the branch's fork point."""
    tips = query_git_checked(
        root, "for-each-ref", "--format=%(objectname)", "--sort=-committerdate",
        f"--count={_MAX_BRANCHES}", "--no-merged=HEAD", *([f"--contains={start}"] if start else []),
        "refs/heads", "refs/remotes",
    )  # fmt: skip
    for tip in dict.fromkeys(tips.split()):
        branch_commits = read_commits(root, tip, "^HEAD")
        final_digests = {
            path: edit.new_digest
            for commit in branch_commits.values()
            for path, edit in commit.edits.items()
        }
        for commit in candidates:
            edits = commit.edits.items()
            if (
                edits
                and final_digests.keys() >= commit.edits.keys()
                and any(edit.new_digest == final_digests[path] for path, edit in edits)
            ):
                *_, first_commit = iter_first_parents(branch_commits, tip)
                yield commit, first_commit.parents
