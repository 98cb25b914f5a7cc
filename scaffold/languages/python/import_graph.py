"""The import graph of Python files."""

import ast
import builtins
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from scaffold.languages.file_snapshot import FileSnapshot, find_longest_word
from scaffold.languages.file_types import (
    get_directory,
    get_file_name,
    get_file_stem,
    is_python_path,
    is_test_path,
    join_path,
)
from scaffold.languages.import_graph import (
    STAR_IMPORT,
    ImportGraph,
    ImportReference,
    ImportResolution,
    ImportTargets,
    ModuleExports,
    UnusedImport,
)
from scaffold.languages.python.resolver import PythonResolver
from scaffold.languages.python.search_path import may_stdlib_provide
from scaffold.languages.python.source import PythonBinding, PythonSource, parse_python_source
from scaffold.languages.python.unused_imports import find_unused_python_bindings, is_stdlib_import
from scaffold.languages.syntax import get_string_literal

_UNKNOWN_EXPORTS = ModuleExports(frozenset(), is_complete=False)
_ENTRY_POINT_PATH = re.compile(
    r"""(^|/)( __\w+__ | main | app | server | setup | manage | conf | settings | noxfile | tasks
             | [aw]sgi | admin | apps | models | urls | fabfile | locustfile | sitecustomize
             | gunicorn\.conf | hatch_build | handler | lambda_function | streamlit_app )\.py$
      | (^|/)( migrations | alembic | versions | commands | templatetags | plugins | dags | pages
             | settings )/
      | \.pyi$""",
    re.VERBOSE,
)
_DEFINITION = re.compile(rb"^((?:async def|def|class) \w+).*\n(?:[ \t)].*\n|\r?\n)*", re.MULTILINE)
_MAY_HIDE_NAMES = re.compile(rb"\"{3}|'{3}|__all__")
_RELATIVE_PACKAGE_IMPORT = re.compile(rb"from \.+ ")  # Imports from a package without naming it.
_EXTENSION_MODULE = re.compile(rb"PyInit_|pymodule|PYBIND11_MODULE|NB_MODULE")
_DISCOVERS_MODULES = re.compile(rb"iter_modules|walk_packages|import_module\((?!['\"])")


