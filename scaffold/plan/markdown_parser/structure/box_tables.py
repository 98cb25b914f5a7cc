"""Convert tables drawn with box characters, as a terminal shows them, to markdown tables."""

import re
from itertools import zip_longest

_TOP_BORDER = re.compile(r"\s*[┌╭╔┏][─═━]+(?:[┬╦┳╤][─═━]+)+[┐╮╗┓]\s*")
_SEPARATOR = re.compile(r"\s*[├╠┣┡╞╟][^\w\s]+\s*")
_BOTTOM_BORDER = re.compile(r"\s*[└╰╚┗][^\w\s]+\s*")
_CELL_BORDER = re.compile(r"[│║┃]")
_FENCE = re.compile(r"\s*```(?:text)?\s*")

NumberedLine = tuple[int, str]


def convert_box_tables(numbered_lines: list[NumberedLine]) -> list[NumberedLine]:
    """Return `numbered_lines` with each box table replaced, along with a fence around only it."""
    result: list[NumberedLine] = []
    index = 0
    while index < len(numbered_lines):
        end = _find_table_end(numbered_lines, index)
        if end is None:
            result.append(numbered_lines[index])
            index += 1
            continue
        adjacent_lines = [*result[-1:], *numbered_lines[end + 1 : end + 2]]
        is_fenced = sum(bool(_FENCE.fullmatch(line)) for _, line in adjacent_lines) == 2
        result[len(result) - is_fenced :] = _format_table(numbered_lines[index : end + 1])
        index = end + 1 + is_fenced
    return result


def _find_table_end(numbered_lines: list[NumberedLine], start: int) -> int | None:
    """Return the index of the bottom border of the table that starts at `start`, if one does."""
    if not _TOP_BORDER.fullmatch(numbered_lines[start][1]):
        return None
    has_separator = False
    for index in range(start + 1, len(numbered_lines)):
        line = numbered_lines[index][1]
        if _SEPARATOR.fullmatch(line):
            has_separator = index > start + 1
        elif not _CELL_BORDER.match(line.lstrip()):
            return index if has_separator and _BOTTOM_BORDER.fullmatch(line) else None
    return None


def _format_table(table_lines: list[NumberedLine]) -> list[NumberedLine]:
    # If every row has a separator, the lines between two separators are one wrapped row.
    is_ruled = sum(bool(_SEPARATOR.fullmatch(line)) for _, line in table_lines) > 1
    rows: list[tuple[int, list[str]]] = []
    starts_row = True
    for number, line in table_lines[1:-1]:
        if _SEPARATOR.fullmatch(line):
            starts_row = True
            continue
        cells = [cell.strip() for cell in _CELL_BORDER.split(line)[1:-1]]
        if starts_row or (not is_ruled and all(cells[:2])):
            rows.append((number, cells))
        else:
            pairs = zip_longest(rows[-1][1], cells, fillvalue="")
            rows[-1][1][:] = [_join_wrapped_cell(*pair) for pair in pairs]
        starts_row = False
    rows.insert(1, (rows[0][0], ["---"] * len(rows[0][1])))
    markdown_lines = [(number, f"| {' | '.join(cells)} |") for number, cells in rows]
    return [(table_lines[0][0], ""), *markdown_lines, (table_lines[-1][0], "")]


def _join_wrapped_cell(first: str, rest: str) -> str:
    is_split_path = re.fullmatch(r"\S*/\S*", first) and re.fullmatch(r"[^\s(]+", rest)
    is_complete = re.search(r"\.\w+$", first) and "/" in rest
    return first + rest if is_split_path and not is_complete else f"{first} {rest}".strip()
