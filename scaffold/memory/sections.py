"""Parse and format titled lists: summaries, daily log blocks and vault notes.

Titles vary between authors, so each is mapped to a canonical key.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from scaffold.markdown.fences import close_open_fences, scan_fences

LIST_BULLET_PATTERN = r" ?(?:[-*+•]|\d+[.)])(?:[ \t]+|$)"
QUEUE_ARROW_PATTERN = r"(?:\[ \] *)?(?:→|\\?-+\\?>|=>)"
_QUEUE_ITEM_PATTERN = rf"\s*(?:{LIST_BULLET_PATTERN})?{QUEUE_ARROW_PATTERN}"
_DESTINATION_PATTERN = (
    r"(?i)\W*(lessons?|decisions?|infra(?:structure)?|people|threads?|heartbeat|user)(?:\.md)?"
)
_HEADING_PATTERN = r" {0,3}(#{1,6})[ \t]++(.*)"
_LABEL_PATTERN = r"\*\*([^*:]+)(?::\*\*|\*\*:|\*\*\s*$)[ \t]*(.*)"
_PLACEHOLDER_PATTERN = (
    r"(?i)[\W_]*(?:(?:none|nothing|n/a|na|tbd|todo|empty|no open (?:threads|items))"
    r"(?: yet| today| recorded| open| outstanding| for now| at this time)?[\W_]*)?"
)
_MAX_INDENT = 40
_TITLE_ALIASES = {
    "summary": ("work summary", "session summary"),
    "shipped": ("what shipped", "what was shipped", "what we shipped", "done", "completed"),
    "decisions": ("key decisions", "decisions made"),
    "files": ("files changed", "changed files", "files modified"),
    "discoveries": ("what was learned", "what i learned", "learned", "learnings", "til", "tils"),
    "corrections": (),
    "threads": ("open threads",),
    "stuck": ("stuck points", "stuck points and resolutions"),
    "rules": ("rule candidates",),
    "queue": ("extract queue",),
    "notes": (),
}
_KEYS_BY_TITLE = {
    title: key for key, titles in _TITLE_ALIASES.items() for title in (key, *titles)
} | {
    "lessons": "discoveries",
    "lessons learned": "discoveries",
    "today i learned": "discoveries",
}


class SectionItem(NamedTuple):
    """A paragraph, or a list item without its bullet, from `line` to `end`, 1-based."""

    text: str
    line: int
    end: int


class TitledSection(NamedTuple):
    """A section whose `body` starts at the title's line. `key` is empty for an unknown title."""

    key: str
    title: str
    line: int
    body: list[str]

    @property
    def text(self) -> str:
        return _dedent_lines(self.body).strip()

    @property
    def end(self) -> int:
        nonblank_indexes = (index for index, line in enumerate(self.body) if line.strip(" -"))
        return self.line + max(nonblank_indexes, default=0)

    @property
    def items(self) -> list[SectionItem]:
        body = _flatten_queue(self.body) if self.key == "queue" else self.body
        return [
            item for item in _parse_items(body, self.line) if not is_placeholder_text(item.text)
        ]


def resolve_section_key(title: str) -> str:
    if re.match(r"\d\d:\d\d ", title):  # A session heading, whose title is arbitrary.
        return ""
    spaced_title = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title).replace("&", " and ")
    return _KEYS_BY_TITLE.get(
        " ".join(re.findall("[a-z]+", re.sub(r"\(.*", "", spaced_title.lower()))), ""
    )


def is_placeholder_text(text: str) -> bool:
    return bool(re.fullmatch(_PLACEHOLDER_PATTERN, text))


def parse_section_heading(line: str) -> tuple[int, str]:
    """Return a heading's level and title, or `(0, "")` if `line` is not a heading."""
    match = re.fullmatch(_HEADING_PATTERN, line.rstrip()) if "#" in line[:4] else None
    return (len(match[1]), match[2].rstrip(" \t#")) if match else (0, "")


def split_titled_sections(source_lines: Sequence[str], first_line: int = 1) -> list[TitledSection]:
    """Split at titles. Leading text is a section; a deeper, unknown heading starts none."""
    fenced, _ = scan_fences(source_lines)
    sections, depth = [TitledSection("", "", first_line, [])], 0
    for index, line in enumerate(source_lines):
        level, title = (0, "") if index in fenced else parse_section_heading(line)
        label = None if depth or index in fenced else re.fullmatch(_LABEL_PATTERN, line)
        line_number = first_line + index
        # In a queue, a subheading such as `Lessons` only groups items.
        is_queue_group = sections[-1].key == "queue" and re.match(_DESTINATION_PATTERN, title)
        is_known_title = level and not is_queue_group and resolve_section_key(title)
        if level and (not depth or level <= depth or is_known_title):
            sections.append(TitledSection(resolve_section_key(title), title, line_number, [""]))
            depth = level if sections[-1].key or level <= depth else 0
        elif label and (key := resolve_section_key(label[1])):
            sections.append(TitledSection(key, label[1], line_number, [label[2]]))
        else:
            sections[-1].body.append(line)
    return sections


