"""The result of comparing a file's imports with its manifest."""

from typing import NamedTuple

from scaffold.languages.file_snapshot import FileSnapshot
from scaffold.languages.file_types import get_file_stem, iter_parent_directories, join_path
from scaffold.languages.memoize import memoize_per_run


class UndeclaredImport(NamedTuple):
    package: str
    line: int
    manifest: str  # The file that should declare `package`.


def find_nearest_file(snapshot: FileSnapshot, path: str, *names: str) -> str | None:
    """Return the file with one of `names` in the nearest parent directory of `path`."""
    candidates = (
        join_path(directory, name) for directory in iter_parent_directories(path) for name in names
    )
    return next(filter(snapshot.files.__contains__, candidates), None)


@memoize_per_run(max_size=2)
def collect_path_stems(files: frozenset[str]) -> frozenset[str]:
    """Return the name of each directory in `files`, and the stem of each file."""
    return frozenset(get_file_stem(part) for path in files for part in path.split("/"))
