"""Reduce a plan to plain markdown: extract front matter and convert task tags to headings."""

import itertools
import re
from typing import NamedTuple

import yaml

from scaffold.markdown.lines import split_lines
from scaffold.plan.markdown_parser.structure.box_tables import convert_box_tables

# The heading for each opening tag. Text after a section's tag becomes a paragraph.
_HEADINGS_BY_TAG = {
    "objective": "## Objective",
    "execution_context": "## Execution context",
    "context": "## Context",
    "interfaces": "## Interfaces",
    "threat_model": "## Threat model",
    "verification": "## Verification",
    "success_criteria": "## Success criteria",
    "output": "## After completion",
    "tasks": "## Tasks",
    "task": "",
    "feature": "",
    "name": "### ",
    "title": "### ",
    "instructions": "#### Action",
    "files": "#### Files",
    "read_first": "#### Read first",
    "behavior": "#### Behaviour",
    "action": "#### Action",
    "implementation": "#### Implementation",
    "verify": "#### Verify",
    "automated": "##### Automated",
    "manual": "##### Manual",
    "what-built": "### Checkpoint",
    "how-to-verify": "#### Manual verification",
    "resume-signal": "#### After completion",
    "acceptance_criteria": "#### Acceptance criteria",
    "done": "#### Done when",
}
_TAG_NAMES = "|".join(_HEADINGS_BY_TAG)
_OPENING_TAG = re.compile(rf"\s*<({_TAG_NAMES})(?: [^<>]*)?>")
_CLOSING_TAG = re.compile(rf"</(?:{_TAG_NAMES})>$")
_ENTITIES = {"&lt;": "<", "&gt;": ">", "&quot;": '"', "&amp;": "&"}
_MAX_FRONT_MATTER_LINES = 500


class PreprocessedSource(NamedTuple):
    lines: list[str]
    line_numbers: list[int]  # For each line, its number in the file.
    front_matter: dict[str, object]


def preprocess_plan(text: str) -> PreprocessedSource:
    source_lines = split_lines(re.sub(r"\x1b\[[\d;]*m", "", text).replace("\xa0", " "))
    front_matter, length = _parse_front_matter(source_lines)
    numbered_lines = list(enumerate(_lengthen_outer_fences(source_lines), 1))[length:]
    if any(re.match(r"\s*<(task|objective)[ >]", line) for line in source_lines):
        numbered_lines = _convert_tags(numbered_lines)
    if "│" in text or "║" in text:
        numbered_lines = convert_box_tables(numbered_lines)
    return PreprocessedSource(
        [line for _, line in numbered_lines], [number for number, _ in numbered_lines], front_matter
    )


def _parse_front_matter(source_lines: list[str]) -> tuple[dict[str, object], int]:
    leading_lines = [line.rstrip() for line in source_lines[:_MAX_FRONT_MATTER_LINES]]
    start = next((index for index, line in enumerate(leading_lines) if line), 0) + 1
    if (
        "---" not in leading_lines[start:]
        or leading_lines[start - 1] != "---"
        or not re.match(r"[\w-]+:", leading_lines[start])
    ):
        return {}, 0
    end = leading_lines.index("---", start)
    try:
        front_matter = yaml.load("\n".join(leading_lines[start:end]), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return {}, start  # Agents often write invalid YAML, which is kept as plan text.
    return front_matter if isinstance(front_matter, dict) else {}, end + 1


def _lengthen_outer_fences(source_lines: list[str]) -> list[str]:
    """Lengthen the fence around a markdown example that contains fences of its own."""
    result, depth, start, is_nested = list(source_lines), 0, 0, False
    for index, line in enumerate(source_lines):
        fence = re.fullmatch(r" *```(\w*) *", line)
        if fence and not depth and fence[1] in ("markdown", "md", "mdx"):
            depth, start, is_nested = 1, index, False
        elif fence and depth == 1 and (fence[1] or _is_opening_fence(source_lines, index)):
            depth, is_nested = 2, True
        elif fence and depth and not fence[1]:
            depth -= 1
            for fence_index in (start, index) if is_nested and not depth else ():
                result[fence_index] = result[fence_index].replace("```", "````")
    return result


def _is_opening_fence(source_lines: list[str], index: int) -> bool:
    following = source_lines[index + 1].strip() if index + 1 < len(source_lines) else ""
    return not source_lines[index - 1].strip() and bool(following)


def _convert_tags(numbered_lines: list[tuple[int, str]]) -> list[tuple[int, str]]:
    result: list[tuple[int, str]] = []
    indent: int | None = 0
    tag, in_fence, task_numbers = "", False, itertools.count(1)
    for number, line in numbered_lines:
        while not in_fence and (opening := _OPENING_TAG.match(line)):
            tag, line, indent = opening[1], line[opening.end() :], None
            if _HEADINGS_BY_TAG[tag] == "### ":
                line = _HEADINGS_BY_TAG[tag] + _format_task_title(line, next(task_numbers))
            else:
                result += [(number, ""), (number, _HEADINGS_BY_TAG[tag]), (number, "")]
        line = line.rstrip()
        while not in_fence and (closing := _CLOSING_TAG.search(line[-30:])):
            line = line.removesuffix(closing[0]).rstrip()
        if _HEADINGS_BY_TAG.get(tag) != "### " and not in_fence and re.match(r"#{1,4} ", line):
            line = "##### " + line.lstrip("# ")  # It must not end the section that the tag began.
        margin = len(line) - len(line.lstrip())
        if indent is None and line:
            indent = margin
        in_fence ^= line.lstrip().startswith("```")
        if tag in ("verify", "automated"):
            line = re.sub("|".join(_ENTITIES), lambda entity: _ENTITIES[entity[0]], line)
        result.append((number, line[min(margin, indent or 0) :]))
    return result


def _format_task_title(name: str, number: int) -> str:
    return name if re.match(r"\s*Task \d", name) else f"Task {number}: {name}"
