"""Text output of `audit --run`, and conversion of audit results to a `Report`."""

from scaffold.audit.auditor import AuditResult
from scaffold.audit.preflight import ALREADY_FAILING, GATE_BROKEN, PreflightResult
from scaffold.core.text import pluralize, truncate_text
from scaffold.progress.gate_runner import GateRun
from scaffold.render.audit import format_audit_fixes, format_audit_summary
from scaffold.render.findings import format_severity_counts
from scaffold.render.reports.models import Report, sanitize_result
from scaffold.render.style import dim, join_paragraphs
from scaffold.render.verify import format_detailed_findings

_WORK_STARTED_NOTICE = (
    "Work has already begun, so `audit --run` cannot tell which failures predate the build, and"
    " recorded none."
)
_MAX_LISTED_GATES = 30


def build_audit_report(result: AuditResult | PreflightResult) -> Report:
    headline = (
        f"Audit {'passed' if result.ok else 'failed'}: {format_severity_counts(result.findings)}"
    )
    audit_report = Report("audit", result.ok, headline, findings=result.findings)
    if isinstance(result, PreflightResult):
        sections = {
            "Gates": list(map(_format_gate_outcome, result.runs)),
            "Notes": [_WORK_STARTED_NOTICE] * result.work_begun,
        }
        audit_report = audit_report._replace(
            runs=result.runs, sections=sections, gate_failure_rules=(GATE_BROKEN, ALREADY_FAILING)
        )
    return sanitize_result(audit_report)


def format_preflight(result: PreflightResult) -> str:
    audit_report = build_audit_report(result)
    passed_count = sum(run.passed for run in audit_report.runs)
    summary = (
        f"Ran {pluralize(len(audit_report.runs), 'gate')}, and "
        f"{passed_count:,} passed. No step's status changed."
    )
    lines = audit_report.sections["Gates"] if len(audit_report.runs) <= _MAX_LISTED_GATES else ()
    return join_paragraphs(
        format_audit_fixes(result.audit),
        "\n".join(
            (summary, *(dim(f"  {line}") for line in lines), *audit_report.sections["Notes"])
        ),
        format_detailed_findings(audit_report),
        format_audit_summary(
            result.audit._replace(ok=result.ok, findings=result.findings), " --run"
        ),
    )


def _format_gate_outcome(run: GateRun) -> str:
    outcome = "passes" if run.passed else "does not pass yet"
    return f"{run.gate.id} {outcome}: {truncate_text(run.gate.title, 70)}"
