"""Every released key of scaffold.toml is accepted and sets its own field."""

import json

import pytest

from scaffold.agents.settings import RunSettings
from scaffold.core.errors import ScaffoldError
from scaffold.llm.base import ModelSettings
from scaffold.memory.layout import MemorySettings
from scaffold.storage.config import load_settings
from scaffold.storage.project import BuildSettings

TABLES = [
    pytest.param("build", {"folder": "builds"}, BuildSettings(directory="builds"), id="build"),
    pytest.param(
        "model",
        {"backend": "none", "name": "large", "max_tokens": 1000, "timeout": 20.5},
        ModelSettings(backend="none", name="large", max_tokens=1000, timeout=20.5),
        id="model",
    ),
    pytest.param(
        "run",
        {
            "agent": "codex",
            "model": "small",
            "attempts": 7,
            "minutes": 11,
            "turn_minutes": 12.5,
            "idle_minutes": 13.5,
            "wait_minutes": 14.5,
            "budget": 15.5,
        },
        RunSettings(
            agent="codex",
            model="small",
            attempts=7,
            minutes=11,
            turn_minutes=12.5,
            idle_minutes=13.5,
            wait_minutes=14.5,
            budget=15.5,
        ),
        id="run",
    ),
    pytest.param(
        "memory",
        {
            "folder": "notes",
            "sessions": "chats",
            "vault": "../vault",
            "agent": "Assistant",
            "user": "Owner",
            "wip_limit": 2,
            "stale_days": 3,
            "search": ["docs/notes"],
        },
        MemorySettings(
            directory="notes",
            sessions="chats",
            vault="../vault",
            agent="Assistant",
            user="Owner",
            wip_limit=2,
            stale_days=3,
            search=("docs/notes",),
        ),
        id="memory",
    ),
]


@pytest.mark.parametrize(("table", "values", "expected"), TABLES)
def test_each_key_sets_its_field(tmp_path, table, values, expected):
    assignments = [f"{key} = {json.dumps(value)}" for key, value in values.items()]
    (tmp_path / "scaffold.toml").write_text("\n".join([f"[{table}]", *assignments]))
    assert load_settings(tmp_path, table, type(expected)()) == expected


@pytest.mark.parametrize(("table", "values", "expected"), TABLES)
def test_unknown_key_error_lists_exactly_the_pinned_keys(tmp_path, table, values, expected):
    (tmp_path / "scaffold.toml").write_text(f"[{table}]\nunknown = 1\n")
    with pytest.raises(ScaffoldError) as raised:
        load_settings(tmp_path, table, type(expected)())
    assert f"Use one of: {', '.join(values)}." in str(raised.value)
