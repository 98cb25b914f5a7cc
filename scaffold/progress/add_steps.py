"""The `add` operation: append steps for files that the plan lacks."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from scaffold.core.errors import ScaffoldError
from scaffold.core.kinds import StepAction
from scaffold.core.secrets import redact_secrets
from scaffold.documents.build import Build
from scaffold.documents.editor.steps import generate_step_id, insert_steps
from scaffold.documents.editor.summary_lists import refresh_summary_lists
from scaffold.documents.loader import reload_build
from scaffold.documents.models import Step
from scaffold.progress.build_updates import commit_build, sync_resume_marker
from scaffold.progress.digest_cache import Digests
from scaffold.progress.edit_steps import StepEditResult, build_edit_result
from scaffold.progress.resume_point import find_current_step
from scaffold.progress.seal.create import add_steps_to_seal, find_baseline_digests
from scaffold.progress.seal.model import read_seal
from scaffold.progress.step_selection import resolve_project_file
from scaffold.storage.files import lock_directory


class FileAction(NamedTuple):
    path: str  # Relative to the project root, as is `source`.
    action: str | None = None  # None to infer it from the file's state.
    source: str = ""  # The old path of a rename.


def resolve_file_actions(
    build: Build, names: Sequence[str], action: str | None = None, source: str | None = None
) -> list[FileAction]:
    """Convert `names` and `source`, which are relative to the working directory, to actions."""
    if source and len(names) != 1:
        raise ScaffoldError("--from needs exactly one new path.", fix="Add one rename at a time.")
    old_path = resolve_project_file(build.root, source) if source else ""
    paths = dict.fromkeys(resolve_project_file(build.root, name) for name in names)
    return [FileAction(path, StepAction.RENAME if old_path else action, old_path) for path in paths]


def add_steps(
    build: Build, file_actions: Sequence[FileAction], *, change: str = "", phase: str | None = None
) -> StepEditResult:
    """Append a step for each of `file_actions` atomically, by default to the current phase."""
    with lock_directory(build.root):
        build = reload_build(build)
        seal = read_seal(build)
        phase = (
            build.resolve_phase_id(phase)
            if phase
            else (find_current_step(build) or build.steps[-1]).phase
        )
        paths = {file_action.path for file_action in file_actions}
        if duplicate := next((step for step in build.phases[phase] if step.path in paths), None):
            fix = f"Use `scaffold reopen {duplicate.id}` to work on it again."
            raise ScaffoldError(f"{duplicate.path} is already step {duplicate.id}.", fix=fix)
        used_ids = {*build.steps_by_id, *(step.id for step in build.spec.steps)}
        prior_digests: Digests = {}
        if seal:
            used_ids |= {*seal.steps, *seal.retired.get("rows", ())}
            prior_digests = seal.files | find_baseline_digests(build, seal, paths)
        steps = []
        for path, action, source in file_actions:
            used_ids.add(step_id := generate_step_id(phase, used_ids))
            action = action or _infer_action(build, prior_digests, path)
            steps.append(Step(step_id, phase, str(action), path, source))
        updated_build = _insert_steps(build, steps, redact_secrets(change))
        commit_build(build, updated_build, seal and add_steps_to_seal(updated_build, seal, steps))
    return build_edit_result("added", updated_build, [step.id for step in steps])


def _insert_steps(build: Build, steps: list[Step], change: str) -> Build:
    spec = insert_steps(build.spec, *(step._replace(text=change) for step in steps))
    build = sync_resume_marker(build.replace_documents(spec, insert_steps(build.progress, *steps)))
    return build.replace_documents(refresh_summary_lists(build, build.playbook))


def _infer_action(build: Build, prior_digests: Digests, path: str) -> str:
    exists = os.path.lexists(build.root / path)
    if path in build.steps_by_path:
        return "modify" if exists else "create"
    existed = prior_digests[path] is not None if path in prior_digests else exists
    return ("modify" if exists else "delete") if existed else "create"
