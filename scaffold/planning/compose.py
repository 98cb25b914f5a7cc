"""Render a plan as the text of the four files, and parse that text into a build."""

import re
from collections.abc import Sequence

from gates.models import DEFAULT_TIMEOUT_SECONDS, GateSpec
from scaffold.core.kinds import GateKind
from scaffold.core.text import truncate_text
from scaffold.documents.build import Build
from scaffold.documents.loader import BuildLocation, parse_document_text
from scaffold.documents.models import FINAL_PHASE, Gate, Step, StepStatus, normalize_id
from scaffold.documents.writer import PhaseContent, render_documents
from scaffold.markdown.inline import collapse_whitespace
from scaffold.markdown.lines import split_lines
from scaffold.plan.models import Plan, PlanGate, PlanPhase, PlanStep
from scaffold.progress.build_updates import sync_resume_marker


def compose_build(plan: Plan, location: BuildLocation) -> Build:
    """Return the build for a normalized `plan`. Nothing is written to disk."""
    return compose_from_phases(plan, convert_phases(plan), convert_final_gates(plan), location)


def convert_phases(plan: Plan) -> list[PhaseContent]:
    return [_convert_phase(phase) for phase in plan.phases]


def convert_final_gates(plan: Plan) -> list[Gate]:
    return _convert_gates(plan.final_gates, FINAL_PHASE)


def compose_from_phases(
    plan: Plan, phases: Sequence[PhaseContent], final_gates: Sequence[Gate], location: BuildLocation
) -> Build:
    """Compose a build from `phases` and `final_gates`; `plan` supplies only plan-level prose."""
    texts = render_documents(location, plan.model_dump(), phases, final_gates)
    documents = (
        parse_document_text(kind, location.paths[kind], text) for kind, text in texts.items()
    )
    return sync_resume_marker(Build(location.root, location.name, documents))


def _convert_phase(phase: PlanPhase) -> PhaseContent:
    phase_id = phase.id or ""
    return PhaseContent(
        id=phase_id,
        title=collapse_whitespace(phase.title),
        steps=[_convert_step(step, phase_id, number) for number, step in enumerate(phase.steps, 1)],
        gates=_convert_gates(phase.gates, phase_id),
        goal=phase.goal,
        pattern=phase.pattern,
        gotchas=phase.gotchas,
        details=phase.details,
        depends_on=phase.depends_on,
    )


def _convert_step(step: PlanStep, phase_id: str, number: int) -> Step:
    change = collapse_whitespace(step.change)
    return Step(
        f"{phase_id}.{number}",
        phase_id,
        step.action,
        step.path or "",
        step.source or "",
        text=change,
        status=StepStatus.WRITTEN if step.started else StepStatus.TODO,
        task="" if step.path else change,
        optional=step.optional,
    )


def _convert_gates(gates: Sequence[PlanGate], phase_id: str) -> list[Gate]:
    return [
        Gate(
            f"{phase_id}.{number}",
            phase_id,
            collapse_whitespace(gate.title or _make_default_title(gate)),
            _build_gate_spec(gate),
            kind=gate.kind or "",
            covers=tuple(gate.covers),
            until=normalize_id((gate.until or "").lower().removeprefix("phase")),
            description=gate.description,
        )
        for number, gate in enumerate(gates, 1)
    ]


def _make_default_title(gate: PlanGate) -> str:
    if gate.kind == GateKind.MANUAL:
        return truncate_text(gate.description, 80) or "A person has checked it"
    return "The check passes"


def _build_gate_spec(gate: PlanGate) -> GateSpec:
    expect = gate.expect
    contains, required_patterns = _partition_multiline(expect.contains)
    lacks, forbidden_patterns = _partition_multiline(expect.lacks)
    # An expectation is one line of CHECKLIST, so multiline text becomes a regex.
    patterns = [
        *expect.matches,
        *required_patterns,
        *(rf"\A(?![\s\S]*{pattern})" for pattern in forbidden_patterns),
    ]
    return GateSpec(
        command="\n".join(split_lines(gate.command)).strip("\n"),
        exit=expect.exit,
        contains=contains,
        lacks=lacks,
        matches=tuple(re.sub(r"\\?\r?\n", r"\\n", pattern) for pattern in patterns if pattern),
        output=expect.output and "\n".join(split_lines(expect.output)),
        min_tests=expect.tests,
        timeout=gate.timeout or DEFAULT_TIMEOUT_SECONDS,
        directory=gate.directory or ".",
        pipe_to=gate.pipe_to or None,
        terminal=gate.terminal or bool(gate.answers),
        answers=tuple((answer.prompt, answer.reply) for answer in gate.answers),
        serve=(gate.serve.command, gate.serve.until) if gate.serve else None,
    )


def _partition_multiline(texts: list[str]) -> tuple[tuple[str, ...], list[str]]:
    """Return the single-line `texts`, and regular expressions for the multiline ones."""
    line_lists = [split_lines(text.strip("\r\n")) for text in texts if text.strip()]
    single_lines = tuple(parts[0] for parts in line_lists if len(parts) == 1)
    patterns = [r"\n".join(map(re.escape, parts)) for parts in line_lists if len(parts) > 1]
    return single_lines, patterns
