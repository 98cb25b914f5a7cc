"""The idioms of JavaScript and TypeScript."""

import re

from scaffold.languages.dependencies.javascript import find_undeclared_imports
from scaffold.languages.dependencies.model import find_nearest_file
from scaffold.languages.file_snapshot import FileSnapshot
from scaffold.languages.file_types import get_directory, get_file_stem
from scaffold.languages.idioms.model import CONSTANT_PATTERN, EMPTY_RESULT_PATTERN, Idioms

_CATCH = r"\bcatch\s*(?:\(\w+(?:: \w+)?\)\s*)?\{"
_COMMENTS = r"(?:\s*(?://.*|/\*.*\*/))*\s*"
_TRUTHINESS_ASSERTION = (
    r"(?:assert(?:\.ok)?\(\w+(?: instanceof Error)?\)|expect\(true\)\.toBe\(true\)"
    r"|expect\(\w+\)\.(?:toBe(?:Defined|Truthy)\(\)|not\.toBeNull\(\)|toBeInstanceOf\(Error\)))"
)


def _is_public_module(snapshot: FileSnapshot, path: str) -> bool:
    """Return whether `package.json` exports `path`, or an index file re-exports all of it."""
    stem = get_file_stem(path)
    name = re.escape(get_file_stem(get_directory(path)) if stem == "index" else stem).encode()
    manifest = snapshot.read_file(find_nearest_file(snapshot, path, "package.json") or "")
    is_package = re.search(rb'"(exports|main|module)"\s*:', manifest)
    if is_package and (stem == "index" or re.search(rb'/(%b[."]|\*")' % name, manifest)):
        return True
    star_export = re.compile(rb"export \*.* from .*/%b(/index)?(\.\w+)?[\"']" % name)
    indexes = (file for file in snapshot.files if "index." in file or "mod." in file)
    return any(star_export.search(snapshot.read_file(file)) for file in indexes)


IDIOMS = Idioms(
    type_kinds=("class_declaration",),
    definition_kinds=("function_declaration", "method_definition", "variable_declarator"),
    public_pattern=r"export\b|(?!private |#|(?:async )?function|const |let |var |class )",
    export_list_pattern=r"\bmodule\.exports *= *\{[\w\s,]*\}",
    conventional_name_pattern=(
        r"constructor|GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS|handler|handle|middleware|proxy|load"
        r"|(?:client)?(?:[lL]oader|[aA]ction)|meta|links|headers|register|(?:de)?activate|toJSON"
        r"|toString|ErrorBoundary|Layout|get(?:ServerSide|Static)\w+|generate(?:Metadata|Static\w+)"
        r"|onRequest\w*"
    ),
    implicit_call_pattern=r"@|export default|.*\bclass \w+[^{]*\b(?:extends|implements)\b",
    reflection_pattern=r"\bthis\[[^\"'\]]+\]\(",
    branch_kinds=("if_statement", "ternary_expression", "switch_case", "pair"),
    constant_handler_pattern=(
        rf"{_CATCH}\s*(?:return {CONSTANT_PATTERN}"
        rf"|(?:console|log\w*)\.\w+\(.*\s*return {EMPTY_RESULT_PATTERN});?\s*\}}"
        r"|\.catch\(\(?\w*\)? => (?:\[\]|0|true)\)"
    ),
    type_escape_pattern=r"\bas any\b|(?<=[ (])<any>(?=[\w(])",
    named_suppression_pattern=(
        r"@ts-expect-error(?:[ \t\r]*$|.*\b(?:later|temporar))"
        r"|eslint-disable(?:-next-line|-line)? [\w@/, -]*"
        r"(?:no-explicit-any|no-unsafe-[\w-]+|no-undef|no-floating-promises|ban-ts-comment"
        r"|no-unused-vars|rules-of-hooks)\b(?!.* -- )"
    ),
    mock_library_pattern=r"\bfrom [\"'](?:.*/(?:__mocks__|tests?/fixtures)/.*|@faker-js/.*)",
    environment_read_pattern=(
        r"\b(?:process|import\.meta|Bun)\.env(?:\.|\[[\"'])(\w+)\b(?![\"'\]]* *=[^=])"
        r"|\bDeno\.env\.get\([\"'](\w+)|\{([\w\s,]+)\} = process\.env\b"
    ),
    schema_file_pattern=r"drizzle-orm/\w+-core|[\"']typeorm[\"']",
    schema_field_pattern=(
        r"\b\w+: (?:text|varchar|char|uuid|(?:big|small)?(?:int|serial)|integer|boolean|timestamp"
        r"|date|jsonb?|real|numeric|decimal|blob)\(|@\w*Column\([^)]*\)\s*\w+"
    ),
    any_error_pattern=(
        rf"{_CATCH}{_COMMENTS}"
        rf"(?P<handler>(?:return;?|console\.\w+\(.*|{_TRUTHINESS_ASSERTION};?)?){_COMMENTS}\}}"
        rf"|\.catch\(\(?\w+\)? => (?:\{{\s*)?{_TRUTHINESS_ASSERTION};?\s*\}}?\)"
    ),
    error_assertion_pattern=(
        r"(?<!not)\.toThrow(?:Error)?\(\s*((?!Error\))[^)\s])?"
        r"|\bassert\.(?:throws|rejects)\((?:.*, *(/.*|\{.*\}|\w+Error)|.*)\);?[ \t\r]*$"
    ),
    file_read_pattern=r"\bread(?:Text)?File(?:Sync)?\(",
    find_undeclared_imports=find_undeclared_imports,
    is_library_file=_is_public_module,
)
