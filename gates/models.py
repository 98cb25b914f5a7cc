"""Input and result types of the gate runner. Every `status` imports this, so it imports little."""

from enum import StrEnum
from typing import NamedTuple

DEFAULT_TIMEOUT_SECONDS = 600.0
MAX_SCRIPT_LENGTH = 100_000  # In characters; Linux limits one argument to 128 KB.


class GateSpec(NamedTuple):
    """A gate's command, how to run it, and the expectations on its result."""

    command: str
    exit: int = 0
    contains: tuple[str, ...] = ()
    lacks: tuple[str, ...] = ()
    matches: tuple[str, ...] = ()
    output: str | None = None  # The whole output, with `...` wildcards; "" is no output.
    min_tests: int | None = None
    timeout: float = DEFAULT_TIMEOUT_SECONDS
    directory: str = "."
    pipe_to: str | None = None  # The program that receives `command` on stdin.
    terminal: bool = False
    answers: tuple[tuple[str, str], ...] = ()  # (prompt, reply)
    serve: tuple[str, str] | None = None  # (server command, output that signals readiness)


def get_gate_script(spec: GateSpec) -> str:
    """Return the bash script to run. With `spec.pipe_to`, `spec.command` is only its stdin."""
    return (spec.pipe_to or spec.command).replace("\r\n", "\n")


class GateOutcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    TIMED_OUT = "timed out"
    BROKEN = "broken"
    CANCELLED = "cancelled"
    AWAITING = "awaiting sign-off"


class Mismatch(NamedTuple):
    """An expectation that a run did not meet. Both fields may span several lines."""

    expected: str
    actual: str


class GateResult(NamedTuple):
    """The result of one gate run."""

    outcome: GateOutcome
    seconds: float = 0.0
    exit: int | None = None
    mismatches: tuple[Mismatch, ...] = ()
    hint: str = ""  # The likely cause, where one is known.
    excerpt: str = ""  # The end of the output, short enough for an agent to read.
    log: str | None = None
    test_count: int | None = None  # None if no test runner reported a count.
    is_summary_hidden: bool = False  # Only the exit status shows that its test runner ran tests.
    missing_name: str = ""  # The program or directory whose absence broke the gate, if known.

    @property
    def passed(self) -> bool:
        return self.outcome is GateOutcome.PASSED
