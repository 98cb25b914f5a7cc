"""Suggest the likely cause of a gate failure from its exit status and output."""

import re
import signal

from gates.models import GateSpec

_MISSING_PROGRAM_PATTERN = re.compile(r"([^\s:]+): (?:command not found|not found|No such file)")
_MISSING_MODULE_PATTERN = re.compile(
    r": No module named (pytest|mypy|pyright|ruff|coverage|tox|nox|ty)$"
)
_HINTS_BY_OUTPUT_PATTERN = (
    (
        r"BrokenPipeError|EPIPE|Broken pipe",
        "A later pipeline stage closed the pipe, and the writing command failed."
        " Use a stage that reads everything, such as grep without -q.",
    ),
    (
        r"EOFError|/dev/tty|not a (?:tty|terminal)|Inappropriate ioctl",
        "The command reads stdin, which is empty. Add `Terminal: yes` and `Answer:` lines.",
    ),
    (
        r"EADDRINUSE|Address already in use",
        "The port is in use, possibly by an earlier server or by a gate running in parallel.",
    ),
    (
        r"ECONNREFUSED|Connection refused|Failed to connect",
        "The connection was refused. Add a `Serve:` line to start a server for the gate.",
    ),
)


def find_missing_program(exit_status: int | None, output_tail: str) -> str:
    """Return the program that the shell could not find, or "" if `output_tail` names none."""
    names = _MISSING_PROGRAM_PATTERN.findall(output_tail) if exit_status == 127 else []
    return names[-1] if names else ""


def explain_start_failure(exit_status: int | None, output_tail: str) -> str:
    """Return why the gate's program could not start, or "" if it started."""
    if exit_status == 127:
        name = find_missing_program(exit_status, output_tail)
        program = f"`{name}`" if name else "A program in the command"
        return f"{program} was not found. Install it, or activate the environment that has it."
    if exit_status == 126:
        return "A program in the command is not executable. Use chmod +x, or name its interpreter."
    if exit_status == 1 and (tool := _MISSING_MODULE_PATTERN.search(output_tail)):
        return f"Python has no module {tool[1]}. Install it, or activate its environment."
    return ""


def explain_failure(exit_status: int | None, output_tail: str) -> str:
    """Return the likely cause of a failed run, or "" if none is recognised."""
    if exit_status == 141:
        return "Exit status 141 is SIGPIPE: a command wrote to a pipe whose reader had exited."
    if exit_status and exit_status - 128 in set(signal.Signals):
        signal_name = signal.Signals(exit_status - 128).name
        return f"Exit status {exit_status} usually means that {signal_name} terminated the command."
    return next(
        (hint for pattern, hint in _HINTS_BY_OUTPUT_PATTERN if re.search(pattern, output_tail)), ""
    )


def explain_timeout(spec: GateSpec, output_tail: str) -> str:
    last_line = output_tail.rpartition("\n")[2]
    if re.search(r"(?i)watch(?:ing)? (?:mode|for)|waiting for (?:file )?changes", output_tail):
        return "The command is in watch mode and never exits. Use a command that runs once."
    if re.search(r"(?i)listening|serving|running on|https?://(?:localhost|127\.)", output_tail):
        return "The command appears to be a server. Start it with a `Serve:` line."
    if spec.terminal or spec.answers or last_line.endswith(("?", ":", ">", "]")):
        return "The command may be waiting for input. Add an `Answer:` line for each prompt."
    return "If the command needs more time, increase the gate's `Timeout:`."
