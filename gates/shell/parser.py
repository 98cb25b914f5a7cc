"""Parse bash scripts without executing them. `audit` imports this, so it avoids dataclasses."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_RESERVED_WORDS = frozenset(
    [
        "!",
        "[[",
        "]]",
        "{",
        "}",
        "case",
        "coproc",
        "do",
        "done",
        "elif",
        "else",
        "esac",
        "fi",
        "for",
        "function",
        "if",
        "in",
        "select",
        "then",
        "time",
        "until",
        "while",
    ]
)
_SIMPLE_COMMAND_PATTERN = re.compile(r"""(?:[\w./:=@%+,*~ \t-]++|'[^'\n]*'|"[^"\n$`\\]*")*""")
_ASSIGNMENT_PATTERN = re.compile(r"[A-Za-z_]\w*=")
_CHAIN_KINDS = ("list", "pipeline", "negated_command", "redirected_statement", "heredoc_redirect")
_STATEMENT_KINDS = frozenset(
    [
        "list",
        "pipeline",
        "negated_command",
        "redirected_statement",
        "command",
        "test_command",
        "subshell",
        "compound_statement",
        "if_statement",
        "for_statement",
        "c_style_for_statement",
        "while_statement",
        "case_statement",
        "function_definition",
        "variable_assignment",
        "variable_assignments",
        "declaration_command",
        "unset_command",
    ]
)
# Programs that run the rest of their arguments, and their options that take a value.
_LAUNCHER_VALUE_OPTIONS: dict[tuple[str, ...], str] = {
    ("env",): "-u -C",
    ("command",): "",
    ("exec",): "",
    ("time",): "",
    ("nice",): "-n",
    ("sudo",): "-u",
    ("timeout",): "-s -k",
    ("npx",): "-p --package",
    ("bunx",): "",
    ("uvx",): "--from --with --python -p",
    ("uv", "run"): "--with --python -p --project --directory --package --group --extra",
    ("coverage", "run"): "--source --rcfile",
    **{(tool, "run"): "" for tool in ("poetry", "pipenv", "pdm", "hatch")},
    **{(tool, "exec"): "" for tool in ("npm", "pnpm", "yarn")},
}


class PipelineStage:
    """One command of a pipeline. `end` includes its redirections, but no here-document's body."""

    def __init__(self, node: SgNode, end: int) -> None:
        self.node = node
        self.end = end
        self.redirects: list[SgNode] = []

    @property
    def argv(self) -> list[str]:
        return get_command_argv(self.node) if self.node.kind() == "command" else []

    @property
    def redirects_stdout(self) -> bool:
        return any(re.match(r"(?:1|&)?>(?!&)", redirect.text()) for redirect in self.redirects)


class Pipeline:
    """Stages joined by `|`, with an optional leading `!` and trailing `&&` or `||`."""

    def __init__(self) -> None:
        self.stages: list[PipelineStage] = []
        self.negation: SgNode | None = None
        self.operator_node: SgNode | None = None  # The `&&` or `||` that follows it.

    @property
    def start(self) -> int:
        return get_start_offset(self.negation or self.stages[0].node)

    @property
    def end(self) -> int:
        return self.stages[-1].end

    @property
    def operator(self) -> str:
        return self.operator_node.text() if self.operator_node else ""


def split_simple_command(script: str) -> list[str] | None:
    """Return the argv of `script` if it is one simple command that needs no parser, else None."""
    script = script.strip()
    if not _SIMPLE_COMMAND_PATTERN.fullmatch(script):
        return None
    argv = shlex.split(script) if "'" in script or '"' in script else script.split()
    while argv and _ASSIGNMENT_PATTERN.match(argv[0]):
        del argv[0]
    return None if argv and argv[0] in _RESERVED_WORDS else argv


def parse_bash(script: str) -> SgNode:
    """Return the syntax tree of `script`. Offsets match the script; line numbers may not."""
    from ast_grep_py import SgRoot

    tree = SgRoot(script, "bash").root()
    while (
        "|" in script
        and "\n" in script
        and (line_ends := set(_iter_missed_line_ends(tree, script)))
    ):
        script = "".join(
            ";" if offset in line_ends else character for offset, character in enumerate(script)
        )
        tree = SgRoot(script, "bash").root()
    return tree


def _iter_missed_line_ends(tree: SgNode, script: str) -> Iterator[int]:
    """Yield the offsets of line ends that the grammar missed.

    After a three-stage pipeline it can parse the next line as more arguments.
    """
    kinds = ("command", "file_redirect", "redirected_statement")
    for node in tree.find_all(any=[{"kind": kind} for kind in kinds]):
        parts = [child for child in node.children() if child.kind() != "comment"]
        for before, after in pairwise(parts):
            gap = script[get_end_offset(before) : get_start_offset(after)]
            if gap[:1].isspace() and "\n" in gap.replace("\\\n", ""):
                yield get_end_offset(before)
                break


