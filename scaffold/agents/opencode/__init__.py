"""The spec of opencode."""

from scaffold.agents.permissions import SECRET_FILE_PATTERNS
from scaffold.agents.spec import (
    ACP_ADAPTER_FACTORY,
    AcpLaunch,
    AcpSpec,
    AgentSpec,
    HookSpec,
    JsonMcpSpec,
)

# The last matching rule applies. `bash` and `edit` are named to replace the user's own rules.
_RUN_PERMISSIONS = """{
    "*": "ask", "bash": "ask", "edit": "ask", "external_directory": "ask",
    "read": {"*": "allow", "*.env": "deny", "*.env.*": "deny", "*.env.example": "allow"},
    "glob": "allow", "grep": "allow", "todowrite": "allow", "skill": "allow", "scaffold_*": "allow",
    "task": "deny", "question": "deny", "webfetch": "deny", "websearch": "deny"
}"""
_SECRET_FILE_RULES = ", ".join(f'"*{pattern}": "deny"' for pattern in SECRET_FILE_PATTERNS)
_REVIEW_PERMISSIONS = f"""{{
    "*": "deny", "bash": "deny", "edit": "deny", "external_directory": "deny",
    "glob": "allow", "grep": "allow", "read": {{"*": "allow", {_SECRET_FILE_RULES}}}
}}"""

OPENCODE = AgentSpec(
    name="opencode",
    display_name="opencode",
    adapter_factory=ACP_ADAPTER_FACTORY,
    acp=AcpSpec(
        run=AcpLaunch(("acp",), {"OPENCODE_PERMISSION": _RUN_PERMISSIONS}),
        review=AcpLaunch(("acp", "--pure"), {"OPENCODE_PERMISSION": _REVIEW_PERMISSIONS}),
        reports_cost=True,
    ),
    marker_env_var="OPENCODE",
    detection_paths=(".opencode", "opencode.json", "opencode.jsonc"),
    skill_directory=".agents/skills",
    allows_json_comments=True,
    hooks=HookSpec(
        settings_path=".opencode/plugins/scaffold.js",
        never_fired_fix="Start opencode in the project, without --pure.",
        max_context_units=10_000,
        context_parent_key="",
        events=("session-start",),
        plugin_source="scaffold.agents.opencode.plugin:PLUGIN_SOURCE",
    ),
    mcp=JsonMcpSpec("opencode.json", "mcp", {"type": "local", "command": ["scaffold", "mcp"]}),
)
