"""The spec of GitHub Copilot CLI."""

from scaffold.agents.permissions import SECRET_FILE_PATTERNS
from scaffold.agents.spec import (
    ACP_ADAPTER_FACTORY,
    AcpLaunch,
    AcpSpec,
    AgentSpec,
    HookSpec,
    JsonMcpSpec,
)

_ACP_ARGUMENTS = ("--acp", "--disable-builtin-mcps", "--disallow-temp-dir")
_REVIEW_ARGUMENTS = (
    *_ACP_ARGUMENTS,
    "--available-tools=view,grep,glob",
    *(f"--deny-tool=read({pattern})" for pattern in SECRET_FILE_PATTERNS),
)
_ASK_ENVIRONMENT = {"COPILOT_ALLOW_ALL": "false"}

COPILOT = AgentSpec(
    name="copilot",
    display_name="Copilot CLI",
    adapter_factory=ACP_ADAPTER_FACTORY,
    acp=AcpSpec(
        run=AcpLaunch((*_ACP_ARGUMENTS, "--allow-tool=scaffold"), _ASK_ENVIRONMENT),
        review=AcpLaunch(_REVIEW_ARGUMENTS, _ASK_ENVIRONMENT),
        model_option="--model",
        error_pattern=(
            r"Authentication failed|Authorization error|Execution failed|Failed to get response"
            r"|You've (hit|reached|exceeded)|.*\(HTTP \d{3}\)\."
        ),
    ),
    marker_env_var="COPILOT_CLI",
    transcript_format="scaffold.agents.copilot.transcript:TRANSCRIPT_FORMAT",
    detection_paths=(".github/copilot-instructions.md", ".github/hooks"),
    skill_directory=".agents/skills",
    hooks=HookSpec(
        settings_path=".github/hooks/scaffold.json",
        never_fired_fix="Start Copilot CLI in the project root, and trust the directory.",
        max_context_units=10_000,
        context_parent_key="",
        file_fields={"version": 1},
        borrowed_from="claude",
        hook_env_var="COPILOT_PROJECT_DIR",
        trust_notice="Copilot CLI skips hooks and MCP servers until you trust the directory.",
    ),
    mcp=JsonMcpSpec(".mcp.json"),
)
