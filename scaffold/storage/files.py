"""Bounded reads and atomic writes. Every write to a user's file goes through this module."""

import errno
import fcntl
import os
import stat
from _thread import get_ident
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path

from scaffold.core.errors import ScaffoldError

MAX_TEXT_BYTES = 20_000_000
LOCAL_DIRECTORY = ".scaffold/.local"
_LIMIT_DESCRIPTION = f"the limit of {MAX_TEXT_BYTES // 1_000_000} MB"
_MAX_UPDATE_ATTEMPTS = 5
_PIPE_WRITER_TIMEOUT_SECONDS = 2.0
_held_locks: set[tuple[int, str]] = set()


def decode_utf8(content: bytes, source_name: object) -> str:
    """Decode `content`, keeping its BOM and line endings so that it round-trips."""
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ScaffoldError(
            "The file is not UTF-8 text.", fix="Save it as UTF-8.", path=source_name, line=line
        ) from None


def read_text_file(path: Path) -> str:
    """Read `path` as UTF-8. Raise ScaffoldError if it is invalid or exceeds `MAX_TEXT_BYTES`."""
    return decode_utf8(read_regular_file(path, enforce_size_limit=True), path)


def read_regular_file(path: Path, *, enforce_size_limit: bool = False) -> bytes:
    """Return the bytes of `path`. Raise OSError for a pipe or device, which could block forever."""
    with open(path, "rb", buffering=0, opener=_open_nonblocking) as file:
        file_stat = os.fstat(file.fileno())
        if not stat.S_ISREG(file_stat.st_mode):
            raise OSError(errno.ESPIPE, "The path is a pipe or a device, not a file", str(path))
        if enforce_size_limit and file_stat.st_size > MAX_TEXT_BYTES:
            raise ScaffoldError(
                f"The file is over {_LIMIT_DESCRIPTION}.", fix="Split it.", path=path
            )
        return file.readall()


def open_input_file(path: Path) -> BufferedReader:
    """Open a user-supplied path, which may be a pipe. A pipe with no writer reads as empty."""
    import select

    file = open(path, "rb", opener=_open_nonblocking)  # noqa: SIM115
    if not file.seekable():
        select.select([file], [], [], _PIPE_WRITER_TIMEOUT_SECONDS)
    os.set_blocking(file.fileno(), True)
    return file


def _open_nonblocking(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NONBLOCK)


def validate_text_for_write(path: Path, text: str) -> None:
    """Raise ScaffoldError if `read_text_file` would reject `text` after it is written to `path`."""
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        message = "The new text of the file is not valid UTF-8, so nothing was written."
        raise ScaffoldError(message, fix="Pass the text as UTF-8.", path=path) from None
    if size > MAX_TEXT_BYTES:
        message = f"The file would be over {_LIMIT_DESCRIPTION}, so nothing was written."
        raise ScaffoldError(message, fix="Split it, or give less text.", path=path)


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Hold an exclusive, reentrant lock on `directory` against other processes and threads."""
    lock_key = (get_ident(), os.path.realpath(directory))
    if lock_key in _held_locks:
        yield
        return
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        _held_locks.add(lock_key)
        yield
    finally:
        _held_locks.discard(lock_key)
        os.close(descriptor)


def stage_file(path: Path, content: str | bytes, temp_path: Path, *, durable: bool = True) -> None:
    """Write `content` to `temp_path` with the permissions of `path`."""
    try:
        temp_path.parent.mkdir(parents=True, exist_ok=True)
        temp_path.unlink(missing_ok=True)
        with temp_path.open("xb") as file:
            if path.exists():
                os.fchmod(file.fileno(), path.stat().st_mode & 0o777)
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            if durable:
                os.fsync(file.fileno())
    except OSError as error:
        if os.path.lexists(temp_path):
            temp_path.unlink()
        raise OSError(error.errno, error.strerror, str(path)) from None


def write_file(path: Path, content: str | bytes, *, durable: bool = True) -> None:
    """Atomically replace `path`, following symlinks. `durable=False` skips fsync, for caches."""
    path = path.resolve()
    temp_path = _choose_temp_path(path)
    stage_file(path, content, temp_path, durable=durable)
    commit_staged_file(temp_path, path)


def create_file(path: Path, text: str) -> None:
    """Create `path`. On Linux it is linked only once complete, so a kill leaves no partial file."""
    validate_text_for_write(path, text)
    try:
        with open(os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
            # Any `src_dir_fd` makes this `linkat`, which follows the link in /proc.
            os.link(f"/proc/self/fd/{file.fileno()}", path, src_dir_fd=file.fileno())
    except FileExistsError:
        raise
    except (AttributeError, OSError):
        write_file(path, text)


def commit_staged_file(temp_path: Path, path: Path) -> None:
    """Rename `temp_path` to `path`, copying it first if it is on another file system."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        temp_path.replace(path)
    except OSError as error:
        if error.errno != errno.EXDEV:
            # Other staged files belong to a transaction that retries.
            if temp_path.suffix == ".tmp":
                temp_path.unlink(missing_ok=True)
            raise OSError(error.errno, error.strerror, str(path)) from None
        sibling_path = path.with_name(_make_temp_name())
        stage_file(path, temp_path.read_bytes(), sibling_path)
        sibling_path.replace(path)
        temp_path.unlink()


def update_file(path: Path, edit: Callable[[str], str]) -> str:
    """Apply `edit` to the text of `path` under a lock and return the new text.

    A missing file reads as empty. Editors ignore locks, so `edit` is rerun after a concurrent save.
    """
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    temp_path = _choose_temp_path(path)
    with lock_directory(path.parent):
        for _ in range(_MAX_UPDATE_ATTEMPTS):
            old_text = read_text_or_empty(path)
            new_text = edit(old_text)
            if new_text == old_text:
                return new_text
            validate_text_for_write(path, new_text)
            stage_file(path, new_text, temp_path)
            if read_text_or_empty(path) == old_text:
                commit_staged_file(temp_path, path)
                return new_text
            temp_path.unlink()
    raise ScaffoldError("Another program keeps changing the file.", fix="Try again.", path=path)


def read_text_or_empty(path: Path) -> str:
    try:
        return read_text_file(path)
    except FileNotFoundError:
        return ""


def _choose_temp_path(path: Path) -> Path:
    """Return a temporary path for `path`, in the git-ignored local directory if there is one."""
    for directory in path.parents:
        local_directory = f"{directory}/{LOCAL_DIRECTORY}"
        if (
            os.path.exists(f"{local_directory}/.gitignore")
            and os.path.realpath(local_directory) == local_directory
        ):
            if os.access(local_directory, os.W_OK):
                return Path(local_directory, _make_temp_name())
            break
    return path.with_name(_make_temp_name())


def _make_temp_name() -> str:
    return f".scaffold-{os.getpid()}-{get_ident()}.tmp"
