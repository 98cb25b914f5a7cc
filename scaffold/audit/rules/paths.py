"""Audit rules for the file paths that steps declare."""

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from scaffold.audit.context import AuditContext
from scaffold.core.findings import Finding, RuleId, make_error, make_warning
from scaffold.core.kinds import StepAction
from scaffold.documents.build import Build
from scaffold.documents.models import Step, StepStatus
from scaffold.markdown.inline import format_code_span
from scaffold.storage.project import is_inside_project

ALREADY_EXISTS = RuleId("already-exists")
FILE_NOT_THERE = RuleId("file-not-there")
INVALID_SUBSTITUTION = RuleId("invalid-substitution")
GROUPED_ROW = RuleId("grouped-row")
OUTSIDE_PROJECT = RuleId("outside-project")

_MAX_SUGGESTIONS = 50  # Each suggestion compares the path with every project file.


def check_grouped_paths(context: AuditContext) -> Iterator[Finding]:
    build = context.build
    group_paths = {
        path for path in _collect_step_paths(context) if _is_path_group(build.root, path)
    }
    group_paths = {path for path in group_paths if not _is_replaced_by_directory(build, path)}
    for document in (build.spec, build.progress) if group_paths else ():
        for step in document.steps:
            for path in group_paths.intersection(step.paths):
                message = f"Step {step.id} names several files: {format_code_span(path)}."
                fix = "Give each file a row of its own."
                yield make_error(GROUPED_ROW, message, document.path, step.line, fix=fix)


def check_paths_outside_project(context: AuditContext) -> Iterator[Finding]:
    build = context.build
    is_inside = cache(lambda directory: is_inside_project(build.root, directory))
    for step in build.steps:
        for path in step.paths:
            if not is_inside(os.path.dirname(path)) or path == "..":
                message = (
                    f"Step {step.id} names {format_code_span(path)}, which is outside the project."
                )
                fix = "Give a path from the project root."
                yield make_error(OUTSIDE_PROJECT, message, build.progress.path, step.line, fix=fix)


def check_missing_files(context: AuditContext) -> Iterator[Finding]:
    """Report steps that need a file which neither exists at the start nor is created earlier."""
    build = context.build
    list_files = cache(lambda: _list_files_lazily(build.root))
    last_step_by_path: dict[str, Step] = {}
    missing_count = 0
    for step in (step for step in build.steps if step.path and step.status != StepStatus.DROPPED):
        required_path = step.source or step.path
        earlier_step = last_step_by_path.get(required_path)
        if step.optional and step.action in (StepAction.MODIFY, StepAction.DELETE):
            continue
        last_step_by_path |= dict.fromkeys(step.paths, step)
        if (
            step.optional
            or step.action == StepAction.CREATE
            or _is_path_group(build.root, required_path)
        ):
            continue
        if earlier_step and (
            earlier_step.action == StepAction.DELETE or earlier_step.source == required_path
        ):
            reason, fix = f"step {earlier_step.id} has removed it", "Correct the path or the order."
        elif not earlier_step and _was_missing_at_start(context, step, required_path):
            missing_count += 1
            suggestion = (
                _find_closest_path(required_path, list_files())
                if missing_count <= _MAX_SUGGESTIONS
                else None
            )
            reason = "it does not exist and no earlier step creates it"
            fix = (
                f"Did you mean {format_code_span(suggestion)}?"
                if suggestion
                else "Correct the path, or the action."
            )
        else:
            continue
        message = (
            f"Step {step.id} is to {step.action} {format_code_span(required_path)}, but {reason}."
        )
        line = (build.find_planned_step(step) or step).line
        yield make_error(FILE_NOT_THERE, message, build.spec.path, line, fix=fix)


def check_created_files_exist(context: AuditContext) -> Iterator[Finding]:
    build, seal = context
    for path, (step, *_) in build.steps_by_path.items():
        if (
            step.action == StepAction.CREATE
            and step.status == StepStatus.TODO
            and seal
            and seal.files.get(path)
        ):
            message = f"Step {step.id} creates {format_code_span(path)}, which already exists."
            fix = "Change the action to `modify`, unless the step replaces the file."
            yield make_warning(ALREADY_EXISTS, message, build.progress.path, step.line, fix=fix)


def check_substituted_paths(context: AuditContext) -> Iterator[Finding]:
    build, seal = context
    if not any(step.planned_path for step in build.steps):
        return
    from scaffold.progress.substitution import find_substitution_errors

    for step_id, reason in find_substitution_errors(build, seal).items():
        step = build.get_step(step_id)
        message = (
            f"Step {step.id} was planned as {format_code_span(step.planned_path)}, and {reason}."
        )
        fix = f"Restore the planned path, or run `scaffold done {step.id} --as PATH`."
        yield make_error(INVALID_SUBSTITUTION, message, build.progress.path, step.line, fix=fix)


def _collect_step_paths(context: AuditContext) -> set[str]:
    build = context.build
    return {path for step in (*build.spec.steps, *build.steps) for path in step.paths}


def _is_path_group(root: Path, path: str) -> bool:
    """Return whether `path` is a glob, a list or a directory.

    `app/[slug]/page.tsx` counts as one file, and so does a submodule.
    """
    absolute_path = f"{root}/{path}"
    if os.path.isdir(absolute_path):
        return not (
            os.path.islink(absolute_path)
            or os.path.exists(f"{absolute_path}/.git")
            or not os.listdir(absolute_path)
        )
    return bool(re.search(r"[*?]|/$|, |\{.*,.*\}", path)) and not os.path.lexists(absolute_path)


def _is_replaced_by_directory(build: Build, path: str) -> bool:
    steps = build.steps_by_path.get(path, ())
    return any(
        step.action == StepAction.DELETE or step.source == path for step in steps
    ) and build.is_path_replaced(path)


def _was_missing_at_start(context: AuditContext, step: Step, path: str) -> bool:
    build, seal = context
    if os.path.lexists(build.root / path) or (seal and step.id in seal.inherited):
        return False
    if seal and path in seal.files:
        return seal.files[path] is None
    # Without a sealed digest, a missing file may be a completed deletion.
    is_removed_later = any(
        other_step.action == StepAction.DELETE or other_step.source == path
        for other_step in build.steps_by_path[path]
    )
    return not step.is_recorded and not (is_removed_later and _may_have_existed(build.root, path))


def _may_have_existed(root: Path, path: str) -> bool:
    from scaffold.storage.git import is_changed_in_commits, is_git_repository

    return not is_git_repository(root) or is_changed_in_commits(root, path)


def _list_files_lazily(root: Path) -> list[str]:
    from scaffold.storage.git import list_project_files

    return list_project_files(root)


def _find_closest_path(path: str, files: list[str]) -> str | None:
    from difflib import get_close_matches

    name = os.path.basename(path).lower()
    same_name_paths = [file for file in files if os.path.basename(file).lower() == name]
    matches = get_close_matches(path, same_name_paths, 1, 0) or get_close_matches(
        path, files, 1, 0.8
    )
    return matches[0] if matches else None
