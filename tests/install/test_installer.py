import json
import os
import sys
import tomllib

import pytest
import yaml

from scaffold.install.installer import install_agents, uninstall_agents
from scaffold.memory.initialize import init_memory

BOTH_AGENTS = ("claude", "codex")
SETTINGS_PATH = ".claude/settings.json"
CONFIG_PATH = ".codex/config.toml"
SKILL_PATH = ".claude/skills/scaffold-plan/SKILL.md"
USER_HOOK = {"hooks": [{"type": "command", "command": "make lint"}]}
USER_SETTINGS = {"hooks": {"Stop": [USER_HOOK]}, "permissions": {"allow": ["Bash(scaffold audit)"]}}


def snapshot_project(project):
    """Return every file, symlink and directory, including those that git ignores."""
    paths = (path for path in project.root.rglob("*") if ".git" not in path.parts)
    return {
        str(path.relative_to(project.root)): (
            os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
        )
        for path in paths
    }


USER_FILES = {
    "nothing": {},
    "own hooks": {
        SETTINGS_PATH: json.dumps(USER_SETTINGS, indent=4) + "\n",
        ".codex/hooks.json": json.dumps({"hooks": {"Stop": [USER_HOOK]}}),
        ".mcp.json": '{"mcpServers": {"db": {"command": "café"}}}',
        CONFIG_PATH: '# Mine\nmodel = "x"\n\n[mcp_servers.db]\ncommand = "db"\n',
        "AGENTS.md": "# Rules\n",
        "CLAUDE.md": "Be brief.",
    },
    "windows": {
        SETTINGS_PATH: "\ufeff" + json.dumps(USER_SETTINGS, indent="\t").replace("\n", "\r\n"),
        CONFIG_PATH: 'model = "x"\r\nother = 1',
        "AGENTS.md": "\ufeff# Rules\r\n",
    },
    "empty": {
        SETTINGS_PATH: '{"hooks": { }, "permissions": {"ask": [\n]}}',
        ".codex/hooks.json": "{}",
        ".mcp.json": "",
        CONFIG_PATH: "",
        "AGENTS.md": "",
    },
}


@pytest.mark.parametrize("kind", USER_FILES)
def test_init_is_idempotent_and_remove_restores_every_byte(project, kind):
    for path, text in USER_FILES[kind].items():
        project.write_file(path, text)
    before = snapshot_project(project)
    assert install_agents(project.root, BOTH_AGENTS).changes
    installed = snapshot_project(project)
    assert not install_agents(project.root).changes and snapshot_project(project) == installed
    assert "scaffold hook stop" in json.dumps(
        json.loads(installed[SETTINGS_PATH])["hooks"]["Stop"][-1]
    )
    assert tomllib.loads(project.read_file(CONFIG_PATH))["mcp_servers"]["scaffold"]["args"] == [
        "mcp"
    ]
    install_agents(project.root, allow_gates=True)
    uninstall_agents(project.root, ["codex"])
    uninstall_agents(project.root)
    assert snapshot_project(project) == before
    assert not uninstall_agents(project.root).changes


def test_install_preserves_user_settings_and_formatting(project):
    project.write_file(SETTINGS_PATH, json.dumps(USER_SETTINGS, indent=4))
    install_agents(project.root, ["claude"])
    merged = json.loads(project.read_file(SETTINGS_PATH))
    assert merged["hooks"]["Stop"][0] == USER_HOOK
    assert merged["permissions"]["allow"].count("Bash(scaffold audit)") == 1
    assert project.read_file(SETTINGS_PATH) == json.dumps(merged, indent=4)


def test_what_the_user_adds_afterwards_survives_removal(project):
    install_agents(project.root, BOTH_AGENTS)
    settings = json.loads(project.read_file(SETTINGS_PATH))
    settings["hooks"]["Stop"][0]["hooks"] += USER_HOOK["hooks"]
    settings["hooks"]["SessionStart"][0]["hooks"][0]["timeout"] = 5
    project.write_file(SETTINGS_PATH, json.dumps(settings))
    project.write_file(CONFIG_PATH, project.read_file(CONFIG_PATH) + "[mine]\na = 1\n")
    assert not install_agents(project.root).changes
    uninstall_agents(project.root)
    assert json.loads(project.read_file(SETTINGS_PATH)) == {"hooks": {"Stop": [USER_HOOK]}}
    assert project.read_file(CONFIG_PATH) == "[mine]\na = 1\n"


def test_an_edited_skill_or_server_is_kept(project):
    install_agents(project.root, BOTH_AGENTS)
    project.write_file(SKILL_PATH, "My way.")
    project.write_file(CONFIG_PATH, edited := project.read_file(CONFIG_PATH) + "enabled = false\n")
    assert SKILL_PATH in install_agents(project.root).user_edited_paths
    assert uninstall_agents(project.root).user_edited_paths == [SKILL_PATH, CONFIG_PATH]
    assert project.read_all_files() == {SKILL_PATH: b"My way.", CONFIG_PATH: edited.encode()}


def test_unedited_skill_is_updated_from_template(project):
    install_agents(project.root, ["claude"])
    project.write_file(SKILL_PATH, project.read_file(SKILL_PATH).replace("\n", "\r\n"))
    project.write_file(".scaffold/playbooks/skills/plan.md", "Our way.")
    project.run_scaffold("init")
    assert project.read_file(SKILL_PATH) == "Our way."


