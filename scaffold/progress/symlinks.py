"""Steps whose path is a symlink: editing through it changes only the target."""

from scaffold.documents.build import Build
from scaffold.progress.digest_cache import DigestCache
from scaffold.progress.seal.create import find_baseline_digests
from scaffold.progress.seal.model import Seal
from scaffold.storage.project import resolve_symlinks


def has_target_changed(build: Build, seal: Seal, path: str, digest_cache: DigestCache) -> bool:
    """Return whether `path` links to a project file that has changed since `seal`."""
    target = resolve_symlinks(build.root, path)
    if target == path:
        return False
    initial_digests = seal.files | find_baseline_digests(build, seal, [target])
    return target in initial_digests and not digest_cache.matches_digest(
        target, initial_digests[target]
    )