def is_valid_bash_tree(tree: SgNode) -> bool:
    """Return whether `tree` has no parse errors. The grammar rejects some valid bash."""
    stack = [tree]
    while stack:
        node = stack.pop()
        kind = node.kind()
        if kind == "ERROR" or _is_misparsed(node, kind):
            return False
        children = node.children()
        if not children and not node.text() and kind not in ("program", "heredoc_body"):
            return False  # A token inserted by error recovery.
        stack += children
    return True


def _is_misparsed(node: SgNode, kind: str) -> bool:
    """Return whether the grammar accepted `node` although bash parses it differently."""
    if kind == "command_name":
        return node.text() in _RESERVED_WORDS - {"time"}
    if kind == "heredoc_redirect":  # Valid, but the grammar takes the body for a command.
        return node.text().partition("\n")[0].rstrip().endswith(("&&", "|"))
    if kind not in ("subshell", ";;") or (parent := node.parent()) is None:
        return False
    if kind == ";;":
        return parent.kind() != "case_item"
    return parent.kind() == "command" and get_command_argv(parent) != ["time"]


def check_syntax_with_bash(script: str) -> str | None:
    """Return the first syntax error from `bash -n`, which is authoritative, or None."""
    import subprocess

    from gates.environment import find_bash

    try:
        completed = subprocess.run(
            [find_bash(), "-O", "extglob", "-n"],
            input=script.encode(),
            capture_output=True,
            env={},
        )
    except OSError:
        return None
    messages = completed.stderr.decode(errors="replace").splitlines()
    errors = [line.partition(": ")[2] for line in messages if "warning: " not in line]
    return errors[0] if errors else None


def list_simple_commands(script: str) -> list[list[str]]:
    """Return the unquoted argv of every command, without leading assignments or redirections."""
    if (argv := split_simple_command(script)) is not None:
        return [argv] if argv else []
    return [
        argv
        for node in parse_bash(script).find_all(kind="command")
        if (argv := get_command_argv(node))
    ]


def get_command_argv(command: SgNode) -> list[str]:
    name = command.field("name")
    if name is None or not name.text():
        return []
    return [_unquote_word(node.text()) for node in (name, *command.field_children("argument"))]


def strip_launchers(argv: Sequence[str]) -> list[str]:
    """Remove wrapper programs from `argv`: `uv run python -m pytest -q` becomes `pytest -q`."""
    remaining = list(argv)
    while remaining:
        remaining[0] = os.path.basename(remaining[0])
        launcher = tuple(remaining[:2])
        if launcher not in _LAUNCHER_VALUE_OPTIONS:
            launcher = launcher[:1]
        is_lookup = remaining[:2] in (["command", "-v"], ["command", "-V"])
        if launcher in _LAUNCHER_VALUE_OPTIONS and not is_lookup:
            remaining = _skip_options(
                remaining[len(launcher) :], _LAUNCHER_VALUE_OPTIONS[launcher].split()
            )
        elif "-m" in remaining and re.fullmatch(r"python[\d.]*|pypy3?", remaining[0]):
            if _skip_options(remaining[1 : remaining.index("-m")], ("-W", "-X")):
                break
            remaining = remaining[remaining.index("-m") + 1 :]
        else:
            break
    return remaining


def _skip_options(argv: list[str], value_options: Sequence[str]) -> list[str]:
    index = 0
    while index < len(argv) and re.match(r"-|\w+=|[\d.]+[smh]?$", argv[index]):
        index += 2 if argv[index] in value_options else 1
    return argv[index:]


def list_statements(block: SgNode) -> list[SgNode]:
    return [child for child in block.children() if child.kind() in _STATEMENT_KINDS]


def split_pipelines(statement: SgNode) -> list[Pipeline]:
    """Split `statement` into pipelines as bash does; the grammar misgroups redirections."""
    chain = [Pipeline()]
    for token in _iter_chain_tokens(statement):
        current, kind = chain[-1], token.kind()
        if kind in ("&&", "||"):
            current.operator_node = token
            chain.append(Pipeline())
        elif kind == "!":
            current.negation = token
        elif kind in _STATEMENT_KINDS or not current.stages:
            current.stages.append(PipelineStage(token, get_end_offset(token)))
        elif kind not in ("|", "|&"):
            current.stages[-1].end = get_end_offset(token)
            current.stages[-1].redirects.append(token)
    return [pipeline for pipeline in chain if pipeline.stages]


def get_start_offset(node: SgNode) -> int:
    return node.range().start.index


def get_end_offset(node: SgNode) -> int:
    return node.range().end.index


def _iter_chain_tokens(statement: SgNode) -> Iterator[SgNode]:
    stack = [statement]
    while stack:
        node = stack.pop()
        if node.kind() in _CHAIN_KINDS:
            stack += reversed(node.children())
        elif node.kind() not in ("comment", "heredoc_body", "heredoc_end"):
            yield node


def _unquote_word(word: str) -> str:
    try:
        parts = shlex.split(word) if re.search(r"""['"\\]""", word) else [word]
    except ValueError:
        return word
    return parts[0] if len(parts) == 1 else word
