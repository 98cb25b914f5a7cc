"""Rules for files that are empty, ignored by git, unplanned, or shadow a module."""

import re
import sys
from collections.abc import Iterator
from posixpath import basename, dirname, join

from scaffold.agents.registry import list_configuration_paths, list_guide_paths
from scaffold.core.findings import Finding, RuleId, make_warning
from scaffold.core.kinds import StepAction
from scaffold.core.text import format_list, pluralize
from scaffold.languages.file_types import is_fixture_path, is_test_path
from scaffold.languages.registry import get_languages
from scaffold.languages.syntax import parse_source_file
from scaffold.verify.context import FileChange, VerifyContext
from scaffold.verify.managed_files import is_workflow_file
from scaffold.verify.rules.incomplete_work.additions import iter_changed_sources

EMPTY_FILE = RuleId("empty-file")
IGNORED_FILE = RuleId("ignored-file")
OUTSIDE_PLAN = RuleId("outside-plan")
SHADOWED_MODULE = RuleId("shadowed-module")

_MAY_BE_EMPTY = re.compile(
    r"(^|/)(\.[^/]*|[^/]*\.(keep|gitkeep))$"
    r"|(^|/)_*snapshots?_*/|(^|/)[^/]*(empty|blank)[^/]*$"
)
_NOOP_STATEMENT = re.compile(
    r"""pass|\.\.\.|export \{\s*\};?|package \w+|["'].*["'];?|\s*""", re.DOTALL
)
_MAX_NOOP_FILE_BYTES = 2_000
_AGENT_FILES = {
    *list_guide_paths(),
    *list_configuration_paths(),
}
_EXEMPT_PATH = re.compile(
    r"""(^|/)( [^/]*[.-]lock(\.(json|ya?ml|hcl|toml))? | bun\.lockb | npm-shrinkwrap\.json
             | pylock(\.\w+)?\.toml | Package\.resolved | [^/]*\.lockfile )$
      | ^scaffold\.toml$
      | ^\.scaffold/
      | (^|/)( __pycache__ | \.hypothesis )/""",
    re.VERBOSE,
)
_TOOL_MODULES = {"_pytest", "coverage", "mypy", "pluggy", "pytest", "ruff", "sitecustomize"}


def check_empty_files(context: VerifyContext) -> Iterator[Finding]:
    empty_file_names = {name for language in get_languages() for name in language.empty_file_names}
    source_paths = {change.path for change, _ in iter_changed_sources(context)}
    for path, change in context.changes.items():
        is_test_data = is_test_path(path) and not is_test_path(basename(path))
        if (
            change.after is None
            or is_test_data
            or is_fixture_path(path)
            or basename(path) in empty_file_names
            or _MAY_BE_EMPTY.search(path)
        ):
            continue
        is_source = path in source_paths
        if _is_effectively_empty(path, change.after, is_source) and not (
            change.before is not None and _is_effectively_empty(path, change.before, is_source)
        ):
            message = (
                f"`{path}` contains no code." if change.after.strip() else f"`{path}` is empty."
            )
            yield make_warning(EMPTY_FILE, message, path, fix="Implement the file, or delete it.")


def _is_effectively_empty(path: str, content: bytes, is_source: bool) -> bool:
    if not content.removeprefix(b"\xef\xbb\xbf").strip():
        return True
    if not is_source or len(content) > _MAX_NOOP_FILE_BYTES:
        return False
    statements = (
        node.text()
        for node in parse_source_file(path, content).children()
        if "comment" not in node.kind()
    )
    return all(map(_NOOP_STATEMENT.fullmatch, statements))


def check_ignored_files(context: VerifyContext) -> Iterator[Finding]:
    for path, step in context.last_step_by_path.items():
        should_exist = path == step.path and step.action != StepAction.DELETE
        if should_exist and path not in context.files and (context.root / path).is_file():
            message = f"Git ignores `{path}`, so step {step.id} will be missing from other clones."
            fix = "Change the ignore rule, unless the file is meant to be untracked."
            yield make_warning(IGNORED_FILE, message, path, fix=fix)


def check_unplanned_changes(context: VerifyContext) -> Iterator[Finding]:
    unplanned_paths = list_unplanned_paths(context)
    if len(unplanned_paths) > 1:
        names = format_list([f"`{path}`" for path in unplanned_paths], max_count=20)
        message = (
            f"No step declares the changes to {pluralize(len(unplanned_paths), 'file')}: {names}."
        )
        fix = "Undo each change, or record them all with `scaffold add --changed`."
        yield make_warning(OUTSIDE_PLAN, message, unplanned_paths[0], fix=fix)
    elif unplanned_paths:
        [path] = unplanned_paths
        message = (
            f"`{path}` was {_describe_change(context.changes[path])}, but no step declares it."
        )
        fix = "Undo the change, or record it with `scaffold add PATH`."
        yield make_warning(OUTSIDE_PLAN, message, path, fix=fix)


def list_unplanned_paths(context: VerifyContext) -> list[str]:
    return sorted(
        path for path, change in context.changes.items() if _is_unplanned_change(context, change)
    )


def _is_unplanned_change(context: VerifyContext, change: FileChange) -> bool:
    if change.before is None and basename(change.path) == "__init__.py" and not change.after:
        return False  # Every new package needs one.
    return not all(
        path in context.last_step_by_path
        or path in context.managed_files
        or path in _AGENT_FILES
        or _EXEMPT_PATH.search(path)
        or is_workflow_file(path)
        or any(basename(path) in language.lockfile_names for language in get_languages())
        for path in (change.path, change.source or change.path)
    )


def _describe_change(change: FileChange) -> str:
    if change.source:
        return f"renamed from `{change.source}`"
    return "created" if change.before is None else "deleted" if change.after is None else "changed"


def check_shadowed_modules(context: VerifyContext) -> Iterator[Finding]:
    """Warn about new files that shadow a standard or tool module.

    Only directories on `sys.path` count: the root, `src` and test directories.
    """
    for path in context.files.intersection(context.changes) - context.files_before:
        module = path.removesuffix("/__init__.py") if "/__init__." in path else path[:-3]
        directory, name = dirname(module), basename(module)
        is_on_path = directory in ("", "src") or (
            is_test_path(path) and join(directory, "__init__.py") not in context.files
        )
        is_reserved_name = name in _TOOL_MODULES or name in sys.stdlib_module_names
        if path.endswith(".py") and is_on_path and is_reserved_name:
            message = f"`{path}` shadows the module `{name}` on Python's import path."
            yield make_warning(SHADOWED_MODULE, message, path, fix="Rename the file.")
