"""The environment variables that control scaffold inside an agent. Hooks import this module."""

import os

RUN_ENV_VAR = "SCAFFOLD_RUN"  # Set for agents that scaffold starts, to prevent nested runs.
HOOKS_ENV_VAR = "SCAFFOLD_HOOKS"


def are_hooks_disabled() -> bool:
    return os.environ.get(HOOKS_ENV_VAR, "").lower() in ("off", "0", "false", "no")
