"""Write changes to a build: PROGRESS alone, or several documents in one transaction."""

from collections.abc import Callable

from scaffold.documents.build import Build
from scaffold.documents.editor.patch import append_decision_note, set_resume_pointer
from scaffold.documents.loader import reload_build
from scaffold.documents.models import Document
from scaffold.documents.parse_cache import store_cached_document
from scaffold.progress.resume_point import format_marker_pointer
from scaffold.progress.seal.model import Seal, get_seal_path, serialize_seal
from scaffold.storage.files import lock_directory, update_file
from scaffold.storage.transaction import commit_transaction


def update_progress(build: Build, edit: Callable[[Build], Document]) -> Build:
    """Reload `build` under the lock, apply `edit` to PROGRESS and move the resume marker."""

    def apply_edit(_: str) -> str:
        nonlocal build
        build = reload_build(build)
        build = sync_resume_marker(build.replace_documents(edit(build)))
        return build.progress.text

    with lock_directory(build.root):
        update_file(build.root / build.progress.path, apply_edit)
        store_cached_document(build.root, build.progress)
    return build


def commit_build(before: Build | None, after: Build, seal: Seal | None) -> None:
    """Atomically write `seal` and the documents that differ between `before` and `after`."""
    old_texts = (
        {document.path: document.text for document in before.documents.values()} if before else {}
    )
    changed_documents = [
        document
        for document in after.documents.values()
        if document.text != old_texts.get(document.path)
    ]
    texts = {document.path: document.text for document in changed_documents}
    expected_texts = {path: old_texts.get(path, "") for path in texts}
    if seal:
        texts[get_seal_path(after)] = serialize_seal(seal)
    commit_transaction(after.root, texts, expected_texts=expected_texts)
    for document in changed_documents:
        store_cached_document(after.root, document)


def sync_resume_marker(build: Build) -> Build:
    return build.replace_documents(set_resume_pointer(build.progress, format_marker_pointer(build)))


def append_dated_note(build: Build, text: str, step_id: str | None = None) -> Document:
    from scaffold.core.clock import get_local_date
    from scaffold.core.secrets import redact_secrets

    step_suffix = f", step {step_id}" if step_id else ""
    note = f"{get_local_date()}{step_suffix}: {redact_secrets(text)}"
    return append_decision_note(build.progress, note)
