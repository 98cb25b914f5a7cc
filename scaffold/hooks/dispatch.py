"""Dispatch an agent's hook event to its handler.

Agents wait for hooks on every turn, so each handler is imported only for its own event.
"""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from scaffold.agents.environment import are_hooks_disabled
from scaffold.agents.registry import DEFAULT_HOOK_AGENT, HOOK_SPECS
from scaffold.agents.spec import HOOK_EVENTS, HookSpec
from scaffold.install.hook_log import record_hook_run
from scaffold.storage.project import find_project_root


def parse_hook_arguments(argv: Sequence[str]) -> tuple[str, str]:
    """Return the event ("" if there is none) and the agent in `argv`, ignoring other arguments."""
    values = [argument.removeprefix("--agent=") for argument in argv]
    event = next((value for value in values if value in HOOK_EVENTS), "")
    return event, next((value for value in values if value in HOOK_SPECS), DEFAULT_HOOK_AGENT)


def handle_hook_event(event: str, agent: str, raw_payload: bytes) -> str:
    """Return the JSON response to print for `raw_payload`, or "" if there is none."""
    if event not in HOOK_EVENTS or are_hooks_disabled():
        return ""
    payload = _parse_payload(raw_payload)
    root = find_project_root(Path(_get_string_field(payload, "cwd") or "."))
    if not (agent := _identify_calling_agent(agent, event, root)):
        return ""
    try:
        response = _build_response(event, HOOK_SPECS[agent], root, payload)
    # Hooks are advisory and must not fail; `scaffold doctor` reports the error.
    except Exception as error:
        record_hook_run(root, agent, event, failure=f"{type(error).__name__}: {error}")
        return ""
    record_hook_run(root, agent, event)
    return json.dumps(response) if response else ""


def _identify_calling_agent(configured_agent: str, event: str, root: Path) -> str:
    """Return the agent that is running the hook installed for `configured_agent`.

    Return "" if another agent borrowed the hook, and lacks `event` or has its own hook for it.
    """
    for agent, hooks in HOOK_SPECS.items():
        if hooks.borrowed_from == configured_agent and hooks.hook_env_var in os.environ:
            own_path = root / hooks.settings_path
            has_own_hook = own_path.is_file() and f"hook {event}".encode() in own_path.read_bytes()
            return agent if event in hooks.events and not has_own_hook else ""
    return configured_agent


def _build_response(
    event: str, hook_spec: HookSpec, root: Path, payload: dict[str, Any]
) -> dict[str, Any]:
    session_id = _get_string_field(payload, "session_id")
    if event == "stop":
        from scaffold.hooks.stop import find_stop_block_reason

        may_block = session_id and not payload.get("stop_hook_active")
        reason = may_block and find_stop_block_reason(root, session_id)
        return {"decision": "block", "reason": reason} if reason else {}
    if event == "session-start":
        from scaffold.hooks.session_start import build_session_start_context

        context = build_session_start_context(
            root, hook_spec, session_id, _get_string_field(payload, "source")
        )
    else:
        from scaffold.hooks.plan_approved import build_plan_approved_context

        context = build_plan_approved_context(root)
    if not context:
        return {}
    hook_output = {"hookEventName": hook_spec.event_names[event], "additionalContext": context}
    parent_key = hook_spec.context_parent_key
    return {parent_key: hook_output} if parent_key else hook_output


def _parse_payload(raw_payload: bytes) -> dict[str, Any]:
    try:
        payload = json.loads(raw_payload)
    except ValueError:
        return {}
    return payload if isinstance(payload, dict) else {}


def _get_string_field(payload: dict[str, Any], key: str) -> str:
    value = payload.get(key)
    return value if isinstance(value, str) else ""