def test_symlinks_are_preserved(project, tmp_path):
    project.write_file("AGENTS.md", "# Rules\n")
    (project.root / "CLAUDE.md").symlink_to("AGENTS.md")
    (project.root / ".agents/skills").mkdir(parents=True)
    (project.root / ".claude").mkdir()
    (project.root / ".claude/skills").symlink_to("../.agents/skills")
    (shared := tmp_path / "dotfiles.json").write_text("{}")
    (project.root / SETTINGS_PATH).symlink_to(shared)
    before = snapshot_project(project)
    install_agents(project.root, BOTH_AGENTS)
    assert project.read_file("CLAUDE.md").count("scaffold:build:start") == 1
    assert "scaffold hook" in shared.read_text()
    uninstall_agents(project.root, ["claude"])
    assert "scaffold next" in project.read_file("AGENTS.md") and project.read_file(SKILL_PATH)
    uninstall_agents(project.root)
    assert snapshot_project(project) == before and shared.read_text() == "{}"


def test_a_link_to_another_kind_of_file_outside_is_refused(project, home):
    (home / ".profile").write_text("")
    (project.root / "AGENTS.md").symlink_to(home / ".profile")
    assert (
        "AGENTS.md: The symlink points to" in project.run_scaffold("init", expected_status=2).stderr
    )
    assert (home / ".profile").read_text() == ""


@pytest.mark.parametrize(
    ("path", "text", "message"),
    [
        (SETTINGS_PATH, '{\n"a": 1\n]', f"{SETTINGS_PATH}:3: Invalid JSON"),
        (SETTINGS_PATH, '{"hooks": []}', '"hooks" must be a JSON object'),
        (SETTINGS_PATH, '{"hooks": {"Stop": null}}', '"hooks.Stop" must be a JSON array'),
        (".mcp.json", "[]", "must be a JSON object"),
        (".codex/hooks.json", b"\xff", "not UTF-8"),
        (CONFIG_PATH, "[oops", "Invalid TOML"),
        (CONFIG_PATH, "mcp_servers = {}", "[mcp_servers.NAME] table"),
        ("AGENTS.md", "<!-- scaffold:build:start -->\n", "one end marker"),
        (".scaffold/agents.json", '{"version": 1, "digests": {"../a": ""}}', "is invalid"),
    ],
)
def test_a_file_that_cannot_be_merged_is_refused_with_nothing_written(project, path, text, message):
    project.write_file(path, text)
    before = snapshot_project(project)
    assert message in project.run_scaffold("init", expected_status=2).stderr
    assert snapshot_project(project) == before


def test_a_dry_run_lists_the_changes_and_writes_nothing(project):
    output = project.run_scaffold("init", "--agent", "codex", "--dry-run").stdout
    assert "Would install for Codex." in output and "create  .codex/hooks.json" in output
    assert "Codex skips hooks until you trust them" in output
    assert snapshot_project(project) == {}
    install_agents(project.root, BOTH_AGENTS)
    installed = snapshot_project(project)
    assert "delete  AGENTS.md" in project.run_scaffold("init", "--remove", "--dry-run").stdout
    assert snapshot_project(project) == installed


@pytest.mark.parametrize(
    ("marker_file", "agent"), [("CLAUDE.md", "claude"), ("README.md", "other")]
)
def test_install_detects_agents_by_default(project, monkeypatch, marker_file, agent):
    project.write_file(marker_file, "Hello.\n")
    monkeypatch.setenv("PATH", "")
    assert install_agents(project.root).agents == [agent]


def test_another_agent_gets_only_the_block(project):
    project.write_file("src/a.py", "")
    project.run_scaffold("init", "--agent", "other", cwd="src")
    assert set(project.read_all_files()) == {"AGENTS.md", ".scaffold/agents.json", "src/a.py"}
    assert "pipe it to `scaffold plan -`" in project.read_file("AGENTS.md")


def test_a_claude_md_that_imports_agents_md_is_left_alone(project):
    project.write_file("CLAUDE.md", "@AGENTS.md\n")
    install_agents(project.root, ["claude"])
    assert project.read_file("CLAUDE.md") == "@AGENTS.md\n"


def test_init_rejects_home_directory(project, home):
    assert "home directory" in project.run_scaffold("init", cwd=home, expected_status=2).stderr


def test_installed_files_contain_no_local_paths(project, home):
    init_memory(project.root)
    install_agents(project.root, BOTH_AGENTS)
    committed = b"".join(project.read_all_files().values()).decode()
    assert not [path for path in (project.root.parent, home, sys.prefix) if str(path) in committed]


def test_memory_skills_are_installed_after_memory_init(project):
    def install_skills():
        install_agents(project.root, BOTH_AGENTS)
        return list(project.root.glob(".agents/skills/*/SKILL.md"))

    assert len(install_skills()) == 4
    init_memory(project.root)
    assert len(install_skills()) == 4 + 9
    for skill in install_skills():
        front_matter = yaml.safe_load(skill.read_text().split("---\n")[1])
        assert front_matter["name"] == skill.parent.name and front_matter["description"]
    uninstall_agents(project.root)
    assert "scaffold:memory" in project.read_file("AGENTS.md")
    assert "scaffold:build" not in project.read_file("AGENTS.md")


@pytest.mark.parametrize("reinstall", [False, True])
def test_uninstall_works_without_manifest(project, reinstall):
    project.write_file(".claude/settings.json", '{"permissions": {"allow": ["Bash(ls)"]}}')
    before = project.read_all_files()
    install_agents(project.root, ["claude", "codex"])
    (project.root / ".scaffold/agents.json").unlink()
    if reinstall:
        install_agents(project.root)
    uninstall_agents(project.root)
    assert project.read_all_files() == before
