"""Run a program in its own session, stream its output, and terminate all its descendants."""

import os
import selectors
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from enum import Enum, auto
from pathlib import Path
from typing import IO, Protocol, Self

from gates.process.descendants import add_run_token, find_groups_with_token, find_session_groups
from gates.process.watchdog import register_process_group, unregister_process_group

KILL_GRACE_SECONDS = 1.0  # Delay between SIGTERM and SIGKILL.
_POLL_INTERVAL_SECONDS = 0.05  # Bounds the latency of cancellation.
_DRAIN_SECONDS = 0.1  # Time for background children to write after the program exits.
_READ_SIZE = 1 << 16
# macOS cannot poll() a terminal, and select() stops at descriptor 1023.
_Selector = selectors.SelectSelector if sys.platform == "darwin" else selectors.PollSelector


class StreamEndReason(Enum):
    """Why streaming stopped."""

    EXITED = auto()
    TIMED_OUT = auto()
    IDLE = auto()
    CANCELLED = auto()
    CONDITION_MET = auto()


class SessionLeader(Protocol):
    """The first process of a session. `subprocess.Popen` is one."""

    pid: int

    def poll(self) -> int | None: ...

    def wait(self) -> int: ...


class ProcessSession:
    """A running session. Exiting the context manager terminates every process in it."""

    def __init__(self, leader: SessionLeader, output_fd: int, run_token: str) -> None:
        """Take ownership of `output_fd`. `run_token` is the token in the leader's environment."""
        self._run_token = run_token
        self._leader = leader
        self.output_fd = output_fd
        self._is_output_open = True
        self._stopped = False
        self._pidfd = _open_pidfd(leader.pid)
        register_process_group(leader.pid)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.terminate(scan_session=True)

    @property
    def exit_status(self) -> int | None:
        """The exit status as a shell gives it, so 128 + N after signal N. None while running."""
        return_code = self._leader.poll()
        return 128 - return_code if return_code is not None and return_code < 0 else return_code

    def stream_output(
        self,
        on_bytes: Callable[[bytes], object],
        *,
        timeout: float,
        idle_timeout: float | None = None,
        cancel: threading.Event | None = None,
        until: Callable[[], bool] | None = None,
    ) -> StreamEndReason:
        """Pass output to `on_bytes` until the program exits, which may precede the end of its pipe.

        Return early on `timeout`, `idle_timeout`, `cancel`, or when `until()` is true.
        """
        start_time = last_output_time = time.monotonic()
        backoff_seconds = 0.0002
        with self._create_selector() as selector:
            while self._leader.poll() is None:
                now = time.monotonic()
                if cancel and cancel.is_set():
                    return StreamEndReason.CANCELLED
                if until and until():
                    return StreamEndReason.CONDITION_MET
                if now - start_time >= timeout:
                    return StreamEndReason.TIMED_OUT
                if idle_timeout is not None and now - last_output_time >= idle_timeout:
                    return StreamEndReason.IDLE
                if self._forward_chunk(
                    selector,
                    on_bytes,
                    _POLL_INTERVAL_SECONDS if selector.get_map() else backoff_seconds,
                ):
                    last_output_time = time.monotonic()
                elif not self._is_output_open:
                    backoff_seconds = min(backoff_seconds * 2, _POLL_INTERVAL_SECONDS)
        self._drain_output(on_bytes)
        return StreamEndReason.EXITED

    def terminate(self, *, scan_session: bool = False) -> None:
        """Send SIGTERM, then SIGKILL after `KILL_GRACE_SECONDS` or on a second Ctrl-C.

        The session is scanned for other groups if it did not exit cleanly or if `scan_session` is
        set.
        """
        if self._stopped:
            return
        self._stopped = True
        group_ids = {self._leader.pid}
        try:
            if scan_session or self._is_output_open or self._leader.poll() is None:
                group_ids |= find_session_groups(self._leader.pid)
            group_ids |= find_groups_with_token(self._run_token, self._leader.pid)
            group_ids = _signal_groups(group_ids, signal.SIGTERM)
            deadline = time.monotonic() + KILL_GRACE_SECONDS
            while group_ids and time.monotonic() < deadline:
                time.sleep(0.005)
                self._leader.poll()
                group_ids = _signal_groups(group_ids, 0)
        finally:
            _signal_groups(group_ids, signal.SIGKILL)
            unregister_process_group(self._leader.pid)
            os.close(self.output_fd)
            if self._pidfd is not None:
                os.close(self._pidfd)
            self._leader.wait()

    def _create_selector(self, *, include_pidfd: bool = True) -> selectors.BaseSelector:
        selector = _Selector()
        if self._is_output_open:
            selector.register(self.output_fd, selectors.EVENT_READ)
        if include_pidfd and self._pidfd is not None:
            selector.register(self._pidfd, selectors.EVENT_READ)
        return selector

    def _forward_chunk(
        self, selector: selectors.BaseSelector, on_bytes: Callable[[bytes], object], timeout: float
    ) -> bool:
        if not any(key.fd == self.output_fd for key, _ in selector.select(timeout)):
            return False
        try:
            chunk = os.read(self.output_fd, _READ_SIZE)
        except OSError:  # How Linux reports the end of a terminal's output.
            chunk = b""
        if chunk:
            on_bytes(chunk)
        else:
            self._is_output_open = False
            selector.unregister(self.output_fd)
        return bool(chunk)

    def _drain_output(self, on_bytes: Callable[[bytes], object]) -> None:
        if not self._is_output_open:
            return
        deadline = time.monotonic() + _DRAIN_SECONDS
        remaining_reads = 32  # Enough to empty the pipe, however slow the receiver is.
        with self._create_selector(include_pidfd=False) as selector:
            while remaining_reads and self._forward_chunk(
                selector, on_bytes, max(0.0, deadline - time.monotonic())
            ):
                remaining_reads -= time.monotonic() > deadline


def start_process(
    argv: Sequence[str],
    directory: Path,
    environment: Mapping[str, str],
    *,
    stdin: str | IO[bytes] | None = None,
    stderr: IO[bytes] | None = None,
) -> ProcessSession:
    """Start `argv` in a new session with no terminal. By default stderr shares stdout's pipe."""
    environment, run_token = add_run_token(environment)
    with ExitStack() as stack:
        if not isinstance(stdin, str):
            stdin_fd = stdin.fileno() if stdin else subprocess.DEVNULL
        else:  # Use a file: writing to a pipe would block.
            import tempfile

            file = stack.enter_context(tempfile.TemporaryFile())
            file.write(stdin.encode())
            file.seek(0)
            stdin_fd = file.fileno()
        read_fd, write_fd = os.pipe()
        stack.callback(os.close, write_fd)
        try:
            leader = subprocess.Popen(
                argv,
                cwd=directory,
                env=environment,
                stdin=stdin_fd,
                stdout=write_fd,
                stderr=stderr or write_fd,
                start_new_session=True,
            )
        except BaseException:
            os.close(read_fd)
            raise
        return ProcessSession(leader, read_fd, run_token)


def _open_pidfd(pid: int) -> int | None:
    """Return a descriptor that becomes readable when `pid` exits, or None if unsupported."""
    if sys.platform == "linux":
        with suppress(OSError, AttributeError):
            return os.pidfd_open(pid)
    return None


def _signal_groups(group_ids: set[int], signal_number: int) -> set[int]:
    """Send `signal_number` to each group and return the ids of those that still exist."""
    live_group_ids = set()
    for group_id in group_ids:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group_id, signal_number)
            live_group_ids.add(group_id)
    return live_group_ids
