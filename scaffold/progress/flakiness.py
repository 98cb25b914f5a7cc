"""Tell a flaky gate from one that was fixed by an edit to a file that it does not cover."""

import hashlib
from collections.abc import Collection

from scaffold.core.errors import ScaffoldError
from scaffold.documents.build import Build
from scaffold.progress.workspace import hash_workspace_files
from scaffold.storage.cache import read_cache, write_cache
from scaffold.storage.project import get_build_local_name


def record_failed_workspace(build: Build, gate_ids: Collection[str]) -> None:
    """Store the fingerprint of the project's files, on which `gate_ids` have just failed."""
    fingerprints = _read_fingerprints(build) | dict.fromkeys(gate_ids, _hash_workspace(build))
    write_cache(build.root, _get_cache_name(build), fingerprints)


def filter_unchanged_since_failure(build: Build, gate_ids: Collection[str]) -> set[str]:
    """Return the `gate_ids` that last failed on exactly the project's current files."""
    fingerprints, fingerprint = _read_fingerprints(build), _hash_workspace(build)
    return {id for id in gate_ids if fingerprint and fingerprints.get(id) == fingerprint}


def _hash_workspace(build: Build) -> str | None:
    """Hash every file but the four documents, or return None if the files cannot be listed."""
    try:
        digests = hash_workspace_files(build.root)
    except (ScaffoldError, OSError):
        return None
    document_paths = {document.path for document in build.documents.values()}
    entries = sorted(entry for entry in digests.items() if entry[0] not in document_paths)
    return hashlib.sha256(ascii(entries).encode()).hexdigest()


def _read_fingerprints(build: Build) -> dict[str, str | None]:
    fingerprints = read_cache(build.root, _get_cache_name(build))
    return fingerprints if isinstance(fingerprints, dict) else {}


def _get_cache_name(build: Build) -> str:
    return get_build_local_name(build.name, "failed-workspaces")
