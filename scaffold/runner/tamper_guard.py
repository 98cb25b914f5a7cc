"""Detect and revert an agent's changes to the build's documents and records.

The trusted state is held in memory, where the agent cannot modify it.
"""

from collections.abc import Callable, Iterator
from pathlib import Path

from scaffold.core.errors import ScaffoldError
from scaffold.core.text import format_list
from scaffold.documents.build import SEAL_FILE_NAME, SIGNOFFS_FILE_NAME, Build
from scaffold.documents.editor.patch import (
    ensure_single_marker,
    replace_document_text,
    set_step_statuses,
)
from scaffold.documents.loader import CLOSED_FILE_NAME, BuildLocation, find_build_error, read_build
from scaffold.documents.models import Document, Step, StepStatus
from scaffold.markdown.lines import split_lines
from scaffold.progress.build_updates import sync_resume_marker, update_progress
from scaffold.progress.complete import CompletionResult
from scaffold.progress.edit_steps import reopen_steps
from scaffold.progress.run_history import get_run_history_name
from scaffold.progress.seal.create import add_steps_to_seal, create_seal_from_commit
from scaffold.progress.seal.diff import find_seal_violations
from scaffold.progress.seal.model import Seal, get_seal_path, read_seal, serialize_seal
from scaffold.runner.backups import (
    PRE_SESSION_DIRECTORY,
    back_up_documents,
    clear_pending_backup,
    get_backup_directory,
    load_pending_backup,
    restore_file,
)
from scaffold.runner.models import RunStopped, StopReason
from scaffold.storage.files import read_text_file, write_file
from scaffold.storage.project import get_local_directory, prepare_local_path
from scaffold.storage.transaction import recover_transaction


