"""The permission rules that `init` adds to a project's Claude Code settings."""

from scaffold.agents.permissions import (
    GATE_FREE_COMMANDS,
    GATE_FREE_TOOLS,
    GATE_RUNNING_COMMANDS,
    GATE_RUNNING_TOOLS,
    USER_ONLY_COMMANDS,
)


def build_project_rules(allow_gates: bool) -> dict[tuple[str, ...], list[str]]:
    """Return the rules, keyed by JSON path. `ask` overrides even a user's `scaffold *` rule."""
    commands = GATE_FREE_COMMANDS + GATE_RUNNING_COMMANDS * allow_gates
    tools = GATE_FREE_TOOLS + GATE_RUNNING_TOOLS * allow_gates
    return {
        ("permissions", "allow"): [
            *(f"Bash(scaffold {command})" for command in commands),
            *(f"mcp__scaffold__{tool}" for tool in tools),
        ],
        ("permissions", "ask"): [f"Bash(*scaffold {command}*)" for command in USER_ONLY_COMMANDS],
    }
