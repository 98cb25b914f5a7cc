"""The commands that an agent is allowed to run while working on a build."""

from collections.abc import Iterable, Iterator

from gates.models import get_gate_script
from gates.shell.parser import parse_bash, split_simple_command
from scaffold.documents.models import Gate

ALLOWED_SUBCOMMANDS = ("next", "status", "done", "gate", "note", "add", "block", "recall")
ALLOWED_COMMAND_PREFIXES = tuple(f"scaffold {command}" for command in ALLOWED_SUBCOMMANDS)


def list_gate_scripts(gates: Iterable[Gate]) -> list[str]:
    gate_scripts = (get_gate_script(gate.spec).strip() for gate in gates)
    return list(dict.fromkeys(filter(None, gate_scripts)))


def list_allowed_commands(gates: Iterable[Gate]) -> list[str]:
    """Return the gates' commands, each to be allowed only with its exact arguments.

    For example, `rm -r build` in a gate must not allow any other `rm`.
    """
    scripts = list_gate_scripts(gates)
    commands = (command for script in scripts for command in _iter_script_commands(script))
    return list(dict.fromkeys(commands))


def _iter_script_commands(script: str) -> Iterator[str]:
    """Yield `script` and each command in it: agents check each part of `a && b` separately."""
    yield script
    if split_simple_command(script) is None:
        yield from (node.text() for node in parse_bash(script).find_all(kind="command"))
