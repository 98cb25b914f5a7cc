"""Find JavaScript and TypeScript imports that no `package.json` declares."""

import re
from collections.abc import Iterator
from posixpath import splitext

from scaffold.languages.dependencies.model import UndeclaredImport, find_nearest_file
from scaffold.languages.file_snapshot import FileSnapshot
from scaffold.languages.file_types import iter_parent_directories, join_path
from scaffold.languages.javascript.resolver import JavaScriptResolver
from scaffold.languages.javascript.source import parse_javascript_source
from scaffold.languages.manifests import get_nested_table, parse_manifest
from scaffold.languages.memoize import memoize_per_run

# A specifier with a scheme, or with a prefix such as `~` or `#`, names no package.
_PACKAGE_SPECIFIER = re.compile(r"((?:@[a-z0-9][\w.-]*/)?[a-z0-9][\w.-]*)(/[^:]*)?")
_RUNTIME_MODULE = re.compile(
    r"assert|async_hooks|buffer|child_process|cluster|console|constants|crypto|dgram|dns|domain"
    r"|diagnostics_channel|events|fs|http[s2]?|inspector|module|net|os|path|perf_hooks|process"
    r"|punycode|querystring|readline|repl|stream|string_decoder|timers|tls|tty|url|util|v8|vm|wasi"
    r"|worker_threads|zlib|bun|vscode|k6|server-only|client-only|@(jest|theme|site|docusaurus)/.*"
)
_ALIAS_CONFIG = re.compile(r"(^|/)([^/]*\.config\.\w+|[jt]sconfig[^/]*|deno\.jsonc?|[^/]*\.d\.ts)$")


def find_undeclared_imports(snapshot: FileSnapshot, path: str) -> Iterator[UndeclaredImport]:
    source = parse_javascript_source(splitext(path)[1], snapshot.read_file(path))
    manifest = find_nearest_file(snapshot, path, "package.json")
    if not source or not manifest:
        return
    declared_packages = _list_declared_packages(snapshot, path)
    for reference in source.references if declared_packages is not None else ():
        match = _PACKAGE_SPECIFIER.fullmatch(reference.module)
        if not match or reference.is_optional or _RUNTIME_MODULE.fullmatch(package := match[1]):
            continue
        types_package = f"@types/{package.lstrip('@').replace('/', '__')}"
        if not (
            {package, types_package} & (declared_packages or set())
            or _get_resolver(snapshot).resolve_specifier(path, reference.module)
            or _is_source_directory(snapshot, manifest, package)
            or _is_alias(snapshot, path, package)
        ):
            yield UndeclaredImport(package, reference.line, manifest)


@memoize_per_run(max_size=2)
def _get_resolver(snapshot: FileSnapshot) -> JavaScriptResolver:
    return JavaScriptResolver(snapshot)


def _list_declared_packages(snapshot: FileSnapshot, path: str) -> set[str] | None:
    """Return the packages that the manifests above `path` name, or None if one is invalid."""
    packages: set[str] = set()
    for directory in iter_parent_directories(path):
        manifest_path = join_path(directory, "package.json")
        if (manifest := parse_manifest(manifest_path, snapshot.read_file(manifest_path))) is None:
            return None
        tables = (
            get_nested_table(manifest, key) for key in manifest if key.endswith("ependencies")
        )
        packages = packages.union([str(manifest.get("name"))], *tables)
    return packages


def _is_alias(snapshot: FileSnapshot, importer: str, package: str) -> bool:
    """Return whether a bundler's settings, an import map or a declaration file names `package`."""
    prefix = re.escape(package.partition("/")[0]).encode()
    alias = re.compile(
        rb"""(module |find: )["']%b\b|(?<![\w-])%b[\w/*-]*["']?:""" % (prefix, prefix)
    )
    configs = filter(_ALIAS_CONFIG.search, snapshot.files - {importer})
    return any(alias.search(snapshot.read_file(config)) for config in configs)


def _is_source_directory(snapshot: FileSnapshot, manifest: str, package: str) -> bool:
    """Return whether `package` names a top-level directory, which bundlers often resolve."""
    root, name = manifest.removesuffix("package.json"), package.partition("/")[0].lstrip("@")
    prefixes = (f"{root}{name}/", f"{root}src/{name}/")
    return any(file.startswith(prefixes) for file in snapshot.files)
