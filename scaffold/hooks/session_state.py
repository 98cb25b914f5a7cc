"""Per-session record of the claims that predate an agent session or were already reported to it."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from scaffold.install.hook_log import HOOK_LOG_DIRECTORY
from scaffold.storage.cache import read_cache, write_cache
from scaffold.storage.project import get_local_directory, prepare_local_path
from scaffold.storage.schema import matches_schema

CLAIMS_SCHEMA = {str: set | None}
_SESSIONS_DIRECTORY = f"{HOOK_LOG_DIRECTORY}/sessions"
_MAX_SESSIONS = 200


class SessionBaseline(NamedTuple):
    started_at: int
    claims: dict[str, set[str] | None]  # Keyed by build name; None if that build could not be read.


def read_session_baseline(root: Path, session_id: str) -> SessionBaseline | None:
    cached = read_cache(root, _make_cache_key(session_id))
    return SessionBaseline(*cached) if matches_schema(cached, (int, CLAIMS_SCHEMA)) else None


def create_session_baseline(
    root: Path, session_id: str, claims: dict[str, set[str] | None]
) -> None:
    save_session_baseline(root, session_id, SessionBaseline(int(time.time()), claims))
    _prune_old_sessions(root)


def save_session_baseline(root: Path, session_id: str, baseline: SessionBaseline) -> None:
    write_cache(root, _make_cache_key(session_id), tuple(baseline))


def _make_cache_key(session_id: str) -> str:
    return f"{_SESSIONS_DIRECTORY}/{session_id.encode(errors='replace').hex()[-200:]}"


def _prune_old_sessions(root: Path) -> None:
    with suppress(OSError):
        if len(os.listdir(get_local_directory(root) / _SESSIONS_DIRECTORY)) > _MAX_SESSIONS:
            session_files = sorted(
                prepare_local_path(root, _SESSIONS_DIRECTORY).iterdir(), key=os.path.getmtime
            )
            for path in session_files[: _MAX_SESSIONS // 2]:
                path.unlink()
