"""How one language spells the constructs that the rules for faked and unreachable work match.

Patterns are regular expression source, matched in multiline mode. A default turns its rule off.
"""

from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from typing import NamedTuple

from scaffold.languages.base import NEVER_MATCHES
from scaffold.languages.dependencies.model import UndeclaredImport
from scaffold.languages.file_snapshot import FileSnapshot
from scaffold.languages.registry import get_language

_SCALAR = r"(?:None|null|undefined|nil|[Tt]rue|[Ff]alse|-?\d[\d.]*|\"[^\"\n]*\"|'[^'\n]*')"
# A literal, an empty collection or a flat record of those, in any supported language.
CONSTANT_PATTERN = (
    rf"(?:{_SCALAR}|\[\]|\{{\}}|\(\)|(?:list|dict|set|tuple)\(\)|[\w.*\[\]]+\{{\}}|vec!\[\]"
    rf"|\w+::(?:new|default)\(\)|\{{(?:\s*[\"'\w]+: (?:{_SCALAR}|\[\]),?)+\s*\}})"
)
# What a caller cannot tell from a real result, even if the handler logged the error.
EMPTY_RESULT_PATTERN = r"(?:\[\]|0|[Tt]rue)"
STRING_PATTERN = r"""(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`[^`$\n]*`)"""


class Idioms(NamedTuple):
    # Definitions. `public_pattern` matches the start of one that other files can use.
    type_kinds: tuple[str, ...] = ()  # Syntax nodes that hold methods.
    definition_kinds: tuple[str, ...] = ()  # Syntax nodes of named functions.
    public_pattern: str = NEVER_MATCHES
    export_list_pattern: str = NEVER_MATCHES  # Makes the names in it public, and is no use.
    conventional_name_pattern: str = NEVER_MATCHES  # Names that a runtime or framework calls.
    # Matches the start of a definition, or of its type, that may be called without its name.
    implicit_call_pattern: str = NEVER_MATCHES
    reflection_pattern: str = NEVER_MATCHES  # Code that looks up definitions by a computed name.

    # Product code.
    branch_kinds: tuple[str, ...] = ()  # Syntax nodes that start with a condition or a key.
    constant_handler_pattern: str = NEVER_MATCHES  # Handles every error by returning a constant.
    type_escape_pattern: str = NEVER_MATCHES  # A cast that turns off type checking.
    named_suppression_pattern: str = NEVER_MATCHES  # One with no reason, of a correctness rule.
    mock_library_pattern: str = NEVER_MATCHES
    environment_read_pattern: str = NEVER_MATCHES  # The last matching group is the variable.
    schema_file_pattern: str = NEVER_MATCHES  # Content that marks a database schema.
    schema_field_pattern: str = NEVER_MATCHES  # A column's name and type, in such a file.

    # Test code.
    inline_test_pattern: str = NEVER_MATCHES  # Test code inside a product file.
    any_error_pattern: str = NEVER_MATCHES  # Passes whichever error occurs.
    # Asserts that an error occurs. A group matches if it also says which error.
    error_assertion_pattern: str = NEVER_MATCHES
    file_read_pattern: str = NEVER_MATCHES
    source_read_pattern: str = NEVER_MATCHES  # Returns the source text of an object.

    # Project structure. Each function takes the project's files and the path of one source file.
    find_undeclared_imports: Callable[[FileSnapshot, str], Iterable[UndeclaredImport]] | None = None
    is_module_undeclared: Callable[[FileSnapshot, str], bool] | None = None
    is_library_file: Callable[[FileSnapshot, str], bool] = lambda _snapshot, _path: True


def get_idioms(path: str) -> Idioms:
    """Return the idioms of the language of `path`."""
    return _load_idioms(get_language(path).idioms_module)


@cache
def _load_idioms(module: str | None) -> Idioms:
    return import_module(module).IDIOMS if module else Idioms()