class TamperGuard:
    def __init__(
        self,
        location: BuildLocation,
        on_message: Callable[[str], None],
        similar_build: Build | None = None,
    ) -> None:
        """Load the files as trusted, except for changes made by the agent of a killed run.

        Documents that `similar_build` has with the same text are not parsed again.
        """
        self._on_message = on_message
        self.build = _read_uncached_build(location, similar_build)
        self.added_step_ids: set[str] = set()
        self.revert_messages: list[str] = []  # Included in the prompt of the next session.
        if backup := load_pending_backup(self.build):
            self._recover_from_killed_run(backup)
        if parse_error := find_build_error(self.build):
            raise parse_error
        self.seal = read_seal(self.build)
        self._trusted_records = self._read_state_records()
        self._trusted_history = _read_bytes_if_exists(self._history_path)
        _require_intact_seal(self.build, self.seal)

    def begin_session(self) -> None:
        self.revert_messages = []
        self._trusted_history = _read_bytes_if_exists(self._history_path)
        back_up_documents(self.build)

    def end_session(self) -> None:
        """Keep the agent's blocks, notes, added steps and optional drops; revert other records."""
        if _read_bytes_if_exists(self._history_path) != self._trusted_history:
            name = get_run_history_name(self.build)
            write_file(prepare_local_path(self.build.root, name), self._trusted_history or b"")
        self.check_integrity()

    def apply_completion_result(self, result: CompletionResult) -> None:
        """Update the trusted statuses from `result`, not from the files on disk."""
        statuses = {refusal.step_id: StepStatus.TODO for refusal in result.rejected}
        statuses |= {step.id: StepStatus(step.status) for step in (*result.proven, *result.written)}
        progress = set_step_statuses(self.build.progress, statuses)
        self.build = sync_resume_marker(self.build.replace_documents(progress))
        self.check_integrity()

    def check_integrity(self) -> None:
        """Revert untrusted changes, and raise `RunStopped` if sealed content changed.

        Call this after running gates too, since they execute the agent's code.
        """
        previous = self.build
        current = self._reload_documents(previous)
        new_steps = [step for step in current.steps if step.id not in previous.steps_by_id]
        violations = [
            *_iter_sealed_field_changes(previous, current),
            *self._revert_forged_records(current, new_steps),
        ]
        self.added_step_ids |= {step.id for step in new_steps}
        self.build = self._revert_status_changes(previous, current)
        clear_pending_backup(self.build)
        if violations:
            backup_directory = get_backup_directory(current, PRE_SESSION_DIRECTORY)
            backup_hint = f"The four files from before the session are in {backup_directory}."
            message = "Sealed content changed during the agent's session."
            raise RunStopped(StopReason.SEAL_BROKEN, message, "\n".join((*violations, backup_hint)))

    def _recover_from_killed_run(self, backup: Build) -> None:
        """Reset newly completed steps to written, not todo: the user may have done them."""
        current = self._reload_documents(backup)
        done_step_ids = {step.id for step in backup.steps if step.status == StepStatus.DONE}
        newly_done_steps = [
            step
            for step in current.steps
            if step.status == StepStatus.DONE and step.id not in done_step_ids
        ]
        self.build = _write_statuses(
            current, {step.id: StepStatus.WRITTEN for step in newly_done_steps}
        )
        clear_pending_backup(self.build)
        if changes := "\n".join(_iter_sealed_field_changes(backup, current)):
            message = "Sealed content has changed since a run was killed during an agent session."
            raise RunStopped(
                StopReason.SEAL_BROKEN, message, f"{changes}\nIf you made these changes, run again."
            )

    def _reload_documents(self, previous: Build) -> Build:
        """Reread the documents, restoring from `previous` any that is missing or unparsable."""
        recover_transaction(previous.root)
        documents = []
        for document in previous.documents.values():
            current = reread_document(previous, document)
            if current is None and document.text:
                restore_file(previous, document.path, document.text.encode())
                self._report_revert(
                    f"{document.path} was deleted or broken, and has been restored."
                )
            documents.append(current or document)
        return previous.replace_documents(*documents)

    def _revert_forged_records(self, current: Build, new_steps: list[Step]) -> Iterator[str]:
        if self._restore_record(CLOSED_FILE_NAME, None):
            self._report_revert("Only a person can close a build, so the build is open again.")
        disk_records = self._read_state_records()
        for name in sorted(disk_records.keys() | self._trusted_records.keys()):
            if self._restore_record(name, self._trusted_records.get(name)) and name in disk_records:
                description = (
                    "A sign-off" if name == SIGNOFFS_FILE_NAME else current.get_state_path(name)
                )
                yield f"{description} was recorded or altered, and has been reverted."
        disk_seal = _try_read_seal(current)
        if self.seal and new_steps:
            self.seal = add_steps_to_seal(current, self.seal, new_steps)
        if disk_seal != self.seal:
            trusted_content = self.seal and serialize_seal(self.seal).encode()
            restore_file(current, get_seal_path(current), trusted_content or None)
            if disk_seal and not _is_seal_only_outdated(disk_seal, self.seal):
                yield "The seal was rewritten, as by an approval, and has been restored."

    def _revert_status_changes(self, previous: Build, current: Build) -> Build:
        previous_statuses = {step.id: step.status for step in previous.steps}
        changed_steps = {
            step: previous_statuses.get(step.id, StepStatus.TODO)
            for step in current.steps
            if step.status
            not in (StepStatus.BLOCKED, previous_statuses.get(step.id, StepStatus.TODO))
            and not (step.optional and step.status == StepStatus.DROPPED)
        }
        if dropped_steps := [step for step in changed_steps if step.status == StepStatus.DROPPED]:
            reopen_steps(current, [step.id for step in dropped_steps])
            current = self._reload_documents(current)
            step_list = format_list(
                [f"{step.id} ({step.reason or 'no reason'})" for step in dropped_steps]
            )
            self._report_revert(
                f"Only a person can drop a step, so step {step_list} is open again."
            )
        statuses_by_value = {status.value: status for status in StepStatus}
        statuses = {
            step.id: statuses_by_value.get(previous_status, StepStatus.TODO)
            for step, previous_status in changed_steps.items()
        }
        return _write_statuses(current, statuses)

    def _read_state_records(self) -> dict[str, bytes]:
        """Read the records stored beside the seal.

        Any of them, such as a sign-off, can waive a gate.
        """
        paths = self._get_record_path(SEAL_FILE_NAME).parent.glob("*.json")
        return {
            path.name: path.read_bytes()
            for path in paths
            if path.name not in (SEAL_FILE_NAME, CLOSED_FILE_NAME)
        }

    def _restore_record(self, file_name: str, content: bytes | None) -> bool:
        differs = _read_bytes_if_exists(self._get_record_path(file_name)) != content
        if differs:
            restore_file(self.build, self.build.get_state_path(file_name), content)
        return differs

    def _report_revert(self, message: str) -> None:
        self.revert_messages.append(message)
        self._on_message(message)

    def _get_record_path(self, file_name: str) -> Path:
        return self.build.root / self.build.get_state_path(file_name)

    @property
    def _history_path(self) -> Path:
        return get_local_directory(self.build.root) / get_run_history_name(self.build)


