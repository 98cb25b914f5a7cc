"""The audit rule for gates that need a directory, script or task which nothing provides."""

import os
import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from posixpath import join, normpath

from gates.shell.parser import list_simple_commands, strip_launchers
from scaffold.audit.context import AuditContext
from scaffold.core.findings import Finding, RuleId, make_warning
from scaffold.core.kinds import GateKind, StepAction
from scaffold.documents.build import Build
from scaffold.documents.models import Gate
from scaffold.markdown.inline import format_code_span

GATE_TARGET_MISSING = RuleId("gate-target-missing")

_TASK_RUNNERS = ("make", "just", "npm", "pnpm", "yarn", "bun")
# These patterns are compiled only when a gate needs them, since `audit` must start quickly.
_SCRIPT_RUNNER_PATTERN = r"python[\d.]*|pytest|node|tsx|ts-node|ruby|perl|php|(ba|z)?sh"
_SCRIPT_PATTERN = r"([\w./-]+\.(py|[cm]?[jt]s|rb|pl|php|sh))(::.*)?"
_RELATIVE_PATH_PATTERN = r"[\w.][\w./ @-]*"
_CONDITIONAL_PATTERN = r"\|\||(^|\s)(if|!)\s"


def check_gate_targets(context: AuditContext) -> Iterator[Finding]:
    build = context.build
    descriptions: dict[object, str | None] = {}
    is_missing = cache(partial(_is_missing, build))
    for gate in build.gates:
        if gate.kind == GateKind.MANUAL or build.is_gate_expired(gate):
            continue
        if gate.spec not in descriptions:
            descriptions[gate.spec] = _describe_missing_target(build, gate, is_missing)
        if description := descriptions[gate.spec]:
            message = f"Gate {gate.id} needs {description}, which neither exists nor is planned."
            fix = "Correct the gate, or add a step that provides it."
            yield make_warning(
                GATE_TARGET_MISSING, message, build.checklist.path, gate.line, fix=fix
            )


def _describe_missing_target(
    build: Build, gate: Gate, is_missing: Callable[[str], bool]
) -> str | None:
    spec = gate.spec
    if spec.directory != "." and is_missing(spec.directory):
        return f"the directory {format_code_span(spec.directory)}"
    scripts = (*(spec.serve or ())[:1], spec.pipe_to or spec.command)
    # A gate that expects a failure, or has a fallback, may be checking for the absence.
    descriptions = (
        _find_missing_in_script(build, script, spec.directory, is_missing)
        for script in scripts
        if spec.exit == 0 and not re.search(_CONDITIONAL_PATTERN, script)
    )
    return next(filter(None, descriptions), None)


def _find_missing_in_script(
    build: Build, script: str, directory: str, is_missing: Callable[[str], bool]
) -> str | None:
    """Paths are checked only until a command has run, because it may create the later ones."""
    has_run_command = False
    for raw_argv in list_simple_commands(script):
        argv = strip_launchers(raw_argv)
        if not argv or argv[0] in ("set", "export", "echo"):
            continue
        if argv[0] in ("cd", "pushd", "popd"):
            if has_run_command or not re.fullmatch(_RELATIVE_PATH_PATTERN, argv[-1]):
                return None
            if is_missing(directory := normpath(join(directory, argv[-1]))):
                return f"the directory {format_code_span(directory)}"
            continue
        if argv[0] in _TASK_RUNNERS:
            if description := _describe_undefined_task(build, argv, directory):
                return description
        elif not has_run_command and (name := _get_script_operand(raw_argv, argv)):
            path = normpath(join(directory, name))
            if is_missing(path):
                return f"the file {format_code_span(path)}"
        if "(" in script:  # A subshell's end restores the directory.
            return None
        has_run_command = True
    return None


def _get_script_operand(raw_argv: list[str], argv: list[str]) -> str | None:
    if "/" in raw_argv[0]:
        return raw_argv[0] if re.fullmatch(_RELATIVE_PATH_PATTERN, raw_argv[0]) else None
    # A launcher's option, such as `--directory`, may change what the operand refers to.
    launcher_options = {item for item in raw_argv[: -len(argv)] if item.startswith("-")} - {"-m"}
    if launcher_options or not argv[1:] or not re.fullmatch(_SCRIPT_RUNNER_PATTERN, argv[0]):
        return None
    match = re.fullmatch(_SCRIPT_PATTERN, argv[1])
    return match[1] if match and not match[1].startswith(("/", "-")) else None


def _describe_undefined_task(build: Build, argv: list[str], directory: str) -> str | None:
    from scaffold.languages.task_lookup import find_undefined_task

    task = find_undefined_task(build.root, argv, directory)
    if not task or _is_named_by_task(build, task.name):
        return None
    is_planned = any(path in build.steps_by_path for path in task.manifest_paths)
    return None if is_planned else f"the {task.noun} {format_code_span(task.name)}"


def _is_missing(build: Build, path: str) -> bool:
    """Return whether `path` is absent, unplanned, and not ignored by git as a build product."""
    if path.startswith("..") or os.path.lexists(build.root / path):
        return False
    written_paths = (step.path for step in build.steps if step.action != StepAction.DELETE)
    if path in build.steps_by_path or any(item.startswith(f"{path}/") for item in written_paths):
        return False
    from scaffold.storage.git import filter_ignored_paths

    return not (
        _is_named_by_task(build, path) or filter_ignored_paths(build.root, (path, f"{path}/"))
    )


def _is_named_by_task(build: Build, name: str) -> bool:
    return any(name in re.split(r"[^\w./:-]+", step.task) for step in build.steps if step.task)
