"""Proposed changes to domain files, and their local store."""

import json
from pathlib import Path
from typing import Any, Literal, NamedTuple

from scaffold.memory.entry_changes import EntryChange
from scaffold.memory.layout import MemoryLayout
from scaffold.memory.naming import make_short_id
from scaffold.memory.similarity import normalize_entry_text
from scaffold.storage.files import write_file
from scaffold.storage.project import ensure_local_directory, get_local_directory
from scaffold.storage.schema import read_local_record

ProposalAction = Literal["add", "merge", "close"]
_PROPOSAL_SCHEMA = (str, str, str, str, str, str, [str], str, str)
_STORE_SCHEMA = ([_PROPOSAL_SCHEMA], [str])


class Proposal(NamedTuple):
    """A proposed change. `id` is a content hash, so it is stable between commands."""

    id: str
    action: ProposalAction
    destination: str
    text: str
    date: str  # The date of the source.
    source: str  # path:line
    replaces: tuple[str, ...] = ()  # The entries that a merge supersedes.
    queue_item: str = ""  # The Extract Queue item to resolve in the source log.
    note: str = ""  # The rationale, or the error that blocks approval.

    @property
    def change(self) -> EntryChange:
        return EntryChange(self.destination, self.text, self.action == "close", self.replaces)


class ProposalStore(NamedTuple):
    """Local review state. If it is lost, rejected proposals are only proposed again."""

    submitted: list[Proposal]  # From an agent or a model; others are recomputed.
    resolved_ids: list[str]


def make_proposal(
    change: EntryChange, date: str, source: str, *, queue_item: str = "", note: str = ""
) -> Proposal:
    action: ProposalAction = "close" if change.close else "merge" if change.replaces else "add"
    content = (
        action,
        change.destination,
        *map(normalize_entry_text, (change.text, *change.replaces)),
    )
    proposal_id = make_short_id("\n".join((*content, queue_item and date)), 6)
    return Proposal(
        proposal_id,
        action,
        change.destination,
        change.text,
        date,
        source,
        change.replaces,
        queue_item,
        note,
    )


def load_proposal_store(layout: MemoryLayout) -> ProposalStore:
    submitted, resolved_ids = read_local_record(_get_store_path(layout), _STORE_SCHEMA) or ([], [])
    return ProposalStore(list(map(_deserialize_proposal, submitted)), resolved_ids)


def save_proposal_store(layout: MemoryLayout, store: ProposalStore) -> None:
    ensure_local_directory(layout.root)
    submitted = list(map(_serialize_proposal, store.submitted))
    write_file(_get_store_path(layout), json.dumps([submitted, store.resolved_ids]))


def _serialize_proposal(proposal: Proposal) -> list[Any]:
    return [
        proposal.id,
        proposal.action,
        proposal.destination,
        proposal.text,
        proposal.date,
        proposal.source,
        proposal.replaces,
        proposal.queue_item,
        proposal.note,
    ]


def _deserialize_proposal(values: list[Any]) -> Proposal:
    proposal_id, action, destination, text, date, source, replaces, queue_item, note = values
    return Proposal(
        id=proposal_id,
        action=action,
        destination=destination,
        text=text,
        date=date,
        source=source,
        replaces=tuple(replaces),
        queue_item=queue_item,
        note=note,
    )


def _get_store_path(layout: MemoryLayout) -> Path:
    return get_local_directory(layout.root) / "proposals.json"
