"""The phase that a checkout works on, chosen by `next --phase` or `SCAFFOLD_PHASE`."""

import os
from pathlib import Path

from scaffold.core.errors import ScaffoldError
from scaffold.documents.build import Build
from scaffold.documents.models import FINAL_PHASE, normalize_id
from scaffold.storage.files import lock_directory, read_text_or_empty, write_file
from scaffold.storage.project import (
    find_git_directory,
    get_build_local_name,
    get_local_directory,
    prepare_local_path,
)
from scaffold.storage.schema import read_local_record

PHASE_VARIABLE = "SCAFFOLD_PHASE"
_FILE_NAME = "selected-phases.json"  # The phase by branch, so that a checkout can switch branches.


def read_selected_phase(build: Build) -> str | None:
    """Return the selected phase, or None if there is none or `build` does not have it."""
    label = os.environ.get(PHASE_VARIABLE)
    if not label and (selections := _read_selections(build)):
        label = selections.get(_read_branch(build.root))
    return phase if label and (phase := normalize_id(label)) in build.phases else None


def select_phase(build: Build, label: str | None) -> None:
    """Store the phase `label`, if any, as the selection of the current branch in this checkout.

    Raise ScaffoldError if `label` or the environment names no phase, or if they differ.
    """
    assigned_label = normalize_id(os.environ.get(PHASE_VARIABLE, ""))
    if assigned_label not in ("", FINAL_PHASE, *build.phases):
        message = f"{PHASE_VARIABLE} is {assigned_label!r}, which is not a phase of this build."
        raise ScaffoldError(message, fix="Correct it, or unset it.")
    if label is None:
        return
    import json

    phase = build.resolve_phase_id(label)
    if assigned_label not in ("", phase):
        message = f"{PHASE_VARIABLE} is {assigned_label!r}, so phase {phase} cannot be selected."
        raise ScaffoldError(message, fix=f"Omit --phase, or unset {PHASE_VARIABLE}.")
    with lock_directory(build.root):
        selections = _read_selections(build) | {_read_branch(build.root): phase}
        path = prepare_local_path(build.root, get_build_local_name(build.name, _FILE_NAME))
        write_file(path, json.dumps(selections), durable=False)


def list_selection_paths(build: Build) -> list[str]:
    """Return the files whose change can alter the stored selection."""
    path = _get_selection_path(build)
    git_directory = find_git_directory(build.root) if path.exists() else None
    sources = (path, git_directory / "HEAD") if git_directory else (path,)
    return [os.path.relpath(source, build.root) for source in sources]


def _get_selection_path(build: Build) -> Path:
    return get_local_directory(build.root) / get_build_local_name(build.name, _FILE_NAME)


def _read_selections(build: Build) -> dict[str, str]:
    return read_local_record(_get_selection_path(build), {str: str}) or {}


def _read_branch(root: Path) -> str:
    """Return the ref of the current branch, or "" if HEAD is detached or there is no repository."""
    git_directory = find_git_directory(root)  # Starting git would take longer than `next` itself.
    head = read_text_or_empty(git_directory / "HEAD") if git_directory else ""
    return head.partition("ref: ")[2].strip()
