"""A named block that scaffold manages inside a user's markdown file.

It is delimited by `<!-- scaffold:NAME:start -->` and `<!-- scaffold:NAME:end -->`. Inserting a
block and removing it again restores the file byte for byte.
"""

import re
from pathlib import Path

from scaffold.core.errors import ScaffoldError
from scaffold.markdown.fences import close_open_fences, scan_fences
from scaffold.markdown.lines import detect_line_ending, splice_lines, split_lines
from scaffold.storage.files import read_text_or_empty, update_file

_MARKER_PATTERN = r"\s*<!-- scaffold:([\w-]+):(start|end) -->\s*"


def write_managed_block(path: Path, name: str, body: str) -> bool:
    """Append or update block `name` in `path`. Return whether the file changed."""
    old_text = read_text_or_empty(path)
    return (
        update_file(path, lambda text: set_managed_block(text, name, body, path=path)) != old_text
    )


def find_managed_block(text: str, name: str, path: Path | None = None) -> tuple[int, int] | None:
    """Return the 1-based lines of the start and end markers, or None.

    Fenced markers are ignored.
    """
    if f"scaffold:{name}:" not in text:
        return None
    source_lines = split_lines(text)
    markers = [
        (index + 1, marker[2])
        for index, line in enumerate(source_lines)
        if "<!--" in line and (marker := re.fullmatch(_MARKER_PATTERN, line)) and marker[1] == name
    ]
    fenced_indexes, _ = scan_fences(source_lines)
    unfenced_markers = [(line, side) for line, side in markers if line - 1 not in fenced_indexes]
    # A fence left open above the block ends inside it, and hides only the first marker.
    markers = markers if len(unfenced_markers) == 1 and len(markers) == 2 else unfenced_markers
    if not markers:
        return None
    if [side for _, side in markers] != ["start", "end"]:
        message = f"The scaffold:{name} block needs one start marker and then one end marker."
        raise ScaffoldError(message, fix="Restore or remove them.", path=path, line=markers[0][0])
    return markers[0][0], markers[1][0]


def get_managed_block_body(text: str, name: str, path: Path | None = None) -> str:
    span = find_managed_block(text, name, path)
    return "\n".join(split_lines(text)[span[0] : span[1] - 1]).strip() if span else ""


def set_managed_block(
    text: str, name: str, body: str, *, line: int | None = None, path: Path | None = None
) -> str:
    """Return `text` with block `name` set to `body`.

    A new block goes before `line`, or at the end.
    """
    body_lines = [
        f"\\{body_line.lstrip()}" if re.fullmatch(_MARKER_PATTERN, body_line) else body_line
        for body_line in close_open_fences(split_lines(body.strip("\r\n")))
    ]
    if span := find_managed_block(text, name, path):
        is_unchanged = split_lines(text)[span[0] : span[1] - 1] == body_lines
        return text if is_unchanged else splice_lines(text, span[0] + 1, span[1], body_lines)
    block = [f"<!-- scaffold:{name}:start -->", *body_lines, f"<!-- scaffold:{name}:end -->"]
    if line is not None:
        return splice_lines(text, line, line, [*block, ""])
    newline = "\r" if text.endswith("\r") else detect_line_ending(text)
    if not text.removeprefix("\ufeff"):
        return text + newline.join(block) + newline
    # Preserve a missing final newline so that removal can restore the original.
    if text.endswith(("\n", "\r")):
        return text + newline.join(["", *block, ""])
    return text + newline.join(["", "", *block])


def remove_managed_block(text: str, name: str, path: Path | None = None) -> str:
    span = find_managed_block(text, name, path)
    if not span:
        return text
    start, end = span
    source_lines = split_lines(text)
    if start > 1 and not source_lines[start - 2]:
        start -= 1
    elif start == 1 and end < len(source_lines) and not source_lines[end]:
        end += 1
    remaining_text = splice_lines(text, start, end + 1, [])
    lacks_final_newline = end == len(source_lines) and not text.endswith(("\n", "\r"))
    return (
        remaining_text.removesuffix(detect_line_ending(text))
        if lacks_final_newline
        else remaining_text
    )
