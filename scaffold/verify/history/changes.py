"""Compute the build's changes by comparing the working tree with the tree without the build."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from posixpath import basename

from scaffold.core.errors import ScaffoldError
from scaffold.progress.tree_digests import (
    TreeDigests,
    is_outside_state_directory,
    read_commit_digests,
    read_worktree_digests,
)
from scaffold.storage.digests import hash_file
from scaffold.storage.git import query_git_checked, resolve_commit
from scaffold.verify.context import FileChange
from scaffold.verify.history.authorship import Authorship, find_trunk_tips, may_be_on_trunk
from scaffold.verify.history.blobs import BlobStore, make_blob_placeholder
from scaffold.verify.history.commits import Commit, CommitEdit, read_commits
from scaffold.verify.history.squashes import iter_squashed_branches

_MIN_RENAME_SIMILARITY = 0.5  # As in git.
_MAX_RENAME_PAIRS = 60_000  # Beyond this, only files of the same name are compared.

_UNSHALLOW_HINT = (
    "Run `git fetch --unshallow`, or in GitHub Actions check out with `fetch-depth: 0`."
)


@dataclass
class _BaseTree:
    """The project as it would be if the build had changed nothing."""

    digests: dict[str, str | None]
    uncertain_paths: set[str]  # Paths that someone else may have changed.


def compute_changes(
    root: Path,
    base: str | None,
    uncommitted: Mapping[str, str | None],
    renames: Mapping[str, str],
    *,
    seal_path: str | None = None,
    planned_paths: Collection[str] = (),
    project_root: Path | None = None,
) -> dict[str, FileChange]:
    """Return the build's changes by path.

    `base` and `uncommitted` describe the tree at planning time; `renames` maps new paths to old.
    The commit that added `seal_path` and those that touch `planned_paths` identify the build's
    history. `project_root` holds the backups of `uncommitted`, if `root` does not. Raise
    ScaffoldError if required history is missing.
    """
    planned_paths = frozenset((*planned_paths, *renames, *renames.values()))
    start, uncertain_paths = _resolve_start_commit(root, base, seal_path, planned_paths)
    heads = [head for ref in ("HEAD", "MERGE_HEAD") if (head := resolve_commit(root, ref))]
    new_commits = _read_commits_since(root, start, heads) if heads else {}
    current_digests, blob_store = read_worktree_digests(root), BlobStore(root, project_root or root)
    base_tree = _BaseTree(dict(read_commit_digests(root, start)), uncertain_paths)
    _apply_uncommitted_changes(
        root, base_tree, uncommitted, current_digests, new_commits.values(), blob_store
    )
    if new_commits:
        tips = find_trunk_tips(root, heads, start)
        authorship = Authorship(new_commits, tips, seal_path, planned_paths)
        if (candidates := authorship.list_squash_candidates()) and may_be_on_trunk(root):
            squashes = list(iter_squashed_branches(root, start, candidates))
            authorship = replace(authorship, squashes=squashes)
        _apply_upstream_changes(base_tree, authorship, blob_store)
    changes = _diff_trees(base_tree, current_digests, blob_store)
    return _apply_renames(
        changes, _resolve_rename_sources(changes, renames, base_tree), base_tree, blob_store
    )


def _resolve_start_commit(
    root: Path, base: str | None, seal_path: str | None, planned_paths: Collection[str]
) -> tuple[str | None, set[str]]:
    """Return the commit to compare with, and the paths that rewritten history makes uncertain."""
    if base is None:
        return None, set()
    head = resolve_commit(root)
    if start := resolve_commit(root, base):
        is_rewritten = head and not _is_ancestor(root, start, head)
        rewritten_commits = read_commits(root, start, f"^{head}") if is_rewritten else {}
        return start, {
            path
            for commit in rewritten_commits.values()
            for path in commit.edits
            if path not in planned_paths
        }
    if _is_shallow_clone(root):
        raise _make_shallow_clone_error(base)
    seal_commit_ids = seal_path and query_git_checked(
        root, "log", "--no-show-signature", "--format=%H", "--diff-filter=A", "--", seal_path
    )
    if not seal_commit_ids or not (start := resolve_commit(root, f"{seal_commit_ids.split()[0]}^")):
        raise ScaffoldError(
            f"The build was planned at commit {base[:12]}, which is not in the repository.",
            fix="Fetch that commit, or pass the commit before the build as `--base REF`.",
        )
    # A squash may have folded earlier work into the commit that added the seal.
    (seal_commit,) = read_commits(root, "-1", seal_commit_ids.split()[0]).values()
    return start, {path for path in seal_commit.edits if path not in planned_paths}


def _is_ancestor(root: Path, start: str, head: str) -> bool:
    """Use the log that `_read_commits_since` also reads, which saves a git process."""
    commits = read_commits(root, head, f"^{start}")
    return start == head or any(start in commit.parents for commit in commits.values())


def _read_commits_since(root: Path, start: str | None, heads: list[str]) -> dict[str, Commit]:
    new_commits = read_commits(root, *heads, *([f"^{start}"] if start else []))
    if any(not commit.parents for commit in new_commits.values()) and _is_shallow_clone(root):
        raise _make_shallow_clone_error(start)
    if len(heads) > 1:
        new_commits["unfinished merge"] = Commit("unfinished merge", tuple(heads), "", "", {})
    return new_commits


def _is_shallow_clone(root: Path) -> bool:
    return query_git_checked(root, "rev-parse", "--is-shallow-repository") == "true"


def _make_shallow_clone_error(base: str | None) -> ScaffoldError:
    target = f"commit {base[:12]}" if base else "the first commit"
    message = f"The clone is too shallow to reach {target}, where the build began."
    return ScaffoldError(message, fix=_UNSHALLOW_HINT)


def _apply_uncommitted_changes(
    root: Path,
    base_tree: _BaseTree,
    uncommitted: Mapping[str, str | None],
    current_digests: TreeDigests,
    new_commits: Iterable[Commit],
    blob_store: BlobStore,
) -> None:
    committed_paths = {path for commit in new_commits for path in commit.edits}
    blob_store.prefetch_blobs(
        digest for path, digest in uncommitted.items() if digest != current_digests.get(path)
    )
    for path, digest in uncommitted.items():
        if digest == current_digests.get(path) or digest == hash_file(root / path):
            base_tree.digests[path] = current_digests.get(path)
        elif (
            current_digests.get(path) == base_tree.digests.get(path) and path not in committed_paths
        ):
            # The change was stashed or discarded, or this clone never had it.
            is_now_ignored = path not in current_digests and (root / path).exists()
            if digest and not is_now_ignored and blob_store.read_backup(digest) is not None:
                base_tree.digests[path] = digest
                base_tree.uncertain_paths.add(path)
        elif (
            digest is None
            or (root / path / ".git").exists()
            or blob_store.read_blob(digest) is not None
        ):
            base_tree.digests[path] = digest
        else:
            base_tree.digests[path] = base_tree.digests.get(path) or digest
            base_tree.uncertain_paths.add(path)


def _apply_upstream_changes(
    base_tree: _BaseTree, authorship: Authorship, blob_store: BlobStore
) -> None:
    edits: dict[str, list[CommitEdit]] = defaultdict(list)
    for commit in authorship.commits.values():
        is_uncertain = commit.id in authorship.uncertain_ids
        for path, edit in commit.edits.items():
            if commit.id in authorship.upstream_ids:
                edits[path].append(edit)
            elif is_uncertain and edit.new_digest != base_tree.digests.get(path):
                base_tree.uncertain_paths.add(path)
    for path in filter(is_outside_state_directory, edits):
        base_tree.digests[path], is_clean = _replay_edits(
            base_tree.digests.get(path), edits[path], blob_store
        )
        if not is_clean:
            base_tree.uncertain_paths.add(path)


def _replay_edits(
    digest: str | None, edits: list[CommitEdit], blob_store: BlobStore
) -> tuple[str | None, bool]:
    """Apply `edits` to `digest`; return the new digest and whether all applied cleanly."""
    versions = {digest, *(edit.new_digest for edit in edits)}
    if all(edit.old_digest in versions for edit in edits):
        return edits[-1].new_digest, True
    is_clean = True
    for old, new in edits:
        if digest in (old, new):
            digest = new
        elif digest and old and new and (merged := blob_store.merge_blobs(digest, old, new)):
            digest = merged
        else:
            digest, is_clean = new, False
    return digest, is_clean


def _diff_trees(
    base_tree: _BaseTree, current_digests: TreeDigests, blob_store: BlobStore
) -> dict[str, FileChange]:
    paths = sorted(
        path
        for path in base_tree.digests.keys() | current_digests.keys()
        if base_tree.digests.get(path) != current_digests.get(path)
    )
    blob_store.prefetch_blobs(base_tree.digests.get(path) for path in paths)
    changes = {}
    for path in paths:
        before, after = _read_base_content(base_tree, path, blob_store), None
        if path in current_digests:
            after = blob_store.read_working_file(path, current_digests[path])
        is_certain = path not in base_tree.uncertain_paths
        changes[path] = FileChange(path, before, after, is_certain=is_certain)
    return changes


def _read_base_content(base_tree: _BaseTree, path: str, blob_store: BlobStore) -> bytes | None:
    if (digest := base_tree.digests.get(path)) is None:
        return None
    content = blob_store.read_blob(digest)
    return make_blob_placeholder(digest) if content is None else content


def _resolve_rename_sources(
    changes: Mapping[str, FileChange], renames: Mapping[str, str], base_tree: _BaseTree
) -> dict[str, str]:
    """Map each created file to its original path, following chains of planned renames."""
    sources = {}
    for new_path, old_path in renames.items():
        if new_path not in changes or changes[new_path].before is not None:
            continue
        for _ in renames:  # Bounds the walk, since renames may form a cycle.
            if not base_tree.digests.get(old_path):
                old_path = renames.get(old_path, old_path)
        if base_tree.digests.get(old_path):
            sources[new_path] = old_path
    return sources


def _apply_renames(
    changes: dict[str, FileChange],
    sources: dict[str, str],
    base_tree: _BaseTree,
    blob_store: BlobStore,
) -> dict[str, FileChange]:
    paired_paths = {*sources, *sources.values()}
    unpaired_changes = [change for path, change in changes.items() if path not in paired_paths]
    deleted = {
        change.path: change.before
        for change in unpaired_changes
        if change.before and change.after is None
    }
    created = {
        change.path: change.after
        for change in unpaired_changes
        if change.after and change.before is None
    }
    for new_path, old_path in (sources | _detect_renames(deleted, created)).items():
        is_certain = changes[new_path].is_certain and old_path not in base_tree.uncertain_paths
        before = _read_base_content(base_tree, old_path, blob_store)
        changes[new_path] = replace(
            changes[new_path], before=before, source=old_path, is_certain=is_certain
        )
        if old_path in changes and changes[old_path].after is None:
            del changes[old_path]
    return changes


def _detect_renames(deleted: Mapping[str, bytes], created: Mapping[str, bytes]) -> dict[str, str]:
    """Map `created` paths to similar `deleted` paths, each used once, best matches first."""
    renames: dict[str, str] = {}
    matched_paths: set[str] = set()
    for *_, new_path, old_path in sorted(_iter_rename_candidates(deleted, created), reverse=True):
        if new_path not in renames and old_path not in matched_paths:
            renames[new_path] = old_path
            matched_paths.add(old_path)
    return renames


def _iter_rename_candidates(
    deleted: Mapping[str, bytes], created: Mapping[str, bytes]
) -> Iterator[tuple[float, bool, str, str]]:
    exceeds_limit = len(deleted) * len(created) > _MAX_RENAME_PAIRS
    groups = defaultdict(list)
    for old_path, content in deleted.items():
        groups[basename(old_path) if exceeds_limit else ""].append(
            (old_path, _split_unique_lines(content))
        )
    for new_path, content in created.items() if deleted else ():
        lines = _split_unique_lines(content)
        for old_path, old_lines in groups[basename(new_path) if exceeds_limit else ""]:
            similarity = len(lines & old_lines) / max(len(lines), len(old_lines), 1)
            if similarity >= _MIN_RENAME_SIMILARITY:
                yield similarity, basename(new_path) == basename(old_path), new_path, old_path


def _split_unique_lines(content: bytes) -> set[bytes]:
    return set(map(bytes.strip, content.splitlines())) - {b""}
