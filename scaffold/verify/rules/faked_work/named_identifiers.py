"""Rules that hold each step to the identifiers that it says to add or remove."""

import re
from collections import defaultdict
from collections.abc import Iterator

from scaffold.core.findings import Finding, RuleId, make_warning
from scaffold.core.text import format_list
from scaffold.documents.models import Step, StepStatus
from scaffold.languages.definitions import find_definitions
from scaffold.languages.file_types import is_test_path
from scaffold.languages.source_regions import decode_source, find_comment, list_enclosing_nodes
from scaffold.languages.syntax import get_node_line, is_parsable
from scaffold.verify.context import FileChange, VerifyContext
from scaffold.verify.rules.faked_work.new_code import get_step_text
from scaffold.verify.rules.faked_work.step_promises import Promise, iter_promises
from scaffold.verify.rules.incomplete_work.additions import iter_changed_sources

NAME_MISSING = RuleId("name-missing")
NAME_NOT_REMOVED = RuleId("name-not-removed")

_DECLARATION_KEYWORDS = "const|let|var|static|type|interface|struct|enum|trait"


def check_named_identifiers(context: VerifyContext) -> Iterator[Finding]:
    sources = {change.path: source for change, source in iter_changed_sources(context)}
    for step, promises in _collect_final_promises(context).items():
        if (source := sources.get(step.path)) is None:
            continue
        change = context.changes[step.path]
        missing_names = [
            f"`{name}`"
            for name, should_exist in promises
            if should_exist and not _is_added(context, change, source, name)
        ]
        if missing_names:
            message = (
                f"Step {step.id} says to add {format_list(missing_names)}, "
                f"which `{step.path}` does not have."
            )
            fix = "Write what is missing, or correct the plan with `scaffold amend`."
            yield make_warning(NAME_MISSING, message, step.path, fix=fix)
        for name, should_exist in promises:
            if not should_exist and (line := _find_remainder(step, change, source, name)):
                message = f"Step {step.id} says to remove `{name}`, which `{step.path}` still has."
                fix = "Remove it, or correct the plan with `scaffold amend`."
                yield make_warning(NAME_NOT_REMOVED, message, step.path, line, fix=fix)


def _collect_final_promises(context: VerifyContext) -> dict[Step, list[Promise]]:
    """Return the promises of each step, except those that a later one reverses."""
    final_promises = {
        (step.path, promise.name): (step, promise)
        for step in context.steps
        if step.status != StepStatus.BLOCKED
        for promise in iter_promises(step.text)
    }
    promises_by_step = defaultdict(list)
    for step, promise in final_promises.values():
        promises_by_step[step].append(promise)
    return promises_by_step


def _is_added(context: VerifyContext, change: FileChange, source: bytes, name: str) -> bool:
    """Return whether the file has `name`, or the build added it to another file of its role."""
    if _list_occurrences(change.path, source, name):
        return True
    encoded_name = name.encode()
    others = (
        (other, code)
        for other, code in iter_changed_sources(context)
        if encoded_name in code and other is not change
        if is_test_path(change.path) or not is_test_path(other.path)
    )
    # One text may describe several steps. In another file, a mere call defines nothing.
    return any(
        name in get_step_text(context, other.path)
        or any(item.name == name for item in find_definitions(other.path, code))
        for other, code in others
    )


def _find_remainder(step: Step, change: FileChange, source: bytes, name: str) -> int | None:
    """Return the line of `name` if the build removed no use of it, or kept its definition."""
    lines = _list_occurrences(change.path, source, name)
    if lines and len(lines) >= len(_list_occurrences(change.path, change.before or b"", name)) > 0:
        return lines[0]
    # `from`, `in` and `with` can limit the removal to some uses.
    if re.search(rf"{name}\b[^.;]*? (from|in|with|by|calls?)\b", step.text):
        return None
    declaration = re.compile(rf"\b({_DECLARATION_KEYWORDS}) {name}\b|^{name} *[:=]")
    source_lines = decode_source(source).split("\n")
    definitions = find_definitions(change.path, source) if lines else ()
    return min(
        {get_node_line(item.node) for item in definitions if item.name == name}
        | {line for line in lines if declaration.search(source_lines[line - 1])},
        default=None,
    )


def _list_occurrences(path: str, source: bytes, name: str) -> list[int]:
    """Return the line of each occurrence of `name` outside comments and docstrings."""
    if not is_parsable(path, source):
        return []
    text, lines = decode_source(source), []
    # Plans often write a name in another case convention than its language's.
    spelling = "_?".join(map(re.escape, re.findall(r"[A-Z]?[a-z\d]+|[A-Z\d]+", name) or [name]))
    for match in re.finditer(rf"(?<![^\W_])(?<![a-z\d]_){spelling}\b", text, re.IGNORECASE):
        nodes = list_enclosing_nodes(path, source, match.start())
        is_docstring = any(node.text().startswith('"""') for node in nodes[-2:])
        if not find_comment(nodes) and not is_docstring:
            lines.append(text.count("\n", 0, match.start()) + 1)
    return lines
