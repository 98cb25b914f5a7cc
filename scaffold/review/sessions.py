"""Run critics side by side, and check that they only read."""

import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager

from scaffold.core.errors import ScaffoldError
from scaffold.core.text import format_list
from scaffold.progress.digest_cache import DigestCache, Digests
from scaffold.progress.workspace import hash_workspace_files
from scaffold.review.critics import CriticBackend, ReplyT
from scaffold.review.spec import ReviewSpec


def request_replies(
    spec: ReviewSpec,
    backend: CriticBackend,
    prompts: Mapping[str, str],
    reply_type: type[ReplyT],
    on_reply: Callable[[str, ReplyT], None],
) -> dict[str, ReplyT]:
    """Send each of `prompts` to its own session, and return the replies under the same keys.

    The first failure cancels the other sessions.
    """
    cancel = threading.Event()
    with forbid_file_changes(spec, backend), ThreadPoolExecutor(len(prompts)) as pool:
        try:
            futures = {
                pool.submit(backend.request_reply, prompt, reply_type, cancel): key
                for key, prompt in prompts.items()
            }
            for future in as_completed(futures):
                on_reply(futures[future], future.result())
        finally:
            cancel.set()
    return {key: future.result() for future, key in futures.items()}


@contextmanager
def forbid_file_changes(spec: ReviewSpec, backend: CriticBackend) -> Iterator[None]:
    """Raise `ScaffoldError` if files change in the block. A custom command has no sandbox."""
    before = {} if backend.is_read_only else _hash_reviewed_files(spec)
    yield
    after = {} if backend.is_read_only else _hash_reviewed_files(spec)
    if changed_paths := sorted({path for path, _ in before.items() ^ after.items()}):
        path_list = format_list(changed_paths)
        message = f"A critic must only read, but {path_list} changed during the review."
        raise ScaffoldError(message, fix="Inspect the changes, and pass a read-only --command.")


def _hash_reviewed_files(spec: ReviewSpec) -> Digests:
    """Hash the project's files and the spec, which git may ignore."""
    return hash_workspace_files(spec.root) | DigestCache(spec.root).get_digests([spec.path])
