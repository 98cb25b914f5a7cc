"""Properties of `init` that hold for every registered agent."""

import pytest

from scaffold.agents.registry import AGENTS
from scaffold.core.errors import ScaffoldError
from scaffold.install.doctor import diagnose_installation
from scaffold.install.installer import install_agents, uninstall_agents
from scaffold.install.json_settings import parse_json_settings
from scaffold.install.manifest import INSTALL_MANIFEST_PATH

COMMENTED_SETTINGS = """\
// Shared settings
{
  "mcp": { /* none, yet [] */ },
  "mcpServers": {
    // none yet
  },
  "url": "http://localhost/*a*/" // the last, member
}
"""


@pytest.mark.parametrize("agent", AGENTS)
def test_install_is_idempotent_and_removal_restores_the_files(project, agent):
    for path in AGENTS[agent].list_json_settings_paths():
        project.write_file(path, '{\n\t"theme": "dark"\n}')
    before = project.read_all_files()
    install_agents(project.root, [agent])
    assert install_agents(project.root, [agent]).changes == []
    diagnosis = diagnose_installation(project.root)
    (status,) = diagnosis.agents
    assert diagnosis.ok and status.mcp and status.skills
    assert all(hook.installed for hook in status.hooks)
    uninstall_agents(project.root)
    assert project.read_all_files() == before


@pytest.mark.parametrize("agent", AGENTS)
def test_removing_the_other_agents_keeps_shared_files(project, agent):
    install_agents(project.root, list(AGENTS))
    (project.root / INSTALL_MANIFEST_PATH).unlink()
    uninstall_agents(project.root, [name for name in AGENTS if name != agent])
    result = install_agents(project.root)
    assert (result.agents, result.changes) == ([agent], [])


@pytest.mark.parametrize("agent", [name for name in AGENTS if AGENTS[name].allows_json_comments])
def test_comments_survive_where_the_agent_allows_them(project, agent):
    mcp = AGENTS[agent].mcp
    project.write_file(mcp.path, COMMENTED_SETTINGS)
    install_agents(project.root, [agent])
    assert "scaffold" in parse_json_settings(project.read_file(mcp.path))[mcp.servers_key]
    uninstall_agents(project.root)
    assert project.read_file(mcp.path) == COMMENTED_SETTINGS


def test_comments_are_rejected_where_they_would_disable_the_file(project):
    project.write_file(".mcp.json", COMMENTED_SETTINGS)
    with pytest.raises(ScaffoldError, match="Invalid JSON"):
        install_agents(project.root, ["claude"])
