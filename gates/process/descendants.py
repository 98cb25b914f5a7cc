"""Find the process groups that a program started, including those that left its session."""

import os
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

_RUN_TOKEN_VARIABLE = "SCAFFOLD_STARTED_BY"


def add_run_token(environment: Mapping[str, str]) -> tuple[dict[str, str], str]:
    """Return `environment` with a new run token appended to those of outer runs, and the token."""
    run_token = os.urandom(8).hex()
    return {
        **environment,
        _RUN_TOKEN_VARIABLE: f"{environment.get(_RUN_TOKEN_VARIABLE, '')} {run_token}".strip(),
    }, run_token


def find_session_groups(session_id: int) -> set[int]:
    """Return the ids of all process groups in session `session_id`.

    `timeout` and shells with job control move their children to new groups.
    """
    group_ids = set()
    for pid in _list_pids():
        with suppress(OSError):
            if os.getsid(pid) == session_id:
                group_ids.add(os.getpgid(pid))
    return group_ids


def find_groups_with_token(run_token: str, leader_pid: int) -> set[int]:
    """Return the groups of processes whose environment contains `run_token` (Linux only).

    A daemon leaves the session but keeps its environment.
    """
    try:
        newest_pid = int(Path("/proc/loadavg").read_bytes().split()[-1])
    except (OSError, ValueError, IndexError):
        return set()
    group_ids = set()
    for pid in _list_pids() if newest_pid != leader_pid else ():
        # Process ids wrap around.
        started_after_leader = (
            leader_pid < pid <= newest_pid
            if leader_pid < newest_pid
            else not newest_pid < pid <= leader_pid
        )
        with suppress(OSError):
            if (
                started_after_leader
                and run_token.encode() in Path(f"/proc/{pid}/environ").read_bytes()
            ):
                group_ids.add(os.getpgid(pid))
    return group_ids


def _list_pids() -> list[int]:
    try:
        if sys.platform == "linux":
            names = os.listdir("/proc")
        else:
            names = subprocess.run(
                ["/bin/ps", "-Ao", "pid="], capture_output=True, text=True
            ).stdout.split()
    except OSError:
        return []
    return [int(name) for name in names if name.isdigit() and name != "0"]
