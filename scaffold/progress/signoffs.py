"""Sign-offs of manual gates. Each is valid until the gate or a file that it covers changes."""

from typing import Any

from scaffold.documents.build import SIGNOFFS_FILE_NAME, Build
from scaffold.documents.models import Gate
from scaffold.progress.digest_cache import DIGESTS_SCHEMA, DigestCache
from scaffold.progress.seal.canonical_fields import CanonicalFields, canonicalize_gate
from scaffold.progress.seal.model import GATE_SCHEMA
from scaffold.storage.files import lock_directory, write_file
from scaffold.storage.project import resolve_symlinks
from scaffold.storage.records import (
    format_current_timestamp,
    read_record,
    serialize_record,
    validate_record,
)

_SIGNOFF_SCHEMA = {"at": str, "note": str, "gate": GATE_SCHEMA, "files": DIGESTS_SCHEMA}


def has_valid_signoff(build: Build, gate: Gate, digest_cache: DigestCache) -> bool:
    signoff = read_signoffs(build).get(gate.id)
    return (
        signoff is not None
        and (
            signoff["gate"] == canonicalize_gate(gate)
            or _matches_redacted_fields(gate, signoff["gate"])
        )
        and _covers_gate_paths(build, gate, set(signoff["files"]))
        and not digest_cache.find_changed_paths(signoff["files"])
    )


def record_signoff(build: Build, gate: Gate, note: str) -> None:
    covered_digests = DigestCache(build.root).get_digests(_list_covered_paths(build, gate))
    signoff = {
        "at": format_current_timestamp(),
        "note": note,
        "gate": _get_recorded_fields(gate),
        "files": covered_digests,
    }
    with lock_directory(build.root):
        text = serialize_record({"gates": read_signoffs(build) | {gate.id: signoff}})
        write_file(build.root / build.get_state_path(SIGNOFFS_FILE_NAME), text)


def _matches_redacted_fields(gate: Gate, recorded_fields: CanonicalFields) -> bool:
    from scaffold.progress.seal.redaction import matches_recorded_gate

    return matches_recorded_gate(gate, recorded_fields)


def _covers_gate_paths(build: Build, gate: Gate, paths: set[str]) -> bool:
    return paths == set(build.get_gate_paths(gate)) or paths == set(
        _list_covered_paths(build, gate)
    )


def _list_covered_paths(build: Build, gate: Gate) -> list[str]:
    """Return the paths of `gate`, and the targets of those that are symlinks."""
    paths = list(build.get_gate_paths(gate))
    return [*paths, *(resolve_symlinks(build.root, path) for path in paths)]


def _get_recorded_fields(gate: Gate) -> CanonicalFields:
    from scaffold.progress.seal.redaction import canonicalize_redacted_gate

    return canonicalize_redacted_gate(gate)


def read_signoffs(build: Build) -> dict[str, Any]:
    path = build.get_state_path(SIGNOFFS_FILE_NAME)
    return parse_signoffs(read_record(build.root, path), path)


def parse_signoffs(record: dict[str, Any] | None, path: str) -> dict[str, Any]:
    """Return the sign-offs in `record` by gate id. `path` is the file named in errors."""
    if record is None:
        return {}
    validate_record(record, {"gates": {str: _SIGNOFF_SCHEMA}}, path)
    return dict(record["gates"])
