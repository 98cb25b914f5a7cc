"""Compute and record approvals of changes to the seal. The caller prompts the user."""

from typing import NamedTuple

from scaffold.core.errors import ScaffoldError, require_reason
from scaffold.core.kinds import StepAction
from scaffold.core.secrets import redact_secrets
from scaffold.documents.build import Build
from scaffold.documents.editor.summary_lists import refresh_summary_lists
from scaffold.documents.loader import get_build_location, load_valid_build
from scaffold.languages.equivalence import is_whitespace_only_change
from scaffold.markdown.inline import format_code_span
from scaffold.progress.build_updates import commit_build, sync_resume_marker
from scaffold.progress.changed_tests import find_unapproved_tests
from scaffold.progress.digest_cache import DigestCache, Digests
from scaffold.progress.edit_steps import release_gate_blocks
from scaffold.progress.seal.create import create_seal_from_commit, update_seal
from scaffold.progress.seal.diff import (
    find_seal_violations,
    find_unapproved_drops,
    has_work_started,
)
from scaffold.progress.seal.model import Amendment, Seal, get_seal_path, read_seal
from scaffold.progress.seal.not_applicable import (
    add_reasons_to_seal,
    describe_new_statements,
    load_configured_reasons,
)
from scaffold.progress.tree_digests import get_blob_id
from scaffold.storage.files import lock_directory, read_regular_file
from scaffold.storage.git import GitError, is_changed_in_commits, resolve_commit, run_git
from scaffold.storage.project import ensure_local_directory
from scaffold.storage.records import format_current_timestamp


class ApprovalProposal(NamedTuple):
    """The changes that an approval would accept, and the resulting seal."""

    changes: list[str]
    unconfirmed: list[Amendment]  # Made unattended after work began.
    after_work: bool
    seal: Seal
    is_additive: bool = False  # Additive changes need no human confirmation.
    changed_gate_ids: tuple[str, ...] = ()

    @property
    def is_empty(self) -> bool:
        return not self.changes and not self.unconfirmed


class ApprovalResult(NamedTuple):
    changes: list[str]
    needs_confirmation: bool  # `verify` fails until a person confirms the approval.


def propose_approval(build: Build, base: str | None = None) -> ApprovalProposal:
    """Return the pending changes. For an unsealed build, `base` is the commit before the work."""
    seal = read_seal(build)
    if seal and base:
        raise ScaffoldError(f"Build {build.name!r} already has a seal.", fix="Omit --base.")
    if seal:
        return _include_changed_tests(build, build_approval_proposal(build, seal))
    if not base:
        fix = "Adopt it with `scaffold approve --base REF`, naming the commit before the work."
        raise ScaffoldError(f"Build {build.name!r} has no seal.", fix=fix)
    commit = require_commit(build, base)
    adopted = build_approval_proposal(build, create_seal_from_commit(build, commit))
    summary = f"Sealed {len(build.steps)} steps and {len(build.gates)} gates, from {commit[:12]}"
    # Without this check, deleting the seal and re-adopting would hide any change.
    was_sealed = is_changed_in_commits(build.root, get_seal_path(build))
    is_additive = not adopted.changes and not was_sealed
    return adopted._replace(changes=[summary, *adopted.changes], is_additive=is_additive)


def build_approval_proposal(build: Build, seal: Seal) -> ApprovalProposal:
    violations, drops = find_seal_violations(build, seal), find_unapproved_drops(build, seal)
    updated_seal = add_reasons_to_seal(
        update_seal(build, seal), load_configured_reasons(build.root)
    )
    formatting = _find_whitespace_only_changes(build, updated_seal)
    missing_paths = sorted(
        set(_list_source_plan_paths(build, seal))
        - updated_seal.files.keys()
        - {*updated_seal.waived}
    )
    changes = [
        *(violation.summary for violation in violations + drops),
        *describe_new_statements(seal, updated_seal),
        *(f"{format_code_span(path)} changed only in whitespace" for path in formatting),
        *(
            f"{format_code_span(path)} is in the source plan and not in BUILD"
            for path in missing_paths
        ),
    ]
    updated_seal = updated_seal._replace(
        dropped=seal.dropped + [drop.id for drop in drops],
        formatting=seal.formatting | formatting,
        waived=updated_seal.waived + missing_paths,
    )
    unconfirmed = [amendment for amendment in seal.amendments if amendment.needs_confirmation]
    after_work = has_work_started(build, seal)
    return ApprovalProposal(
        list(map(redact_secrets, changes)),
        unconfirmed,
        after_work,
        updated_seal,
        changed_gate_ids=tuple(item.id for item in violations if item.subject == "gate"),
    )


