"""Parse and format inline markdown: code spans and table cells, with correct escaping."""

import re
from collections.abc import Iterator

_CODE_SPAN_PATTERN = r"(?<![`\\])(`+)(?!`)(.+?)(?<!`)\1(?!`)"


def iter_code_spans(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield the start offset, end offset and content of each code span in `text`."""
    for match in re.finditer(_CODE_SPAN_PATTERN, text, re.DOTALL):
        content = match[2].replace("\n", " ")
        is_padded = content[0] == content[-1] == " " and content.strip()
        yield match.start(), match.end(), content[1:-1] if is_padded else content


def extract_code_spans(text: str) -> list[str]:
    return [content for _, _, content in iter_code_spans(text)]


def strip_code_spans(text: str) -> str:
    return re.sub(_CODE_SPAN_PATTERN, " ", text, flags=re.DOTALL)


def unescape_markdown(text: str) -> str:
    return re.sub(r"\\([!-/:-@\[-`{-~])", r"\1", text) if "\\" in text else text


def format_code_span(text: str) -> str:
    """Return a code span that parses back to exactly `text`."""
    if "`" not in text and text == text.strip():
        return f"`{text}`"
    delimiter = "`" * (_measure_longest_backtick_run(text) + 1)
    needs_padding = text.strip() and (text[0] in "` " or text[-1] in "` ")
    return f"{delimiter} {text} {delimiter}" if needs_padding else f"{delimiter}{text}{delimiter}"


def format_code_fence(text: str, language: str = "") -> str:
    delimiter = "`" * max(3, _measure_longest_backtick_run(text) + 1)
    return f"{delimiter}{language}\n{text}\n{delimiter}"


def collapse_whitespace(text: str) -> str:
    return " ".join(text.split())


def escape_table_cell(text: str) -> str:
    return re.sub(r"[\r\n]+", " ", text).replace("|", r"\|")


def find_cell_ranges(row: str) -> list[tuple[int, int]]:
    """Return the start and end offsets of each cell in `row`, including padding."""
    pipes = [pipe.start() for pipe in re.finditer(r"(?<!\\)\|", row)]
    ranges = list(zip([0, *(pipe + 1 for pipe in pipes)], [*pipes, len(row)], strict=True))
    if pipes and not row[: pipes[0]].strip("> \t\ufeff"):
        del ranges[0]
    if pipes and not row[pipes[-1] + 1 :].strip():
        del ranges[-1]
    return ranges


def split_table_row(row: str) -> list[str]:
    if row[:1] == row[-1:] == "|" and "\\" not in row:  # The usual row needs no offsets.
        return [cell.strip() for cell in row.split("|")[1:-1]]
    return [row[start:end].strip().replace(r"\|", "|") for start, end in find_cell_ranges(row)]


def _measure_longest_backtick_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
