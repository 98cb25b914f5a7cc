"""The install manifest: what `init` added.

It is committed, so any clone can update or remove it.
"""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, StringConstraints, ValidationError, model_validator

from scaffold.agents.registry import AGENTS, INSTALLABLE_AGENTS, list_guide_paths
from scaffold.agents.spec import TomlMcpSpec
from scaffold.install.json_settings import MergeRecord
from scaffold.storage.project import STATE_DIRECTORY
from scaffold.storage.records import convert_validation_error, read_record, serialize_record

INSTALL_MANIFEST_PATH = f"{STATE_DIRECTORY}/agents.json"

GUIDE_PATHS = list_guide_paths()
TOML_MCP_PATHS = {
    spec.name: spec.mcp.path for spec in AGENTS.values() if isinstance(spec.mcp, TomlMcpSpec)
}

_SERVER_TABLE_KEYS = {agent: f"{agent}_server" for agent in TOML_MCP_PATHS}
_SETTINGS_PATHS = [path for spec in AGENTS.values() for path in spec.list_json_settings_paths()]
_GENERATED_PATHS = [path for spec in AGENTS.values() for path in spec.list_generated_paths()]
_SKILL_DIRECTORIES = [spec.skill_directory for spec in AGENTS.values() if spec.skill_directory]


def _build_alternation(literals: Iterable[str]) -> str:
    return f"({'|'.join(map(re.escape, dict.fromkeys(literals)))})"


def _build_created_path_pattern() -> str:
    """Match the top-level files that `init` writes, and any path under its directories."""
    paths = [
        INSTALL_MANIFEST_PATH,
        *GUIDE_PATHS,
        *TOML_MCP_PATHS.values(),
        *_SETTINGS_PATHS,
        *_GENERATED_PATHS,
        *(f"{directory}/" for directory in _SKILL_DIRECTORIES),
    ]
    files = _build_alternation(path for path in paths if "/" not in path)
    directories = _build_alternation(path.partition("/")[0] for path in paths if "/" in path)
    return rf"^({files}|{directories}(/\w[\w.-]*)*)$"


# A manifest may come from a cloned repository, so it may name only paths that `init` writes.
_SKILL_FILE_PATTERN = rf"{_build_alternation(_SKILL_DIRECTORIES)}/scaffold-[\w-]+/SKILL\.md"
_OWNED_FILE_PATTERN = f"^({_SKILL_FILE_PATTERN}|{_build_alternation(_GENERATED_PATHS)})$"
_AgentName = Annotated[
    str, StringConstraints(pattern=f"^{_build_alternation(INSTALLABLE_AGENTS)}$")
]
_CreatedPath = Annotated[str, StringConstraints(pattern=_build_created_path_pattern())]
_OwnedFilePath = Annotated[str, StringConstraints(pattern=_OWNED_FILE_PATTERN)]
_SettingsPath = Annotated[
    str, StringConstraints(pattern=f"^{_build_alternation(_SETTINGS_PATHS)}$")
]


class InstallManifest(BaseModel):
    agents: list[_AgentName] = []
    allow_gates: bool = False
    created: list[_CreatedPath] = []  # Files and directories that `init` created.
    digests: dict[_OwnedFilePath, str] = {}  # Digest of each file as written, to detect user edits.
    settings: dict[_SettingsPath, MergeRecord] = {}
    server_tables: dict[str, str] = {}  # TOML text added for each agent; stored as `AGENT_server`.

    @model_validator(mode="before")
    @classmethod
    def _collect_server_tables(cls, record: Any) -> Any:
        if not isinstance(record, dict):
            return record
        tables = {agent: record[key] for agent, key in _SERVER_TABLE_KEYS.items() if key in record}
        return {"server_tables": tables, **record}


def read_install_manifest(root: Path) -> InstallManifest:
    try:
        return InstallManifest.model_validate(read_record(root, INSTALL_MANIFEST_PATH) or {})
    except ValidationError as error:
        raise convert_validation_error(INSTALL_MANIFEST_PATH, error) from None


def serialize_install_manifest(manifest: InstallManifest) -> str:
    record = manifest.model_dump(mode="json", exclude_defaults=True)
    tables = record.pop("server_tables", {})
    return serialize_record(record | {_SERVER_TABLE_KEYS[agent]: tables[agent] for agent in tables})
