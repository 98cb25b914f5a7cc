import os
import time

from scaffold.install.doctor import diagnose_installation
from scaffold.install.installer import install_agents
from scaffold.memory.initialize import init_memory
from tests.hooks.support import HookSession


def collect_rule_ids(project):
    return {finding.rule for finding in diagnose_installation(project.root).findings}


def test_doctor_suggests_init_when_nothing_is_installed(project):
    assert project.run_scaffold("doctor", expected_status=1).stdout.endswith(
        "Next: scaffold init\n"
    )


def test_doctor_shows_last_hook_run_per_agent(project):
    install_agents(project.root, ["claude", "codex"])
    HookSession(project.root).start().request_stop()
    timestamp = time.time() - 2.5 * 3_600
    os.utime(project.root / ".scaffold/.local/hooks/claude-session-start", (timestamp, timestamp))
    claude, codex = project.run_scaffold("doctor").stdout.split("\nCodex\n")
    assert "session-start hook  fired 2 hours ago" in claude and "fired just now" in claude
    assert "stop hook           installed, never fired" in codex and "trust the hooks" in codex


def test_removed_hook_is_reported_until_reinstalled(project):
    install_agents(project.root, ["claude"])
    project.replace_in_file(".claude/settings.json", "scaffold hook stop", "true")
    assert "stop hook           missing" in project.run_scaffold("doctor", expected_status=1).stdout
    install_agents(project.root)
    assert diagnose_installation(project.root).ok


def test_doctor_reports_missing_memory_skills(project):
    install_agents(project.root, ["codex"])
    init_memory(project.root)
    (outdated,) = [
        finding
        for finding in diagnose_installation(project.root).findings
        if finding.rule == "wiring-outdated"
    ]
    assert outdated.path == ".agents/skills/" and "scaffold-flush" in outdated.message


def test_doctor_reports_disabled_hooks_and_missing_executable(project, monkeypatch):
    install_agents(project.root, ["claude"])
    HookSession(project.root).start()
    assert collect_rule_ids(project) == set()
    project.write_file(".claude/settings.local.json", '{"disableAllHooks": true}')
    monkeypatch.setenv("PATH", "")
    assert collect_rule_ids(project) == {"hooks-off", "not-on-path", "git-unusable"}
