"""Find the directories that `unittest discover` skips because they have no `__init__.py`."""

import os
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from scaffold.languages.workspace import Workspace, quote_path_arguments

_NON_TEST_DIRECTORIES = {"node_modules", "venv", "env", "build", "dist", "site-packages"}
_NON_TEST_DIRECTORIES |= {"fixtures", "data", "testdata", "examples", "samples", "vendor"}


def build_discover_commands(workspace: Workspace, start: PurePosixPath) -> list[str]:
    """Return the arguments of each `python -m` run needed to reach every test under `start`."""
    return [_format_discover_command(workspace, path) for path in _list_starts(workspace, start)]


def explain_undiscovered_tests(workspace: Workspace, commands: Sequence[Sequence[str]]) -> str:
    """Return which tests the `unittest discover` runs among `commands` skip, or ""."""
    starts = [
        PurePosixPath(argv[argv.index("-s") + 1] if "-s" in argv[:-1] else "")
        for argv in commands
        if list(argv[:2]) == ["unittest", "discover"]
    ]
    for path in (path for start in starts for path in _list_starts(workspace, start)):
        if path not in starts:
            return (
                f"unittest does not discover the tests in `{path}`. Add `__init__.py` to each"
                f" directory down to it, or add `python3 -m"
                f" {_format_discover_command(workspace, path)}` to the gate."
            )
    return ""


def _list_starts(workspace: Workspace, start: PurePosixPath) -> list[PurePosixPath]:
    """Return, for each test file, the highest directory from which discovery reaches it."""
    starts = set()
    for path in _iter_test_files(workspace, start):
        directory = path.parent
        while directory != start and workspace.has_file(f"{directory}/__init__.py"):
            directory = directory.parent
        starts.add(directory)
    return sorted(starts) or [start]


def _iter_test_files(workspace: Workspace, start: PurePosixPath) -> Iterator[PurePosixPath]:
    base = workspace.root / workspace.relative_path
    for directory, subdirectories, names in os.walk(base / start):
        subdirectories[:] = [
            name for name in subdirectories if name[0] != "." and name not in _NON_TEST_DIRECTORIES
        ]
        for name in names:
            if name.startswith("test") and name.endswith(".py"):
                path = PurePosixPath(os.path.relpath(os.path.join(directory, name), base))
                if "def test" in workspace.read_files(str(path)):
                    yield path
    for path in workspace.planned_paths:
        if path.match("test*.py") and path.is_relative_to(workspace.relative_path / start):
            relative_path = path.relative_to(workspace.relative_path)
            if _NON_TEST_DIRECTORIES.isdisjoint(relative_path.parts):
                yield relative_path


def _format_discover_command(workspace: Workspace, start: PurePosixPath) -> str:
    if not start.parts:
        return "unittest discover"
    packages = (start, *start.parents[:-1])
    is_importable = all(workspace.has_file(f"{path}/__init__.py") for path in packages)
    return f"unittest discover -s {quote_path_arguments([start])}{' -t .' * is_importable}"
