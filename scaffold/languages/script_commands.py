"""Statically expand a shell script into its commands, following the scripts and tasks it calls."""

import re
from collections.abc import Iterator
from posixpath import join, normpath
from typing import NamedTuple

from ast_grep_py import SgNode

from gates.shell.parser import (
    Pipeline,
    PipelineStage,
    list_statements,
    parse_bash,
    split_pipelines,
    strip_launchers,
)
from scaffold.languages.base import FileReader
from scaffold.languages.task_commands import SHELLS
from scaffold.languages.task_runners import resolve_recipes

_NON_CHECKING_COMMANDS = {
    "true",
    ":",
    "echo",
    "printf",
    "sleep",
    "pwd",
    "date",
    "set",
    "cd",
    "ls",
    "cat",
    "exit",
}
_NON_CHECKING_COMMANDS |= {"mkdir", "rm", "touch", "tee", "head", "tail", "trap", "wait"}
_INTERPRETER = re.compile(r"python[\d.]*|node|tsx|ts-node|bun")
_CHECK_PROGRAM = re.compile(r"(check|verif|valid|smoke|e2e|lint|test|scripts/).*\.(py|[cm]?[jt]s)$")
_CAN_FAIL = re.compile(
    r"^(?!\s*(#|//)).*(\b(assert|raise|throw|expect|spawn|exec|subprocess|unittest|pytest)"
    r"|exit(Code)?\b(?!\(0?\)| = 0)|^(from \w|import .*['\"]\.|.*require\(.\.))",
    re.MULTILINE,
)
_SUCCESS_EXIT = re.compile(r"^((sys|process)\.exit|os\._exit|raise SystemExit)\(0?\)", re.MULTILINE)
_ASSIGNMENT = re.compile(r"""^(?:export )?(\w+)=("[^"$`\n]*"|[\w./-]+)$""", re.MULTILINE)
_PYTEST_ADDOPTS = re.compile(r"""^[^#\n]*PYTEST_ADDOPTS=("[^"]*"|'[^']*'|\S+)""", re.MULTILINE)
_ERREXIT = re.compile(r" ([+-])(\w*e|o errexit)")
_MAX_CALL_DEPTH = 6


class ScriptCommand(NamedTuple):
    argv: tuple[str, ...]
    directory: str
    call_chain: tuple[str, ...]  # The files that lead to the command, outermost first.
    propagates_failure: bool  # Whether its failure fails the outermost script.


class _Scope(NamedTuple):
    read_file: FileReader
    directory: str
    call_chain: tuple[str, ...] = ()
    calling_scripts: tuple[str, ...] = ()
    propagates_failure: bool = True
    errexit: bool = True  # As after `set -e`.
    pipefail: bool = True


def expand_script_commands(
    script: str, directory: str, read_file: FileReader
) -> list[ScriptCommand]:
    """Return the commands of `script` that could fail, without running anything."""

    def read_project_file(path: str) -> bytes | None:
        return None if path.startswith(("/", "../")) or "\0" in path else read_file(path)

    return list(_expand_block(parse_bash(script), _Scope(read_project_file, directory)))


def _expand_script(
    script: str, path: str, scope: _Scope, options: str = ""
) -> Iterator[ScriptCommand]:
    if script in scope.calling_scripts or len(scope.calling_scripts) >= _MAX_CALL_DEPTH:
        return
    options += " ".join(re.findall(r"\A#!\S+(.*)", script))
    inner_scope = scope._replace(
        call_chain=(*scope.call_chain, path),
        calling_scripts=(*scope.calling_scripts, script),
        # Assume that a script which reads `$?` handles failures.
        errexit=bool(re.search(r"-\w*e", options)) or "$?" in script,
        pipefail="pipefail" in script,
    )
    yield from _expand_block(parse_bash(_substitute_variables(script)), inner_scope)


def _substitute_variables(script: str) -> str:
    assignments = _ASSIGNMENT.findall(script)
    values = {
        name: value.strip('"') for name, value in assignments if script.count(f"{name}=") == 1
    }
    return re.sub(
        r"\$\{(\w+)\}|\$(\w+)", lambda match: values.get(match[1] or match[2], match[0]), script
    )


def _expand_block(block: SgNode, scope: _Scope) -> Iterator[ScriptCommand]:
    statements = list_statements(block)
    for position, statement in enumerate(statements, 1):
        chain = split_pipelines(statement)
        first_argv = chain[0].stages[0].argv
        if first_argv[:1] == ["exit"]:
            return
        if first_argv[:1] == ["set"] and (errexit_match := _ERREXIT.search(" ".join(first_argv))):
            scope = scope._replace(errexit=errexit_match[1] == "-" or "$?" in block.text())
        in_background = (next_node := statement.next()) is not None and next_node.kind() == "&"
        exits_on_failure = (
            scope.errexit
            or position == len(statements)
            or re.search(r"\bexit [^0]", statement.text())
        )
        propagates_failure = (
            scope.propagates_failure
            and bool(exits_on_failure)
            and not (in_background and "wait" not in block.text())
        )
        yield from _expand_pipelines(chain, scope._replace(propagates_failure=propagates_failure))
        if first_argv[:1] == ["cd"] and first_argv[1:]:
            scope = scope._replace(directory=normpath(join(scope.directory, first_argv[1])))


