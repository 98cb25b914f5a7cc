"""Render the four documents from their templates."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import NamedTuple

from scaffold.core.secrets import redact_secrets
from scaffold.core.text import format_list
from scaffold.documents.build import Build
from scaffold.documents.editor.patch import sanitize_line
from scaffold.documents.gate_fields import serialize_gate_metadata, serialize_gate_spec
from scaffold.documents.gate_format import (
    format_gate_expectations,
    format_gate_settings,
    format_gate_summary,
    group_gates_by_phase,
)
from scaffold.documents.loader import BuildLocation, get_build_location
from scaffold.documents.models import RESUME_MARKER, Gate, Step
from scaffold.markdown.blocks import parse_blocks, walk_blocks
from scaffold.markdown.inline import collapse_whitespace, format_code_fence
from scaffold.markdown.lines import split_lines
from scaffold.templates import render_template

_PROSE_HEADING_LEVEL = 4  # Below the headings that give the files their structure.


class PhaseContent(NamedTuple):
    """The content of one phase, as passed to the templates."""

    id: str
    title: str
    steps: Sequence[Step]
    gates: Sequence[Gate]
    goal: str = ""
    pattern: str = ""
    gotchas: Sequence[str] = ()
    details: str = ""
    depends_on: Sequence[str] | None = None


def render_documents(
    location: BuildLocation,
    plan: Mapping[str, object],
    phases: Sequence[PhaseContent],
    final_gates: Sequence[Gate],
) -> dict[str, str]:
    """Return the text of each document by kind. `plan` supplies the title and plan-level prose."""
    gates = [*(gate for phase in phases for gate in phase.gates), *final_gates]
    values = {
        "plan": plan,
        "phases": list(map(_build_phase_variables, phases)),
        "final_gates": list(map(_build_gate_variables, final_gates)),
        "proofs": _build_proof_variables(gates),
    }
    return {
        kind: render_document_template(location, f"{kind}.md", **values) for kind in location.paths
    }


def render_playbook(build: Build) -> str:
    """Render PLAYBOOK from the other three documents of `build`."""
    return render_document_template(
        get_build_location(build),
        "PLAYBOOK.md",
        plan={"title": build.title},
        phases=[
            _build_phase_variables(_build_phase_content(build, phase_id))
            for phase_id in build.phases
        ],
        proofs=_build_proof_variables(build.gates),
    )


def render_kickoff_prompt(build: Build, phase: str) -> str:
    """Return the prompt for `phase` in a code fence."""
    phase_ids = list(build.phases)
    previous = [
        _build_phase_content(build, phase_id)
        for phase_id in phase_ids[: phase_ids.index(phase)][-1:]
    ]
    text = render_document_template(
        get_build_location(build),
        "kickoff.md",
        title=build.title,
        phase=_build_phase_variables(_build_phase_content(build, phase)),
        previous=next(map(_build_phase_variables, previous), None),
        proof=list(map(_build_gate_variables, group_gates_by_phase(build.gates).get(phase, []))),
    )
    return format_code_fence(text.strip(), "text")


def _build_phase_content(build: Build, phase_id: str) -> PhaseContent:
    gates = [gate for gate in build.gates if gate.phase == phase_id]
    title, depends_on = build.get_phase_title(phase_id), build.declared_dependencies.get(phase_id)
    return PhaseContent(phase_id, title, build.phases[phase_id], gates, depends_on=depends_on)


def _build_phase_variables(phase: PhaseContent) -> dict[str, object]:
    return {
        "id": phase.id,
        "title": phase.title,
        "rows": list(map(_build_step_variables, phase.steps)),
        "gates": list(map(_build_gate_variables, phase.gates)),
        "goal": phase.goal,
        "pattern": phase.pattern,
        "gotchas": phase.gotchas,
        "details": phase.details,
        "depends_on": phase.depends_on,
    }


def _build_step_variables(step: Step) -> dict[str, object]:
    return {
        "id": step.id,
        "phase": step.phase,
        "action": step.action,
        "optional": step.optional,
        "path": step.path,
        "source": step.source,
        "paths": step.paths,
        "text": step.text,
        "status": step.status,
        "task": step.task,
        "subject": step.subject,
        "summary": step.summary,
    }


def _build_gate_variables(gate: Gate) -> dict[str, object]:
    expectation_lines = list(format_gate_expectations(gate.spec))
    return {
        "id": gate.id,
        "phase": gate.phase,
        "title": gate.title,
        **serialize_gate_metadata(gate),
        "description": gate.description,
        "check": serialize_gate_spec(gate.spec) | {"expectation_lines": expectation_lines},
        "setting_lines": list(format_gate_settings(gate)),
        "copy_line": format_redacted_gate_summary(gate),
    }


def _build_proof_variables(gates: Sequence[Gate]) -> dict[str, list[dict[str, object]]]:
    """Return the gates to list under each phase id. A phase without any gives an empty list."""
    gates_by_phase = defaultdict[str, list[dict[str, object]]](list)
    for phase_id, phase_gates in group_gates_by_phase(gates).items():
        gates_by_phase[phase_id] = list(map(_build_gate_variables, phase_gates))
    return gates_by_phase


def render_document_template(location: BuildLocation, template_name: str, **values: object) -> str:
    return render_template(
        location.root,
        f"documents/{template_name}",
        **values,
        name=location.name,
        paths=location.paths,
        marker=RESUME_MARKER,
        contained=embed_plan_prose,
        inert=sanitize_line,
        listed=format_list,
        copied=itemgetter("copy_line"),
        expectations=itemgetter("expectation_lines"),
        settings=itemgetter("setting_lines"),
    )


def format_redacted_gate_summary(gate: Gate) -> str:
    return redact_secrets(format_gate_summary(gate))


def embed_plan_prose(markdown: str) -> str:
    """Adapt plan prose for embedding in a section.

    Headings are demoted, an open fence or comment is closed, and checkboxes, which belong only in
    PROGRESS, are removed.
    """
    source_lines = split_lines(markdown)
    if not re.search(r"(?m)^[^\S\n]*+(#|=|--|```|~~~|<!--)|\[.\]", markdown):
        return "\n".join(source_lines).strip("\n")
    parsed_blocks = parse_blocks(markdown)
    for item in (block for block in walk_blocks(parsed_blocks) if block.kind == "item"):
        source_lines[item.line - 1] = re.sub(
            r"^(\s*\S+ )\[[ xX]\] ", r"\1", source_lines[item.line - 1]
        )
    headings = [block for block in parsed_blocks if block.kind == "heading"]
    level_offset = _PROSE_HEADING_LEVEL - min((heading.level for heading in headings), default=0)
    for heading in reversed(headings):
        level = min(heading.level + level_offset, 6)
        source_lines[heading.line - 1 : heading.end] = [
            f"{'#' * level} {collapse_whitespace(heading.text)}"
        ]
    if parsed_blocks and (last_block := parsed_blocks[-1]).unclosed:
        opening = re.search(r"`{3,}|~{3,}|<!--", split_lines(markdown)[last_block.line - 1])
        source_lines.append(opening[0].replace("<!--", "-->") if opening else "")
    return "\n".join(source_lines).strip("\n")
