"""Run a program on a pseudo-terminal and answer its prompts."""

import os
import signal
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from gates.process.descendants import add_run_token
from gates.process.session import ProcessSession

TERMINAL_ROWS, TERMINAL_COLUMNS = 24, 80


class _PtyLeader:
    """Adapts a pexpect child to the `SessionLeader` protocol."""

    def __init__(self, argv: Sequence[str], directory: Path, env: Mapping[str, str]) -> None:
        import pexpect

        try:
            self._child = pexpect.spawn(
                argv[0],
                list(argv[1:]),
                cwd=str(directory),
                env=dict(env),
                dimensions=(TERMINAL_ROWS, TERMINAL_COLUMNS),
                preexec_fn=_restore_signals,
            )
        except (pexpect.ExceptionPexpect, OSError) as error:
            raise OSError(f"no terminal could be opened ({error})") from None
        self._child.ptyproc.delayafterclose = 0  # type: ignore[attr-defined]
        self.pid = self._child.pid or 0
        self.pty_fd = os.dup(self._child.child_fd)

    def poll(self) -> int | None:
        if self._child.isalive():
            return None
        signal_number = self._child.signalstatus
        return -signal_number if signal_number else self._child.exitstatus

    def wait(self) -> int:
        self._child.wait()
        self._child.close()
        return self.poll() or 0


def _restore_signals() -> None:
    """Restore the default SIGPIPE handler; the child would otherwise inherit Python's SIG_IGN."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)


def start_pty_process(
    argv: Sequence[str], directory: Path, environment: Mapping[str, str]
) -> ProcessSession:
    environment, run_token = add_run_token(environment)
    leader = _PtyLeader(argv, directory, environment)
    os.set_blocking(leader.pty_fd, False)  # An unread reply must not block this process.
    return ProcessSession(leader, leader.pty_fd, run_token)


class PromptResponder:
    """Writes each reply to the pty once its prompt has appeared, in order."""

    def __init__(self, answers: Sequence[tuple[str, str]], pty_fd: int) -> None:
        self.pending_answers = deque(answers)
        self._pty_fd = pty_fd
        self._unmatched_output = ""

    def feed(self, text: str) -> None:
        self._unmatched_output += text
        while self.pending_answers:
            prompt, reply = self.pending_answers[0]
            prompt = prompt.strip()  # Cleaned output has no trailing spaces.
            position = self._unmatched_output.find(prompt)
            if position < 0:
                self._unmatched_output = self._unmatched_output[-len(prompt) :]
                return
            self._unmatched_output = self._unmatched_output[position + len(prompt) :]
            self.pending_answers.popleft()
            with suppress(OSError):  # The program exited; its status is reported.
                os.write(self._pty_fd, f"{reply}\r".encode())
        self._unmatched_output = ""
