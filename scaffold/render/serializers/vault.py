"""Serializers for the `vault` commands."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from scaffold.memory.vault.digest import NoteExcerpt, RecurringRule, VaultDigest
    from scaffold.memory.vault.notes import VaultLogResult
    from scaffold.memory.vault.promote import PromotionCandidate, PromotionResult


def serialize_vault_log(result: VaultLogResult) -> dict[str, object]:
    return {"path": result.path, "empty_sections": result.empty_sections}


def serialize_vault_digest(result: VaultDigest) -> dict[str, object]:
    return {
        "section": result.section,
        "notes_read": result.notes_read,
        "items": list(map(_serialize_excerpt, result.items)),
        "recurring": list(map(_serialize_recurring_rule, result.recurring)),
    }


def serialize_candidates(candidates: list[PromotionCandidate]) -> list[dict[str, object]]:
    return list(map(_serialize_candidate, candidates))


def serialize_promotion(result: PromotionResult) -> dict[str, object]:
    return {
        "path": result.path,
        "sources": list(map(_serialize_candidate, result.sources)),
        "removed": result.removed,
        "rewritten": result.rewritten,
    }


def _serialize_excerpt(excerpt: NoteExcerpt) -> dict[str, object]:
    return {"note": excerpt.note, "line": excerpt.line, "date": excerpt.date, "text": excerpt.text}


def _serialize_recurring_rule(rule: RecurringRule) -> dict[str, object]:
    return {"text": rule.text, "notes": rule.notes}


def _serialize_candidate(candidate: PromotionCandidate) -> dict[str, object]:
    return {
        "id": candidate.id,
        "date": candidate.date,
        "text": candidate.text,
        "notes": candidate.notes,
    }
