"""Make a gate's absolute paths into the project relative, so that it checks any checkout."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from scaffold.storage.git import query_git

if TYPE_CHECKING:  # `audit` imports this module, and does not load pydantic.
    from scaffold.plan.models import PlanGate

_PATH_START = r"(?<![\w./~$}-])"
_PATH_END = r"(?=[/\s'\":;&|)]|$)"
_CD_PATTERN = r"""\b(?:cd|pushd) +(?P<target>'[^']*'|"[^"]*"|(?:\\.|[^\s;&|)])+)"""
# Another worktree may have these installed when this one does not.
_INSTALLED_DIRECTORY = r"/(?:\.?venv|node_modules)\b"


def relativize_gate_paths(gates: Sequence["PlanGate"], root: Path) -> None:
    """Rewrite the commands of `gates` in place. Their directories must already be relative."""
    commands = (f"{gate.command} {gate.serve.command if gate.serve else ''}" for gate in gates)
    if not any(map(may_have_absolute_path, commands)):
        return
    roots = list_checkout_roots(root)
    for gate in gates:
        directory = gate.directory or "."
        if not gate.pipe_to:  # Otherwise the command is another program's input.
            gate.command = relativize_script(gate.command, directory, roots)
        if gate.serve:
            gate.serve.command = relativize_script(gate.serve.command, directory, roots)


def may_have_absolute_path(script: str) -> bool:
    pattern = rf"{_PATH_START}(?:~|\$HOME|\$\{{HOME\}})?/(?!dev/(?!shm/)|/)[^\s/]+"
    return bool(re.search(pattern, script))


def list_checkout_roots(root: Path) -> list[Path]:
    """Return `root`, then the same directory in each other worktree of its repository."""
    listing = query_git(root, "worktree", "list", "--porcelain") or ""
    prefix = (query_git(root, "rev-parse", "--show-prefix") or "").strip("\n")
    others = (Path(path, prefix) for path in re.findall(r"(?m)^worktree (.+)", listing))
    return [root, *(path for path in others if path.resolve() != root.resolve())]


def iter_named_checkouts(script: str, roots: Sequence[Path]) -> Iterator[tuple[Path, str]]:
    """Yield each of `roots` that `script` names by absolute path, with the text after it."""
    for match in re.finditer(_build_roots_pattern(roots), script):
        yield roots[int(str(match.lastgroup).removeprefix("root"))], script[match.end() :]


def is_installed_path(suffix: str) -> bool:
    return bool(re.match(_INSTALLED_DIRECTORY, suffix))


def relativize_script(script: str, directory: str, roots: Sequence[Path]) -> str:
    """Rewrite the paths into `roots` in `script`, which starts in `directory` of `roots[0]`.

    Rewriting stops at a `cd` after which the working directory is not certain.
    """
    if re.search(r"\b(?:diff|cmp)\b", script):  # It may compare two checkouts.
        roots = roots[:1]
    roots_pattern = re.compile(_build_roots_pattern(roots))

    def replace_root(match: re.Match[str]) -> str:
        is_other_checkout = match.lastgroup != "root0"
        if is_other_checkout and is_installed_path(match.string[match.end() :]):
            return match[0]
        return os.path.relpath(".", directory)

    pieces, position = [], 0
    for cd_match in re.finditer(_CD_PATTERN, script):
        pieces.append(roots_pattern.sub(replace_root, script[position : cd_match.end()]))
        position = cd_match.end()
        target = re.sub(r"""['"\\]""", "", roots_pattern.sub(replace_root, cd_match["target"]))
        directory = os.path.normpath(os.path.join(directory, target))
        is_nested = re.search(r"[(]|\b(?:if|for|while|pushd)\b", script[:position])
        if is_nested or re.search(r"[$~*]|^-", target) or directory.startswith(("/", "..")):
            return "".join(pieces) + script[position:]
    return "".join(pieces) + roots_pattern.sub(replace_root, script[position:])


def _build_roots_pattern(roots: Sequence[Path]) -> str:
    """Match any of `roots` in a group `root<index>`, longest first because worktrees can nest."""
    groups = (
        f"(?P<root{index}>{'|'.join(_list_spellings(root))})"
        for index, root in sorted(enumerate(roots), key=lambda item: -len(str(item[1])))
    )
    return f"{_PATH_START}(?:{'|'.join(groups)}){_PATH_END}"


def _list_spellings(root: Path) -> Iterator[str]:
    home = os.path.expanduser("~")
    for path in {str(root.absolute()), str(root.resolve())}:
        pattern = re.escape(path)
        if path.startswith(f"{home}/"):
            pattern = rf"(?:~|\$HOME|\$\{{HOME\}}|{re.escape(home)}){re.escape(path[len(home) :])}"
        yield pattern.replace(r"\ ", r"\\? ")
