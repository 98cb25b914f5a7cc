"""Read the published state of an active `scaffold run`. This module must stay cheap to import."""

import fcntl
import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from scaffold.documents.build import Build
from scaffold.storage.project import get_build_local_name, get_local_directory
from scaffold.storage.schema import read_local_record

RUN_STATE_FILE = "run.json"
RUN_LOCK_FILE = "run.lock"
_WORKER_SCHEMA = {
    "number": int,
    "phase": str,
    "attempt": int,
    "activity": str,
    "cost": float | None,
}
_RUN_STATE_SCHEMA = {
    "attempts": int,
    "cost": float | None,
    "started": float,
    "workers": [_WORKER_SCHEMA],
    "waiting": {str: str},
}


class WorkerState(NamedTuple):
    number: int  # 0 for the loop itself; the workers of a parallel run start at 1.
    phase: str  # FINAL_PHASE during the final verification.
    attempt: int  # Starts at 1; 0 before an agent has worked on this phase.
    activity: str  # One line, possibly agent output, so display it as plain text.
    cost: float | None  # Dollars spent on this phase; None if the agent reports no cost.


class RunState(NamedTuple):
    attempts: int  # The limit for each phase.
    cost: float | None  # Dollars spent by the whole run.
    started: float  # Seconds since the epoch.
    workers: tuple[WorkerState, ...]
    waiting: dict[str, str]  # Why each remaining phase of a parallel run is not running.


def get_run_file_name(build: Build, file_name: str) -> str:
    """Return the path of a run's `file_name`, relative to the local state directory."""
    return get_build_local_name(build.name, file_name)


def get_run_file_path(build: Build, file_name: str = RUN_STATE_FILE) -> Path:
    return get_local_directory(build.root) / get_run_file_name(build, file_name)


def read_run_state(build: Build) -> RunState | None:
    """Return the state of the active run, or None.

    A killed run leaves its file but not its lock.
    """
    if not _is_locked(get_run_file_path(build, RUN_LOCK_FILE)):
        return None
    if not (record := read_local_record(get_run_file_path(build), _RUN_STATE_SCHEMA)):
        return None
    workers = tuple(
        WorkerState(*(worker[key] for key in _WORKER_SCHEMA)) for worker in record["workers"]
    )
    return RunState(
        record["attempts"], record["cost"], record["started"], workers, record["waiting"]
    )


def serialize_run_state(run_state: RunState) -> str:
    """Return the contents of run.json."""
    record = {
        "attempts": run_state.attempts,
        "cost": run_state.cost,
        "started": run_state.started,
        "workers": [dict(zip(_WORKER_SCHEMA, worker, strict=True)) for worker in run_state.workers],
        "waiting": run_state.waiting,
    }
    return json.dumps(record)


def _is_locked(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
