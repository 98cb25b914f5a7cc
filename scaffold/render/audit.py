"""Text output of `audit`."""

from scaffold.audit.auditor import AuditResult
from scaffold.audit.context import AUTOFIX_HINT
from scaffold.core.secrets import redact_secrets
from scaffold.render.findings import colorize_diff, format_findings, format_severity_counts
from scaffold.render.style import dim, format_next_command, green, join_paragraphs, red

_MAX_PATH_PHASES = 20


def format_audit(result: AuditResult) -> str:
    redacted_findings = [
        finding._replace(message=redact_secrets(finding.message)) for finding in result.findings
    ]
    return join_paragraphs(
        format_audit_fixes(result),
        format_findings(redacted_findings),
        _format_critical_path(result.critical_path),
        format_audit_summary(result),
    )


def _format_critical_path(phases: tuple[str, ...]) -> str:
    if len(phases) > _MAX_PATH_PHASES:
        phases = (*phases[: _MAX_PATH_PHASES - 2], "…", phases[-1])
    return f"Critical path: phase {' → '.join(phases)}" if phases else ""


def format_audit_fixes(result: AuditResult) -> str:
    return join_paragraphs(
        "\n".join(result.merge_resolutions),
        result.repair_diff and colorize_diff(result.repair_diff),
        result.backup_directory
        and dim(f"The files as they were are in {result.backup_directory}."),
        "\n".join(f"Resealed: {change}" for change in result.accepted_changes),
    )


def format_audit_summary(result: AuditResult, rerun_options: str = "") -> str:
    """Format the outcome and the next command, to which `rerun_options` is appended."""
    verdict = green("Audit passed") if result.ok else red("Audit failed")
    return (
        f"{verdict}: {format_severity_counts(result.findings)}."
        + ("" if result.is_sealed else " The files have no seal, so edits to them go unnoticed.")
        + f"\n{_format_next_action(result, rerun_options)}"
    )


def _format_next_action(result: AuditResult, rerun_options: str) -> str:
    if result.ok:
        return format_next_command("scaffold next")
    is_autofixable = any(finding.fix == AUTOFIX_HINT for finding in result.findings)
    hint = "" if is_autofixable else "after correcting the files"
    return format_next_command(f"scaffold audit --fix{rerun_options}", hint)
