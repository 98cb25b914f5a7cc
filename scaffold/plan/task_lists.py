"""Read Task Master's `tasks.json` and ralph's `prd.json`: each open task becomes a phase.

Both hold prose, so the tasks are formatted as markdown for the markdown parser.
"""

import json
import re
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError, model_validator

from scaffold.core.errors import ScaffoldError
from scaffold.core.kinds import StepAction
from scaffold.core.text import format_list
from scaffold.markdown.fences import close_open_fences, scan_fences
from scaffold.markdown.inline import collapse_whitespace
from scaffold.plan.json_parser import format_validation_errors
from scaffold.plan.markdown_parser.parser import parse_markdown_plan
from scaffold.plan.models import Plan, PlanPhase, PlanStep, Unplaced

_CLOSED_STATUSES = ("done", "completed", "cancelled", "deferred")


class _Task(BaseModel):
    """A Task Master task or subtask, or a ralph user story."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str = ""
    title: str
    description: str = ""
    details: str = ""
    notes: str | list[str] = ""
    criteria: str | list[str] = Field([], alias="acceptanceCriteria")
    test_strategy: str = Field("", alias="testStrategy")
    priority: int | str = 0
    status: str = ""
    passes: bool = False
    dependencies: list[str] | None = Field(
        None, validation_alias=AliasChoices("dependencies", "dependsOn", "depends_on", "blockedBy")
    )
    subtasks: list["_Task"] = []

    @model_validator(mode="before")
    @classmethod
    def _omit_nulls(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        return {key: value for key, value in fields.items() if value is not None}

    @property
    def is_open(self) -> bool:
        return not self.passes and self.status not in _CLOSED_STATUSES


def parse_task_list(text: str, files: Sequence[str], name: str) -> Plan | None:
    """Return the plan in `text`, or None if `text` is in neither format.

    A `name` such as `tasks.json#TAG` selects one of Task Master's tags.
    """
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        return None  # `parse_json_plan` reports the position.
    task_lists = _find_task_lists(document, name)
    if not task_lists:
        return None
    tag, tasks = _select_task_list(task_lists, name)
    titles = (document.get(key) for key in ("project", "projectName", "name", "title"))
    title = next((title for title in titles if isinstance(title, str)), "Tasks")
    open_tasks = _sort_tasks([task for task in tasks if task.is_open], name)
    sections = (_format_task(number, task) for number, task in enumerate(open_tasks, 1))
    plan = parse_markdown_plan("\n\n".join(["# Tasks", *sections]), files, name)
    plan.title = title if tag in ("", "master") else tag
    plan.goal = goal if isinstance(goal := document.get("description"), str) else ""
    plan.phases = _build_phases(open_tasks, plan.phases)
    _add_subtask_steps(plan, open_tasks)
    for item in plan.unplaced:
        item.line = None
    plan.unplaced += [
        Unplaced(text=task.title, reason=f"its status is {task.status or 'done'}")
        for task in (*tasks, *(subtask for task in open_tasks for subtask in task.subtasks))
        if not task.is_open
    ]
    return plan


def _find_task_lists(document: object, name: str) -> dict[str, list[_Task]]:
    """Return the tasks under each tag. An untagged list has the empty tag."""
    if not isinstance(document, dict) or "phases" in document:
        return {}
    task_lists = {}
    for tag, section in {"": document, **document}.items():
        match section:
            case {"userStories": list(items)} | {"tasks": list(items)}:
                task_lists[tag] = [_parse_task(item, name) for item in items]
    return task_lists


def _parse_task(item: Any, name: str) -> _Task:
    try:
        return _Task.model_validate(item)
    except ValidationError as error:
        label = item.get("id", "") if isinstance(item, dict) else item
        message = f"Task {label} is not valid: {format_validation_errors(error)[0]}."
        raise ScaffoldError(message, fix="Correct the task.", path=name) from None


def _select_task_list(task_lists: dict[str, list[_Task]], name: str) -> tuple[str, list[_Task]]:
    selector = name.partition(".json#")[2]
    tags = [tag for tag, tasks in task_lists.items() if any(task.is_open for task in tasks)]
    if not tags:
        raise ScaffoldError("The list has no open task.", fix="Add or reopen a task.", path=name)
    if selector in tags or (not selector and len(tags) == 1):
        return selector or tags[0], task_lists[selector or tags[0]]
    fix = f"Name one tag, as in '{name.removesuffix(f'#{selector}')}#{tags[0]}'."
    raise ScaffoldError(f"The tags with open tasks are {format_list(tags)}.", fix=fix, path=name)


def _list_dependency_indexes(task: _Task, tasks: list[_Task]) -> list[int]:
    """Return the indexes in `tasks` that `task` depends on. `2.1` is a subtask of task `2`."""
    ids = {id for entry in task.dependencies or () for id in (entry, entry.partition(".")[0])}
    return [index for index, other in enumerate(tasks) if other.id in ids and other is not task]


def _sort_tasks(tasks: list[_Task], name: str) -> list[_Task]:
    """Order `tasks` by ralph's numeric priority, with each task after its dependencies."""
    tasks = sorted(tasks, key=lambda task: task.priority if isinstance(task.priority, int) else 0)
    sorter = TopologicalSorter(
        {index: _list_dependency_indexes(task, tasks) for index, task in enumerate(tasks)}
    )
    try:
        sorter.prepare()
    except CycleError as error:
        cycle = " -> ".join(tasks[index].id for index in error.args[1])
        message = f"The tasks' dependencies form a cycle: {cycle}."
        raise ScaffoldError(message, fix="Remove one of them.", path=name) from None
    ordered: list[_Task] = []
    ready: set[int] = set()
    while ready := ready.union(sorter.get_ready()):
        ready.remove(index := min(ready))
        ordered.append(tasks[index])
        sorter.done(index)
    return ordered


