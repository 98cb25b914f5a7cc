"""Split a shell code block into statements, each with its directory and comments."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from posixpath import join, normpath

from gates.shell.parser import is_valid_bash_tree, parse_bash, split_simple_command
from scaffold.plan.markdown_parser.gates.commands import MAX_COMMAND_LENGTH, is_shell_command
from scaffold.plan.markdown_parser.structure.outline import OutlineNode

_SHELL_LANGUAGES = (
    "bash",
    "sh",
    "shell",
    "zsh",
    "console",
    "shell-session",
    "terminal",
    "powershell",
    "cmd",
)
_COMMENT = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\s(#.*)""")
_MULTILINE_OPENER = re.compile(r"""['"({]|<<|^(?:for|if|while|case|until)\b""")
_PROSE = re.compile(r"[-*)]|\d+\.? |[A-Z][a-z]+[: ]")
_MAX_COMMAND_LINES = 60


@dataclass
class ShellStatement:
    command: str
    line_offset: int = 0  # Lines from the start of its block.
    directory: str = ""
    title: str = ""  # The comment above it.
    trailing_comment: str = ""  # The comment after it.
    shown_output: str | None = None  # The output that the plan shows for it.


def is_shell_block(code_node: OutlineNode) -> bool:
    if code_node.text.startswith("#!"):
        return False
    if code_node.language in ("", "text"):
        lines = (line.strip().removeprefix("$ ") for line in code_node.text.split("\n"))
        return is_shell_command(next((line for line in lines if line and line[0] != "#"), ""))
    return code_node.language in _SHELL_LANGUAGES


def parse_shell_block(code_node: OutlineNode) -> list[ShellStatement]:
    statements = _split_statements(code_node.text)
    commands = [statement for statement in statements if not _PROSE.match(statement.command)]
    return _apply_shell_state(commands)


def _apply_shell_state(statements: list[ShellStatement]) -> list[ShellStatement]:
    """Apply each standalone `cd`, `export` or `source` to the statements that follow it."""
    result, directory = [], ""
    setup: list[str] = []
    for statement in statements:
        if cd_match := re.fullmatch(r"cd +([\w./@-]+)", statement.command):
            is_from_root = not cd_match[1].startswith(".") and cd_match[1] != "-"
            directory = normpath(cd_match[1] if is_from_root else join(directory, cd_match[1]))
        elif re.fullmatch(
            r"(?:export \w+=|unset |source |\. |[A-Za-z_]\w*=(?=\S*$|[\"'$]))[^&;]*",
            statement.command,
        ):
            setup = [*setup[-8:], statement.command]
        else:
            ignores_directory = statement.command.startswith("cd ") or directory in (".", "-")
            statement.directory = "" if ignores_directory else directory
            statement.command = " && ".join([*setup, statement.command])
            result.append(statement)
    return result


def _split_statements(text: str) -> Iterator[ShellStatement]:
    lines = text.split("\n")
    has_prompts = any(line.lstrip().startswith("$ ") for line in lines)
    title, index = "", 0
    last: ShellStatement | None = None
    while index < len(lines):
        line = lines[index].strip()
        if line.startswith("#"):
            comment = line.lstrip("# ")
            if last and re.match(r"(?i)should|expect|must|[→>=-]|outputs?|prints?", comment):
                last.trailing_comment = f"{last.trailing_comment} {comment}".strip()
            else:
                title = comment
        elif line and (line.startswith("$ ") or not has_prompts):
            line_count = _count_command_lines(lines[index : index + _MAX_COMMAND_LINES])
            command = "\n".join([line.removeprefix("$ "), *lines[index + 1 : index + line_count]])
            last = ShellStatement(command.strip(), index + 1, title=title)
            _split_trailing_comment(last)
            yield last
            title, index = "", index + line_count - 1
        elif line and last:
            last.shown_output = (
                f"{last.shown_output}\n{lines[index]}" if last.shown_output else lines[index]
            )
        index += 1


def _count_command_lines(lines: list[str]) -> int:
    """Return how many of `lines` the first command spans."""
    for count, line in enumerate(lines, 1):
        text = "\n".join(lines[:count]).strip().removeprefix("$ ")
        if not line.rstrip().endswith(("\\", "&&", "||", "|")) and _is_complete_command(text):
            return count
    return 1


@lru_cache(maxsize=256)
def _is_complete_command(text: str) -> bool:
    if heredoc := re.search(r"<<-? *['\"]?(\w+)", text.partition("\n")[0]):
        return text.rpartition("\n")[2].strip() == heredoc[1]
    is_simple = not _MULTILINE_OPENER.search(text) or split_simple_command(text) is not None
    return is_simple or len(text) > MAX_COMMAND_LENGTH or is_valid_bash_tree(parse_bash(text))


def _split_trailing_comment(statement: ShellStatement) -> None:
    comment = next((match for match in _COMMENT.finditer(statement.command) if match[1]), None)
    if comment and comment.end() == len(statement.command) and "<<" not in statement.command:
        statement.trailing_comment = comment[1].lstrip("# ")
        statement.command = statement.command[: comment.start()].rstrip()
