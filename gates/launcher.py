"""Start a gate's script in bash and report which of its commands failed."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from gates.environment import find_bash
from gates.models import GateSpec, get_gate_script
from gates.process.session import ProcessSession, start_process
from gates.process.terminal import start_pty_process
from gates.shell.parser import split_simple_command
from gates.shell.searches import expects_empty_output, expects_zero_output, get_no_match_status

# Bash builtins that may also exist as executables with different behaviour.
_BUILTINS = (
    *("alias", "bg", "cd", "command", "echo", "enable", "false", "fc", "fg", "getopts", "hash"),
    *("help", "jobs", "kill", "printf", "pwd", "read", "test", "true", "type", "ulimit", "umask"),
    *("unalias", "wait"),
)


class CommandFailure(NamedTuple):
    """A command that failed inside the script."""

    exit_status: int
    line: int
    origin: str  # "last" or "early" statement, or "search" for a search error.


class RunningGate(NamedTuple):
    """A started gate, and the file to which its script appends failed commands."""

    process: ProcessSession
    failure_log: Path | None

    def read_failures(self) -> list[CommandFailure]:
        if self.failure_log is None or not self.failure_log.exists():
            return []
        records = [line.split() for line in self.failure_log.read_text().splitlines()]
        return [
            CommandFailure(int(fields[0]), int(fields[1]), fields[2])
            for fields in records
            if len(fields) == 3
        ]


def needs_terminal(spec: GateSpec) -> bool:
    return spec.terminal or bool(spec.answers)


@contextmanager
def launch_gate(spec: GateSpec, directory: Path, env: Mapping[str, str]) -> Iterator[RunningGate]:
    """Start `spec` in `directory`, and stop all its processes when the context exits."""
    with ExitStack() as stack:
        if _is_single_command(spec):
            gate_process = _start_without_shell(spec, directory, env)
            arguments, failure_log = ["-c", get_gate_script(spec), "bash"], None
        else:
            import tempfile

            temp_directory = tempfile.TemporaryDirectory(prefix="gate-", ignore_cleanup_errors=True)
            gate_process = None
            arguments, failure_log = _write_script_files(
                spec, Path(stack.enter_context(temp_directory))
            )
        start_function = start_pty_process if needs_terminal(spec) else start_process
        gate_process = gate_process or start_function([find_bash(), *arguments], directory, env)
        stack.callback(
            gate_process.terminate, scan_session="&" in get_gate_script(spec).replace("&&", "")
        )
        yield RunningGate(gate_process, failure_log)


def _start_without_shell(
    spec: GateSpec, directory: Path, env: Mapping[str, str]
) -> ProcessSession | None:
    """Start the program directly if bash would only exec it, which halves a short gate's run time.

    Return None if bash is required.
    """
    argv = spec.command.split()
    if needs_terminal(spec) or argv[0] in _BUILTINS or "=" in argv[0]:
        return None
    if re.search(r"""[*~'"]""", spec.command) or any(name.startswith("BASH_") for name in env):
        return None
    try:
        return start_process(argv, directory, {**env, "PWD": os.path.abspath(directory)})
    except OSError:  # Bash reports the error, or runs a script without a shebang.
        return None


def _is_single_command(spec: GateSpec) -> bool:
    """Return whether `spec` is one simple command whose exit status needs no instrumentation."""
    argv = None if spec.pipe_to else split_simple_command(spec.command)
    if not argv or argv[0] in ("eval", "source", "."):
        return False
    expects_no_match = expects_empty_output(spec) or expects_zero_output(spec)
    return not (expects_no_match and get_no_match_status(argv))


def _write_script_files(spec: GateSpec, temp_directory: Path) -> tuple[list[str], Path]:
    """Write the instrumented script; return the bash arguments and the path of the failure log.

    The script is passed as a file so that `pgrep -f` in a gate does not match the gate itself.
    """
    from gates.shell.instrumentation import DRIVER_SCRIPT, instrument_script

    script = instrument_script(get_gate_script(spec), spec)
    if spec.pipe_to:
        (temp_directory / "script.input").write_bytes(f"{spec.command.rstrip()}\n".encode())
        script = f'exec <"$__gate_file.input"; {script}'
    (temp_directory / "script").write_bytes(script.encode())
    arguments = ["-c", DRIVER_SCRIPT, "bash", str(temp_directory / "script")]
    return arguments, temp_directory / "script.failed"
