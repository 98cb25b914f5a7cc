"""Track which agent session owns which doc. Hooks import this: keep imports light.

Claims are local to a checkout. If they are lost, `session reanimate DOC` creates a new one.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from scaffold.agents.registry import list_enclosing_agents, read_agent_session_ids
from scaffold.core.clock import get_local_date
from scaffold.core.errors import ScaffoldError
from scaffold.memory.layout import MemoryLayout
from scaffold.storage.files import lock_directory, write_file
from scaffold.storage.project import ensure_local_directory, get_local_directory
from scaffold.storage.schema import read_local_record

_SESSION_OVERRIDE_VARIABLE = "SCAFFOLD_SESSION"
_MAX_STORED_CLAIMS = 200
_CLAIM_SCHEMA = {
    "doc": str,
    "owner": str,
    "day": str,
    "base": str,
    "seen": [str],
    "flushed": bool,
    "flushed_messages?": int,
}


class SessionClaim(NamedTuple):
    doc: str
    owner: str  # Empty for a terminal, or an agent that has no session id.
    day: str  # The date of last use.
    base: str = ""  # The commit that the session began at.
    seen: tuple[str, ...] = ()  # Digests of the user's turns at the agent's last read.
    flushed: bool = False
    flushed_message_count: int = 0  # The number of messages that the last flush covered.


def is_inside_agent() -> bool:
    return bool(list_enclosing_agents() or read_agent_session_ids())


def resolve_owner_id(session_id: str = "") -> str:
    """Combine all session ids, because a child agent inherits its parent's id."""
    ids = {session_id, *read_agent_session_ids()} - {""}
    return os.environ.get(_SESSION_OVERRIDE_VARIABLE) or " ".join(sorted(ids))


def find_own_claim(layout: MemoryLayout, session_id: str = "") -> SessionClaim | None:
    """Return this session's claim if its doc exists. Hooks pass their `session_id`."""
    owners = {session_id, resolve_owner_id(session_id)} - {""} or {""}
    claim = next((claim for claim in reversed(load_claims(layout)) if claim.owner in owners), None)
    return claim if claim and (layout.root / claim.doc).is_file() else None


def find_claim(layout: MemoryLayout, doc_path: Path | None) -> SessionClaim | None:
    """Return the claim on `doc_path` if given, otherwise this session's claim."""
    if doc_path:
        return _claim_named_doc(layout, doc_path)
    claim = find_own_claim(layout)
    if claim and not claim.owner:
        other_docs = [
            other.doc
            for other in load_claims(layout)
            if not (other.owner or other.flushed or other.doc == claim.doc)
            and other.day == str(get_local_date())
            and (layout.root / other.doc).is_file()
        ]
        if other_docs:
            message = f"The session doc is ambiguous: {claim.doc} or {other_docs[-1]}."
            raise ScaffoldError(
                message, fix=f"Give --doc, or set {_SESSION_OVERRIDE_VARIABLE} in each session."
            )
    return claim


def require_claim(layout: MemoryLayout, doc_path: Path | None) -> SessionClaim:
    if claim := find_claim(layout, doc_path):
        return claim
    fix = "Start one with `scaffold session new TITLE`, or `scaffold session reanimate DOC`."
    raise ScaffoldError("This session has no doc, or another session has taken it over.", fix=fix)


def make_claim(layout: MemoryLayout, doc_path: Path) -> SessionClaim:
    return SessionClaim(layout.format_path(doc_path), resolve_owner_id(), str(get_local_date()))


def resolve_doc_path(layout: MemoryLayout, doc_path: Path) -> Path:
    """Resolve `doc_path` against the working directory, the root or the sessions directory."""
    sessions_directory = layout.sessions_directory.resolve()
    for base in (Path.cwd(), layout.root, layout.sessions_directory):
        path = (base / doc_path).resolve()
        if path.is_file() and path.suffix == ".md" and path.is_relative_to(sessions_directory):
            return layout.sessions_directory / path.relative_to(sessions_directory)
    fix = f"Name a markdown file under {layout.format_path(layout.sessions_directory)}/."
    raise ScaffoldError("There is no such session doc.", fix=fix, path=doc_path)


@contextmanager
def lock_claims(layout: MemoryLayout) -> Iterator[None]:
    """Hold this from reading a claim until its doc is written, to exclude a takeover."""
    with lock_directory(ensure_local_directory(layout.root)):
        yield


def save_claim(layout: MemoryLayout, claim: SessionClaim) -> None:
    """Store `claim`, replacing any claim with the same doc or owner."""
    with lock_claims(layout):
        other_claims = [
            other
            for other in load_claims(layout)[-_MAX_STORED_CLAIMS:]
            if other.doc != claim.doc and not (claim.owner and other.owner == claim.owner)
        ]
        records = list(
            map(_serialize_claim, (*other_claims, claim._replace(day=str(get_local_date()))))
        )
        write_file(_get_store_path(layout), json.dumps(records), durable=False)


def load_claims(layout: MemoryLayout) -> list[SessionClaim]:
    """Return all claims, least recently used first."""
    records = read_local_record(_get_store_path(layout), [_CLAIM_SCHEMA])
    return list(map(_deserialize_claim, records or ()))


def _serialize_claim(claim: SessionClaim) -> dict[str, Any]:
    return {
        "doc": claim.doc,
        "owner": claim.owner,
        "day": claim.day,
        "base": claim.base,
        "seen": claim.seen,
        "flushed": claim.flushed,
        "flushed_messages": claim.flushed_message_count,
    }


def _deserialize_claim(record: dict[str, Any]) -> SessionClaim:
    return SessionClaim(
        doc=record["doc"],
        owner=record["owner"],
        day=record["day"],
        base=record["base"],
        seen=tuple(record["seen"]),
        flushed=record["flushed"],
        flushed_message_count=record.get("flushed_messages", 0),
    )


def _claim_named_doc(layout: MemoryLayout, doc_path: Path) -> SessionClaim:
    new_claim = make_claim(layout, resolve_doc_path(layout, doc_path))
    existing_claim = next(
        (claim for claim in load_claims(layout) if claim.doc == new_claim.doc), new_claim
    )
    if new_claim.owner and existing_claim.owner not in ("", new_claim.owner):
        fix = "Start a doc with `scaffold session new`, or claim this one with `session reanimate`."
        raise ScaffoldError("Another session is writing to this doc.", fix=fix, path=new_claim.doc)
    return existing_claim._replace(owner=new_claim.owner or existing_claim.owner)


def _get_store_path(layout: MemoryLayout) -> Path:
    return get_local_directory(layout.root) / "sessions.json"
