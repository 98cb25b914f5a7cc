"""Find a project's builds, select one, and load its four documents."""

import posixpath
import time
from pathlib import Path
from typing import NamedTuple

from scaffold.core.errors import NoOpenBuildError, ScaffoldError
from scaffold.core.text import format_list
from scaffold.documents.build import Build, get_build_state_path
from scaffold.documents.models import Document
from scaffold.documents.parse_cache import load_cached_document, store_cached_document
from scaffold.storage.files import read_text_file, read_text_or_empty
from scaffold.storage.project import (
    DOCUMENT_KINDS,
    find_document_sets,
    find_project_root,
    list_document_directories,
)
from scaffold.storage.transaction import recover_transaction

CLOSED_FILE_NAME = "closed.json"
_CLOSED_SCHEMA = {"at": str, "outcome": str, "reason": str}
_RETRY_DELAY_SECONDS = 0.1


class BuildLocation(NamedTuple):
    root: Path
    name: str
    paths: dict[str, str]  # Project-relative path by document kind; a file may be missing.

    @property
    def is_closed(self) -> bool:
        return (self.root / get_build_state_path(self.name, CLOSED_FILE_NAME)).exists()


def find_build_locations(root: Path) -> list[BuildLocation]:
    recover_transaction(root)
    return [
        make_build_location(root, directory, name, file_names)
        for directory in list_document_directories(root)
        for name, file_names in find_document_sets(root / directory).items()
    ]


def make_build_location(
    root: Path, directory: str, name: str, existing_names: dict[str, str]
) -> BuildLocation:
    file_names = {kind: existing_names.get(kind, f"{kind}_{name}.md") for kind in DOCUMENT_KINDS}
    paths = {
        kind: posixpath.normpath(f"{directory}/{file_name}")
        for kind, file_name in file_names.items()
    }
    return BuildLocation(root, name, paths)


def select_build_location(root: Path, name: str | None = None) -> BuildLocation:
    """Return the build called `name`, else the only open build, else the only unfinished one."""
    all_locations = find_build_locations(root)
    if not all_locations:
        fix = "Start one with `scaffold plan PLAN.md`, or try `scaffold demo`."
        raise ScaffoldError("There is no build here.", fix=fix, path=root)
    for location in all_locations:
        if not name or location.name.lower() == name.lower():
            _validate_closed_record(location)
    name_list = format_list([location.name for location in all_locations], 20)
    if name:
        candidates = [
            location for location in all_locations if location.name.lower() == name.lower()
        ]
        if not candidates:
            raise ScaffoldError(
                f"There is no build {name!r}.", fix=f"This project has {name_list}."
            )
    elif not (candidates := [location for location in all_locations if not location.is_closed]):
        fix = "Start another with `scaffold plan`, or name one with --plan."
        raise NoOpenBuildError(f"No build is open; closed: {name_list}.", fix=fix)
    elif len(candidates) > 1:
        candidates = [location for location in candidates if _is_unfinished(location)] or candidates
    if len(candidates) > 1:
        candidate_list = format_list(
            [f"{candidate.name} ({candidate.paths['PROGRESS']})" for candidate in candidates], 20
        )
        fix = "Keep one set of that name." if name else "Choose one with --plan NAME."
        raise ScaffoldError(f"Several builds are open: {candidate_list}.", fix=fix)
    return candidates[0]


def _validate_closed_record(location: BuildLocation) -> None:
    if location.is_closed:
        from scaffold.storage.records import read_record, validate_record

        path = get_build_state_path(location.name, CLOSED_FILE_NAME)
        validate_record(read_record(location.root, path), _CLOSED_SCHEMA, path)


def locate_current_build(name: str | None = None) -> BuildLocation:
    """Return the location of the build that a command in the working directory applies to."""
    return select_build_location(find_project_root(), name)


def load_current_build(name: str | None = None) -> Build:
    return load_valid_build(locate_current_build(name))


def read_open_builds(root: Path) -> list[Build]:
    return [
        read_build(location) for location in find_build_locations(root) if not location.is_closed
    ]


def read_build(location: BuildLocation, *, use_cache: bool = True) -> Build:
    """Read a build, recording parse errors in its documents instead of raising them.

    Callers that produce a verdict pass `use_cache=False`.
    """
    documents = (
        _read_document(location.root, kind, path, use_cache)
        for kind, path in location.paths.items()
    )
    return Build(location.root, location.name, documents)


def load_valid_build(location: BuildLocation, *, use_cache: bool = True) -> Build:
    """Read a build, retrying once, and raise ScaffoldError if it has parse errors."""
    build = read_build(location, use_cache=use_cache)
    if find_build_error(build):
        time.sleep(_RETRY_DELAY_SECONDS)  # An editor may be halfway through saving.
        build = read_build(location, use_cache=use_cache)
    if error := find_build_error(build):
        raise error
    return build


def reload_build(build: Build) -> Build:
    """Return `build` as it now is on disk; the same object if no document changed."""
    recover_transaction(build.root)
    is_unchanged = all(
        read_text_or_empty(build.root / document.path) == document.text
        for document in build.documents.values()
    )
    return (
        build
        if is_unchanged and not find_build_error(build)
        else load_valid_build(get_build_location(build))
    )


def get_build_location(build: Build) -> BuildLocation:
    paths = {kind: document.path for kind, document in build.documents.items()}
    return BuildLocation(build.root, build.name, paths)


def find_build_error(build: Build) -> ScaffoldError | None:
    """Return the error that makes the build's state unreadable, or None.

    PLAYBOOK holds no state.
    """
    for document in (build.progress, build.checklist, build.spec):
        for line, message, fix in document.parse_errors:
            return ScaffoldError(message, fix=fix, path=document.path, line=line)
    if not build.steps:
        fix = "Give each phase a `## Phase N` heading and a table of rows."
        return ScaffoldError("PROGRESS has no readable step.", fix=fix, path=build.progress.path)
    return None


def parse_document_text(
    kind: str, path: str, text: str, previous: Document | None = None
) -> Document:
    """Parse `text`, importing the slow parser only on first use."""
    from scaffold.documents.parser.document import parse_document

    return parse_document(kind, path, text, previous)


def _read_document(root: Path, kind: str, path: str, use_cache: bool) -> Document:
    try:
        text = read_text_file(root / path)
    except FileNotFoundError:
        return Document(
            kind, path, parse_errors=((0, f"The {kind} file is missing.", "Restore it from git."),)
        )
    except ScaffoldError as error:
        return Document(kind, path, parse_errors=((error.line or 0, error.message, error.fix),))
    cached_document = load_cached_document(root, kind, path) if use_cache else None
    if cached_document and cached_document.text == text:
        return cached_document
    document = parse_document_text(kind, path, text, cached_document)
    store_cached_document(root, document)
    return document


def _is_unfinished(location: BuildLocation) -> bool:
    steps = read_build(location).steps
    return not steps or not all(step.is_closed for step in steps)
