"""Parse the steps of a phase in BUILD or PROGRESS, from tables or lists."""

import re
from collections.abc import Callable, Iterator

from scaffold.core.kinds import StepAction
from scaffold.documents.models import Section, Step, StepStatus, normalize_id
from scaffold.documents.parser.cells import (
    has_arrow,
    looks_like_path,
    normalize_cell,
    parse_action_cell,
    parse_path_cell,
    parse_status_cell,
)
from scaffold.documents.parser.marker import is_marker_row
from scaffold.documents.parser.outline import DocumentOutline
from scaffold.markdown.blocks import Block, walk_blocks
from scaffold.markdown.inline import iter_code_spans, split_table_row, strip_code_spans

# Tables under these BUILD headings are prose, never steps.
_PROSE_HEADINGS = ("details", "pattern", "gotchas", "proof")
_COLUMN_NAMES = {
    "id": ("step", "id", "#", "no", "no.", "row"),
    "status": ("status", "state", "done"),
    "action": ("action", "operation", "op"),
    "file": ("file", "files", "path", "file path", "file(s)", "filename"),
    "text": ("notes", "note", "change", "changes", "description", "what", "comment", "comments"),
}
_STEP_ID = r"\d+[a-z]?(?:\.\d+[a-z]?)*"
_COLUMN_PREDICATES: dict[str, Callable[[str], object]] = {
    "status": lambda cell: cell and parse_status_cell(cell),
    "id": lambda cell: re.fullmatch(_STEP_ID, cell),
    "action": parse_action_cell,
    "file": lambda cell: any(map(looks_like_path, parse_path_cell(cell)[:1])),
}
_ITEM_PATTERN = (
    r"(?is)(?P<box>\\?\[.?\\?\]|[✅✔✓☑⬜☐]\ufe0f?)?\s*"
    rf"(?:\**(?:step )?(?P<id>{_STEP_ID})[:.)]?\**[:.)]?\s+(?:[—–-] )?)?(?P<rest>.*)"
)
_OPTIONAL_ACTION = re.compile(r"^([*_]*\w+[*_]*) [*_]*\(optional\)[*_]*(?=:|\s|$)", re.I)
_PLANNED_PATH_NOTE = re.compile(r" \(planned as (`.*?`)\)")
_TEXT_SEPARATOR = r":\s|\s[—–-]\s"


def parse_steps(outline: DocumentOutline, section: Section, *, with_status: bool) -> list[Step]:
    content = (
        outline.get_section_blocks(section)
        if with_status
        else list(_iter_non_prose_blocks(outline, section))
    )
    steps = list(_parse_table_steps(outline, content, section.phase, with_status))
    if with_status or not steps:
        items = (
            _locate_item_text(outline, block)
            for block in walk_blocks(content)
            if block.kind == "item"
        )
        steps += filter(
            None, (_parse_list_step(item, section.phase, with_status) for item in items)
        )
    return _assign_step_ids(sorted(steps, key=lambda step: step.line), section.phase)


def _locate_item_text(outline: DocumentOutline, item: Block) -> Block:
    """Return `item` with the line of its text, which follows the bullet if that stands alone."""
    is_bare_bullet = outline.lines[item.line - 1].strip("> \t") == item.label
    return item._replace(line=item.line + is_bare_bullet)


def _iter_non_prose_blocks(outline: DocumentOutline, section: Section) -> Iterator[Block]:
    prose_level = 0
    for block in outline.get_section_blocks(section):
        if block.kind == "heading" and not 0 < prose_level < block.level:
            prose_level = block.level if normalize_cell(block.text) in _PROSE_HEADINGS else 0
        if not prose_level:
            yield block


def _parse_table_steps(
    outline: DocumentOutline, content: list[Block], phase: str, with_status: bool
) -> Iterator[Step]:
    """Yield the steps in tables, including rows after a blank line or marker that ends a table."""
    columns: dict[str, int] = {}
    for block in content:
        line_numbers = range(block.line, block.end + 1)
        if block.kind == "table":
            header, _, *body = (
                split_table_row(outline.lines[line_number - 1]) for line_number in line_numbers
            )
            columns = map_columns(header, body)
            line_numbers = line_numbers[2:]
        if ("status" if with_status else "file") not in columns:
            continue
        for line_number in line_numbers:
            line = outline.lines[line_number - 1]
            is_row = block.kind == "table" or line.lstrip("> ").startswith("|")
            if is_row and line_number not in outline.literal_lines and not is_marker_row(line):
                yield from _parse_table_row(split_table_row(line), columns, phase, line_number)


def map_columns(header: list[str], body: list[list[str]]) -> dict[str, int]:
    """Return each column's index, found by its name in `header` or else by its cells in `body`."""
    names = [normalize_cell(name) for name in header]
    columns = {}
    for column, accepted_names in _COLUMN_NAMES.items():
        if name := next((name for name in accepted_names if name in names), None):
            columns[column] = names.index(name)
    has_named_column = bool(columns.keys() - {"id", "status"})
    for column, predicate in _COLUMN_PREDICATES.items():
        unused_indexes = (index for index in range(len(names)) if index not in columns.values())
        matching_indexes = (
            index
            for index in unused_indexes
            if 2 * _count_matching_cells(body, index, predicate) > len(body)
        )
        if column not in columns and (index := next(matching_indexes, None)) is not None:
            columns[column] = index
    if not has_named_column and len(names) - 1 not in columns.values():
        columns["text"] = len(names) - 1
    return columns


def _count_matching_cells(
    body: list[list[str]], index: int, predicate: Callable[[str], object]
) -> int:
    return sum(bool(predicate(row[index])) for row in body if index < len(row))


