"""Resolve JavaScript and TypeScript module specifiers to project files."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from posixpath import normpath, splitext
from typing import Any, NamedTuple

from scaffold.languages.file_snapshot import FileSnapshot
from scaffold.languages.file_types import (
    get_directory,
    get_file_name,
    iter_parent_directories,
    join_path,
)
from scaffold.languages.manifests import collect_strings, get_nested_table, parse_manifest

_EXTENSIONS = (
    ".ts",
    ".tsx",
    ".js",
    ".jsx",
    ".mts",
    ".cts",
    ".mjs",
    ".cjs",
    ".d.ts",
    ".json",
    ".vue",
)
_PLATFORM_EXTENSIONS = tuple(
    f".{p}{s}" for p in ("native", "ios", "android", "web") for s in _EXTENSIONS[:4]
)
_CANDIDATE_SUFFIXES = (
    "",
    *_EXTENSIONS,
    *(f"/index{suffix}" for suffix in _EXTENSIONS),
    *_PLATFORM_EXTENSIONS,
)
_SOURCE_EXTENSIONS = {".js": (".ts", ".tsx", ".jsx", ".d.ts"), ".jsx": (".tsx",)}
_SOURCE_EXTENSIONS |= {".mjs": (".mts", ".d.mts", ".ts"), ".cjs": (".cts", ".d.cts", ".ts")}
_DEFAULT_ALIASES = {"@/*": "src/*", "~/*": "src/*", "$lib/*": "src/lib/*", "$lib": "src/lib"}
_BUILD_OUTPUT_PATH = re.compile(
    r"^(?:\./)?(?:dist|build|lib|out)/(?:(?:esm|cjs|types)/)?(.*?)(?:\.d)?\.\w+$"
)
_CONFIG_FILE = re.compile(r"(^|/)([jt]sconfig[^/]*|deno)\.jsonc?$")


class _CompilerOptions(NamedTuple):
    """The module resolution options of a tsconfig, including those it inherits with `extends`."""

    base_url: str | None = None
    paths: Mapping[str, Any] = {}
    paths_directory: str = ""


class JavaScriptResolver:
    def __init__(self, snapshot: FileSnapshot) -> None:
        self._snapshot = snapshot
        self._resolved: dict[tuple[str, str], str | None] = {}
        self._options: dict[str, _CompilerOptions] = {}
        self._config_cache: dict[str, dict[str, Any]] = {}
        self._scopes: dict[str, str] = {}

    def resolve_specifier(self, importer: str, specifier: str) -> str | None:
        specifier = specifier.partition("?")[0].rpartition("!")[2]
        directory = get_directory(importer)
        key = (
            directory if is_relative_specifier(specifier) else self._find_config_scope(directory),
            specifier,
        )
        if key not in self._resolved:
            self._resolved[key] = next(
                filter(None, map(self._find_file, self._iter_candidate_paths(*key))), None
            )
        return self._resolved[key]

    def is_installed_package(self, importer: str, specifier: str) -> bool:
        """Return whether a package provides `specifier` from files outside the project."""
        package, subpath = _split_specifier(specifier)
        if package in self._workspace_packages:
            manifest = self.load_config(
                join_path(self._workspace_packages[package], "package.json")
            )
            exported = _apply_path_mapping(_get_exports_map(manifest), join_path(".", subpath))
            return any(_BUILD_OUTPUT_PATH.match(target) for target in exported)
        manifests = (
            self.load_config(join_path(directory, "package.json"))
            for directory in iter_parent_directories(importer)
        )
        tables = (
            get_nested_table(package_json, key)
            for package_json in manifests
            for key in package_json
            if key.endswith("ependencies")
        )
        versions = (
            str(dependencies[package]) for dependencies in tables if package in dependencies
        )
        return any(not version.startswith(("workspace:", "file:", "*")) for version in versions)

    def iter_ancestor_configs(self, path: str) -> Iterator[str]:
        return (
            config
            for directory in iter_parent_directories(path)
            for config in self._configs_by_directory.get(directory, ())
        )

    def load_config(self, path: str) -> dict[str, Any]:
        if path not in self._config_cache:
            content = self._snapshot.read_file(path) if path in self._snapshot.files else b""
            self._config_cache[path] = parse_manifest(path, content) or {}
        return self._config_cache[path]

    def _find_config_scope(self, directory: str) -> str:
        """Return the nearest directory with a config.

        A bare specifier resolves alike throughout it.
        """
        if directory not in self._scopes:
            manifest = join_path(directory, "package.json")
            has_config = (
                not directory
                or directory in self._configs_by_directory
                or manifest in self._snapshot.files
            )
            self._scopes[directory] = (
                directory if has_config else self._find_config_scope(get_directory(directory))
            )
        return self._scopes[directory]

    def _iter_candidate_paths(self, directory: str, specifier: str) -> Iterator[str]:
        if is_relative_specifier(specifier):
            candidate = join_path(directory, specifier)
            yield join_path(candidate, "index") if specifier.endswith(("/", ".")) else candidate
            yield from self._iter_package_entries(normpath(candidate).removeprefix("."), "")
            return
        for config in self.iter_ancestor_configs(f"{directory}/"):
            base_url, paths, paths_directory = self._load_compiler_options(config)
            origin = paths_directory if base_url is None else base_url
            targets = [
                join_path(origin, target) for target in _apply_path_mapping(paths, specifier)
            ]
            targets += [] if base_url is None else [join_path(base_url, specifier)]
            yield from (_expand_config_directory(target, config) for target in targets)
        for ancestor in iter_parent_directories(f"{directory}/"):
            package_imports = get_nested_table(
                self.load_config(join_path(ancestor, "package.json")), "imports"
            )
            yield from (
                join_path(ancestor, mapped_path)
                for mapped_path in _apply_path_mapping(
                    {**_DEFAULT_ALIASES, **package_imports}, specifier
                )
            )
        package, subpath = _split_specifier(specifier)
        if package in self._workspace_packages:
            yield from self._iter_package_entries(self._workspace_packages[package], subpath)

    def _iter_package_entries(self, directory: str, subpath: str) -> Iterator[str]:
        """Yield the entry points of the package in `directory`, and their possible source files."""
        if not (manifest := self.load_config(join_path(directory, "package.json"))):
            return
        targets = _apply_path_mapping(_get_exports_map(manifest), join_path(".", subpath))
        if not subpath:
            targets += collect_strings(
                [manifest.get(key) for key in ("source", "module", "main", "types")]
            )
        for target in targets:
            yield join_path(directory, target)
            yield join_path(directory, _BUILD_OUTPUT_PATH.sub(r"src/\1", target))
        yield join_path(directory, subpath or "index")
        yield join_path(directory, f"src/{subpath or 'index'}")

    def _find_file(self, candidate: str) -> str | None:
        candidate, files = normpath(candidate), self._snapshot.files
        stem, suffix = splitext(candidate)
        source_paths = (stem + source for source in _SOURCE_EXTENSIONS.get(suffix, ()))
        direct_paths = (candidate + candidate_suffix for candidate_suffix in _CANDIDATE_SUFFIXES)
        return next(filter(files.__contains__, direct_paths), None) or next(
            filter(files.__contains__, source_paths), None
        )

    def _load_compiler_options(self, config: str) -> _CompilerOptions:
        if config not in self._options:
            self._options[config] = options = _CompilerOptions()  # Breaks an `extends` cycle.
            settings, directory = self.load_config(config), get_directory(config)
            for parent in collect_strings(settings.get("extends")):
                inherited = self._load_compiler_options(self._resolve_extends(directory, parent))
                options = inherited if inherited != _CompilerOptions() else options
            compiler = get_nested_table(settings, "compilerOptions")
            if isinstance(base_url := compiler.get("baseUrl"), str):
                options = options._replace(base_url=join_path(directory, base_url))
            if paths := get_nested_table(compiler, "paths") or get_nested_table(
                settings, "imports"
            ):
                options = options._replace(paths=paths, paths_directory=directory)
            self._options[config] = options
        return self._options[config]

    def _resolve_extends(self, directory: str, parent: str) -> str:
        package, subpath = _split_specifier(parent)
        if not is_relative_specifier(parent) and package in self._workspace_packages:
            directory, parent = self._workspace_packages[package], subpath or "tsconfig"
        return normpath(join_path(directory, parent)).removesuffix(".json") + ".json"

    @cached_property
    def _configs_by_directory(self) -> dict[str, list[str]]:
        configs = defaultdict(list)
        config_paths = (
            path for path in self._snapshot.files if "json" in path and _CONFIG_FILE.search(path)
        )
        for path in sorted(config_paths, key=lambda path: (len(path), path)):
            configs[get_directory(path)].append(path)
        return dict(configs)

    @cached_property
    def _workspace_packages(self) -> dict[str, str]:
        """The directory of each project package, by name. For a duplicate name, the shallowest."""
        paths = (path for path in self._snapshot.files if get_file_name(path) == "package.json")
        deepest_first = sorted(paths, key=lambda path: (path.count("/"), path), reverse=True)
        return {
            str(self.load_config(path).get("name")): get_directory(path) for path in deepest_first
        }


def is_relative_specifier(specifier: str) -> bool:
    return specifier in (".", "..") or specifier.startswith(("./", "../"))


def _expand_config_directory(path: str, config: str) -> str:
    """Expand `${configDir}`: the directory of `config`, even in an option that it inherits."""
    _, variable, suffix = path.rpartition("${configDir}")
    return join_path(get_directory(config), suffix.lstrip("/")) if variable else path


def _split_specifier(specifier: str) -> tuple[str, str]:
    """Split `specifier` into the package name and the subpath."""
    parts, length = specifier.split("/"), 2 if specifier.startswith("@") else 1
    return "/".join(parts[:length]), "/".join(parts[length:])


def _get_exports_map(manifest: Mapping[str, Any]) -> Mapping[str, Any]:
    exports = get_nested_table(manifest, "exports")
    return (
        exports if any(key.startswith(".") for key in exports) else {".": manifest.get("exports")}
    )


def _apply_path_mapping(patterns: Mapping[str, Any], specifier: str) -> list[str]:
    """Apply `patterns` such as `{"@/*": "src/*"}` to `specifier`, most specific first."""
    targets = collect_strings(patterns.get(specifier))
    for pattern in sorted((key for key in patterns if "*" in key), key=len, reverse=True):
        prefix, _, suffix = pattern.partition("*")
        if specifier.startswith(prefix) and specifier.endswith(suffix):
            wildcard_text = specifier.removeprefix(prefix).removesuffix(suffix)
            targets += (
                target.replace("*", wildcard_text) for target in collect_strings(patterns[pattern])
            )
    return targets
