"""The lock that allows one run per build, and publishes that run's state."""

import fcntl
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Self

from gates.process.session import KILL_GRACE_SECONDS
from scaffold.core.errors import ScaffoldError
from scaffold.documents.build import Build
from scaffold.status.run_state import (
    RUN_LOCK_FILE,
    RUN_STATE_FILE,
    RunState,
    WorkerState,
    get_run_file_name,
    get_run_file_path,
    serialize_run_state,
)
from scaffold.storage.files import write_file
from scaffold.storage.project import prepare_local_path

_LOCK_TIMEOUT_SECONDS = 0.2  # Readers of the run state hold the lock briefly.


class RunLock:
    def __init__(self, build: Build, attempts: int) -> None:
        self._build = build
        self._state = RunState(attempts, None, time.time(), (), {})
        self._workers: dict[int, WorkerState] = {}
        self._state_lock = threading.Lock()
        self._lock_file: IO[bytes] | None = None

    def __enter__(self) -> Self:
        self._acquire_lock()
        try:
            for pid_file in self._list_pid_files():
                _wait_for_previous_agent(pid_file)
            self._write_state()
        except BaseException:
            self._release_lock()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            for path in (self._resolve_run_file(RUN_STATE_FILE), *self._list_pid_files()):
                path.unlink(missing_ok=True)
        self._release_lock()

    def get_pid_file(self, worker_index: int) -> Path:
        return self._resolve_run_file(f"agent{worker_index or ''}.pid")

    def publish_worker(self, worker: WorkerState) -> None:
        with self._update_state():
            self._workers[worker.number] = worker

    def remove_worker(self, worker_index: int) -> None:
        with self._update_state():
            self._workers.pop(worker_index, None)

    def publish_cost(self, cost: float | None) -> None:
        with self._update_state():
            self._state = self._state._replace(cost=cost)

    def publish_waiting(self, reasons: dict[str, str]) -> None:
        """Publish why each phase of a parallel run that is not running has not started."""
        with self._update_state():
            self._state = self._state._replace(waiting=reasons)

    @contextmanager
    def _update_state(self) -> Iterator[None]:
        with self._state_lock:
            yield
            self._write_state()

    def _write_state(self) -> None:
        workers = tuple(sorted(self._workers.values()))
        # For example, after `git clean -x`.
        if not get_run_file_path(self._build, RUN_LOCK_FILE).exists():
            self._acquire_lock()
        with suppress(FileNotFoundError):
            content = serialize_run_state(self._state._replace(workers=workers))
            write_file(self._resolve_run_file(RUN_STATE_FILE), content, durable=False)

    def _acquire_lock(self) -> None:
        self._release_lock()
        path = self._resolve_run_file(RUN_LOCK_FILE)
        path.parent.mkdir(parents=True, exist_ok=True)
        self._lock_file = path.open("ab")
        deadline = time.monotonic() + _LOCK_TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            with suppress(BlockingIOError):
                return fcntl.flock(self._lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            time.sleep(0.01)
        self._release_lock()
        fix = "Watch that run with `scaffold tui`, or stop it first."
        raise ScaffoldError(f"Another run is in progress on {self._build.name!r}.", fix=fix)

    def _release_lock(self) -> None:
        if self._lock_file:
            self._lock_file.close()

    def _list_pid_files(self) -> list[Path]:
        return list(self.get_pid_file(0).parent.glob("agent*.pid"))

    def _resolve_run_file(self, name: str) -> Path:
        return prepare_local_path(self._build.root, get_run_file_name(self._build, name))


def _wait_for_previous_agent(pid_file: Path) -> None:
    """Wait for the agent of a killed run to exit; raise `ScaffoldError` on timeout."""
    deadline = time.monotonic() + 3 * KILL_GRACE_SECONDS
    while pid := _find_live_agent_pid(pid_file):
        if time.monotonic() > deadline:
            message = f"The agent of an earlier run is still running as process {pid}."
            fix = f"Terminate process {pid}, or delete the pid file if it is not the agent."
            raise ScaffoldError(message, fix=fix, path=pid_file)
        time.sleep(0.02)


def _find_live_agent_pid(pid_file: Path) -> int | None:
    try:
        pid = int(pid_file.read_text())
        return pid if pid > 1 and os.getsid(pid) == pid else None
    except (OSError, ValueError, OverflowError):
        return None
