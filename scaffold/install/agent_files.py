"""The files and settings installed for each agent.

Users commit them, so they hold no local paths.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from playbooks.render import TEMPLATE_DIRECTORY
from scaffold.agents.guides import assign_guide_blocks
from scaffold.agents.permissions import GATE_RUNNING_TOOLS
from scaffold.agents.registry import INSTALLABLE_AGENTS
from scaffold.agents.spec import AgentSpec, HookSpec, JsonMcpSpec, TomlMcpSpec
from scaffold.install.json_settings import SettingsEntry
from scaffold.memory.layout import load_memory_layout
from scaffold.templates import render_template

GUIDE_BLOCK_NAME = "build"


class InstallFiles(NamedTuple):
    guides: dict[str, str]  # Body of the managed block, keyed by path.
    owned_files: dict[str, str]  # Content of each fully generated file, keyed by path.
    settings: dict[str, list[SettingsEntry]]
    server_tables: dict[str, str]  # The MCP server's TOML table, keyed by agent name.


def build_install_files(root: Path, agents: list[str], *, allow_gates: bool) -> InstallFiles:
    specs = [INSTALLABLE_AGENTS[agent] for agent in agents]
    settings: dict[str, list[SettingsEntry]] = defaultdict(list)
    for spec in specs:
        for path, entry in _iter_settings_entries(spec, allow_gates):
            if entry not in settings[path]:  # Agents may share a file.
                settings[path].append(entry)
    tools_needing_approval = () if allow_gates else GATE_RUNNING_TOOLS
    server_tables = {
        spec.name: render_template(root, spec.mcp.template_name, asking=tools_needing_approval)
        for spec in specs
        if isinstance(spec.mcp, TomlMcpSpec)
    }
    return InstallFiles(
        _render_guides(root, specs), _render_owned_files(root, specs), dict(settings), server_tables
    )


def format_hook_command(agent: str, event: str) -> str:
    """Return the shell command that `agent` runs for `event`.

    Never change this text: an agent may skip a hook whose command changed after it was trusted.
    `|| true` is needed because exit code 2 blocks the agent, and a scaffold version without `hook`
    exits with 2.
    """
    return f"scaffold hook {event} --agent {agent} 2>/dev/null || true"


def _iter_settings_entries(
    spec: AgentSpec, allow_gates: bool
) -> Iterator[tuple[str, SettingsEntry]]:
    """Yield each JSON entry of `spec`, with the path of the file that it belongs in."""
    if (hooks := spec.hooks) and not hooks.plugin_source:
        for name, value in hooks.file_fields.items():
            yield hooks.settings_path, SettingsEntry(path=(), name=name, value=value)
        for event in hooks.events:
            yield hooks.settings_path, _build_hook_entry(spec.name, hooks, event)
    if permissions := spec.permissions:
        for key_path, rules in resolve_name(permissions.rule_builder)(allow_gates).items():
            for rule in rules:
                yield permissions.settings_path, SettingsEntry(path=key_path, value=rule)
    if isinstance(mcp := spec.mcp, JsonMcpSpec):
        yield mcp.path, SettingsEntry(path=(mcp.servers_key,), name="scaffold", value=mcp.server)


def _build_hook_entry(agent: str, hooks: HookSpec, event: str) -> SettingsEntry:
    command = format_hook_command(agent, event)
    handler = {"type": "command", "command": command, "timeout": hooks.timeout}
    matcher = {"matcher": hooks.tool_matchers[event]} if event in hooks.tool_matchers else {}
    return SettingsEntry(
        path=("hooks", hooks.event_names[event]), value=matcher | {"hooks": [handler]}
    )


def _render_owned_files(root: Path, specs: list[AgentSpec]) -> dict[str, str]:
    skill_directories = [spec.skill_directory for spec in specs if spec.skill_directory]
    skills = _render_skills(root) if skill_directories else {}
    skill_files = {
        f"{directory}/{name}/SKILL.md": text
        for directory in skill_directories
        for name, text in skills.items()
    }
    plugin_files = {
        hooks.settings_path: resolve_name(hooks.plugin_source).replace(
            "SESSION_START_COMMAND", format_hook_command(spec.name, "session-start")
        )
        for spec in specs
        if (hooks := spec.hooks) and hooks.plugin_source
    }
    return (
        skill_files
        | plugin_files
        | {
            path: render_template(root, template_name)
            for spec in specs
            for path, template_name in spec.generated_files.items()
        }
    )


def _render_skills(root: Path) -> dict[str, str]:
    directories = (
        ("skills", "skills/memory") if load_memory_layout(root).is_initialized else ("skills",)
    )
    return {
        f"scaffold-{template.stem}": render_template(root, f"{directory}/{template.name}")
        for directory in directories
        for template in sorted((TEMPLATE_DIRECTORY / directory).glob("*.md"))
    }


def _render_guides(root: Path, specs: list[AgentSpec]) -> dict[str, str]:
    if not specs:
        return {}
    has_skills = any(spec.skill_directory for spec in specs)
    body = render_template(root, "agents/guide.md", has_skills=has_skills)
    return assign_guide_blocks(root, specs, GUIDE_BLOCK_NAME, body)
