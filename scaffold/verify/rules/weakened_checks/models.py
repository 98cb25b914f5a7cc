"""Types and helpers shared by the detectors of weakened checks."""

from posixpath import join
from typing import NamedTuple

from scaffold.core.findings import RuleId
from scaffold.languages.file_types import get_directory
from scaffold.verify.context import FileChange, VerifyContext


class Weakening(NamedTuple):
    """One way in which a changed file checks less than it did."""

    rule: RuleId
    change: FileChange
    description: str  # A clause that follows "The build".
    line: int | None = None


def list_checkable_files(context: VerifyContext, directory: str) -> list[str]:
    """Return the files in directories that predate the build, relative to `directory`.

    A new directory may be meant for another runner, so excluding it is not a weakening.
    """
    prefix = join(directory, "").removeprefix("./")
    existing_directories = set(map(get_directory, context.files_before))
    paths = (
        path
        for path in context.files
        if path.startswith(prefix) and get_directory(path) in existing_directories
    )
    return sorted(path.removeprefix(prefix) for path in paths)
