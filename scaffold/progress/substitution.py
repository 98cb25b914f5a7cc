"""Record that a file to create has another path than the planned one.

The PROGRESS row keeps both paths, so the seal and BUILD stay as they were planned. Because anyone
can write such a row, `find_substitution_errors` validates it on every `done`, `audit` and `verify`.
"""

import glob
import os
import re
from collections.abc import Iterable

from scaffold.core.errors import ScaffoldError
from scaffold.core.kinds import StepAction
from scaffold.documents.build import Build
from scaffold.documents.models import PLACEHOLDER_PATTERN, Step, StepStatus
from scaffold.markdown.inline import format_code_span
from scaffold.progress.seal.create import find_baseline_digests
from scaffold.progress.seal.model import Seal


def substitute_path(build: Build, seal: Seal | None, step: Step, path: str) -> Build:
    """Return `build` with `path` as the file of `step`. Raise ScaffoldError if it may not be."""
    planned_path = step.planned_path or step.path
    if step.action != StepAction.CREATE or any(
        other.source == planned_path for other in build.steps
    ):
        fix = (
            f"Run `scaffold add {path}`, then "
            f'`scaffold drop {step.id} --reason "WHY"` if the step is not needed.'
        )
        message = f"--as needs a step that creates a file which no step renames, unlike {step.id}."
        raise ScaffoldError(message, fix=fix)
    if not os.path.lexists(build.root / path):
        raise ScaffoldError(f"{path} does not exist.", fix="Pass the created file to --as.")
    updated_build = _rewrite_path(build, step, path)
    if reason := find_substitution_errors(updated_build, seal).get(step.id):
        fix = f'If the step is not needed, run `scaffold drop {step.id} --reason "WHY"`.'
        raise ScaffoldError(f"Step {step.id} cannot take that file: {reason}.", fix=fix)
    return updated_build


def bind_placeholders(build: Build, seal: Seal | None, steps: Iterable[Step]) -> Build:
    """Return `build` with each placeholder in `steps` bound to its only matching new file."""
    for step in steps:
        if step.has_placeholder and step.status != StepStatus.DROPPED:
            paths = list_placeholder_matches(build, seal, step)
            if len(paths) == 1:
                build = _rewrite_path(build, build.get_step(step.id), paths[0])
    return build


def list_placeholder_matches(build: Build, seal: Seal | None, step: Step) -> list[str]:
    """Return the files that match the path of `step`, are new, and belong to no other step."""
    paths = [
        path
        for path in glob.glob(convert_placeholders_to_glob(step.path), root_dir=build.root)
        if path not in build.steps_by_path and not (build.root / path).is_dir()
    ]
    old_paths = _find_preexisting_paths(build, seal, paths)
    return sorted(path for path in paths if path not in old_paths)


def convert_placeholders_to_glob(path: str) -> str:
    return "?*".join(map(glob.escape, re.split(PLACEHOLDER_PATTERN, path)))


def find_substitution_errors(build: Build, seal: Seal | None) -> dict[str, str]:
    """Return the reason, by step id, that a step may not have its substituted path."""
    steps = [
        step for step in build.steps if step.planned_path and step.status != StepStatus.DROPPED
    ]
    old_paths = _find_preexisting_paths(
        build, seal, [path for step in steps for path in (step.path, step.planned_path)]
    )
    errors = {}
    for step in steps:
        first_step, *later_steps = build.steps_by_path[step.path]
        creators = (other for other in later_steps if other.action == StepAction.CREATE)
        owners = (first_step, *creators)
        if owner := next((item for item in owners if item.planned_path != step.planned_path), None):
            errors[step.id] = f"{format_code_span(step.path)} is the file of step {owner.id}"
        elif first_step.action != StepAction.CREATE:
            errors[step.id] = "only a file to create can get another path"
        elif old_path := min(old_paths & {step.path, step.planned_path}, default=None):
            errors[step.id] = f"{format_code_span(old_path)} existed before the build"
    return errors


def _find_preexisting_paths(build: Build, seal: Seal | None, paths: list[str]) -> set[str]:
    digests = seal.files | find_baseline_digests(build, seal, paths) if seal and paths else {}
    return {path for path in paths if digests.get(path)}


def _rewrite_path(build: Build, step: Step, path: str) -> Build:
    """Give `path` to `step`, and to the later steps that change the same file."""
    from scaffold.documents.editor.steps import rewrite_steps

    planned_path, steps = step.planned_path or step.path, [step]
    for other in build.steps_by_path[step.path]:
        if other.line > step.line:
            if other.action == StepAction.CREATE:
                break
            steps.append(other)
    planned_path = "" if path == planned_path else planned_path
    rewritten_steps = (other._replace(path=path, planned_path=planned_path) for other in steps)
    return build.replace_documents(rewrite_steps(build.progress, *rewritten_steps))
