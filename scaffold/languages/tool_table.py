"""The table of every known test runner, type checker and linter."""

from collections.abc import Sequence

from scaffold.languages.registry import get_languages
from scaffold.languages.tools import Tool

TOOLS = {tool.name: tool for language in get_languages() for tool in language.tools}
TOOL_CONFIG_SPECS = tuple(tool.config for tool in TOOLS.values() if tool.config)


def find_tool(argv: Sequence[str]) -> Tool | None:
    """Return the tool that `argv` starts with, skipping options before its subcommand."""
    subcommand = next((argument for argument in argv[1:] if argument[:1] not in "-+"), "")
    return TOOLS.get(f"{argv[0]} {subcommand}") or TOOLS.get(argv[0])


def get_checked_suffixes(tool: Tool) -> tuple[str, ...]:
    """Return the source file suffixes of the language that lists `tool`."""
    language = next(language for language in get_languages() if tool in language.tools)
    return tuple(
        suffix for suffix in language.grammars if suffix not in language.declaration_suffixes
    )
