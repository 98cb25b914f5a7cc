"""The registry of supported agent programs. Hooks import this module, so adapters load lazily."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from scaffold.agents.claude import CLAUDE
from scaffold.agents.codex import CODEX
from scaffold.agents.copilot import COPILOT
from scaffold.agents.gemini import GEMINI
from scaffold.agents.opencode import OPENCODE
from scaffold.agents.spec import SHARED_GUIDE_PATH, AgentSpec
from scaffold.core.errors import ScaffoldError

if TYPE_CHECKING:
    from scaffold.agents.base import AgentAdapter

# In order of preference for `--agent auto`.
AGENTS = {spec.name: spec for spec in (CLAUDE, CODEX, COPILOT, OPENCODE, GEMINI)}

AUTO_AGENT = "auto"
DEFAULT_HOOK_AGENT = CLAUDE.name
OTHER_AGENT = AgentSpec("other", f"any agent that reads {SHARED_GUIDE_PATH}")
INSTALLABLE_AGENTS = {**AGENTS, OTHER_AGENT.name: OTHER_AGENT}
RUNNABLE_AGENT_NAMES = [spec.name for spec in AGENTS.values() if spec.adapter_factory]
HOOK_SPECS = {spec.name: spec.hooks for spec in AGENTS.values() if spec.hooks}


def format_alternatives(names: Iterable[str]) -> str:
    """Return `a, b or c`."""
    *leading_names, last_name = names
    return f"{', '.join(leading_names)} or {last_name}" if leading_names else last_name


AGENT_EXECUTABLES_TEXT = format_alternatives(f"`{name}`" for name in RUNNABLE_AGENT_NAMES)
TRANSCRIPT_AGENTS_TEXT = format_alternatives(
    spec.display_name for spec in AGENTS.values() if spec.transcript_format
)
INSTALL_AGENT_FIX = (
    f"Install {AGENT_EXECUTABLES_TEXT} and log in, "
    "or name any other program with --acp or --command."
)


def list_configuration_paths() -> set[str]:
    """Return the files and directories that hold the agents' hooks, permissions and servers."""
    return {
        os.path.dirname(path) or path
        for spec in AGENTS.values()
        for path in (*spec.list_json_settings_paths(), *spec.list_generated_paths())
    }


def list_guide_paths() -> list[str]:
    agent_paths = (path for spec in AGENTS.values() if spec.guide for path in spec.guide.paths)
    return [SHARED_GUIDE_PATH, *agent_paths]


def list_enclosing_agents() -> list[AgentSpec]:
    """Return the agents that started this process, according to the environment."""
    return [spec for spec in AGENTS.values() if os.environ.get(spec.marker_env_var)]


def read_agent_session_ids() -> set[str]:
    """Return the session ids in the environment. A child agent inherits its parent's id."""
    return {os.environ.get(spec.session_id_env_var, "") for spec in AGENTS.values()} - {""}


def find_agent_adapter(
    agent: str, model: str, command: str | None = None, acp_command: str | None = None
) -> "AgentAdapter | None":
    """Return the adapter for a command or `agent`, or None if "auto" finds no installed agent."""
    import shutil

    from scaffold.agents.custom_command import CustomCommandAdapter

    if acp_command is not None:
        if not acp_command.strip():
            raise ScaffoldError("--acp is empty.", fix="Name a program that serves ACP on stdio.")
        from scaffold.agents.acp.adapter import create_command_adapter

        return create_command_adapter(acp_command, model)
    if command is not None:
        if not command.strip():
            raise ScaffoldError("--command is empty.", fix="Name a program that reads a prompt.")
        return CustomCommandAdapter(command)
    if agent == AUTO_AGENT:
        agent = next(filter(shutil.which, RUNNABLE_AGENT_NAMES), "")
    return create_agent_adapter(agent, model) if agent else None


def create_agent_adapter(agent: str, model: str = "") -> "AgentAdapter":
    """Return the adapter for the registered `agent`. It must be on PATH."""
    import shutil
    from pkgutil import resolve_name

    if agent not in RUNNABLE_AGENT_NAMES:
        fix = f"Use {format_alternatives(RUNNABLE_AGENT_NAMES)}."
        raise ScaffoldError(f"--agent is {agent!r}.", fix=fix)
    if not shutil.which(agent):
        raise ScaffoldError(f"`{agent}` is not on PATH.", fix=INSTALL_AGENT_FIX)
    adapter: AgentAdapter = resolve_name(AGENTS[agent].adapter_factory)(AGENTS[agent], model)
    return adapter
