"""The log file of each gate's last run in this checkout."""

import re
from pathlib import Path

from scaffold.documents.build import Build
from scaffold.documents.models import Gate
from scaffold.storage.files import read_regular_file
from scaffold.storage.project import get_build_local_name, get_local_directory, prepare_local_path


def prepare_gate_log_directory(build: Build) -> Path | None:
    """Return the directory for gate logs, or None if the project is read-only."""
    try:
        return prepare_local_path(build.root, _get_directory_name(build))
    except OSError:
        return None


def get_gate_log_name(gate: Gate) -> str:
    return f"{re.sub(r'[^A-Za-z0-9.]', '_', gate.id)}.log"


def read_gate_log_tail(build: Build, gate: Gate, max_lines: int) -> list[str]:
    """Return the last `max_lines` lines of the log, or [] if it is missing.

    Symlinks are not followed, because a cloned repository can contain one.
    """
    path = (
        get_local_directory(build.root.resolve())
        / _get_directory_name(build)
        / get_gate_log_name(gate)
    )
    try:
        content = read_regular_file(path) if path.resolve() == path else b""
    except OSError:
        return []
    tail = content.rstrip().rsplit(b"\n", max_lines)[-max_lines:] if content.strip() else []
    return [line.decode(errors="replace") for line in tail]


def _get_directory_name(build: Build) -> str:
    return get_build_local_name(build.name, "logs")
