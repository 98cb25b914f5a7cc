"""On-disk copies of the four files from before an agent session, for recovery from a killed run."""

from pathlib import Path

from scaffold.documents.build import Build
from scaffold.documents.loader import find_build_error, parse_document_text
from scaffold.documents.models import Document
from scaffold.status.run_state import get_run_file_name, get_run_file_path
from scaffold.storage.files import read_text_or_empty, write_file
from scaffold.storage.project import get_checkout_stamp, is_inside_project, prepare_local_path

PRE_SESSION_DIRECTORY = "before-turn"
_REPLACED_DIRECTORY = "replaced"
_PENDING_MARKER = f"{PRE_SESSION_DIRECTORY}/unjudged"


def back_up_documents(build: Build) -> None:
    for document in build.documents.values():
        backup_path = _get_backup_path(build, PRE_SESSION_DIRECTORY, document.path)
        write_file(backup_path, document.text, durable=False)
    write_file(
        _resolve_run_file(build, _PENDING_MARKER), get_checkout_stamp(build.root), durable=False
    )


def clear_pending_backup(build: Build) -> None:
    """Mark the session as checked. The copies remain, so that the user can compare them."""
    _resolve_run_file(build, _PENDING_MARKER).unlink(missing_ok=True)


def load_pending_backup(build: Build) -> Build | None:
    """Return the build as backed up by a killed run, or None.

    The checkout stamp excludes backups that came from a cloned repository.
    """
    backup_stamp = read_text_or_empty(_resolve_run_file(build, _PENDING_MARKER))
    if backup_stamp != get_checkout_stamp(build.root):
        return None
    backup = build.replace_documents(
        *(_read_backup_document(build, document) for document in build.documents.values())
    )
    return None if find_build_error(backup) else backup


def restore_file(build: Build, path: str, content: bytes | None) -> None:
    """Write `content` to `path`, or delete it if None.

    The current content is backed up first, since it may be the user's work.
    """
    target = build.root / path
    if target.is_file():
        write_file(
            _get_backup_path(build, _REPLACED_DIRECTORY, path), target.read_bytes(), durable=False
        )
    if content is None or not is_inside_project(build.root, path):
        target.unlink(missing_ok=True)
    if content is not None:
        write_file(target, content)


def get_backup_directory(build: Build, name: str) -> str:
    return str(get_run_file_path(build, name).relative_to(build.root))


def _read_backup_document(build: Build, document: Document) -> Document:
    text = read_text_or_empty(_get_backup_path(build, PRE_SESSION_DIRECTORY, document.path))
    return parse_document_text(document.kind, document.path, text)


def _get_backup_path(build: Build, subdirectory: str, path: str) -> Path:
    return _resolve_run_file(build, f"{subdirectory}/{Path(path).name}.txt")


def _resolve_run_file(build: Build, name: str) -> Path:
    return prepare_local_path(build.root, get_run_file_name(build, name))
