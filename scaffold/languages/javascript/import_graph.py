"""The import graph of JavaScript and TypeScript files."""

import re
from collections.abc import Iterable, Iterator
from posixpath import splitext

from scaffold.languages.file_snapshot import FileSnapshot
from scaffold.languages.file_types import (
    get_directory,
    get_file_name,
    get_file_stem,
    is_javascript_path,
    is_python_path,
)
from scaffold.languages.import_graph import (
    DEFAULT_EXPORT,
    STAR_IMPORT,
    ImportGraph,
    ImportReference,
    ImportResolution,
    ImportTargets,
    ModuleExports,
    UnusedImport,
)
from scaffold.languages.javascript.exports import find_direct_exports
from scaffold.languages.javascript.resolver import JavaScriptResolver, is_relative_specifier
from scaffold.languages.javascript.source import (
    COMPONENT_EXTENSIONS,
    JavaScriptBinding,
    JavaScriptSource,
    parse_javascript_source,
)
from scaffold.languages.javascript.unused_imports import find_unused_javascript_bindings
from scaffold.languages.syntax import get_node_line

_UNKNOWN_EXPORTS = ModuleExports(frozenset(), is_complete=False)
# Separate patterns with literal prefixes are much faster than one alternation.
_SPECIFIER_PATTERNS = [
    re.compile(rb"""%b\s*(?:\(\s*(?:/\*.*?\*/\s*)*)?["'`]([^"'`\n]+)""" % opening)
    for opening in (b"from", b"import", rb"require[.\w]*", rb"ock(?:Module)?", b"Actual")
]
_TYPE_ONLY_CLAUSE = r"""port\s+(?:type\b[^;"']*|\{(?:\s*type [\w ]++,?)++\s*\}\s*from\s*)"""
_STAR_EXPORT = re.compile(rb"export\s*(type\s*)?\*")
_ENTRY_POINT_PATH = re.compile(
    r"""(^|/)( index | main | server | app | cli | mod | middleware | proxy | instrumentation[\w-]*
             | worker | sw | service-worker | setup\w* | root | entry[\w.-]* | hooks\.\w+ | \+[^/]*
             | gatsby-\w+ | gulpfile | Gruntfile | \.[^/]* )\.\w+$
      | (^|/)app/(.*/)?( page | layout | route | loading | error | global-error | not-found
             | template | default | sitemap | robots | manifest | [\w-]*(icon|image) )\.\w+$
      | (^|/)( pages | routes | api | functions | layouts | plugins | middleware | migrations
             | seeds | seeders | public | static | __mocks__ | \.[^/]+ )/
      | \.( config | conf | setup | stories | story | bench | d | workspace )\.(\w+\.)?\w+$""",
    re.VERBOSE,
)
_AUTO_IMPORT_CONFIG = re.compile(r"(nuxt|\.vitepress/)\.?config\.\w+$")


