"""Text output of `review`."""

import shlex

from scaffold.core.findings import has_errors
from scaffold.core.text import format_list
from scaffold.render.findings import colorize_diff, format_findings, format_severity_counts
from scaffold.render.run import format_spend
from scaffold.render.style import (
    bold,
    dim,
    format_next_command,
    green,
    join_paragraphs,
    red,
    yellow,
)
from scaffold.review.models import DiffReviewResult, ReviewResult

_MAX_LISTED_OMISSIONS = 20


def format_review(review: ReviewResult) -> str:
    verdict = green("Review passed") if review.ok else red("Review failed")
    finding_counts = format_severity_counts(review.findings)
    decisions_suffix = f", {len(review.decisions)} for you to decide" if review.decisions else ""
    totals = ", ".join(filter(None, (f"pass {review.pass_count}", format_spend(review.spend))))
    return join_paragraphs(
        review.diff and colorize_diff(review.diff),
        review.backup_path and dim(f"The spec as it was is in {review.backup_path}."),
        format_findings(review.findings),
        f"{bold('For you to decide:')}\n{format_findings(review.decisions)}"
        if decisions_suffix
        else "",
        review.stop_reason and yellow(review.stop_reason),
        review.affected_build
        and yellow(f"The build {review.affected_build!r} still follows the earlier text."),
        f"{verdict}: {finding_counts}{decisions_suffix} "
        f"{dim(f'({totals})')}.\n{_format_next_action(review)}",
    )


def format_diff_review(review: DiffReviewResult) -> str:
    verdict = green("Review passed") if review.ok else red("Review failed")
    totals = "; ".join(filter(None, (*review.reviewed, format_spend(review.spend))))
    return join_paragraphs(
        format_findings(review.findings),
        review.stop_reason and yellow(review.stop_reason),
        dim(f"Not reviewed: {format_list(review.not_reviewed, _MAX_LISTED_OMISSIONS)}.")
        if review.not_reviewed
        else "",
        f"{verdict}: {format_severity_counts(review.findings)} {dim(f'({totals})')}.\n"
        "This is a model's opinion, and does not change the verdict of `scaffold verify`.",
    )


def _format_next_action(review: ReviewResult) -> str:
    path = shlex.quote(review.path)
    if review.ok and review.affected_build:
        return format_next_command(f"scaffold amend {path}")
    if review.ok:
        return format_next_command("scaffold audit" if review.is_build else f"scaffold plan {path}")
    if has_errors(review.findings) and not review.stop_reason:
        return format_next_command(f"scaffold review {path} --fix", "or revise it yourself")
    return format_next_command(f"scaffold review {path}", "once the spec answers these")
