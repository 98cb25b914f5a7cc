"""Text output of `run`: its configuration at the start, and its result."""

from scaffold.agents.base import SessionResult
from scaffold.agents.settings import TotalCost
from scaffold.core.secrets import redact_secrets
from scaffold.core.text import format_list, pluralize, truncate_text
from scaffold.progress.gate_runner import GateRun
from scaffold.render.gates import format_gate_runs
from scaffold.render.next_step import get_unblock_action
from scaffold.render.style import (
    bold,
    dim,
    finalize_text,
    format_next_command,
    green,
    indent_lines,
    join_paragraphs,
    red,
    yellow,
)
from scaffold.render.verify import format_verdict
from scaffold.runner.models import RunPreview, RunResult, StopReason, UnmergedPhase

_RUN_COMMAND = "scaffold run"
_NEXT_ACTIONS = {
    StopReason.REACHED: (_RUN_COMMAND, "for the rest"),
    StopReason.REGRESSED: ("scaffold run --phase N", "naming the phase of that gate"),
    StopReason.OUT_OF_ATTEMPTS: (
        _RUN_COMMAND,
        "for more attempts; `scaffold note` gives the agent a hint",
    ),
    StopReason.OUT_OF_TIME: (_RUN_COMMAND, "to go on; --minutes sets the limit"),
    StopReason.OUT_OF_BUDGET: (_RUN_COMMAND, "to spend more; --budget sets the limit"),
    StopReason.NO_PROGRESS: (
        'scaffold note "HINT"',
        "to answer or guide the agent; then run again",
    ),
    StopReason.MANUAL_GATE: ("scaffold signoff {}", "once you have checked; then run again"),
    StopReason.BROKEN_GATE: (
        "scaffold gate {}",
        "after installing what it needs, or correcting it",
    ),
    StopReason.SEAL_BROKEN: (
        "scaffold audit",
        "then restore the files, or run `scaffold approve` at a terminal",
    ),
    StopReason.RATE_LIMITED: (_RUN_COMMAND, "once the limit resets; --wait-minutes sets the bound"),
    StopReason.OUTAGE: (_RUN_COMMAND, "once the service is back"),
    StopReason.LOGGED_OUT: (_RUN_COMMAND, "after logging in to the agent, or checking its key"),
    StopReason.AGENT_NOT_STARTED: (_RUN_COMMAND, "once the agent starts from this directory"),
    StopReason.SETUP_FAILED: (_RUN_COMMAND, "after correcting --setup"),
    StopReason.COMMIT_FAILED: ("scaffold run --commit", "after fixing what git reports"),
}


def format_gate_failures(runs: list[GateRun]) -> str:
    """Return the report of the `runs` that did not pass, for the agent or the user."""
    return finalize_text(format_gate_runs([run for run in runs if not run.passed]))


def format_run_result(run: RunResult) -> str:
    minutes, seconds = divmod(round(run.seconds), 60)
    duration = f"{minutes} min {seconds} s" if minutes else f"{seconds} s"
    phases_text = f"{pluralize(len(run.phases), 'phase')} finished"
    sessions_text = pluralize(run.sessions, "agent session")
    totals = dim(
        ", ".join(filter(None, (phases_text, sessions_text, duration, format_spend(run.spend))))
        + "."
    )
    if run.verdict and run.status in (StopReason.VERIFIED, StopReason.NOT_VERIFIED):
        return join_paragraphs(totals, format_verdict(run.verdict))
    command, hint = _NEXT_ACTIONS.get(run.status, (_RUN_COMMAND, "to resume from the marker"))
    if run.status is StopReason.BLOCKED:
        command, hint = get_unblock_action(run.subject, run.details)
        hint += "; then run again"
    if run.unmerged and command.startswith(_RUN_COMMAND):
        command = f"{_RUN_COMMAND} -j N --commit"
    return join_paragraphs(
        green(run.message) if run.ok else f"{red('Stopped.')} {run.message}",
        indent_lines(run.details, "  "),
        run.last_turn and _format_last_session(run.last_turn),
        _format_unmerged_phases(run.unmerged),
        f"{totals}\n{format_next_command(command.format(run.subject), hint)}",
    )


def format_spend(spend: TotalCost) -> str:
    if spend.dollars is None:
        return "cost unknown" if spend.unpriced_sessions else ""
    amount = "under $0.01" if 0 < spend.dollars < 0.005 else f"${spend.dollars:,.2f}"
    unpriced_suffix = f" and {pluralize(spend.unpriced_sessions, 'session')} of unknown cost"
    return amount + (unpriced_suffix if spend.unpriced_sessions else "")


def format_run_header(preview: RunPreview) -> str:
    limits = preview.settings
    phases = f"phase {format_list(preview.phases, 8)}" if preview.phases else "no phase is left"
    spend = f"${limits.budget:g}" if preview.reports_cost else "not reported, so not limited"
    agent = redact_secrets(preview.agent)
    if preview.jobs > 1:
        phases += f", up to {preview.jobs} at a time"
    return "\n".join(
        (
            f"{bold(preview.title)}: {phases}",
            f"Agent:  {agent}. It may {preview.permissions}.",
            *(
                f"        If rate-limited: {name}. It may {permissions}."
                for name, permissions in preview.fallbacks.items()
            ),
            f"Limits: {pluralize(limits.attempts, 'attempt')} a phase; "
            f"{limits.turn_minutes:g} min a session, {limits.minutes:g} in all, "
            f"{limits.wait_minutes:g} waiting; spend {spend}.",
            "Commands:",
            *(dim(indent_lines(redact_secrets(command), "  ")) for command in preview.commands),
            *map(yellow, preview.warnings),
        )
    )


def _format_unmerged_phases(unmerged_phases: list[UnmergedPhase]) -> str:
    lines = (
        f"  Phase {unmerged.phase}: "
        f"{unmerged.directory}\n{dim(indent_lines(unmerged.reason, '    '))}"
        for unmerged in unmerged_phases
    )
    heading = "Unmerged work is kept in these worktrees, and the next parallel run resumes it:"
    return "\n".join((heading, *lines)) if unmerged_phases else ""


def _format_last_session(session: SessionResult) -> str:
    denied_actions = [redact_secrets(action) for action in dict.fromkeys(session.denied_actions)]
    denied_text = "\n".join(f"  {truncate_text(action, 200)}" for action in denied_actions[:8])
    return join_paragraphs(
        session.message
        and f"The agent's final message:\n{indent_lines(session.message, dim('  │ '))}",
        denied_text and f"The agent was denied these; --allow CMD grants one:\n{denied_text}",
    )
