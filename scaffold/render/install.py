"""Text output of `init` and `doctor`."""

import time

from scaffold.agents.registry import HOOK_SPECS, INSTALLABLE_AGENTS
from scaffold.agents.spec import TomlMcpSpec
from scaffold.core.text import format_list, pluralize
from scaffold.install.changeset import group_skill_changes
from scaffold.install.doctor import AgentStatus, Diagnosis, HookStatus
from scaffold.install.installer import InstallResult
from scaffold.render import style
from scaffold.render.findings import format_findings
from scaffold.render.style import format_next_command, join_paragraphs

_NOT_ON_PATH_WARNING = (
    "`scaffold` is not on PATH, so the hooks will do nothing. Install it with uv tool or pipx."
)
_GATE_PERMISSION_NOTICES = {
    False: "{agent} asks before `done`, `gate` and `verify`, which run the shell in CHECKLIST.",
    True: "{agent} may run gates without asking, and so any shell that is in CHECKLIST.",
}
_TIME_UNITS = ((86_400, "day"), (3_600, "hour"), (60, "minute"))


def format_install_result(result: InstallResult) -> str:
    names = _format_agent_names(result.agents)
    verb = "Would install" if result.dry_run else "Installed"
    heading = f"{verb if result.changes else 'Already installed'} for {names}."
    hook_specs = [HOOK_SPECS[agent] for agent in result.agents if agent in HOOK_SPECS]
    has_hooks = bool(hook_specs)
    notice_lines = (
        result.allow_gates and _format_gate_permission(result.agents, True),
        *(style.yellow(hooks.trust_notice) for hooks in hook_specs if hooks.trust_notice),
        has_hooks and not result.on_path and style.yellow(_NOT_ON_PATH_WARNING),
    )
    return join_paragraphs(
        "\n".join((style.bold(heading), *_format_file_changes(result))),
        "\n".join(line for line in notice_lines if line),
        _format_dry_run_notice(result)
        or format_next_command("scaffold doctor", "commit these files; then start your agent"),
    )


def format_uninstall_result(result: InstallResult) -> str:
    verb = "Would remove" if result.dry_run else "Removed"
    heading = (
        f"{verb} scaffold's configuration." if result.changes else "There is nothing to remove."
    )
    remaining_agents = _format_agent_names(result.agents)
    return join_paragraphs(
        "\n".join((style.bold(heading), *_format_file_changes(result))),
        remaining_agents and f"Still installed for {remaining_agents}.",
        _format_dry_run_notice(result) or format_next_command("git status"),
    )


def format_diagnosis(result: Diagnosis) -> str:
    agents = [agent_status.agent for agent_status in result.agents]
    needs_init = any("scaffold init" in finding.fix for finding in result.findings)
    return join_paragraphs(
        *map(_format_agent_status, result.agents),
        _format_gate_permission(agents, result.allow_gates),
        format_findings(result.findings),
        format_next_command("scaffold init" if needs_init else "scaffold status"),
    )


def _format_gate_permission(agents: list[str], allow_gates: bool) -> str:
    """Describe the gate permission of those `agents` for which `init` writes permission rules."""
    specs = (INSTALLABLE_AGENTS[agent] for agent in agents)
    return "\n".join(
        _GATE_PERMISSION_NOTICES[allow_gates].format(agent=spec.display_name)
        for spec in specs
        if spec.permissions or isinstance(spec.mcp, TomlMcpSpec)
    )


def _format_agent_names(agents: list[str]) -> str:
    return format_list([INSTALLABLE_AGENTS[agent].display_name for agent in agents])


def _format_file_changes(result: InstallResult) -> list[str]:
    rows: list[tuple[str, str, str]] = [
        (*change, _format_skill_names(names))
        for change, names in group_skill_changes(result.changes).items()
    ]
    rows += [(path, "keep", "yours differs from scaffold's") for path in result.user_edited_paths]
    return [
        f"  {action:<6}  {path}" + (f"  {style.dim(f'({description})')}" if description else "")
        for path, action, description in sorted(rows)
    ]


def _format_skill_names(names: list[str]) -> str:
    return format_list(names, 4)


def _format_dry_run_notice(result: InstallResult) -> str:
    is_pending = result.dry_run and result.changes
    return "Nothing was written. Run it again without --dry-run." if is_pending else ""


def _format_agent_status(agent_status: AgentStatus) -> str:
    spec = INSTALLABLE_AGENTS[agent_status.agent]
    name = spec.display_name
    rows = [(f"{hook.event} hook", _format_hook_status(hook)) for hook in agent_status.hooks]
    if spec.mcp:
        rows.append(("MCP server", "installed" if agent_status.mcp else style.red("missing")))
    if spec.skill_directory:
        rows.append(("skills", _format_skill_names(agent_status.skills) or style.red("missing")))
    lines = (f"  {label:<18}  {state}" for label, state in rows or [("instructions", "AGENTS.md")])
    return "\n".join((style.bold(name if spec.mcp else name[0].upper() + name[1:]), *lines))


def _format_hook_status(hook: HookStatus) -> str:
    if not hook.installed:
        return style.red("missing")
    if hook.last_fired is None:
        state = "installed, never fired"
    elif hook.failure:
        state = style.red(f"failed {_format_age(hook.last_fired)}")
    else:
        state = style.green(f"fired {_format_age(hook.last_fired)}")
    borrowed_runs = (
        f"; {INSTALLABLE_AGENTS[agent].display_name} fired it {_format_age(timestamp)}"
        for agent, timestamp in hook.borrowed_runs.items()
    )
    return state + "".join(borrowed_runs)


def _format_age(timestamp: float) -> str:
    age_seconds = int(time.time() - timestamp)
    return next(
        (
            f"{pluralize(age_seconds // unit_seconds, unit)} ago"
            for unit_seconds, unit in _TIME_UNITS
            if age_seconds >= unit_seconds
        ),
        "just now",
    )
