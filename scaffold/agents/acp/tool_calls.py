"""Extract the real command and paths from an ACP tool call."""

import re
import shlex
from collections.abc import Iterator, Sequence

from acp.schema import (
    ContentToolCallContent,
    FileEditToolCallContent,
    TextContentBlock,
    ToolCallProgress,
    ToolCallStart,
    ToolCallUpdate,
)

from scaffold.agents.acp.policy import ToolAction
from scaffold.agents.spec import AcpSpec

ToolCallReport = ToolCallStart | ToolCallProgress | ToolCallUpdate

# Matches the input keys that name a file or directory, such as `filePath`, `cwd` and `movePath`.
_PATH_KEY_PATTERN = r"(?i).*(?:path|filename|dir|directory)|cwd|source|destination"


def extract_tool_action(reports: Sequence[ToolCallReport], spec: AcpSpec) -> ToolAction:
    """Combine the `reports` of one tool call, oldest first; each may omit any field."""
    kind = next((report.kind for report in reversed(reports) if report.kind), "other")
    commands = (_get_command(report, spec) for report in reversed(reports))
    paths = (path for report in reports for path in _iter_paths(report, spec))
    command = next(filter(None, commands), "") if kind == "execute" else ""
    return ToolAction(kind, command, tuple(dict.fromkeys(paths)))


def describe_tool_call(reports: Sequence[ToolCallReport], spec: AcpSpec) -> str:
    action = extract_tool_action(reports, spec)
    title = next((report.title for report in reversed(reports) if report.title), "")
    subject = title if action.kind == "execute" else " ".join(action.paths) or title
    return action.command or f"{action.kind} {subject}".strip()


def _get_command(report: ToolCallReport, spec: AcpSpec) -> str:
    match report.raw_input:
        case {"command": str(command), "args": list(arguments)}:
            return f"{command} {shlex.join(map(str, arguments))}"
        case {"command": str(command)}:
            return command
        case {"command": list(argv)}:
            return shlex.join(map(str, argv))
    return report.title or "" if spec.is_title_the_command else ""


def _iter_paths(report: ToolCallReport, spec: AcpSpec) -> Iterator[str]:
    yield from (location.path for location in report.locations or ())
    for content in report.content or ():
        match content:
            case FileEditToolCallContent(path=path):
                yield path
            case ContentToolCallContent(content=TextContentBlock(text=text)):
                if spec.directory_pattern and (match := re.match(spec.directory_pattern, text)):
                    yield match[1]
    yield from _iter_input_paths(report.raw_input)


def _iter_input_paths(raw_input: object) -> Iterator[str]:
    if isinstance(raw_input, list):
        for item in raw_input:
            yield from _iter_input_paths(item)
    elif isinstance(raw_input, dict):
        for key, value in raw_input.items():
            if isinstance(value, str) and re.fullmatch(_PATH_KEY_PATTERN, key):
                yield value
            else:
                yield from _iter_input_paths(value)
