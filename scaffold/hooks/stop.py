"""The `stop` hook: block the end of a turn on a new false claim, but not on unfinished work."""

from pathlib import Path
from typing import TYPE_CHECKING

from scaffold.core.text import format_list, truncate_text
from scaffold.documents.build import Build
from scaffold.documents.loader import read_open_builds
from scaffold.documents.models import Step, StepStatus
from scaffold.hooks.build_claims import collect_claims, collect_claims_by_build
from scaffold.hooks.session_state import (
    create_session_baseline,
    read_session_baseline,
    save_session_baseline,
)

if TYPE_CHECKING:
    from scaffold.progress.run_history import RunHistory

_MAX_LISTED_CLAIMS = 6
_CLOSING_ADVICE = (
    "If the user asked for this, or someone else did it, leave it as it is and say so. "
    "You will not be stopped for it again."
)


def find_stop_block_reason(root: Path, session_id: str) -> str:
    """Return the reason to block the stop, or "" to allow it. Each claim is reported only once."""
    if not (builds := read_open_builds(root)):
        return ""
    if not (session_baseline := read_session_baseline(root, session_id)):
        create_session_baseline(root, session_id, collect_claims_by_build(builds))
        return ""
    messages, known_claims = [], dict(session_baseline.claims)
    for build in builds:
        previous_claims = known_claims.get(build.name, set())
        if (current_claims := collect_claims(build)) is None:
            continue
        if previous_claims is not None and (new_claims := current_claims - previous_claims):
            plan_option = f" --plan {build.name}" if len(builds) > 1 else ""
            messages += _format_false_claims(
                build,
                _find_false_claims(build, new_claims, session_baseline.started_at),
                plan_option,
            )
        known_claims[build.name] = current_claims | (previous_claims or set())
    if known_claims != session_baseline.claims:
        save_session_baseline(root, session_id, session_baseline._replace(claims=known_claims))
    return _format_block_reason(messages) if messages else ""


def _find_false_claims(build: Build, new_claims: set[str], since: int) -> set[str]:
    candidates = _find_unproven_steps(
        build, new_claims & build.steps_by_id.keys()
    ) | _find_unexplained_violations(build, new_claims)
    if not candidates:
        return candidates
    from scaffold.hooks.claim_origin import filter_local_claims

    return filter_local_claims(build, candidates, since)


def _find_unproven_steps(build: Build, step_ids: set[str]) -> set[str]:
    """Return the `step_ids` marked done without evidence.

    A step recorded by `done` stays valid when later work moves or changes its file.
    """
    from scaffold.progress.run_history import read_run_history

    history = read_run_history(build)
    if not (
        unrecorded_ids := {
            step_id
            for step_id in step_ids
            if not _has_passing_evidence(build, build.steps_by_id[step_id], history)
        }
    ):
        return unrecorded_ids
    from scaffold.status.summary import StepState, summarize_status

    step_states = summarize_status(build).steps
    return {step_id for step_id in unrecorded_ids if step_states[step_id] is StepState.CLAIMED}


def _has_passing_evidence(build: Build, step: Step, history: "RunHistory") -> bool:
    runs = (history.runs.get(gate.id) for gate in build.gates_by_step_id[step.id])
    return step.id in history.step_digests and all(run and run.passed for run in runs)


def _find_unexplained_violations(build: Build, new_claims: set[str]) -> set[str]:
    """Return the new seal violations, except for gates that cover a blocked step.

    Blocking a step is the supported way to report that its gate is wrong.
    """
    if not (violations := new_claims - build.steps_by_id.keys()):
        return violations
    blocked_steps = [step for step in build.steps if step.status == StepStatus.BLOCKED]
    exempt_prefixes = tuple(f"Gate {gate.id} " for gate in build.get_covering_gates(blocked_steps))
    return {message for message in violations if not message.startswith(exempt_prefixes)}


def _format_false_claims(build: Build, false_claims: set[str], plan_option: str) -> list[str]:
    messages = []
    block_command = f'`scaffold block{plan_option} --reason "WHY"`'
    if step_ids := [step.id for step in build.steps if step.id in false_claims]:
        messages.append(
            f"{build.progress.path} now ticks "
            f"{format_list(step_ids, _MAX_LISTED_CLAIMS)}, but no passing "
            f"gate run shows that work done. Run `scaffold done{plan_option} "
            f"{' '.join(step_ids[:_MAX_LISTED_CLAIMS])}`, which ticks only what it proves. "
            f"If you cannot make it pass, run {block_command}."
        )
    if violations := sorted(false_claims.difference(step_ids)):
        bullet_list = "\n".join(
            f"- {truncate_text(violation, 400)}" for violation in violations[:_MAX_LISTED_CLAIMS]
        )
        messages.append(
            f"{build.checklist.path} or {build.progress.path} no longer says what was sealed:\n"
            f"{bullet_list}\nPut it back. If a gate or a step is wrong, run {block_command}."
        )
    return messages


def _format_block_reason(messages: list[str]) -> str:
    from scaffold.render.style import finalize_text, join_paragraphs

    return finalize_text(join_paragraphs(*messages, _CLOSING_ADVICE))
