"""Classify the commits made since planning as the build's, upstream or uncertain."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from scaffold.storage.git import query_git_checked
from scaffold.verify.history.commits import Commit, collect_ancestors, iter_first_parents
from scaffold.verify.history.squashes import has_squash_subject

_TRUNK_BRANCHES = ("main", "master", "trunk", "develop")
_MERGE_FROM_TRUNK_SUBJECT = re.compile(
    rf"Merge (remote-tracking )?branch '([^'/]+/)?({'|'.join(_TRUNK_BRANCHES)})'"
)
_MERGE_INTO_TRUNK_SUBJECT = re.compile(r"Merge (pull request #|[0-9a-f]{40,} into [0-9a-f]{40,})")


def find_trunk_tips(root: Path, heads: Sequence[str], base: str | None) -> list[str]:
    """Return the merge base of `heads` with each trunk branch that does not contain the build."""
    current_branch = query_git_checked(root, "symbolic-ref", "--quiet", "--short", "HEAD")
    patterns = [
        f"refs/{kind}/{branch}" for kind in ("heads", "remotes/*") for branch in _TRUNK_BRANCHES
    ]
    output = query_git_checked(
        root, "for-each-ref", "--format=%(objectname) %(refname) %(symref)", *patterns,
        "refs/remotes/*/HEAD",
    )  # fmt: skip
    refs = (line.split() for line in output.splitlines())
    tips = {ref[0] for ref in refs if ref[-1].rpartition("/")[2] != current_branch}
    tips -= {heads[0], base}
    merge_bases = (query_git_checked(root, "merge-base", tip, *heads) for tip in sorted(tips))
    return [merge_base for merge_base in merge_bases if merge_base and merge_base != heads[0]]


def may_be_on_trunk(root: Path) -> bool:
    """Return whether HEAD is a trunk branch, or is detached as in CI."""
    return query_git_checked(root, "branch", "--show-current") in ("", *_TRUNK_BRANCHES)


@dataclass(frozen=True)
class Authorship:
    """A commit in neither `upstream_ids` nor `uncertain_ids` belongs to the build."""

    commits: Mapping[str, Commit]  # Parents first, so the last is the head.
    trunk_tips: Collection[str]  # Commits known to be on the trunk.
    seal_path: str | None  # Its parent directory is named after the build.
    planned_paths: Collection[str]
    # Each commit that squashes a branch, with the commit at which the branch forked.
    squashes: Sequence[tuple[Commit, tuple[str, ...]]] = ()

    def list_squash_candidates(self) -> list[Commit]:
        """Return the commits that record progress after a commit unrelated to the build."""
        candidates, has_unrelated_commit = [], False
        for commit in reversed(self._first_parent_commits):
            has_unrelated_commit |= not self._has_build_activity([commit.id])
            if has_unrelated_commit and self._records_progress(commit.id):
                candidates.append(commit)
        return candidates

    @cached_property
    def seal_commit_id(self) -> str | None:
        """The commit that added the seal."""
        edits = (
            (commit.id, commit.edits.get(self.seal_path or "")) for commit in self.commits.values()
        )
        return next(
            (commit_id for commit_id, edit in edits if edit and edit.old_digest is None), None
        )

    @cached_property
    def upstream_ids(self) -> set[str]:
        commit_ids = set(self._find_merged_upstream_ids())
        for squash, fork_ids in self.squashes:
            trunk_ids = self._find_unrelated_ancestors(squash)
            commit_ids |= trunk_ids - collect_ancestors(self.commits, fork_ids)
        return commit_ids

    def _find_merged_upstream_ids(self) -> set[str]:
        # The build may have begun on the trunk, unless the seal commit is not on the trunk.
        if self.seal_commit_id and self.seal_commit_id not in self._trunk_ids:
            return self._trunk_ids
        progress_ids = {
            commit_id for commit_id in self._trunk_ids if self._records_progress(commit_id)
        }
        started_ids = {
            commit_id
            for commit_id in progress_ids
            if commit_id != self.seal_commit_id or self._touches_planned_path(commit_id)
        }
        commit_ids = self._trunk_ids - collect_ancestors(self.commits, started_ids) - progress_ids
        return commit_ids - self._planned_first_parent_ids

    @cached_property
    def uncertain_ids(self) -> set[str]:
        commit_ids = (
            self._find_commits_before_seal()
            | self._find_commits_by_other_authors()
            | set(self._iter_unrelated_branch_commits())
        )
        commit_ids |= {
            commit_id for commit_id in self._trunk_ids if not self._records_progress(commit_id)
        }
        for commit in filter(has_squash_subject, self.list_squash_candidates()):
            commit_ids |= self._find_unrelated_ancestors(commit)
        return commit_ids - self.upstream_ids

    @cached_property
    def _progress_file_name(self) -> str:
        return f"progress_{Path(self.seal_path or '').parent.name}.md".lower()

    @cached_property
    def _first_parent_commits(self) -> list[Commit]:
        return list(iter_first_parents(self.commits, next(reversed(list(self.commits)), "")))

    @cached_property
    def _planned_first_parent_ids(self) -> set[str]:
        """Ids of the first-parent commits that edit a planned path."""
        commit_ids = (commit.id for commit in self._first_parent_commits)
        return set(filter(self._touches_planned_path, commit_ids))

    @cached_property
    def _sealed_ids(self) -> set[str]:
        """Ids of the commits that contain the seal or the four files."""
        commit_ids: set[str] = set()
        for commit in self.commits.values():
            if commit_ids.intersection(commit.parents) or self._records_progress(commit.id):
                commit_ids.add(commit.id)
        return commit_ids

    @cached_property
    def _trunk_ids(self) -> set[str]:
        tips = list(self.trunk_tips)
        for merge in (commit for commit in self.commits.values() if len(commit.parents) > 1):
            ours, theirs = merge.parents[:2]
            brings_seal = theirs in self._sealed_ids and ours not in self._sealed_ids
            if _MERGE_FROM_TRUNK_SUBJECT.match(merge.subject):
                tips.append(theirs)
            elif brings_seal or _MERGE_INTO_TRUNK_SUBJECT.match(merge.subject):
                tips.append(ours)
        return collect_ancestors(self.commits, tips)

    def _find_commits_before_seal(self) -> set[str]:
        """Return the commits that precede the seal and may not be the build's.

        After a squash they are other people's; if the build was sealed late they are its own.
        """
        if self.seal_commit_id is None:
            return set()
        commit_ids = self.commits.keys() - self._sealed_ids
        is_squash = self._touches_planned_path(self.seal_commit_id)
        return commit_ids if is_squash else commit_ids - self._planned_first_parent_ids

    def _find_commits_by_other_authors(self) -> set[str]:
        """Identify other people's commits by author, since a rebase leaves no merge commit."""
        build_authors = {
            commit.author
            for commit in self.commits.values()
            if self._has_build_activity([commit.id])
        }
        return {
            commit.id
            for commit in self.commits.values()
            if build_authors and commit.author not in build_authors
        }

    def _iter_unrelated_branch_commits(self) -> Iterator[str]:
        """Yield the commits of merged branches that did no planned work."""
        for merge in self._first_parent_commits:
            if len(merge.parents) < 2 or merge.id in self.upstream_ids:
                continue
            ours = collect_ancestors(self.commits, merge.parents[:1])
            theirs = collect_ancestors(self.commits, merge.parents[1:])
            if not self._has_build_activity(theirs - ours):
                yield from theirs - ours
            elif not self._has_build_activity(ours - theirs) and not theirs <= self.upstream_ids:
                yield from ours - theirs

    def _find_unrelated_ancestors(self, commit: Commit) -> set[str]:
        ancestor_ids = collect_ancestors(self.commits, commit.parents)
        return {other_id for other_id in ancestor_ids if not self._has_build_activity([other_id])}

    def _has_build_activity(self, commit_ids: Iterable[str]) -> bool:
        return any(
            self._touches_planned_path(commit_id) or self._records_progress(commit_id)
            for commit_id in commit_ids
        )

    def _touches_planned_path(self, commit_id: str) -> bool:
        return any(path in self.planned_paths for path in self.commits[commit_id].edits)

    def _records_progress(self, commit_id: str) -> bool:
        commit = self.commits[commit_id]
        edits_progress = any(
            path.lower().endswith(self._progress_file_name) for path in commit.edits
        )
        return (edits_progress and len(commit.parents) < 2) or commit_id == self.seal_commit_id
