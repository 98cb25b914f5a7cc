"""Load file contents by digest, substituting a short placeholder for large or binary files."""

import os
import stat
import tempfile
from collections.abc import Iterable
from pathlib import Path

from scaffold.languages.syntax import MAX_SOURCE_BYTES
from scaffold.progress.tree_digests import get_blob_id, read_blob_content, read_uncommitted_backup
from scaffold.storage.digests import hash_blob
from scaffold.storage.git import GitError, run_git

_MAX_BINARY_BYTES = 10_000
_BLOB_BATCH_SIZE = 64


class BlobStore:
    def __init__(self, root: Path, project_root: Path) -> None:
        """Read from the repository at `root`, and from the backups of `project_root`."""
        self._root = root
        self._project_root = project_root
        self._cache: dict[str, bytes | None] = {}

    def prefetch_blobs(self, requested_digests: Iterable[str | None]) -> None:
        """Fetch `requested_digests` in batches, which is much faster than one git call each."""
        blobs = {get_blob_id(digest) for digest in requested_digests if digest} - self._cache.keys()
        small_blobs = []
        for blob, size in self._query_sizes(sorted(blobs)):
            if size is None:
                self._cache[blob] = self.read_backup(blob)
            elif size > MAX_SOURCE_BYTES:
                self._cache[blob] = make_blob_placeholder(blob)
            else:
                small_blobs.append((blob, size))
        for start in range(0, len(small_blobs), _BLOB_BATCH_SIZE):
            self._read_batch(small_blobs[start : start + _BLOB_BATCH_SIZE])

    def read_blob(self, digest: str) -> bytes | None:
        """Return the content from git or the planning-time copies, or None if neither has it."""
        self.prefetch_blobs([digest])
        return self._cache[get_blob_id(digest)]

    def read_backup(self, digest: str) -> bytes | None:
        return read_uncommitted_backup(self._project_root, digest)

    def read_working_file(self, path: str, digest: str) -> bytes:
        """Return the content of `path` on disk, with line endings as git would store them."""
        blob = get_blob_id(digest)
        if not os.path.lexists(self._root / path):  # The path is outside a sparse checkout.
            return self.read_blob(digest) or make_blob_placeholder(blob)
        file_stat = os.lstat(self._root / path)
        if stat.S_ISDIR(file_stat.st_mode) or file_stat.st_size > MAX_SOURCE_BYTES:
            return make_blob_placeholder(blob)
        content = read_blob_content(self._root / path)
        normalized = content.replace(b"\r\n", b"\n")
        if normalized != content and hash_blob(normalized) == blob:
            return normalized
        return _elide_large_binary(content, blob)

    def merge_blobs(self, ours: str, ancestor: str, theirs: str) -> str | None:
        """Return the digest of a three-way merge, or None on a conflict."""
        self.prefetch_blobs((ours, ancestor, theirs))
        with tempfile.TemporaryDirectory() as directory:
            for index, digest in enumerate((ours, ancestor, theirs)):
                if (content := self.read_blob(digest)) is None:
                    return None
                Path(directory, str(index)).write_bytes(content)
            try:
                merged = run_git(Path(directory), "merge-file", "--stdout", "0", "1", "2")
            except GitError:
                return None
        blob = hash_blob(merged)
        self._cache[blob] = merged
        return blob + theirs.removeprefix(get_blob_id(theirs))

    def _query_sizes(self, blobs: list[str]) -> Iterable[tuple[str, int | None]]:
        self._cache.update(dict.fromkeys(blobs))
        object_ids = [blob for blob in blobs if blob.isalnum()]
        if not object_ids:
            return
        output = run_git(
            self._root, "cat-file", "--batch-check", stdin="\n".join(object_ids).encode()
        )
        for blob, line in zip(object_ids, output.splitlines(), strict=True):
            _, kind, *size = line.split()
            yield blob, int(size[0]) if kind == b"blob" else None

    def _read_batch(self, blobs: list[tuple[str, int]]) -> None:
        request = "\n".join(blob for blob, _ in blobs).encode()
        output, end = run_git(self._root, "cat-file", "--batch", stdin=request), -1
        for blob, size in blobs:
            start = output.index(b"\n", end + 1) + 1
            end = start + size
            self._cache[blob] = _elide_large_binary(output[start:end], blob)


def make_blob_placeholder(digest: str) -> bytes:
    """Return short bytes that look binary and differ whenever the real content differs."""
    return b"\0" + get_blob_id(digest).encode()


def _elide_large_binary(content: bytes, blob: str) -> bytes:
    is_large_binary = len(content) > _MAX_BINARY_BYTES and b"\0" in content
    return make_blob_placeholder(blob) if is_large_binary else content