def escape_section_text(text: str) -> list[str]:
    """Return the lines of `text`, escaped so that they cannot end the enclosing section."""
    source_lines = close_open_fences(text.split("\n"))
    fenced, _ = scan_fences(source_lines)
    for index, line in enumerate(source_lines):
        if index in fenced:
            continue
        if title := parse_section_heading(line)[1]:
            source_lines[index] = f"**{title}**"
        elif re.match(r"\s*(?:<!--|(?:-+|=+)\s*$)", line):
            source_lines[index] = re.sub(r"\S", r"\\\g<0>", line, count=1)
    return close_open_fences(source_lines)


def format_bullet_lines(text: str) -> list[str]:
    first_line = text.partition("\n")[0]
    if scan_fences([first_line])[1] != scan_fences([f"- {first_line}"])[1]:
        # After a bullet the opening fence is not recognized, so the closing one would open a block.
        text = re.sub("```|~~~", r"\\\g<0>", text, count=1)
    first, *rest = escape_section_text(text)
    return [f"- {first}", *(f"  {line}".rstrip() for line in rest)]


def _flatten_queue(body: list[str]) -> list[str]:
    """Blank the labels that group queue items, and unindent the items, keeping line numbers.

    A label that names a destination applies to the items below it that have none.
    """
    fenced, _ = scan_fences(body)
    flat_lines, destination = list(body), ""
    for index, line in enumerate(body):
        if index in fenced:
            continue
        bullet = re.match(LIST_BULLET_PATTERN, line)
        if re.match(_QUEUE_ITEM_PATTERN, line):
            flat_lines[index] = line.lstrip()
        elif label := _parse_group_label(body, index):
            match = re.fullmatch(rf"{_DESTINATION_PATTERN}\W*", label)
            flat_lines[index], destination = "", match[1] if match else ""
        elif bullet and destination and not _has_destination(text := line[bullet.end() :]):
            flat_lines[index] = f"- → {destination}: {text}"
    return flat_lines


def _parse_group_label(body: list[str], index: int) -> str:
    """Return the heading, bold line, `Label:` or parent list item at `index`, if it is one."""
    line, next_line = body[index].rstrip(), "".join(body[index + 1 : index + 2])
    if re.match(LIST_BULLET_PATTERN, line):
        has_nested_item = _measure_indent(next_line) > 1 and re.match(
            _QUEUE_ITEM_PATTERN, next_line
        )
        return line if has_nested_item and ": " not in line else ""
    is_label = re.fullmatch(r"\*\*[^*]+\*\*:?", line) or (
        re.fullmatch(r"\S[^:]*:", line) and not "".join(body[index - 1 : index]).strip()
    )
    return parse_section_heading(line)[1] or (line if is_label else "")


def _has_destination(item: str) -> bool:
    """Return whether `item` needs no label: it names a destination, or is settled or empty."""
    return is_placeholder_text(item) or bool(
        re.match(rf"{_DESTINATION_PATTERN}\W*:|Filed in |Declined for |\[x\]", item)
    )


def _parse_items(body: list[str], first_line: int) -> list[SectionItem]:
    fenced, _ = scan_fences(body)
    spans: list[list[int]] = []
    under_heading = False
    for index, line in enumerate(body):
        if not line.strip(" \t-") and index not in fenced:
            continue
        is_heading = index not in fenced and bool(parse_section_heading(line)[0])
        if (
            not spans
            or is_heading
            or (not under_heading and _starts_item(body, index, fenced, spans))
            or (
                index not in fenced
                and re.match(rf"{_QUEUE_ITEM_PATTERN}\s*\S+:", line)
                and under_heading
            )
        ):
            spans.append([index, index])
        spans[-1][1] = index
        under_heading = under_heading or is_heading
    return [
        SectionItem(_extract_item_text(body[start : end + 1]), first_line + start, first_line + end)
        for start, end in spans
    ]


def _starts_item(body: list[str], index: int, fenced: set[int], spans: list[list[int]]) -> bool:
    line, item_first_line = body[index], body[spans[-1][0]]
    if _measure_indent(line) > _measure_indent(item_first_line) + 1:
        return False
    if index in fenced:
        return bool(re.match(rf"{LIST_BULLET_PATTERN}(?:```|~~~)", line))
    return (
        bool(re.match(rf"{LIST_BULLET_PATTERN}|→|->", line.lstrip())) or not body[index - 1].strip()
    )


def _measure_indent(line: str) -> int:
    prefix = line[:_MAX_INDENT].expandtabs(4)
    return len(prefix) - len(prefix.lstrip())


def _dedent_lines(source_lines: list[str]) -> str:
    """Join and dedent lines. `textwrap` is slow to import, so it is loaded only if needed."""
    text = "\n".join(source_lines)
    if not any(line.startswith((" ", "\t")) for line in source_lines):
        return text
    import textwrap

    return textwrap.dedent(text)


def _extract_item_text(source_lines: list[str]) -> str:
    first = parse_section_heading(source_lines[0])[1] or re.sub(
        f"^{LIST_BULLET_PATTERN}", "", source_lines[0].strip()
    )
    rest = _dedent_lines(source_lines[1:]).strip("\n")
    return f"{first}\n{rest}".strip()
