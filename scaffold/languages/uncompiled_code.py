"""Find the source files that a compiler never checked, because a dependency failed to compile."""

import re
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

# A package that has neither export data nor an error of its own was never compiled.
_GO_LIST_TEMPLATE = "{{if and .GoFiles (not .Export) (not .Error)}}{{.Dir}}{{end}}"
_LOCAL_CRATE_PATTERN = r"(\S+) v\S+ (?:\(proc-macro\) )?\((/.*?)\)(?: \(\*\))?$"


def list_uncompiled_paths(output: str, directory: Path, paths: Iterable[Path]) -> list[Path]:
    """Return the `paths` that go or cargo skipped in the run in `directory` that gave `output`."""
    go_directories = []
    if re.search(r"(?m)^\S+\.go:\d+:\d+: ", output):
        arguments = ("list", "-e", "-export", "-f", _GO_LIST_TEMPLATE, "./...")
        lines = _query_tool(directory, "go", *arguments)
        go_directories = [Path(line).resolve() for line in lines if line]
    rust_paths = list(_iter_dependent_rust_paths(output, directory))
    return [
        path
        for path in map(Path.resolve, paths)
        if (path.suffix == ".go" and path.parent in go_directories)
        or (path.suffix == ".rs" and any(map(path.is_relative_to, rust_paths)))
    ]


def _iter_dependent_rust_paths(output: str, directory: Path) -> Iterator[Path]:
    """Yield the sources of the crates and binaries that need a library which failed."""
    for name in re.findall(r"could not compile `(\w[\w-]*)` \(lib\)", output):
        arguments = ("tree", "--offline", "--workspace", "--prefix=none", "--edges=normal", "-i")
        for line in _query_tool(directory, "cargo", *arguments, name):
            if match := re.match(_LOCAL_CRATE_PATTERN, line):
                sources = ("src/main.rs", "src/bin") if match[1] == name else ("src",)
                yield from (Path(match[2], source).resolve() for source in sources)


def _query_tool(directory: Path, *argv: str) -> list[str]:
    """Return the lines that `argv` prints, or none if the gate reached the tool another way."""
    with suppress(FileNotFoundError):
        completed = subprocess.run(
            argv, cwd=directory, input="", capture_output=True, text=True, errors="replace"
        )
        return completed.stdout.splitlines()
    return []
