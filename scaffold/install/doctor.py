"""The `doctor` operation: report which agent integrations are installed and have run. Read-only."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scaffold.agents.environment import HOOKS_ENV_VAR, are_hooks_disabled
from scaffold.agents.registry import HOOK_SPECS, INSTALLABLE_AGENTS
from scaffold.agents.spec import SHARED_GUIDE_PATH, AgentSpec, TomlMcpSpec
from scaffold.core.findings import (
    Finding,
    RuleId,
    has_errors,
    make_error,
    make_warning,
    sort_findings,
)
from scaffold.core.text import format_list
from scaffold.install.agent_files import GUIDE_BLOCK_NAME
from scaffold.install.changeset import InstallChange, group_skill_changes
from scaffold.install.hook_log import read_last_hook_run
from scaffold.install.installer import InstallResult, install_agents
from scaffold.install.json_settings import parse_json_settings
from scaffold.install.manifest import INSTALL_MANIFEST_PATH, read_install_manifest
from scaffold.install.toml_editor import has_server_table
from scaffold.storage.files import read_text_or_empty
from scaffold.storage.git import GitError, is_git_repository

GUIDE_TRUNCATED = RuleId("guide-truncated")
GIT_UNUSABLE = RuleId("git-unusable")
HOOK_FAILED = RuleId("hook-failed")
HOOKS_NEVER_FIRED = RuleId("hooks-never-fired")
HOOKS_OFF = RuleId("hooks-off")
NOT_ON_PATH = RuleId("not-on-path")
NOT_WIRED = RuleId("not-wired")
WIRING_OUTDATED = RuleId("wiring-outdated")


@dataclass(frozen=True)
class HookStatus:
    event: str
    installed: bool
    last_fired: float | None  # In seconds since the epoch.
    failure: str
    borrowed_runs: dict[str, float]  # When each other agent last ran this hook, keyed by name.


@dataclass(frozen=True)
class AgentStatus:
    agent: str
    hooks: list[HookStatus]
    skills: list[str]
    mcp: bool


@dataclass(frozen=True)
class Diagnosis:
    ok: bool
    agents: list[AgentStatus]
    allow_gates: bool
    findings: list[Finding]


def diagnose_installation(root: Path) -> Diagnosis:
    if not read_install_manifest(root).agents:
        finding = make_error(
            NOT_WIRED,
            "scaffold is not installed for any agent.",
            INSTALL_MANIFEST_PATH,
            fix="Run `scaffold init`.",
        )
        return Diagnosis(False, [], False, [finding])
    dry_run_result = install_agents(root, dry_run=True)
    agents = [_inspect_agent(root, INSTALLABLE_AGENTS[agent]) for agent in dry_run_result.agents]
    findings = sort_findings(
        [
            *_check_outdated_files(dry_run_result.changes),
            *_check_environment(dry_run_result),
            *_check_git(root),
            *_check_guide_sizes(root, dry_run_result.agents),
            *(finding for agent_status in agents for finding in _check_hooks(root, agent_status)),
        ]
    )
    return Diagnosis(not has_errors(findings), agents, dry_run_result.allow_gates, findings)


def _inspect_agent(root: Path, spec: AgentSpec) -> AgentStatus:
    hook_statuses, skills = [], []
    if hooks := spec.hooks:
        settings_text = read_text_or_empty(root / hooks.settings_path)
        hook_statuses = [
            _inspect_hook(root, spec.name, event, settings_text) for event in hooks.events
        ]
    if spec.skill_directory:
        skill_files = (root / spec.skill_directory).glob("scaffold-*/SKILL.md")
        skills = sorted(skill_file.parent.name for skill_file in skill_files)
    return AgentStatus(spec.name, hook_statuses, skills, _is_mcp_server_configured(root, spec))


def _inspect_hook(root: Path, agent: str, event: str, settings_text: str) -> HookStatus:
    is_installed = f"scaffold hook {event}" in settings_text
    last_run = read_last_hook_run(root, agent, event)
    return HookStatus(
        event,
        is_installed,
        last_run.timestamp if last_run else None,
        last_run.failure if last_run else "",
        {
            name: run.timestamp
            for name, hooks in HOOK_SPECS.items()
            if hooks.borrowed_from == agent and (run := read_last_hook_run(root, name, event))
        },
    )


def _is_mcp_server_configured(root: Path, spec: AgentSpec) -> bool:
    if isinstance(mcp := spec.mcp, TomlMcpSpec):
        return has_server_table(read_text_or_empty(root / mcp.path), mcp.path)
    return mcp is not None and "scaffold" in _read_settings(root, mcp.path).get(mcp.servers_key, ())


def _read_settings(root: Path, path: str) -> dict[str, Any]:
    return parse_json_settings(read_text_or_empty(root / path), path)


def _check_outdated_files(changes: list[InstallChange]) -> Iterator[Finding]:
    for change, skills in group_skill_changes(changes).items():
        state = "missing" if change.action == "create" else "out of date"
        message = (
            f"Skills {state}: {format_list(skills)}."
            if skills
            else f"Scaffold's content is {state}."
        )
        if change.path != INSTALL_MANIFEST_PATH:
            yield make_error(WIRING_OUTDATED, message, change.path, fix="Run `scaffold init`.")


def _check_guide_sizes(root: Path, agents: list[str]) -> Iterator[Finding]:
    end_marker = f"scaffold:{GUIDE_BLOCK_NAME}:end".encode()
    for spec in (INSTALLABLE_AGENTS[agent] for agent in agents):
        if not spec.guide or not (max_bytes := spec.guide.max_bytes):
            continue
        paths = (*spec.guide.paths, SHARED_GUIDE_PATH)
        texts = {path: read_text_or_empty(root / path) for path in paths}
        path = next((path for path in paths if texts[path].strip()), SHARED_GUIDE_PATH)
        if texts[path].encode().find(end_marker) > max_bytes:
            message = f"{spec.display_name} reads only {max_bytes:,} bytes of this file."
            fix = "Move scaffold's block, with its markers, to the top."
            yield make_error(GUIDE_TRUNCATED, message, path, fix=fix)


def _check_environment(dry_run_result: InstallResult) -> Iterator[Finding]:
    if not dry_run_result.on_path:
        message = "`scaffold` is not on PATH, so neither the agent nor its hooks can run it."
        yield make_error(NOT_ON_PATH, message, "PATH", fix="Install it with uv tool or pipx.")
    if are_hooks_disabled():
        message = f"{HOOKS_ENV_VAR} disables the hooks."
        yield make_warning(HOOKS_OFF, message, HOOKS_ENV_VAR, fix=f"Unset {HOOKS_ENV_VAR}.")


def _check_git(root: Path) -> Iterator[Finding]:
    try:
        is_git_repository(root)
    except GitError as error:
        fix = error.fix or "Make `git status` work in this directory."
        yield make_error(GIT_UNUSABLE, error.message, ".git", fix=fix)


def _check_hooks(root: Path, agent_status: AgentStatus) -> Iterator[Finding]:
    if not (hooks := HOOK_SPECS.get(agent_status.agent)):
        return
    for path, key in hooks.disabling_keys.items():
        if _read_settings(root, path).get(key):
            yield make_warning(HOOKS_OFF, f"{key} is set.", path, fix=f"Remove {key}.")
    if not any(hook.last_fired for hook in agent_status.hooks):
        name = INSTALLABLE_AGENTS[agent_status.agent].display_name
        message = f"{name} has fired no hook in this checkout."
        yield make_warning(
            HOOKS_NEVER_FIRED, message, hooks.settings_path, fix=hooks.never_fired_fix
        )
    for hook in agent_status.hooks:
        if hook.failure:
            message = f"The {hook.event} hook last failed: {hook.failure}"
            fix = "Run `scaffold status` to see whether the build can be read."
            yield make_warning(HOOK_FAILED, message, hooks.settings_path, fix=fix)
