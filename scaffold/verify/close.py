"""`close`: mark a build as finished, so that hooks, CI and build selection ignore it."""

from dataclasses import dataclass

from scaffold.core.errors import ScaffoldError, require_reason
from scaffold.core.secrets import redact_secrets
from scaffold.documents.build import get_build_state_path
from scaffold.documents.loader import CLOSED_FILE_NAME, BuildLocation
from scaffold.progress.gate_runner import GateObserver
from scaffold.storage.files import write_file
from scaffold.storage.records import format_current_timestamp, serialize_record
from scaffold.verify.result import Verdict
from scaffold.verify.verifier import verify_build


@dataclass(frozen=True)
class CloseResult:
    ok: bool
    name: str
    verdict: Verdict | None  # None if the build was abandoned.


def close_build(location: BuildLocation, observer: GateObserver | None = None) -> CloseResult:
    """Verify the build at `location`, and close it only if verification passes."""
    _require_open_build(location)
    verdict = verify_build(location, observer=observer)
    if verdict.ok:
        _write_closed_record(location, verdict.verdict, "")
    return CloseResult(verdict.ok, location.name, verdict)


def abandon_build(location: BuildLocation, reason: str) -> CloseResult:
    """Close the build at `location` without verifying it, and record `reason`."""
    _require_open_build(location)
    require_reason(reason)
    _write_closed_record(location, "abandoned", redact_secrets(reason))
    return CloseResult(True, location.name, None)


def _require_open_build(location: BuildLocation) -> None:
    if location.is_closed:
        record_path = get_build_state_path(location.name, CLOSED_FILE_NAME)
        fix = f"To reopen the build, delete {record_path}."
        raise ScaffoldError(f"The build {location.name!r} is already closed.", fix=fix)


def _write_closed_record(location: BuildLocation, outcome: str, reason: str) -> None:
    text = serialize_record(
        {"at": format_current_timestamp(), "outcome": outcome, "reason": reason}
    )
    write_file(location.root / get_build_state_path(location.name, CLOSED_FILE_NAME), text)
