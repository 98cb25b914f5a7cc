"""Decide whether a gate that cannot start is missing something that the plan will provide."""

import os
import re
from posixpath import basename, join, normpath, splitext

from gates.models import GateResult
from gates.shell.parser import list_simple_commands, strip_launchers
from scaffold.core.kinds import StepAction
from scaffold.documents.build import Build
from scaffold.documents.models import Gate, Step
from scaffold.languages.registry import join_language_patterns
from scaffold.storage.git import filter_ignored_paths


def find_missing_script(build: Build, gate: Gate) -> str | None:
    """Return the script that `gate` passes to an interpreter, if that file does not exist.

    Such a gate is reported as failed, whereas a missing shell command is reported as broken.
    """
    match list_simple_commands(gate.spec.command):
        case [[program, script, *_], *_] if not gate.spec.pipe_to:
            pattern = join_language_patterns(lambda language: language.script_command_pattern)
            runs_script = re.fullmatch(pattern, f"{basename(program)} {script}")
            if runs_script and not os.path.lexists(build.root / _resolve_gate_path(gate, script)):
                return script
    return None


def list_missing_prerequisites(gate: Gate, result: GateResult) -> list[str]:
    """Return the programs, scripts or directory whose absence may have broken `gate`."""
    if result.exit is None and not gate.spec.serve:
        return ["."]
    if result.missing_name:
        return [result.missing_name]
    script = "\n".join((gate.spec.command, *(gate.spec.serve or ())[:1]))
    commands = [strip_launchers(argv) or argv for argv in list_simple_commands(script)]
    return [argv[0] for argv in commands if argv]


def is_provided_by_plan(build: Build, gate: Gate, name: str) -> bool:
    """Return whether an open step writes the file, directory or program `name`."""
    path = _resolve_gate_path(gate, name.removeprefix(f"{build.root}/"))
    return any(
        step.path == path
        or step.path.startswith(f"{path}/")
        or _derive_program_name(step.path) == name
        for step in _list_open_steps(build)
        if step.path and step.action != StepAction.DELETE
    )


def find_possible_provider(build: Build, gate: Gate, name: str) -> str | None:
    """Describe what may install or build `name` although no step lists it, or return None."""
    if "/" in name:
        is_ignored = filter_ignored_paths(build.root, [_resolve_gate_path(gate, name)])
        return "a build step" if is_ignored else None
    pattern = join_language_patterns(lambda language: language.dependency_file_pattern)
    for step in _list_open_steps(build):
        if re.fullmatch(pattern, basename(step.path)) or name in re.split(r"[^\w-]+", step.task):
            return f"step {step.id}"
    return None


def references_uncreated_file(build: Build, gate: Gate) -> bool:
    commands = list_simple_commands(gate.spec.command)
    operands = {
        ".",
        *(argument for argv in commands for argument in argv if not argument.startswith("-")),
    }
    missing_names = (
        name
        for name in operands
        if not os.path.lexists(build.root / _resolve_gate_path(gate, name))
    )
    return any(is_provided_by_plan(build, gate, name) for name in missing_names)


def _list_open_steps(build: Build) -> list[Step]:
    return [step for step in build.steps if not step.is_closed]


def _resolve_gate_path(gate: Gate, name: str) -> str:
    return normpath(join(gate.spec.directory, name))


def _derive_program_name(path: str) -> str:
    """Return the stem of `path` if it is under `bin/` or `scripts/`, otherwise ""."""
    return splitext(basename(path))[0] if re.search(r"(^|/)(bin|scripts)/", path) else ""
