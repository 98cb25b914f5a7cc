"""Write several files atomically.

Each file is staged in the local directory, and writing a journal commits them. If the process dies
while they are being renamed, the next command completes the transaction.
"""

import errno
import os
from collections.abc import Mapping
from pathlib import Path

from scaffold.core.errors import ScaffoldError
from scaffold.storage.files import (
    commit_staged_file,
    lock_directory,
    read_text_or_empty,
    stage_file,
    validate_text_for_write,
    write_file,
)
from scaffold.storage.project import get_checkout_stamp, get_local_directory, prepare_local_path

JOURNAL_NAME = "pending/journal"


def commit_transaction(
    root: Path, texts: Mapping[str, str], *, expected_texts: Mapping[str, str]
) -> None:
    """Write `texts` by path, all or none.

    Raise ScaffoldError if a file no longer matches `expected_texts` ("" for a missing file).
    """
    for path, text in texts.items():
        validate_text_for_write(root / path, text)
    with lock_directory(root):
        recover_transaction(root)
        for index, (path, text) in enumerate(texts.items()):
            stage_file(root / path, text, prepare_local_path(root, f"pending/{index}"))
        for path in texts:
            _require_writable((root / path).resolve().parent)
        entries = [f"{_hash_target(root / path)} {path}" for path in texts]
        for path, text in expected_texts.items():
            if read_text_or_empty(root / path) != text:
                message = "Another program changed the file, so nothing was written."
                raise ScaffoldError(message, fix="Run the command again.", path=path)
        journal = prepare_local_path(root, JOURNAL_NAME)
        write_file(journal, "\0".join((get_checkout_stamp(root), *entries)))
        _apply_staged_files(root, journal, dict(enumerate(texts)))


def recover_transaction(root: Path) -> None:
    """Complete an interrupted transaction, skipping files that were edited since.

    If a file was edited and none has been renamed yet, the whole transaction is abandoned.
    """
    journal = get_local_directory(root) / JOURNAL_NAME
    if not journal.exists():
        return
    with lock_directory(root):
        stamp, *entries = read_text_or_empty(journal).split("\0")
        if not entries or stamp != get_checkout_stamp(root):
            return
        pending_entries = {
            entry_index: entry
            for entry_index, entry in enumerate(entries)
            if journal.with_name(str(entry_index)).exists()
        }
        unedited_paths = {
            index: path
            for index, (digest, _, path) in (
                (entry_index, entry.partition(" "))
                for entry_index, entry in pending_entries.items()
            )
            if digest == _hash_target(root / path)
        }
        is_abandoned = len(unedited_paths) < len(pending_entries) == len(entries)
        _apply_staged_files(root, journal, {} if is_abandoned else unedited_paths)


def _apply_staged_files(root: Path, journal: Path, paths: Mapping[int, str]) -> None:
    for index, path in paths.items():
        commit_staged_file(journal.with_name(str(index)), (root / path).resolve())
    journal.unlink()


def _hash_target(path: Path) -> str:
    from scaffold.storage.digests import hash_file

    return str(hash_file(path.resolve()))


def _require_writable(directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    if not os.access(directory, os.W_OK):
        raise PermissionError(errno.EACCES, "The directory is not writable", str(directory))
