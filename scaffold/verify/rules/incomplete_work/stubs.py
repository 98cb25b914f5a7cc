"""Rule for functions that the build left unimplemented or replaced with a stub."""

import re
from collections.abc import Iterator

from scaffold.core.findings import Finding, RuleId, make_warning
from scaffold.core.text import format_list
from scaffold.languages.file_types import is_test_path
from scaffold.languages.functions import BodyKind, FunctionInfo, find_functions
from scaffold.verify.context import FileChange, VerifyContext
from scaffold.verify.rules.incomplete_work.additions import iter_changed_sources

STUB = RuleId("stub")

_NOOP_NAME = re.compile(r"no_?op|nop$|dummy|null|empty|ignore|^_$", re.IGNORECASE)


def check_stubs(context: VerifyContext) -> Iterator[Finding]:
    for change, code in iter_changed_sources(context):
        if change.path in context.unreported_paths or is_test_path(change.path):
            continue
        if stub_functions := list(_iter_new_stubs(context, change, code)):
            names = format_list([f"`{function.name}`" for function in stub_functions], max_count=4)
            message = f"{names} {'is a stub' if len(stub_functions) == 1 else 'are stubs'}."
            fix = "Write the implementation, or record the blocker with `scaffold block`."
            yield make_warning(STUB, message, change.path, stub_functions[0].line, fix=fix)


def _iter_new_stubs(
    context: VerifyContext, change: FileChange, code: bytes
) -> Iterator[FunctionInfo]:
    for function in find_functions(change.path, code):
        if function.body_kind is BodyKind.IMPLEMENTED:
            continue
        if previous_versions := _find_previous_versions(change, function):
            is_stub = _is_implementation_removed(function, previous_versions)
        else:
            is_stub = _is_unimplemented(function) and not _was_moved(context, function)
        if is_stub and not _is_overridden(context, function):
            yield function


def _find_previous_versions(change: FileChange, function: FunctionInfo) -> list[FunctionInfo]:
    """Return the same-named functions before `change`; there may be one per platform."""
    previous_functions = (
        find_functions(change.source or change.path, change.before) if change.before else ()
    )
    return [previous for previous in previous_functions if previous.name == function.name]


def _is_implementation_removed(
    function: FunctionInfo, previous_versions: list[FunctionInfo]
) -> bool:
    ignores_input = function.body_kind is not BodyKind.CONSTANT or function.has_parameters
    return ignores_input and all(
        previous.body_kind is BodyKind.IMPLEMENTED for previous in previous_versions
    )


def _is_unimplemented(function: FunctionInfo) -> bool:
    if function.body_kind is BodyKind.UNFINISHED:
        return True
    may_be_noop = function.may_be_noop or _NOOP_NAME.search(function.name)
    return not may_be_noop and (function.body_kind is BodyKind.EMPTY or function.has_parameters)


def _was_moved(context: VerifyContext, function: FunctionInfo) -> bool:
    unqualified_name = function.name.rpartition(".")[2].encode()
    origin_changes = (
        change for change in context.changes.values() if unqualified_name in (change.before or b"")
    )
    return any(
        previous.body_kind is function.body_kind
        for change in origin_changes
        for previous in _find_previous_versions(change, function)
    )


def _is_overridden(context: VerifyContext, function: FunctionInfo) -> bool:
    """Return whether `function` is a method of a class that a changed file subclasses."""
    class_name = function.name.rpartition(".")[0].rpartition(".")[2].encode()
    subclass_pattern = re.compile(
        rb"(class \w+(\[.*\])?\([^)]*|extends |class \w+ < (\w+::)*)\b%s\b" % re.escape(class_name)
    )
    return bool(class_name) and any(
        subclass_pattern.search(change.after or b"") for change in context.changes.values()
    )
