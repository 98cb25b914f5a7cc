"""The properties, required lists and enum values that `scaffold schema` prints."""

import json

from tests.contracts.snapshots import assert_matches_snapshot


def iter_schema_lines(schema, definitions, location="plan"):
    """Yield the constraints of `schema` by location, so that definition names do not matter."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    if "type" in schema:
        yield f"{location}: type {schema['type']}"
    for value in schema.get("enum", ()):
        yield f"{location}: enum {value}"
    for name in schema.get("required", ()):
        yield f"{location}: required {name}"
    for alternative in schema.get("anyOf", ()):
        yield from iter_schema_lines(alternative, definitions, location)
    if "items" in schema:
        yield from iter_schema_lines(schema["items"], definitions, f"{location}[]")
    for name, property_schema in schema.get("properties", {}).items():
        yield from iter_schema_lines(property_schema, definitions, f"{location}.{name}")


def test_plan_schema_matches_snapshot(project):
    schema = json.loads(project.run_scaffold("schema").stdout)
    assert_matches_snapshot("plan_schema", iter_schema_lines(schema, schema["$defs"]))
