"""The paths whose changes invalidate the output of `status` and `next`, or refresh the TUI."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from scaffold.documents.build import SEAL_FILE_NAME, SIGNOFFS_FILE_NAME, Build, get_build_state_path
from scaffold.documents.loader import CLOSED_FILE_NAME, BuildLocation, find_build_locations
from scaffold.memory.layout import load_memory_layout
from scaffold.progress.phase_selection import list_selection_paths
from scaffold.progress.run_history import RUN_HISTORY_FILE_NAME
from scaffold.storage.config import CONFIG_FILE_NAME
from scaffold.storage.files import LOCAL_DIRECTORY
from scaffold.storage.project import get_build_local_name, list_document_directories
from scaffold.storage.transaction import JOURNAL_NAME


def iter_status_dependencies(root: Path, builds: Iterable[Build]) -> Iterator[str]:
    """Yield paths relative to `root`. A directory represents its list of entries."""
    memory_layout = load_memory_layout(root)
    yield from (CONFIG_FILE_NAME, f"{LOCAL_DIRECTORY}/{JOURNAL_NAME}")
    yield from (
        *list_document_directories(root),
        str(memory_layout.directory),
        str(memory_layout.lessons_path),
    )
    for location in find_build_locations(root):
        yield from iter_build_paths(location)
    for build in builds:
        yield from list_selection_paths(build)
        yield from (path for step in build.steps for path in step.paths)


def iter_build_paths(location: BuildLocation) -> Iterator[str]:
    """Yield the documents and records of a build, but no cache, since reading writes those."""
    yield from location.paths.values()
    for file_name in (SEAL_FILE_NAME, SIGNOFFS_FILE_NAME, CLOSED_FILE_NAME):
        yield get_build_state_path(location.name, file_name)
    yield f"{LOCAL_DIRECTORY}/{get_build_local_name(location.name, RUN_HISTORY_FILE_NAME)}"
