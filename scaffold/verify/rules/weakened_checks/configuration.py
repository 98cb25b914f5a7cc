"""Detect test runner and checker settings that the build made less strict."""

import re
import shlex
from collections.abc import Iterator
from posixpath import basename, dirname, join, normpath
from typing import NamedTuple

from scaffold.core.findings import RuleId
from scaffold.core.text import format_list
from scaffold.languages.base import FileReader
from scaffold.languages.config_files import (
    COMPUTED_VALUE,
    ToolSettings,
    get_settings_section,
    parse_tool_settings,
    split_setting,
)
from scaffold.languages.globs import is_negated_pattern, matches_path_pattern
from scaffold.languages.syntax import find_line_containing
from scaffold.languages.tool_arguments import iter_argument_narrowings
from scaffold.languages.tool_table import TOOL_CONFIG_SPECS, TOOLS
from scaffold.languages.tools import ToolConfigSpec
from scaffold.verify.context import VerifyContext
from scaffold.verify.rules.weakened_checks.models import Weakening, list_checkable_files

RUNNER_NARROWED = RuleId("runner-narrowed")

_STRICTNESS_LEVELS = {"off": 0.0, "basic": 1.0, "standard": 2.0, "strict": 3.0}
_TSCONFIG = re.compile(r"tsconfig.*\.json")
_PROJECT_ROOT_KEY = re.compile(r"(projects|workspace|references|rootDir|root)\b")
_OPT_IN_TOOLS = ("tsc", "ruff")
_MAX_EXTENDS_DEPTH = 8


class _ToolConfig(NamedTuple):
    path: str
    settings: ToolSettings


def detect_narrowed_configuration(context: VerifyContext) -> Iterator[Weakening]:
    for tool, directory in _iter_reconfigured_tools(context):
        before = _load_effective_config(tool, directory, context.read_before)
        after = _load_effective_config(tool, directory, context.read_after)
        if before is None or after is None:
            for path in context.changes.keys() & {join(directory, n) for n in tool.config_files}:
                context.record_unread(path, f"the {tool.name} configuration cannot be parsed")
            continue
        if before.settings == after.settings:
            continue
        change = context.changes.get(after.path) or context.changes.get(before.path)
        if change is None or (tool.name in _OPT_IN_TOOLS and not before.path):
            continue
        if not after.path and _is_config_retired(context, tool, directory):
            continue
        paths = _list_checked_files(context, tool, directory)
        for key, description in _iter_weakened_settings(
            tool, before.settings, after.settings, paths
        ):
            line = find_line_containing(change.after, key.rpartition(".")[2])
            yield Weakening(RUNNER_NARROWED, change, description, line)


def _iter_reconfigured_tools(context: VerifyContext) -> Iterator[tuple[ToolConfigSpec, str]]:
    for path in sorted({*context.changes, *context.removed_files}):
        name = basename(path)
        for tool in TOOL_CONFIG_SPECS:
            if name in tool.config_files:
                yield tool, dirname(path)
            elif tool.name == "tsc" and _TSCONFIG.fullmatch(name):
                yield tool._replace(config_files={name: ""}), dirname(path)


def _load_effective_config(
    tool: ToolConfigSpec, directory: str, read_file: FileReader
) -> _ToolConfig | None:
    """Return the settings that `tool` uses in `directory`, or None if they cannot be parsed."""
    for name, table in tool.config_files.items():
        path = join(directory, name)
        if (content := read_file(path)) is None:
            continue
        if (file_settings := parse_tool_settings(path, content)) is None:
            return None
        tool_settings = get_settings_section(file_settings, table)
        # pytest.ini takes precedence even when empty.
        if tool_settings is not None or name == "pytest.ini":
            return _ToolConfig(
                path, _resolve_extends(tool_settings or {}, path, read_file, _MAX_EXTENDS_DEPTH)
            )
    return _ToolConfig("", {})