def _read_uncached_build(location: BuildLocation, similar_build: Build | None) -> Build:
    if similar_build:
        build = Build(location.root, location.name, similar_build.documents.values())
        documents = [reread_document(build, document) for document in build.documents.values()]
        if all(documents):
            return build.replace_documents(*filter(None, documents))
    return read_build(location, use_cache=False)


def _require_intact_seal(build: Build, seal: Seal | None) -> None:
    changes = [violation.summary for violation in find_seal_violations(build, seal)]
    unapproved_amendments = [
        amendment for amendment in (seal.amendments if seal else ()) if amendment.needs_confirmation
    ]
    changes += [
        f"Accepted unattended: {change}"
        for amendment in unapproved_amendments
        for change in amendment.changes
    ]
    if changes:
        raise RunStopped(
            StopReason.SEAL_BROKEN,
            "The files differ from the last seal that a person approved.",
            "\n".join(changes),
        )


def _iter_sealed_field_changes(previous: Build, current: Build) -> Iterator[str]:
    """Yield a message per change from `previous`, including steps and gates added after sealing."""
    has_same_plan = previous.checklist == current.checklist and previous.spec == current.spec
    if has_same_plan and _differs_only_in_status(previous, current):
        return
    reference_seal = create_seal_from_commit(previous, "")
    yield from (
        f"{violation.summary}." for violation in find_seal_violations(current, reference_seal)
    )
    for gate in current.gates:
        if gate.id not in reference_seal.gates:
            yield f"Gate {gate.id} was added, and the runner would execute it: {gate.spec.command}"


def _differs_only_in_status(previous: Build, current: Build) -> bool:
    return len(previous.steps) == len(current.steps) and all(
        old_step == new_step or old_step._replace(status=new_step.status) == new_step
        for old_step, new_step in zip(previous.steps, current.steps, strict=True)
    )


def _is_seal_only_outdated(disk_seal: Seal, trusted_seal: Seal | None) -> bool:
    """Return whether `disk_seal` differs only as after `audit --fix` or a hand-added step."""
    if trusted_seal is None:
        return False
    tables = (
        (disk_seal.steps, trusted_seal.steps),
        (disk_seal.gates, trusted_seal.gates),
        (disk_seal.files, trusted_seal.files),
    )
    entries_match = all(
        trusted_table.get(key, value) == value
        for disk_table, trusted_table in tables
        for key, value in disk_table.items()
    )
    return (
        entries_match
        and disk_seal.amendments == trusted_seal.amendments
        and disk_seal.dropped == trusted_seal.dropped
    )


def _write_statuses(build: Build, statuses: dict[str, StepStatus]) -> Build:
    """Write `statuses` to PROGRESS, leaving exactly one marker at the current step."""

    def edit_progress(latest_build: Build) -> Document:
        progress = set_step_statuses(latest_build.progress, statuses)
        return ensure_single_marker(progress, "") if len(progress.markers) != 1 else progress

    return update_progress(build, edit_progress)


def _try_read_seal(build: Build) -> Seal | None:
    try:
        return read_seal(build)
    except ScaffoldError:
        return None


def _read_bytes_if_exists(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def reread_document(build: Build, document: Document) -> Document | None:
    """Reread `document` from disk, or return None if it is missing or unparsable.

    The parse cache is not used, because the agent can write to it.
    """
    try:
        text = read_text_file(build.root / document.path)
    except (FileNotFoundError, ScaffoldError):
        return None
    is_progress = document.kind == "PROGRESS"
    candidates = (
        _iter_status_only_edits(build, text) if is_progress and text != document.text else ()
    )
    current = next((candidate for candidate in candidates if candidate.text == text), None)
    current = current or replace_document_text(document, text)
    is_invalid = current.parse_errors or (is_progress and not current.steps) or not text.strip()
    return None if is_invalid else current


def _iter_status_only_edits(build: Build, text: str) -> Iterator[Document]:
    """Yield PROGRESS as it would be if only statuses changed.

    A match with `text` avoids a parse.
    """
    old_lines, new_lines = split_lines(build.progress.text), split_lines(text)
    if len(old_lines) == len(new_lines):
        changed_lines = (
            (step, new_lines[step.line - 1])
            for step in build.steps
            if new_lines[step.line - 1] != old_lines[step.line - 1]
        )
        statuses = {
            step.id: status
            for step, line in changed_lines
            for status in StepStatus
            if status in line
        }
        yield (progress := set_step_statuses(build.progress, statuses))
        yield sync_resume_marker(build.replace_documents(progress)).progress
