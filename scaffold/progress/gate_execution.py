"""Run one gate's command with the project's knowledge of scripts, tools and secrets."""

import os
import re
import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path, PurePosixPath

from gates.models import GateOutcome, GateResult, Mismatch
from gates.runner import run_gate_spec
from gates.shell.parser import strip_launchers
from gates.test_commands import list_gate_commands
from scaffold.core.kinds import GateKind
from scaffold.core.secrets import redact_output
from scaffold.documents.models import Gate
from scaffold.languages.called_scripts import resolve_called_scripts
from scaffold.storage.files import lock_directory

# In a parallel run, names the directory whose lock a gate holds while it may be using a port.
SERVER_LOCK_VARIABLE = "SCAFFOLD_SERVER_LOCK"
_WHOLE_SUITE_TITLE = "All tests pass"


def execute_gate(
    gate: Gate,
    root: Path,
    *,
    log_path: Path | None,
    on_output: Callable[[str], None],
    cancel: threading.Event,
    environment: Mapping[str, str] | None = None,
) -> GateResult:
    """Run `gate` under `root`. It fails if its tools succeed without reading the project's code."""
    variables = dict(environment or {})
    lock_path = variables.get(SERVER_LOCK_VARIABLE, os.environ.get(SERVER_LOCK_VARIABLE))
    idle_target = _find_idle_target(gate, root)  # Before the run, which may update the target.
    with ExitStack() as stack:
        if lock_path and _may_start_server(gate):
            stack.enter_context(lock_directory(Path(lock_path)))
            variables[SERVER_LOCK_VARIABLE] = ""  # The gate itself may call scaffold.
        result = run_gate_spec(
            gate.spec,
            root,
            log_path=log_path,
            on_output=on_output,
            cancel=cancel,
            environment=variables,
            resolve_scripts=resolve_called_scripts,
            redact=redact_output,
        )
    if result.passed and idle_target and not result.test_count:
        mismatch = Mismatch("at least 1 test runs", f"make considers `{idle_target}` up to date")
        hint = f"Add `.PHONY: {idle_target}` to the makefile."
        return result._replace(outcome=GateOutcome.FAILED, mismatches=(mismatch,), hint=hint)
    if result.passed and (reason := _explain_unchecked_code(gate, root)):
        mismatch = Mismatch("the command checks the project's code", "it skipped code")
        return result._replace(outcome=GateOutcome.FAILED, mismatches=(mismatch,), hint=reason)
    return result


def _find_idle_target(gate: Gate, root: Path) -> str | None:
    if gate.spec.pipe_to or not re.search(r"\bmake\b", gate.spec.command):
        return None
    from scaffold.languages.idle_make import find_idle_make_target

    return find_idle_make_target(gate.spec.command, root / gate.spec.directory)


def _may_start_server(gate: Gate) -> bool:
    has_background_job = re.search(r"(?<![&>|])&(?![&>])", gate.spec.command)
    return bool(gate.spec.serve or gate.kind == GateKind.END_TO_END or has_background_job)


def _explain_unchecked_code(gate: Gate, root: Path) -> str:
    # A plan's own `unittest discover` may leave directories out on purpose.
    is_whole_suite = gate.title.startswith(_WHOLE_SUITE_TITLE) and "discover" in gate.spec.command
    is_typecheck = gate.kind == GateKind.TYPECHECK or re.search(r"tsc\b|type", gate.spec.command)
    if gate.spec.pipe_to or not (is_whole_suite or is_typecheck):
        return ""
    from scaffold.languages.javascript.tsc_projects import explain_empty_typecheck
    from scaffold.languages.python.unittest_discovery import explain_undiscovered_tests
    from scaffold.languages.workspace import Workspace

    gate_directory = root / gate.spec.directory
    commands_by_directory: dict[Path, list[list[str]]] = {}
    for command in list_gate_commands(gate.spec.command, gate_directory, resolve_called_scripts):
        if argv := strip_launchers(command.argv):
            commands_by_directory.setdefault(command.directory, []).append(argv)
    explain = explain_undiscovered_tests if is_whole_suite else explain_empty_typecheck
    reasons = (
        explain(Workspace(directory, PurePosixPath(), frozenset()), commands)
        for directory, commands in commands_by_directory.items()
    )
    return next(filter(None, reasons), "")