class PythonImportGraph(ImportGraph):
    imports_are_exports = True

    def __init__(self, snapshot: FileSnapshot) -> None:
        super().__init__(snapshot)
        self._resolver = PythonResolver(snapshot)
        self._exports_cache: dict[str, ModuleExports] = {}

    def is_source_file(self, path: str) -> bool:
        return is_python_path(path)

    def find_references(self, path: str) -> Iterable[ImportReference]:
        return source.references if (source := self._parse_file(path)) else ()

    def resolve_module(self, importer: str, module: str) -> str | None:
        return self._resolver.resolve_module(importer, module)

    def resolve_reference(self, importer: str, reference: ImportReference) -> ImportResolution:
        if reference.module == STAR_IMPORT:
            return self._resolve_star_imported_name(importer, reference.names[0])
        file = self.resolve_module(importer, reference.module)
        if file is None:
            return ImportResolution(False)
        for name in reference.names:
            is_exported = self._get_exports(file).has_name(name)
            submodule = _is_package(file) and self._resolver.find_module_file(
                join_path(get_directory(file), name)
            )
            if is_exported or name == STAR_IMPORT:
                return ImportResolution(True, file, name)
            if not submodule:
                return ImportResolution(is_exported, file, name)
            file = submodule
        # A directory may not be a package, and a stub may describe an installed module.
        return ImportResolution(True if file.endswith(".py") else None, file)

    def find_removed_exports(self, before: ImportGraph, path: str) -> frozenset[str]:
        assert isinstance(before, PythonImportGraph)
        if _preserves_exports(before.snapshot.read_file(path), self.snapshot.read_file(path)):
            return frozenset()
        removed_names = before._get_exports(path).names - self._get_exports(path).names
        return removed_names | (
            before._get_star_exports(path).names - self._get_star_exports(path).names
        )

    def iter_candidate_importers(
        self, targets: ImportTargets, candidates: Iterable[str], snapshot: FileSnapshot
    ) -> Iterator[str]:
        hints_by_word = defaultdict(list)
        targets = {target: names for target, names in targets.items() if is_python_path(target)}
        for target, names in targets.items():
            module_path = get_directory(target) if _is_package(target) else target
            package = get_directory(module_path)
            is_package_named = self._resolver.is_package(package) and (
                self._resolver.get_import_name(package) == get_file_name(package)
            )
            word = find_longest_word(self._resolver.get_import_name(module_path))
            hints_by_word[word].append((package if is_package_named else "", names))
        search_words = {name for names in targets.values() for name in names or ()}
        search_words.update(
            find_longest_word(get_file_name(hint[0]))
            for hints in hints_by_word.values()
            for hint in hints
        )
        packages = [(get_directory(t), names) for t, names in targets.items() if _is_package(t)]
        search_words.update(["import"] if any(names is None for _, names in packages) else [])
        for path, matched_words in snapshot.search_words(
            {*hints_by_word, *search_words} - {""}, candidates
        ):
            parent_hints = [hint for hint in packages if path.startswith(hint[0])]
            if parent_hints and not _RELATIVE_PACKAGE_IMPORT.search(snapshot.read_file(path)):
                parent_hints = []
            word_hints = (hint for word in matched_words for hint in hints_by_word.get(word, ()))
            if any(
                _may_import_target(path, matched_words, *hint)
                for hint in (*word_hints, *parent_hints)
            ):
                yield path

    def has_star_reexport(self, path: str) -> bool:
        return b"import *" in self.snapshot.read_file(path)

    def find_imported_names(self, path: str) -> set[str] | None:
        source = self._parse_file(path)
        return {binding.name for binding in source.bindings} if source else None

    def find_unused_imports(self, path: str) -> list[UnusedImport]:
        source = self._parse_file(path)
        return [
            UnusedImport(
                binding.name, binding.alias.lineno, self._may_have_side_effects(path, binding)
            )
            for binding in (
                find_unused_python_bindings(self.snapshot, path, source) if source else ()
            )
            if not self._is_fixture(path, binding)
        ]

    def is_entry_point(self, path: str) -> bool:
        source = self._parse_file(path)
        if _ENTRY_POINT_PATH.search(path) or not source or b"__main__" in source.content:
            return True
        package = join_path(get_directory(path), "__init__.py")
        if package in self.snapshot.files and _DISCOVERS_MODULES.search(
            self.snapshot.read_file(package)
        ):
            return True
        return not source.defined_names or any(
            map(_is_expression_statement, source.top_level_statements)
        )

    def is_provided_externally(self, importer: str, reference: ImportReference) -> bool:
        parent = reference.module.rpartition(".")[0]
        if parent and (file := self.resolve_module(importer, parent)):
            return b"sys.modules[" in self.snapshot.read_file(
                file
            ) or b"__path__" in self.snapshot.read_file(file)
        top = reference.module.partition(".")[0]
        if not top or self.resolve_module(importer, top):
            return False
        if top in sys.stdlib_module_names:
            return may_stdlib_provide(reference.module, next(iter(reference.names), ""))
        return self._resolver.is_dependency(top) or self._is_added_to_sys_path(importer, top)

    def is_loadable(
        self, importer: str, reference: ImportReference, file: str, *, is_new: bool
    ) -> bool:
        if not file.endswith(".pyi") or importer.endswith(".pyi") or is_new:
            return True
        # The stub may describe an extension module that the project compiles.
        module_name = get_file_stem(file).encode(errors="replace")
        return any(
            module_name in self.snapshot.read_file(path)
            and _EXTENSION_MODULE.search(self.snapshot.read_file(path))
            for path in self.snapshot.files
            if path.endswith((".c", ".cc", ".cpp", ".rs"))
        )

    def _is_added_to_sys_path(self, importer: str, module: str) -> bool:
        setup_files = [
            importer,
            *(path for path in self.source_paths if get_file_name(path) == "conftest.py"),
        ]
        directories = (
            get_directory(path)
            for path in self.source_paths
            if get_file_name(path) == f"{module}.py"
        )
        return any(
            b"sys.path" in content and get_file_name(directory).encode(errors="replace") in content
            for directory in directories
            for content in map(self.snapshot.read_file, setup_files)
        )

    def _parse_file(self, path: str) -> PythonSource | None:
        return parse_python_source(self.snapshot.read_file(path)) if is_python_path(path) else None

    def _get_exports(self, path: str) -> ModuleExports:
        if path.endswith("/"):
            return ModuleExports(frozenset())
        if path not in self._exports_cache:
            self._exports_cache[path] = _UNKNOWN_EXPORTS  # Breaks a star import cycle.
            if source := self._parse_file(path):
                imported_names = {
                    binding.name
                    for binding in source.top_level_bindings
                    if not _is_submodule_import(path, binding)
                }
                star_exports = self._resolve_star_imports(path, source)
                names = source.defined_names.union(
                    imported_names - {STAR_IMPORT}, *(star.names for star in star_exports)
                )
                is_complete = (
                    all(star.is_complete for star in star_exports) and not source.has_dynamic_names
                )
                self._exports_cache[path] = ModuleExports(names, is_complete)
        return self._exports_cache[path]

    def _get_star_exports(self, path: str) -> ModuleExports:
        """Return the names that `import *` imports from `path`."""
        source = self._parse_file(path)
        if source and source.declared_exports is not None:
            return ModuleExports(source.declared_exports)
        names, is_complete = self._get_exports(path)
        names = (
            names.union(binding.name for binding in source.top_level_bindings) if source else names
        )
        return ModuleExports(names - {STAR_IMPORT}, is_complete)

    def _resolve_star_imports(self, path: str, source: PythonSource) -> list[ModuleExports]:
        star_modules = (
            binding.reference.module for binding in source.bindings if binding.name == STAR_IMPORT
        )
        files = (self.resolve_module(path, module) for module in star_modules)
        return [self._get_star_exports(file) if file else _UNKNOWN_EXPORTS for file in files]

    def _resolve_star_imported_name(self, importer: str, name: str) -> ImportResolution:
        source = self._parse_file(importer)
        for binding in source.bindings if source else ():
            if binding.name == STAR_IMPORT:
                file = self.resolve_module(importer, binding.reference.module)
                if (
                    exists := self._get_star_exports(file).has_name(name) if file else None
                ) is not False:
                    return ImportResolution(exists, file or "", name)
        return ImportResolution(hasattr(builtins, name), "", name)

    def _may_have_side_effects(self, path: str, binding: PythonBinding) -> bool:
        """Return whether `binding` imports an entire module that may register something on load."""
        _, file, name = self.resolve_reference(path, binding.reference)
        if not file:
            is_dotted = "." in binding.alias.name and not binding.alias.asname
            return is_dotted and not is_stdlib_import(binding)
        source = None if name else self._parse_file(file)
        return source is not None and any(map(_may_register_on_import, source.top_level_statements))

    def _is_fixture(self, path: str, binding: PythonBinding) -> bool:
        _, file, name = self.resolve_reference(path, binding.reference)
        source = self._parse_file(file) if is_test_path(path) else None
        return any(
            getattr(node, "name", "") == name and "fixture" in ast.unparse(decorator)
            for node in (source.top_level_statements if source else ())
            for decorator in getattr(node, "decorator_list", ())
        )


