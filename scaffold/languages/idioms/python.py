"""Python's idioms."""

from scaffold.languages.dependencies.python import find_undeclared_imports
from scaffold.languages.file_snapshot import FileSnapshot
from scaffold.languages.file_types import get_directory, get_file_stem, join_path
from scaffold.languages.idioms.model import CONSTANT_PATTERN, EMPTY_RESULT_PATTERN, Idioms

_CATCH_ALL = r"except(?: \(?(?:[\w.]+, )*(?:Base)?Exception(?:, [\w.]+)*\)?(?: as \w+)?)?:"
_COMMENTS = r"(?:\s*#.*)*\s*"
_TRUTHINESS_ASSERTION = (
    r"(?:assert (?:True|\w+(?: is not None)?|str\(\w+\)|isinstance\(\w+, (?:Base)?Exception\))"
    r"|self\.assert(?:IsNotNone|True)\((?:\w+|str\(\w+\))\)"
    r"|self\.assertIsInstance\(\w+, Exception\))"
)


def _is_public_module(snapshot: FileSnapshot, path: str) -> bool:
    """Return whether `path` is a package's `__init__.py`, or that file star-imports it."""
    package = snapshot.read_file(join_path(get_directory(path), "__init__.py"))
    stem = get_file_stem(path)
    return stem == "__init__" or f"{stem} import *".encode() in package


IDIOMS = Idioms(
    type_kinds=("class_definition",),
    definition_kinds=("function_definition",),
    public_pattern=r"(?:async )?(?:def|class) [^_]",
    conventional_name_pattern=(
        r"__\w+__|main|(?:lambda_)?handler|setup|(?:up|down)grade|pytest_\w+|create_app|on_\w+"
        r"|visit_\w+|process_(?:request|response|view|exception|item)|Meta|Config"
    ),
    implicit_call_pattern=(
        r"@(?!(?:\w+\.)?(?:staticmethod|classmethod|dataclass|cache|lru_cache)\b)|class \w+\(\w"
    ),
    reflection_pattern=r"\b(?:globals|locals)\(\)|\bgetattr\([\w.\[\]]+, (?![\"'])|getmembers\(",
    branch_kinds=("if_statement", "elif_clause", "conditional_expression", "case_clause", "pair"),
    constant_handler_pattern=(
        rf"{_CATCH_ALL}\s*(?:return {CONSTANT_PATTERN}"
        rf"|(?:print|\w*log\w*\.\w+)\(.*\s*return {EMPTY_RESULT_PATTERN})[ \t\r]*$"
    ),
    type_escape_pattern=r"\bcast\([\"']?(?:\w+\.)?Any\b",
    named_suppression_pattern=(
        r"#\s*(?:(?:type|pyright|ty):\s*ignore\["
        r"(?!import|misc|no-|assignment|override|union-attr|type-|var-|reportMissing)[^\]]+\]"
        r"|noqa:\s*(?:F8\d\d|E722|BLE001|S\d{3})\b|pylint:\s*disable=(?:no-member|undefined-\w+))"
        r"[ \t\r]*$"
    ),
    mock_library_pattern=r"\b(?:from|import) unittest(?:\.mock\b| import mock).*",
    environment_read_pattern=r"\b(?:environ(?:\.get\(|\[)|getenv\()\s*[\"'](\w+)[\"'](?!\] *=[^=])",
    schema_file_pattern=r"\b(?:django\.db|sqlalchemy|sqlmodel|db\.Model)\b",
    schema_field_pattern=(
        r"^ +\w+(?:: Mapped\[.*\])? = (?:models\.(?:\w+Field|ForeignKey)\("
        r"|(?:\w+\.)?(?:Column|mapped_column)\(\s*[\w.]*)|^ +\w+: Mapped\[[^=\n]*$"
    ),
    any_error_pattern=(
        rf"{_CATCH_ALL}{_COMMENTS}"
        rf"(?P<handler>(?:pass|return|print\(.*|{_TRUTHINESS_ASSERTION})[ \t\r]*(?:#.*)?$)"
        r"|\b(?:pytest\.raises|assertRaises)\((?:Base)?Exception(?:\):|, (?!match))"
    ),
    file_read_pattern=r"\bopen\(|\.read_text\(",
    source_read_pattern=r"\bgetsource(?:lines)?\(|\bopen\(\w+\.__file__|\w\.__file__\)\.read_text",
    find_undeclared_imports=find_undeclared_imports,
    is_library_file=_is_public_module,
)