def _parse_table_row(
    values: list[str], columns: dict[str, int], phase: str, line: int
) -> Iterator[Step]:
    cell_by_column = {
        name: values[index] if index < len(values) else "" for name, index in columns.items()
    }
    if not any(values):
        return
    file_cell, text = cell_by_column.get("file", ""), cell_by_column.get("text", "")
    action_cell, is_optional = _split_optional_label(cell_by_column.get("action", ""))
    action = parse_action_cell(action_cell) or action_cell or _find_action(file_cell)
    paths = [] if action == StepAction.TASK else parse_path_cell(file_cell)
    yield _build_step(phase, action, paths, file_cell, file_cell.strip("—–- ") or text)._replace(
        id=normalize_cell(cell_by_column.get("id", "")).rstrip("."),
        text=text,
        status=parse_status_cell(cell_by_column.get("status", "")) or cell_by_column["status"],
        line=line,
        status_cell=columns.get("status"),
        notes_cell=columns.get("text"),
        optional=is_optional,
        planned_path=_parse_planned_path(file_cell) if paths else "",
    )


def _parse_list_step(item: Block, phase: str, with_status: bool) -> Step | None:
    first_paragraph = item.children[0].text if item.children else ""
    first_paragraph = re.split(r"\n.*RESUME HERE", first_paragraph)[0]
    parts = re.fullmatch(_ITEM_PATTERN, first_paragraph.replace("\n", " "))
    # Brackets split across two lines are not a checkbox and cannot be ticked.
    if not parts or (
        with_status and not (parts["box"] and first_paragraph.startswith(parts["box"]))
    ):
        return None
    item_text, is_optional = _split_optional_label(parts["rest"])
    subject, text = _split_subject_and_text(item_text)
    planned_path, subject = _parse_planned_path(subject), _PLANNED_PATH_NOTE.sub("", subject)
    action = _find_action(subject) or _find_action(text.partition(" ")[0])
    paths = parse_path_cell(subject) if "`" in subject else _find_unquoted_paths(subject)
    if (
        not parse_action_cell(subject.partition(" ")[0])
        or len(subject.split()) > len(paths) * 2 + 1
    ):
        paths = [path for path in paths if looks_like_path(path.replace(" ", "_"))]
    if action == StepAction.TASK or not (action or re.match(r"\**`|\S+$|\S+ (\(|→|->)", subject)):
        paths = []
    if not (with_status or action == StepAction.TASK or (action and paths)):
        return None
    return _build_step(phase, action if paths else "", paths, subject, subject)._replace(
        id=parts["id"] or "",
        text=text,
        status=(parse_status_cell(parts["box"]) or parts["box"])
        if parts["box"]
        else StepStatus.TODO.value,
        line=item.line,
        optional=is_optional,
        planned_path=planned_path if paths else "",
    )


def _split_optional_label(text: str) -> tuple[str, bool]:
    """Return `text` without an `(optional)` after its leading action, and whether it had one."""
    match = _OPTIONAL_ACTION.match(text)
    if match and parse_action_cell(match[1]):
        return match[1] + text[match.end() :], True
    return text, False


def _parse_planned_path(subject: str) -> str:
    match = _PLANNED_PATH_NOTE.search(subject)
    return "".join(parse_path_cell(match[1])[:1]) if match else ""


def _split_subject_and_text(item: str) -> tuple[str, str]:
    """Split an `item` such as "Create `a.py`: purpose" at the first separator after the file."""
    label = re.match(r"\**(\w+)\**:\**\s+", item)
    start = label.end() if label and parse_action_cell(label[1]) else 0
    code_offsets = {index for begin, end, _ in iter_code_spans(item) for index in range(begin, end)}
    for separator in re.finditer(_TEXT_SEPARATOR, item):
        if separator.start() >= start and separator.start() not in code_offsets:
            return item[: separator.start()], item[separator.end() :].strip()
    return item.strip(), ""


def _find_unquoted_paths(subject: str) -> list[str]:
    candidates = (path for word in subject.split() for path in parse_path_cell(word.rstrip(",.;")))
    return [path for path in candidates if looks_like_path(path)]


def _find_action(subject: str) -> str:
    """Return the action in the leading verb of `subject` or in a parenthesis, or ""."""
    prose = strip_code_spans(subject)
    candidates = prose.split()[:1] + re.findall(r"\((\w+)[^()]*\)", prose)
    return next(filter(None, (parse_action_cell(word.strip("*:;,.")) for word in candidates)), "")


def _build_step(phase: str, action: str, paths: list[str], subject: str, task: str) -> Step:
    if not paths:
        return Step("", phase, action or StepAction.TASK.value, "", task=task)
    if len(paths) == 2 and (action == StepAction.RENAME or has_arrow(subject)):
        return Step("", phase, action or StepAction.RENAME.value, paths[1], paths[0])
    return Step("", phase, action, ", ".join(paths))


def _assign_step_ids(steps: list[Step], phase: str) -> list[Step]:
    """Prefix each bare id with `phase`, and give each step without an id the first unused one."""
    labels = [normalize_id(step.id) for step in steps]
    ids = [label if "." in label or not label else f"{phase}.{label}" for label in labels]
    used_ids = set(ids)
    unused_ids = (
        f"{phase}.{ordinal}"
        for ordinal in range(1, 2 * len(steps) + 1)
        if f"{phase}.{ordinal}" not in used_ids
    )
    return [
        step._replace(id=step_id or next(unused_ids))
        for step, step_id in zip(steps, ids, strict=True)
    ]
