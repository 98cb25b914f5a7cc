"""Work out which projects `tsc` must be given to check every file and write none."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from typing import Any

from scaffold.languages.manifests import collect_strings, get_nested_table, parse_manifest
from scaffold.languages.workspace import Workspace

_DEFAULT_CONFIG = "tsconfig.json"
# `--noEmit` alone still writes a .tsbuildinfo file for an incremental project.
_NO_BUILD_INFO_OPTIONS = " --composite false --incremental false --tsBuildInfoFile null"
_OPTIONS_KEY = "compilerOptions"
_MAX_EXTENDS_DEPTH = 5


def list_typecheck_arguments(workspace: Workspace) -> list[str]:
    """Return the arguments of each `tsc` run, or [] if a check needs another project's output."""
    references = _list_references(workspace, _DEFAULT_CONFIG)
    has_sources = not _selects_no_file(workspace, _DEFAULT_CONFIG)
    if any(
        _list_references(workspace, path) or (has_sources and "/" in path) for path in references
    ):
        return []
    return [
        "--noEmit"
        + (f" -p {shlex.quote(path)}" if path != _DEFAULT_CONFIG else "")
        + (_NO_BUILD_INFO_OPTIONS if _is_incremental(workspace, path) else "")
        for path in (*[_DEFAULT_CONFIG] * has_sources, *references)
    ]


def explain_empty_typecheck(workspace: Workspace, commands: Sequence[Sequence[str]]) -> str:
    """Return why the `tsc` runs among `commands` check no file, or ""."""
    reason = ""
    for program, *arguments in commands:
        if program not in ("tsc", "vue-tsc"):
            continue
        text = " ".join(["", *arguments])
        project = re.search(r" (?:-p|--project) (\S+)", text)
        path = _resolve_config(".", project[1]) if project else _DEFAULT_CONFIG
        uses_config = not re.search(
            r" (?:-[bvh]|--(?:build|version|help|init|showConfig))\b|\.[cm]?[jt]sx?\b", text
        )
        if not uses_config or not _selects_no_file(workspace, path):
            return ""
        reason = (
            f"`{path}` selects no file, so `{program}` checks nothing. Run"
            f" `{program} --noEmit -p PROJECT` for each project that it references."
        )
    return reason


def _read_config(workspace: Workspace, path: str, depth: int = 0) -> dict[str, Any]:
    """Return the settings of `path`, merged over those of the project files that it extends."""
    config = parse_manifest(path, workspace.read_files(path).encode()) or {}
    for name in reversed(collect_strings(config.get("extends"))):
        if name.startswith(".") and depth < _MAX_EXTENDS_DEPTH:
            base_path = _resolve_config(
                posixpath.dirname(path), name.removesuffix(".json") + ".json"
            )
            base = _read_config(workspace, base_path, depth + 1)
            base.pop("references", None)  # The only setting that is not inherited.
            options = get_nested_table(base, _OPTIONS_KEY) | get_nested_table(config, _OPTIONS_KEY)
            config = base | config | {_OPTIONS_KEY: options}
    return config


def _resolve_config(directory: str, name: str) -> str:
    file_name = name if name.endswith(".json") else f"{name}/{_DEFAULT_CONFIG}"
    return posixpath.normpath(posixpath.join(directory, file_name))


def _list_references(workspace: Workspace, path: str) -> list[str]:
    names = collect_strings(_read_config(workspace, path).get("references"))
    return [_resolve_config(posixpath.dirname(path), name) for name in names]


def _selects_no_file(workspace: Workspace, path: str) -> bool:
    config = _read_config(workspace, path)
    selections = [config[key] for key in ("files", "include") if key in config]
    return bool(selections) and not any(selections)


def _is_incremental(workspace: Workspace, path: str) -> bool:
    options = get_nested_table(_read_config(workspace, path), _OPTIONS_KEY)
    return bool(options.get("composite") or options.get("incremental"))
