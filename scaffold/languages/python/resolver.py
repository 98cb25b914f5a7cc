"""Resolve Python module names to project files."""

import re
import sys
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from scaffold.languages.file_snapshot import FileSnapshot
from scaffold.languages.file_types import (
    collect_directories,
    get_directory,
    get_file_name,
    get_file_stem,
    is_test_path,
    iter_parent_directories,
    join_path,
)
from scaffold.languages.manifests import collect_strings, get_nested_table, parse_manifest
from scaffold.languages.python.search_path import can_shadow_stdlib, find_package_directories

_MANIFEST_NAMES = ("pyproject.toml", "setup.py", "setup.cfg")
_MODULE_SUFFIXES = ("/__init__.py", ".py", ".pyx", "/__init__.pyi", ".pyi")
_REQUIREMENTS_FILE = re.compile(r"(^|/)requirements[^/]*(/[^/]*)?\.(txt|in)$")


class PythonResolver:
    def __init__(self, snapshot: FileSnapshot) -> None:
        self._snapshot = snapshot
        self._resolved: dict[tuple[str, str], str | None] = {}

    def resolve_module(self, importer: str, module: str) -> str | None:
        """Return the file of `module`, or `directory/` for a namespace package."""
        key = (get_directory(importer), module)
        if key not in self._resolved:
            matches = [
                path
                for candidate in self._iter_candidate_paths(importer, module)
                if (path := self.find_module_file(candidate))
            ]
            self._resolved[key] = min(matches, key=lambda path: path.endswith("/"), default=None)
        return self._resolved[key]

    def find_module_file(self, candidate: str) -> str | None:
        for suffix in _MODULE_SUFFIXES:
            if (path := (candidate + suffix).lstrip("/")) in self._snapshot.files:
                return path
        return f"{candidate}/" if candidate in self._source_directories else None

    def is_package(self, directory: str) -> bool:
        return join_path(directory, "__init__.py") in self._snapshot.files

    def get_import_name(self, path: str) -> str:
        """Return the name under which `path` is imported, which `package-dir` can change."""
        packages = (
            package for package, directory in self._package_directories if directory == path
        )
        return next(filter(None, packages), "").rpartition(".")[2] or get_file_stem(path)

    def is_dependency(self, name: str) -> bool:
        return _normalize_package_name(name) in self._dependencies

    def _iter_candidate_paths(self, importer: str, module: str) -> Iterator[str]:
        name = module.lstrip(".")
        relative_path, ancestors = name.replace(".", "/"), list(iter_parent_directories(importer))
        if level := len(module) - len(name):
            yield from (
                join_path(directory, relative_path) for directory in ancestors[level - 1 : level]
            )
        elif (top_level_name := name.partition(".")[0]) not in sys.stdlib_module_names:
            non_package_ancestors = [
                directory
                for directory in ancestors
                if not directory or not self.is_package(directory)
            ]
            roots = (
                *non_package_ancestors,
                *(join_path(directory, "src") for directory in non_package_ancestors),
                *self._import_roots,
            )
            yield from (join_path(root, relative_path) for root in roots)
            yield from (
                join_path(root, relative_path)
                for root in self._package_roots.get(top_level_name, ())
            )
            for package, directory in self._package_directories:
                if package and f"{name}.".startswith(f"{package}."):
                    yield (directory + relative_path[len(package) :]).lstrip("/")
        elif can_shadow_stdlib(top_level_name):
            # A script's directory and the working directory precede the standard library, but a
            # directory without `__init__.py` does not shadow it.
            for root in dict.fromkeys((get_directory(importer), "")):
                file = self.find_module_file(join_path(root, top_level_name))
                if file and not file.endswith("/") and not self.is_package(root):
                    yield join_path(root, relative_path)

    @cached_property
    def _source_directories(self) -> set[str]:
        return collect_directories(
            path for path in self._snapshot.files if path.endswith(_MODULE_SUFFIXES)
        )

    @cached_property
    def _import_roots(self) -> list[str]:
        """The directories that installing or testing the project adds to the import path."""
        projects = {get_directory(path) for path in self._manifest_paths}
        roots = {join_path(directory, "src") for directory in projects}
        roots.update(directory for package, directory in self._package_directories if not package)
        return sorted(roots & self._source_directories)

    @cached_property
    def _package_directories(self) -> list[tuple[str, str]]:
        return find_package_directories(self._snapshot)

    @cached_property
    def _package_roots(self) -> dict[str, list[str]]:
        """The parent directories of each top-level package, by package name."""
        roots: dict[str, list[str]] = {}
        for package in sorted(filter(self.is_package, self._source_directories)):
            if not any(map(self.is_package, iter_parent_directories(package))) and not is_test_path(
                package
            ):
                roots.setdefault(get_file_name(package), []).append(get_directory(package))
        return roots

    @cached_property
    def _manifest_paths(self) -> list[str]:
        candidates = (path for path in self._snapshot.files if path.endswith(_MANIFEST_NAMES))
        return [
            path
            for path in candidates
            if get_file_name(path) in _MANIFEST_NAMES and not is_test_path(path)
        ]

    @cached_property
    def _pyproject_tables(self) -> dict[str, dict[str, Any]]:
        paths = (path for path in self._manifest_paths if path.endswith(".toml"))
        return {path: parse_manifest(path, self._snapshot.read_file(path)) or {} for path in paths}

    @cached_property
    def _dependencies(self) -> set[str]:
        lines: list[str] = []
        for path in filter(_REQUIREMENTS_FILE.search, self._snapshot.files):
            lines += self._snapshot.read_file(path).decode(errors="replace").splitlines()
        for settings in self._pyproject_tables.values():
            project = get_nested_table(settings, "project")
            lines += collect_strings(
                [project.get("dependencies"), project.get("optional-dependencies")]
            )
            lines += collect_strings(settings.get("dependency-groups"))
            lines += get_nested_table(settings, "tool", "poetry", "dependencies")
        project_names = {
            get_nested_table(settings, "project").get("name")
            for settings in self._pyproject_tables.values()
        }
        names = (match[0] for line in lines if (match := re.match(r"[\w.-]+", line)))
        return {_normalize_package_name(name) for name in names if name not in project_names}


def _normalize_package_name(name: str) -> str:
    """Normalize `name` so that a module matches its distribution, as `yaml` does PyYAML."""
    return re.sub(r"^python|^py|[-_.]", "", name.lower())
