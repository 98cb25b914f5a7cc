"""Audit rules for the marker, step statuses and the seal."""

from collections.abc import Iterator

from scaffold.audit.context import AuditContext
from scaffold.core.findings import Finding, make_warning
from scaffold.progress.resume_point import check_resume_marker
from scaffold.progress.seal.diff import (
    ROW_DROPPED,
    find_seal_violations,
    find_unapproved_drops,
    has_work_started,
)
from scaffold.status.checkout_state import check_unknown_statuses

_RESEAL_HINT = "No work has begun, so `scaffold audit --fix` accepts this."


def check_marker_state(context: AuditContext) -> Iterator[Finding]:
    return check_resume_marker(context.build)


def check_step_statuses(context: AuditContext) -> list[Finding]:
    return check_unknown_statuses(context.build)


def check_seal_violations(context: AuditContext) -> list[Finding]:
    build, seal = context
    findings = [violation.to_finding() for violation in find_seal_violations(build, seal)]
    if findings and seal and not has_work_started(build, seal):
        return [finding._replace(fix=_RESEAL_HINT) for finding in findings]
    return findings


def check_dropped_steps(context: AuditContext) -> Iterator[Finding]:
    for drop in find_unapproved_drops(*context):
        fix = "Work can go on, but verify fails until a person accepts it."
        yield make_warning(ROW_DROPPED, f"{drop.summary}.", drop.path, drop.line, fix=fix)
