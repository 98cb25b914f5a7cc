"""List the commands that a gate runs, following the tasks and scripts that it calls."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gates.shell.parser import (
    Pipeline,
    PipelineStage,
    get_command_argv,
    list_statements,
    parse_bash,
    split_pipelines,
    split_simple_command,
    strip_launchers,
)
from gates.test_runners import detect_test_runner

if TYPE_CHECKING:
    from ast_grep_py import SgNode

TEST_TASK_PATTERN = (
    r"(?:\w+[-_:])?(?:tests?|specs?|e2e)(?::\S+|[-_](?:unit|integration|e2e|all|ci))?"
)
_TASK_RUNNERS = ("make", "just", "npm", "pnpm", "yarn", "bun", "turbo", "nx", "lerna")
_CONDITION_PROGRAMS = ("", "test", "command", "which", "type", "grep")
_EARLY_EXIT_PATTERN = r"\b(?:exit|return)\b(?! +[1-9])|\bexec\b"
_FILE_NAME_PATTERN = r"(?!/dev/)[\w./][\w./-]*"
_MAX_CALL_DEPTH = 6


class CalledScript(NamedTuple):
    """Shell code that a command runs: a make recipe, a package script or a script file."""

    text: str
    directory: Path
    source: str = ""  # The text of the file that defines it.
    is_conditional: bool = False


# Takes a command and its directory. Returns None unless the command calls scripts of the project.
ScriptResolver = Callable[[Sequence[str], Path], Sequence[CalledScript] | None]


class GateCommand(NamedTuple):
    argv: Sequence[str]
    directory: Path
    is_conditional: bool = False  # A successful gate may have skipped it.
    is_output_hidden: bool = False  # Its output is discarded or filtered, with no complete copy.
    output_files: tuple[Path, ...] = ()  # The files that its output is written to.
    in_test_task: bool = False  # It is, or is called by, a task such as `make test`.
    sources: tuple[str, ...] = ()  # The text of the files that lead to it.


def list_gate_commands(
    script: str, directory: Path, resolve_scripts: ScriptResolver | None = None
) -> list[GateCommand]:
    """Return the commands of `script`. One that can be resolved is replaced by those it calls."""
    walker = _CommandWalker(resolve_scripts or (lambda _argv, _directory: None))
    return list(walker.walk_script(script, GateCommand((), directory)))


def reads_all_input(argv: Sequence[str]) -> bool:
    """Return whether the filter `argv` reads to the end, so that its writer gets no SIGPIPE."""
    pattern = r"(?:tail|tee|cat|wc|sort|cut|tr|e?grep(?!.* (?:-\w*[qmlL]|--[qsmf])))(?: .*)?"
    return bool(re.fullmatch(pattern, " ".join(argv)))


def _is_test_task(argv: Sequence[str]) -> bool:
    program, *arguments = strip_launchers(argv) or [""]
    if program in ("bash", "sh") and arguments:
        program, *arguments = arguments
    if program in _TASK_RUNNERS:
        names = [] if {"add", "install", "i"} & set(arguments[:1]) else arguments
    elif program.endswith(".sh") or "/" in argv[0]:
        names = [argument for argument in arguments if argument[:1] != "-"] or [Path(program).stem]
    else:
        return False
    return any(re.fullmatch(TEST_TASK_PATTERN, name) for name in names)


class _CommandWalker:
    """Each `caller` is the command that runs the code, whose properties the code inherits."""

    def __init__(self, resolve_scripts: ScriptResolver) -> None:
        self._resolve_scripts = resolve_scripts

    def walk_script(self, script: str, caller: GateCommand) -> Iterator[GateCommand]:
        if (argv := split_simple_command(script)) is not None:
            return self._walk_command(argv, caller)
        return self._walk_block(parse_bash(script), caller)

    def _walk_block(self, block: SgNode, caller: GateCommand) -> Iterator[GateCommand]:
        for statement in list_statements(block):
            chain = split_pipelines(statement)
            is_conditional = caller.is_conditional
            for pipeline in chain:
                argv = pipeline.stages[0].argv
                yield from self._walk_pipeline(
                    pipeline, caller._replace(is_conditional=is_conditional)
                )
                if argv[:1] in (["cd"], ["pushd"]) and argv[1:] and "$" not in argv[-1]:
                    caller = caller._replace(directory=caller.directory / argv[-1])
                # A gate's own `&&` chain fails unless it completes; a called script's does not.
                is_guard = bool(caller.sources) and (argv or [""])[0] in _CONDITION_PROGRAMS
                is_conditional |= pipeline.operator == "||" or is_guard
            if re.match(r"exec +[\d&]?>", statement.text()):
                caller = caller._replace(is_output_hidden=True)
            elif caller.sources and re.search(_EARLY_EXIT_PATTERN, statement.text()):
                caller = caller._replace(is_conditional=True)

    def _walk_pipeline(self, pipeline: Pipeline, caller: GateCommand) -> Iterator[GateCommand]:
        for index, stage in enumerate(pipeline.stages):
            file_names = _list_output_files(stage, pipeline.stages[index + 1 :])
            context = caller._replace(
                is_output_hidden=caller.is_output_hidden or file_names is None,
                output_files=(
                    *caller.output_files,
                    *(caller.directory / name for name in file_names or ()),
                ),
            )
            yield from self._walk_node(stage.node, context)

    def _walk_node(self, node: SgNode, caller: GateCommand) -> Iterator[GateCommand]:
        kind = node.kind()
        if kind == "command":
            yield from self._walk_command(get_command_argv(node), caller)
        elif kind in ("subshell", "compound_statement"):
            yield from self._walk_block(node, caller)
            return
        elif kind == "test_command":
            yield caller._replace(argv=["test"])
        caller = caller._replace(
            is_conditional=True,
            is_output_hidden=caller.is_output_hidden or kind.endswith("_substitution"),
        )
        statements = list_statements(node)
        yield from self._walk_block(node, caller)
        for child in node.children():
            if not child.is_leaf() and child not in statements:
                yield from self._walk_node(child, caller)

    def _walk_command(self, argv: Sequence[str], caller: GateCommand) -> Iterator[GateCommand]:
        if not argv:
            return
        command = caller._replace(
            argv=argv, in_test_task=caller.in_test_task or _is_test_task(argv)
        )
        is_leaf = len(caller.sources) >= _MAX_CALL_DEPTH or detect_test_runner(argv)
        scripts = None if is_leaf else self._resolve_scripts(argv, caller.directory)
        if not scripts:
            yield command
        for script in scripts or ():
            yield from self.walk_script(
                script.text,
                command._replace(
                    directory=script.directory,
                    is_conditional=command.is_conditional or script.is_conditional,
                    sources=(*command.sources, script.source),
                ),
            )


def _list_output_files(stage: PipelineStage, filters: Sequence[PipelineStage]) -> list[str] | None:
    """Return the files that receive the output of `stage`, or None if its summary may be lost."""
    redirects = [redirect.text() for redirect in stage.redirects]
    targets = [
        re.fullmatch(rf"[12&]?> ?({_FILE_NAME_PATTERN})", text)
        for text in redirects
        if ">" in text and text != "2>&1"
    ]
    if not all(targets):
        return None
    file_names = [target[1] for target in targets if target]
    copy = filters and re.fullmatch(rf"tee ({_FILE_NAME_PATTERN})", " ".join(filters[0].argv))
    if copy and all(reads_all_input(item.argv) for item in filters):
        return [*file_names, copy[1]]
    is_kept = all(
        _keeps_summary(stage.argv, item.argv) and not item.redirects_stdout for item in filters
    )
    return file_names if is_kept else None


def _keeps_summary(writer_argv: Sequence[str], filter_argv: Sequence[str]) -> bool:
    """Return whether piping `writer_argv` into `filter_argv` leaves its summary in the output."""
    if re.fullmatch(r"tail(?: -(?:n ?)?(?:[3-9]|\d\d+))?", " ".join(filter_argv)):
        return detect_test_runner(writer_argv) in ("pytest", "unittest")  # They print it last.
    return filter_argv[:1] in (["tee"], ["cat"])
