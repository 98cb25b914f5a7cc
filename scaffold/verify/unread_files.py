"""Report the files that rules could not read, so that no passing check covers them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from scaffold.core.text import format_list, pluralize
from scaffold.languages.file_types import is_python_path
from scaffold.languages.registry import get_grammar
from scaffold.languages.syntax import parse_python
from scaffold.markdown.inline import format_code_span
from scaffold.verify.context import TOO_LARGE_REASON, FileChange, VerifyContext, read_source_file
from scaffold.verify.result import CheckSummary

_MAX_LISTED_PATHS = 20


def record_unread_changes(context: VerifyContext) -> None:
    """Record the changed files whose old or new content no rule can analyze."""
    for path, change in context.changes.items():
        is_reported = path not in context.unreported_paths
        if is_reported and (reason := _find_unread_reason(context, change)):
            context.record_unread(path, reason)


def qualify_check(check: CheckSummary, unread_files: Mapping[str, str]) -> CheckSummary:
    """Return `check`, as "not checked" if it passed without reading `unread_files`."""
    if not unread_files or check.state != "passed":
        return check
    summary = f"nothing found, but {pluralize(len(unread_files), 'path')} could not be read"
    return replace(check, state="not checked", summary=summary)


def iter_unread_notes(unread_files: Mapping[str, str]) -> Iterator[str]:
    """Yield one "Not checked" line for each reason in `unread_files`."""
    paths_by_reason = defaultdict(list)
    for path, reason in sorted(unread_files.items()):
        paths_by_reason[reason].append(format_code_span(path))
    for reason, paths in paths_by_reason.items():
        yield f"{format_list(paths, _MAX_LISTED_PATHS)}: {reason}."


def _find_unread_reason(context: VerifyContext, change: FileChange) -> str:
    if change.before == change.after:
        return ""
    if any(b"\0" in content for content in (change.before, change.after) if content):
        if read_source_file(f"{context.root}/{change.path}")[1] == TOO_LARGE_REASON:
            return TOO_LARGE_REASON
        is_source = get_grammar(change.path) is not None
        return f"a version is {TOO_LARGE_REASON}, not UTF-8 or not in git" if is_source else ""
    if is_python_path(change.path) and change.after and parse_python(change.after) is None:
        return "not parsable by the Python that runs scaffold"
    return ""
