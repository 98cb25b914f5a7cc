"""The types that describe a test runner, type checker or linter. Each language lists its own."""

from collections.abc import Callable, Mapping
from enum import Enum, StrEnum, auto
from types import MappingProxyType
from typing import NamedTuple


class ToolCategory(StrEnum):
    """What a tool checks. A command that fits several categories gets the earliest."""

    TYPECHECK = "typecheck"
    TEST = "test"
    FORMAT = "format"
    LINT = "lint"
    BUILD = "build"
    COVERAGE = "coverage"


class PatternSyntax(Enum):
    """How a setting's file patterns are matched. A glob also matches a directory's contents."""

    ANCHORED_GLOB = auto()  # From the directory of the configuration file.
    UNANCHORED_GLOB = auto()  # At any depth.
    FNMATCH = auto()  # At any depth, and `*` also matches `/`.
    REGEX = auto()


class ToolConfigSpec(NamedTuple):
    """A tool's configuration. Each `*_keys` string is a regex that matches entire keys."""

    name: str
    config_files: Mapping[str, str]  # File name to table name, in order of precedence.
    checks_by_default: Callable[[str], bool]  # Whether the tool checks a path when unconfigured.
    include_settings: Mapping[str, PatternSyntax] = MappingProxyType({})
    exclude_settings: Mapping[str, PatternSyntax] = MappingProxyType({})
    strict_keys: str = ""  # Weaker when no longer true.
    lenient_keys: str = ""  # Weaker when newly set.
    threshold_keys: str = ""  # Weaker when lower.
    ignore_list_keys: str = ""  # Weaker when the list grows.
    select_list_keys: str = ""  # Weaker when the list shrinks.
    arguments_key: str = ""


class Tool(NamedTuple):
    """A checking tool. Each `*_options` field is a regex that matches entire options."""

    name: str  # The program, then its subcommand if it needs one: `mypy`, `cargo clippy`.
    category: ToolCategory
    narrowing_options: str = ""  # Weaker when added.
    tightening_options: str = ""  # Weaker when removed.
    value_options: str = ""  # Other options that take the next argument as their value.
    compiles: bool = False  # Whether a linter or build also reports every type error.
    is_task: bool = False  # Whether the subcommand may follow other arguments: `mvn clean test`.
    config: ToolConfigSpec | None = None

    @property
    def checks_types(self) -> bool:
        return self.category is ToolCategory.TYPECHECK or self.compiles

    def can_replace(self, other: "Tool") -> bool:
        """Return whether running this tool instead of `other` keeps the same kind of check."""
        if other.category in (ToolCategory.TYPECHECK, ToolCategory.BUILD):
            return self.checks_types
        return self.category is other.category
