"""Rust's idioms."""

from scaffold.languages.dependencies.model import find_nearest_file
from scaffold.languages.dependencies.rust import find_undeclared_imports
from scaffold.languages.file_snapshot import FileSnapshot
from scaffold.languages.file_types import get_directory, join_path
from scaffold.languages.idioms.model import CONSTANT_PATTERN, Idioms
from scaffold.languages.rust_modules import is_module_undeclared


def _is_public_file(snapshot: FileSnapshot, path: str) -> bool:
    """Return whether the crate of `path` builds no program, so that its users are elsewhere."""
    manifest = find_nearest_file(snapshot, path, "Cargo.toml") or ""
    return join_path(get_directory(manifest), "src/main.rs") not in snapshot.files


IDIOMS = Idioms(
    type_kinds=("impl_item", "mod_item"),
    definition_kinds=("function_item",),
    public_pattern=r"pub ",
    conventional_name_pattern=r"main|new|is_empty|_\w*",
    implicit_call_pattern=r"#\[(?!inline|must_use|allow)|impl\b[^{]*\bfor\b|.*\bextern ",
    branch_kinds=("if_expression", "match_arm"),
    constant_handler_pattern=(
        rf"\bErr\(_\w*\) => (?:\{{\s*)?(?:return )?(?:Ok\({CONSTANT_PATTERN}\)|(?!None|\(\)|\{{\}})"
        rf"{CONSTANT_PATTERN})\s*[,;}}]"
    ),
    named_suppression_pattern=(
        r"#!?\[allow\((?:[\w:]+, )*(?:dead_code|unused\w*|unreachable_code|clippy::unwrap_used)"
        r"(?:, [\w:]+)*\)\]"
        r"[ \t\r]*$"
    ),
    environment_read_pattern=r"\benv::var(?:_os)?\(\"(\w+)\"",
    schema_file_pattern=r"\btable! *\{",
    schema_field_pattern=r"^ +\w+ -> [\w<>]+,",
    inline_test_pattern=r"^#\[(?:cfg\(test\)|(?:\w+::)?test)\]\s*(?:#.*\s*)*.*\{\r?\n(?s:.*?)^\}",
    any_error_pattern=(
        r"\b(\w+)\.is_(?:ok|err)\(\) \|\| \1\.is_(?:err|ok)\(\)"
        r"|\bErr\(_\w*\) => (?P<handler>\{(?:\s*//.*)*\s*\}|\(\)|return\b|assert!\(true\))"
    ),
    error_assertion_pattern=r"\bassert!\(.*\.is_err\(\)|(\bErr\([A-Z\"]|\.unwrap_err\(\))",
    file_read_pattern=r"\binclude_str!\(|\bread_to_string\(",
    find_undeclared_imports=find_undeclared_imports,
    is_module_undeclared=is_module_undeclared,
    is_library_file=_is_public_file,
)
