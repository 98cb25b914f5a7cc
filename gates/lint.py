"""Static checks of a gate: syntax errors, and commands that cannot fail."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from gates.models import MAX_SCRIPT_LENGTH, GateSpec, get_gate_script
from gates.shell.parser import (
    Pipeline,
    PipelineStage,
    check_syntax_with_bash,
    get_command_argv,
    is_valid_bash_tree,
    list_statements,
    parse_bash,
    split_pipelines,
    split_simple_command,
)
from gates.shell.searches import get_no_match_status

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_ALWAYS_SUCCEEDING_COMMANDS = frozenset(
    {"true", ":", "echo", "printf", "sleep", "pwd", "set", "date", "whoami"}
)
_MAX_NESTING_DEPTH = 100
_SHELLS = ("bash", "sh", "zsh")
_FILTER_COMMANDS = frozenset({"cat", "head", "tail", "sort", "wc"})


def find_syntax_error(spec: GateSpec) -> str | None:
    """Return the first error in the bash scripts or regular expressions of `spec`, or None."""
    if not spec.command.strip():
        return "the command is empty"
    for script in (get_gate_script(spec), *(spec.serve or ())[:1]):
        if message := _find_script_error(script):
            return message
    for pattern in spec.matches:
        try:
            re.compile(pattern)
        except (re.error, OverflowError, RecursionError) as error:
            return f"`{pattern}` is not a regular expression: {error}"
    return None


@lru_cache(maxsize=1024)
def _find_script_error(script: str) -> str | None:
    if len(script) > MAX_SCRIPT_LENGTH:
        return f"the script is over the limit of {MAX_SCRIPT_LENGTH:,} characters; put it in a file"
    if "\0" in script:
        return "the script contains a NUL character"
    if split_simple_command(script) is not None:
        return None
    tree = parse_bash(script)
    if len(script) > _MAX_NESTING_DEPTH and _exceeds_max_depth(tree):
        return f"the script is nested over {_MAX_NESTING_DEPTH} levels deep; put it in a file"
    return None if is_valid_bash_tree(tree) else check_syntax_with_bash(script)


def _exceeds_max_depth(tree: SgNode) -> bool:
    """Return whether `tree` is nested too deeply.

    Chains are exempt: no caller recurses into them.
    """
    stack = [(tree, 0)]
    while stack:
        node, depth = stack.pop()
        if depth > _MAX_NESTING_DEPTH:
            return True
        depth += node.kind() not in ("list", "pipeline", "redirected_statement")
        stack += ((child, depth) for child in node.children())
    return False


def explain_cannot_fail(spec: GateSpec) -> str | None:
    """Return why `spec` passes regardless of the project's state, or None if it can fail."""
    if spec.pipe_to or spec.serve or spec.answers or spec.min_tests:
        return None
    argv = split_simple_command(spec.command)
    if argv and argv[0].rpartition("/")[2] not in (
        *_ALWAYS_SUCCEEDING_COMMANDS,
        *_SHELLS,
        "exit",
        "test",
        "false",
    ):
        return None
    if argv and argv[0] in _SHELLS and argv[1:2] != ["-c"]:
        return None
    tree = parse_bash(spec.command)
    if not is_valid_bash_tree(tree):
        return None
    return (
        _CannotFailAnalyzer(spec).analyze_block(tree)
        if list_statements(tree)
        else "the script contains no command"
    )


