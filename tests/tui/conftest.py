import os

import pytest

from tests.tui.sample_build import create_showcase_project


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def showcase(tmp_path):
    return create_showcase_project(tmp_path / "my project")


@pytest.fixture
def editor_arguments(tmp_path, monkeypatch):
    """Install a fake editor, and return a function that reads the arguments it received."""
    editor, arguments_file = tmp_path / "my editor", tmp_path / "arguments"
    editor.write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" > "{arguments_file}"\n')
    os.chmod(editor, 0o755)
    monkeypatch.setenv("EDITOR", f"'{editor}'")
    return lambda: arguments_file.read_text().splitlines() if arguments_file.exists() else None
