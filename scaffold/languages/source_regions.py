"""Tell the regions of a source file apart: code, comments and strings; product and test code."""

import re
from bisect import bisect_right

from ast_grep_py import SgNode

from scaffold.languages.file_types import is_fixture_path, is_test_path, is_vendored_or_generated
from scaffold.languages.idioms.model import get_idioms
from scaffold.languages.memoize import memoize_per_run
from scaffold.languages.registry import get_language
from scaffold.languages.syntax import parse_source_file

_STANDALONE_PATH = re.compile(
    r"(^|/)(\.[^/]+|scripts?|tools|examples?|demos?|docs?|docs_src|(\w+-)?bench\w*|perf[\w-]*)/"
)
_TEST_SUPPORT_PATH = re.compile(
    r"(^|[/._-])(_*mocks?_*|fakes?|stories|story|seeds?|testing|test[_-]?(utils?|helpers?))[/._-]"
    r"|[\w-]tests/|(playwright|vitest|jest|cypress)\.(config|setup)\."
)


def is_standalone_path(path: str) -> bool:
    """Return whether `path` is a script, an example or similar code that is not shipped."""
    return _STANDALONE_PATH.search(path) is not None


@memoize_per_run(max_size=8192)
def is_product_path(path: str) -> bool:
    """Return whether `path` is neither test code, standalone code nor generated."""
    return not (
        is_test_path(path)
        or is_standalone_path(path)
        or _TEST_SUPPORT_PATH.search(path)
        or is_fixture_path(path)
        or is_vendored_or_generated(path)
    )


@memoize_per_run()
def decode_source(source: bytes) -> str:
    """Decode `source` as the parser does, so that offsets agree with its nodes."""
    return source.decode("utf-8-sig", errors="replace")


def find_inline_test_spans(path: str, text: str) -> list[range]:
    """Return the offsets of the test code inside the product file `path`."""
    language = get_language(path)
    if not language.has_inline_tests:
        return []
    matches = re.finditer(get_idioms(path).inline_test_pattern, text, re.MULTILINE)
    return [range(*match.span()) for match in matches]


def is_test_code(path: str, text: str, offset: int) -> bool:
    return is_test_path(path) or any(offset in span for span in find_inline_test_spans(path, text))


def list_enclosing_nodes(path: str, source: bytes, offset: int) -> list[SgNode]:
    """Return the syntax nodes that contain the character at `offset`, outermost first."""
    nodes = [parse_source_file(path, source)]
    while children := nodes[-1].children():
        index = bisect_right(children, offset, key=lambda child: child.range().start.index) - 1
        if index < 0 or offset >= children[index].range().end.index:
            break
        nodes.append(children[index])
    return nodes


def find_comment(nodes: list[SgNode]) -> SgNode | None:
    """Return the comment among the enclosing `nodes`, if there is one."""
    return next((node for node in nodes if "comment" in node.kind()), None)


def is_in_string(nodes: list[SgNode]) -> bool:
    """Return whether the innermost of the enclosing `nodes` is text, not interpolated code."""
    return any("string" in node.kind() or node.kind() == "jsx_text" for node in nodes[-2:])
