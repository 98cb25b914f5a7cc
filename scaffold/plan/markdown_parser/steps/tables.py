"""Extract file actions from a table that has a column of paths."""

import re
from collections.abc import Iterator
from posixpath import dirname, join

from scaffold.core.kinds import StepAction
from scaffold.markdown.inline import split_table_row
from scaffold.plan.markdown_parser.steps.conditions import is_conditional_note
from scaffold.plan.markdown_parser.steps.file_actions import (
    UNCHANGED_ACTION,
    Confidence,
    FileAction,
    downgrade_partial_delete,
    parse_action_annotation,
)
from scaffold.plan.markdown_parser.structure.headings import parse_label_action
from scaffold.plan.markdown_parser.structure.outline import OutlineNode
from scaffold.plan.markdown_parser.structure.phrase import (
    PATH_MASK,
    Phrase,
    parse_phrase,
    strip_label_markup,
)
from scaffold.plan.markdown_parser.vocabulary import contains_keyword, starts_with_keyword


def extract_table_actions(table: OutlineNode) -> Iterator[FileAction]:
    header = split_table_row(table.text)
    rows = [[parse_phrase(cell) for cell in split_table_row(row.text)] for row in table.children]
    path_columns = [index for index in range(len(header)) if _is_path_column(index, rows)]
    if not path_columns:
        return
    column = next(
        (index for index in path_columns if contains_keyword("columns.file", header[index])),
        path_columns[0],
    )
    is_rename = len(path_columns) > 1 and _is_rename_header(
        *(header[index] for index in path_columns[:2])
    )
    is_declared = table.has_any_role({"files"}) or any(
        contains_keyword("columns.change", name) for name in header
    )
    confidence = Confidence.DECLARED if is_declared else Confidence.LISTED
    label = table.file_label
    action = parse_label_action(label)
    if action == StepAction.DELETE and not contains_keyword("columns.file", label):
        action = ""  # A table under a bare `Remove` is as often about parts of files.
    path_column = path_columns[1] if is_rename else column
    for node, cells in zip(table.children, rows, strict=True):
        for file_action in _parse_row(node, cells, path_column, confidence):
            if not file_action.action:
                file_action.action = downgrade_partial_delete(action, file_action.change)
            if (
                is_rename
                and cells[path_columns[0]].path_spans
                and file_action.action != UNCHANGED_ACTION
            ):
                file_action.action = StepAction.RENAME
                file_action.source = cells[path_columns[0]].path_spans[0].text
            file_action.directory_hint = file_action.directory_hint or table.parent_directory
            file_action.is_conditional = any(map(_is_conditional_cell, cells))
            yield file_action


def _is_conditional_cell(cell: Phrase) -> bool:
    return is_conditional_note(
        cell.masked[cell.path_spans[0].end :]
        if cell.masked.lstrip()[:1] == PATH_MASK
        else cell.masked
    )


def _is_path_column(column: int, rows: list[list[Phrase]]) -> bool:
    cells = [row[column] for row in rows if column < len(row)]
    path_cells = [
        cell
        for cell in cells
        if cell.path_spans and len(cell.masked[: cell.path_spans[0].start].strip()) < 8
    ]
    return 2 * len(path_cells) > len(rows)


def _is_rename_header(first: str, second: str) -> bool:
    return starts_with_keyword("columns.old", first) and starts_with_keyword("columns.new", second)


def _parse_row(
    node: OutlineNode, cells: list[Phrase], column: int, confidence: Confidence
) -> Iterator[FileAction]:
    if column >= len(cells) or not cells[column].path_spans:
        return
    cell, other_cells = cells[column], cells[:column] + cells[column + 1 :]
    surrounding_text = [
        cell.masked[: cell.path_spans[0].start],
        cell.masked[cell.path_spans[-1].end :],
    ]
    annotations = [*surrounding_text, *(other.masked for other in other_cells)]
    action = next(filter(None, map(parse_action_annotation, annotations)), "")
    notes = [
        strip_label_markup(other.text)
        for other in other_cells
        if len(strip_label_markup(other.text)) > 10 or not parse_action_annotation(other.masked)
    ]
    change = "; ".join(note for note in notes if re.search(r"[^\W\d]", note))
    if destination := _find_rename_target(cell, other_cells):
        source = cell.path_spans[0].text
        yield FileAction(
            destination, StepAction.RENAME, confidence, node, change, source, covers_node=True
        )
        return
    directory = dirname(cell.path_spans[0].text)
    for span in cell.path_spans:
        yield FileAction(
            span.text, action, confidence, node, change, directory_hint=directory, covers_node=True
        )


def _find_rename_target(cell: Phrase, other_cells: list[Phrase]) -> str:
    source = cell.path_spans[0]
    targets = cell.path_spans[1:] if re.match(r"\s*(→|->)", cell.masked[source.end :]) else []
    for other in other_cells:
        prefix = other.masked[: other.path_spans[0].start] if other.path_spans else ""
        if re.fullmatch(r"(?i)\W*(?:renamed?|moved?)(?: file)?\s*(?:to|→|->)\s*", prefix):
            targets = other.path_spans
    if not targets:
        return ""
    target = targets[0].text
    return target if "/" in target else join(dirname(source.text), target)
