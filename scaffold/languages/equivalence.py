"""Decide whether an edit changed a file's meaning or only its formatting or comments."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from posixpath import basename, splitext
from typing import TYPE_CHECKING

from scaffold.languages.base import Language
from scaffold.languages.registry import get_grammar, get_language, join_language_patterns

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_DATA_FILE_TYPES = {".csv", ".diff", ".golden", ".patch", ".snap", ".tsv"}
_MARKUP_FILE_TYPES = {".adoc", ".markdown", ".md", ".mdx", ".rst"}
_FREE_FORM_FILE_TYPES = {".htm", ".html", ".less", ".scss", ".sql", ".svg", ".xml"}
_INDENTED_FILE_TYPES = {
    ".cfg",
    ".coffee",
    ".haml",
    ".hs",
    ".ini",
    ".mk",
    ".nim",
    ".pug",
    ".sass",
    ".yaml",
}
_INDENTED_FILE_TYPES |= {".yml", "gnumakefile", "justfile", "makefile"}
_LITERAL_KIND_PATTERN = re.compile(r"string|heredoc|regex|char|rune")
_TOKEN_PATTERN = re.compile(r"""(?<!\w)(?:"[^"\n]*"|'[^'\n]*')|\w+|\S""")
# Directive comments affect tools, so they count as code.
_SHARED_DIRECTIVE_PATTERN = r"^#!|\bpragma|@deprecated"


def is_whitespace_only_change(path: str, before: bytes, after: bytes) -> bool:
    """Return whether `before` and `after` differ, and only in insignificant whitespace."""
    try:
        old, new = _decode_source(before), _decode_source(after)
    except UnicodeDecodeError:
        return False
    if before == after or "".join(old.split()) != "".join(new.split()):
        return False
    has_same_words = re.findall(r"\w+", old) == re.findall(r"\w+", new)
    return has_same_words and _normalize_content(path, old) == _normalize_content(path, new)


def is_comment_only_change(path: str, before: bytes, after: bytes) -> bool:
    """Return whether source code differs, and only in comments, docstrings or formatting."""
    if before == after or not get_grammar(_get_file_type(path)):
        return False
    try:
        old, new = _decode_source(before), _decode_source(after)
        return _normalize_content(path, old) == _normalize_content(path, new)
    except UnicodeDecodeError:
        return False


def _decode_source(content: bytes) -> str:
    return content.decode("utf-8-sig").replace("\r\n", "\n")


def _get_file_type(path: str) -> str:
    return (splitext(path)[1] or basename(path)).lower()


def _normalize_content(path: str, text: str) -> object:
    """Return a value that is equal for equivalent formattings of the same characters."""
    file_type = _get_file_type(path)
    lines = [line for line in text.split("\n") if line.strip()]
    if grammar := get_grammar(file_type):
        return _normalize_code(get_language(file_type), grammar, text)
    if (data := _normalize_structured_data(file_type, text)) is not None:
        return data
    if file_type in _DATA_FILE_TYPES:
        return lines
    if file_type in _MARKUP_FILE_TYPES:
        return text.split(), [depth for depth, _ in groupby(map(_get_indentation, lines))]
    if file_type in _FREE_FORM_FILE_TYPES:
        return _TOKEN_PATTERN.findall(text)
    if file_type in _INDENTED_FILE_TYPES:
        return [(_get_indentation(line), line.split()) for line in lines]
    return [(line.split(), _TOKEN_PATTERN.findall(line)) for line in lines]


def _get_indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _normalize_structured_data(file_type: str, text: str) -> str | None:
    import yaml

    try:
        if file_type in (".yaml", ".yml"):
            return repr(list(yaml.parse(text, yaml.BaseLoader)))
        return repr(tomllib.loads(text)) if file_type == ".toml" else None
    except (yaml.YAMLError, tomllib.TOMLDecodeError, RecursionError):
        return None


def _normalize_code(language: Language, grammar: str, text: str) -> object:
    from ast_grep_py import SgRoot

    root = SgRoot(text, grammar).root()
    comments = (node.text() for node, _ in _walk_nodes(root) if "comment" in node.kind())
    directives = [
        "".join(comment.split())
        for comment in comments
        if _compile_directive_pattern().search(comment)
    ]
    if language.normalize_code:
        return directives, language.normalize_code(text) or list(_iter_tokens(root))
    # The grammars ignore a line break after `return`, but the languages do not.
    bare_return_count = len(re.findall(r"\breturn[ \t]*\n\s*[^\s}]", text))
    return directives, list(_iter_tokens(root)), bare_return_count


@cache
def _compile_directive_pattern() -> re.Pattern[str]:
    language_pattern = join_language_patterns(lambda language: language.directive_pattern)
    return re.compile(f"{_SHARED_DIRECTIVE_PATTERN}|{language_pattern}")


def _walk_nodes(root: "SgNode") -> Iterator[tuple["SgNode", int]]:
    """Yield each node with its depth, without descending into literals or comments."""
    stack = [(root, 0)]
    while stack:
        node, depth = stack.pop()
        yield node, depth
        if "comment" not in node.kind() and not _LITERAL_KIND_PATTERN.search(node.kind()):
            stack += [(child, depth + 1) for child in reversed(node.children())]


def _iter_tokens(root: "SgNode") -> Iterator[tuple[int, str]]:
    for node, depth in _walk_nodes(root):
        kind = node.kind()
        if _LITERAL_KIND_PATTERN.search(kind):
            yield depth, node.text()
        elif node.is_leaf() and "comment" not in kind and node.text().strip():
            yield depth, " ".join(node.text().split())
