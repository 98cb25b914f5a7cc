"""Completion rules: every step is closed, files match BUILD, and every change is approved."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from scaffold.core.findings import Finding, RuleId, make_error, make_warning
from scaffold.core.kinds import StepAction
from scaffold.documents.build import Build
from scaffold.documents.models import Step, StepStatus
from scaffold.markdown.inline import format_code_span
from scaffold.progress.digest_cache import DigestCache
from scaffold.progress.file_checker import StepFileChecker
from scaffold.progress.run_history import RunHistory
from scaffold.progress.seal.create import find_baseline_digests
from scaffold.progress.seal.diff import find_unapproved_drops
from scaffold.progress.seal.model import Seal, get_seal_path
from scaffold.progress.symlinks import has_target_changed
from scaffold.storage.git import is_changed_in_commits
from scaffold.storage.project import resolve_symlinks
from scaffold.verify.context import VerifyContext

CHANGE_UNCERTAIN = RuleId("change-uncertain")
CHANGE_UNDONE = RuleId("change-undone")
FILE_MISSING = RuleId("file-missing")
FILE_STILL_THERE = RuleId("file-still-there")
FILE_UNCHANGED = RuleId("file-unchanged")
ROW_OPEN = RuleId("row-open")
UNATTENDED_CHANGE = RuleId("unattended-change")

_OPEN_STATUS_DESCRIPTIONS: dict[str, str] = {
    StepStatus.TODO: "is still to do",
    StepStatus.WRITTEN: "is written but not proven",
    StepStatus.BLOCKED: "is blocked",
}
_HUMAN_REVIEW_HINT = "A person must review the change; stop and tell them."


@dataclass(frozen=True)
class _NetEffect:
    """The combined effect of all steps on one file."""

    last_step: Step
    exists: bool
    original_path: str  # The file's path before the build.
    edit_count: int = 0


def check_open_steps(build: Build) -> Iterator[Finding]:
    for step in build.steps:
        if not step.is_closed and not (step.optional and step.status == StepStatus.TODO):
            description = _OPEN_STATUS_DESCRIPTIONS.get(step.status, "has an unknown status")
            reason = f" ({step.reason})" if step.status == StepStatus.BLOCKED and step.text else ""
            message = f"Step {step.id}, {step.summary}, {description}{reason}."
            fix = f"Finish the step, then run `scaffold done {step.id}`."
            yield make_error(ROW_OPEN, message, build.progress.path, step.line, fix=fix)


def check_approvals(build: Build, seal: Seal | None) -> Iterator[Finding]:
    for drop in find_unapproved_drops(build, seal):
        yield drop.to_finding(_HUMAN_REVIEW_HINT)
    for amendment in seal.amendments if seal else ():
        if amendment.needs_confirmation:
            message = f"Accepted unattended after work began: {'; '.join(amendment.changes)}."
            yield make_error(
                UNATTENDED_CHANGE, message, get_seal_path(build), fix=_HUMAN_REVIEW_HINT
            )


def check_planned_files(
    build: Build, seal: Seal | None, context: VerifyContext | None
) -> Iterator[Finding]:
    """Compare each planned path with the net effect of its steps, following renames."""
    digest_cache = DigestCache(build.root)
    effects = _compute_net_effects(build, find_skipped_ids(build, seal))
    original_paths = [effect.original_path for effect in effects.values()]
    initial_digests = (
        seal.files | find_baseline_digests(build, seal, original_paths) if seal else {}
    )
    for path, effect in effects.items():
        step_label, digest = f"Step {effect.last_step.id}", digest_cache.get_digest(path)
        if digest and not effect.exists and not build.is_path_replaced(path):
            message = f"{step_label} removes {format_code_span(path)}, but the file still exists."
            yield make_error(FILE_STILL_THERE, message, path, fix="Delete the file.")
        elif effect.exists and not digest:
            message = f"{step_label} is to {effect.last_step.summary}, but the file does not exist."
            fix = "Create or restore the file."
            if effect.last_step.action == StepAction.CREATE:
                fix += (
                    f" If it got another name, run `scaffold done {effect.last_step.id} --as PATH`."
                )
            yield make_error(FILE_MISSING, message, path, fix=fix)
        elif effect.exists and effect.edit_count and seal:
            has_same_digest = (
                effect.original_path in initial_digests
                and digest_cache.matches_digest(path, initial_digests[effect.original_path])
            )
            if has_same_digest and has_target_changed(build, seal, path, digest_cache):
                path, has_same_digest = resolve_symlinks(build.root, path), False
            yield from _check_file_changed(build, seal, context, path, effect, has_same_digest)


def find_skipped_ids(build: Build, seal: Seal | None) -> set[str]:
    """Return the optional steps that were dropped or whose files are untouched."""
    digest_cache = DigestCache(build.root, apply_filters=True)
    file_checker = StepFileChecker(build, seal, RunHistory({}, [], {}), digest_cache)
    return {
        step.id
        for step in build.steps
        if step.optional
        and (
            step.status == StepStatus.DROPPED
            or (file_checker.is_skipped(step) if step.path else not step.is_recorded)
        )
    }


def describe_deviations(build: Build, seal: Seal | None) -> Iterator[str]:
    """Yield a note for each deviation from the plan that needs no approval."""
    skipped_ids = find_skipped_ids(build, seal)
    for step in build.steps:
        if step.id in skipped_ids:
            yield f"Step {step.id}, {step.summary}, was not done."
        elif step.planned_path and step.action == StepAction.CREATE:
            planned_span = format_code_span(step.planned_path)
            yield f"Step {step.id} created {step.subject}, which was planned as {planned_span}."


def map_planned_renames(build: Build) -> Mapping[str, str]:
    """Map the final path of each renamed file to its path before the build."""
    effects = _compute_net_effects(build).items()
    return {
        path: effect.original_path
        for path, effect in effects
        if effect.exists and effect.original_path != path
    }


def _compute_net_effects(build: Build, skipped_ids: Collection[str] = ()) -> dict[str, _NetEffect]:
    effects: dict[str, _NetEffect] = {}
    for step in (step for step in build.steps if step.path and step.status != StepStatus.DROPPED):
        if step.id in skipped_ids:
            continue
        old_path = step.source or step.path
        previous_effect = effects.get(old_path, _NetEffect(step, True, old_path))
        if step.source:
            effects[step.source] = _NetEffect(step, False, step.source)
        is_edit = step.action in (StepAction.CREATE, StepAction.MODIFY) and not step.optional
        effects[step.path] = replace(
            previous_effect,
            last_step=step,
            exists=step.action != StepAction.DELETE,
            edit_count=previous_effect.edit_count + is_edit,
        )
    return effects


def _check_file_changed(
    build: Build,
    seal: Seal,
    context: VerifyContext | None,
    path: str,
    effect: _NetEffect,
    has_same_digest: bool,
) -> Iterator[Finding]:
    step_label, file_label = f"Step {effect.last_step.id}", format_code_span(path)
    fix = f'Make the change, or run `scaffold drop {effect.last_step.id} --reason "WHY"`.'
    change = context.changes.get(path) if context else None
    is_untouched_by_build = context is not None and path in context.files and change is None
    if not has_same_digest and not is_untouched_by_build:
        if change and not change.is_certain:
            message = f"{file_label} has changed, but git history cannot attribute it to the build."
            yield make_warning(CHANGE_UNCERTAIN, message, path, fix="Review the file's diff.")
    elif effect.last_step.id in seal.inherited:
        message = f"{step_label} was ticked in the plan, and {file_label} has not changed since."
        yield make_warning(CHANGE_UNCERTAIN, message, path, fix="Check that the step was done.")
    elif effect.edit_count > 1 and _was_committed_since_seal(build, seal, path):
        message = f"{file_label} was changed, and a later step restored its original content."
        yield make_warning(CHANGE_UNDONE, message, path, fix="Check that the revert was intended.")
    else:
        reason = (
            "has not changed since the seal"
            if has_same_digest
            else "was changed only outside the build"
        )
        message = f"{step_label} is to {effect.last_step.summary}, but the file {reason}."
        yield make_error(FILE_UNCHANGED, message, path, fix=fix)


def _was_committed_since_seal(build: Build, seal: Seal, path: str) -> bool:
    return bool(seal.base) and is_changed_in_commits(build.root, path, f"{seal.base}..")
