"""Content digests for detecting file changes."""

import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import Any

from scaffold.storage.files import MAX_TEXT_BYTES

EXECUTABLE_SUFFIX = "+x"
DIRECTORY_DIGEST = "folder"
_MIN_OPENSSL_BYTES = 32_768


def hash_file(path: Path | str) -> str | None:
    """Return git's blob id of `path`, with `EXECUTABLE_SUFFIX` if executable, or None."""
    try:
        file_stat = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISLNK(file_stat.st_mode):
        return hash_blob(os.fsencode(os.readlink(path)))
    if not stat.S_ISREG(file_stat.st_mode):
        return DIRECTORY_DIGEST
    digest = _start_blob_digest(file_stat.st_size)
    with open(path, "rb", buffering=0) as file:
        while chunk := file.read(1 << 16):
            digest.update(chunk)
    return str(digest.hexdigest()) + (EXECUTABLE_SUFFIX if file_stat.st_mode & stat.S_IXUSR else "")


def hash_blob(content: bytes) -> str:
    """Return git's SHA-1 blob id of `content`."""
    digest = _start_blob_digest(len(content))
    digest.update(content)
    return str(digest.hexdigest())


def _start_blob_digest(size: int) -> Any:
    """Return a SHA-1 object that has consumed git's header for a blob of `size` bytes.

    `hashlib` loads OpenSSL, which pays off only for large blobs.
    """
    header = b"blob %d\0" % size
    if size < _MIN_OPENSSL_BYTES:
        with suppress(ImportError):
            from _sha1 import sha1  # type: ignore[import-not-found]

            return sha1(header)
    import hashlib

    return hashlib.sha1(header, usedforsecurity=False)


def hash_with_converted_line_endings(path: str) -> str:
    """Return the blob id of the text file `path` with CRLF as LF or, if it has none, LF as CRLF.

    Return "" for any other file.
    """
    file_stat = os.lstat(path)
    if not stat.S_ISREG(file_stat.st_mode) or file_stat.st_size > MAX_TEXT_BYTES:
        return ""
    content = Path(path).read_bytes()
    if b"\0" in content:
        return ""
    old, new = (b"\r\n", b"\n") if b"\r\n" in content else (b"\n", b"\r\n")
    return hash_blob(content.replace(old, new))


def hash_plan(path: Path) -> str | None:
    """Return the digest of a plan file, or of all markdown files under a directory of specs."""
    if not path.is_dir():
        return hash_file(path)
    return hash_blob(
        repr([hash_file(spec_path) for spec_path in sorted(path.rglob("*.md"))]).encode()
    )
