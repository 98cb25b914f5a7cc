"""Detect file changes from `stat` results, without reading the files."""

import os

FileStamp = tuple[int, ...]  # The ctime comes first.

# The worst-case timestamp resolution of most file systems, and of FAT.
_FINE_RESOLUTION_NS = 20_000_000
_COARSE_RESOLUTION_NS = 2_000_000_000
_EXFAT_TICK_NS = 10_000_000  # A timestamp that is a multiple of this may have been rounded.


def make_file_stamp(file_stat: os.stat_result) -> FileStamp:
    """Return a value that changes when the file is written, replaced or has its mode changed."""
    return file_stat.st_ctime_ns, file_stat.st_mtime_ns, file_stat.st_ino, file_stat.st_size


def is_stamp_stable(stamp: FileStamp, start_ns: int) -> bool:
    """Return whether every write since `start_ns` changes `stamp`, which makes it safe to cache.

    Two writes within the file system's timestamp resolution can leave the same stamp.
    """
    ctime_ns = stamp[0]
    resolution_ns = _FINE_RESOLUTION_NS if ctime_ns % _EXFAT_TICK_NS else _COARSE_RESOLUTION_NS
    return ctime_ns < start_ns - resolution_ns
