"""Parse a markdown plan without a model."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from scaffold.core.errors import ScaffoldError
from scaffold.plan.markdown_parser.dependencies import add_phase_dependencies
from scaffold.plan.markdown_parser.gates.command_gates import add_command_gates
from scaffold.plan.markdown_parser.gates.manual_gates import add_manual_gates
from scaffold.plan.markdown_parser.prose_fields import add_prose_fields
from scaffold.plan.markdown_parser.state import ParserState
from scaffold.plan.markdown_parser.steps.extraction import add_file_steps
from scaffold.plan.markdown_parser.steps.project_index import ProjectFileIndex
from scaffold.plan.markdown_parser.steps.tasks import add_task_steps
from scaffold.plan.markdown_parser.steps.unplaced import report_unplaced_paths
from scaffold.plan.markdown_parser.structure.outline import OutlineNode, build_plan_outline
from scaffold.plan.markdown_parser.structure.phases import PhaseSection, find_phase_sections
from scaffold.plan.markdown_parser.structure.phrase import strip_label_markup
from scaffold.plan.markdown_parser.structure.preprocess import PreprocessedSource, preprocess_plan
from scaffold.plan.models import Plan, PlanPhase

_MAX_PLAN_LENGTH = 1_000_000
_PLAN_TITLE_AFFIX = re.compile(
    r"(?i)^(?:implementation plan|(?:exec)?plan|tasks|計画)\s*[:：—–-]\s*"
    r"|(?:\s[—–-])?\s(?:implementation )plan$"
)


def parse_markdown_plan(text: str, files: Sequence[str], name: str = "") -> Plan:
    """Parse `text`, resolving paths against the project's `files`; `name` identifies the source.

    If `text` describes no work, no phase of the result has steps.
    """
    if len(text.strip()) > _MAX_PLAN_LENGTH:
        message = f"The plan is over the limit of {_MAX_PLAN_LENGTH:,} characters."
        fix = "Shorten the plan, or split it into several builds."
        raise ScaffoldError(message, fix=fix, path=name or None)
    source = preprocess_plan(text)
    root = build_plan_outline(source, name)
    title = _extract_title(source, root, name)
    sections = find_phase_sections(root) or [_make_single_phase(root, title)]
    state = ParserState(source, root, sections, ProjectFileIndex(files))
    add_file_steps(state)
    add_command_gates(state)
    add_manual_gates(state)
    add_task_steps(state)
    report_unplaced_paths(state)
    add_prose_fields(state)
    return _finalize_plan(state, title)


def _extract_title(source: PreprocessedSource, root: OutlineNode, name: str) -> str:
    heading = next((node.text for node in root.children if node.is_title), "")
    front_matter_values = (source.front_matter.get(key) for key in ("title", "name", "phase"))
    title = heading or next((value for value in front_matter_values if isinstance(value, str)), "")
    return (
        _PLAN_TITLE_AFFIX.sub("", strip_label_markup(title)[:300]) or PurePath(name).stem or "Plan"
    )


def _make_single_phase(root: OutlineNode, title: str) -> PhaseSection:
    """Treat a plan with no phases as one phase, made of the sections that describe changes."""
    top_nodes = [
        node for child in root.children for node in (child.children if child.is_title else [child])
    ]
    work_nodes = [
        node
        for node in top_nodes
        if node.role in ("work", "files") or (node.kind == "item" and not node.role)
    ]
    return PhaseSection(title, "", work_nodes, has_title_node=False)


def _finalize_plan(state: ParserState, title: str) -> Plan:
    numbers = [section.number for section in state.sections]
    are_valid_ids = all(re.fullmatch(r"\d+[a-z]?", number) for number in numbers)
    if are_valid_ids and len(set(numbers)) == len(numbers):
        for phase, number in zip(state.phases, numbers, strict=True):
            phase.id = number.lstrip("0") if number.lstrip("0")[:1].isdigit() else number
    for phase in state.phases:
        phase.steps.sort(key=lambda step: step.line or 0)
    plan = state.plan
    plan.title, plan.phases = title, _merge_empty_phases(state.phases)
    add_phase_dependencies(state)
    unplaced_by_key = {(item.line or 0, item.text): item for item in plan.unplaced}
    plan.unplaced = [unplaced_by_key[key] for key in sorted(unplaced_by_key)]
    return plan


def _merge_empty_phases(phases: list[PlanPhase]) -> list[PlanPhase]:
    """Merge each phase with no steps or gates into the details of an adjacent phase."""
    nonempty_phases = [phase for phase in phases if phase.steps or phase.gates]
    if not nonempty_phases:
        return phases
    target_phase = nonempty_phases[0]
    for phase in phases:
        if phase.steps or phase.gates:
            target_phase = phase
        else:
            parts = (f"### {phase.title}", phase.goal, phase.pattern, phase.details)
            target_phase.details = "\n\n".join(filter(None, (target_phase.details, *parts)))
            target_phase.gotchas += phase.gotchas
    return nonempty_phases
