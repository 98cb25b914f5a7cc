"""Parse a directory of specs as one plan."""

import re
from collections.abc import Sequence
from pathlib import Path

from scaffold.core.errors import ScaffoldError
from scaffold.core.kinds import StepAction
from scaffold.plan.dependencies import relabel_dependencies
from scaffold.plan.markdown_parser.dependencies import link_plan_documents
from scaffold.plan.markdown_parser.parser import parse_markdown_plan
from scaffold.plan.models import Plan
from scaffold.storage.files import read_text_file

# Each pair matches the task documents and the background documents of one layout.
_LAYOUTS = (
    (
        r"(.*/)?tasks",
        r"proposal|spec|requirements|plan|design|research|data-model|quickstart|specs/.*",
    ),
    (r"[\d.-]+-plan", r"[\d.-]*(context|research)"),
    (r"(?!0+\D|readme|index|overview|(main-)?context$)[^/]*", r"[^/]*"),
)
_SKIPPED_DIRECTORY = r"(?:^|/)(?:archived?|node_modules|templates|\.[^/]+)/"
_LEADING_STEMS = ("proposal", "spec", "requirements")


def list_plan_documents(directory: Path) -> list[Path]:
    background_documents, task_documents = _classify_documents(directory)
    return background_documents + task_documents


def parse_plan_directory(directory: Path, files: Sequence[str]) -> Plan:
    background_documents, task_documents = _classify_documents(directory)
    if not task_documents:
        fix = "Name a markdown file."
        raise ScaffoldError("The directory has no plan.", fix=fix, path=directory)
    plan, existing = Plan(title="", phases=[]), set(files)
    for path in background_documents:
        _add_background(plan, path)
    parsed_documents = []
    for path in task_documents:
        text = read_text_file(path)
        partial_plan = parse_markdown_plan(text, sorted(existing), str(path))
        _apply_file_actions(partial_plan, existing, set(files))
        if len(task_documents) > 1:
            positions = range(len(plan.phases), len(plan.phases) + len(partial_plan.phases))
            relabel_dependencies(partial_plan.phases, [str(index + 1) for index in positions])
            parsed_documents.append((path.stem, text, partial_plan.phases))
            _scope_to_phases(partial_plan, is_last=path == task_documents[-1])
        _append_partial_plan(plan, partial_plan, path.relative_to(directory).as_posix())
    link_plan_documents(parsed_documents)
    plan.title = plan.title or directory.resolve().name
    return plan


def _classify_documents(directory: Path) -> tuple[list[Path], list[Path]]:
    nested_task_lists = (
        path
        for path in directory.rglob("[Tt][Aa][Ss][Kk][Ss].md")
        if not re.search(_SKIPPED_DIRECTORY, path.relative_to(directory).as_posix())
    )
    candidates = {*directory.glob("*"), *directory.glob("specs/**/*"), *nested_task_lists}
    paths = sorted(
        (path for path in candidates if path.suffix.lower() == ".md" and path.is_file()),
        key=_get_sort_key,
    )
    names = {path: path.relative_to(directory).with_suffix("").as_posix().lower() for path in paths}
    for task_pattern, background_pattern in _LAYOUTS:
        if task_documents := [path for path in paths if re.fullmatch(task_pattern, names[path])]:
            background_documents = [
                path
                for path in paths
                if path not in task_documents and re.fullmatch(background_pattern, names[path])
            ]
            return background_documents, task_documents
    return [], paths


def _get_sort_key(path: Path) -> tuple[int, bool, str]:
    """Sort shallower files first, and `2` before `10`."""
    padded = re.sub(r"\d+", lambda number: number[0].zfill(8), path.as_posix().lower())
    return len(path.parts), path.stem.lower() not in _LEADING_STEMS, padded


def _add_background(plan: Plan, path: Path) -> None:
    text = read_text_file(path).removeprefix("\ufeff").replace("\r\n", "\n")
    partial_plan = parse_markdown_plan(text, [], str(path))
    plan.title = plan.title or (partial_plan.title if partial_plan.title != path.stem else "")
    plan.goal = plan.goal or partial_plan.goal
    plan.decisions += partial_plan.decisions
    plan.non_goals += partial_plan.non_goals
    plan.not_applicable |= partial_plan.not_applicable
    plan.context = _join_paragraphs(plan.context, text.strip())


def _apply_file_actions(partial_plan: Plan, existing: set[str], original: set[str]) -> None:
    """Update `existing` with the steps of `partial_plan`, since later documents depend on them."""
    for step in (step for phase in partial_plan.phases for step in phase.steps):
        if step.action == StepAction.CREATE and step.path in existing and step.path not in original:
            step.action = StepAction.MODIFY
        existing.discard(step.source or "")
        if step.path:
            (existing.discard if step.action == StepAction.DELETE else existing.add)(step.path)


def _scope_to_phases(partial_plan: Plan, is_last: bool) -> None:
    """Move the plan-level fields of one of several documents into its own phases."""
    first, last = partial_plan.phases[0], partial_plan.phases[-1]
    goal = partial_plan.goal if first.goal else ""
    first.goal = first.goal or partial_plan.goal
    first.details = _join_paragraphs(goal, partial_plan.context, first.details)
    partial_plan.title = partial_plan.goal = partial_plan.context = ""
    for phase in partial_plan.phases:
        phase.id = None
    if not is_last:
        last.gates += partial_plan.final_gates
        partial_plan.final_gates = []


def _append_partial_plan(plan: Plan, partial_plan: Plan, name: str) -> None:
    plan.title = plan.title or (partial_plan.title if partial_plan.title != Path(name).stem else "")
    plan.context = _join_paragraphs(
        plan.context, partial_plan.goal if plan.goal else "", partial_plan.context
    )
    plan.goal = plan.goal or partial_plan.goal
    plan.phases += partial_plan.phases
    plan.final_gates += partial_plan.final_gates
    plan.decisions += partial_plan.decisions
    plan.non_goals += partial_plan.non_goals
    plan.not_applicable |= partial_plan.not_applicable
    for item in partial_plan.unplaced:
        item.reason = f"{item.reason} (in {name})"
    plan.unplaced += partial_plan.unplaced


def _join_paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
