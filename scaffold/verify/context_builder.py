"""Build the `VerifyContext` of a build from git history and the working tree."""

import os
from dataclasses import replace

from scaffold.core.kinds import StepAction
from scaffold.documents.build import Build
from scaffold.documents.models import StepStatus
from scaffold.progress.digest_cache import DigestCache
from scaffold.progress.seal.model import Seal, get_seal_path
from scaffold.progress.tree_digests import list_repository_files
from scaffold.storage.git import is_git_repository, reuse_git_outputs
from scaffold.storage.project import resolve_symlinks
from scaffold.verify.context import VerifyContext
from scaffold.verify.history.nested import compute_changes_recursively
from scaffold.verify.managed_files import find_managed_files
from scaffold.verify.rules.completion import map_planned_renames
from scaffold.verify.siblings import build_repository_context


@reuse_git_outputs()
def build_verify_context(build: Build, start: Seal | None) -> VerifyContext | None:
    """Return the context of the work since `start`, or None without a seal or a repository."""
    if start is None or not is_git_repository(build.root):
        return None
    # The test is several times faster than `resolve_symlinks`.
    targets = {
        path: path if _is_real_path(f"{build.root}/{path}") else resolve_symlinks(build.root, path)
        for path in build.steps_by_path
    }
    changes, unread_paths = compute_changes_recursively(
        build.root,
        start.base,
        start.uncommitted,
        map_planned_renames(build),
        seal_path=get_seal_path(build),
        planned_paths={*targets, *targets.values()},
        project_root=build.root,
    )
    if not start.base and not start.uncommitted and any(start.files.values()):
        unread_paths["."] = "its files before the build, since the plan predates the repository"
    steps = []
    for step in (step for step in build.steps if step.status != StepStatus.DROPPED):
        text = start.intents.get(step.id, (build.find_planned_step(step) or step).text)
        edits_target = step.action != StepAction.RENAME and step.path not in changes
        path = targets.get(step.path, step.path) if edits_target else step.path
        steps.append(step._replace(path=path, text=text))
    changed_since_approval = DigestCache(build.root).find_changed_paths(start.formatting)
    approved_paths = frozenset(start.formatting.keys() - changed_since_approval)
    files = list_repository_files(build.root)
    managed_paths = find_managed_files(build.root, start, (*files, *changes))
    context = VerifyContext(
        build.root, steps, build.gates, changes, files, managed_paths, approved_paths, unread_paths
    )
    return replace(context, repository_context=build_repository_context(build, start, context))


def _is_real_path(path: str) -> bool:
    return "\0" not in path and os.path.realpath(path) == path
