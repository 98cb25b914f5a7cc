"""Text output of `verify` and `close`, and conversion of a verdict to a `Report`."""

from collections.abc import Sequence

from scaffold.core.text import format_list
from scaffold.markdown.inline import format_code_span
from scaffold.render.findings import format_findings, format_severity_counts
from scaffold.render.gates import format_gate_failure
from scaffold.render.reports.models import CHECK_STATE_SYMBOLS, Report, sanitize_result
from scaffold.render.style import (
    bold,
    dim,
    format_next_command,
    green,
    join_paragraphs,
    red,
    yellow,
)
from scaffold.verify.close import CloseResult
from scaffold.verify.mutation.models import MUTATION_LABELS, MutationResult
from scaffold.verify.result import GATE_NOT_PASSED, Verdict

_CHECK_STATE_STYLES = {"passed": green, "warned": yellow, "failed": red, "not checked": dim}
_MAX_DETAILED_GATES = 3


def build_verify_report(result: Verdict) -> Report:
    amendments = [
        f"{amendment.timestamp[:10]}, {amendment.reason}{' (unattended)' * amendment.unattended}: "
        + "; ".join(amendment.changes)
        for amendment in result.amendments
    ]
    sections = {
        "Mutation tests (each change removed in turn)": _format_mutation_results(
            result.mutation_results
        ),
        "Amendments since work began": amendments,
        "Notes": result.notes,
        "Not checked": result.not_checked,
    }
    headline = f"{_format_outcome(result)}: {result.title}"
    report = Report("verify", result.ok, headline, result.checks, result.findings, result.runs)
    return sanitize_result(report._replace(sections=sections, gate_failure_rules=[GATE_NOT_PASSED]))


def format_verdict(result: Verdict) -> str:
    command = "scaffold close" if result.ok else "scaffold verify"
    hint = "if you accept it" if result.ok else "after the fixes; nothing was changed"
    return join_paragraphs(_format_verdict_body(result), format_next_command(command, hint))


def format_close_result(result: CloseResult) -> str:
    if result.verdict and not result.ok:
        return join_paragraphs(
            _format_verdict_body(result.verdict),
            "The build stays open.\n" + format_next_command("scaffold next"),
        )
    message = f"{'Closed' if result.verdict else 'Abandoned'} {result.name}; its files stay."
    next_action = format_next_command("scaffold plan PLAN.md", "for the next build")
    return join_paragraphs(
        _format_verdict_body(result.verdict) if result.verdict else "", f"{message}\n{next_action}"
    )


def format_detailed_findings(report: Report) -> str:
    """Format the findings of `report`, with failure details for the first few failed gates."""
    detailed_findings, remaining_count = [], _MAX_DETAILED_GATES
    for finding in report.findings:
        if remaining_count and (run := report.find_gate_run(finding)):
            remaining_count -= 1
            headline = f"Gate {run.gate.id}, {run.result.outcome}: {run.gate.title}"
            headline = finding.message if finding.severity == "warning" else headline
            finding = finding._replace(message=f"{headline}\n{format_gate_failure(run)}")
        detailed_findings.append(finding)
    return format_findings(detailed_findings)


def _format_outcome(result: Verdict) -> str:
    reason = format_list(result.missing_requirements)
    if not result.ok and result.findings:
        reason = format_severity_counts(result.findings)
    elif result.findings:
        warnings = f"{format_severity_counts(result.findings)} to review"
        reason = f"{reason}; {warnings}" if reason else warnings
    if not result.ok and all(check.state != "failed" for check in result.checks):
        reason += ", with --strict"
    return result.verdict.capitalize() + (f" ({reason})" if reason else "")


def _format_mutation_results(results: Sequence[MutationResult]) -> list[str]:
    """Return one line for each file and outcome."""
    names_by_line: dict[tuple[str, str], list[str]] = {}
    for result in results:
        gate_suffix = f" by gate {result.gate_ids[0]}" if result.outcome == "noticed" else ""
        reason_suffix = f", as {result.reason}" if result.reason else ""
        key = (result.path, f"{MUTATION_LABELS[result.outcome]}{gate_suffix}{reason_suffix}")
        names = names_by_line.setdefault(key, [])
        names += [format_code_span(result.function)] if result.function else []
    return [
        f"{format_code_span(path)}{f' ({format_list(names)})' if names else ''}: {outcome}"
        for (path, outcome), names in names_by_line.items()
    ]


def _format_verdict_body(result: Verdict) -> str:
    report, outcome = build_verify_report(result), _format_outcome(result)
    colorize = red if not result.ok else yellow if result.missing_requirements else green
    width = max(len(check.label) for check in report.checks)
    return join_paragraphs(
        colorize(outcome) + bold(report.headline.removeprefix(outcome)),
        "\n".join(
            f"{_CHECK_STATE_STYLES[check.state](CHECK_STATE_SYMBOLS[check.state])} "
            f"{check.label:<{width}}  {check.summary}"
            for check in report.checks
        ),
        format_detailed_findings(report),
        *(
            "\n  - ".join((f"{title}:", *lines))
            for title, lines in report.sections.items()
            if lines
        ),
    )
