"""Fixtures that point the SDK and the real agent programs at a scripted model, and nowhere else.

`model` is the server alone. `api` gives the SDK a key for it. The fixture named after an agent
puts the program that `make agents` installs on PATH, and skips the test without it.
"""

import json
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.scripted_model import ScriptedModel
from tests.support import REPOSITORY_ROOT

AGENT_BIN_DIRECTORY = REPOSITORY_ROOT / ".agents-bin/node_modules/.bin"
_CLAUDE_OFFLINE_VARIABLES = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_MAX_RETRIES": "0",
    "DISABLE_AUTOUPDATER": "1",
    "DISABLE_ERROR_REPORTING": "1",
    "DISABLE_TELEMETRY": "1",
}
_CODEX_CONFIG = """\
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features = {{ plugins = false, apps = false }}

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "SCRIPTED_KEY"
request_max_retries = 0
stream_max_retries = 0
"""


class AgentProgram(NamedTuple):
    argv_prefix: tuple
    argv_suffix: tuple = ()

    def run_headless(self, directory: Path, prompt, *flags):
        """Run the agent once, assert that it succeeds, and return the events that it printed."""
        command = [*self.argv_prefix, *flags, *self.argv_suffix]
        completed = subprocess.run(
            command, cwd=directory, input=prompt, capture_output=True, text=True, timeout=300
        )
        assert completed.returncode == 0, completed.stdout + completed.stderr
        return [json.loads(line) for line in completed.stdout.splitlines() if line.startswith("{")]


@pytest.fixture
def model():
    with ScriptedModel() as server:
        yield server


@pytest.fixture
def api(model, home, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    return model


@pytest.fixture
def claude(model, home, tmp_path_factory, monkeypatch):
    """Its key is in its own settings, so to scaffold this is a user with a login and no key."""
    _add_to_path("claude", tmp_path_factory, monkeypatch)
    for name, value in {**_CLAUDE_OFFLINE_VARIABLES, "ANTHROPIC_BASE_URL": model.url}.items():
        monkeypatch.setenv(name, value)
    (home / ".claude").mkdir(exist_ok=True)
    (home / ".claude/settings.json").write_text(json.dumps({"env": {"ANTHROPIC_API_KEY": "dummy"}}))
    return AgentProgram(("claude", "-p", "--output-format", "stream-json", "--verbose"))


@pytest.fixture
def codex(model, home, tmp_path_factory, monkeypatch):
    _add_to_path("codex", tmp_path_factory, monkeypatch)
    monkeypatch.setenv("SCRIPTED_KEY", "dummy")
    (home / ".codex").mkdir(exist_ok=True)
    (home / ".codex/config.toml").write_text(_CODEX_CONFIG.format(url=model.url))
    return AgentProgram(("codex", "exec", "--json"), ("-",))


@pytest.fixture
def copilot(model, home, tmp_path_factory, monkeypatch):
    _add_to_path("copilot", tmp_path_factory, monkeypatch)
    _set_variables(
        monkeypatch,
        model,
        COPILOT_PROVIDER_BASE_URL=model.url,
        COPILOT_PROVIDER_TYPE="anthropic",
        COPILOT_PROVIDER_API_KEY="dummy",
        COPILOT_MODEL="claude-sonnet-4-6",
        # It unpacks itself into this directory, which is slow.
        XDG_CACHE_HOME=str(tmp_path_factory.getbasetemp() / "copilot-cache"),
        COPILOT_OFFLINE="true",
        COPILOT_AUTO_UPDATE="false",
    )
    flags = ("--output-format", "json", "--disable-builtin-mcps", "--trust-folder")
    return AgentProgram(("copilot", *flags))


@pytest.fixture
def opencode(model, home, tmp_path_factory, monkeypatch):
    _add_to_path("opencode", tmp_path_factory, monkeypatch)
    features = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
    disabled_features = {f"OPENCODE_DISABLE_{feature}": "true" for feature in features}
    # It installs its plugin package at startup, and continues if that fails.
    npm_settings = {"npm_config_offline": "true", "npm_config_fetch_retries": "0"}
    _set_variables(monkeypatch, model, **npm_settings, **disabled_features)
    settings = {
        "provider": {"anthropic": {"options": {"baseURL": f"{model.url}/v1", "apiKey": "dummy"}}},
        "model": "anthropic/claude-sonnet-4-6",
        "autoupdate": False,
        "share": "disabled",
        "agent": {"title": {"disable": True}},
    }
    _write_json(home / ".config/opencode/opencode.json", settings)
    return AgentProgram(("opencode", "run", "--format", "json"))


@pytest.fixture
def gemini(model, home, tmp_path_factory, monkeypatch):
    _add_to_path("gemini", tmp_path_factory, monkeypatch)
    _set_variables(monkeypatch, model, GOOGLE_GEMINI_BASE_URL=model.url, GEMINI_API_KEY="dummy")
    settings = {
        "model": {"name": "gemini-2.5-pro"},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    }
    _write_json(home / ".gemini/settings.json", settings)
    return AgentProgram(("env", "GEMINI_CLI_TRUST_WORKSPACE=true", "gemini", "-o", "stream-json"))


def _set_variables(monkeypatch, model, **variables):
    """Set `variables`, and route every other host to the scripted server, which rejects it."""
    proxies = {"HTTP_PROXY": model.url, "HTTPS_PROXY": model.url, "NO_PROXY": "127.0.0.1,localhost"}
    for name, value in (proxies | variables).items():
        monkeypatch.setenv(name, value)


def _write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


def _add_to_path(name, tmp_path_factory, monkeypatch):
    if not (AGENT_BIN_DIRECTORY / name).exists():
        pytest.skip(f"{name} is not installed; run `make agents`")
    bin_directory = tmp_path_factory.mktemp(name)
    (bin_directory / name).symlink_to(AGENT_BIN_DIRECTORY / name)
    monkeypatch.setenv("PATH", f"{bin_directory}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("tmp")))