def _resolve_extends(
    own_settings: ToolSettings, path: str, read_file: FileReader, depth: int
) -> ToolSettings:
    inherited: dict[str, object] = {}
    for name in split_setting(own_settings.get("extends")) if depth else []:
        base_path = normpath(join(dirname(path), name.removesuffix(".json") + ".json"))
        content = None if base_path.startswith(("../", "/")) else read_file(base_path)
        if content is None:
            inherited[COMPUTED_VALUE] = name
        else:
            base_settings = _resolve_extends(
                parse_tool_settings(base_path, content) or {}, base_path, read_file, depth - 1
            )
            inherited |= {
                key: value
                for key, value in base_settings.items()
                if key not in ("include", "exclude")
            }
    return {**inherited, **own_settings}


def _is_config_retired(context: VerifyContext, tool: ToolConfigSpec, directory: str) -> bool:
    """Return whether the checked files were removed, or the settings moved to another location."""
    if tool.name == "tsc" and "tsconfig.json" not in tool.config_files:
        return True  # No defaults apply: any command that still names the file fails.
    successors = (
        not _has_settings(other_tool, other_directory, context.read_before)
        for other_tool, other_directory in _iter_reconfigured_tools(context)
        if other_tool.checks_by_default is tool.checks_by_default
        and _has_settings(other_tool, other_directory, context.read_after)
    )
    return not _list_checked_files(context, tool, directory) or any(successors)


def _has_settings(tool: ToolConfigSpec, directory: str, read_file: FileReader) -> bool:
    config = _load_effective_config(tool, directory, read_file)
    return bool(config and config.path)


def _list_checked_files(context: VerifyContext, tool: ToolConfigSpec, directory: str) -> list[str]:
    return [
        path
        for path in list_checkable_files(context, directory)
        if tool.checks_by_default(join(directory, path))
    ]


def _iter_weakened_settings(
    tool: ToolConfigSpec, before: ToolSettings, after: ToolSettings, paths: list[str]
) -> Iterator[tuple[str, str]]:
    """Yield each key that became less strict, with a description of the change."""
    changed_keys = [key for key in {**before, **after} if before.get(key) != after.get(key)]
    if any(key.startswith("references") for key in changed_keys) and after.get("files") == []:
        return  # The file now only references other projects, each with its own settings.
    if not any(map(_PROJECT_ROOT_KEY.match, changed_keys)):
        yield from _iter_excluding_settings(tool, before, after, paths, changed_keys)
    for key in changed_keys:
        new_value = after.get(key)
        may_be_inherited = new_value is None and COMPUTED_VALUE in changed_keys
        if new_value == COMPUTED_VALUE or may_be_inherited:
            continue
        for description in _iter_key_weakenings(tool, key, before, after, paths):
            yield key, description


def _iter_key_weakenings(
    tool: ToolConfigSpec, key: str, before: ToolSettings, after: ToolSettings, paths: list[str]
) -> Iterator[str]:
    """Describe each way in which the new value of `key` is less strict."""
    old_value, new_value = before.get(key), after.get(key)
    setting = f"`{key}` for {tool.name}"
    if re.fullmatch(tool.strict_keys, key):
        if _is_strictness_disabled(key, before, after):
            yield f"turned off {setting}"
    elif re.fullmatch(tool.lenient_keys, key):
        if _is_enabled(new_value) and not _is_enabled(old_value):
            yield f"set {setting}"
    elif re.fullmatch(tool.threshold_keys, key):
        if _parse_level(new_value) < _parse_level(old_value, after=new_value):
            yield f"lowered {setting} from {old_value or 'its default'} to {new_value or 0}"
    elif re.fullmatch(tool.ignore_list_keys, key):
        if set(split_setting(new_value)) - set(split_setting(old_value)):
            yield f"added to {setting}"
    elif re.fullmatch(tool.select_list_keys, key):
        if _has_deselected_rules(old_value, tool, after):
            yield f"removed rules from {setting}"
    elif key == tool.arguments_key:
        old_argv, new_argv = _parse_arguments(old_value), _parse_arguments(new_value)
        for description in iter_argument_narrowings(TOOLS[tool.name], old_argv, new_argv, paths):
            yield f"{description} in `{key}`"
    elif key in ("python_functions", "python_classes") and _is_narrower_prefix(
        old_value, new_value
    ):
        yield f"narrowed {setting}"


