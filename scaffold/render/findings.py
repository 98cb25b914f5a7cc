"""Text formatting of findings and diffs."""

from collections import Counter
from collections.abc import Sequence

from scaffold.core.findings import Finding
from scaffold.core.text import pluralize
from scaffold.render.style import dim, green, indent_lines, red, yellow

_MAX_FINDINGS_PER_RULE = 12


def format_findings(findings: Sequence[Finding]) -> str:
    """Format `findings` with each location on its own line, so that paths stay clickable."""
    entries = []
    rule_counts: Counter[str] = Counter()
    for finding in findings:
        rule_counts[finding.rule] += 1
        if rule_counts[finding.rule] <= _MAX_FINDINGS_PER_RULE:
            entries.append(format_finding(finding))
    entries += [
        dim(f"… and {count - _MAX_FINDINGS_PER_RULE:,} more of {rule}; --json lists them all.")
        for rule, count in rule_counts.items()
        if count > _MAX_FINDINGS_PER_RULE
    ]
    return "\n".join(entries)


def format_finding(finding: Finding) -> str:
    severity = red("error  ") if finding.severity == "error" else yellow("warning")
    details = indent_lines(f"{finding.message}\n{dim('Fix:')} {finding.fix}", " " * 9)
    return f"{severity}  {format_finding_location(finding)}  {dim(finding.rule)}\n{details}"


def format_finding_location(finding: Finding) -> str:
    return f"{finding.path}:{finding.line}" if finding.line else finding.path


def format_severity_counts(findings: Sequence[Finding]) -> str:
    counts = Counter(finding.severity for finding in findings)
    return (
        ", ".join(pluralize(counts[severity], severity) for severity in sorted(counts))
        or "no findings"
    )


def colorize_diff(text: str) -> str:
    styles_by_prefix = {"+": green, "-": red, "@": dim}
    return "\n".join(
        styles_by_prefix.get(line[:1], str)(line) for line in text.rstrip("\n").split("\n")
    )
