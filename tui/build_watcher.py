"""Watches a build's files on a background thread and posts updates to the screen."""

import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

from textual.message import Message

from scaffold.core.errors import ScaffoldError
from scaffold.documents.loader import BuildLocation
from scaffold.status.cache_dependencies import iter_build_paths
from scaffold.status.events import (
    UNPLANNED_CHANGE,
    BuildEvent,
    build_file_events,
    diff_snapshots,
    list_past_events,
)
from scaffold.status.run_state import RUN_STATE_FILE
from scaffold.status.snapshot import BuildSnapshot, take_build_snapshot
from scaffold.status.verify_state import VERIFY_LOCK_FILE
from scaffold.storage.project import get_build_local_name, get_local_directory
from tui.notifications import convert_to_scaffold_error


@dataclass
class BuildUpdated(Message):
    """The build was read again. `load_error` is set if reading failed."""

    snapshot: BuildSnapshot | None  # The last snapshot that loaded successfully.
    load_error: ScaffoldError | None = None
    events: list[BuildEvent] = field(default_factory=list)


class RunStateChanged(Message):
    """Only the state file of a `scaffold run` or `scaffold verify` changed."""


class _StopEvent(threading.Event):
    """An event that is also set once the main thread ends, so the watcher never blocks exit."""

    def is_set(self) -> bool:
        return super().is_set() or not threading.main_thread().is_alive()


class BuildWatcher:
    def __init__(self, location: BuildLocation, post_message: Callable[[Message], object]) -> None:
        self._location = location
        self._post_message = post_message
        self._snapshot: BuildSnapshot | None = None
        self._reported_unplanned_paths: set[str] = set()
        self._refresh_lock = threading.Lock()
        self._stop_event = _StopEvent()
        self._pending_paths: set[str] = set()
        self.ready_event = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._watch_files, name="build-watcher").start()

    def stop(self) -> None:
        self._stop_event.set()

    def refresh(self, changed_paths: Collection[str] = ()) -> None:
        with self._refresh_lock:
            self._post_message(self.read_update(changed_paths))

    def read_update(self, changed_paths: Collection[str] = ()) -> BuildUpdated:
        """Reload the build, and return its snapshot with the events since the previous one."""
        previous_snapshot = self._snapshot
        self._pending_paths.update(changed_paths)  # Kept pending until the build loads again.
        try:
            snapshot = take_build_snapshot(self._location, previous_snapshot)
            unplanned_events = self._report_unplanned_files(snapshot, self._pending_paths)
        except (ScaffoldError, OSError) as error:
            return BuildUpdated(previous_snapshot, convert_to_scaffold_error(error))
        changed_paths, self._pending_paths, self._snapshot = self._pending_paths, set(), snapshot
        if previous_snapshot is None:
            return BuildUpdated(snapshot, events=list_past_events(snapshot))
        return BuildUpdated(
            snapshot,
            events=unplanned_events + diff_snapshots(previous_snapshot, snapshot, changed_paths),
        )

    def _watch_files(self) -> None:
        # Preload the parser off the main thread, so the first update is not slower.
        from scaffold.documents.parser import document  # noqa: F401
        from scaffold.status.file_events import watch_file_changes

        try:
            for changed_paths in watch_file_changes(
                self._location.root, self._get_watched_paths, self._stop_event
            ):
                if changed_paths and changed_paths <= self._get_process_state_paths():
                    self._post_message(RunStateChanged())
                else:
                    self.refresh(changed_paths)
                self.ready_event.set()
        except Exception as error:  # Report the failure, or the user would trust a stale screen.
            watch_error = ScaffoldError(f"Watching stopped: {error!r}.", fix="Start the app again.")
            self._post_message(BuildUpdated(self._snapshot, watch_error))

    def _get_watched_paths(self) -> set[str]:
        """Return the build's documents, records, run state and planned files."""
        return {
            *iter_build_paths(self._location),
            *self._get_process_state_paths(),
            *(self._snapshot.build.steps_by_path if self._snapshot else ()),
        }

    def _get_process_state_paths(self) -> set[str]:
        return {
            str(get_local_directory(Path()) / get_build_local_name(self._location.name, file_name))
            for file_name in (RUN_STATE_FILE, VERIFY_LOCK_FILE)
        }

    def _report_unplanned_files(
        self, snapshot: BuildSnapshot, changed_paths: Collection[str]
    ) -> list[BuildEvent]:
        """Return events for changed files outside the plan, reporting each path only once."""
        known_paths = self._get_watched_paths() | self._reported_unplanned_paths
        if not (candidate_paths := set(changed_paths) - known_paths):
            return []
        from scaffold.verify.unplanned_files import find_unplanned_files

        unplanned_paths = find_unplanned_files(snapshot.build, snapshot.seal, candidate_paths)
        self._reported_unplanned_paths.update(unplanned_paths)
        return build_file_events(UNPLANNED_CHANGE, "Outside the plan:", unplanned_paths)