def _iter_excluding_settings(
    tool: ToolConfigSpec,
    before: ToolSettings,
    after: ToolSettings,
    paths: list[str],
    changed_keys: list[str],
) -> Iterator[tuple[str, str]]:
    for key in changed_keys:
        if key in tool.include_settings or key in tool.exclude_settings:
            excluded_paths = [
                f"`{path}`"
                for path in paths
                if not _is_path_selected(tool, key, after, path)
                and all(
                    _is_path_selected(tool, other_key, before, path)
                    for other_key in {*tool.include_settings, *tool.exclude_settings}
                )
            ]
            if excluded_paths:
                path_list = format_list(excluded_paths, max_count=3)
                yield key, f"excluded {path_list} from {tool.name} with `{key}`"


def _is_path_selected(
    tool: ToolConfigSpec, key: str, tool_settings: ToolSettings, path: str
) -> bool:
    """Return whether the setting `key` lets `tool` check `path`."""
    patterns = split_setting(tool_settings.get(key))
    if key in tool.exclude_settings:
        syntax = tool.exclude_settings[key]
        return not any(matches_path_pattern(pattern, syntax, path) for pattern in patterns)
    if tool_settings.get(key) is None or COMPUTED_VALUE in patterns:
        return True
    syntax = tool.include_settings[key]
    included = [pattern for pattern in patterns if not is_negated_pattern(pattern)]
    excluded = [pattern[1:] for pattern in patterns if is_negated_pattern(pattern)]
    is_included = any(matches_path_pattern(pattern, syntax, path) for pattern in included)
    is_excluded = any(matches_path_pattern(pattern, syntax, path) for pattern in excluded)
    return is_included and not is_excluded


def _is_strictness_disabled(key: str, before: ToolSettings, after: ToolSettings) -> bool:
    def is_strict(tool_settings: ToolSettings) -> bool:
        implied = tool_settings.get("strict") or tool_settings.get("compilerOptions.strict")
        is_in_strict = not re.search(r"noImplicit(Returns|Override)|noUnchecked|checkJs", key)
        return _is_enabled(tool_settings.get(key, is_in_strict and implied))

    return is_strict(before) and not is_strict(after)


def _has_deselected_rules(old_value: object, tool: ToolConfigSpec, after: ToolSettings) -> bool:
    """Return whether a code in `old_value` is no longer selected.

    Codes such as `E` are prefixes.
    """
    code_lists = (value for key, value in after.items() if re.fullmatch(tool.select_list_keys, key))
    codes = tuple(code for value in code_lists for code in split_setting(value))
    return "ALL" not in codes and not all(
        code.startswith(codes) for code in split_setting(old_value)
    )


def _is_enabled(value: object) -> bool:
    return str(value).lower() not in ("none", "false", "0", "no", "off", "", "[]")


def _parse_level(value: object, after: object = None) -> float:
    if value is None and after in ("off", "basic"):
        return _STRICTNESS_LEVELS["standard"]
    try:
        return float(str(value))
    except ValueError:
        return _STRICTNESS_LEVELS.get(str(value), 0.0)


def _is_narrower_prefix(old_value: object, new_value: object) -> bool:
    def parse_prefixes(value: object) -> set[str]:
        return {prefix.rstrip("*_").lower() for prefix in split_setting(value or "test")}

    return not all(
        old_prefix.startswith(tuple(parse_prefixes(new_value)))
        for old_prefix in parse_prefixes(old_value)
    )


def _parse_arguments(value: object) -> list[str]:
    try:
        return split_setting(value) if isinstance(value, list) else shlex.split(str(value or ""))
    except ValueError:
        return split_setting(value)
