"""Serializers for `memory init`, `boot`, `flush` and `reflect`."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from scaffold.memory.boot import BootResult, GreetingFacts, LastSession
    from scaffold.memory.entry_changes import AppliedChange
    from scaffold.memory.filing import UnfiledItem
    from scaffold.memory.flush import FlushResult
    from scaffold.memory.health import HealthWarning
    from scaffold.memory.initialize import MemoryInitResult
    from scaffold.memory.reflect.proposals import Proposal
    from scaffold.memory.reflect.review import PendingProposals, ProposalReviewResult


def serialize_memory_init(result: MemoryInitResult) -> dict[str, object]:
    return {
        "folder": result.directory,
        "created": result.created_paths,
        "kept": result.existing_paths,
        "pointed_from": result.instruction_files,
    }


def serialize_boot(result: BootResult) -> dict[str, object]:
    return {
        "facts": _serialize_greeting(result.facts),
        "greeting": result.greeting,
        "loaded": result.loaded_paths,
        "left_out": result.omitted_paths,
        "context": result.context,
    }


def serialize_flush_result(result: FlushResult) -> dict[str, object]:
    return {
        "ok": result.ok,
        "log": result.log_path,
        "line": result.line,
        "doc": result.doc_path,
        "summary_by": result.summary_author,
        "rerun": result.is_rerun,
        "filed": list(map(_serialize_memory_change, result.applied_changes)),
        "kept": list(map(_serialize_unfiled_item, result.unfiled_items)),
        "offers": list(map(_serialize_proposal, result.build_proposals)),
        "candidates": [
            {"text": candidate.text, "line": candidate.line}
            for candidate in result.correction_candidates
        ],
        "health": list(map(_serialize_health_issue, result.health_warnings)),
        "closing_steps": result.closing_steps,
    }


def serialize_pending_proposals(result: PendingProposals) -> dict[str, object]:
    return {
        "since": result.since,
        "proposals": list(map(_serialize_proposal, result.proposals)),
        "judged": result.has_submitted,
    }


def serialize_proposal_resolution(result: ProposalReviewResult) -> dict[str, object]:
    return {
        "approved": list(map(_serialize_memory_change, result.approved)),
        "rejected": list(map(_serialize_proposal, result.rejected)),
        "remaining": result.remaining_count,
    }


def _serialize_greeting(greeting: GreetingFacts) -> dict[str, object]:
    return {
        "open_threads": greeting.open_thread_count,
        "active_projects": greeting.active_project_count,
        "last_session": _serialize_last_session(greeting.last_session)
        if greeting.last_session
        else None,
        "left_off": greeting.resume_points,
        "time_sensitive": list(map(_serialize_health_issue, greeting.time_sensitive)),
        "unflushed": [
            {"date": doc.date, "path": doc.path, "title": doc.title, "next": doc.next_step}
            for doc in greeting.unflushed_docs
        ],
    }


def _serialize_last_session(session: LastSession) -> dict[str, object]:
    return {"date": session.date, "summary": session.summary, "path": session.path}


def _serialize_health_issue(issue: HealthWarning) -> dict[str, object]:
    return {
        "kind": issue.kind,
        "message": issue.message,
        "path": issue.path,
        "line": issue.line,
        "text": issue.text,
    }


def _serialize_memory_change(change: AppliedChange) -> dict[str, object]:
    return {
        "outcome": change.outcome,
        "path": change.path,
        "line": change.line,
        "text": change.text,
        "was": change.previous_status,
    }


def _serialize_unfiled_item(item: UnfiledItem) -> dict[str, object]:
    return {"item": item.item, "problem": item.reason}


def _serialize_proposal(proposal: Proposal) -> dict[str, object]:
    return {
        "id": proposal.id,
        "action": proposal.action,
        "destination": proposal.destination,
        "text": proposal.text,
        "date": proposal.date,
        "source": proposal.source,
        "replaces": proposal.replaces,
        "queue_item": proposal.queue_item,
        "note": proposal.note,
    }
