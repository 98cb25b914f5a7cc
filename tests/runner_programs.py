"""The real test runners that `make runners` and `make agents` install."""

import os
import shutil
from pathlib import Path

import pytest

from tests.support import REPOSITORY_ROOT

_DIRECTORIES = (
    *(".runners-bin/node_modules/.bin", ".runners-bin/python/bin", ".runners-bin/conda/bin"),
    ".agents-bin/node_modules/.bin",
)
_SEARCH_PATH = os.pathsep.join(str(REPOSITORY_ROOT / name) for name in _DIRECTORIES)
_SYSTEM_PROGRAMS = {name: shutil.which(name) for name in ("cargo", "rustc", "rspec")}
_RUSTUP_HOME = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))


def link_runners(monkeypatch, home, *names):
    """Put only the programs `names` first on PATH, or skip the test if one is missing."""
    directory = home / "runners"
    directory.mkdir()
    for name in names:
        path = _SYSTEM_PROGRAMS.get(name) or shutil.which(name, path=_SEARCH_PATH)
        if path is None:
            pytest.skip(f"{name} is not installed; run `make runners`")
        (directory / name).symlink_to(path)
    monkeypatch.setenv("PATH", f"{directory}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("RUSTUP_HOME", _RUSTUP_HOME)
    monkeypatch.setenv("GOCACHE", str(REPOSITORY_ROOT / ".runners-bin/go-cache"))
    monkeypatch.setenv("npm_config_update_notifier", "false")
    monkeypatch.setenv("DO_NOT_TRACK", "1")
