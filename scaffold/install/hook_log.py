"""Record when each hook last ran in this checkout, because agents skip hooks silently."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from scaffold.storage.project import STATE_DIRECTORY, get_local_directory, prepare_local_path

HOOK_LOG_DIRECTORY = "hooks"


class HookRun(NamedTuple):
    timestamp: float
    failure: str


def is_scaffold_project(root: Path) -> bool:
    """Return whether `root` uses scaffold. Hooks write no files in a project that does not."""
    return (root / STATE_DIRECTORY).is_dir()


def record_hook_run(root: Path, agent: str, event: str, failure: str = "") -> None:
    if is_scaffold_project(root):
        with suppress(OSError):
            path = prepare_local_path(root, _make_log_name(agent, event))
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(failure.encode(errors="replace"))


def read_last_hook_run(root: Path, agent: str, event: str) -> HookRun | None:
    path = get_local_directory(root) / _make_log_name(agent, event)
    if path.is_symlink() or not path.is_file():
        return None
    return HookRun(path.stat().st_mtime, path.read_bytes().decode(errors="replace"))


def _make_log_name(agent: str, event: str) -> str:
    return f"{HOOK_LOG_DIRECTORY}/{agent}-{event}"
