"""Reports as GitHub Actions annotations. Every output line is one escaped workflow command."""

from scaffold.core.findings import Finding
from scaffold.render.reports.models import CHECK_STATE_SYMBOLS, Report
from scaffold.render.style import join_paragraphs

_MESSAGE_ESCAPES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY_ESCAPES = _MESSAGE_ESCAPES | str.maketrans({":": "%3A", ",": "%2C"})


def format_github_report(report: Report, path_prefix: str = "") -> str:
    """Format `report`; `path_prefix` is the project root relative to the repository root."""
    summary = join_paragraphs(
        report.headline,
        "\n".join(
            f"{CHECK_STATE_SYMBOLS[item.state]} {item.label}: {item.summary}"
            for item in report.checks
        ),
        *("\n- ".join((f"{title}:", *lines)) for title, lines in report.sections.items() if lines),
    )
    # GitHub shows only the first ten annotations of each level, so the verdict is first.
    level = "notice" if report.ok else "error"
    verdict = _format_workflow_command(level, summary, title=f"scaffold {report.command}")
    return "\n".join(
        (verdict, *(_format_annotation(report, item, path_prefix) for item in report.findings))
    )


def _format_annotation(report: Report, finding: Finding, path_prefix: str) -> str:
    message = join_paragraphs(
        finding.message, report.format_failure_details(finding), f"Fix: {finding.fix}"
    )
    line = str(finding.line or "")
    return _format_workflow_command(
        finding.severity, message, file=path_prefix + finding.path, line=line, title=finding.rule
    )


def _format_workflow_command(name: str, message: str, **properties: str) -> str:
    assignments = (
        f"{key}={text.translate(_PROPERTY_ESCAPES)}" for key, text in properties.items() if text
    )
    return f"::{name} {','.join(assignments)}::{message.translate(_MESSAGE_ESCAPES)}"