def _format_task(number: int, task: _Task) -> str:
    parts = [f"## Phase {number}: {collapse_whitespace(task.title)}"]
    parts += map(_escape_block, (task.description, task.details))
    subtasks = [subtask for subtask in task.subtasks if subtask.is_open]
    for subtask in subtasks:
        body = _escape_block(f"{subtask.description}\n\n{subtask.details}")
        parts.append(f"- [ ] {collapse_whitespace(subtask.title)}\n\n{body}".replace("\n", "\n  "))
    for items in (task.criteria, task.notes):
        if isinstance(items, list):
            parts.append("\n".join(f"- {collapse_whitespace(item)}" for item in items))
        else:
            parts.append(_escape_block(items))
    if strategies := [item.test_strategy for item in (*subtasks, task) if item.test_strategy]:
        parts += ["### Verification", *map(_escape_block, strategies)]
    return "\n\n".join(filter(None, parts))


def _escape_block(text: str) -> str:
    """Close the fences of `text` and demote its headings, so that it stays inside its phase."""
    lines = close_open_fences(text.strip().split("\n"))
    fenced_indexes, _ = scan_fences(lines)
    return "\n".join(
        line if index in fenced_indexes else re.sub(r"^#{1,3} ", "#### ", line)
        for index, line in enumerate(lines)
    )


def _build_phases(tasks: list[_Task], parsed_phases: list[PlanPhase]) -> list[PlanPhase]:
    """Return one phase for each of `tasks`, with the task's id and dependencies."""
    phases_by_id = {phase.id: phase for phase in parsed_phases}
    phases = []
    for number, task in enumerate(tasks, 1):
        phase = phases_by_id.get(str(number)) or PlanPhase(id=str(number), title=task.title)
        phase.title = collapse_whitespace(task.title)
        if task.id not in ("", phase.id):
            phase.title += f" ({task.id})"
        phase.steps = phase.steps or [PlanStep(action=StepAction.TASK, change=phase.title)]
        for step in phase.steps:
            step.line = None  # It counts lines of the generated markdown.
        if task.dependencies is not None:
            phase.depends_on = [str(index + 1) for index in _list_dependency_indexes(task, tasks)]
        phases.append(phase)
    return phases


def _add_subtask_steps(plan: Plan, tasks: list[_Task]) -> None:
    """Make a step of each open subtask that the parser only listed, since it names no file."""
    unplaced_texts = {item.text for item in plan.unplaced}
    placed_titles = set()
    for phase, task in zip(plan.phases, tasks, strict=True):
        changes = {step.change for step in phase.steps}
        for title in (collapse_whitespace(item.title) for item in task.subtasks if item.is_open):
            if title in unplaced_texts and title not in changes:
                phase.steps.append(PlanStep(action=StepAction.TASK, change=title))
            placed_titles.add(title)
    plan.unplaced = [item for item in plan.unplaced if item.text not in placed_titles]
