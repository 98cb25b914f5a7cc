"""The spec of Claude Code."""

from scaffold.agents.spec import (
    HOOK_EVENTS,
    AgentSpec,
    GuideSpec,
    HookSpec,
    JsonMcpSpec,
    PermissionSpec,
)

_SETTINGS_PATH = ".claude/settings.json"

CLAUDE = AgentSpec(
    name="claude",
    display_name="Claude Code",
    adapter_factory="scaffold.agents.claude.adapter:ClaudeAdapter",
    marker_env_var="CLAUDECODE",
    session_id_env_var="CLAUDE_CODE_SESSION_ID",
    transcript_format="scaffold.agents.claude.transcript:TRANSCRIPT_FORMAT",
    screen_label_pattern=r"([>❯] )|[⏺●]",
    detection_paths=(".claude", "CLAUDE.md", "CLAUDE.local.md"),
    guide=GuideSpec(
        ("CLAUDE.md", ".claude/CLAUDE.md"), ("CLAUDE.local.md",), supports_imports=True
    ),
    skill_directory=".claude/skills",
    hooks=HookSpec(
        settings_path=_SETTINGS_PATH,
        never_fired_fix=(
            "Start Claude Code in the project root; in a subdirectory it ignores these settings."
        ),
        max_context_units=10_000,
        context_encoding="utf-16-le",
        events=tuple(HOOK_EVENTS),
        tool_matchers={"plan-approved": "ExitPlanMode"},
        disabling_keys={
            _SETTINGS_PATH: "disableAllHooks",
            ".claude/settings.local.json": "disableAllHooks",
        },
    ),
    mcp=JsonMcpSpec(".mcp.json"),
    permissions=PermissionSpec(
        settings_path=_SETTINGS_PATH,
        rule_builder="scaffold.agents.claude.permissions:build_project_rules",
        allow_gates_marker="mcp__scaffold__done",
    ),
)
