"""Detect a make test target that would run no recipe, which `make -s` does not report."""

import os
import re
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from gates.shell.parser import strip_launchers
from gates.test_commands import TEST_TASK_PATTERN, CalledScript, list_gate_commands
from scaffold.languages.called_scripts import resolve_called_scripts

_QUERY_TIMEOUT_SECONDS = 30


def find_idle_make_target(script: str, directory: Path) -> str | None:
    """Return a test target that `script` calls and that make considers up to date."""
    idle_targets: list[str] = []

    def resolve_and_query(argv: Sequence[str], cwd: Path) -> list[CalledScript] | None:
        scripts = resolve_called_scripts(argv, cwd)
        make_argv = strip_launchers(argv)
        if scripts and make_argv[:1] == ["make"]:
            idle_targets.extend(
                target
                for target in make_argv[1:]
                if _may_be_idle(target, scripts[0]) and _is_up_to_date(make_argv, cwd)
            )
        return scripts

    list_gate_commands(script, directory, resolve_and_query)
    return next(iter(idle_targets), None)


def _may_be_idle(target: str, recipe: CalledScript) -> bool:
    """Return whether a path has the name of `target`, other than a program that it builds."""
    path = recipe.directory / target
    return bool(
        re.fullmatch(f"{TEST_TASK_PATTERN}|check|typecheck", target)
        and (path.is_dir() or (path.exists() and not os.access(path, os.X_OK)))
        and not re.search(rf"\.PHONY\b(?:.|\\\n)*\b{re.escape(target)}\b", recipe.source)
    )


def _is_up_to_date(argv: Sequence[str], directory: Path) -> bool:
    with suppress(OSError, subprocess.TimeoutExpired):  # The gate's own run reports these.
        query = subprocess.run(
            [*argv, "--question"],
            cwd=directory,
            input=b"",
            capture_output=True,
            timeout=_QUERY_TIMEOUT_SECONDS,
        )
        return query.returncode == 0
    return False
