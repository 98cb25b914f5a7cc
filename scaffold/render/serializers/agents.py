"""Serializers for `run`, `review`, `init` and `doctor`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scaffold.render.serializers.common import serialize_finding
from scaffold.render.serializers.verify import serialize_verdict

if TYPE_CHECKING:
    from scaffold.agents.base import SessionResult
    from scaffold.agents.settings import TotalCost
    from scaffold.install.changeset import InstallChange
    from scaffold.install.doctor import AgentStatus, Diagnosis, HookStatus
    from scaffold.install.installer import InstallResult
    from scaffold.review.models import DiffReviewResult, ReviewResult
    from scaffold.runner.models import PhaseResult, RunResult


def serialize_run_result(result: RunResult) -> dict[str, object]:
    return {
        "ok": result.ok,
        "status": result.status,
        "message": result.message,
        "details": result.details,
        "subject": result.subject,
        "phases": list(map(_serialize_phase_result, result.phases)),
        "commits": result.commits,
        "last_turn": _serialize_agent_turn(result.last_turn) if result.last_turn else None,
        "findings": list(map(serialize_finding, result.findings)),
        "verdict": serialize_verdict(result.verdict) if result.verdict else None,
        "sessions": result.sessions,
        "spend": _serialize_spend(result.spend),
        "seconds": result.seconds,
        "unmerged": [
            {"phase": unmerged.phase, "reason": unmerged.reason, "worktree": unmerged.directory}
            for unmerged in result.unmerged
        ],
    }


def serialize_review(result: ReviewResult) -> dict[str, object]:
    return {
        "ok": result.ok,
        "path": result.path,
        "findings": list(map(serialize_finding, result.findings)),
        "decisions": list(map(serialize_finding, result.decisions)),
        "passes": result.pass_count,
        "diff": result.diff,
        "backup": result.backup_path,
        "unfinished": result.stop_reason,
        "amends": result.affected_build,
        "is_build": result.is_build,
        "spend": _serialize_spend(result.spend),
    }


def serialize_diff_review(result: DiffReviewResult) -> dict[str, object]:
    return {
        "ok": result.ok,
        "path": result.path,
        "findings": list(map(serialize_finding, result.findings)),
        "reviewed": result.reviewed,
        "not_reviewed": result.not_reviewed,
        "unfinished": result.stop_reason,
        "spend": _serialize_spend(result.spend),
    }


def serialize_install_result(result: InstallResult) -> dict[str, object]:
    return {
        "agents": result.agents,
        "allow_gates": result.allow_gates,
        "changes": list(map(_serialize_install_change, result.changes)),
        "kept": result.user_edited_paths,
        "dry_run": result.dry_run,
        "on_path": result.on_path,
    }


def serialize_diagnosis(result: Diagnosis) -> dict[str, object]:
    return {
        "ok": result.ok,
        "agents": list(map(_serialize_agent_status, result.agents)),
        "allow_gates": result.allow_gates,
        "findings": list(map(serialize_finding, result.findings)),
    }


def _serialize_phase_result(phase: PhaseResult) -> dict[str, object]:
    return {
        "phase": phase.phase,
        "title": phase.title,
        "proven": phase.proven,
        "attempts": phase.attempts,
    }


def _serialize_agent_turn(turn: SessionResult) -> dict[str, object]:
    return {
        "ending": turn.exit_reason,
        "said": turn.message,
        "cost": turn.cost,
        "denied": turn.denied_actions,
        "resets_at": turn.resets_at,
    }


def _serialize_spend(spend: TotalCost) -> dict[str, object]:
    return {"dollars": spend.dollars, "unpriced": spend.unpriced_sessions}


def _serialize_install_change(change: InstallChange) -> dict[str, object]:
    return {"path": change.path, "action": change.action}


def _serialize_agent_status(agent: AgentStatus) -> dict[str, object]:
    return {
        "agent": agent.agent,
        "hooks": list(map(_serialize_hook_status, agent.hooks)),
        "skills": agent.skills,
        "mcp": agent.mcp,
    }


def _serialize_hook_status(hook: HookStatus) -> dict[str, object]:
    return {
        "event": hook.event,
        "wired": hook.installed,
        "last_fired": hook.last_fired,
        "failure": hook.failure,
        "also_fired_by": list(hook.borrowed_runs),
    }
