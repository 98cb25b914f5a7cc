"""Statically parse tool configuration files of any format into a flat mapping of dotted keys."""

import configparser
import re
from collections.abc import Iterator, Mapping

from ast_grep_py import SgNode

from scaffold.languages.file_types import is_javascript_path
from scaffold.languages.manifests import parse_manifest
from scaffold.languages.memoize import memoize_per_run
from scaffold.languages.syntax import get_field_text, list_code_children, parse_with_grammar

ToolSettings = Mapping[str, object]
COMPUTED_VALUE = "<computed>"  # Placeholder for a value known only by executing the file.
_SUBSECTION = re.compile(r"^(mypy|coverage)[-:]")


@memoize_per_run(max_size=256)
def parse_tool_settings(path: str, content: bytes) -> ToolSettings | None:
    """Return the flattened settings, or None if `content` is invalid, which the tool itself
    reports.
    """
    try:
        tree = _parse_config(path, content)
        return None if tree is None else dict(_flatten_settings("", tree))
    except (ValueError, configparser.Error, RecursionError):
        return None


def get_settings_section(settings: ToolSettings, name: str) -> ToolSettings | None:
    """Return the settings under the table `name`, or None if there is no such table."""
    prefix = f"{name}." if name else ""
    section_settings = {
        key.removeprefix(prefix): value for key, value in settings.items() if key.startswith(prefix)
    }
    # For pytest, mypy and ruff, these subtables are equivalent to the top level.
    section_settings = {
        re.sub(r"^(ini_options|overrides|lint)\.", "", key): value
        for key, value in section_settings.items()
    }
    return section_settings if section_settings or not name or name in settings else None


def split_setting(value: object) -> list[str]:
    """Return `value` as a list, splitting INI values on spaces and commas."""
    if isinstance(value, list):
        return [str(item) for item in value]
    return re.findall(r"(?:\{[^}]*\}|[^\s,])+", str(value or ""))


def _parse_config(path: str, content: bytes) -> object:
    if path.endswith((".toml", ".json", ".jsonc", ".nycrc", ".c8rc")):
        return parse_manifest(path, content)
    if is_javascript_path(path):
        return _evaluate_default_export(parse_with_grammar("typescript", content))
    text = content.decode("utf-8-sig", errors="replace")
    if path.endswith((".yml", ".yaml")):
        return _parse_yaml(text)
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    return {_SUBSECTION.sub(r"\1.", title): dict(parser[title]) for title in parser.sections()}


def _parse_yaml(text: str) -> object:
    import yaml  # Slow to import, and few changes need it.

    try:
        return yaml.safe_load(text) or {}
    except yaml.YAMLError:
        return None


def _flatten_settings(key: str, value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        value = {
            module: item
            for index, item in enumerate(value)
            for module in split_setting(item.get("module", str(index)))
        }
    if isinstance(value, dict) and value:
        for name, item in value.items():
            yield from _flatten_settings(f"{key}.{name}" if key else str(name), item)
    elif key:
        yield key, value


def _evaluate_default_export(root: SgNode) -> object:
    declarators = root.find_all(kind="variable_declarator")
    variables = {
        get_field_text(declarator, "name"): value
        for declarator in declarators
        if (value := declarator.field("value"))
    }
    for statement in list_code_children(root):
        if statement.kind() == "export_statement" and (value := statement.field("value")):
            return _evaluate_node(value, variables)
        if statement.text().startswith("module.exports") and (
            value := list_code_children(statement)[0].field("right")
        ):
            return _evaluate_node(value, variables)
    return {}


def _evaluate_node(node: SgNode, variables: Mapping[str, SgNode]) -> object:
    kind, text = node.kind(), node.text()
    if kind in ("identifier", "shorthand_property_identifier") and text in variables:
        return _evaluate_node(
            variables[text], {name: value for name, value in variables.items() if name != text}
        )
    if kind == "array":
        return [_evaluate_node(item, variables) for item in list_code_children(node)]
    if kind in ("string", "template_string") and "${" not in text:
        return "".join(_unescape_fragment(child) for child in node.named_children())
    if kind in ("true", "false", "number"):
        return text
    if kind == "pair":
        value = node.field("value")
        return {
            get_field_text(node, "key").strip("'\""): value and _evaluate_node(value, variables)
        }
    if kind == "shorthand_property_identifier":
        return {text: COMPUTED_VALUE}
    # Merge the members of an object, `defineConfig({...})` or `() => ({...})`.
    merged: dict[str, object] = {}
    for child in list_code_children(node):
        child_value = _evaluate_node(child, variables)
        is_shorthand = child.kind() == "shorthand_property_identifier" and child.text() in variables
        if is_shorthand or isinstance(child_value, dict):
            merged |= _flatten_settings(child.text() if is_shorthand else "", child_value)
    return merged if merged or kind == "object" else COMPUTED_VALUE


def _unescape_fragment(fragment: SgNode) -> str:
    if fragment.kind() != "escape_sequence":
        return fragment.text()
    return {"n": "\n", "t": "\t"}.get(fragment.text()[1:], fragment.text()[1:])