class JavaScriptImportGraph(ImportGraph):
    def __init__(self, snapshot: FileSnapshot) -> None:
        super().__init__(snapshot)
        self._resolver = JavaScriptResolver(snapshot)
        self._exports_cache: dict[str, ModuleExports] = {}

    def is_source_file(self, path: str) -> bool:
        return is_javascript_path(path) or path.endswith(COMPONENT_EXTENSIONS)

    def find_references(self, path: str) -> Iterable[ImportReference]:
        return source.references if (source := self._parse_file(path)) else ()

    def resolve_module(self, importer: str, module: str) -> str | None:
        return self._resolver.resolve_specifier(importer, module)

    def resolve_reference(self, importer: str, reference: ImportReference) -> ImportResolution:
        file = self.resolve_module(importer, reference.module)
        if file is None:
            return ImportResolution(False)
        name = reference.names[0] if reference.names else ""
        return ImportResolution(
            name in ("", STAR_IMPORT) or self._get_exports(file).has_name(name), file, name
        )

    def find_removed_exports(self, before: ImportGraph, path: str) -> frozenset[str]:
        assert isinstance(before, JavaScriptImportGraph)
        return before._get_exports(path).names - self._get_exports(path).names

    def iter_candidate_importers(
        self, targets: ImportTargets, candidates: Iterable[str], snapshot: FileSnapshot
    ) -> Iterator[str]:
        stems = {
            get_file_stem(part) for path in targets for part in (path, get_directory(path))
        } | {"", "."}
        for path in candidates if any(not is_python_path(target) for target in targets) else ():
            content = snapshot.read_file(path)
            for specifier in _scan_specifiers(content):
                if (
                    specifier.startswith(".")
                    and get_file_stem(specifier.partition("?")[0]) not in stems
                ):
                    continue
                file = self.resolve_module(path, specifier)
                if file and file in targets and _may_reference_names(content, targets[file]):
                    yield path
                    break

    def has_star_reexport(self, path: str) -> bool:
        return _STAR_EXPORT.search(self.snapshot.read_file(path)) is not None

    def find_imported_names(self, path: str) -> set[str] | None:
        source = self._parse_file(path)
        return {binding.name for binding in source.bindings} if source else None

    def find_unused_imports(self, path: str) -> list[UnusedImport]:
        if not (source := self._parse_file(path)):
            return []
        settings = map(self.snapshot.read_file, self._resolver.iter_ancestor_configs(path))
        texts = (content.decode(errors="replace") for content in settings)
        return [
            UnusedImport(binding.name, get_node_line(binding.node), _may_have_side_effects(binding))
            for binding in find_unused_javascript_bindings(
                source, texts, has_markup=path.endswith(COMPONENT_EXTENSIONS)
            )
        ]

    def is_entry_point(self, path: str) -> bool:
        if _ENTRY_POINT_PATH.search(path) or self._get_exports(path) == ModuleExports(frozenset()):
            return True
        roots = (
            get_directory(file) for file in self.source_paths if _AUTO_IMPORT_CONFIG.search(file)
        )
        return path.startswith(tuple(root.removesuffix(".vitepress") for root in roots))

    def is_provided_externally(self, importer: str, reference: ImportReference) -> bool:
        module = reference.module
        return not is_relative_specifier(module) and self._resolver.is_installed_package(
            importer, module
        )

    def is_loadable(
        self, importer: str, reference: ImportReference, file: str, *, is_new: bool
    ) -> bool:
        is_declaration = ".d." in get_file_name(file)
        if not is_declaration and not file.endswith((".mjs", ".cjs")):
            return True
        text = self.snapshot.read_file(importer).decode(errors="replace")
        specifier = re.escape(reference.module)
        if is_declaration:
            is_type_only = re.search(rf"""{_TYPE_ONLY_CLAUSE}["']{specifier}["']""", text)
            return is_new or ".d." in get_file_name(importer) or bool(is_type_only)
        # `require` appends only `.js`, `.json` and `.node` to a path.
        return not (
            is_relative_specifier(reference.module)
            and not reference.module.endswith((".mjs", ".cjs"))
            and get_file_stem(file) in (get_file_name(reference.module), "index")
            and re.search(rf"""require\(\s*["'`]{specifier}["'`]""", text)
        )

    def _parse_file(self, path: str) -> JavaScriptSource | None:
        return (
            parse_javascript_source(splitext(path)[1], self.snapshot.read_file(path))
            if self.is_source_file(path)
            else None
        )

    def _get_exports(self, path: str) -> ModuleExports:
        if path not in self._exports_cache:
            self._exports_cache[path] = _UNKNOWN_EXPORTS  # Breaks an `export *` cycle.
            # A component's compiler adds exports, and a declaration file may leave `export` out.
            is_plain_module = is_javascript_path(path) and ".d." not in get_file_name(path)
            if source := self._parse_file(path):
                (names, is_complete), star_modules = find_direct_exports(source)
                for file in (self.resolve_module(path, module) for module in star_modules):
                    reexports = self._get_exports(file) if file else _UNKNOWN_EXPORTS
                    names = names | (reexports.names - {DEFAULT_EXPORT})
                    is_complete = is_complete and reexports.is_complete
                self._exports_cache[path] = ModuleExports(names, is_complete and is_plain_module)
        return self._exports_cache[path]


def _scan_specifiers(content: bytes) -> set[str]:
    matches = {text for pattern in _SPECIFIER_PATTERNS for text in pattern.findall(content)}
    return {text.decode(errors="replace") for text in matches}


def _may_reference_names(content: bytes, names: frozenset[str] | None) -> bool:
    return (
        names is None or DEFAULT_EXPORT in names or any(name.encode() in content for name in names)
    )


def _may_have_side_effects(binding: JavaScriptBinding) -> bool:
    """Return whether `binding`, such as `const db = require("./db")`, may exist to run
    the module.
    """
    module, names, *_ = binding.reference
    return (
        binding.statement.kind() != "import_statement"
        and is_relative_specifier(module)
        and not names
    )
