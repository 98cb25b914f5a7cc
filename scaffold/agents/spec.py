"""The data that describes an agent program.

Hooks import every spec on each turn, so a spec refers to code by `module:attribute` names, which
`pkgutil.resolve_name` loads on demand.
"""

from collections.abc import Mapping
from typing import NamedTuple

# Maps each event of `scaffold hook` to the name that most agents use for it.
HOOK_EVENTS = {"session-start": "SessionStart", "stop": "Stop", "plan-approved": "PostToolUse"}
SHARED_GUIDE_PATH = "AGENTS.md"
ACP_ADAPTER_FACTORY = "scaffold.agents.acp.adapter:create_registered_adapter"


class AcpLaunch(NamedTuple):
    """The arguments and variables that make an agent serve ACP and ask before it acts."""

    arguments: tuple[str, ...] = ()
    environment: Mapping[str, str] = {}
    file_options: Mapping[str, tuple[str, str]] = {}  # A file's name and content, keyed by option.


class AcpSpec(NamedTuple):
    """How to start an Agent Client Protocol agent, and where it departs from the protocol."""

    run: AcpLaunch = AcpLaunch()
    review: AcpLaunch = AcpLaunch()
    model_option: str = ""  # If empty, the model is selected through the protocol.
    reports_cost: bool = False
    api_key_env_var: str = ""
    is_title_the_command: bool = False  # Only if the program, not the model, writes titles.
    directory_pattern: str = ""  # Captures a command's working directory from its content.
    error_pattern: str = ""  # Matches the service errors that it sends as text, after `Error: `.


class HookSpec(NamedTuple):
    """Where an agent's hooks are configured, and the form of the replies that it reads."""

    settings_path: str
    never_fired_fix: str  # Shown by `doctor` if no hook has run.
    max_context_units: int  # The agent truncates longer context.
    context_encoding: str = "utf-8"  # The encoding whose code units the agent counts.
    context_parent_key: str = "hookSpecificOutput"  # If empty, context is a top-level key.
    events: tuple[str, ...] = ("session-start", "stop")
    event_names: Mapping[str, str] = HOOK_EVENTS
    tool_matchers: Mapping[str, str] = {}  # The tool that triggers an event, keyed by event.
    disabling_keys: Mapping[str, str] = {}  # The setting that disables hooks, keyed by JSON file.
    timeout: int = 30  # In the agent's unit.
    file_fields: Mapping[str, object] = {}  # Top-level members that the settings file requires.
    plugin_source: str = ""  # Names a plugin's text; `settings_path` is then that file, not JSON.
    borrowed_from: str = ""  # Another agent whose hooks this one also runs.
    hook_env_var: str = ""  # Set only for the hooks that this agent runs, borrowed ones included.
    trust_notice: str = ""  # Shown by `init` if the user must approve the hooks.


class GuideSpec(NamedTuple):
    """The instruction files whose existence stops an agent from reading AGENTS.md."""

    paths: tuple[str, ...]
    personal_paths: tuple[str, ...] = ()  # Not committed, so never written to.
    supports_imports: bool = False  # Whether `@path` includes a file.
    is_required: bool = False  # Whether the agent never reads AGENTS.md by itself.
    max_bytes: int | None = None  # The agent truncates a longer guide.


class JsonMcpSpec(NamedTuple):
    """An MCP server entry in a JSON file."""

    path: str
    servers_key: str = "mcpServers"
    server: Mapping[str, object] = {"command": "scaffold", "args": ["mcp"]}


class TomlMcpSpec(NamedTuple):
    """An `[mcp_servers.scaffold]` table in a TOML file."""

    path: str
    template_name: str


class PermissionSpec(NamedTuple):
    """Permission rules that `init` merges into a JSON file."""

    settings_path: str
    rule_builder: str  # Names a function from `allow_gates` to lists of rules, keyed by JSON path.
    allow_gates_marker: str  # Text that the file contains only if gates are allowed.


class AgentSpec(NamedTuple):
    """An agent program. An empty field means that the agent lacks that feature."""

    name: str  # The value of `--agent`, and the name of the executable.
    display_name: str

    # Used by `run` and `review`.
    adapter_factory: str = ""  # Names a callable from this spec and a model to an `AgentAdapter`.
    acp: AcpSpec = AcpSpec()  # Used if `adapter_factory` is `ACP_ADAPTER_FACTORY`.

    # Set by the agent for the commands that it runs.
    marker_env_var: str = ""
    session_id_env_var: str = ""

    # Used by `init` and `doctor`. Paths are relative to the project root.
    detection_paths: tuple[str, ...] = ()  # Any of these shows that the project uses the agent.
    guide: GuideSpec | None = None
    skill_directory: str = ""
    generated_files: Mapping[str, str] = {}  # Template names, keyed by output path.
    allows_json_comments: bool = False  # In its settings files.
    hooks: HookSpec | None = None
    mcp: JsonMcpSpec | TomlMcpSpec | None = None
    permissions: PermissionSpec | None = None

    transcript_format: str = ""  # Names a `TranscriptFormat`.
    screen_label_pattern: str = ""  # Starts a turn on its screen; group 1 marks the user's.

    def list_json_settings_paths(self) -> list[str]:
        """Return the JSON files into which `init` merges entries."""
        json_hooks = None if self.hooks and self.hooks.plugin_source else self.hooks
        paths = [section.settings_path for section in (json_hooks, self.permissions) if section]
        return [*paths, self.mcp.path] if isinstance(self.mcp, JsonMcpSpec) else paths

    def list_generated_paths(self) -> list[str]:
        """Return the files that `init` writes whole, other than skills."""
        paths = list(self.generated_files)
        return (
            [*paths, self.hooks.settings_path] if self.hooks and self.hooks.plugin_source else paths
        )
