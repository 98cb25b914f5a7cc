"""The language-independent interface for resolving imports and exports."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from scaffold.languages.file_snapshot import FileSnapshot
from scaffold.languages.file_types import get_directory, get_file_stem

DEFAULT_EXPORT = "default"  # The only export that an importer need not name.
STAR_IMPORT = "*"

# The names of interest by module path. None selects the entire module.
ImportTargets = Mapping[str, frozenset[str] | None]


class ImportReference(NamedTuple):
    """A file's reference to a module, or to a name in one."""

    module: str  # As written.
    names: tuple[str, ...]  # The attribute path from the module to the referenced name.
    line: int
    is_optional: bool = False  # The file handles its absence.


class ImportResolution(NamedTuple):
    exists: bool | None  # None if it cannot be determined statically.
    file: str = ""  # The last module reached.
    name: str = ""  # The name that was looked up in `file`.


class ModuleExports(NamedTuple):
    """The names that a module exports. If not `is_complete`, it may export others."""

    names: frozenset[str]
    is_complete: bool = True

    def has_name(self, name: str) -> bool | None:
        return name in self.names or (False if self.is_complete else None)


class UnusedImport(NamedTuple):
    """An import that the importing file never uses."""

    name: str
    line: int
    may_have_side_effects: bool = False


class ImportGraph(ABC):
    """The modules of one language in a file snapshot, and the imports between them."""

    imports_are_exports = False  # Whether other files can import a name that a file imported.

    def __init__(self, snapshot: FileSnapshot) -> None:
        self.snapshot = snapshot

    @cached_property
    def source_paths(self) -> list[str]:
        return sorted(filter(self.is_source_file, self.snapshot.files))

    @abstractmethod
    def is_source_file(self, path: str) -> bool: ...

    @abstractmethod
    def find_references(self, path: str) -> Iterable[ImportReference]: ...

    @abstractmethod
    def resolve_module(self, importer: str, module: str) -> str | None: ...

    @abstractmethod
    def resolve_reference(self, importer: str, reference: ImportReference) -> ImportResolution: ...

    @abstractmethod
    def find_removed_exports(self, before: "ImportGraph", path: str) -> frozenset[str]:
        """Return the names that `path` exported in `before` and no longer does."""

    @abstractmethod
    def iter_candidate_importers(
        self, targets: ImportTargets, candidates: Iterable[str], snapshot: FileSnapshot
    ) -> Iterator[str]:
        """Yield the `candidates` that may import `targets`, by a byte search without parsing."""

    @abstractmethod
    def has_star_reexport(self, path: str) -> bool:
        """Return whether a byte search suggests that `path` re-exports an entire module."""

    @abstractmethod
    def find_imported_names(self, path: str) -> set[str] | None:
        """Return the names that the imports of `path` bind, or None if it cannot be parsed."""

    @abstractmethod
    def find_unused_imports(self, path: str) -> list[UnusedImport]: ...

    @abstractmethod
    def is_entry_point(self, path: str) -> bool:
        """Return whether `path` is executed, or loaded by convention, without being imported."""

    def filter_references(
        self, importer: str, references: Iterable[ImportReference], targets: ImportTargets
    ) -> Iterator[ImportReference]:
        """Yield the `references` that may resolve to `targets`, to parse fewer modules."""
        names = {get_file_stem(part) for path in targets for part in (path, get_directory(path))}
        names = names.union(*filter(None, targets.values()))
        for reference in references:
            if not names.isdisjoint(reference.names) or (
                self.resolve_module(importer, reference.module) in targets
            ):
                yield reference

    def is_provided_externally(self, importer: str, reference: ImportReference) -> bool:
        """Return whether a module removed from the project may now come from another source."""
        return False

    def is_loadable(
        self, importer: str, reference: ImportReference, file: str, *, is_new: bool
    ) -> bool:
        """Return whether the runtime, and not only a type checker, loads `file` for `reference`.

        `is_new` means that the build created `file`.
        """
        return True
