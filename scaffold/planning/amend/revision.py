"""The `amend` operation: merge a revised plan into a build in progress."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from pydantic import ValidationError

from scaffold.audit.auditor import run_audit_rules
from scaffold.audit.autofix import apply_repairs
from scaffold.core.errors import ScaffoldError
from scaffold.core.findings import Finding, has_errors
from scaffold.documents.build import Build
from scaffold.documents.diff import diff_builds
from scaffold.documents.editor.patch import set_step_statuses
from scaffold.documents.loader import get_build_location, reload_build
from scaffold.documents.models import StepStatus
from scaffold.documents.writer import format_redacted_gate_summary
from scaffold.plan.models import Plan, Unplaced
from scaffold.planning.amend.merge import BuildContents, PlanMerger, extract_build_contents
from scaffold.planning.amend.splice import splice_document
from scaffold.planning.amend.step_updates import apply_step_updates, find_steps_with_changed_gates
from scaffold.planning.compose import compose_from_phases
from scaffold.planning.create import PreparedPlan, attach_plan_to_seal
from scaffold.progress.build_updates import commit_build, sync_resume_marker
from scaffold.progress.resume_point import format_resume_pointer
from scaffold.progress.seal.approval import (
    ApprovalProposal,
    build_amendment,
    build_approval_proposal,
)
from scaffold.progress.seal.diff import has_work_started
from scaffold.progress.seal.model import Seal, get_seal_path, read_seal
from scaffold.progress.seal.not_applicable import describe_new_statements
from scaffold.progress.seal.redaction import restore_plan_secrets
from scaffold.storage.files import lock_directory
from scaffold.storage.records import convert_validation_error

_DEFAULT_REASON = "no longer in the revised plan"


@dataclass(frozen=True)
class PlanRevision:
    """An amendment that has been computed but not yet written."""

    before: Build
    after: Build
    original_seal: Seal
    proposal: ApprovalProposal  # Its `changes` lists what the revision removes or alters.
    additions: list[str]
    reopened_ids: list[str]
    reason: str
    draft: PreparedPlan

    @property
    def needs_confirmation(self) -> bool:
        """Whether the user must confirm: only once a planned file has changed."""
        return self.proposal.after_work and bool(self.proposal.changes or self.diff)

    @cached_property
    def diff(self) -> str:
        return diff_builds(self.before, self.after)


@dataclass(frozen=True)
class AmendResult:
    ok: bool
    written: bool
    changes: list[str]
    reopened: list[str]
    diff: str
    unplaced: list[Unplaced]
    gaps: list[str]
    findings: list[Finding]
    needs_confirmation: bool
    pointer: str


def require_seal_to_amend(build: Build) -> Seal:
    if seal := read_seal(build):
        return seal
    fix = "Adopt the build first, with `scaffold approve --base REF`."
    raise ScaffoldError(f"The build {build.name!r} has no seal to amend.", fix=fix)


def propose_revision(
    build: Build, seal: Seal, draft: PreparedPlan, reason: str = ""
) -> PlanRevision:
    """Compute the result of merging `draft` into `build`, without writing any file."""
    sealed_plan = _load_sealed_plan(build, seal, draft.plan)
    ours = extract_build_contents(build, sealed_plan)
    merged = PlanMerger(
        base=BuildContents.from_plan(sealed_plan) if sealed_plan else ours,
        ours=ours,
        theirs=BuildContents.from_plan(draft.plan),
        used_step_ids={*build.steps_by_id, *seal.steps, *seal.retired.get("rows", ())},
        used_gate_ids={*build.gates_by_id, *seal.gates, *seal.retired.get("gates", ())},
    ).merge_contents()
    after = apply_step_updates(
        _splice_documents(build, ours, merged), ours, merged, reason or _DEFAULT_REASON
    )
    reopened_ids = [step.id for step in find_steps_with_changed_gates(build, after)]
    after = after.replace_documents(
        set_step_statuses(after.progress, dict.fromkeys(reopened_ids, StepStatus.WRITTEN))
    )
    after = apply_repairs(sync_resume_marker(after), seal)
    revised_seal = attach_plan_to_seal(seal, build.root, draft)
    proposal = build_approval_proposal(after, revised_seal)
    proposal = proposal._replace(
        changes=proposal.changes + describe_new_statements(seal, revised_seal),
        after_work=has_work_started(build, seal),
        unconfirmed=[],
    )
    additions = list(_describe_additions(build, after))
    return PlanRevision(build, after, seal, proposal, additions, reopened_ids, reason, draft)


def preview_revision(revision: PlanRevision) -> AmendResult:
    return _build_amend_result(revision, revision.proposal.seal, written=False)


def apply_revision(revision: PlanRevision, *, attended: bool) -> AmendResult:
    """Write the four files and the seal in one transaction."""
    proposal, before = revision.proposal, revision.before
    seal = _update_seal_step_state(revision)
    if changes := [*proposal.changes, *revision.additions]:
        reason = revision.reason or f"Amended from {revision.draft.loaded.description}"
        full_proposal = proposal._replace(changes=changes, is_additive=not proposal.changes)
        amendment = build_amendment(full_proposal, reason, attended=attended)
        seal = seal._replace(amendments=[*seal.amendments, amendment])
    with lock_directory(before.root):
        if reload_build(before) is not before or read_seal(before) != revision.original_seal:
            message = f"The build {before.name!r} changed while you were reading the amendment."
            raise ScaffoldError(message, fix="Run `scaffold amend` again.")
        commit_build(before, revision.after, seal)
    return _build_amend_result(revision, seal, written=True)


def _update_seal_step_state(revision: PlanRevision) -> Seal:
    """Remove reopened steps from `seal.dropped`; add new, marked steps to `seal.inherited`."""
    seal, steps = revision.proposal.seal, revision.after.steps
    new_ids = revision.after.steps_by_id.keys() - revision.before.steps_by_id.keys()
    dropped_ids = [step.id for step in steps if step.status == StepStatus.DROPPED]
    inherited_ids = [step.id for step in steps if step.id in new_ids and step.is_recorded]
    return seal._replace(
        dropped=[step_id for step_id in dropped_ids if step_id in seal.dropped],
        inherited=seal.inherited + inherited_ids,
    )


def _load_sealed_plan(build: Build, seal: Seal, revised: Plan) -> Plan | None:
    if "phases" not in seal.plan:
        return None
    try:
        plan_data = restore_plan_secrets(seal.plan, revised.model_dump(), build.gates)
        return Plan.model_validate(plan_data)
    except ValidationError as error:
        raise convert_validation_error(get_seal_path(build), error, "plan") from None


def _splice_documents(build: Build, ours: BuildContents, merged: BuildContents) -> Build:
    location = get_build_location(build)
    old, new = (
        compose_from_phases(contents.plan, contents.phases, contents.final_gates, location)
        for contents in (ours, merged)
    )
    return build.replace_documents(
        *(
            splice_document(document, old.documents[kind], new.documents[kind])
            for kind, document in build.documents.items()
        )
    )


def _describe_additions(before: Build, after: Build) -> Iterator[str]:
    for step in after.steps:
        old_step = before.steps_by_id.get(step.id)
        if old_step is None or old_step.status == StepStatus.DROPPED != step.status:
            yield f"Step {step.id} ({step.summary}) was added"
    for gate in after.gates:
        if gate.id not in before.gates_by_id:
            yield f"{format_redacted_gate_summary(gate)} was added"


def _build_amend_result(revision: PlanRevision, seal: Seal, *, written: bool) -> AmendResult:
    findings = run_audit_rules(revision.after, seal)
    return AmendResult(
        ok=not has_errors(findings),
        written=written,
        changes=[*revision.proposal.changes, *revision.additions],
        reopened=revision.reopened_ids,
        diff=revision.diff,
        unplaced=revision.draft.plan.unplaced,
        gaps=revision.draft.loaded.gaps,
        findings=findings,
        needs_confirmation=any(amendment.needs_confirmation for amendment in seal.amendments),
        pointer=format_resume_pointer(revision.after),
    )