def _include_changed_tests(build: Build, proposal: ApprovalProposal) -> ApprovalProposal:
    """Add the changes to existing tests that `verify` reported."""
    approved = proposal.seal.changed_tests or {}
    if not (pending := find_unapproved_tests(build, approved)):
        return proposal
    changes = [f"{format_code_span(path)} changed what existing tests expect" for path in pending]
    return proposal._replace(
        changes=[*proposal.changes, *changes],
        after_work=True,
        seal=proposal.seal._replace(changed_tests=approved | pending),
        is_additive=False,
    )


def approve_proposal(
    build: Build,
    proposal: ApprovalProposal,
    reason: str,
    *,
    attended: bool,
    base: str | None = None,
) -> ApprovalProposal:
    """Record the approval of `proposal`.

    Raise ScaffoldError if the files changed since it was built.
    """
    with lock_directory(build.root):
        build = load_valid_build(get_build_location(build), use_cache=False)
        current_proposal = propose_approval(build, base)
        if (
            current_proposal.changes != proposal.changes
            or current_proposal.unconfirmed != proposal.unconfirmed
        ):
            fix = "Run `scaffold approve` again."
            raise ScaffoldError("The files changed while you were reading.", fix=fix)
        seal = _record_approval(current_proposal, reason, attended=attended)
        ensure_local_directory(build.root)
        commit_build(build, _apply_gate_corrections(build, current_proposal), seal)
    return current_proposal


def _apply_gate_corrections(build: Build, proposal: ApprovalProposal) -> Build:
    """Release the blocks on the gates that `proposal` changes, and refresh the gates' copies."""
    if not proposal.changed_gate_ids:
        return build
    return sync_resume_marker(
        build.replace_documents(
            release_gate_blocks(build, proposal.changed_gate_ids),
            *(refresh_summary_lists(build, document) for document in (build.spec, build.playbook)),
        )
    )


def build_amendment(proposal: ApprovalProposal, reason: str, *, attended: bool) -> Amendment:
    return Amendment(
        timestamp=format_current_timestamp(),
        reason=redact_secrets(reason),
        changes=proposal.changes,
        after_work=proposal.after_work,
        unattended=not attended,
        is_additive=proposal.is_additive,
    )


def _record_approval(proposal: ApprovalProposal, reason: str, *, attended: bool) -> Seal:
    """Return the seal of `proposal` with the approval appended to its amendments."""
    require_approval_reason(proposal, reason)
    amendments = [
        amendment._replace(unattended=False)
        if attended and amendment.needs_confirmation
        else amendment
        for amendment in proposal.seal.amendments
    ]
    new_amendments = (
        [build_amendment(proposal, reason, attended=attended)] if proposal.changes else []
    )
    return proposal.seal._replace(amendments=amendments + new_amendments)


def require_approval_reason(proposal: ApprovalProposal, reason: str) -> None:
    if proposal.changes:
        require_reason(reason)


def summarize_approval(proposal: ApprovalProposal, *, attended: bool) -> ApprovalResult:
    confirmed_changes = [
        change for amendment in proposal.unconfirmed for change in amendment.changes
    ]
    is_subtractive = proposal.changes and proposal.after_work and not proposal.is_additive
    is_pending = not attended and bool(confirmed_changes or is_subtractive)
    return ApprovalResult(proposal.changes + confirmed_changes, is_pending)


def require_commit(build: Build, ref: str) -> str:
    if commit := resolve_commit(build.root, ref):
        return commit
    raise ScaffoldError(f"The repository has no commit {ref!r}.", fix="Fetch it, or name another.")


def _list_source_plan_paths(build: Build, seal: Seal) -> list[str]:
    from scaffold.progress.source_plan import list_source_actions

    return [action.path for action in list_source_actions(build, seal)]


def _find_whitespace_only_changes(build: Build, seal: Seal) -> Digests:
    digest_cache = DigestCache(build.root)
    digests_by_path: Digests = {}
    for step in build.steps:
        sealed_digest = seal.files.get(step.path)
        current_digest = step.path and digest_cache.get_digest(step.path)
        is_new_change = current_digest not in (sealed_digest, seal.formatting.get(step.path))
        if (
            step.action == StepAction.MODIFY
            and step.is_recorded
            and sealed_digest
            and current_digest
            and is_new_change
        ):
            try:
                old_content = run_git(build.root, "cat-file", "blob", get_blob_id(sealed_digest))
                new_content = read_regular_file(build.root / step.path)
            except (GitError, OSError):
                continue
            if old_content != new_content and is_whitespace_only_change(
                step.path, old_content, new_content
            ):
                digests_by_path[step.path] = current_digest
    return digests_by_path
