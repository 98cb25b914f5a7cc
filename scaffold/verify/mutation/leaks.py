"""Detect when a gate in the sandbox may still use the real tree or stale build output."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from gates.environment import add_project_programs, build_gate_environment
from gates.shell.parser import list_simple_commands
from scaffold.documents.models import Gate
from scaffold.isolation.sandbox import Sandbox
from scaffold.languages.file_types import is_python_path
from scaffold.languages.registry import get_language
from scaffold.languages.syntax import MAX_SOURCE_BYTES
from scaffold.markdown.inline import format_code_span
from scaffold.verify.sandbox_gates import join_gate_commands

# These stop Python from importing the hook that redirects editable installs to the sandbox.
_DISABLES_STARTUP_HOOK = re.compile(r"PYTHONPATH=|python[\d.]* -[IE]|\benv -i")
_PRINT_SITE_DIRS = (
    "import site; print(*site.getsitepackages(), site.getusersitepackages(), sep='\\n')"
)
_OUTPUT_DIRECTORIES = {"dist", "build", "out", "lib"}
_COMPILED_SUFFIXES = {
    ".py": (".pyc",),
    **dict.fromkeys((".ts", ".tsx", ".mts"), (".js", ".mjs", ".cjs")),
}
_NON_EXECUTED_PATH = re.compile(
    r"\.(md|mdx|rst|log|jsonl)$|(^|/)\.(claude|codex|idea|vscode|mcp\.json)"
)


class _Leak(NamedTuple):
    reason: str
    affected_directory: Path  # The leak affects real files under this directory.
    python_only: bool = False


class LeakDetector:
    """Find the ways in which `gates` could reach outside `sandbox`."""

    def __init__(self, sandbox: Sandbox, gates: Sequence[Gate]) -> None:
        self._sandbox = sandbox
        self._repository_root = sandbox.real_repository_root
        self._dependencies = [self._repository_root / path for path in sandbox.dependencies]
        self._gates = gates
        self._environment = add_project_programs(
            build_gate_environment() | sandbox.environment, sandbox.root, "."
        )
        self._real_path_pattern = re.compile(
            rf"(?=({re.escape(str(self._repository_root))}(?![\w.-])[^'\"\n]*))"
        )

    def find_leak_reason(self, path: str, gates: Sequence[Gate]) -> str | None:
        """Return why `gates` passing with `path` reverted may be meaningless, or None."""
        if compiler_and_output := get_language(path).compiler_and_output:
            compiler, output_directory = compiler_and_output
            for gate in gates:
                script = join_gate_commands(gate)
                if output_directory in script and compiler not in script:
                    return f"gate {gate.id} runs build output that may be stale"
        real_path = self._sandbox.real_root / path
        for leak in self._leaks:
            applies_to_file = is_python_path(path) or not leak.python_only
            if applies_to_file and real_path.is_relative_to(leak.affected_directory):
                return leak.reason
        return self._find_stale_output(PurePosixPath(path))

    @cached_property
    def _leaks(self) -> list[_Leak]:
        return [
            *self._iter_install_leaks(),
            *self._iter_program_leaks(),
            *self._iter_file_leaks(),
        ]

    def _iter_install_leaks(self) -> Iterator[_Leak]:
        scripts = "\n".join(map(join_gate_commands, self._gates))
        for directory in self._find_site_directories():
            is_copied = any(map(directory.is_relative_to, self._dependencies))
            is_redirected = is_copied or not _DISABLES_STARTUP_HOOK.search(scripts)
            link_patterns = () if is_redirected else ("*.pth", "*.egg-link", "_*.py")
            for file in (file for pattern in link_patterns for file in directory.glob(pattern)):
                for real_path in self._iter_real_paths(_read_source_text(file)):
                    reason = f"an editable install ({file.name}) points into the real tree"
                    source_directory = real_path if real_path.is_dir() else real_path.parent
                    yield _Leak(reason, source_directory, python_only=True)
            for file in directory.glob("*.dist-info/direct_url.json"):
                with suppress(ValueError, KeyError, TypeError):
                    record = json.loads(_read_source_text(file))
                    is_editable = record["dir_info"].get("editable")
                    install_url = "" if is_editable else unquote(record["url"])
                    for real_path in self._iter_real_paths(install_url):
                        reason = f"{file.parent.stem} is installed from the real tree"
                        yield _Leak(reason, real_path, python_only=True)

    def _find_site_directories(self) -> set[Path]:
        """Return the site directories of the project's environments and the gates' interpreters."""
        directories = {
            site
            for environment_directory in self._dependencies
            for site in environment_directory.glob("lib/*/site-packages")
        }
        interpreter_paths = {
            os.path.join(os.path.dirname(program), "python3") for program in self._program_paths
        }
        for python in filter(os.path.isfile, interpreter_paths):
            with suppress(OSError, subprocess.SubprocessError):
                output = subprocess.check_output(
                    [python, "-c", _PRINT_SITE_DIRS], cwd="/", env=self._environment, timeout=20
                )
                directories.update(map(Path, os.fsdecode(output).splitlines()))
        return directories

    def _iter_program_leaks(self) -> Iterator[_Leak]:
        for program in self._program_paths:
            if any(self._iter_real_paths(os.path.realpath(program))):
                name = format_code_span(os.path.basename(program))
                yield _Leak(f"{name} on PATH is a program in the real tree", self._repository_root)

    def _iter_file_leaks(self) -> Iterator[_Leak]:
        for path in self._sandbox.files:
            if _NON_EXECUTED_PATH.search(path):
                continue
            if any(self._iter_real_paths(_read_source_text(self._repository_root / path))):
                reason = f"{format_code_span(path)} has an absolute path into the real tree"
                yield _Leak(reason, self._repository_root)
                return

    @cached_property
    def _program_paths(self) -> set[str]:
        """Absolute paths of the programs that the gates run."""
        commands = (
            argv for gate in self._gates for argv in list_simple_commands(join_gate_commands(gate))
        )
        names = {"python3", *(argv[0] for argv in commands if argv)}
        lookup_names = (name for name in names if "/" not in name or os.path.isabs(name))
        resolved_paths = (
            shutil.which(name, path=self._environment.get("PATH")) for name in lookup_names
        )
        return {path for path in resolved_paths if path and os.path.isabs(path)}

    def _iter_real_paths(self, text: str) -> Iterator[Path]:
        """Yield real-tree paths in `text`, except dependencies, which the build did not change."""
        if str(self._repository_root) not in text:
            return
        for path in map(Path, self._real_path_pattern.findall(text)):
            if not any(map(path.is_relative_to, self._dependencies)):
                yield path

    def _find_stale_output(self, source: PurePosixPath) -> str | None:
        output_names = {
            source.stem + suffix for suffix in _COMPILED_SUFFIXES.get(source.suffix, ())
        }
        candidates = (PurePosixPath(path) for path in self._sandbox.files if source.stem in path)
        output_directories = _OUTPUT_DIRECTORIES.difference(source.parts)
        for path in candidates:
            is_in_output_directory = not output_directories.isdisjoint(path.parts)
            if path.name in output_names or (path.name == source.name and is_in_output_directory):
                return f"{format_code_span(str(path))} may be stale build output of the file"
        return None


def _read_source_text(file: Path) -> str:
    with suppress(OSError):
        if file.is_file() and file.stat().st_size < MAX_SOURCE_BYTES:
            content = file.read_bytes()
            return "" if b"\0" in content else content.decode(errors="replace")
    return ""
