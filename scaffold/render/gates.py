"""Text formatting of gate runs: a summary line for each, and the details of failures."""

from collections.abc import Sequence

from gates.models import GateOutcome, Mismatch
from scaffold.core.kinds import GateKind
from scaffold.core.text import pluralize, truncate_text
from scaffold.progress.gate_runner import GateReport, GateRun
from scaffold.render.style import (
    cyan,
    dim,
    format_next_command,
    green,
    indent_lines,
    join_paragraphs,
    red,
    yellow,
)

_MAX_LISTED_RUNS = 30
_MAX_DETAILED_FAILURES = 3


def format_gate_report(result: GateReport) -> str:
    passed_count = sum(run.passed for run in result.runs)
    summary = f"{passed_count:,} of {pluralize(len(result.runs), 'gate')} passed."
    expired_lines = [
        f"- {gate.id}  expired when phase {gate.until} began" for gate in result.expired
    ]
    next_action = (
        format_next_command("scaffold next")
        if result.ok
        else format_failure_next_action(result.runs, "gate")
    )
    return join_paragraphs(
        "\n".join(filter(None, (format_gate_runs(result.runs), *expired_lines))),
        f"{green(summary) if result.ok else red(summary)}\n{next_action}",
    )


def format_gate_runs(gate_runs: Sequence[GateRun]) -> str:
    """Format `gate_runs`, omitting clean passes if there are more than `_MAX_LISTED_RUNS`."""
    listed_runs = [
        run
        for run in gate_runs
        if len(gate_runs) <= _MAX_LISTED_RUNS or not run.passed or run.flaky
    ]
    detailed_runs = [run for run in listed_runs if not run.passed][:_MAX_DETAILED_FAILURES]
    id_width = max((len(run.gate.id) for run in listed_runs), default=0)
    return "\n".join(
        format_gate_run_line(run, id_width)
        + (f"\n{indent_lines(format_gate_failure(run))}" if run in detailed_runs else "")
        for run in listed_runs
    )


def format_gate_run_line(run: GateRun, id_width: int = 0) -> str:
    outcome = run.result.outcome
    colorize = green if run.passed else yellow if outcome is GateOutcome.AWAITING else red
    symbol = "✓" if run.passed else "?" if outcome is GateOutcome.AWAITING else "✗"
    notes = [] if run.gate.kind == GateKind.MANUAL else [f"{run.result.seconds:.1f}s"]
    notes += [pluralize(run.result.test_count, "test")] if run.result.test_count else []
    notes += ["tests not counted"] if run.passed and run.result.is_summary_hidden else []
    notes += ["flaky: it failed on these same files"] if run.flaky else []
    notes += [run.result.hint] if run.passed and run.result.hint else []
    title = truncate_text(run.gate.title, 70)
    state = f"{colorize(symbol)} {run.gate.id:<{id_width}}  {colorize(outcome)}"
    return f"{state}  {title}  {dim(', '.join(notes))}"


def format_gate_failure(run: GateRun) -> str:
    """Format the command, mismatches, output excerpt and log path of a failed `run`."""
    gate, result = run.gate, run.result
    if result.outcome is GateOutcome.AWAITING:
        return gate.description or f"Gate {gate.id} is manual and needs a person's sign-off."
    parts = [cyan(f"$ {gate.spec.command}"), *map(_format_mismatch, result.mismatches)]
    if result.hint:
        parts.append(yellow(result.hint))
    if result.excerpt and all(
        result.excerpt.strip() != mismatch.actual.strip() for mismatch in result.mismatches
    ):
        parts.append(indent_lines(result.excerpt.rstrip(), dim("│ ")))
    if result.log:
        parts.append(dim(f"Log: {result.log}"))
    return "\n".join(parts)


def format_failure_next_action(gate_runs: Sequence[GateRun], command: str) -> str:
    """Suggest a command for the first gate that did not pass; `command` is the one just run."""
    run = min(
        gate_runs,
        key=lambda gate_run: (gate_run.passed, gate_run.result.outcome is GateOutcome.AWAITING),
    )
    if run.result.outcome is GateOutcome.AWAITING:
        return format_next_command(
            f"scaffold signoff {run.gate.id}", "for a person, once they have checked"
        )
    if run.result.outcome is GateOutcome.BROKEN:
        return format_next_command(
            f'scaffold block --gate {run.gate.id} --reason "WHY"', "if the gate itself is wrong"
        )
    retry_command = f"scaffold gate {run.gate.id}" if command == "gate" else "scaffold done"
    return format_next_command(retry_command, "after fixing the work")


def _format_mismatch(mismatch: Mismatch) -> str:
    sides = (("Expected:", mismatch.expected, green), ("Actual:  ", mismatch.actual, red))
    if any("\n" in text for _, text, _ in sides):
        return "\n".join(
            f"{label.strip()}\n{colorize(indent_lines(text, '  '))}"
            for label, text, colorize in sides
        )
    return "\n".join(f"{label} {colorize(text)}" for label, text, colorize in sides)
