"""The programs that run scripts and tasks, and the options that they share."""

from collections.abc import Sequence
from posixpath import join, normpath

SHELLS = ("bash", "sh", "zsh", "source", ".")
PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_DIRECTORY_OPTIONS = ("-C", "--directory", "--prefix", "--dir", "--cwd")


def apply_directory_options(arguments: Sequence[str], directory: str) -> tuple[list[str], str]:
    """Return `arguments` without options such as `-C DIR`, and the directory that they select."""
    remaining = list(arguments)
    for option in _DIRECTORY_OPTIONS:
        if option in remaining[:-1]:
            index = remaining.index(option)
            directory = normpath(join(directory, remaining[index + 1]))
            del remaining[index : index + 2]
    return remaining, directory
