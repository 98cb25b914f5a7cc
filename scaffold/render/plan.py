"""Text output of `plan`."""

from scaffold.core.text import pluralize, truncate_text
from scaffold.plan.models import Unplaced
from scaffold.planning.create import PlanResult
from scaffold.render.findings import format_findings, format_severity_counts
from scaffold.render.style import (
    bold,
    dim,
    format_next_command,
    green,
    indent_lines,
    join_paragraphs,
    red,
)

_MAX_UNPLACED_ITEMS = 10
_NO_GIT_WARNING = (
    "The project is not a git repository. Without git, verify cannot look for dead imports, "
    "weakened tests, stubs or changes outside the plan."
)


def format_plan_result(result: PlanResult) -> str:
    counts = {"phase": result.phase_count, "step": result.step_count, "gate": result.gate_count}
    counts_text = ", ".join(pluralize(count, noun) for noun, count in counts.items())
    heading = f"{bold(result.title)}: {counts_text}\n{dim(f'From {result.source}.')}"
    verdict = green("Audit passed") if result.ok else red("Audit failed")
    return join_paragraphs(
        heading + _format_token_usage(result),
        f"{'Wrote and sealed' if result.written else 'Would write'}:\n"
        + indent_lines("\n".join(result.files), "  "),
        format_plan_omissions(result.unplaced, result.gaps),
        format_findings(result.findings),
        f"{verdict}: {format_severity_counts(result.findings)}.",
        "" if result.has_git else _NO_GIT_WARNING,
        _format_next_action(result),
    )


def _format_token_usage(result: PlanResult) -> str:
    usage_line = f"\nTokens: {result.input_tokens:,} in, {result.output_tokens:,} out."
    return dim(usage_line) if result.input_tokens else ""


def format_plan_omissions(unplaced: list[Unplaced], gaps: list[str]) -> str:
    """List the source text that became no step or gate, and the possible `gaps` in the plan."""
    items = [
        f"{f'line {item.line}: ' if item.line else ''}"
        f"{truncate_text(' '.join(item.text.split()), 70)} {dim(f'({item.reason})')}"
        for item in unplaced[:_MAX_UNPLACED_ITEMS]
    ]
    if (omitted_count := len(unplaced) - len(items)) > 0:
        items.append(f"and {omitted_count:,} more, at the end of BUILD")
    return join_paragraphs(
        format_titled_list("Not placed as a step or a gate:", items),
        format_titled_list("The source asks for these, and the plan may lack them:", gaps),
    )


def format_titled_list(heading: str, items: list[str]) -> str:
    return "\n".join((heading, *(f"  - {item}" for item in items))) if items else ""


def _format_next_action(result: PlanResult) -> str:
    if not result.written:
        return "Nothing was written. " + format_next_command("the same command without --dry-run")
    if not result.ok:
        return format_next_command(
            "scaffold audit --fix", "after correcting the files; then `scaffold prompt`"
        )
    return join_paragraphs(
        bold("Paste this into your coding agent:"),
        result.prompt,
        "First read the gates in CHECKLIST, and commit the four files and .scaffold/.\n"
        + format_next_command(
            "scaffold audit --run", "tries the gates before the work; then paste the prompt"
        ),
    )
