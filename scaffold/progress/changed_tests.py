"""The test files whose changes `verify` last reported in this checkout, for `approve` to offer."""

from contextlib import suppress
from pathlib import Path

from scaffold.documents.build import Build
from scaffold.progress.digest_cache import DIGESTS_SCHEMA, DigestCache, Digests
from scaffold.storage.files import write_file
from scaffold.storage.project import get_build_local_name, get_local_directory, prepare_local_path
from scaffold.storage.records import read_record, serialize_record, validate_record

_FILE_NAME = "changed-tests.json"


def record_changed_tests(build: Build, digests: Digests) -> None:
    with suppress(OSError):  # A read-only project cannot record an approval either.
        path = prepare_local_path(build.root, get_build_local_name(build.name, _FILE_NAME))
        write_file(path, serialize_record({"files": digests}))


def find_unapproved_tests(build: Build, approved: Digests) -> Digests:
    """Return the reported files that have not changed since, and that `approved` lacks."""
    path = str(get_local_directory(Path()) / get_build_local_name(build.name, _FILE_NAME))
    record = read_record(build.root, path) or {"files": {}}
    validate_record(record, {"files": DIGESTS_SCHEMA}, path)
    changed_paths = DigestCache(build.root).find_changed_paths(record["files"])
    return {
        path: digest
        for path, digest in record["files"].items()
        if path not in changed_paths and (path, digest) not in approved.items()
    }