def _preserves_exports(old_content: bytes, new_content: bytes) -> bool:
    """Return True if the edit only adds lines or changes definition bodies, without parsing."""
    if b"import *" in old_content or b"global " in old_content:
        return False
    old_lines, new_lines = (
        Counter(_DEFINITION.sub(rb"\1\n", code).splitlines()) for code in (old_content, new_content)
    )
    return old_lines <= new_lines and not any(map(_MAY_HIDE_NAMES.search, new_lines - old_lines))


def _is_package(file: str) -> bool:
    return file.endswith("/") or get_file_stem(file) == "__init__"


def _is_submodule_import(path: str, binding: PythonBinding) -> bool:
    """Detect `from . import child` in a package, which does not prove that `child` exists."""
    module = binding.reference.module
    is_own_package = module == "." or f"/{get_directory(path)}".endswith(
        f"/{module.replace('.', '/')}"
    )
    return _is_package(path) and is_own_package and binding.reference.names == (binding.name,)


def _may_import_target(
    path: str, words: set[str], package: str, names: frozenset[str] | None
) -> bool:
    is_package_visible = (
        path.startswith(package) or find_longest_word(get_file_name(package)) in words
    )
    return is_package_visible and (names is None or not words.isdisjoint(names))


def _is_expression_statement(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and not get_string_literal(node.value)


def _may_register_on_import(node: ast.AST) -> bool:
    return _is_expression_statement(node) or any(
        getattr(node, field, ()) for field in ("decorator_list", "bases")
    )
