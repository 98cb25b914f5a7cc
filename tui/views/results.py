"""Formats the results of operations for the output pane and the findings dialog."""

from typing import TYPE_CHECKING

from textual.content import Content

from gates.models import GateOutcome
from scaffold.core.findings import Finding
from scaffold.core.text import format_list, pluralize
from scaffold.documents.models import Gate
from scaffold.progress.complete import CompletionResult
from scaffold.progress.diffs import diff_mismatch
from scaffold.progress.gate_runner import GateReport, GateRun
from scaffold.render.findings import format_finding_location, format_severity_counts
from scaffold.status.summary import StepState
from tui.styled_text import (
    BLANK_LINE,
    CODE_STYLE,
    DIM_STYLE,
    ERROR_STYLE,
    SUCCESS_STYLE,
    WARNING_STYLE,
    DisplayLine,
    format_key_hint,
    mask_resume_marker,
    sanitize_text,
    style_inline_markdown,
    style_text,
)
from tui.time_format import format_elapsed_time
from tui.views.details import style_diff_line
from tui.views.indicators import format_state_label, format_state_symbol

if TYPE_CHECKING:
    from scaffold.audit.auditor import AuditResult
    from scaffold.verify.result import Verdict


def format_gate_start_lines(gate: Gate) -> list[DisplayLine]:
    return [style_text(f"$ {gate.spec.command.strip()}", f"bold {CODE_STYLE}")]


def format_gate_result_lines(run: GateRun) -> list[DisplayLine]:
    result = run.result
    notes = [format_elapsed_time(result.seconds)] if result.seconds else []
    notes += [pluralize(result.test_count, "test")] if result.test_count else []
    notes += ["flaky: it failed on these same files"] if run.flaky else []
    label = sanitize_text(f"Gate {run.gate.id} {result.outcome}")
    lines: list[DisplayLine] = [
        format_state_label(result.outcome, label) + style_text(f" {', '.join(notes)}", DIM_STYLE)
    ]
    if result.mismatches:
        lines.append(
            Content.assemble(
                ("- expected", SUCCESS_STYLE), "  ", ("+ actual", ERROR_STYLE)
            ).stylize("i")
        )
    differences = (line for mismatch in result.mismatches for line in diff_mismatch(mismatch))
    lines += (style_diff_line(line, success_prefix="-", error_prefix="+") for line in differences)
    if result.hint:
        lines.append(style_inline_markdown(result.hint, WARNING_STYLE))
    if result.outcome is GateOutcome.AWAITING:
        lines.append(format_key_hint("s", "signs it off, once you have checked"))
    return lines


def format_gate_report_lines(report: GateReport) -> list[DisplayLine]:
    passed_count = sum(run.passed for run in report.runs)
    summary = f"{passed_count:,} of {pluralize(len(report.runs), 'gate')} passed"
    expired_lines = [
        format_state_label("expired", f"Gate {gate.id} has expired") for gate in report.expired
    ]
    return [*expired_lines, *([style_text(summary, "bold")] if len(report.runs) > 1 else [])]


def format_completion_lines(result: CompletionResult) -> list[DisplayLine]:
    steps_by_state = ((StepState.PROVEN, result.proven), (StepState.WRITTEN, result.written))
    lines: list[DisplayLine] = [
        *(
            style_inline_markdown(
                f"Not recorded: step {rejection.step_id}: {rejection.reason}. {rejection.fix}",
                ERROR_STYLE,
            )
            for rejection in result.rejected
        ),
        *(
            style_inline_markdown(f"No gate ran. {rejection.summary}.", ERROR_STYLE)
            for rejection in result.violations
        ),
        *(
            format_state_label(state) + style_text(f": {format_list([step.id for step in steps])}")
            for state, steps in steps_by_state
            if steps
        ),
        *(line for finding in result.findings for line in format_finding_option(finding).split()),
    ]
    return lines or ([] if result.runs else [style_text("Nothing is left to record.", DIM_STYLE)])


def format_finding_option(finding: Finding) -> Content:
    severity_label = format_state_label(
        "failed" if finding.severity == "error" else "warned", finding.severity
    )
    location = style_text(f"  {format_finding_location(finding)}", "bold") + style_text(
        f"  {finding.rule}", DIM_STYLE
    )
    return Content("\n").join(
        [
            severity_label + location,
            style_inline_markdown(finding.message),
            style_inline_markdown(finding.fix, DIM_STYLE),
        ]
    )


def format_audit_lines(result: "AuditResult") -> list[Content]:
    headline = (
        f"Audit {'passed' if result.ok else 'failed'}: {format_severity_counts(result.findings)}"
    )
    lines = [format_state_label("passed" if result.ok else "failed", headline).stylize("bold")]
    if not result.is_sealed:
        lines.append(
            style_text("The files have no seal, so edits to them go unnoticed.", WARNING_STYLE)
        )
    return lines


def format_autofix_lines(result: "AuditResult") -> list[DisplayLine]:
    changed_lines = [
        line
        for line in mask_resume_marker(result.repair_diff).splitlines()
        if not line.startswith(("--- ", "@@", " "))
    ]
    return [
        *(
            style_text(line[4:], "bold") if line.startswith("+++ ") else style_diff_line(line)
            for line in changed_lines
        ),
        *(style_inline_markdown(f"Resealed: {change}") for change in result.accepted_changes),
        *(
            []
            if changed_lines or result.accepted_changes
            else [style_text("Nothing needed a mechanical fix.", DIM_STYLE)]
        ),
        *format_audit_lines(result),
    ]


def format_verdict_lines(result: "Verdict") -> list[Content]:
    from scaffold.render.verify import build_verify_report

    verdict_report = build_verify_report(result)
    state = "failed" if not result.ok else "warned" if result.missing_requirements else "passed"
    width = max(len(check.label) for check in verdict_report.checks)
    lines = [format_state_label(state, verdict_report.headline).stylize("bold"), BLANK_LINE]
    for check in verdict_report.checks:
        name = style_text(f" {check.label:<{width}}  ")
        lines.append(format_state_symbol(check.state) + name + style_text(check.summary, DIM_STYLE))
    for title, items in verdict_report.sections.items():
        if items:
            lines += [
                BLANK_LINE,
                style_text(title, "bold"),
                *(style_inline_markdown(f"• {item}", DIM_STYLE) for item in items),
            ]
    return lines
