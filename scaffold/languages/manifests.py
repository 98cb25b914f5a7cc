"""Read a project's TOML and JSON manifests without assuming their structure."""

import json
import re
import tomllib
from typing import Any

_JSON_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_TRAILING_COMMA = re.compile(r'("(?:[^"\\]|\\.)*")|,(?=\s*[}\]])')


def parse_manifest(path: str, content: bytes) -> dict[str, Any] | None:
    """Parse `content`, or return None if it is invalid.

    JSON may have comments and trailing commas.
    """
    text = content.decode("utf-8-sig", errors="replace")
    try:
        if path.endswith(".toml"):
            return tomllib.loads(text)
        return get_nested_table(
            json.loads(_TRAILING_COMMA.sub(r"\1", _JSON_COMMENT.sub(r"\1", text)).strip() or "{}")
        )
    except (ValueError, RecursionError):
        return None


def get_nested_table(settings: object, *keys: str) -> dict[str, Any]:
    """Return the table at `keys` in `settings`, or an empty one if there is none."""
    for key in keys:
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings if isinstance(settings, dict) else {}


def collect_strings(value: object) -> list[str]:
    """Return every string value in `value`, at any depth."""
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [text for item in items for text in collect_strings(item)]
    return [value] if isinstance(value, str) else []
