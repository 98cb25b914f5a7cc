"""Detect gate scripts and package scripts that check less than before the build."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator
from posixpath import basename, dirname, join, normpath

from scaffold.core.findings import RuleId
from scaffold.core.text import truncate_text
from scaffold.languages.discovery import is_collected_test_file
from scaffold.languages.file_types import JAVASCRIPT_SUFFIXES
from scaffold.languages.script_commands import ScriptCommand, expand_script_commands
from scaffold.languages.syntax import find_line_containing
from scaffold.languages.task_runners import parse_package_scripts
from scaffold.languages.tool_arguments import (
    CheckerCall,
    iter_argument_narrowings,
    parse_checker_call,
)
from scaffold.languages.tool_table import get_checked_suffixes
from scaffold.languages.tools import Tool, ToolCategory
from scaffold.verify.context import VerifyContext
from scaffold.verify.rules.weakened_checks.models import Weakening, list_checkable_files

SCRIPT_WEAKENED = RuleId("script-weakened")

_ASSERTION_COMMANDS = {"test", "[", "[[", "grep", "rg", "diff", "cmp", "curl", "jq"}
_FAILURE_STATEMENT = re.compile(
    rb"^(?![ \t]*(?:#|//)).*?\b((?:assert[ (.]|raise |throw |expect\(|exit\(1).*)", re.MULTILINE
)
_CHECK_SCRIPT_NAME = re.compile(r"test|check|lint|type|verify|e2e|\bci\b|^build$")


def detect_weakened_scripts(context: VerifyContext) -> Iterator[Weakening]:
    for script, directory in dict.fromkeys(_iter_entry_points(context)):
        before = expand_script_commands(script, directory, context.read_before)
        if not any(_list_changed_callers(context, command) for command in before):
            continue
        after = expand_script_commands(script, directory, context.read_after)
        for old_command in before:
            paths = _list_changed_callers(context, old_command)
            if (
                paths
                and old_command.propagates_failure
                and (description := _describe_weakening(context, old_command, before, after))
            ):
                change = context.changes.get(paths[-1]) or context.removed_files[paths[-1]]
                description += f" in what `{truncate_text(' '.join(script.split()), 40)}` runs"
                yield Weakening(
                    SCRIPT_WEAKENED,
                    change,
                    description,
                    find_line_containing(change.after, old_command.argv[0]),
                )


def _iter_entry_points(context: VerifyContext) -> Iterator[tuple[str, str]]:
    for gate in context.gates:
        if not gate.spec.pipe_to:
            yield gate.spec.command.strip(), normpath(gate.spec.directory)
    for path, change in context.changes.items():
        if basename(path) == "package.json" and change.after and not change.source:
            old_scripts = parse_package_scripts(path, change.before)
            new_scripts = parse_package_scripts(path, change.after)
            has_new_names = new_scripts.keys() - old_scripts.keys()
            for name in old_scripts if old_scripts != new_scripts else ():
                if _CHECK_SCRIPT_NAME.search(name) and (name in new_scripts or not has_new_names):
                    command = "npm test" if name == "test" else f"npm run {shlex.quote(name)}"
                    yield command, normpath(dirname(path))


def _list_changed_callers(context: VerifyContext, command: ScriptCommand) -> list[str]:
    return [
        path
        for path in command.call_chain
        if path in context.changes or path in context.removed_files
    ]


def _describe_weakening(
    context: VerifyContext,
    old_command: ScriptCommand,
    before: list[ScriptCommand],
    after: list[ScriptCommand],
) -> str | None:
    """Describe how `old_command` was weakened, or return None if it was not."""
    call = parse_checker_call(old_command.argv)
    successors = [
        new_command
        for new_command in after
        if new_command.argv == old_command.argv or _is_same_checker(call, new_command)
    ]
    name = call.tool.name if call else truncate_text(" ".join(old_command.argv), 40)
    if successors and not any(successor.propagates_failure for successor in successors):
        return f"ignored the failure of `{name}`"
    if successors:
        effective_successors = [
            successor for successor in successors if successor.propagates_failure
        ]
        return (
            _describe_narrowed_arguments(context, old_command, call, effective_successors)
            if call
            else _describe_removed_checks(context, old_command)
        )
    old_argvs = {command.argv for command in before}
    # A new command with an empty call chain calls a task that is no longer defined.
    added_commands = (
        new_command
        for new_command in after
        if new_command.propagates_failure
        and new_command.call_chain
        and new_command.argv not in old_argvs
    )
    if any(_may_replace(call, new_command) for new_command in added_commands):
        return None
    is_check = (
        call
        or old_command.argv[0] in _ASSERTION_COMMANDS
        or old_command.call_chain[-1].endswith(old_command.argv[-1])
    )
    return (
        f"dropped `{name}`"
        if is_check or not any(new_command.propagates_failure for new_command in after)
        else None
    )


def _describe_removed_checks(context: VerifyContext, command: ScriptCommand) -> str | None:
    """Describe a check script that lost failure statements which no other file gained."""
    change = context.changes.get(command.call_chain[-1])
    if (
        not change
        or is_collected_test_file(change.path)
        or not change.path.endswith((".py", *JAVASCRIPT_SUFFIXES))
    ):
        return None
    before, after = (
        _FAILURE_STATEMENT.findall(code or b"") for code in (change.before, change.after)
    )
    removed_lines = (Counter(before) - Counter(after)) if len(after) < len(before) else ()
    other_sources = [
        other.after for other in context.changes.values() if other.after and other != change
    ]
    if any(all(line not in code for code in other_sources) for line in removed_lines):
        return f"removed checks from `{basename(change.path)}`"
    return None


def _is_same_checker(call: CheckerCall | None, command: ScriptCommand) -> bool:
    other = parse_checker_call(command.argv)
    return bool(call and other and call.tool is other.tool)


def _may_replace(call: CheckerCall | None, command: ScriptCommand) -> bool:
    """Return whether `command` does the same kind of check as `call`, or either is unknown."""
    other = parse_checker_call(command.argv)
    return not (call and other) or other.tool.can_replace(call.tool)


def _describe_narrowed_arguments(
    context: VerifyContext,
    old_command: ScriptCommand,
    call: CheckerCall,
    successors: list[ScriptCommand],
) -> str | None:
    if any(successor.argv == old_command.argv for successor in successors):
        return None
    candidates = [
        list(other.arguments)
        for successor in successors
        if (other := parse_checker_call(successor.argv))
    ]
    combined_arguments = [argument for arguments in candidates for argument in arguments]
    paths = _list_checked_files(context, old_command.directory, call.tool)
    narrowings = [
        next(iter_argument_narrowings(call.tool, call.arguments, arguments, paths), None)
        for arguments in (*candidates, combined_arguments)
    ]
    return narrowings[0] if all(narrowings) else None


def _list_checked_files(context: VerifyContext, directory: str, tool: Tool) -> list[str]:
    suffixes = get_checked_suffixes(tool)
    paths = (path for path in list_checkable_files(context, directory) if path.endswith(suffixes))
    runs_tests = tool.category is ToolCategory.TEST
    return [
        path for path in paths if not runs_tests or is_collected_test_file(join(directory, path))
    ]
