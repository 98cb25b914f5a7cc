"""Build the environment for a gate: the user's own, with pagers and prompts disabled."""

import os
import re
import sys
from functools import cache
from pathlib import Path

_NON_INTERACTIVE_VARIABLES = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GH_PAGER": "cat",
    "MANPAGER": "cat",
    "PSQL_PAGER": "cat",
    "SYSTEMD_PAGER": "cat",
    "AWS_PAGER": "",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_EDITOR": "false",
}
# These would make a result depend on the caller's window or shell options.
_CALLER_SPECIFIC_VARIABLES = ("COLUMNS", "LINES", "SHELLOPTS", "BASHOPTS", "CDPATH", "MAKELEVEL")
_GO_ENV_TIMEOUT_SECONDS = 30


def get_user_environment() -> dict[str, str]:
    """Return `os.environ` without the entries that uvx or pipx added to start this tool."""
    variables = dict(os.environ)
    if _is_tool_environment(sys.prefix):
        tool_prefix = os.path.realpath(sys.prefix)
        search_path = variables.get("PATH", os.defpath).split(os.pathsep)
        user_entries = [
            entry
            for entry in search_path
            if os.path.realpath(entry) != os.path.join(tool_prefix, "bin")
        ]
        variables["PATH"] = os.pathsep.join(user_entries)
        if os.path.realpath(variables.get("VIRTUAL_ENV", "/")) == tool_prefix:
            del variables["VIRTUAL_ENV"]
    return variables


def build_gate_environment(*, terminal: bool = False) -> dict[str, str]:
    """Return the environment variables for a gate; `terminal` is true if it runs on a pty."""
    variables = get_user_environment() | _NON_INTERACTIVE_VARIABLES
    for name in _CALLER_SPECIFIC_VARIABLES:
        variables.pop(name, None)
    if terminal:  # Programs skip their prompts when CI is set.
        variables.pop("CI", None)
        locale = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
        return variables | {"TERM": "xterm", "LC_ALL": locale}
    variables["CI"] = variables.get("CI") or "1"
    return variables


def add_project_programs(variables: dict[str, str], root: Path, directory: str) -> dict[str, str]:
    """Return `variables` with the project's installed programs first on PATH.

    These are the nearest virtual environment, unless one is activated, and every
    `node_modules/.bin`, from `directory` up to `root`.
    """
    relative_path = Path(os.path.relpath(root / directory, root))
    ancestors = [root.absolute() / path for path in (relative_path, *relative_path.parents)]
    is_activated = variables.get("VIRTUAL_ENV") or (
        variables.get("CONDA_DEFAULT_ENV", "base") != "base"
    )
    venv_directories = [
        ancestor / name / "bin"
        for ancestor in ancestors
        for name in (".venv", "venv")
        if not is_activated and os.path.isdir(ancestor / name / "bin")
    ]
    node_directories = filter(os.path.isdir, (path / "node_modules/.bin" for path in ancestors))
    entries = (*venv_directories[:1], *node_directories, variables.get("PATH", os.defpath))
    return variables | {"PATH": os.pathsep.join(map(str, entries))}


def read_go_flags(variables: dict[str, str], directory: Path) -> str | None:
    """Return the effective GOFLAGS, which `go env -w` may have set, or None if go cannot say."""
    import subprocess

    try:
        flags = subprocess.check_output(
            ["go", "env", "GOFLAGS"],
            cwd=directory,
            env=variables,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=_GO_ENV_TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    text = os.fsdecode(flags).strip()
    return text if re.fullmatch(r"(?:['\"]?--?\w.*)?", text) else None


def find_bash() -> str:
    return _search_path_for_bash(os.environ.get("PATH"))


@cache
def _search_path_for_bash(search_path: str | None) -> str:
    import shutil

    return os.path.abspath(shutil.which("bash", path=search_path) or "/bin/bash")


@cache
def _is_tool_environment(prefix: str) -> bool:
    """Return whether `prefix` is a virtual environment that uv or pipx created for this tool."""
    directory = Path(prefix).resolve()
    in_uv_cache = directory.parent.name.startswith(("archive-v", "environments-v", "builds-v"))
    receipt_names = ("uv-receipt.toml", "pipx_metadata.json")
    return in_uv_cache or any((directory / name).exists() for name in receipt_names)
