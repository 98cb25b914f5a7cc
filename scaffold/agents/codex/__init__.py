"""The spec of Codex."""

from scaffold.agents.spec import AgentSpec, GuideSpec, HookSpec, TomlMcpSpec

CODEX = AgentSpec(
    name="codex",
    display_name="Codex",
    adapter_factory="scaffold.agents.codex.adapter:CodexAdapter",
    marker_env_var="CODEX_THREAD_ID",
    session_id_env_var="CODEX_THREAD_ID",
    transcript_format="scaffold.agents.codex.transcript:TRANSCRIPT_FORMAT",
    detection_paths=(".codex", "AGENTS.override.md"),
    guide=GuideSpec(("AGENTS.override.md",), max_bytes=32 * 1024),
    skill_directory=".agents/skills",
    generated_files={".codex/rules/scaffold.rules": "agents/codex.rules"},
    hooks=HookSpec(
        settings_path=".codex/hooks.json",
        never_fired_fix=(
            "Start Codex here, trust the project, then review and trust the hooks with /hooks."
        ),
        max_context_units=9_000,
        trust_notice=(
            "Codex skips hooks until you trust them: start it here, trust the project, "
            "then review the hooks with /hooks."
        ),
    ),
    mcp=TomlMcpSpec(".codex/config.toml", "agents/codex.toml"),
)
