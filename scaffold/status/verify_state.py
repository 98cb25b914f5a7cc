"""A lock file through which a running `verify` is visible to other processes."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from scaffold.documents.build import Build
from scaffold.status.run_state import get_run_file_name, get_run_file_path
from scaffold.storage.project import prepare_local_path

VERIFY_LOCK_FILE = "verify.lock"


@contextmanager
def announce_verification(build: Build) -> Iterator[None]:
    """Hold a shared lock during the block. In a read-only project, nothing is announced."""
    with ExitStack() as stack:
        with suppress(OSError):
            path = prepare_local_path(build.root, get_run_file_name(build, VERIFY_LOCK_FILE))
            path.parent.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_SH)
            os.utime(descriptor)  # Records the start time, and notifies file watchers.
        yield


def read_verification_start(build: Build) -> float | None:
    """Return when the running `verify` of `build` started, or None if none is running."""
    with suppress(OSError), get_run_file_path(build, VERIFY_LOCK_FILE).open("rb") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return os.fstat(lock.fileno()).st_mtime
    return None
