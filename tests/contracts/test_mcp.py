"""The names, parameters and annotations of the MCP tools."""

import asyncio
import json

from scaffold.mcp_server import create_mcp_server
from tests.contracts.snapshots import assert_matches_snapshot


def iter_schema_lines(tool):
    """Yield the parts of `tool` that a client depends on; titles and descriptions are omitted."""
    yield f"{tool.name}: annotations {tool.annotations.model_dump_json(exclude_none=True)}"
    for name, schema in tool.input_schema["properties"].items():
        presence = "required" if name in tool.input_schema.get("required", ()) else "optional"
        constraints = {key: schema[key] for key in schema.keys() - {"title", "description"}}
        yield f"{tool.name}: {name} {presence} {json.dumps(constraints, sort_keys=True)}"


def test_tool_schemas_match_snapshot():
    tools = asyncio.run(create_mcp_server().list_tools())
    assert_matches_snapshot("mcp", (line for tool in tools for line in iter_schema_lines(tool)))
