import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.builds import BillingProject, PlannedProject
from tests.support import Project

pytest_plugins = ["tests.agent_programs"]

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

_TOOLS = ("git", "bash", "make", "node", "npm")
_TOOL_PATHS = {tool: path for tool in _TOOLS if (path := shutil.which(tool))}


@pytest.fixture(scope="session")
def tool_directory(tmp_path_factory):
    """A directory of links to the programs that tests may run, excluding the developer's agents."""
    directory = tmp_path_factory.mktemp("bin")
    for tool, path in _TOOL_PATHS.items():
        (directory / tool).symlink_to(path)
    for agent in ("claude", "codex"):
        (directory / agent).write_text(f"#!/bin/sh\necho '{agent}: not in tests' >&2\nexit 127\n")
        (directory / agent).chmod(0o755)
    return directory


@pytest.fixture(autouse=True)
def home(tmp_path_factory, tool_directory, monkeypatch):
    """Give every test an empty home directory and an environment without keys or settings."""
    directory = tmp_path_factory.mktemp("home")
    for name in [name for name in os.environ if not name.startswith("PYTEST_")]:
        monkeypatch.delenv(name)
    search_path = (Path(sys.executable).parent, tool_directory, "/usr/bin", "/bin")
    variables = {
        "HOME": str(directory),
        "PATH": os.pathsep.join(map(str, search_path)),
        "LANG": "C.UTF-8",
        "GIT_CONFIG_NOSYSTEM": "1",
        **{f"GIT_{role}_NAME": "Test" for role in ("AUTHOR", "COMMITTER")},
        **{f"GIT_{role}_EMAIL": "test@example.com" for role in ("AUTHOR", "COMMITTER")},
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    return directory


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "my project")


@pytest.fixture
def planned(tmp_path):
    """An empty project that `plan` can be called on."""
    return PlannedProject(tmp_path / "my project")


@pytest.fixture
def billing(tmp_path):
    return BillingProject(tmp_path / "my project")
