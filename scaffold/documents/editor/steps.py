"""Insert or rewrite steps in BUILD or PROGRESS, in the format of the adjacent steps."""

import re
from bisect import bisect_right
from functools import lru_cache

from scaffold.core.errors import ScaffoldError
from scaffold.documents.editor.patch import replace_document_text, replace_table_cell, sanitize_line
from scaffold.documents.models import Document, Section, Step
from scaffold.documents.parser.steps import map_columns
from scaffold.markdown.blocks import Block, parse_blocks
from scaffold.markdown.inline import escape_table_cell, format_code_span, split_table_row
from scaffold.markdown.lines import apply_line_edits, split_lines

_TABLE_HEADERS = {
    "BUILD": ["Step", "Action", "File", "Change"],
    "PROGRESS": ["Step", "Status", "Action", "File", "Notes"],
}
_LineEdit = tuple[int, int, list[str]]


def insert_steps(document: Document, *new_steps: Step) -> Document:
    """Insert each of `new_steps` into its phase, in id order."""
    if not new_steps:
        return document
    editor = _StepEditor(document)
    edits = sorted(
        map(editor.build_insert_edit, sorted(new_steps, key=_get_sort_key)),
        key=lambda edit: edit[0],
    )
    return replace_document_text(document, apply_line_edits(document.text, edits))


def rewrite_steps(document: Document, *changed_steps: Step) -> Document:
    """Write each step's action, file and text to its `line`, preserving the other cells."""
    if not changed_steps:
        return document
    edits = sorted(map(_StepEditor(document).build_rewrite_edit, changed_steps))
    return replace_document_text(document, apply_line_edits(document.text, edits))


def generate_step_id(phase: str, used_ids: set[str]) -> str:
    """Return the id after the highest of `used_ids` in `phase`; ids are never reused."""
    prefix = f"{phase}."
    suffixes = (step_id.removeprefix(prefix) for step_id in used_ids if step_id.startswith(prefix))
    return (
        f"{prefix}{max((int(suffix) for suffix in suffixes if suffix.isdecimal()), default=0) + 1}"
    )


class _StepEditor:
    """Builds line edits from a document's tables and lists, which it parses only once."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._source_lines = split_lines(document.text)
        self._containers = [
            block for block in parse_blocks(document.text) if block.kind in ("table", "item")
        ]
        self._container_start_lines = [container.line for container in self._containers]
        self._sections = {section.phase: section for section in reversed(document.sections)}
        self._steps_by_phase: dict[str, list[Step]] = {}
        for step in document.steps:
            self._steps_by_phase.setdefault(step.phase, []).append(step)
        self._phases_with_new_table: set[str] = set()

    def build_insert_edit(self, step: Step) -> _LineEdit:
        kind, siblings = self._document.kind, self._steps_by_phase.get(step.phase, [])
        sort_key = _get_sort_key(step)
        earlier_steps = (other for other in reversed(siblings) if _get_sort_key(other) < sort_key)
        previous_step = next(earlier_steps, None)
        adjacent_step = previous_step or next(iter(siblings), None)
        container = self._find_container(step.phase, adjacent_step)
        if container is None:
            return self._build_new_table_edit(step)
        if container.kind == "table":
            line_number = (
                adjacent_step.line + bool(previous_step) if adjacent_step else container.end + 1
            )
            return line_number, line_number, [_format_table_row(step, kind, container.text)]
        line_number = container.end + 1 if previous_step else container.line
        return line_number, line_number, [_format_list_item(step, kind)]

    def build_rewrite_edit(self, step: Step) -> _LineEdit:
        kind, line = self._document.kind, self._source_lines[step.line - 1]
        container = self._find_container(step.phase, step)
        if container and container.kind == "table":
            for column_index, (name, value) in _build_cells(step, kind, container.text).items():
                current_cell = split_table_row(line)[column_index : column_index + 1]
                if name not in ("id", "status") and current_cell != [value]:
                    line = replace_table_cell(line, column_index, escape_table_cell(value))
        else:
            line = line[: len(line) - len(line.lstrip())] + _format_list_item(step, kind)
        item_paragraphs = (
            container.children[:1] if container and container.line == step.line else ()
        )
        return step.line, (item_paragraphs[0].end if item_paragraphs else step.line) + 1, [line]

    def _build_new_table_edit(self, step: Step) -> _LineEdit:
        kind, line_number = self._document.kind, self._get_section(step.phase).line + 1
        header_lines = [
            _join_cells(_TABLE_HEADERS[kind]),
            _join_cells(["---"] * len(_TABLE_HEADERS[kind])),
        ]
        leading_lines = [] if step.phase in self._phases_with_new_table else ["", *header_lines]
        self._phases_with_new_table.add(step.phase)
        return (
            line_number,
            line_number,
            [*leading_lines, _format_table_row(step, kind, "\n".join(header_lines))],
        )

    def _find_container(self, phase: str, step: Step | None) -> Block | None:
        """Return the list item or table that contains `step`; if `step` is None, an empty table."""
        section = self._get_section(phase)
        first_index = bisect_right(self._container_start_lines, section.line)
        stop_index = bisect_right(self._container_start_lines, step.line if step else section.end)
        candidates = self._containers[first_index:stop_index]
        if step is None:
            tables = (block for block in candidates if block.kind == "table")
            return next((table for table in tables if table.end == table.line + 1), None)
        for block in reversed(candidates):
            if block.kind == "table" or block.end >= step.line:
                return block
        return None

    def _get_section(self, phase: str) -> Section:
        if phase not in self._sections:
            fix = f"Add a `## Phase {phase}` section."
            raise ScaffoldError(
                f"The file has no phase {phase}.", fix=fix, path=self._document.path
            )
        return self._sections[phase]


def _format_table_row(step: Step, kind: str, table: str) -> str:
    cells = _build_cells(step, kind, table)
    return _join_cells(
        [cells[index][1] if index in cells else "" for index in range(_parse_columns(table)[1])]
    )


def _build_cells(step: Step, kind: str, table: str) -> dict[int, tuple[str, str]]:
    """Map the index of each recognised column of `table` to its name and its value for `step`."""
    is_planned_task = kind == "BUILD" and not step.path
    values = {
        "id": step.id,
        "status": step.status,
        "action": step.action_label,
        "file": "" if is_planned_task else _format_subject(step, kind),
        "text": step.task if is_planned_task else step.text,
    }
    return {
        index: (name, sanitize_line(values[name]))
        for name, index in _parse_columns(table)[0].items()
    }


@lru_cache(maxsize=1)
def _parse_columns(table: str) -> tuple[dict[str, int], int]:
    """Return the index of each recognised column by name, and the total column count."""
    header, _, *body = map(split_table_row, table.split("\n"))
    return map_columns(header, body), len(header)


def _format_list_item(step: Step, kind: str) -> str:
    checkbox = f"{step.status} " if kind == "PROGRESS" else ""
    summary = f"{step.action_label}{'' if step.path else ':'} {_format_subject(step, kind)}"
    return sanitize_line(
        f"- {checkbox}{step.id} {summary}" + (f": {step.text}" if step.text else "")
    )


def _format_subject(step: Step, kind: str) -> str:
    if not step.planned_path:
        return step.subject
    planned_span = format_code_span(step.planned_path)
    return planned_span if kind == "BUILD" else f"{step.subject} (planned as {planned_span})"


def _join_cells(values: list[str]) -> str:
    return "|" + "".join(f" {escape_table_cell(value)} |" if value else " |" for value in values)


def _get_sort_key(step: Step) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,9}", step.id)]
