"""The `[run]` settings shared by `run` and `review`, and cost tracking against their budget."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from scaffold.agents.base import AgentAdapter, SessionResult
from scaffold.agents.environment import RUN_ENV_VAR
from scaffold.agents.registry import (
    AUTO_AGENT,
    RUNNABLE_AGENT_NAMES,
    format_alternatives,
    list_enclosing_agents,
)
from scaffold.core.errors import ScaffoldError
from scaffold.storage.config import CONFIG_FILE_NAME, SettingsTable

_MAX_SETTING_VALUE = 100_000


class RunSettings(NamedTuple):
    """The `[run]` table.

    It has no command or permission keys, because a cloned project controls it.
    """

    agent: str = AUTO_AGENT
    model: str = ""
    attempts: int = 3  # Per phase.
    minutes: float = 240.0  # Total, excluding waits.
    turn_minutes: float = 45.0
    idle_minutes: float = 15.0
    wait_minutes: float = 300.0  # Total wait for rate limits and outages.
    budget: float = 25.0  # Dollars.

    def merge_table(self, table: SettingsTable) -> "RunSettings":
        """Return a copy with the values of the `[run]` table applied."""
        return RunSettings(
            agent=table.get("agent", self.agent),
            model=table.get("model", self.model),
            attempts=table.get("attempts", self.attempts),
            minutes=table.get("minutes", self.minutes),
            turn_minutes=table.get("turn_minutes", self.turn_minutes),
            idle_minutes=table.get("idle_minutes", self.idle_minutes),
            wait_minutes=table.get("wait_minutes", self.wait_minutes),
            budget=table.get("budget", self.budget),
        )


class TotalCost(NamedTuple):
    dollars: float | None = None  # None until an agent has reported a cost.
    unpriced_sessions: int = 0  # Sessions whose cost is unknown, and so not in `dollars`.

    def add_session(self, result: SessionResult) -> "TotalCost":
        if result.cost is None:
            return self._replace(unpriced_sessions=self.unpriced_sessions + 1)
        return self._replace(dollars=(self.dollars or 0) + result.cost)

    def compute_remaining(self, budget: float) -> float:
        return budget - (self.dollars or 0)


def load_run_settings(root: Path, **overrides: Any) -> RunSettings:
    """Load and validate `[run]`. Command-line `overrides` that are not None take precedence."""
    overrides = {name: value for name, value in overrides.items() if value is not None}
    table = SettingsTable(root, "run", overrides)
    settings = table.apply_to(RunSettings())
    for name, value in table.resolved_values.items():
        if fix := _suggest_setting_fix(name, value):
            if name in overrides:
                raise ScaffoldError(f"--{name.replace('_', '-')} is {value!r}.", fix=fix)
            raise ScaffoldError(f"[run] {name} is {value!r}.", fix=fix, path=CONFIG_FILE_NAME)
    return settings


def check_agent_environment(adapter: AgentAdapter) -> list[str]:
    """Return the warnings to show before starting an agent.

    Raise `ScaffoldError` inside an agent session that scaffold started.
    """
    if os.environ.get(RUN_ENV_VAR):
        fix = "Do the work yourself, or run the command in a separate terminal."
        message = "Cannot start an agent inside an agent session that scaffold started."
        raise ScaffoldError(message, fix=fix)
    warnings = [
        f"scaffold was started inside {spec.display_name}, whose timeout or sandbox may end it. "
        "Use a separate terminal."
        for spec in list_enclosing_agents()
    ]
    if os.environ.get(adapter.api_key_env_var):
        warnings.append(
            f"{adapter.api_key_env_var} is set, so it may be billed, not your subscription."
        )
    return warnings


def _suggest_setting_fix(name: str, value: str | float) -> str:
    if isinstance(value, str):
        if name != "agent" or value in (AUTO_AGENT, *RUNNABLE_AGENT_NAMES):
            return ""
        agent_names = format_alternatives(RUNNABLE_AGENT_NAMES)
        return f"Use {agent_names}; name any other program with --acp or --command."
    if 0 < value <= _MAX_SETTING_VALUE or (name, value) == ("wait_minutes", 0):
        return ""
    return f"Give a number above 0, up to {_MAX_SETTING_VALUE:,}. No value means unlimited."