def _expand_pipelines(chain: list[Pipeline], scope: _Scope) -> Iterator[ScriptCommand]:
    for index, pipeline in enumerate(chain):
        argv = pipeline.stages[0].argv
        is_failure_ignored = any(
            left.operator == "||" and _is_always_successful(right.stages[0].argv)
            for left, right in zip(chain[index:], chain[index + 1 :], strict=False)
        )
        for stage in pipeline.stages:
            sets_exit_status = scope.pipefail or stage is pipeline.stages[-1]
            yield from _expand_stage(
                stage,
                scope._replace(
                    propagates_failure=scope.propagates_failure
                    and sets_exit_status
                    and not is_failure_ignored
                ),
            )
        if argv[:1] == ["exit"] or (pipeline.operator == "||" and argv in (["true"], [":"])):
            return
        if argv[:1] == ["cd"] and argv[1:]:
            scope = scope._replace(directory=normpath(join(scope.directory, argv[1])))


def _is_always_successful(argv: list[str]) -> bool:
    return argv == ["exit", "0"] or argv[:1] in (["true"], [":"], ["echo"], ["printf"])


def _expand_stage(stage: PipelineStage, scope: _Scope) -> Iterator[ScriptCommand]:
    if stage.node.kind() == "test_command":
        yield ScriptCommand(
            tuple(stage.node.text().split()),
            scope.directory,
            scope.call_chain,
            scope.propagates_failure,
        )
    elif stage.argv:
        yield from _expand_command(stage.argv, scope)
    elif not re.match(r"if\s+false\s*[;\n]", stage.node.text()):
        yield from _expand_compound(stage.node, scope._replace(errexit=True))


def _expand_compound(node: SgNode, scope: _Scope) -> Iterator[ScriptCommand]:
    yield from _expand_block(node, scope)
    for child in node.children():
        if child.kind() in ("do_group", "else_clause", "elif_clause", "case_item"):
            yield from _expand_compound(child, scope)


def _expand_command(raw_argv: list[str], scope: _Scope) -> Iterator[ScriptCommand]:
    argv = strip_launchers(raw_argv)
    if not argv or argv[0] in _NON_CHECKING_COMMANDS or _is_vacuous_program(argv, scope):
        return
    if (task_recipes := resolve_recipes(argv, scope.directory, scope.read_file)) is not None:
        for recipe in task_recipes:
            inner_scope = scope._replace(
                directory=recipe.directory,
                propagates_failure=scope.propagates_failure and recipe.propagates_failure,
            )
            yield from _expand_script(recipe.script, recipe.path, inner_scope)
    elif argv[0] in SHELLS and argv[1:2] == ["-c"] and argv[2:] and scope.call_chain:
        yield from _expand_script(argv[2], scope.call_chain[-1], scope)
    elif script := _read_shell_script(raw_argv, argv, scope):
        options = " ".join(argument for argument in argv[1:] if argument.startswith("-"))
        yield from _expand_script(script[1], script[0], scope, options if argv[0] in SHELLS else "")
    else:
        programs = (
            path for argument in argv[1:] if (path := _resolve_check_script(argument, scope))
        )
        call_chain = (
            (*scope.call_chain, *programs) if _INTERPRETER.fullmatch(argv[0]) else scope.call_chain
        )
        yield ScriptCommand(
            (*argv, *_parse_pytest_addopts(argv, scope)),
            scope.directory,
            call_chain,
            scope.propagates_failure,
        )


def _parse_pytest_addopts(argv: list[str], scope: _Scope) -> list[str]:
    """Return the options that a calling script passes to pytest in `PYTEST_ADDOPTS`."""
    values = _PYTEST_ADDOPTS.findall("\n".join(scope.calling_scripts)) if "pytest" in argv else []
    return [argument for value in values for argument in value.strip("\"'").split()]


def _read_shell_script(
    raw_argv: list[str], argv: list[str], scope: _Scope
) -> tuple[str, str] | None:
    """Return the path and text of the project shell script that `argv` runs, or None."""
    candidates = (
        argv[1:]
        if argv[0] in SHELLS
        else [raw_argument for raw_argument in raw_argv if raw_argument.endswith(f"/{argv[0]}")]
    )
    name = next((argument for argument in candidates if not argument.startswith("-")), "")
    path = normpath(join(scope.directory, name))
    text = _read_script_text(path, scope) if name else ""
    is_shell = argv[0] in SHELLS or path.endswith(".sh") or re.match(r"#!.*\b(ba|z)?sh\b", text)
    return (path, text) if text and is_shell else None


def _resolve_check_script(argument: str, scope: _Scope) -> str | None:
    path = normpath(join(scope.directory, argument))
    return path if _CHECK_PROGRAM.search(argument) else None


def _is_vacuous_program(argv: list[str], scope: _Scope) -> bool:
    """Return whether `argv` runs inline code or a check script that has no way to fail."""
    if not _INTERPRETER.fullmatch(argv[0]) or not argv[1:]:
        return False
    if argv[1] in ("-c", "-e"):
        return not re.search(r"import|require", code := " ".join(argv[2:])) and _is_vacuous_code(
            code
        )
    path = _resolve_check_script(argv[1], scope)
    return (
        path is not None
        and scope.read_file(path) is not None
        and _is_vacuous_code(_read_script_text(path, scope))
    )


def _is_vacuous_code(code: str) -> bool:
    return not _CAN_FAIL.search(_SUCCESS_EXIT.split(code)[0])


def _read_script_text(path: str, scope: _Scope) -> str:
    return (
        (scope.read_file(path) or b"").decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    )
