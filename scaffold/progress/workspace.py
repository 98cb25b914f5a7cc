"""Hash the project's files, to detect whether an agent changed any."""

from pathlib import Path

from scaffold.progress.digest_cache import DigestCache, Digests
from scaffold.progress.tree_digests import read_worktree_digests
from scaffold.storage.git import is_git_repository, list_project_files


def hash_workspace_files(root: Path) -> Digests:
    if is_git_repository(root):
        return {**read_worktree_digests(root)}
    return DigestCache(root).get_digests(list_project_files(root))
