"""Validate and store proposals submitted by an agent or a model."""

from collections.abc import Callable
from datetime import date
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from scaffold.core.errors import ScaffoldError
from scaffold.core.secrets import redact_secrets
from scaffold.llm.client import format_validation_error
from scaffold.memory.assistant import connect_assistant
from scaffold.memory.daily_log import iter_log_blocks, resolve_log_path
from scaffold.memory.entry_changes import (
    MEMORY_DESTINATIONS,
    EntryChange,
    InvalidEntryChangeError,
    find_matching_entry,
    resolve_destination,
)
from scaffold.memory.layout import MemoryLayout, require_memory_layout
from scaffold.memory.reflect.proposals import (
    Proposal,
    ProposalAction,
    load_proposal_store,
    make_proposal,
    save_proposal_store,
)
from scaffold.memory.reflect.review import PendingProposals, list_pending_proposals
from scaffold.memory.reflect.scan import (
    DEFAULT_REFLECT_DAYS,
    get_reflect_start_date,
    read_destination_entries,
)
from scaffold.memory.sections import is_placeholder_text
from scaffold.memory.sessions.ownership import lock_claims
from scaffold.memory.summary import parse_json_object
from scaffold.storage.files import read_text_or_empty


class Suggestion(BaseModel):
    model_config = ConfigDict(extra="forbid")

    action: ProposalAction
    destination: str
    text: str
    date: date
    replaces: list[str] = []


class Suggestions(BaseModel):
    proposals: list[Suggestion]


def run_reflect(
    root: Path,
    days: int = DEFAULT_REFLECT_DAYS,
    *,
    offline: bool = False,
    on_progress: Callable[[str], None] = lambda _: None,
) -> PendingProposals:
    """Return the pending proposals, after requesting more from a model if one is available."""
    layout, pending = require_memory_layout(root), list_pending_proposals(root, days)
    log_paths = sorted(
        {block.path for block in iter_log_blocks(layout, get_reflect_start_date(days))}
    )
    assistant = connect_assistant(
        root, on_progress, offline=offline or pending.has_submitted or not log_paths
    )
    if not assistant:
        return pending
    model_input = _build_model_input(layout, log_paths, pending)
    valid_proposals = []
    for suggestion in assistant.request_reply("reflect", model_input, Suggestions).proposals:
        try:
            valid_proposals.append(_validate_suggestion(layout, suggestion))
        except InvalidEntryChangeError as error:
            on_progress(f"Skipped the model's proposal {suggestion.text!r}. {error.message}")
    return _store_proposals(layout, valid_proposals, days)


def submit_proposals(
    root: Path, text: str, source_name: str = "", days: int = DEFAULT_REFLECT_DAYS
) -> PendingProposals:
    """Store the proposals in the JSON `text`. If any is invalid, none is stored."""
    layout = require_memory_layout(root)
    try:
        suggestions = Suggestions.model_validate(parse_json_object(text, source_name))
    except ValidationError as error:
        message = f"{format_validation_error(error)}."
        fix = 'Give {"proposals": [{"action", "destination", "text", "date", "replaces"}]}.'
        raise ScaffoldError(message, fix=fix, path=source_name or None) from None
    return _store_proposals(
        layout,
        [_validate_suggestion(layout, suggestion) for suggestion in suggestions.proposals],
        days,
    )


def _validate_suggestion(layout: MemoryLayout, suggestion: Suggestion) -> Proposal:
    destination = resolve_destination(suggestion.destination)
    log_path = resolve_log_path(layout, suggestion.date)
    text = redact_secrets(suggestion.text.strip())
    if not log_path.is_file():
        fix = "Give the date of the log that the proposal comes from."
        raise InvalidEntryChangeError(f"There is no log for {suggestion.date}.", fix=fix)
    if is_placeholder_text(text) or bool(suggestion.replaces) != (suggestion.action == "merge"):
        fix = 'Give every proposal a "text", and give "replaces" with a merge only.'
        raise InvalidEntryChangeError(
            f"The {suggestion.action} proposal for {destination} is incomplete.", fix=fix
        )
    existing_entries = read_destination_entries(layout)[destination]
    is_close = suggestion.action == "close"
    replaces = tuple(
        find_matching_entry(existing_entries, description).text
        for description in suggestion.replaces
    )
    text = find_matching_entry(existing_entries, text).title if is_close else text
    change = EntryChange(destination, text, is_close, replaces)
    return make_proposal(change, str(suggestion.date), layout.format_path(log_path))


def _store_proposals(
    layout: MemoryLayout, new_proposals: list[Proposal], days: int
) -> PendingProposals:
    with lock_claims(layout):
        store = load_proposal_store(layout)
        pending_by_id = {
            proposal.id: proposal
            for proposal in (*store.submitted, *new_proposals)
            if proposal.id not in store.resolved_ids
        }
        save_proposal_store(layout, store._replace(submitted=list(pending_by_id.values())))
    return list_pending_proposals(layout.root, days)._replace(has_submitted=True)


def _build_model_input(
    layout: MemoryLayout, log_paths: list[Path], pending: PendingProposals
) -> str:
    paths = [*map(layout.resolve_file, MEMORY_DESTINATIONS), *log_paths]
    file_blocks = [
        f'<file path="{layout.format_path(path)}">\n{read_text_or_empty(path)}\n</file>'
        for path in paths
    ]
    proposal_lines = "".join(
        f"- {proposal.action} {proposal.destination}: {proposal.text}\n"
        for proposal in pending.proposals
    )
    return "\n\n".join([*file_blocks, f"<already-proposed>\n{proposal_lines}</already-proposed>"])
