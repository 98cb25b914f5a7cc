"""Go's idioms."""

from scaffold.languages.dependencies.go import find_undeclared_imports
from scaffold.languages.file_snapshot import FileSnapshot
from scaffold.languages.idioms.model import CONSTANT_PATTERN, Idioms


def _is_public_file(snapshot: FileSnapshot, path: str) -> bool:
    """Return whether `path` is in an importable package of a module that builds no program."""
    is_private = "/internal/" in f"/{path}" or b"package main" in snapshot.read_file(path)
    programs = (file for file in snapshot.files if f"/{file}".endswith("/main.go"))
    return not is_private and all("example" in file for file in programs)


IDIOMS = Idioms(
    definition_kinds=("function_declaration", "method_declaration"),
    public_pattern=r"func (?:\([^)]*\) )?[A-Z]",
    conventional_name_pattern=r"main|init|_",
    implicit_call_pattern=r"func \([^)]*\) [A-Z]",  # An exported method may satisfy an interface.
    branch_kinds=("if_statement", "expression_case", "keyed_element"),
    constant_handler_pattern=(
        rf"\berr != nil \{{\s*return (?:{CONSTANT_PATTERN}, )*{CONSTANT_PATTERN}\s*\}}"
    ),
    named_suppression_pattern=(
        r"//\s*nolint:[\w,]*(?:errcheck|unused|staticcheck|govet|gosec|ineffassign)[\w,]*[ \t\r]*$"
    ),
    environment_read_pattern=r"\bos\.(?:Getenv|LookupEnv)\(\"(\w+)\"",
    schema_file_pattern=r"`[^`\n]*\bgorm:\"|\bgorm\.Model\b",
    schema_field_pattern=r"^\t\w+ +[\w.*]+(?= +`[^`\n]*\bgorm:\"[^-])",
    any_error_pattern=(
        r"(?<=^\t)if err != nil \{(?:\s*//.*)*\s*(?:t\.Logf?\(.*\s*)?return\s*(?://.*\s*)?\}"
    ),
    error_assertion_pattern=r"\b(?:assert|require)\.(?:Error|(Error[A-Z]\w+|EqualError))\(",
    file_read_pattern=r"\bReadFile\(",
    find_undeclared_imports=find_undeclared_imports,
    is_library_file=_is_public_file,
)
