"""Reports as markdown, for a pull request comment."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from scaffold.core.findings import Finding
from scaffold.core.text import truncate_text
from scaffold.markdown.inline import (
    collapse_whitespace,
    format_code_fence,
    format_code_span,
    iter_code_spans,
)
from scaffold.render.findings import format_finding_location
from scaffold.render.reports.models import CHECK_STATE_SYMBOLS, Report
from scaffold.render.style import join_paragraphs

_MAX_FINDINGS_LENGTH = 40_000  # GitHub rejects a comment of over 65,536 characters.
_MAX_SECTION_LINES = 40
_MAX_LINE_LENGTH = 600
_PLAIN_WORD = re.compile(r"(?!.*(?:www\.|gh-\d))(?:[^\W_]|[-,;.()'\"/?!%→…])*:?", re.IGNORECASE)


def format_markdown_report(report: Report) -> str:
    check_lines = (
        f"- {CHECK_STATE_SYMBOLS[check.state]} **{check.label}**: "
        f"{escape_report_line(check.summary)}"
        for check in report.checks
    )
    return join_paragraphs(
        f"## {'✓' if report.ok else '✗'} {escape_report_line(report.headline)}",
        "\n".join(check_lines).replace("- - ", "- – "),
        "### Findings" if report.findings else "",
        *_iter_formatted_findings(report),
        *(_format_section(heading, lines) for heading, lines in report.sections.items() if lines),
    )


def escape_report_line(line: str) -> str:
    """Wrap in a code span each word of `line` that could be markup, a link or a mention.

    Existing code spans are preserved. Backslash escapes are insufficient, because GitHub detects
    mentions and issue numbers after rendering.
    """
    short_line = truncate_text(collapse_whitespace(line), _MAX_LINE_LENGTH)
    segments = ((is_code, text) for is_code, text in _iter_segments(short_line) if text)
    return "".join(
        (format_code_span if is_code else str)("".join(content for _, content in group))
        for is_code, group in groupby(segments, key=lambda segment: segment[0])
    )


def _iter_segments(line: str) -> Iterator[tuple[bool, str]]:
    """Yield `(is_code, text)` for each word, space and code span in `line`."""
    position = 0
    for start, end, content in (*iter_code_spans(line), (len(line), len(line), "")):
        for word in re.split("( )", line[position:start]):
            yield word != " " and not _PLAIN_WORD.fullmatch(word), word
        yield True, content
        position = end


def _iter_formatted_findings(report: Report) -> Iterator[str]:
    remaining_length = _MAX_FINDINGS_LENGTH
    for index, finding in enumerate(report.findings):
        entry = _format_finding(report, finding)
        if (remaining_length := remaining_length - len(entry)) < 0:
            yield f"… and {len(report.findings) - index:,} more; `--json` lists them all."
            return
        yield entry


def _format_finding(report: Report, finding: Finding) -> str:
    heading = (
        f"**{finding.severity}** "
        f"{format_code_span(collapse_whitespace(format_finding_location(finding)) or '.')} "
        f"({finding.rule})"
    )
    details = report.format_failure_details(finding)
    return join_paragraphs(
        f"{heading}: {escape_report_line(finding.message)}  \nFix: "
        f"{escape_report_line(finding.fix)}",
        details and format_code_fence(details, "text"),
    )


def _format_section(heading: str, lines: Sequence[str]) -> str:
    # Escape a leading number or dash, which would start a nested list.
    items = [
        re.sub(r"^(\d*)([-.)])", r"\1\\\2", escape_report_line(line))
        for line in lines[:_MAX_SECTION_LINES]
    ]
    if omitted_count := len(lines) - len(items):
        items.append(f"… and {omitted_count:,} more")
    return join_paragraphs(f"### {heading}", "\n".join(f"- {item}" for item in items))
