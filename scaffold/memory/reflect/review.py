"""List, approve, reject and edit proposals. Only an approval changes a domain file."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import NamedTuple

from scaffold.core.errors import ScaffoldError
from scaffold.core.secrets import redact_secrets
from scaffold.memory.daily_log_writer import format_resolved_item, resolve_queue_item
from scaffold.memory.entry_changes import (
    AppliedChange,
    EntryChange,
    resolve_destination,
)
from scaffold.memory.entry_editor import apply_entry_change
from scaffold.memory.layout import MemoryLayout, require_memory_layout
from scaffold.memory.reflect.proposals import (
    Proposal,
    ProposalStore,
    load_proposal_store,
    make_proposal,
    save_proposal_store,
)
from scaffold.memory.reflect.scan import (
    DEFAULT_REFLECT_DAYS,
    get_reflect_start_date,
    propose_from_builds,
    propose_from_logs,
)
from scaffold.memory.sessions.ownership import lock_claims


class PendingProposals(NamedTuple):
    since: str
    proposals: list[Proposal]  # Grouped by destination.
    has_submitted: bool  # Whether an agent or a model has submitted proposals.


class ProposalReviewResult(NamedTuple):
    approved: list[AppliedChange]
    rejected: list[Proposal]
    remaining_count: int


def list_pending_proposals(root: Path, days: int = DEFAULT_REFLECT_DAYS) -> PendingProposals:
    layout = require_memory_layout(root)
    store = load_proposal_store(layout)
    proposals = (*propose_from_logs(layout, days), *propose_from_builds(layout), *store.submitted)
    unresolved_by_id = {
        proposal.id: proposal
        for proposal in proposals
        if proposal.queue_item or proposal.id not in store.resolved_ids
    }
    sorted_proposals = sorted(
        unresolved_by_id.values(),
        key=lambda proposal: (proposal.destination.lower(), proposal.date),
    )
    return PendingProposals(
        str(get_reflect_start_date(days)), sorted_proposals, bool(store.submitted)
    )


def approve_proposals(
    root: Path, proposal_ids: Sequence[str], days: int = DEFAULT_REFLECT_DAYS
) -> ProposalReviewResult:
    layout = require_memory_layout(root)
    with lock_claims(layout):
        selected = _select_proposals(root, proposal_ids, days)
        for proposal in selected:
            resolve_destination(proposal.destination)
        applied = [_apply_proposal(layout, proposal, proposal.change) for proposal in selected]
    return ProposalReviewResult(applied, [], len(list_pending_proposals(root, days).proposals))


def edit_proposal(
    root: Path,
    proposal_id: str,
    text: str = "",
    destination: str = "",
    days: int = DEFAULT_REFLECT_DAYS,
) -> ProposalReviewResult:
    """Approve a proposal with a different `text` or `destination`."""
    if not (text.strip() or destination):
        raise ScaffoldError(
            f"The edit of proposal {proposal_id!r} changes nothing.",
            fix="Give new text, a destination, or both.",
        )
    layout = require_memory_layout(root)
    with lock_claims(layout):
        (selected,) = _select_proposals(root, [proposal_id], days)
        change = selected.change._replace(
            text=redact_secrets(text.strip()) or selected.text,
            destination=resolve_destination(destination or selected.destination),
        )
        applied = _apply_proposal(layout, selected, change)
    return ProposalReviewResult([applied], [], len(list_pending_proposals(root, days).proposals))


def reject_proposals(
    root: Path, proposal_ids: Sequence[str], days: int = DEFAULT_REFLECT_DAYS
) -> ProposalReviewResult:
    layout = require_memory_layout(root)
    with lock_claims(layout):
        selected = _select_proposals(root, proposal_ids, days)
        for proposal in selected:
            _mark_resolved(
                layout,
                proposal,
                format_resolved_item(proposal.destination or "memory", proposal.text, filed=False),
            )
    return ProposalReviewResult([], selected, len(list_pending_proposals(root, days).proposals))


def _select_proposals(root: Path, proposal_ids: Sequence[str], days: int) -> list[Proposal]:
    proposals_by_id = {item.id: item for item in list_pending_proposals(root, days).proposals}
    if unknown_ids := [item for item in proposal_ids if item not in proposals_by_id]:
        fix = "`scaffold reflect list` shows the pending proposals."
        raise ScaffoldError(f"There is no proposal {unknown_ids[0]!r}.", fix=fix)
    return [proposals_by_id[item] for item in dict.fromkeys(proposal_ids)]


def _apply_proposal(layout: MemoryLayout, selected: Proposal, change: EntryChange) -> AppliedChange:
    applied = apply_entry_change(layout, change, date.fromisoformat(selected.date))
    _mark_resolved(layout, selected, format_resolved_item(change.destination, selected.text))
    return applied


def _mark_resolved(layout: MemoryLayout, selected: Proposal, resolved_line: str) -> None:
    if selected.queue_item:
        log_path = layout.root / selected.source.rpartition(":")[0]
        resolve_queue_item(
            log_path, date.fromisoformat(selected.date), selected.queue_item, resolved_line
        )
    store = load_proposal_store(layout)
    submitted = [proposal for proposal in store.submitted if proposal.id != selected.id]
    # Store the id without the queue item, or the same text under Discoveries is proposed next.
    unqueued_id = make_proposal(selected.change, selected.date, selected.source).id
    save_proposal_store(layout, ProposalStore(submitted, [*store.resolved_ids, unqueued_id]))
