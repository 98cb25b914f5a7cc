import subprocess
import sys

import pytest

from scaffold.install.doctor import diagnose_installation
from scaffold.install.installer import install_agents, uninstall_agents
from scaffold.memory.initialize import init_memory


@pytest.mark.parametrize(
    ("agent", "path", "text"),
    [
        ("claude", ".claude/CLAUDE.md", "Use tabs.\n"),
        ("claude", ".claude/CLAUDE.md", "@AGENTS.md\n"),  # Names .claude/AGENTS.md.
        ("claude", "CLAUDE.md", "```\n@AGENTS.md\n```\n"),
        ("codex", "AGENTS.override.md", "Use tabs.\n"),
    ],
)
def test_guide_that_hides_agents_md_gets_the_blocks(project, agent, path, text):
    install_agents(project.root, [agent])
    project.write_file(path, text)
    assert not diagnose_installation(project.root).ok
    install_agents(project.root)
    assert "scaffold next" in project.read_file(path) and diagnose_installation(project.root).ok
    uninstall_agents(project.root)
    assert project.read_file(path) == text
    init_memory(project.root)
    assert "RULES.md" in project.read_file(path)


@pytest.mark.parametrize("path", ["CLAUDE.local.md", "../CLAUDE.md"])
def test_unshared_guide_is_answered_with_an_import(project, path):
    root = project.write_file("app/README.md", "").parent
    (root / path).write_text("Mine\n")
    install_agents(root, ["claude"])
    assert "\n@AGENTS.md\n" in (root / "CLAUDE.md").read_text()
    assert (root / path).read_text() == "Mine\n"
    (root / path).unlink()
    assert install_agents(root).changes == []
    uninstall_agents(root)
    assert not (root / "CLAUDE.md").exists()


def test_native_windows_is_told_to_use_wsl():
    code = "import sys; from scaffold.__main__ import main; sys.platform = 'win32'; main()"
    result = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=False
    )
    assert result.returncode == 2 and "WSL" in result.stderr


def test_doctor_reports_a_guide_beyond_the_size_that_codex_reads(project):
    project.write_file("AGENTS.md", "Use tabs.\n" * 4_000)
    install_agents(project.root, ["codex"])
    findings = diagnose_installation(project.root).findings
    assert ("guide-truncated", "AGENTS.md") in [(item.rule, item.path) for item in findings]
