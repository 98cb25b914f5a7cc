"""Distinguish claims made in this checkout from those added by a pull, merge or checkout."""

from functools import cache

from scaffold.documents.build import Build
from scaffold.documents.loader import parse_document_text
from scaffold.documents.models import Document
from scaffold.hooks.build_claims import collect_claims
from scaffold.storage.digests import hash_blob
from scaffold.storage.git import GitError, query_git, resolve_commit, run_git

_IN_PROGRESS_REFS = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REBASE_HEAD")
_MAX_REFLOG_ENTRIES = 50  # Each entry may reparse PROGRESS while the agent waits.


def filter_local_claims(build: Build, candidates: set[str], since: int) -> set[str]:
    """Return the `candidates` that originated in this checkout.

    Those are the claims added by a local commit at or after the timestamp `since`, and those that
    no other commit contains.
    """
    parse = cache(parse_document_text)

    @cache
    def find_claims_in(commit: str) -> set[str]:
        texts = {
            document: _read_document_at_commit(build, commit, document)
            for document in (build.progress, build.checklist)
        }
        changed_documents = (
            parse(document.kind, document.path, text)
            for document, text in texts.items()
            if text != document.text
        )
        return candidates & (collect_claims(build.replace_documents(*changed_documents)) or set())

    local_claims = candidates.difference(
        *map(find_claims_in, ("HEAD", *_find_external_commits(build)))
    )
    for commit, *parents in _list_local_commits(build, since):
        if local_claims == candidates:
            break
        local_claims |= find_claims_in(commit).difference(*map(find_claims_in, parents))
    return local_claims


def _read_document_at_commit(build: Build, commit: str, document: Document) -> str:
    try:
        content = run_git(build.root, "cat-file", "blob", f"{commit}:./{document.path}")
    except GitError:
        return ""
    return content.decode(errors="replace")


def _list_local_commits(build: Build, since: int) -> list[list[str]]:
    """Return `[commit, *parents]` for each commit created locally at or after `since`.

    The reflog distinguishes created commits from fetched ones.
    """
    options = ("--date=unix", "--format=%gd%x00%gs%x00%H %P", f"--max-count={_MAX_REFLOG_ENTRIES}")
    reflog = _run_git_log(build, "--walk-reflogs", *options, "HEAD", "--")
    return [
        hashes.split()
        for selector, subject, hashes in (
            entry.split("\0") for entry in reflog.split("\n") if entry
        )
        if subject.startswith("commit") and int(selector.partition("{")[2].rstrip("}")) >= since
    ]


def _find_external_commits(build: Build) -> list[str]:
    """Return the heads of unfinished merges, and commits whose file was checked out or squashed."""
    commits = [commit for ref in _IN_PROGRESS_REFS if (commit := resolve_commit(build.root, ref))]
    for document in (build.progress, build.checklist):
        blob = hash_blob(document.text.encode())
        search_options = (
            "--all",
            "--format=%H",
            f"--find-object={blob}",
            "--no-patch",
            "--max-count=2",
        )
        commits += _run_git_log(build, *search_options, "--", document.path).split()
    return commits


def _run_git_log(build: Build, *arguments: str) -> str:
    return query_git(build.root, "log", "--no-show-signature", *arguments) or ""
