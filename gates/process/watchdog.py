"""Kill the registered process groups if this process dies without cleanup, as on SIGKILL.

A helper shell reads the current group ids from a pipe, which closes when this process exits.
"""

import os
import subprocess
import threading
from contextlib import suppress
from functools import cache

_WATCHDOG_SCRIPT = """
while read -r line; do groups=$line; done
[ -n "$groups" ] || exit 0
for group in $groups; do kill -s TERM -- "-$group"; done
sleep 1
for group in $groups; do kill -s KILL -- "-$group"; done
"""
_lock = threading.Lock()
_group_ids: set[int] = set()


def register_process_group(group_id: int) -> None:
    with _lock:
        _group_ids.add(group_id)
        _send_group_ids()


def unregister_process_group(group_id: int) -> None:
    with _lock:
        _group_ids.discard(group_id)
        _send_group_ids()


def _send_group_ids() -> None:
    with suppress(OSError):  # Gates can run without the watchdog.
        _, write_fd = _start_watchdog()
        os.write(write_fd, f"{' '.join(map(str, _group_ids))}\n".encode())


@cache
def _start_watchdog() -> tuple[subprocess.Popen[bytes], int]:
    read_fd, write_fd = os.pipe()
    with open(read_fd, "rb") as pipe:
        shell = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG_SCRIPT],
            stdin=pipe,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={"PATH": os.defpath},
            start_new_session=True,
        )
    return shell, write_fd
