"""Distinguish paths from text that resembles them."""

import re
from itertools import islice, product
from posixpath import basename

from scaffold.plan.markdown_parser.vocabulary import is_keyword

_MAX_PATH_LENGTH = 300
_LOCATION_SUFFIX = re.compile(r"(?::[~L]?\d[\d,:L~+–\- ]*|#[\w-]+|::?[A-Za-z_][\w.:]*(?:\(\))?|:)$")
_PATH_CHARACTERS = re.compile(r"[\w.@+~$/*\[\](){}<>,…-]+")
_PATH_WITH_SPACES = re.compile(r"(?!bin/|scripts/)[\w-]+(?:/[\w-]+(?: \w[\w-]*)*)+\.\w+")
_BRACE_LIST = re.compile(r"\{([^{},]*,[^{}]*)\}")
_MAX_BRACE_EXPANSIONS = 200
_NAMED_PLACEHOLDER = re.compile(
    r"<([^<>/]+)>|\$?\{+([^{}/]+)\}+|\[(timestamp|date)\]"
    r"|(?<![A-Za-z])(YYYY[MDHmSs_-]*[MDHmSs]|X{3,}|x{3,}|N{3,}|TIMESTAMP)(?![A-Za-z])"
    r"|(?<=/)(\*)(?=_\w)"
)
_HOST = re.compile(r"[\w.-]+\.(?:com|org|io|net|dev|ai)/")
_PLACEHOLDER = re.compile(r"[<>{}…]|(?<!\[)\.\.\.|XXX|xxx|YYYY|NNN|\[timestamp\]|\$\{?[A-Z]{3}")


def parse_path_token(token: str, *, quoted: bool = True) -> str:
    """Return the file, directory or glob in `token`, without line numbers, or an empty string.

    Unless `quoted` as code, it needs a known extension or a trailing slash.
    """
    if len(token) > _MAX_PATH_LENGTH or "://" in token:
        return ""
    path = _BRACE_LIST.sub(lambda group: group[0].replace(" ", ""), _strip_path_markup(token))
    has_spaces = quoted and _PATH_WITH_SPACES.fullmatch(path) and looks_like_file(path)
    if (
        not (_PATH_CHARACTERS.fullmatch(path) or has_spaces)
        or _HOST.match(path)
        or path[0] in "-@<"
    ):
        return ""
    if path.count("(") != path.count(")") or path.endswith(")") or not re.search(r"\w", path):
        return ""
    is_directory = "/" in path and not path.startswith("/") and (quoted or path.endswith("/"))
    return path if looks_like_file(path) or is_directory else ""


def _strip_path_markup(token: str) -> str:
    """Remove bold markers, escapes, backslashes, a location suffix and a leading `@` or `./`."""
    path = re.sub(r"^\*\*([^*]+)\*\*$", r"\1", token.strip())
    path = _LOCATION_SUFFIX.sub("", path.replace("\\_", "_").replace("\\", "/"))
    return re.sub(r"^@/?(?=.*\.\w+$)|^\./", "", path)


def looks_like_file(path: str) -> bool:
    """Return whether the name alone identifies `path` as a file."""
    path = _BRACE_LIST.sub(lambda group: group[1].partition(",")[0], path)
    name = basename(path)
    stem, _, extension = name.rpartition(".")
    if is_keyword("paths.names", name) and name[0] in ".DCMJGRPVBTFLjgp":
        return True
    if re.fullmatch(r"(?:bin|scripts|\.husky|\.githooks)/[\w-]+", path):
        return True
    if "/" in path:
        return bool(stem and re.fullmatch(r"[a-z][a-z0-9]{0,11}|[RS]", extension))
    has_known_extension = extension.islower() and is_keyword("paths.extensions", extension)
    return (
        bool(stem)
        and has_known_extension
        and "(" not in stem
        and not is_keyword("paths.lookalikes", name)
    )


def has_path_placeholder(path: str) -> bool:
    return bool(_PLACEHOLDER.search(path))


def expand_path_braces(path: str) -> list[str]:
    """Expand `a/{b,c}.py` to `a/b.py` and `a/c.py`."""
    parts = _BRACE_LIST.split(path)
    choices = [part.split(",") if index % 2 else [part] for index, part in enumerate(parts)]
    paths = list(map("".join, islice(product(*choices), _MAX_BRACE_EXPANSIONS + 1)))
    return paths if len(paths) <= _MAX_BRACE_EXPANSIONS else [path]


def normalize_generated_name(path: str) -> str:
    """Return `path` with each generated part as `<name>`, as in `db/<timestamp>_add.sql`.

    Return an empty string if it has no such part, or one that may stand for several files.
    """
    names = [match[match.lastindex or 0] for match in _NAMED_PLACEHOLDER.finditer(path)]
    remainder = _NAMED_PLACEHOLDER.sub("", path)
    is_generated = all(name == "*" or is_keyword("paths.generated", name) for name in names)
    if not names or not is_generated or "*" in remainder or has_path_placeholder(remainder):
        return ""
    return _NAMED_PLACEHOLDER.sub(
        lambda match: f"<{match[match.lastindex or 0].replace('*', 'prefix')}>", path
    )
