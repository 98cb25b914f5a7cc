"""The spec of Gemini CLI."""

from scaffold.agents.spec import (
    ACP_ADAPTER_FACTORY,
    AcpLaunch,
    AcpSpec,
    AgentSpec,
    GuideSpec,
    HookSpec,
    JsonMcpSpec,
)

_SETTINGS_PATH = ".gemini/settings.json"
_ACP_ARGUMENTS = ("--acp", "--skip-trust", "--approval-mode=default")
# An admin policy takes precedence over the tools that user and project settings allow.
_RUN_POLICY = """\
[[rule]]
toolName = ["run_shell_command", "write_file", "replace", "web_fetch"]
decision = "ask_user"
priority = 1

[[rule]]
toolName = "*"
mcpName = "scaffold"
decision = "allow"
priority = 1
"""
_REVIEW_POLICY = """\
[[rule]]
toolName = "*"
decision = "deny"
priority = 1

[[rule]]
toolName = ["read_file", "list_directory", "glob", "grep_search"]
decision = "allow"
priority = 2
"""

GEMINI = AgentSpec(
    name="gemini",
    display_name="Gemini CLI",
    adapter_factory=ACP_ADAPTER_FACTORY,
    acp=AcpSpec(
        run=AcpLaunch(_ACP_ARGUMENTS, file_options={"--admin-policy": ("run.toml", _RUN_POLICY)}),
        review=AcpLaunch(
            ("--acp", "--approval-mode=default"),
            file_options={"--admin-policy": ("review.toml", _REVIEW_POLICY)},
        ),
        model_option="--model",
        is_title_the_command=True,
        directory_pattern=r"(?s)\[in (.*?)\](?: \(|$)",
    ),
    marker_env_var="GEMINI_CLI",
    transcript_format="scaffold.agents.gemini.transcript:TRANSCRIPT_FORMAT",
    detection_paths=(".gemini", "GEMINI.md"),
    guide=GuideSpec(("GEMINI.md",), supports_imports=True, is_required=True),
    skill_directory=".agents/skills",
    allows_json_comments=True,
    hooks=HookSpec(
        settings_path=_SETTINGS_PATH,
        never_fired_fix="Start Gemini CLI in the project root, and trust the directory.",
        max_context_units=10_000,
        event_names={"session-start": "SessionStart", "stop": "AfterAgent"},
        timeout=30_000,  # Milliseconds.
        trust_notice="Gemini CLI skips hooks and MCP servers until you trust the directory.",
    ),
    mcp=JsonMcpSpec(_SETTINGS_PATH),
)
