"""The `review --diff` operation: one critic for each phase compares its diff with BUILD."""

import re
from collections.abc import Callable

from scaffold.core.errors import ScaffoldError
from scaffold.core.findings import Finding, RuleId, has_errors, sort_findings
from scaffold.core.secrets import redact_secrets
from scaffold.core.text import pluralize
from scaffold.documents.models import StepStatus
from scaffold.review.critics import CriticBackend
from scaffold.review.models import (
    REVIEW_PERSPECTIVES,
    DiffCritique,
    DiffObjection,
    DiffReviewResult,
)
from scaffold.review.phase_diffs import BuildDiff, PhaseDiff
from scaffold.review.sessions import request_replies
from scaffold.review.spec import ReviewSpec, find_quote_line
from scaffold.templates import render_template
from scaffold.verify.context import VerifyContext

_RULES_BY_KIND = {
    "missing": RuleId("diff-missing"),
    "conflict": RuleId("diff-conflict"),
    "overfit": RuleId("diff-overfit"),
    "unplanned": RuleId("diff-unplanned"),
}
# A session may spend this fraction of the remaining budget, so a batch cannot exceed it.
_BATCH_SIZE = len(REVIEW_PERSPECTIVES)


def review_diff(
    spec: ReviewSpec, diff: BuildDiff, backend: CriticBackend, on_message: Callable[[str], None]
) -> DiffReviewResult:
    """Have `backend` compare each phase of `diff` with `spec`. Record nothing.

    If a critic fails after the first batch, the result keeps the findings already paid for.
    """

    def report_reply(label: str, reply: DiffCritique) -> None:
        on_message(f"  {label}: {pluralize(len(reply.findings), 'finding')}")

    count_text = pluralize(len(diff.phase_diffs), "diff")
    on_message(f"Comparing {count_text} with {spec.path} ({redact_secrets(backend.name)}).")
    critiques: dict[str, DiffCritique] = {}
    stop_reason = ""
    for start in range(0, len(diff.phase_diffs), _BATCH_SIZE):
        prompts = {
            phase_diff.label: _render_prompt(spec, phase_diff, backend.reads_files)
            for phase_diff in diff.phase_diffs[start : start + _BATCH_SIZE]
        }
        try:
            critiques |= request_replies(spec, backend, prompts, DiffCritique, report_reply)
        except ScaffoldError as error:
            if not critiques:
                raise
            stop_reason = str(error)
            break
    findings = sort_findings(
        dict.fromkeys(
            _convert_objection(spec, diff.context, objection)
            for critique in critiques.values()
            for objection in critique.findings
        )
    )
    return DiffReviewResult(
        ok=not (stop_reason or has_errors(findings)),
        path=spec.path,
        findings=findings,
        reviewed=list(critiques),
        not_reviewed=_list_unreviewed(diff, set(critiques)),
        stop_reason=stop_reason,
        spend=backend.spend,
    )


def _render_prompt(spec: ReviewSpec, phase_diff: PhaseDiff, reads_files: bool) -> str:
    steps = [
        {
            "id": step.id,
            "summary": step.summary,
            "text": step.text,
            "is_done": step.status == StepStatus.DONE,
        }
        for step in phase_diff.steps
    ]
    return render_template(
        spec.root,
        "review/diff.md",
        label=phase_diff.label,
        spec={"path": spec.path, "plain": spec.plain},
        steps=steps,
        diffs=list(phase_diff.file_diffs.values()),
        reads_files=reads_files,
    )


def _list_unreviewed(diff: BuildDiff, reviewed_labels: set[str]) -> list[str]:
    phases_with_diff = {step.phase for phase_diff in diff.phase_diffs for step in phase_diff.steps}
    phases = dict.fromkeys(step.phase for step in diff.context.steps)
    labels = (phase_diff.label for phase_diff in diff.phase_diffs)
    return [
        *(f"{label}: the review stopped" for label in labels if label not in reviewed_labels),
        *(f"phase {phase}: no diff" for phase in phases if phase not in phases_with_diff),
        *(f"{path}: {reason}" for path, reason in diff.omitted_files.items()),
    ]


def _convert_objection(
    spec: ReviewSpec, context: VerifyContext, objection: DiffObjection
) -> Finding:
    """Convert `objection` to a finding. A false quotation is noted, and makes it a warning."""
    path = re.sub(r"^\./|:\d.*", "", objection.path.strip("` "))
    is_known_path = path in context.files or path in context.changes
    requirement_line = spec.find_quote_line(objection.requirement)
    line, faults = None, []
    if path and not is_known_path:
        faults.append(f"The critic cites {path}, which does not exist.")
    elif objection.quote.strip():
        line = _find_code_line(context.read_after(path), objection.quote) if path else None
        if not (line or (path and _find_code_line(context.read_before(path), objection.quote))):
            faults.append(f"The quoted code is not in {path or 'a named file'}.")
    if objection.requirement.strip() and requirement_line is None:
        faults.append("The quoted requirement is not in BUILD.")
    citation = [f"See {spec.path}:{requirement_line}."] if requirement_line else []
    return Finding(
        _RULES_BY_KIND[objection.kind],
        "error" if objection.severity == "major" and not faults else "warning",
        redact_secrets(" ".join((objection.problem.strip(), *citation, *faults))),
        path if is_known_path else spec.path,
        line if is_known_path else requirement_line,
        redact_secrets(objection.suggestion.strip()),
    )


def _find_code_line(content: bytes | None, quote: str) -> int | None:
    """Return the line of `quote`, which may carry a diff's line prefixes or a redaction."""
    text = (content or b"").decode("utf-8-sig", errors="replace")
    unprefixed_quote = re.sub(r"(?m)^[+-]", "", quote)
    return (
        find_quote_line(text, quote)
        or find_quote_line(text, unprefixed_quote)
        or find_quote_line(redact_secrets(text), unprefixed_quote)
    )
