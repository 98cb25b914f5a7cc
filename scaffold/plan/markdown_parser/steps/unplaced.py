"""Report each file that a plan names as work and that has no step, so that none is dropped."""

import re
from collections.abc import Iterator

from scaffold.markdown.inline import split_table_row
from scaffold.plan.markdown_parser.state import ParserState
from scaffold.plan.markdown_parser.steps.mentions import iter_file_mentions
from scaffold.plan.markdown_parser.steps.selection import find_work_mentions
from scaffold.plan.markdown_parser.structure.headings import NON_WORK_ROLES
from scaffold.plan.markdown_parser.structure.outline import OutlineNode
from scaffold.plan.markdown_parser.structure.paths import (
    expand_path_braces,
    looks_like_file,
    normalize_generated_name,
)
from scaffold.plan.markdown_parser.structure.phrase import parse_phrase


def report_unplaced_paths(state: ParserState) -> None:
    steps = [step for phase in state.phases for step in phase.steps]
    known_paths = {
        *(path for step in steps for path in (step.path, step.source) if path),
        *(item.text for item in state.plan.unplaced),
        *state.unchanged_paths,
    }
    known_suffixes = {suffix for path in known_paths for suffix in _list_suffixes(path)}
    for node in state.nodes:
        for path in (
            variant for text in _iter_paths(node, state) for variant in expand_path_braces(text)
        ):
            suffixes = _list_suffixes(normalize_generated_name(path) or path)
            # An absolute path is longer than the path of its step, and a short form is shorter.
            if suffixes[0] not in known_suffixes and not (
                path not in state.project.files and known_paths.intersection(suffixes)
            ):
                known_suffixes.update(suffixes)
                state.add_unplaced(node, path, "the plan does not clearly say that it changes")


def _iter_paths(node: OutlineNode, state: ParserState) -> Iterator[str]:
    is_work = not node.has_any_role(NON_WORK_ROLES)
    if node.kind == "row" and is_work:
        spans = (
            span
            for cell in split_table_row(node.text)
            for span in parse_phrase(cell).path_spans[:1]
        )
        yield from (
            span.text for span in spans if looks_like_file(span.text) and "*" not in span.text
        )
    elif node.roles[-1:] == ("criteria",) and not node.has_any_role(NON_WORK_ROLES - {"criteria"}):
        # A section on testing mostly names existing tests to run, and sometimes one to write.
        paths = (mention.path for mention in iter_file_mentions(node))
        yield from (path for path in paths if not state.project.has_file(path))
    elif (
        node.line >= state.first_phase_line
        or _is_list_entry(node)
        or node.has_any_role({"work", "files"})
    ):
        yield from (mention.path for mention in find_work_mentions(node))


def _is_list_entry(node: OutlineNode) -> bool:
    """Return whether `node` is a short item or heading that names one path."""
    return node.kind != "text" and len(node.phrase.path_spans) == 1 and len(node.text) < 120


def _list_suffixes(path: str) -> list[str]:
    """Return `path` and its short forms. `Shop.Web/App.cs` is often written `Web/App.cs`."""
    path = re.sub(r".*(?:\.\.\.|…)/|@", "", path)
    separators = re.finditer(r"[/.]", path[: path.rfind("/") + 1])
    return [path, *(path[separator.end() :] for separator in separators)]
