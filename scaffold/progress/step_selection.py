"""Resolve step ids, paths and phases given by the user to steps."""

import os
from collections.abc import Sequence
from pathlib import Path

from scaffold.core.errors import ScaffoldError
from scaffold.documents.build import Build
from scaffold.documents.models import Step, StepStatus, normalize_id
from scaffold.progress.resume_point import find_current_step, is_awaiting_gates
from scaffold.storage.project import is_inside_project


def resolve_steps(build: Build, names: Sequence[str], phase: str | None = None) -> list[Step]:
    """Return the steps for `names` and `phase`; with neither, the current step, if any."""
    if not names and phase is None:
        return list(filter(None, [find_current_step(build)]))
    phase_steps = build.phases[build.resolve_phase_id(phase)] if phase is not None else []
    active_steps = [step for step in phase_steps if step.status != StepStatus.DROPPED]
    return list(dict.fromkeys([*(resolve_step(build, name) for name in names), *active_steps]))


def resolve_step(build: Build, name: str) -> Step:
    """Return the step with the id or path `name`.

    For a path, prefer a step awaiting its gates, then a pending one, then an unproven one.
    """
    if step_by_id := build.steps_by_id.get(normalize_id(name)):
        return step_by_id
    for path in (_resolve_from_cwd(build.root, name), os.path.normpath(name)):
        if path_steps := [step for step in build.steps if _matches_path(step, path)]:
            pending = (step for step in path_steps if not step.is_recorded)
            unproven = (step for step in path_steps if not step.is_closed)
            due = (step for step in path_steps if is_awaiting_gates(build, step))
            return next(due, None) or next(pending, None) or next(unproven, path_steps[-1])
    raise _make_unknown_step_error(build, name)


def _matches_path(step: Step, path: str) -> bool:
    if path in (*step.paths, step.planned_path):
        return True
    if not step.has_placeholder:
        return False
    from scaffold.progress.substitution import convert_placeholders_to_glob

    return Path("/", path).match(f"/{convert_placeholders_to_glob(step.path)}")


def resolve_project_file(root: Path, name: str) -> str:
    """Convert `name`, relative to the working directory, to a file path relative to `root`."""
    path = _resolve_from_cwd(root, name)
    if not is_inside_project(root, path) or os.path.isdir(root / path):
        fix = "Name one file in the project."
        raise ScaffoldError(f"{name!r} is a directory, or outside the project.", fix=fix)
    return path


def _resolve_from_cwd(root: Path, name: str) -> str:
    cwd = Path.cwd()
    absolute_path = (cwd if cwd.is_relative_to(root) else root) / name.replace("\0", "")
    return os.path.relpath(absolute_path.parent.resolve() / absolute_path.name, root)


def _make_unknown_step_error(build: Build, name: str) -> ScaffoldError:
    from difflib import get_close_matches

    if normalize_id(name) in build.phases:
        fix = f"For the whole phase, use --phase {normalize_id(name)}."
    elif close_matches := get_close_matches(name, build.steps_by_path, 1, 0.8):
        fix = f"Did you mean {close_matches[0]}?"
    elif name[:1].isdigit():
        fix = "See the steps with `scaffold status`."
    else:
        fix = (
            f"If the work needs this file, run `scaffold add {name}`. If it replaces a file to "
            f"create, run `scaffold done STEP --as {name}`."
        )
    return ScaffoldError(f"There is no step or planned file {name!r}.", fix=fix)
