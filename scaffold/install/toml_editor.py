"""Add and remove scaffold's MCP server table in a TOML file, preserving the user's text."""

import tomllib
from typing import Any

from scaffold.core.errors import ScaffoldError
from scaffold.markdown.lines import detect_line_ending

_SERVERS_TABLE, _SERVER_NAME = "mcp_servers", "scaffold"


def merge_server_table(
    text: str, table: str, previous_table: str, display_path: str
) -> tuple[str, str]:
    """Return the updated text and the lines of it that scaffold added. An edited table is kept."""
    if _get_server_table(_parse_toml(text, display_path)) is not None:
        stripped_text = _remove_server_table(text, previous_table, display_path)
        if stripped_text is None or (table and previous_table.lstrip("\n") == table):
            return text, previous_table if table else ""
        text = stripped_text
    if not table:
        return text, ""
    body = text.removeprefix("\ufeff")
    added = ("" if not body else "\n" if body.endswith("\n") else "\n\n") + table
    text += added.replace("\n", detect_line_ending(text))
    _parse_toml(text, display_path, fix=f"Write each server as a [{_SERVERS_TABLE}.NAME] table.")
    return text, added


def has_server_table(text: str, display_path: str) -> bool:
    return _get_server_table(_parse_toml(text, display_path)) is not None


def _remove_server_table(text: str, added: str, display_path: str) -> str | None:
    """Return `text` without the `added` lines, or None if the user has changed the table."""
    table_text = added.replace("\n", detect_line_ending(text))
    if (
        not added
        or table_text not in text
        or _get_server_table(_parse_toml(text, display_path))
        != _get_server_table(_parse_toml(added))
    ):
        return None
    before, _, after = text.partition(table_text)
    separator = detect_line_ending(text) if added.startswith("\n\n") and after else ""
    return before + separator + after


def _get_server_table(settings: dict[str, Any]) -> Any:
    servers = settings.get(_SERVERS_TABLE)
    return servers.get(_SERVER_NAME) if isinstance(servers, dict) else None


def _parse_toml(
    text: str, display_path: str = "", fix: str = "Correct the syntax."
) -> dict[str, Any]:
    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError as error:
        fix = f"{fix} Nothing was written."
        raise ScaffoldError(f"Invalid TOML: {error}.", fix=fix, path=display_path) from None