class _CannotFailAnalyzer:
    """Each `analyze` method returns the reason why its construct cannot fail, or None."""

    def __init__(self, spec: GateSpec) -> None:
        self._spec = spec
        is_wildcard_only = (spec.output or "").strip() == "..."
        self._checks_output = bool(
            spec.contains
            or spec.lacks
            or spec.matches
            or (spec.output is not None and not is_wildcard_only)
        )

    def analyze_block(self, block: SgNode) -> str | None:
        reasons = []
        for statement in list_statements(block):
            chain = split_pipelines(statement)
            next_node = statement.next()
            if next_node and next_node.kind() == "&" and not self._checks_output:
                reasons.append("`&` discards the command's status")
            elif reason := self._analyze_chain(chain):
                reasons.append(reason)
            else:
                return None
            if len(chain) == 1 and chain[0].stages[0].argv[:1] == ["exit"]:
                break
        return next(
            (candidate for candidate in reasons if "status" in candidate),
            reasons[0] if reasons else None,
        )

    def _analyze_chain(self, chain: list[Pipeline]) -> str | None:
        reasons = [self._analyze_pipeline(pipeline) for pipeline in chain]
        if all(reasons):
            return reasons[0]
        if self._checks_output or self._spec.exit or any(map(_contains_exit, chain[:-1])):
            return None
        for index in reversed(range(1, len(chain))):
            if not reasons[index]:
                break
            if chain[index - 1].operator == "||":
                fallback = chain[index].stages[0].node.text().split("\n")[0][:40]
                return f"`|| {fallback}` discards the command's status"
        return None

    def _analyze_pipeline(self, pipeline: Pipeline) -> str | None:
        first_stage, *other_stages = pipeline.stages
        if pipeline.negation:
            return (
                "`! false` always succeeds"
                if first_stage.argv == ["false"] and not other_stages
                else None
            )
        if other_stages and not all(map(self._is_filter_stage, other_stages)):
            return None
        return self._analyze_stage(first_stage)

    def _analyze_inner_shell(self, script: str) -> str | None:
        """Analyze a `bash -c` script, which continues after a failed command."""
        tree = parse_bash(script)
        chains = [split_pipelines(statement) for statement in list_statements(tree)]
        if not chains or not is_valid_bash_tree(tree):
            return None
        earlier_pipelines = [pipeline for chain in chains[:-1] for pipeline in chain]
        may_stop_early = any(
            _contains_exit(pipeline) or pipeline.stages[0].argv[:1] == ["set"]
            for pipeline in earlier_pipelines
        )
        if (
            earlier_pipelines
            and not may_stop_early
            and not self._checks_output
            and self._analyze_chain(chains[-1])
        ):
            return "the inner shell's last command discards the status of those before it"
        return self.analyze_block(tree)

    def _is_filter_stage(self, stage: PipelineStage) -> bool:
        program, *arguments = stage.argv or [""]
        if get_no_match_status(stage.argv):  # A constant pattern on constant input.
            operands = [argument for argument in arguments if not argument.startswith("-")]
            return (
                len(operands) == 1 and "$" not in operands[0] and not {"-r", "-f"} & set(arguments)
            )
        return program in _FILTER_COMMANDS and all(
            argument.startswith("-") for argument in arguments
        )

    def _analyze_stage(self, stage: PipelineStage) -> str | None:
        node = stage.node
        if node.kind() in ("subshell", "compound_statement"):
            return self.analyze_block(node)
        if node.find(any=[{"kind": "command_substitution"}, {"kind": "process_substitution"}]):
            return None
        has_expansion = re.search(r"[$*?]", re.sub(r"'[^']*'|\"[^\"$]*\"", "", node.text()))
        if (has_expansion and self._checks_output) or ":?" in node.text():
            return None
        program, *arguments = stage.argv or [""]
        program = program.rpartition("/")[2]
        if program in _SHELLS and len(arguments) == 2 and arguments[0] == "-c":
            return self._analyze_inner_shell(arguments[1])
        if program in _ALWAYS_SUCCEEDING_COMMANDS:
            verb = "only prints" if program in ("echo", "printf") else "always succeeds"
            return f"`{program}` {verb}, whatever the state of the project"
        if (program == "exit" and (arguments or ["0"]) == [str(self._spec.exit)]) or (
            program == "false" and self._spec.exit == 1
        ):
            return f"`{node.text()}` always gives the expected status"
        if (program == "test" or node.kind() == "test_command") and not has_expansion:
            return _analyze_test_command(node.text())
        return None


def _analyze_test_command(text: str) -> str | None:
    has_file_operator = re.search(r"\s-(?:[a-mo-yA-Z]|nt|ot|ef)\s", text)
    return None if has_file_operator or "((" in text else f"`{text}` compares fixed values"


def _contains_exit(pipeline: Pipeline) -> bool:
    """Return whether `pipeline` calls `exit`, as in `search && exit 1 || true`."""
    commands = [
        command for stage in pipeline.stages for command in stage.node.find_all(kind="command")
    ]
    return any(get_command_argv(command)[:1] == ["exit"] for command in commands)
