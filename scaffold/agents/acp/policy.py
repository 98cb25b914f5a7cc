"""Decide whether an agent's tool call is within the permissions of its session."""

import os
import re
from collections.abc import Collection
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from ast_grep_py import SgNode

from gates.shell.parser import get_command_argv, is_valid_bash_tree, parse_bash
from scaffold.agents.base import SessionRequest
from scaffold.agents.permissions import SECRET_FILE_PATTERNS
from scaffold.agents.registry import list_configuration_paths

# Agents' edit tools cannot delete or rename, so these count as edits.
_EDIT_COMMANDS = ("rm", "rmdir", "mv", "mkdir")
_EDIT_OPTION_PATTERN = r"-[fprRv]+"
_READ_COMMANDS = ("ls", "cat", "head", "tail", "grep", "diff", "pwd", "echo", "true")
_READ_GIT_COMMANDS = ("status", "diff", "log", "show")
_READ_OPTION_PATTERN = r"(?!--ou|--ext|-\w*f.)[\w-]+"  # No option that names a file or program.
_SEQUENCE_KINDS = ("program", "list", "pipeline", "redirected_statement")
_SEPARATOR_KINDS = ("&&", "||", ";", "|", "comment")
_DISCARDING_REDIRECT_PATTERN = r"[12]?>&[12]|[12&]?> ?/dev/null"
_QUOTED_LITERAL_PATTERN = r"""'[^']*'|"(?:[^"$`\\]|\\[^\n])*\""""
_LITERAL_WORDS_PATTERN = rf"(?:[\w./:=@%+, \t-]|{_QUOTED_LITERAL_PATTERN})*"
_MAX_DIRECTORY_COUNT = 16


class ToolAction(NamedTuple):
    """What a tool call does, as reported by the agent program and not by the model."""

    kind: str  # An ACP tool kind.
    command: str = ""
    paths: tuple[str, ...] = ()  # For a command, its possible working directories.


class PermissionPolicy:
    """Allows reads and edits in the project and the request's commands; a critic may only read."""

    def __init__(self, root: Path, request: SessionRequest) -> None:
        self._root = root.resolve()
        self._request = request
        self._protected_paths = [
            os.path.join(self._root, path).casefold()
            for path in (".git", *list_configuration_paths())
        ]

    def allows(self, action: ToolAction) -> bool:
        paths = [self._root / path for path in action.paths]
        try:
            match action.kind:
                case "think":
                    return True
                case "search":  # Searches the project unless it names a path.
                    return all(map(self._is_readable, paths))
                case "read":
                    return bool(paths) and all(map(self._is_readable, paths))
                case _ if self._request.is_read_only:
                    return False
                case "edit" | "delete" | "move":
                    return bool(paths) and all(map(self._is_editable, paths))
                case "execute":
                    return self._allows_script(action.command.strip(), {self._root, *paths})
        except (ValueError, RecursionError):  # A NUL in a path, or extreme nesting.
            return False
        return False

    def _is_readable(self, path: Path) -> bool:
        target = Path(os.path.realpath(path))
        is_secret = any(fnmatch(target.name, pattern) for pattern in SECRET_FILE_PATTERNS)
        return target.is_relative_to(self._root) and not (is_secret and self._request.is_read_only)

    def _is_editable(self, path: Path) -> bool:
        """Return whether `path` is in the project, and is not git's or an agent's configuration."""
        target = Path(os.path.realpath(path))
        folded_target = Path(str(target).casefold())
        return self._root in target.parents and not any(
            folded_target.is_relative_to(protected) or Path(protected).is_relative_to(folded_target)
            for protected in self._protected_paths
        )

    def _allows_script(self, script: str, directories: set[Path]) -> bool:
        if not script or not all(map(self._is_readable, directories)):
            return False
        if script in self._request.allowed_commands:
            return True
        tree = parse_bash(script)
        return is_valid_bash_tree(tree) and self._allows_node(tree, directories)

    def _allows_node(self, node: SgNode, directories: set[Path]) -> bool:
        """Check `node`, and add the target of each `cd` to `directories`, since `cd` may fail."""
        kind, text = node.kind(), node.text()
        if kind in _SEQUENCE_KINDS:
            return all(self._allows_node(child, directories) for child in node.children())
        if kind == "file_redirect":
            return bool(re.fullmatch(_DISCARDING_REDIRECT_PATTERN, text))
        if kind != "command":
            return kind in _SEPARATOR_KINDS
        argv = get_command_argv(node)
        if argv[:1] != ["cd"] and text in self._request.allowed_commands:
            return True
        # Expansions, globs and assignments make the real command differ from its text.
        if not argv or not re.fullmatch(_LITERAL_WORDS_PATTERN, text):
            return False
        if any(f"{text} ".startswith(f"{prefix} ") for prefix in self._request.allowed_prefixes):
            return True
        has_assignment = node.children()[0].kind() != "command_name"
        return not has_assignment and self._allows_file_command(argv, directories)

    def _allows_file_command(self, argv: list[str], directories: set[Path]) -> bool:
        program, *arguments = argv
        options = [argument for argument in arguments if argument.startswith("-")]
        paths = {
            directory / argument
            for directory in directories
            for argument in arguments
            if argument not in options
        }
        if program == "cd":
            directories |= paths
            is_trackable = bool(paths) and not options and len(directories) <= _MAX_DIRECTORY_COUNT
            return is_trackable and all(map(self._is_readable, paths))
        if program in _EDIT_COMMANDS:
            return _are_all_matching(_EDIT_OPTION_PATTERN, options) and all(
                map(self._is_editable, paths)
            )
        is_git_query = program == "git" and bool(arguments) and arguments[0] in _READ_GIT_COMMANDS
        return (
            (program in _READ_COMMANDS or is_git_query)
            and _are_all_matching(_READ_OPTION_PATTERN, options)
            and all(map(self._is_readable, paths))
        )


def _are_all_matching(pattern: str, options: Collection[str]) -> bool:
    return all(re.fullmatch(pattern, option) for option in options)
