"""Resolve what a build is verified against: its seal, start commit and typecheck baseline."""

from typing import NamedTuple

from scaffold.core.errors import ScaffoldError
from scaffold.core.text import format_list
from scaffold.documents.build import Build
from scaffold.progress.seal.create import create_seal_from_commit
from scaffold.progress.seal.deletion import reject_deleted_seal
from scaffold.progress.seal.model import Seal, read_seal
from scaffold.progress.typecheck_baseline import TypecheckBaselines, read_typecheck_baselines
from scaffold.storage.git import is_git_repository, resolve_commit
from scaffold.verify.reviewed_commit import ReviewedCommit, find_fork_point, load_reviewed_commit


class VerifyBaseline(NamedTuple):
    seal: Seal | None
    start: Seal | None  # The seal, or a substitute built from `--base`.
    typecheck_baseline: TypecheckBaselines
    reviewed_commit: ReviewedCommit | None
    notes: list[str]


def resolve_baseline(
    build: Build, seal: Seal | None, base_ref: str | None, seal_ref: str | None
) -> VerifyBaseline:
    """Return the baseline of `build`.

    `seal` overrides the seal file, `seal_ref` reads the records from a commit, and `base_ref`
    supplies the start commit if the seal has no usable one.
    """
    if seal_ref is None:
        if (seal := seal or read_seal(build)) is None:
            reject_deleted_seal(build)
        baseline = VerifyBaseline(seal, seal, read_typecheck_baselines(build), None, [])
    else:
        baseline = _load_reviewed_baseline(build, load_reviewed_commit(build.root, seal_ref))
    if baseline.seal and baseline.seal.base and not is_git_repository(build.root):
        raise ScaffoldError(
            "The build was planned in a git repository, but this directory is not in one.",
            fix="Run the command in a clone with the build's history.",
        )
    return baseline if base_ref is None else _apply_base_ref(build, baseline, base_ref)


def _load_reviewed_baseline(build: Build, reviewed_commit: ReviewedCommit) -> VerifyBaseline:
    seal = reviewed_commit.load_seal(build.name)
    notes = [
        f"The seal, approvals and sign-offs are those of {reviewed_commit.ref} "
        f"({reviewed_commit.commit[:12]})."
    ]
    added_steps = [step for step in build.steps if step.id not in seal.steps]
    if added_steps:
        step_list = format_list([f"{step.id} ({step.summary})" for step in added_steps], 20)
        notes.append(f"Added since that commit, and not reviewed: step {step_list}.")
    return VerifyBaseline(
        seal, seal, reviewed_commit.load_typecheck_baseline(build), reviewed_commit, notes
    )


def _apply_base_ref(build: Build, baseline: VerifyBaseline, base_ref: str) -> VerifyBaseline:
    """Start from `base_ref`, unless the seal's own base commit still exists."""
    if baseline.seal and (not baseline.seal.base or resolve_commit(build.root, baseline.seal.base)):
        note = "`--base` was not used: the seal records the build's start commit."
        return baseline._replace(notes=[*baseline.notes, note])
    commit = find_fork_point(build.root, base_ref)
    start = (
        baseline.seal._replace(base=commit)
        if baseline.seal
        else create_seal_from_commit(build, commit)
    )
    note = f"The build is assumed to start at commit {commit[:12]}, from {base_ref}."
    return baseline._replace(start=start, notes=[*baseline.notes, note])
